"""What a table reader hands to the store."""

from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from oqa.kbs.tables.model import ColumnKind
from oqa.kbs.tables.model import DeclaredKey as DeclaredKey

LINE_COLUMN = "line"


@dataclass(frozen=True)
class ColumnData:
    """`dtype` is a `pl.List` if a cell holds several values. The dtype of the values depends on `kind`:

    text, code: String. number: an integer type, Decimal or Float64. boolean: Boolean. date: Date.
    timestamp: Datetime without a zone. instant: Datetime in UTC. time: Time. duration: Duration.
    """

    header: str
    kind: ColumnKind
    dtype: pl.DataType
    unit: str | None = None
    # Whether the batches have an override column for this column.
    has_overrides: bool = False
    # See `StoredColumn.date_order`.
    date_order: str | None = None


@dataclass(frozen=True)
class TableData:
    """One table of a file. `batches` is iterated once, and has these columns:

    `line`: Int64, the row's line or record number in its file.
    `0`, `1`, ...: the values of each of `columns`.
    `0_text`, ...: for a column that `has_overrides`, the spelling of the fact where the typed value cannot give it,
    else null. Examples: `on request` among numbers (the value is null), `2024-03` among dates (the value is the
    first day), an instant with its original offset. For a list column it is a list with all of the cell's items.
    """

    # The sheet, the JSON key or the database table. None if the file is one unnamed table.
    name: str | None
    columns: list[ColumnData]
    batches: Iterable[pl.DataFrame]
    primary_key: tuple[str, ...] = ()
    # Each `target` is the `name` of a table of the same file.
    foreign_keys: tuple[DeclaredKey, ...] = ()
    # A table of a database keeps its name and its columns, and is never combined with another table.
    is_declared: bool = False
