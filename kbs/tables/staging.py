"""Streams a reader's batches into a DuckDB table."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace

import polars as pl

from oqa.kbs.ahead import read_ahead
from oqa.kbs.connections import Connection
from oqa.kbs.loading.staging import register_frames
from oqa.kbs.tables.data import LINE_COLUMN, ColumnData, TableData
from oqa.kbs.tables.model import Segment, StoredColumn, StoredTable
from oqa.kbs.tables.sql import compile_table_name, quote_identifier

_SQL_TYPES = {
    "text": "VARCHAR",
    "code": "VARCHAR",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "timestamp": "TIMESTAMP",
    "instant": "TIMESTAMPTZ",
    "time": "TIME",
    "duration": "INTERVAL",
}
_MAX_PRECISION = 38


def make_unique_name(name: str, taken_names: set[str]) -> str:
    """Adds the result to `taken_names`, which holds lower-case names since SQL ignores case."""
    name = name.replace("\0", "")
    candidate, number = name, 1
    while candidate.lower() in taken_names or not candidate:
        number += 1
        candidate = f"{name}_{number}"
    taken_names.add(candidate.lower())
    return candidate


def list_reserved_names(connection: Connection) -> set[str]:
    """The documented views, and one that is reserved for document passages."""
    select = "SELECT view_name FROM duckdb_views() WHERE database_name = 'store' AND schema_name = 'main'"
    return {"passages", *(name.lower() for (name,) in connection.execute(select).fetchall())}


def rename_table(connection: Connection, table: StoredTable, name: str) -> StoredTable:
    connection.execute(f"ALTER TABLE {compile_table_name(table)} RENAME TO {quote_identifier(name)}")
    return replace(table, name=name)


def assign_column_names(columns: Iterable[StoredColumn]) -> tuple[StoredColumn, ...]:
    taken_names = {"rowid"}
    return tuple(replace(column, name=make_unique_name(column.header, taken_names)) for column in columns)


def get_staging_name(table_id: int) -> str:
    return f"oqa staging {table_id}"


def create_table(connection: Connection, table: StoredTable) -> None:
    def compile_type(column: StoredColumn, sql_type: str) -> str:
        return f"{sql_type}[]" if column.is_list else sql_type

    columns = [f"{quote_identifier(column.name)} {compile_type(column, column.sql_type)}" for column in table.columns]
    overrides = [
        f", text_{index} {compile_type(column, 'VARCHAR')}"
        for index, column in enumerate(table.columns)
        if column.has_overrides
    ]
    connection.execute(
        f"""CREATE TABLE {compile_table_name(table)} ({", ".join(columns)});
        CREATE TABLE {table.rows_table} (row BIGINT, line BIGINT{"".join(overrides)})"""
    )


def drop_table(connection: Connection, table: StoredTable) -> None:
    connection.execute(f"DROP TABLE {compile_table_name(table)}; DROP TABLE {table.rows_table}")


def stage_table(connection: Connection, table_id: int, data: TableData, path: str, source: str) -> StoredTable:
    """The table has a temporary name, and neither types nor keys."""
    columns = assign_column_names(map(_describe_column, data.columns))
    table = StoredTable(table_id, get_staging_name(table_id), columns, (), (), is_declared=data.is_declared)
    create_table(connection, table)
    value_names = [str(index) for index in range(len(columns))]
    override_names = [f"{index}_text" for index, column in enumerate(columns) if column.has_overrides]
    row_count, line_offsets = 0, set[int]()
    with closing(read_ahead(iter(data.batches), 1)) as batches:
        for batch in batches:
            rows = batch.select(
                pl.int_range(row_count, row_count + pl.len(), dtype=pl.Int64).alias("row"), LINE_COLUMN, *override_names
            )
            line_offsets.update((rows[LINE_COLUMN] - rows["row"]).unique().head(2))
            # Arrow has no 128-bit integer.
            values = batch.select(value_names).cast({pl.Int128: pl.Decimal(_MAX_PRECISION, 0)})
            with register_frames(connection, new_values=values, new_rows=rows):
                connection.execute(f"INSERT INTO {compile_table_name(table)} FROM new_values")
                connection.execute(f"INSERT INTO {table.rows_table} FROM new_rows")
            row_count += len(batch)
    line_offset = line_offsets.pop() if len(line_offsets) == 1 else None
    return replace(table, segments=(Segment(path, source, data.name, 0, row_count, line_offset),))


def _describe_column(column: ColumnData) -> StoredColumn:
    dtype = column.dtype.inner if isinstance(column.dtype, pl.List) else column.dtype
    if column.kind != "number":
        sql_type = _SQL_TYPES[column.kind]
    elif isinstance(dtype, pl.Decimal):
        # Without an integer digit, DuckDB would print 0.5 as `.5`.
        precision = min(_MAX_PRECISION, max(dtype.precision or _MAX_PRECISION, dtype.scale + 1))
        sql_type = f"DECIMAL({precision},{dtype.scale})"
    else:
        sql_type = "DOUBLE" if dtype.is_float() else "HUGEINT" if dtype in (pl.Int128, pl.UInt64) else "BIGINT"
    is_list = isinstance(column.dtype, pl.List)
    return StoredColumn(
        "",
        column.header,
        column.kind,
        sql_type,
        is_list,
        column.unit,
        column.has_overrides,
        date_order=column.date_order,
    )
