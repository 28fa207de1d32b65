"""The stored tables that one query may read, and cached statistics of their columns."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any

from oqa.kbs.errors import OqaError
from oqa.kbs.tables.catalog import read_catalog
from oqa.kbs.tables.model import Segment, StoredTable
from oqa.kbs.tables.sql import compile_table_name, quote_identifier
from oqa.kbs.text import relation_words
from oqa.kbs.units import find_unit
from oqa.logic.printing import format_name
from oqa.query.literals import Literals
from oqa.query.sql import listed

# From this row count on, a cached probe of a column costs less than calling `lower` in every query.
LARGE_TABLE_ROWS = 50_000
MAX_SUGGESTIONS = 12
MAX_PROBED_AFFIXES = 50


class StoreSchema:
    def __init__(self, literals: Literals) -> None:
        self.literals = literals
        self.tables = literals.catalogue.remembered("tables", lambda: read_catalog(literals.cursor))
        parts = literals.catalogue.parts
        self._sources = None if literals.parts is None else {parts[part].source for part in literals.parts}

    def get_segments(self, table: StoredTable) -> list[Segment]:
        """Return the segments of the selected sources."""
        return [segment for segment in table.segments if self._sources is None or segment.source in self._sources]

    def get_parts(self, table: StoredTable) -> set[int]:
        files = {(segment.path, segment.source) for segment in self.get_segments(table)}
        return {number for number, part in self.literals.catalogue.parts.items() if (part.path, part.source) in files}

    def get_tables_of_part(self, part: int) -> list[StoredTable]:
        path, source = self.literals.catalogue.parts[part][:2]
        return [
            table
            for table in self.tables.values()
            if any((one.path, one.source) == (path, source) for one in table.segments)
        ]

    def list_tables(self) -> list[StoredTable]:
        return [table for table in self.tables.values() if self.get_segments(table)]

    def find_table(self, name: str) -> StoredTable:
        tables = self.list_tables()
        index = find_name(name, [[table.name] for table in tables])
        if index is None:
            scope = "The store has" if self._sources is None else "The selected sources have"
            remedy = suggest_names(name, (table.name for table in tables)) or "load a table first"
            raise OqaError(f"{scope} no table {format_name(name)}: {remedy}.")
        return tables[index]

    def compile_source_filter(self, table: StoredTable, alias: str) -> list[str]:
        segments = self.get_segments(table)
        if len(segments) == len(table.segments):
            return []
        ranges = [f"{alias}.rowid BETWEEN {one.first_row} AND {one.first_row + one.row_count - 1}" for one in segments]
        return [f"({' OR '.join(ranges) or 'false'})"]

    def is_unique(self, table: StoredTable, column_indexes: Sequence[int]) -> bool:
        """Whether no two rows have the same non-null key, ignoring case."""
        keys = [f"lower({quote_identifier(table.columns[index].name)}::VARCHAR)" for index in column_indexes]
        is_present = " AND ".join(f"{key} IS NOT NULL" for key in keys)
        select = (
            f"SELECT 1 FROM {compile_table_name(table)} WHERE {is_present} GROUP BY {listed(keys)} HAVING count(*) > 1"
        )
        return not self.fetch_cached(f"{select} LIMIT 1")

    def is_case_unique(self, table: StoredTable, column_index: int) -> bool:
        """Whether the table is large and no two values of the text column differ only in case."""
        if table.row_count < LARGE_TABLE_ROWS or table.columns[column_index].is_list:
            return False
        column = quote_identifier(table.columns[column_index].name)
        values = f"SELECT DISTINCT {column} AS cell FROM {compile_table_name(table)}"
        return not self.fetch_cached(f"SELECT 1 FROM ({values}) GROUP BY lower(cell) HAVING count(*) > 1 LIMIT 1")

    def find_currencies(self, table: StoredTable, column_index: int) -> frozenset[str]:
        """Return the currencies of a code column, which is how amounts in mixed currencies are stored."""
        column = table.columns[column_index]
        if column.kind != "code" or column.is_list:
            return frozenset()
        affix = f"regexp_replace({quote_identifier(column.name)}, '[-0-9.,() ]', '', 'g')"
        rows = self.fetch_cached(f"SELECT DISTINCT {affix} FROM {compile_table_name(table)} LIMIT {MAX_PROBED_AFFIXES}")
        units = (find_unit(affix) for (affix,) in rows if affix)
        return frozenset(unit.symbol for unit in units if unit and unit.is_currency)

    def fetch_cached(self, select: str) -> list[tuple[Any, ...]]:
        """Return the rows of `select`, which is run once for each revision of the store."""
        return self.literals.catalogue.remembered(
            ("probe", select), lambda: self.literals.cursor.execute(select).fetchall()
        )


def find_name(name: str, candidates: Sequence[Sequence[str | None]]) -> int | None:
    """Return the index of the first candidate with the spelling `name`, else in another case, else with its words."""
    for normalize in (str, str.casefold, relation_words):
        if key := normalize(name):
            for index, spellings in enumerate(candidates):
                if any(spelling and normalize(spelling) == key for spelling in spellings):
                    return index
    return None


def suggest_names(name: str, candidates: Iterable[str]) -> str:
    """Return `choose from a, b`, closest first, or the empty string if there are no candidates."""
    names = list(dict.fromkeys(candidates))
    closest = get_close_matches(name, names, MAX_SUGGESTIONS, cutoff=0)
    return f"choose from {listed(map(format_name, closest))}{', ...' * (len(names) > len(closest))}" if names else ""
