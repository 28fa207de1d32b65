"""From the witnesses in result rows to facts with file and line."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from oqa.kbs.tables.model import StoredTable
from oqa.kbs.tables.sql import compile_by_segment, compile_column, compile_row_name, compile_table_name, compile_text
from oqa.kbs.text import IS_A
from oqa.query.evidence import Edge, Evidence
from oqa.query.literals import Literals
from oqa.query.relational.blocks import RowSource, Witness
from oqa.query.sql import all_of, listed, one_of
from oqa.result_data import Fact

# Nested samples multiply, so each result row keeps only this many table rows and edges.
MAX_LOCATIONS = 60


class RowLocation(NamedTuple):
    row: RowSource
    rowid: int


class _RowRecord(NamedTuple):
    name: str
    line: int | None
    entity: int
    # The spellings of each fetched cell, by column index.
    cells: dict[int, list[str]]


type Location = RowLocation | Edge


def iter_locations(witnesses: Sequence[Witness], sample: Iterable[Sequence[Any]] | None) -> Iterator[Location]:
    for item in sample or ():
        for witness, value in zip(witnesses, item, strict=False):
            if witness.nested is not None:
                yield from iter_locations(witness.nested, value)
            elif value is not None:
                yield RowLocation(witness.row, value) if witness.row else value


class FactReader:
    """Reads the text of all `locations` with one statement for each table, and one for the graph."""

    def __init__(self, literals: Literals, locations: Sequence[Location]) -> None:
        self._graph = Evidence(literals, (one for one in locations if not isinstance(one, RowLocation)))
        by_table: dict[int, list[RowLocation]] = defaultdict(list)
        for location in locations:
            if isinstance(location, RowLocation):
                by_table[location.row.table.id].append(location)
        self._records = {table_id: _fetch_records(literals, rows) for table_id, rows in by_table.items()}

    def get_entity(self, table: StoredTable, rowid: int) -> int | None:
        record = self._records.get(table.id, {}).get(rowid)
        return record.entity if record else None

    def build_facts(self, locations: Iterable[Location]) -> tuple[Fact, ...]:
        facts: list[Fact] = []
        for location in locations:
            facts += (
                self._build_row_facts(location) if isinstance(location, RowLocation) else [self._graph.fact(location)]
            )
        return tuple(dict.fromkeys(facts))

    def _build_row_facts(self, location: RowLocation) -> list[Fact]:
        """Return the facts of the cells that the query used or, if they have none, the row's type."""
        table = location.row.table
        record = self._records[table.id][location.rowid]
        segment = next(one for one in reversed(table.segments) if one.first_row <= location.rowid)
        pairs = [
            (relation, text)
            for index in sorted(location.row.used_columns)
            if (relation := table.columns[index].relation)
            for text in record.cells[index]
        ]
        return [
            Fact(
                record.name,
                relation,
                text,
                segment.source,
                file=segment.path,
                line=record.line,
                arg1_entity=record.entity,
            )
            for relation, text in pairs or [(IS_A, table.types[0] if table.types else table.name)]
        ]


def _fetch_records(literals: Literals, locations: Sequence[RowLocation]) -> dict[int, _RowRecord]:
    table, rowids = locations[0].row.table, {location.rowid for location in locations}
    indexes = sorted({index for row in {location.row for location in locations} for index in row.used_columns})
    cells = []
    for index in indexes:
        column, cell = table.columns[index], compile_column(table, index, "t")
        text = (
            f"list_transform({cell}, lambda item: {compile_text(column, 'item')})"
            if column.is_list
            else compile_text(column, cell)
        )
        cells.append(f"coalesce(r.text_{index}, {text})" if column.has_overrides else text)
    tables, keys = [f"{compile_table_name(table)} t"], ["t.rowid"]
    line = f"t.rowid + {compile_by_segment(table, 't.rowid', lambda segment: segment.line_offset)}"
    entity = f"t.rowid + {table.first_entity}"
    if any(segment.line_offset is None for segment in table.segments) or any(
        table.columns[index].has_overrides for index in indexes
    ):
        tables, keys, line = [*tables, f"{table.rows_table} r ON r.row = t.rowid"], [*keys, "r.row"], "r.line"
    if table.first_entity is None:
        tables, keys, entity = [*tables, f"{table.entities_table} e ON e.row = t.rowid"], [*keys, "e.row"], "e.entity"
    # The ranges let each scan skip its other row groups.
    conditions = [*(f"{key} BETWEEN {min(rowids)} AND {max(rowids)}" for key in keys), one_of("t.rowid", rowids)]
    selected = ["t.rowid", compile_row_name(table, "t"), line, entity, *cells]
    select = f"SELECT {listed(selected)} FROM {' JOIN '.join(tables)} WHERE {all_of(conditions)} LIMIT {len(rowids)}"
    records = literals.cursor.execute(select).fetchall()
    return {
        rowid: _RowRecord(name, line, entity, dict(zip(indexes, map(_list_spellings, texts), strict=True)))
        for rowid, name, line, entity, *texts in records
    }


def _list_spellings(cell: str | list[str | None] | None) -> list[str]:
    return [text for text in (cell if isinstance(cell, list) else [cell]) if text is not None]
