"""Row batches that can be read several times in bounded memory."""

import io
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from typing import IO, NamedTuple

import polars as pl

from oqa.kbs.errors import OqaError
from oqa.kbs.tables.data import LINE_COLUMN

MEMORY_BYTES = 1 << 24
ALL_LINES = range(1 << 62)


class _SpilledBatch(NamedTuple):
    offset: int
    size: int
    columns: frozenset[str]
    first_line: int
    last_line: int


class BatchSpool:
    """Batches have a sorted `line` and any of the columns `0`, `1`, ... Past `MEMORY_BYTES` they spill to disk."""

    def __init__(self) -> None:
        self.row_count = 0
        self.column_count = 0
        self._frames: list[pl.DataFrame] = []
        self._memory_bytes = 0
        self._file: IO[bytes] | None = None
        self._spilled: list[_SpilledBatch] = []

    def append(self, batch: pl.DataFrame) -> None:
        if batch.is_empty():
            return
        self.row_count += batch.height
        self.column_count = max([self.column_count, *(int(name) + 1 for name in batch.columns if name != LINE_COLUMN)])
        self._memory_bytes += int(batch.estimated_size())
        if self._memory_bytes <= MEMORY_BYTES:
            self._frames.append(batch)
            return
        buffer = io.BytesIO()
        batch.write_ipc(buffer, compression="lz4")
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            offset = self._file.seek(0, io.SEEK_END)
            size, lines = self._file.write(buffer.getbuffer()), batch[LINE_COLUMN]
            self._spilled.append(_SpilledBatch(offset, size, frozenset(batch.columns), lines[0], lines[-1]))
        except OSError as error:
            raise OqaError(f"cannot write a temporary file: {error.strerror}; free space, or set TMPDIR") from error

    def read_batches(self, indexes: Sequence[int], lines: range = ALL_LINES) -> Iterator[pl.DataFrame]:
        """Yield `line` and the columns at `indexes`, renamed `0`, `1`, ..., of the rows whose line is in `lines`."""
        names = [str(index) for index in indexes]
        for batch in self._read_stored(names, lines):
            present = {column.name: column for column in batch.get_columns()}
            nulls = pl.Series(dtype=pl.String).clear(batch.height)
            columns = (present.get(name, nulls).alias(str(position)) for position, name in enumerate(names))
            if lines == ALL_LINES:
                yield pl.DataFrame([present[LINE_COLUMN], *columns])
                continue
            start, stop = present[LINE_COLUMN].search_sorted(pl.Series([lines.start, lines.stop]), side="left")
            if start < stop:
                yield pl.DataFrame([present[LINE_COLUMN], *columns]).slice(start, stop - start)

    def _read_stored(self, names: list[str], lines: range) -> Iterator[pl.DataFrame]:
        yield from self._frames
        for spilled in self._spilled:
            if spilled.first_line < lines.stop and spilled.last_line >= lines.start:
                assert self._file
                self._file.seek(spilled.offset)
                columns = [LINE_COLUMN, *(name for name in dict.fromkeys(names) if name in spilled.columns)]
                yield pl.read_ipc(self._file.read(spilled.size), columns=columns)
