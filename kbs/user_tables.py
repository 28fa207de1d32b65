"""Tables that the first write to them creates: load reports, user-defined terms and corrections."""

from collections.abc import Sequence
from typing import Any, Literal

from oqa.kbs.connections import Connection

type UserTable = Literal["load_reports", "user_terms", "corrections"]

_COLUMNS: dict[UserTable, str] = {
    "load_reports": "path VARCHAR, content_hash VARCHAR, skipped_row_count BIGINT, warnings VARCHAR[]",
    # `record` is JSON. A row is deleted with any of the `sources` whose data it may quote.
    "user_terms": "key VARCHAR, sources VARCHAR[], record VARCHAR",
    "corrections": "id INTEGER, sources VARCHAR[], record VARCHAR",
}


def has_user_table(cursor: Connection, table: UserTable) -> bool:
    select = "FROM duckdb_tables() WHERE database_name = 'store' AND schema_name = 'oqa' AND table_name = ?"
    return bool(cursor.execute(select, [table]).fetchall())


def read_user_table(cursor: Connection, table: UserTable) -> list[tuple[Any, ...]]:
    return cursor.execute(f"FROM oqa.{table} ORDER BY 1").fetchall() if has_user_table(cursor, table) else []


def insert_user_row(connection: Connection, table: UserTable, row: Sequence[object]) -> None:
    connection.execute(f"CREATE TABLE IF NOT EXISTS oqa.{table} ({_COLUMNS[table]})")
    connection.execute(f"INSERT INTO oqa.{table} VALUES ({', '.join('?' * len(row))})", row)


def delete_user_rows(connection: Connection, table: UserTable, condition: str, *parameters: object) -> None:
    if has_user_table(connection, table):
        connection.execute(f"DELETE FROM oqa.{table} WHERE {condition}", parameters)


def prune_user_tables(connection: Connection) -> None:
    """Delete the rows about files and sources that the transaction removes or changes."""
    delete_user_rows(
        connection,
        "load_reports",
        """(path, coalesce(content_hash, '')) NOT IN
        (SELECT (path, coalesce(content_hash, '')) FROM oqa.parts LEFT JOIN oqa.files USING (path))""",
    )
    sources = [source for (source,) in connection.execute("SELECT DISTINCT source FROM oqa.parts").fetchall()]
    delete_user_rows(connection, "user_terms", "NOT list_has_all(?::VARCHAR[], sources)", sources)
    delete_user_rows(connection, "corrections", "NOT list_has_all(?::VARCHAR[], sources)", sources)
