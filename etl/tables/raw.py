"""A table before type inference."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import zip_longest
from typing import Literal

import polars as pl

from oqa.etl.tables.limits import compute_batch_size
from oqa.etl.tables.spool import ALL_LINES, BatchSpool
from oqa.kbs.tables.data import LINE_COLUMN, DeclaredKey

# JSON and workbooks type each cell, not each column, so their cells share String columns with these two tags.
# Separates the items of a cell that is a list in its file.
LIST_MARK = "\x1f"
# Precedes a stated number: its exact digits with a decimal point, then any unit. No locale applies to it.
NUMBER_MARK = "\x01"

_BATCH_CHARACTERS = 1 << 24

type Row = Sequence[str | None]


@dataclass(frozen=True)
class RawTable:
    """The rows of `spool` whose line is in `lines` and not in `excluded_lines`."""

    name: str | None
    headers: list[str]
    spool: BatchSpool
    # The spool's column for each header. None if they correspond by position.
    spool_indexes: list[int] | None = None
    lines: range = ALL_LINES
    excluded_lines: Sequence[int] = ()
    # 0 if the format has no header row, or the file lacks one.
    header_line: int = 0
    # The decimal mark that the format implies for `1.234`.
    decimal: str | None = "."
    # Among `stated` strings, digits are not numbers. `verbatim` strings, those of a database, are never parsed.
    strings: Literal["untyped", "stated", "verbatim"] = "untyped"
    # Of each column, if the format states them. They describe a table that has no rows.
    dtypes: Sequence[pl.DataType] = ()
    # By column index, from a row of units.
    units: dict[int, str] = field(default_factory=dict)
    primary_key: tuple[str, ...] = ()
    foreign_keys: tuple[DeclaredKey, ...] = ()
    # The lines of titles, totals and footnotes.
    ignored_lines: list[int] = field(default_factory=list)
    malformed_lines: list[tuple[int, str]] = field(default_factory=list)

    def read_batches(self, indexes: Sequence[int] | None = None) -> Iterator[pl.DataFrame]:
        """Yield `line` and the columns at `indexes`, or all, as `0`, `1`, ..."""
        sources = self.spool_indexes or range(len(self.headers))
        excluded = pl.Series(self.excluded_lines, dtype=pl.Int64)
        selected = sources if indexes is None else [sources[index] for index in indexes]
        for batch in self.spool.read_batches(selected, self.lines):
            if len(excluded) and (is_excluded := batch[LINE_COLUMN].is_in(excluded.implode())).any():
                batch = batch.filter(~is_excluded)
            if batch.height:
                yield batch


def mark_number(number: int | float | Decimal | str, unit: str = "") -> str:
    return f"{NUMBER_MARK}{number} {unit}" if unit else f"{NUMBER_MARK}{number}"


def unmark_numbers(cells: pl.Series) -> pl.Series:
    if cells.str.contains(NUMBER_MARK, literal=True).any():
        return cells.str.replace_all(NUMBER_MARK, "", literal=True)
    return cells


def build_batch(lines: Sequence[int], rows: Sequence[Row]) -> pl.DataFrame:
    columns = [_build_strings(str(index), cells) for index, cells in enumerate(zip_longest(*rows))]
    return pl.DataFrame([pl.Series(LINE_COLUMN, lines, pl.Int64), *columns])


def _build_strings(name: str, cells: Sequence[str | None]) -> pl.Series:
    try:
        return pl.Series(name, cells, pl.String)
    except UnicodeError, TypeError:
        # JSON can escape half of a surrogate pair, which UTF-8 cannot hold.
        return pl.Series(name, [cell and cell.encode(errors="replace").decode() for cell in cells], pl.String)


class RowWriter:
    """Collects rows of any width into the batches of `spool`."""

    def __init__(self, spool: BatchSpool) -> None:
        self._spool = spool
        self.character_count = 0
        self._lines: list[int] = []
        self._rows: list[Row] = []
        self._width = self._flushed_characters = 0

    def add_row(self, line: int, row: Row) -> None:
        self._lines.append(line)
        self._rows.append(row)
        self._width = max(self._width, len(row))
        self.character_count += sum(map(len, filter(None, row)))
        is_large = self.character_count - self._flushed_characters > _BATCH_CHARACTERS
        if is_large or len(self._rows) >= compute_batch_size(self._width):
            self.flush_rows()

    def flush_rows(self) -> None:
        self._spool.append(build_batch(self._lines, self._rows))
        self._lines, self._rows, self._flushed_characters = [], [], self.character_count
