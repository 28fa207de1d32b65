"""Reads document files into passages and tables, before the store is locked."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from pathlib import Path

import polars as pl
from tqdm import tqdm

from oqa.etl.documents.blocks import Block, BlockDocument, UnreadableDocumentError
from oqa.etl.documents.chunking import PassageRow, build_passages
from oqa.etl.documents.detection import DocumentFormat, detect_document_format
from oqa.etl.documents.embedding import MAX_EMBEDDED_CHARACTERS, EncoderFactory, PassageEmbedder
from oqa.etl.documents.plain_text import parse_record, parse_text_blocks, read_text_blocks
from oqa.etl.files import open_bytes, open_text, plain_name
from oqa.etl.options import LoadOptions
from oqa.etl.report import FileReport
from oqa.etl.tables.layout.sheet import Sheet
from oqa.etl.tables.limits import check_column_count
from oqa.etl.tables.raw import RowWriter
from oqa.etl.tables.reading import read_sheet_tables
from oqa.etl.tables.spool import BatchSpool
from oqa.kbs.errors import OqaError
from oqa.kbs.passages.writing import PASSAGE_SCHEMA, PassageLoad
from oqa.kbs.store import Store
from oqa.kbs.tables.data import LINE_COLUMN, TableData

# These formats are parsed whole, in memory.
MAX_MARKUP_CHARACTERS = 1 << 25
MAX_BINARY_BYTES = 1 << 29
_SEGMENT_CHARACTERS = 1 << 24
_SEGMENT_ROWS = 100_000


class DocumentSpool:
    """The passages and tables of the documents of one load."""

    def __init__(self, options: LoadOptions) -> None:
        self._options = options
        self._spool = BatchSpool()
        self._files: list[tuple[str, str]] = []
        self._rows: list[tuple[int, *PassageRow]] = []
        self._character_count = self._total_character_count = 0
        # The numbers of the spooled rows whose file then turned out to be unreadable.
        self._discarded: list[range] = []
        self.notes: list[str] = []
        self.tables: dict[str, tuple[FileReport, list[TableData]]] = {}

    def add_file(self, report: FileReport, on_progress: Callable[[int], object] = int) -> None:
        """After an `OqaError` the spool holds nothing of this file. `on_progress` receives the bytes read so far."""
        first_row, previous_character_count = self._count_rows(), self._total_character_count
        tables: list[tuple[Block, str]] = []
        try:
            default_title = re.sub(r"[-_]+", " ", plain_name(report.path).stem)
            for document in read_documents(report, self._options.encoding, on_progress):
                title = document.title or default_title
                self._add_rows(build_passages(title, document.blocks, lambda *table: tables.append(table)))
            if self._count_rows() == first_row:
                raise UnreadableDocumentError(f"{report.path} has no text; check that it is the right file")
        except OqaError:
            self._discarded.append(range(first_row, self._count_rows()))
            self._total_character_count = previous_character_count
            raise
        report.passages = self._count_rows() - first_row
        path = str(report.path.resolve())
        self._files.append((path, report.source))
        if typed_tables := list(_type_tables(tables, report, self._options)):
            self.tables[path] = report, typed_tables

    def plan_load(self, store: Store, create_encoder: EncoderFactory | None) -> PassageLoad | None:
        """Embeds the passages, if that is due, before it returns."""
        if not self._files:
            return None
        self._flush_rows()
        is_small = self._total_character_count <= MAX_EMBEDDED_CHARACTERS
        vectors: list[pl.Series] = []
        if create_encoder and self._options.embed is None and not is_small:
            self.notes.append(
                f"the documents have over {MAX_EMBEDDED_CHARACTERS:,} characters, so they are indexed by keyword only; "
                "--embed also indexes their meaning, at about 4,000 words a second on each core"
            )
        elif create_encoder and self._options.embed is not False:
            embedder = PassageEmbedder(store, [path for path, _ in self._files], create_encoder)
            with _create_progress_bar(self._options, "Embedding", self._spool.row_count, " passages") as bar:
                vectors = [embedder.embed_batch(batch, bar.update) for batch in self._read_batches()]
        return PassageLoad(self._files, self._add_vectors(vectors))

    def _count_rows(self) -> int:
        return self._spool.row_count + len(self._rows)

    def _add_rows(self, rows: Iterator[PassageRow]) -> None:
        file_index = len(self._files)
        for row in rows:
            self._rows.append((file_index, *row))
            self._character_count += len(row[-1])
            self._total_character_count += len(row[-1])
            if self._character_count > _SEGMENT_CHARACTERS or len(self._rows) >= _SEGMENT_ROWS:
                self._flush_rows()

    def _flush_rows(self) -> None:
        columns = zip(zip(*self._rows, strict=True), PASSAGE_SCHEMA.values(), strict=False)
        batch = pl.DataFrame([pl.Series(str(index), cells, dtype) for index, (cells, dtype) in enumerate(columns)])
        self._spool.append(batch.with_row_index(LINE_COLUMN, self._spool.row_count))
        self._rows, self._character_count = [], 0

    def _read_batches(self) -> Iterator[pl.DataFrame]:
        for batch in self._spool.read_batches(range(len(PASSAGE_SCHEMA))):
            for rows in filter(None, self._discarded):
                batch = batch.filter(~pl.col(LINE_COLUMN).is_between(rows.start, rows.stop, "left"))
            if batch.height:
                yield batch.select(pl.col(str(index)).alias(name) for index, name in enumerate(PASSAGE_SCHEMA))

    def _add_vectors(self, vectors: list[pl.Series]) -> Iterator[pl.DataFrame]:
        with _create_progress_bar(self._options, "Indexing", self._spool.row_count, " passages") as bar:
            for index, batch in enumerate(self._read_batches()):
                yield batch.with_columns(vectors=vectors[index] if vectors else pl.lit(None, pl.Binary))
                bar.update(batch.height)


def spool_documents(
    files: Sequence[tuple[FileReport, bool]], options: LoadOptions
) -> tuple[DocumentSpool, dict[str, OqaError]]:
    """Each file comes with whether it may be skipped. Return also the error of each skipped file, by path."""
    spool, errors = DocumentSpool(options), {}
    sizes = [report.path.stat().st_size for report, _ in files]
    with _create_progress_bar(options, "Reading", sum(sizes), "B") as bar:

        def set_progress(start: int, byte_count: int) -> None:
            bar.update(max(0, start + byte_count - bar.n))

        for (report, is_optional), start, size in zip(files, accumulate(sizes, initial=0), sizes, strict=False):
            try:
                spool.add_file(report, partial(set_progress, start))
            except OqaError as error:
                if not is_optional:
                    raise
                errors[str(report.path.resolve())] = error
            set_progress(start, size)
    return spool, errors


def _create_progress_bar(options: LoadOptions, title: str, total: int, unit: str) -> tqdm:
    is_hidden = None if options.progress and total else True
    return tqdm(total=total, desc=title, unit=unit, unit_scale=True, leave=False, disable=is_hidden)


def get_document_format(path: Path) -> DocumentFormat:
    with open_bytes(path) as stream:
        start = stream.read(64)
    is_json = start.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"{")
    return detect_document_format(path, start) or ("records" if is_json else "text")


def read_documents(
    report: FileReport, encoding: str, on_progress: Callable[[int], object] = int
) -> Iterator[BlockDocument]:
    """The caller exhausts the blocks of each document before it takes the next."""
    path = report.path
    # The parsers are imported on demand: they take longer to import than a small table takes to load.
    match get_document_format(path):
        case "pdf":
            from oqa.etl.documents.pdf import parse_pdf

            yield parse_pdf(_read_content(path), report)
        case "docx":
            from oqa.etl.documents.markup import parse_docx

            yield parse_docx(_read_content(path), path)
        case "markdown" | "html" as document_format:
            from oqa.etl.documents.markup import parse_html, parse_markdown

            with open_text(path, encoding) as stream:
                text = stream.read(MAX_MARKUP_CHARACTERS + 1)
            if len(text) > MAX_MARKUP_CHARACTERS:
                raise UnreadableDocumentError(f"{path} has over {MAX_MARKUP_CHARACTERS:,} characters; split it")
            yield parse_html(text, path) if document_format == "html" else parse_markdown(text, path)
        case "text":
            yield BlockDocument(None, read_text_blocks(path, encoding, on_progress))
        case "records":
            with open_text(path, encoding, on_progress) as stream:
                for number, line in enumerate(stream, 1):
                    try:
                        title, text = (None, "") if line.isspace() else parse_record(line)
                    except ValueError as error:
                        report.read += 1
                        report.skip(number, str(error))
                    else:
                        report.read += not line.isspace()
                        yield BlockDocument(title, parse_text_blocks(text, number, line_step=0))


def _read_content(path: Path) -> bytes:
    with open_bytes(path) as stream:
        content = stream.read(MAX_BINARY_BYTES + 1)
    if len(content) > MAX_BINARY_BYTES:
        raise UnreadableDocumentError(f"{path} is larger than {MAX_BINARY_BYTES >> 20} MB; split it")
    return content


def _type_tables(tables: list[tuple[Block, str]], report: FileReport, options: LoadOptions) -> Iterator[TableData]:
    used_names: set[str] = set()
    for number, (block, name) in enumerate(tables, 1):
        name = f"{name} {number}" if name in used_names else name
        used_names.add(name)
        try:
            check_column_count(report.path, max(len(cells) for _, cells in block.rows))
            writer = RowWriter(sheet := Sheet(name))
            for line, cells in block.rows:
                writer.add_row(line, cells)
            writer.flush_rows()
            typed = [replace(each, batches=list(each.batches)) for each in read_sheet_tables([sheet], report, options)]
        except OqaError as error:
            if options.strict:
                raise
            report.note(f"the table under {name!r} is stored only as text: {error}")
        else:
            yield from (table for table in typed if table.batches)
