"""Tables in memory. A set of rows is an int whose bit `i` stands for row `i`."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from oqa.kbs.store import Store
from oqa.kbs.tables.sql import compile_cell_text, compile_table_name
from oqa.kbs.values import typed_value
from oqa.parser.neural.grammar import Action, TableRef
from oqa.parser.neural.literals import has_mixed_units
from oqa.parser.neural.schema import ColumnSchema, Schema, read_schema

DATE_KINDS = ("date", "timestamp", "instant")

_ITEM_SEPARATOR = "\x1f"
_NUMBER_IN_TEXT = re.compile(r"((?<!\w)[-−])?(\d+(?:,\d{3})*(?:\.\d+)?|\.\d+)")
_RANK_HEADER = re.compile(r"(?i)\b(rank\w*|pos\w*|place\w*|seed|peak|chart|finish|standing|pick|grid)\b")

# The canonical spellings of a cell's items. A null cell has none.
type Cell = tuple[str, ...]


@dataclass
class Snapshot:
    schema: Schema
    # By table id, then column index, then row index.
    cells: dict[int, list[list[Cell]]]


def read_snapshot(store_path: Path) -> Snapshot:
    store = Store(store_path)
    with store.read() as cursor:
        snapshot = Snapshot(read_schema(cursor), {})
        for table_id, table in snapshot.schema.tables.items():
            indexes = range(len(table.columns))
            texts = ", ".join(compile_cell_text(table.stored, [index], "t", _ITEM_SEPARATOR) for index in indexes)
            rows = cursor.execute(
                f"SELECT {texts} FROM {compile_table_name(table.stored)} t ORDER BY t.rowid"
            ).fetchall()
            snapshot.cells[table_id] = [
                [tuple(row[index].split(_ITEM_SEPARATOR)) if row[index] else () for row in rows] for index in indexes
            ]
    store.close()
    return snapshot


def build_mask(flags: Iterable[object]) -> int:
    return sum(1 << index for index, flag in enumerate(flags) if flag)


def list_rows(mask: int) -> Iterator[int]:
    while mask:
        lowest_bit = mask & -mask
        yield lowest_bit.bit_length() - 1
        mask ^= lowest_bit


def parse_number(text: str, kind: str) -> float | None:
    """Seconds for a time or a duration, else the first number in `text`."""
    if kind in ("time", "duration"):
        typed = typed_value(text)
        return float(typed[1]) if typed else None
    found = _NUMBER_IN_TEXT.search(text)
    return float(found[2].replace(",", "")) * (-1 if found[1] else 1) if found else None


@dataclass(eq=False)
class Column:
    """A stored column, or a derived expression, for which `schema` is None."""

    actions: tuple[Action, ...]
    header: str
    kind: str
    cells: list[Cell]
    schema: ColumnSchema | None = None

    @cached_property
    def present_rows(self) -> int:
        return build_mask(self.cells)

    @cached_property
    def is_numeric(self) -> bool:
        schema = self.schema
        is_numeric_text = bool(schema and schema.is_numeric_text and not has_mixed_units(schema))
        return self.kind in ("number", "duration") or is_numeric_text

    @cached_property
    def is_ordered(self) -> bool:
        return self.is_numeric or self.is_temporal or self.kind == "time"

    @cached_property
    def is_temporal(self) -> bool:
        if self.kind in DATE_KINDS or (self.kind == "text" and self.schema and self.schema.number_range):
            return True
        numbers = [number for number in self.numbers if number is not None]
        return bool(numbers) and all(1000 <= number <= 2100 and number.is_integer() for number in numbers)

    @cached_property
    def is_rank(self) -> bool:
        return self.is_numeric and bool(_RANK_HEADER.search(self.header))

    @cached_property
    def numbers(self) -> list[float | None]:
        has_numbers = self.is_numeric or self.kind == "time"
        return [parse_number(cell[0], self.kind) if cell and has_numbers else None for cell in self.cells]

    @cached_property
    def sort_keys(self) -> list[float | None] | list[str | None]:
        if self.is_numeric or self.kind == "time":
            return self.numbers
        return [cell[0] if cell else None for cell in self.cells]

    @cached_property
    def ascending_groups(self) -> list[int]:
        """One row set for each non-null sort key."""
        groups: dict[float | str, int] = {}
        for row, key in enumerate(self.sort_keys):
            if key is not None:
                groups[key] = groups.get(key, 0) | 1 << row
        return [groups[key] for key in sorted(groups)]

    @cached_property
    def rows_by_value(self) -> dict[str, int]:
        """Keys are in lower case."""
        groups: dict[str, int] = {}
        for row, cell in enumerate(self.cells):
            for item in map(str.lower, cell):
                groups[item] = groups.get(item, 0) | 1 << row
        return groups

    def list_numbers(self, rows: int) -> list[float]:
        return [number for row in list_rows(rows) if (number := self.numbers[row]) is not None]


@dataclass
class View:
    """The rows of `table`, with the columns of the tables that its foreign keys refer to."""

    table: TableRef
    columns: list[Column]
    derived_columns: list[Column]
    position: Column
    # The time between two adjacent date or year columns.
    intervals: list[Column]
    # For each table with a foreign key to `table`: its name, and the rows that it refers to.
    references: dict[TableRef, tuple[str, int]]

    @property
    def all_rows(self) -> int:
        return self.position.present_rows


def build_views(snapshot: Snapshot) -> list[View]:
    return [_build_view(snapshot, table_id) for table_id, cells in snapshot.cells.items() if cells and cells[0]]


def _build_view(snapshot: Snapshot, table_id: int) -> View:
    own_cells = snapshot.cells[table_id]
    cells_by_table = {table_id: own_cells}
    pending = deque((table_id, key) for key in snapshot.schema.tables[table_id].stored.foreign_keys)
    while pending:
        source_id, key = pending.popleft()
        if key.target_table not in cells_by_table and len(key.columns) == len(key.target_columns) == 1:
            target = snapshot.schema.tables[key.target_table].stored
            pending += ((target.id, target_key) for target_key in target.foreign_keys)
            key_cells = cells_by_table[source_id][key.columns[0]]
            target_cells = snapshot.cells[key.target_table]
            row_by_key = {cell[0].lower(): row for row, cell in enumerate(target_cells[key.target_columns[0]]) if cell}
            rows = [row_by_key.get(cell[0].lower()) if cell else None for cell in key_cells]
            cells_by_table[key.target_table] = [
                [() if row is None else cells[row] for row in rows] for cells in target_cells
            ]
    columns, derived_columns = [], []
    for each_id, table_cells in cells_by_table.items():
        table = snapshot.schema.tables[each_id]
        for schema, cells in zip(table.columns, table_cells, strict=True):
            columns.append(Column((schema.reference,), schema.stored.header, schema.stored.kind, cells, schema))
            if schema.stored.kind in DATE_KINDS:
                years: list[Cell] = [tuple(item[:4] for item in cell) for cell in cells]
                derived_columns.append(
                    Column(("year", schema.reference), f"year {schema.stored.header}", "year", years)
                )
        if len(table.stored.naming_columns) > 1:
            name_parts = zip(*(table_cells[index] for index in table.stored.naming_columns), strict=True)
            names: list[Cell] = [(" ".join(item for cell in parts for item in cell),) for parts in name_parts]
            derived_columns.append(Column((TableRef(each_id),), table.stored.name, "row", names))
    position = Column(("position",), "", "number", [(str(row + 1),) for row in range(len(own_cells[0]))])
    intervals = list(_list_intervals(columns))
    return View(TableRef(table_id), columns, derived_columns, position, intervals, _find_references(snapshot, table_id))


def _find_references(snapshot: Snapshot, table_id: int) -> dict[TableRef, tuple[str, int]]:
    references: dict[TableRef, tuple[str, int]] = {}
    for source_id, source in snapshot.schema.tables.items():
        for key in source.stored.foreign_keys:
            if key.target_table == table_id != source_id and len(key.target_columns) == 1:
                values = source.columns[key.columns[0]].lower_case_values
                cells = snapshot.cells[table_id][key.target_columns[0]]
                rows = build_mask(cell and cell[0].lower() in values for cell in cells)
                references.setdefault(TableRef(source_id), (source.stored.name, rows))
    return references


def _list_intervals(columns: list[Column]) -> Iterator[Column]:
    for start, end in pairwise(columns):
        if not (start.is_temporal and end.is_temporal and start.kind == end.kind in ("date", "number")):
            continue
        pairs = [
            (one[0], other[0]) if one and other else None for one, other in zip(start.cells, end.cells, strict=True)
        ]
        if start.kind == "number":
            actions, measure = ("-", *end.actions, *start.actions), _subtract_years
        else:
            actions, measure = ("days_between", *start.actions, *end.actions), _count_days
        cells: list[Cell] = [(str(measure(*pair)),) if pair else () for pair in pairs]
        yield Column(actions, f"{start.header} {end.header}", "number", cells)


def _subtract_years(start: str, end: str) -> int:
    return int(end) - int(start)


def _count_days(start: str, end: str) -> int:
    return (date.fromisoformat(end) - date.fromisoformat(start)).days
