"""The header of a table: below any titles, on one row or two, or absent."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from oqa.etl.tables.inference.dates import is_year
from oqa.etl.tables.layout.sheet import SheetRow, get_column_cells, is_figure, is_figure_column
from oqa.etl.tables.raw import NUMBER_MARK
from oqa.kbs.tables.words import ID_WORDS, NAME_WORDS, header_words

_UNIT = re.compile(r"[(\[].*[)\]]|[^0-9]{1,8}")
_YEAR = re.compile(r"(?<![0-9])(?:19|20)[0-9]{2}(?![0-9])")
_HEADER_WORDS = ID_WORDS | NAME_WORDS | {"date", "year", "type", "status", "total", "notes", "description"}


@dataclass(frozen=True)
class Header:
    # One for each column of the sheet, empty where there is none.
    names: list[str]
    # Empty if the table has no header.
    rows: list[SheetRow]
    titles: list[SheetRow]
    # The line from which the rows are data.
    body_start: int
    units: dict[int, str] = field(default_factory=dict)
    units_line: int | None = None


def find_header(rows: list[SheetRow], is_one_row: bool, is_required: bool) -> Header:
    """`rows` are the first rows of the table."""
    index = _find_header_index(rows)
    if index + 2 < len(rows) and _is_group_row(rows[index], rows[index + 1], rows[index + 2 :]):
        index += 1
    first, body = rows[index], rows[index + 1 :]
    if not is_one_row:
        for top in range(max(index - 1, 0), min(index + 1, len(rows) - 2)):
            if names := _join_header_rows(rows[top], rows[top + 1], rows[top + 2 :]):
                return Header(names, rows[top : top + 2], rows[:top], rows[top + 1].line + 1)
        if _has_values(first, body) or (not is_required and _has_recurring_cells(first, body)):
            return Header([""] * len(first.cells), [], rows[:index], first.line)
    names = [_format_name(cell) for cell in first.cells]
    if _is_units_row(body, names):
        units = {i: cell.strip("()[]") for i, cell in enumerate(body[0].cells) if cell}
        return Header(names, [first], rows[:index], body[0].line + 1, units, body[0].line)
    return Header(names, [first], rows[:index], first.line + 1)


def _format_name(cell: str | None) -> str:
    return (cell or "").removeprefix(NUMBER_MARK)


def _find_header_index(rows: list[SheetRow]) -> int:
    counts = [1 if row.is_caption else len(row.filled) for row in rows]
    usual_count = sorted(counts)[len(counts) * 3 // 4]
    for index, (row, count) in enumerate(zip(rows, counts, strict=True)):
        is_isolated = count < min(usual_count, 3) and index + 1 < len(rows) and rows[index + 1].follows_gap
        is_comment = (row.cells[0] or "").startswith("# ") and not (row.cells[0] or "").startswith("# of ")
        if count * 2 > usual_count and not is_isolated and not is_comment:
            return index
    return 0


def _is_group_row(top: SheetRow, bottom: SheetRow, body: list[SheetRow]) -> bool:
    """Whether `top` has a few labels above `bottom`, which names every column, including some of figures."""
    return (
        len(set(top.filled)) < len(set(bottom.filled))
        and not any(map(is_figure, bottom.filled))
        and all(cell for cell, label in zip(bottom.cells, top.cells, strict=True) if label)
        and sum(is_figure_column(body, index) for index, cell in enumerate(bottom.cells) if cell) >= 2
    )


def _join_header_rows(top: SheetRow, bottom: SheetRow, body: list[SheetRow]) -> list[str] | None:
    """`2024` spanning `Revenue` and `Cost` gives `2024 Revenue` and `2024 Cost`. None if the rows are no such pair."""
    if bottom.follows_gap or any(is_figure(cell) and not is_year(cell) for cell in bottom.filled):
        return None
    used = [i for i in range(len(top.cells)) if top.cells[i] or bottom.cells[i]]
    groups = list(top.cells)
    for left, right in pairwise(used):
        if not groups[right] and bottom.cells[left] not in (None, top.cells[left]) and left != used[0]:
            groups[right] = groups[left]
    spanned = {i for pair in pairwise(used) if groups[pair[0]] and groups[pair[0]] == groups[pair[1]] for i in pair}
    if not spanned or (top.is_caption and top.cells[used[0]]) or not all(bottom.cells[i] for i in spanned):
        return None
    corner_top, corner_bottom = top.cells[used[0]], bottom.cells[used[0]]
    has_corner = not (corner_top and corner_bottom) or corner_top == corner_bottom
    has_repeats = len(set(bottom.filled)) < len(bottom.filled)
    # Labels such as `Details` add nothing to names that are already complete and unique.
    if not (has_corner or has_repeats or any(map(_YEAR.search, top.filled))):
        return None
    is_merged = any(top.cells[i] and top.cells[i] == top.cells[j] for i, j in pairwise(used))
    heads_figures = all(is_figure_column(body, i) for i in spanned) and not any(
        is_year(bottom.cells[i] or "") and any(map(is_year, get_column_cells(body, i))) for i in spanned
    )
    if not (
        (has_corner or has_repeats or is_merged) and (heads_figures or (has_corner and (is_merged or has_repeats)))
    ):
        return None
    pairs = zip(groups, bottom.cells, strict=True)
    names = [" ".join(dict.fromkeys(_format_name(cell) for cell in pair if cell)) for pair in pairs]
    return names if len({names[i] for i in used}) == len(used) else None


def _has_values(first: SheetRow, body: list[SheetRow]) -> bool:
    """Whether every column of figures also has a figure in `first`."""
    indexes = [i for i, cell in enumerate(first.cells) if cell and is_figure_column(body, i)]
    cells = [_format_name(first.cells[i]) for i in indexes]
    if not cells or not all(map(is_figure, cells)) or cells[:3] in (["1", "2", "3"], ["0", "1", "2"]):
        return False
    # Years and dates do head columns, though not columns of their own kind.
    return not all(
        _YEAR.search(cell) and not all(map(_YEAR.search, get_column_cells(body, index)))
        for index, cell in zip(indexes, cells, strict=True)
    )


def _has_recurring_cells(first: SheetRow, body: list[SheetRow]) -> bool:
    """Whether the cells of `first` recur in their columns, as `Sales` does under `Sales`."""
    if any(_HEADER_WORDS.intersection(header_words(cell)[-1:]) for cell in first.filled):
        return False
    if any(cell and is_figure_column(body, i) for i, cell in enumerate(first.cells)):
        return False
    matches = [[i for i, cell in enumerate(first.cells) if cell and row.cells[i] == cell] for row in body]
    # A row that matches in most columns is a repeated header.
    recurring = [i for indexes in matches if 2 * len(indexes) <= len(first.filled) for i in indexes]
    return len(recurring) >= 2


def _is_units_row(body: list[SheetRow], names: list[str]) -> bool:
    """A row of units has no name, and only short words above columns of figures."""
    first_index = next((i for i, name in enumerate(names) if name), 0)
    if len(body) < 3 or body[0].cells[first_index]:
        return False
    return all(
        _UNIT.fullmatch(cell) and not is_figure(cell) and is_figure_column(body[1:], index)
        for index, cell in enumerate(body[0].cells)
        if cell
    )
