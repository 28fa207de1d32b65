"""Collecting a worksheet's sparse cells, with merged ranges filled and the size limits applied."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from oqa.etl.report import FileReport
from oqa.etl.tables.layout.sheet import Sheet
from oqa.etl.tables.limits import MAX_COLUMN_COUNT, MAX_SHEET_CELL_COUNT, MAX_SHEET_CHARACTERS, check_column_count
from oqa.etl.tables.raw import RowWriter
from oqa.kbs.errors import OqaError

# A line, and its non-empty raw cells by column index.
type SparseRow = tuple[int, dict[int, str]]

_NOTES_SHEET = re.compile(r"(?i)read ?me|notes?|about|instructions?|cover|info|help|legend")


class MergedRange(NamedTuple):
    lines: range
    columns: range


def collect_sheet(
    sheet: Sheet, rows: Iterable[SparseRow], merges: Iterable[MergedRange], report: FileReport, row_limit: int | None
) -> Sheet:
    merges_by_line = defaultdict(list)
    for merge in merges:
        merges_by_line[merge.lines.start].append(merge)
    active: list[tuple[MergedRange, str]] = []
    writer = RowWriter(sheet)
    previous_line = cell_count = 0
    for line, cells in islice((row for row in rows if row[1]), row_limit):
        if active or line in merges_by_line:
            active = [(merge, value) for merge, value in active if line in merge.lines]
            active += [(m, cells[m.columns.start]) for m in merges_by_line.get(line, ()) if m.columns.start in cells]
            cells |= {index: value for merge, value in active for index in merge.columns[:MAX_COLUMN_COUNT]}
        if max(cells) >= MAX_COLUMN_COUNT:
            check_column_count(report.path, len(cells))
            report.note(f"the cells of {sheet.name!r} beyond column {MAX_COLUMN_COUNT:,} were left out")
        width = max((index + 1 for index in cells if index < MAX_COLUMN_COUNT), default=0)
        if line > previous_line + 1:
            writer.add_row(line - 1, ())
        writer.add_row(line, list(map(cells.get, range(width))))
        previous_line, cell_count = line, cell_count + width
        if writer.character_count > MAX_SHEET_CHARACTERS or cell_count > MAX_SHEET_CELL_COUNT:
            raise OqaError(
                f"{report.path}: sheet {sheet.name!r} exceeds the limit of {MAX_SHEET_CHARACTERS:,} characters or "
                f"{MAX_SHEET_CELL_COUNT:,} cells; save it as CSV or Parquet"
            )
    writer.flush_rows()
    return sheet


def is_notes_sheet(sheet: Sheet) -> bool:
    return sheet.column_count == 1 and bool(_NOTES_SHEET.fullmatch(sheet.name or ""))
