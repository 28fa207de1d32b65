"""The paragraphs of document files, in partitions for the parser."""

import io
import logging
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from oqa.etl.documents.blocks import UnreadableDocumentError
from oqa.etl.documents.detection import detect_document_format
from oqa.etl.documents.plain_text import parse_record
from oqa.etl.documents.reading import get_document_format, read_documents
from oqa.etl.files import open_bytes
from oqa.etl.report import FileReport
from oqa.kbs.directories import list_files
from oqa.kbs.errors import OqaError

# Partitions of this size take a few seconds each to parse.
PARTITION_CHARACTERS = 200_000


@dataclass(frozen=True)
class Document:
    title: str | None
    # Paragraphs as written, each with the line of the file on which it starts.
    blocks: list[tuple[int, str]]
    # A record of JSON Lines has all of its text on one line of the file.
    is_record: bool = False


@dataclass(frozen=True)
class Partition:
    path: Path
    documents: list[Document]

    @property
    def characters(self) -> int:
        return sum(len(text) for document in self.documents for _, text in document.blocks)


def text_files(paths: Iterable[str | Path]) -> list[Path]:
    files: list[Path] = []
    for path in map(Path, paths):
        if not path.exists():
            raise OqaError(f"{path} does not exist; check the path")
        found = sorted(list_files(path, is_candidate=_is_text_file)) if path.is_dir() else [path]
        if not found:
            raise OqaError(
                f"{path} holds no .txt, .md, .jsonl, .html, .pdf or .docx file; name the text files themselves"
            )
        files += found
    return list({file.resolve(): file for file in files}.values())


def _is_text_file(file: Path) -> bool:
    return detect_document_format(file) is not None


def read_partitions(files: Collection[Path], sentence_per_line: bool = False) -> Iterator[Partition]:
    empty = True
    for path in files:
        documents: list[Document] = []
        size = 0
        for document in _read_documents(path, sentence_per_line, is_only_file=len(files) == 1):
            empty = empty and not document.blocks
            documents.append(document)
            size += sum(len(text) for _, text in document.blocks)
            if size >= PARTITION_CHARACTERS:
                yield Partition(path, documents)
                documents, size = [], 0
        yield Partition(path, documents)
    if empty:
        raise OqaError("there is no text in the files given; give files that hold English sentences")


def _read_documents(path: Path, sentence_per_line: bool, is_only_file: bool) -> Iterator[Document]:
    document_format = get_document_format(path)
    lines = read_lines(path)
    if document_format == "records":
        yield from (_record(path, number, line, sentence_per_line) for number, line in lines if line.strip())
    elif document_format == "text" or (document_format == "markdown" and sentence_per_line):
        yield from _pieces(None, _blocks(lines, sentence_per_line))
    else:
        try:
            title, paragraphs = _read_paragraphs(path)
        except UnreadableDocumentError as error:
            if is_only_file:
                raise
            logging.getLogger("oqa").warning("not read: %s", error)
        else:
            yield from _pieces(title, paragraphs, has_lines=document_format in ("markdown", "html"))


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    try:
        with open_bytes(path) as stream:
            for number, line in enumerate(io.TextIOWrapper(stream, encoding="utf-8-sig"), 1):
                if "\0" in line:
                    raise OqaError(f"{path} is not UTF-8 text (line {number} has a NUL byte); save it as plain text")
                yield number, line
    except UnicodeDecodeError:
        raise OqaError(f"{path} is not UTF-8 text; save it as plain text in UTF-8") from None
    except OSError as error:
        raise OqaError(f"cannot read {path} ({error.strerror or error}); check the file") from None


def _blocks(lines: Iterable[tuple[int, str]], sentence_per_line: bool) -> Iterator[tuple[int, str]]:
    if sentence_per_line:
        yield from ((number, line.rstrip("\n")) for number, line in lines if line.strip())
        return
    block: list[str] = []
    number = size = 0
    for number, line in lines:
        if line.strip():
            block.append(line)
            size += len(line)
        if block and (not line.strip() or size > PARTITION_CHARACTERS):
            yield number - len(block) + bool(line.strip()), "".join(block)
            block, size = [], 0
    if block:
        yield number - len(block) + 1, "".join(block)


def _pieces(title: str | None, blocks: Iterable[tuple[int, str]], has_lines: bool = True) -> Iterator[Document]:
    """A long file is cut between paragraphs, so that all cores can work on it."""
    size = 0

    def piece_of(block: tuple[int, str]) -> int:
        nonlocal size
        size += len(block[1])
        return size // PARTITION_CHARACTERS

    return (Document(title, list(piece), is_record=not has_lines) for _, piece in groupby(blocks, piece_of))


def _record(path: Path, number: int, line: str, sentence_per_line: bool) -> Document:
    try:
        title, text = parse_record(line)
    except ValueError as error:
        raise OqaError(f"{path}, line {number} {error}") from None
    blocks = _blocks(enumerate(io.StringIO(text)), sentence_per_line)
    return Document(title, [(number, block) for _, block in blocks], is_record=True)


def _read_paragraphs(path: Path) -> tuple[str | None, list[tuple[int, str]]]:
    """Return the first top-level heading, and the paragraphs and list items. A format without lines has line 0."""
    [document] = read_documents(FileReport(path, ""), "utf-8")
    blocks = list(document.blocks)
    title = next((block.text for block in blocks if block.kind == "heading" and block.level == 1), document.title)
    return title, [(block.line or 0, block.text) for block in blocks if block.kind in ("paragraph", "item")]
