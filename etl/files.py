"""Opening a file that may be compressed."""

import codecs
import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

from xopen import xopen

from oqa.kbs.errors import OqaError
from oqa.kbs.tables.origins import COMPRESSION_SUFFIXES

# The UTF-32 mark starts with the UTF-16 mark, so it comes first.
_WIDE_ENCODINGS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


def plain_name(path: Path) -> Path:
    """`facts.tsv.gz` is `facts.tsv`."""
    return Path(path.stem if path.suffix.lower() in COMPRESSION_SUFFIXES else path.name)


class _Unpacked(io.RawIOBase):
    """Each decompressor has errors of its own; this gives them one message."""

    def __init__(self, path: Path, stream: io.BufferedIOBase, after_read: Callable[[], object]) -> None:
        self._path, self._stream, self._after_read = path, stream, after_read

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._guarded(lambda: self._stream.seek(offset, whence))

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        return self._guarded(lambda: self._stream.readinto(buffer))

    def _guarded(self, action: Callable[[], int]) -> int:
        try:
            size = action()
        except Exception as error:
            raise OqaError(f"{self._path} is cut short or damaged ({error}); download or copy it again") from error
        self._after_read()
        return size


class _Transcoded(io.RawIOBase):
    """UTF-16 or UTF-32 text as UTF-8, which keeps the byte order mark."""

    def __init__(self, path: Path, stream: BinaryIO, encoding: str) -> None:
        self._path, self._text = path, io.TextIOWrapper(stream, encoding, newline="")
        self._pending = bytearray()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return 0

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._text.seek(0)
        self._pending.clear()
        return len(self.read(offset) or b"")

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        try:
            self._pending += self._text.read(max(len(buffer) - len(self._pending), 0)).encode()
        except UnicodeError as error:
            raise OqaError(f"{self._path} is not valid {self._text.encoding} text; save it as UTF-8") from error
        size = min(len(buffer), len(self._pending))
        buffer[:size] = self._pending[:size]
        del self._pending[:size]
        return size


@contextmanager
def open_bytes(path: Path, on_progress: Callable[[int], object] = int) -> Iterator[BinaryIO]:
    """`on_progress` is told how many bytes of the file itself have been read. UTF-16 and UTF-32 become UTF-8."""
    try:
        # A descriptor has no name, so the content alone tells the compression.
        raw = os.fdopen(os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0)), "rb")
    except OSError as error:
        raise OqaError(f"cannot read {path}: {error.strerror}; check the path and its permissions") from error
    with raw, xopen(raw, "rb", threads=0) as stream:
        unpacked = _Unpacked(path, stream, lambda: on_progress(raw.tell()))  # type: ignore[arg-type]
        buffered = io.BufferedReader(unpacked, 1 << 16)
        start = buffered.peek(4)
        encoding = next((name for mark, name in _WIDE_ENCODINGS.items() if start.startswith(mark)), None)
        yield io.BufferedReader(_Transcoded(path, buffered, encoding), 1 << 16) if encoding else buffered


@contextmanager
def open_text(path: Path, encoding: str, on_progress: Callable[[int], object] = int) -> Iterator[TextIO]:
    """A byte order mark takes precedence over `encoding`. Every line ends in a line feed."""
    with open_bytes(path, on_progress) as stream:
        has_mark = stream.peek(3).startswith(codecs.BOM_UTF8)  # type: ignore[attr-defined]
        try:
            text = io.TextIOWrapper(stream, "utf-8-sig" if has_mark else encoding)
        except LookupError as error:
            raise OqaError(f"--encoding {encoding} is unknown; try utf-8, utf-16 or cp1252") from error
        try:
            yield text
        except UnicodeError as error:
            raise OqaError(
                f"{path} is not {encoding} text; save it as UTF-8, or name its encoding, as in --encoding cp1252"
            ) from error
