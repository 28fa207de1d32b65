"""Erasure of deleted data from a store's file.

DuckDB keeps deleted values in free blocks, in partly deleted row groups, in blocks that columns share, and in
statistics. Only a copy of the live rows into a new file is free of them all.
"""

from pathlib import Path

from oqa.kbs.connections import ERASURE_PENDING, Connection, get_row_group_option, sql_text
from oqa.kbs.permissions import copy_permissions
from oqa.kbs.tables.sql import quote_identifier

# Above these row counts a table gets large row groups. OQA's own tables serve key look-ups; users' tables are scanned.
_LARGE_INDEX_ROWS = 20_000_000
_LARGE_TABLE_ROWS = 200_000


def mark_data_removed(connection: Connection) -> None:
    """Call in any write transaction that deletes user data. The mark commits with it, and so survives a kill."""
    if not is_erasure_pending(connection):
        connection.execute(f"INSERT INTO oqa.meta VALUES ('{ERASURE_PENDING}', 'true')")


def is_erasure_pending(connection: Connection) -> bool:
    return bool(connection.execute(f"FROM oqa.meta WHERE name = '{ERASURE_PENDING}'").fetchall())


def rewrite_store(connection: Connection, path: Path, private_directory: Path) -> None:
    """Replace the committed store at `path` with a copy of its catalog and rows, in their order.

    `connection` holds the lock on both files throughout. The caller must close it afterwards.
    """
    # The new file must not meet the write-ahead log of the old one.
    connection.execute("CHECKPOINT store")
    copy_path = private_directory / "copy"
    # The row group size is an option of the attachment, so each size takes one pass.
    for is_large, script in _build_copy_scripts(connection).items():
        connection.execute(f"ATTACH {sql_text(copy_path)} AS copy (TYPE duckdb, {get_row_group_option(is_large)})")
        connection.execute(f"{script}; CHECKPOINT copy; {'' if is_large else 'DETACH copy'}")
    copy_permissions(path, copy_path)
    copy_path.replace(path)
    # Closing the old file removes the log at `path`, so it comes before the new file is unlocked.
    connection.execute("USE copy; DETACH store")


def _build_copy_scripts(connection: Connection) -> dict[bool, str]:
    """Return the SQL that copies the catalog and the tables with small row groups, then that for the other tables."""
    statements = {False: ["SET preserve_insertion_order = true", "COPY FROM DATABASE store TO copy (SCHEMA)"], True: []}
    tables = connection.execute(
        """SELECT t.schema_name, t.table_name, estimated_size, list(column_name) FILTER (NOT is_generated)
        FROM duckdb_tables() t JOIN duckdb_columns() USING (database_name, table_oid)
        WHERE database_name = 'store' GROUP BY ALL ORDER BY ALL"""
    ).fetchall()
    for schema, name, row_count, columns in tables:
        table = f"{quote_identifier(schema)}.{quote_identifier(name)}"
        column_list = ", ".join(map(quote_identifier, columns))
        condition = f"name != '{ERASURE_PENDING}'" if (schema, name) == ("oqa", "meta") else "true"
        statements[row_count > (_LARGE_INDEX_ROWS if schema == "oqa" else _LARGE_TABLE_ROWS)].append(
            f"INSERT INTO copy.{table} ({column_list}) SELECT {column_list} FROM store.{table} WHERE {condition}"
        )
    return {is_large: "; ".join(script) for is_large, script in statements.items()}
