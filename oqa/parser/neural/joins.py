"""Finds the foreign keys that connect the tables of a query."""

from collections import deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import permutations

from oqa.parser.neural.grammar import ColumnRef, ProgramError
from oqa.parser.neural.schema import ColumnSchema, Schema


@dataclass(frozen=True)
class Join:
    """`columns` of `table` refer to `target_columns` of `target`. `is_key` is false for a guess by equal headers."""

    table: int
    columns: tuple[int, ...]
    target: int
    target_columns: tuple[int, ...]
    is_key: bool = True


def connect_tables(schema: Schema, tables: Iterable[int], preferred: Collection[ColumnRef]) -> list[Join]:
    """Attaches each table by a shortest path. Between two tables, a key in `preferred` is taken first."""
    root, *others = tables
    if not others:
        return []
    keys = sorted(_list_keys(schema), key=lambda join: ColumnRef(join.table, join.columns[0]) not in preferred)
    connected, pending, joins = [root], list(others), []
    while pending:
        path = _find_path(keys, connected, pending) or _find_path([*keys, *_guess_keys(schema)], connected, pending)
        if not path:
            raise ProgramError("no key joins the tables")
        joins += path
        connected += {table for join in path for table in (join.table, join.target)} - set(connected)
        pending = [table for table in pending if table not in connected]
    return joins


def _list_keys(schema: Schema) -> list[Join]:
    return [
        Join(table_id, key.columns, key.target_table, key.target_columns)
        for table_id, table in schema.tables.items()
        for key in table.stored.join_keys
        if key.target_table != table_id and key.target_table in schema.tables
    ]


def _guess_keys(schema: Schema) -> list[Join]:
    """Two columns with one header, of which one is unique and holds values of the other."""
    by_header: dict[str, list[ColumnSchema]] = {}
    for column in schema.list_columns():
        by_header.setdefault(column.stored.header.lower(), []).append(column)
    return [
        Join(column.reference.table, (column.reference.column,), key.reference.table, (key.reference.column,), False)
        for header, columns in by_header.items()
        for column, key in permutations(columns, 2)
        if header != "id" and key.is_unique and not key.lower_case_values.isdisjoint(column.lower_case_values)
    ]


def _find_path(keys: list[Join], starts: list[int], goals: list[int]) -> list[Join]:
    paths: dict[int, list[Join]] = {start: [] for start in starts}
    queue = deque(starts)
    while queue:
        table = queue.popleft()
        if table in goals:
            return paths[table]
        for join in keys:
            neighbor = join.target if join.table == table else join.table if join.target == table else None
            if neighbor is not None and neighbor not in paths:
                paths[neighbor] = [*paths[table], join]
                queue.append(neighbor)
    return []
