"""The cells of a worksheet or of a delimited file, before its tables are located."""

import re
from dataclasses import dataclass

import polars as pl

from oqa.etl.tables.inference.dates import is_date_text
from oqa.etl.tables.inference.quantities import parse_quantity
from oqa.etl.tables.raw import NUMBER_MARK
from oqa.etl.tables.spool import BatchSpool
from oqa.kbs.tables.data import LINE_COLUMN

TOP_ROW_COUNT = 50

# A cell that is a number or a date, but not a year, which may head a column.
_FIGURE_PATTERN = r"^[^\pL0-9]*(?:[0-9]{1,3}|[0-9]{5,}|[03-9][0-9]{3}|[0-9]+[^\pL0-9][^\pL]*[0-9])[^\pL0-9]*$"
_MAX_BREAK_COUNT = 2_000


@dataclass(frozen=True, slots=True)
class SheetRow:
    line: int
    # Stripped, and None if empty.
    cells: tuple[str | None, ...]
    follows_gap: bool

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def is_caption(self) -> bool:
        """One cell, or one text merged across several."""
        filled = self.filled
        return len(filled) == 1 or (len(set(filled)) == 1 and len(filled[0]) > 3 and not is_figure(filled[0]))


class Sheet(BatchSpool):
    """Blank rows are not stored, but the lines that follow them are recorded."""

    def __init__(self, name: str | None = None, decimal: str | None = ".") -> None:
        super().__init__()
        self.name, self.decimal = name, decimal
        # The field counts of the first lines of a delimited file. None for a worksheet.
        self.field_counts: dict[int, int] | None = None
        # Rows with a formula that aggregates the cells above it.
        self.aggregate_lines: list[int] = []
        # The rows after a gap that hold no figures, where another table may start.
        self.break_lines: list[int] = []
        self.last_line = 0
        self._lines_after_gap = pl.Series(dtype=pl.Int64)
        self._ends_with_blank = False

    def append(self, batch: pl.DataFrame) -> None:
        if batch.width == 1 or batch.is_empty():
            self._ends_with_blank |= not batch.is_empty()
            return
        cells = pl.exclude(LINE_COLUMN)
        is_blank = batch["0"].str.strip_chars().fill_null("") == ""
        if is_blank.any():
            is_blank = batch.select(pl.all_horizontal(cells.str.strip_chars().fill_null("") == "")).to_series()
        follows_gap = is_blank.shift(1, fill_value=self._ends_with_blank) & ~is_blank
        self._ends_with_blank = is_blank[-1]
        if follows_gap.any():
            after_gap = batch.filter(follows_gap)
            self._lines_after_gap.append(after_gap[LINE_COLUMN].rechunk())
            has_figure = pl.any_horizontal(cells.str.contains(_FIGURE_PATTERN).fill_null(False))
            room = _MAX_BREAK_COUNT - len(self.break_lines)
            self.break_lines += after_gap.filter(~has_figure)[LINE_COLUMN].head(room).to_list()
        if not is_blank.all():
            batch = batch.filter(~is_blank) if is_blank.any() else batch
            self.last_line = batch[LINE_COLUMN][-1]
            super().append(batch)

    def read_rows(self, lines: range, limit: int = TOP_ROW_COUNT) -> list[SheetRow]:
        rows: list[SheetRow] = []
        for batch in self.read_batches(range(self.column_count), lines):
            batch = batch.head(limit - len(rows))
            gaps = batch[LINE_COLUMN].is_in(self._lines_after_gap.implode())
            for (line, *cells), follows_gap in zip(batch.iter_rows(), gaps, strict=True):
                rows.append(SheetRow(line, tuple((cell or "").strip() or None for cell in cells), follows_gap))
            if len(rows) == limit:
                break
        return rows


def is_figure(cell: str) -> bool:
    """Whether `cell` is a number, a date or a time."""
    if not re.search("[0-9]", cell):
        return False
    return bool(cell[0] == NUMBER_MARK or re.fullmatch("[0-9:]+", cell) or parse_quantity(cell) or is_date_text(cell))


def get_column_cells(rows: list[SheetRow], index: int) -> list[str]:
    return [cell for row in rows if (cell := row.cells[index])]


def is_figure_column(rows: list[SheetRow], index: int) -> bool:
    cells = get_column_cells(rows, index)[:20]
    return 2 * sum(map(is_figure, cells)) > len(cells)
