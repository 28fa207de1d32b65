"""What the parser knows of a store's tables: their columns, keys and distinct values."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

from oqa.kbs.connections import Connection
from oqa.kbs.tables.catalog import read_catalog
from oqa.kbs.tables.model import StoredColumn, StoredTable
from oqa.kbs.tables.sql import compile_cell_text, compile_column, compile_table_name, compile_text
from oqa.kbs.text import plain, plain_texts
from oqa.parser.neural.grammar import ColumnRef

# A column with more distinct values is searched in SQL for each question.
MAX_HELD_VALUE_COUNT = 3000

_ITEM_SEPARATOR = "\x1f"
_SAMPLE_SIZE = 50
_APOSTROPHE = re.compile("['\u2019]")
_LEADING_NUMBER = re.compile(r"\W{0,2}\d")
_COMPOUND_TEXT = re.compile(r"[(\[]|, |\d ?[\u2013/] ?\d")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


@dataclass(eq=False)
class ColumnSchema:
    reference: ColumnRef
    stored: StoredColumn
    # Canonical spellings of the distinct values, in the order of the file.
    values: list[str]
    is_complete: bool
    is_unique: bool
    # Among the first rows.
    has_blanks: bool = False

    @property
    def is_text(self) -> bool:
        return self.stored.kind in ("text", "code")

    @property
    def holds_years(self) -> bool:
        """As numbers, or as the years of its dates."""
        return self.number_range is not None and self.number_range[0] >= 1500 and self.number_range[1] <= 2100

    @cached_property
    def plain_values(self) -> list[str]:
        return plain_texts(self.values)

    @cached_property
    def search_text(self) -> str:
        """One line for each value, with both of its spellings if it has an apostrophe."""
        return "\n".join(
            " ".join(list_spellings(value, text)) for value, text in zip(self.values, self.plain_values, strict=True)
        )

    @cached_property
    def lower_case_values(self) -> frozenset[str]:
        return frozenset(map(str.lower, self.values))

    @cached_property
    def is_numeric_text(self) -> bool:
        """Text such as `12th` or `3 (tie)`, which is ranked and added by the number in it."""
        sample = self.values[:_SAMPLE_SIZE]
        numeric = [value for value in sample if _LEADING_NUMBER.match(value) and not _ISO_DATE.match(value)]
        return self.is_text and 2 * len(numeric) > len(sample)

    @cached_property
    def is_untidy(self) -> bool:
        """Whether its texts mix several facts, as `France (FRA)` and `3 - 1` do."""
        sample = self.values[:_SAMPLE_SIZE] if self.is_text else []
        return self.is_numeric_text or 5 * sum(bool(_COMPOUND_TEXT.search(value)) for value in sample) > len(sample)

    @cached_property
    def number_range(self) -> tuple[float, float] | None:
        """Of the held values. A date counts as its year."""
        if self.stored.kind == "number":
            numbers = list(map(float, self.values))
        else:
            numbers = [float(value[:4]) for value in self.values if _ISO_DATE.match(value)]
        return (min(numbers), max(numbers)) if numbers else None


@dataclass(eq=False)
class TableSchema:
    stored: StoredTable
    columns: list[ColumnSchema] = field(default_factory=list)

    @property
    def untidy_column_share(self) -> float:
        return sum(column.is_untidy for column in self.columns) / len(self.columns)


@dataclass(eq=False)
class Schema:
    tables: dict[int, TableSchema]

    @cached_property
    def components(self) -> dict[int, int]:
        """For each table, one id that it shares with all the tables to which keys connect it."""
        components = {table_id: table_id for table_id in self.tables}
        for table_id, table in self.tables.items():
            for key in table.stored.join_keys:
                old, new = components[table_id], components.get(key.target_table, components[table_id])
                components = {each: new if component == old else component for each, component in components.items()}
        return components

    def get_column(self, reference: ColumnRef) -> ColumnSchema:
        return self.tables[reference.table].columns[reference.column]

    def list_columns(self) -> list[ColumnSchema]:
        return [column for table in self.tables.values() for column in table.columns]


def list_spellings(value: str, plain_text: str) -> list[str]:
    """`O'Brien` is one plain word, and two words of a question."""
    return [plain_text, plain(_APOSTROPHE.sub(" ", value))] if _APOSTROPHE.search(value) else [plain_text]


def read_schema(cursor: Connection, sources: Collection[str] = ()) -> Schema:
    """The tables that have rows from any of `sources`, or from any source if it is empty."""
    tables = [
        table
        for table in read_catalog(cursor).values()
        if not sources or any(segment.source in sources for segment in table.segments)
    ]
    return Schema({table.id: TableSchema(table, _read_columns(cursor, table)) for table in tables})


def _read_columns(cursor: Connection, table: StoredTable) -> list[ColumnSchema]:
    texts = [compile_cell_text(table, [index], "t", _ITEM_SEPARATOR) for index in range(len(table.columns))]
    source = compile_table_name(table)
    rows = cursor.execute(f"SELECT {', '.join(texts)} FROM (FROM {source} LIMIT {MAX_HELD_VALUE_COUNT}) t").fetchall()
    columns = []
    for index, stored in enumerate(table.columns):
        cells = dict.fromkeys(row[index] for row in rows if row[index])
        is_unique, is_complete = len(cells) == len(rows), len(rows) == table.row_count
        if not is_complete and 2 * len(cells) < len(rows):
            # A sorted file shows only its first categories in its first rows.
            select = f"SELECT DISTINCT {compile_column(table, index, 't')} FROM {source} t LIMIT {MAX_HELD_VALUE_COUNT}"
            others = cursor.execute(f"SELECT {texts[index]} FROM ({select}) t ORDER BY 1").fetchall()
            cells |= dict.fromkeys(text for (text,) in others if text)
            is_complete = len(others) < MAX_HELD_VALUE_COUNT
        values = dict.fromkeys(filter(None, (item for cell in cells for item in cell.split(_ITEM_SEPARATOR))))
        has_blanks = any(row[index] is None for row in rows)
        columns.append(
            ColumnSchema(ColumnRef(table.id, index), stored, list(values), is_complete, is_unique, has_blanks)
        )
    return columns


def search_values(cursor: Connection, table: StoredTable, index: int, phrases: list[str]) -> list[str]:
    """The values of a column that equal one of the lower-case `phrases`."""
    column, cell = table.columns[index], compile_column(table, index, "t")
    values = f"SELECT {f'unnest({cell})' if column.is_list else cell} AS value FROM {compile_table_name(table)} t"
    select = f"SELECT DISTINCT value FROM ({values}) WHERE lower({compile_text(column, 'value')}) IN (SELECT unnest(?))"
    return sorted(value for (value,) in cursor.execute(select, [phrases]).fetchall())
