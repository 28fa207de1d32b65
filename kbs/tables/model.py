"""The catalog entry of a stored table."""

from dataclasses import dataclass
from typing import Literal

# A code is spelled with digits but is not a quantity: a zip code, a version, an amount in mixed currencies.
type ColumnKind = Literal["text", "code", "number", "boolean", "date", "timestamp", "instant", "time", "duration"]


@dataclass(frozen=True)
class StoredColumn:
    # The column's name in SQL, unique within its table regardless of case.
    name: str
    # As the file spells it.
    header: str
    kind: ColumnKind
    # Of one value, such as `BIGINT` or `DECIMAL(18,2)`.
    sql_type: str
    # Whether a cell is a list of such values.
    is_list: bool = False
    unit: str | None = None
    # Whether `rows_table` has a column `text_<index>`, whose non-null cells replace the spelling of the value.
    has_overrides: bool = False
    # The `rel` of the column's facts. None if it gives none: a text column that only names the rows.
    relation: str | None = None
    # Counted only in a table that is larger than its profile's sample, for a column that may be a key.
    distinct_count: int | None = None
    # `dmy` or `mdy`, if the file writes its dates in one of these orders. Questions are read in the same order.
    date_order: str | None = None


@dataclass(frozen=True)
class DeclaredKey:
    """A foreign key that a file or `--join` states. `target` is the name of a table."""

    headers: tuple[str, ...]
    target: str
    target_headers: tuple[str, ...]
    # From `--join`, so it outlasts a reload of the file.
    is_option: bool = False


@dataclass(frozen=True)
class ForeignKey:
    """Columns are indexes. Text keys match regardless of case, and keys of different kinds by their spelling.

    One column against two target columns is a full name against its halves.
    """

    columns: tuple[int, ...]
    target_table: int
    target_columns: tuple[int, ...]
    # The `rel` of the facts that lead to the target row, such as `customer` for `customer_id`.
    relation: str | None = None
    # Stated by the file or by `--join`, and not inferred.
    is_declared: bool = False
    # If not, a value that several target rows share matches none of them, unless `tiebreaker` agrees with just one.
    is_target_unique: bool = True
    # A column and a target column.
    tiebreaker: tuple[int, int] | None = None


@dataclass(frozen=True)
class Segment:
    """The consecutive rows that one file or sheet contributes."""

    path: str
    source: str
    sheet: str | None
    first_row: int
    row_count: int
    # If set, a row's line is its `rowid` plus this, which saves a join with `rows_table`.
    line_offset: int | None = None


@dataclass(frozen=True)
class StoredTable:
    """The data is `main."<name>"`. It is never updated, so its `rowid` runs from 0 in the order of the file."""

    id: int
    name: str
    columns: tuple[StoredColumn, ...]
    segments: tuple[Segment, ...]
    # What a row is: the arg2 of its `is a` facts.
    types: tuple[str, ...]
    # A row's name is these columns joined by a space; failing that its id column, or `row <rowid + 1>`.
    naming_columns: tuple[int, ...] = ()
    id_column: int | None = None
    foreign_keys: tuple[ForeignKey, ...] = ()
    # Set if each row only adds columns to a row of another table, whose entity and name it then shares.
    extends: ForeignKey | None = None
    # If set, a row's entity and term are this plus its `rowid`, which saves a join with `entities_table`.
    first_entity: int | None = None
    # The column that tells the segments apart, if the table has one.
    label_column: int | None = None
    # What the file or the options stated, kept for when the table is rebuilt.
    is_declared: bool = False
    key_header: str | None = None
    declared_keys: tuple[DeclaredKey, ...] = ()
    # Its facts were written by an earlier format, whose row ids cannot be derived from the table.
    is_migrated: bool = False

    @property
    def row_count(self) -> int:
        return sum(segment.row_count for segment in self.segments)

    @property
    def join_keys(self) -> tuple[ForeignKey, ...]:
        return (*self.foreign_keys, self.extends) if self.extends else self.foreign_keys

    @property
    def rows_table(self) -> str:
        """Columns: `row` (the data's `rowid`), `line` and the overrides."""
        return f"oqa.rows_{self.id}"

    @property
    def entities_table(self) -> str:
        """Columns: `row`, and the `entity` and `term` that stand for the row in `oqa.edges` and `oqa.terms`."""
        return f"oqa.row_entities_{self.id}"
