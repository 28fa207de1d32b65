"""Splitting a sheet into tables, and separating each table's rows from what surrounds them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import polars as pl

from oqa.etl.tables.inference.dates import is_year
from oqa.etl.tables.layout.header import Header, find_header
from oqa.etl.tables.layout.sheet import Sheet, SheetRow, get_column_cells, is_figure, is_figure_column
from oqa.etl.tables.layout.totals import find_total_lines
from oqa.etl.tables.raw import RawTable
from oqa.kbs.tables.data import LINE_COLUMN

_FOOTNOTE = re.compile(
    r"(?i)[#*`]|(?:sources?|notes?|totals?) ?:|(?:generated|exported|printed|end of) |\(?\d+ (?:row|record)"
)
_TAIL_LINE_COUNT = 100
_MAX_TITLE_LENGTH = 40


def find_tables(sheet: Sheet, is_header_required: bool = False) -> Iterator[RawTable]:
    """With `is_header_required`, a first row of words is a header even if they recur below it."""
    if not sheet.row_count:
        return
    starts = _find_table_starts(sheet)
    tables: list[tuple[RawTable, str | None]] = []
    for start, stop in pairwise([*starts, sheet.last_line + 1]):
        top = sheet.read_rows(range(start, stop))
        header = find_header(top, is_one_row=False, is_required=is_header_required)
        title = header.titles[-1].filled[0] if header.titles and header.titles[-1].is_caption else None
        parts = _split_side_by_side(sheet, _extract_table(sheet, header, top, stop))
        tables += [(_exclude_totals(sheet, part), title if len(parts) == 1 else None) for part in parts]
    used_names = {sheet.name}
    for number, (table, title) in enumerate(tables, 1):
        name = sheet.name
        if len(tables) > 1 and title and len(title) <= _MAX_TITLE_LENGTH and title not in used_names:
            name = title
        elif number > 1:
            name = table.headers[0] if table.headers[0] not in {*used_names, ""} else f"table {number}"
        used_names.add(name)
        yield replace(table, name=name)


def find_single_table(sheet: Sheet) -> RawTable:
    """Read the whole of a non-empty sheet as one table under one header row."""
    top = sheet.read_rows(range(sheet.last_line + 1))
    header = find_header(top, is_one_row=True, is_required=True)
    return _extract_table(sheet, header, top, sheet.last_line + 1)


def _find_table_starts(sheet: Sheet) -> list[int]:
    starts = [0]
    for line in sheet.break_lines:
        above = sheet.read_rows(range(starts[-1], line))
        if len(above) < 2 or line <= starts[-1]:
            continue
        header = find_header(above, is_one_row=True, is_required=True)
        body = [row for row in above if row.line >= header.body_start]
        if body and not header.rows[0].is_caption:
            rows = sheet.read_rows(range(line, sheet.last_line + 1), 12)
            if _is_table_start(rows, header, body):
                starts.append(line)
    return starts


def _is_table_start(rows: list[SheetRow], previous: Header, previous_body: list[SheetRow]) -> bool:
    """Whether `rows`, which follow a gap, are any titles and then a header and its data."""
    title_count = next((index for index, row in enumerate(rows) if not row.is_caption), len(rows))
    if title_count > 2 or len(rows) < title_count + 2 or rows[title_count + 1].follows_gap:
        return False
    first, *body = rows[title_count:]
    if any(is_figure(cell) and not is_year(cell) for cell in first.filled) or len(first.filled) < 2:
        return False
    if first.cells == previous.rows[0].cells:
        return title_count > 0 and bool(previous.titles)
    indexes = [index for index, cell in enumerate(first.cells) if cell]
    if any(first.cells[index] in get_column_cells(previous_body, index) for index in indexes):
        return False
    words = [index for index in indexes if not is_year(first.cells[index] or "")]
    changes = [index for index in words if is_figure_column(previous_body, index) != is_figure_column(body, index)]
    headed = [index for index in words if is_figure_column(body, index)]
    # `Bo, TBD` above numbers is a data row with a stray cell, unless the columns below it differ too.
    used = {index for row in body for index, cell in enumerate(row.cells) if cell}
    has_other_columns = used == set(indexes) != {index for index, name in enumerate(previous.names) if name}
    is_placeholder = any(re.fullmatch(r"(?i)tb[acd]|n/?a|none|unknown|pending|\W+", cell) for cell in first.filled)
    shares_name = not {cell.lower() for cell in first.filled}.isdisjoint(map(str.lower, previous.names))
    if is_placeholder or not used <= set(indexes) | {0}:
        return False
    return bool(changes or headed or shares_name or (has_other_columns and (title_count or len(body) > 1)))


def _extract_table(sheet: Sheet, header: Header, top: list[SheetRow], stop: int) -> RawTable:
    body = [row for row in top if row.line >= header.body_start]
    header_line = header.rows[0].line if header.rows else 0
    width = sheet.column_count
    if sheet.field_counts is not None and header.rows:
        named_width = max(index for index, name in enumerate(header.names) if name) + 1
        width = min(max(sheet.field_counts.get(header_line, 0), named_width), width)
    footnote_lines = _find_footnote_lines(sheet, header, stop)
    lines = range(header.body_start, footnote_lines[0] if footnote_lines else stop)
    unnamed = [index for index in range(sheet.column_count) if index >= width or not header.names[index]]
    filled, long_lines = _scan_unnamed_columns(sheet, unnamed, width, lines)
    indexes = [index for index in range(width) if header.names[index] or index in filled] or [0]
    repeated_lines = [line for row in header.rows for line in _find_repeats(sheet, row, lines)] if body else []
    reason = f"more cells than the {width} of line {header_line}; quote any cell that holds the separator"
    return RawTable(
        sheet.name,
        [header.names[index] for index in indexes],
        sheet,
        indexes,
        lines,
        [*repeated_lines, *long_lines],
        header_line,
        sheet.decimal,
        units={position: header.units[index] for position, index in enumerate(indexes) if index in header.units},
        ignored_lines=[
            *(row.line for row in header.titles),
            *filter(None, [header.units_line]),
            *repeated_lines,
            *footnote_lines,
        ],
        malformed_lines=[(line, reason) for line in long_lines],
    )


def _find_footnote_lines(sheet: Sheet, header: Header, stop: int) -> list[int]:
    """The trailing captions, from the first that follows a gap or reads like a footnote."""
    if sum(map(bool, header.names)) == 1 or sheet.column_count == 1:
        return []
    tail = sheet.read_rows(range(max(header.body_start, stop - _TAIL_LINE_COUNT), stop), _TAIL_LINE_COUNT)
    start = len(tail)
    for index in reversed(range(len(tail))):
        row = tail[index]
        if not row.is_caption:
            break
        if row.follows_gap or _FOOTNOTE.match(row.filled[0]):
            start = index
    return [row.line for row in tail[start:]]


def _scan_unnamed_columns(sheet: Sheet, indexes: list[int], width: int, lines: range) -> tuple[set[int], list[int]]:
    """Return those of `indexes` that hold anything, and the lines with a cell beyond `width`."""
    filled: set[int] = set()
    long_lines: list[int] = []
    for batch in sheet.read_batches(indexes, lines) if indexes else ():
        is_long = pl.repeat(False, batch.height, eager=True)
        for index, cells in zip(indexes, batch.get_columns()[1:], strict=True):
            if cells.count() and (is_filled := cells.str.strip_chars().fill_null("") != "").any():
                filled.add(index)
                if index >= width:
                    is_long |= is_filled
        long_lines += batch[LINE_COLUMN].filter(is_long).to_list()
    return filled, long_lines


def _find_repeats(sheet: Sheet, row: SheetRow, lines: range) -> list[int]:
    index = next(index for index, cell in enumerate(row.cells) if cell)
    repeats: list[int] = []
    for batch in sheet.read_batches([index], lines):
        suspects = batch[LINE_COLUMN].filter(batch["0"].str.contains(row.filled[0], literal=True))
        if len(suspects):
            is_equal = pl.all_horizontal(
                pl.col(str(i)).str.strip_chars(" \t\ufeff").fill_null("") == (cell or "")
                for i, cell in enumerate(row.cells)
            )
            for whole in sheet.read_batches(range(sheet.column_count), range(suspects[0], suspects[-1] + 1)):
                repeats += whole.filter(is_equal)[LINE_COLUMN].to_list()
    return repeats


def _split_side_by_side(sheet: Sheet, table: RawTable) -> list[RawTable]:
    """An empty column is a boundary if a table of another height, or with the same headers, starts after it."""
    indexes = table.spool_indexes or []
    for position in range(2, len(indexes) - 1):
        if indexes[position] == indexes[position - 1] + 1 or not table.header_line:
            continue
        left = replace(table, headers=table.headers[:position], spool_indexes=indexes[:position])
        right = replace(table, headers=table.headers[position:], spool_indexes=indexes[position:])
        left_stop, right_stop = _find_dense_stop(left), _find_dense_stop(right)
        is_named = not is_figure_column(sheet.read_rows(table.lines), indexes[position])
        if left_stop and right_stop and (left.headers[0] == right.headers[0] or (is_named and left_stop != right_stop)):
            units = {index - position: unit for index, unit in table.units.items()}
            right = replace(right, units=units, ignored_lines=[], malformed_lines=[])
            right = replace(right, lines=range(table.lines.start, right_stop))
            return [replace(left, lines=range(table.lines.start, left_stop)), *_split_side_by_side(sheet, right)]
    return [table]


def _find_dense_stop(table: RawTable) -> int | None:
    """Return the line after the last filled row, or None if an empty row comes before that."""
    stop, has_empty_row = None, False
    for batch in table.read_batches():
        is_filled = batch.select(pl.any_horizontal(pl.exclude(LINE_COLUMN).is_not_null())).to_series()
        filled_count = int(is_filled.sum())
        if filled_count:
            if has_empty_row or not is_filled.head(filled_count).all():
                return None
            stop = batch[LINE_COLUMN][filled_count - 1] + 1
        has_empty_row |= filled_count < batch.height
    return stop


def _exclude_totals(sheet: Sheet, table: RawTable) -> RawTable:
    aggregates = [line for line in sheet.aggregate_lines if line in table.lines]
    lines = sorted({*aggregates, *find_total_lines(table)})
    return replace(table, excluded_lines=[*table.excluded_lines, *lines], ignored_lines=[*table.ignored_lines, *lines])
