"""A sample of a stored table as text, from which its keys and its joins are inferred."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oqa.kbs.connections import Connection
from oqa.kbs.loading.staging import register_frames
from oqa.kbs.tables.model import StoredTable
from oqa.kbs.tables.origins import choose_table_name
from oqa.kbs.tables.sql import compile_cell_text, compile_table_name
from oqa.kbs.tables.words import header_words, type_of_name

SAMPLE_ROW_COUNT = 20_000
FULL_NAME = "full name"

_ITEM_SEPARATOR = "\x1f"
# Above this share of distinct values in the sample, the exact share can decide that a column is a key.
_MIN_KEY_SHARE = 0.6
_PERSON_NAME = (
    ("firstname", "givenname", "forename", "fname", "first"),
    ("lastname", "familyname", "surname", "lname", "last"),
)
_MODEL_NAME = (("make", "brand", "manufacturer"), ("model",))


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    """`indexes` is one column, or the two halves of a full name. Every temporal `kind` is `date`."""

    connection: Connection
    table: StoredTable
    indexes: tuple[int, ...]
    header: str
    kind: str
    cells: pl.Series

    @property
    def is_list(self) -> bool:
        return self.table.columns[self.indexes[0]].is_list

    @property
    def unit(self) -> str | None:
        return self.table.columns[self.indexes[0]].unit

    def get_values(self) -> pl.DataFrame:
        """A `row` and a lower-case `key` for each value."""
        values = self.cells.str.to_lowercase().to_frame("key").with_row_index("row").drop_nulls()
        return values.with_columns(pl.col("key").str.split(_ITEM_SEPARATOR)).explode("key") if self.is_list else values

    @cached_property
    def keys(self) -> pl.Series:
        return self.get_values()["key"].unique(maintain_order=True)

    @cached_property
    def _key_hashes(self) -> NDArray[np.uint64]:
        return self.keys.hash().sort().to_numpy()

    def count_shared_keys(self, other: ColumnProfile) -> int:
        """Of this column's sample, against all rows of the other."""
        if other.table.row_count > SAMPLE_ROW_COUNT:
            text = compile_cell_text(other.table, other.indexes, "t")
            rows = f"SELECT lower({text}) FROM {compile_table_name(other.table)} t"
            with register_frames(self.connection, sample_keys=self.keys.to_frame()):
                return _fetch_count(self.connection, f"SELECT count(*) FROM sample_keys WHERE key IN ({rows})")
        # Every column meets every key, so a comparison must cost little however small the tables are.
        positions = np.searchsorted(other._key_hashes, self._key_hashes)
        return int((other._key_hashes.take(positions, mode="clip") == self._key_hashes).sum())

    @cached_property
    def distinct_share(self) -> float:
        """1 if each row has a value of its own."""
        share = 0 if self.is_list else self.cells.drop_nulls().n_unique() / len(self.cells)
        if self.table.row_count <= SAMPLE_ROW_COUNT or share <= _MIN_KEY_SHARE:
            return share
        count = self.table.columns[self.indexes[0]].distinct_count if len(self.indexes) == 1 else None
        if count is None:
            text = compile_cell_text(self.table, self.indexes, "t")
            count = _fetch_count(
                self.connection,
                f"SELECT count(DISTINCT hash({text})) FROM {compile_table_name(self.table)} t WHERE {text} IS NOT NULL",
            )
        return count / self.table.row_count

    @cached_property
    def is_digits(self) -> bool:
        return self.kind in ("number", "code") and bool(self.keys.str.contains("^[0-9]+$").all())


@dataclass(eq=False)
class TableProfile:
    table: StoredTable
    # Without the columns that are empty in the sample.
    columns: list[ColumnProfile]

    @cached_property
    def noun(self) -> str:
        return get_table_noun(self.table)

    @property
    def naming_column(self) -> ColumnProfile | None:
        return self.find_column(self.table.naming_columns)

    @property
    def id_column(self) -> ColumnProfile | None:
        return None if self.table.id_column is None else self.find_column((self.table.id_column,))

    def find_column(self, indexes: tuple[int, ...]) -> ColumnProfile | None:
        return self._columns_by_indexes.get(indexes)

    @cached_property
    def _columns_by_indexes(self) -> dict[tuple[int, ...], ColumnProfile]:
        return {column.indexes: column for column in self.columns}

    def record_distinct_counts(self) -> None:
        """Keeps in the catalog entry what has been counted, so that later loads need not scan the table."""
        if self.table.row_count > SAMPLE_ROW_COUNT:
            columns = list(self.table.columns)
            for column in self.columns:
                if len(column.indexes) == 1 and "distinct_share" in vars(column):
                    count = round(column.distinct_share * self.table.row_count)
                    columns[column.indexes[0]] = replace(columns[column.indexes[0]], distinct_count=count)
            self.table = replace(self.table, columns=tuple(columns))


def get_table_noun(table: StoredTable) -> str:
    """What the file or sheet is called, as a type. It may be empty."""
    return type_of_name(choose_table_name(table.segments))


def find_full_name(table: StoredTable) -> tuple[int, int] | None:
    """The columns of a first and a last name, or of a leading make and model."""
    indexes = {"".join(header_words(column.header)): index for index, column in enumerate(table.columns)}
    for halves, exclusions in ((_PERSON_NAME, {"fullname"}), (_MODEL_NAME, {"fullname", "name", "title"})):
        first, last = (next((indexes[word] for word in half if word in indexes), None) for half in halves)
        if first is None or last is None or table.columns[first].kind != "text" or not exclusions.isdisjoint(indexes):
            continue
        # Many servers or vehicles share a model, and have names of their own.
        if halves is _PERSON_NAME or max(first, last) <= 1 + (table.columns[0].kind in ("number", "code")):
            return first, last
    return None


def profile_table(connection: Connection, table: StoredTable) -> TableProfile:
    specifications: list[tuple[tuple[int, ...], str, str]] = [
        ((index,), column.header, column.kind if column.kind in ("text", "code", "number", "boolean") else "date")
        for index, column in enumerate(table.columns)
    ]
    if halves := find_full_name(table):
        specifications.insert(min(halves), (halves, FULL_NAME, "text"))
    texts = ", ".join(
        f"nullif({compile_cell_text(table, indexes, 't', _ITEM_SEPARATOR)}, '') AS c{position}"
        for position, (indexes, _, _) in enumerate(specifications)
    )
    select = f"SELECT {texts} FROM (FROM {compile_table_name(table)} LIMIT {SAMPLE_ROW_COUNT}) t"
    sample = pl.DataFrame(connection.sql(select).to_arrow_table())
    columns = [
        ColumnProfile(connection, table, *specification, cells)
        for specification, cells in zip(specifications, sample.iter_columns(), strict=True)
        if cells.count()
    ]
    return TableProfile(table, columns)


def _fetch_count(connection: Connection, select: str) -> int:
    return int(connection.execute(select).fetchall()[0][0])
