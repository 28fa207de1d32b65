"""One file being read: its bytes as blocks of lines or as columns, with malformed lines reported."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import BinaryIO

import polars as pl

from oqa.etl.files import open_bytes
from oqa.etl.head import Head
from oqa.etl.report import LISTED_LINES, FileReport
from oqa.kbs.errors import OqaError

BLOCK_BYTES = 1 << 24
MAX_LINE_BYTES = 1 << 26
NOT_UTF8 = "the line is not UTF-8 text (save the file as UTF-8)"
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


def field(index: int) -> pl.Expr:
    """A column of `Reading.rows`."""
    return pl.col(str(index))


def reject(report: FileReport, rows: pl.DataFrame, malformed: pl.Expr, reason: str) -> pl.DataFrame:
    """The other rows."""
    is_malformed = rows.select(malformed.fill_null(False)).to_series()
    if not is_malformed.any():
        return rows
    lines = rows["line"].filter(is_malformed).unique(maintain_order=True)
    for line in lines.head(LISTED_LINES):
        report.skip(line or 0, reason)
    report.skipped += max(0, len(lines) - LISTED_LINES)
    return rows.filter(~is_malformed)


def ignore(report: FileReport, rows: pl.DataFrame, useless: pl.Expr) -> pl.DataFrame:
    """The other rows."""
    is_useless = rows.select(useless.fill_null(False)).to_series()
    report.ignored += int(is_useless.sum())
    return rows.filter(~is_useless) if is_useless.any() else rows


def map_distinct(texts: pl.Series, change: Callable[[str], str | None]) -> pl.Series:
    distinct = texts.unique().drop_nulls()
    changed = pl.Series([change(text) for text in distinct], dtype=pl.String)
    return texts.replace_strict(distinct, changed, default=None, return_dtype=pl.String)


def trimmed(column: pl.Series) -> pl.Series:
    """Without surrounding spaces, and null where nothing is left."""
    # Looking is far cheaper than stripping, and few files need it.
    if (column.str.starts_with(" ") | column.str.ends_with(" ")).any():
        return column.str.strip_chars(" ").replace("", None)
    return column


@dataclass(frozen=True)
class Reading:
    head: Head
    report: FileReport
    on_progress: Callable[[int], object] = int

    def open(self) -> AbstractContextManager[BinaryIO]:
        return open_bytes(self.report.path, self.on_progress)

    def rehearsal(self) -> Reading:
        """For a first pass, which leaves no trace in the report."""
        return replace(self, report=FileReport(self.report.path, self.report.source), on_progress=int)

    def blocks(self, size: int | None = None) -> Iterator[bytes]:
        """Whole lines."""
        with self.open() as stream:
            block = stream.read(size or BLOCK_BYTES).removeprefix(_BYTE_ORDER_MARK)
            while block:
                rest = stream.readline(MAX_LINE_BYTES)
                if len(rest) == MAX_LINE_BYTES:
                    raise OqaError(
                        f"{self.report.path} has a line of over {MAX_LINE_BYTES >> 20} MB; save one record a line"
                    )
                yield block + rest
                block = stream.read(size or BLOCK_BYTES)

    def numbered_lines(self, size: int = 1 << 22) -> Iterator[list[tuple[int, bytes]]]:
        """Blocks of the lines that are not blank. The reader counts those that are rows."""
        first = 1
        for block in self.blocks(size):
            lines = block.removesuffix(b"\n").split(b"\n")
            yield [(number, line) for number, line in enumerate(lines, first) if line.strip()]
            first += len(lines)

    def rows(self, width: int, has_header: bool = False) -> Iterator[pl.DataFrame]:
        """The `line` and the first fields of each tab-separated row. A quote is an ordinary character."""
        names = [str(index) for index in range(width)]
        first = 1
        for block in self.blocks():
            try:
                fields = _split(block, names)
            except pl.exceptions.ComputeError:
                fields = _split(self._blank_undecodable(block, first), names)
            rows = pl.DataFrame([trimmed(column) for column in fields])
            rows = rows.with_columns(line=pl.int_range(first, first + len(rows)))
            first += len(rows)
            if rows["0"].has_nulls():
                rows = rows.filter(pl.any_horizontal(pl.col(names).is_not_null()))
            if has_header and len(rows):
                rows, has_header = rows.slice(1), False
            self.report.read += len(rows)
            yield rows

    def _blank_undecodable(self, block: bytes, first: int) -> bytes:
        lines = block.split(b"\n")
        for index, line in enumerate(lines):
            try:
                line.decode()
            except UnicodeDecodeError:
                self.report.read += 1
                self.report.skip(first + index, NOT_UTF8)
                lines[index] = b""
        return b"\n".join(lines)


def _split(block: bytes, names: list[str]) -> pl.DataFrame:
    # A header of our own fixes the width, whatever the block's first line holds.
    header = "\t".join(names).encode() + b"\n"
    return pl.read_csv(header + block, separator="\t", quote_char=None, infer_schema=False, truncate_ragged_lines=True)
