"""Upgrades of a store from each released format version to the next."""

from collections.abc import Callable

from oqa.kbs.connections import Connection
from oqa.kbs.passages.catalog import create_passage_tables
from oqa.kbs.schema import FORMAT_VERSION, TABLES_SINCE_FORMAT_3
from oqa.kbs.tables.migration import migrate_cells


def _migrate_from_format_2(connection: Connection) -> None:
    connection.execute(
        """ALTER TABLE oqa.relations ADD COLUMN unit VARCHAR;
        ALTER TABLE oqa.edges RENAME TO stored_edges;
        ALTER TABLE oqa.terms RENAME TO stored_terms;"""
    )
    connection.execute(TABLES_SINCE_FORMAT_3)
    create_passage_tables(connection)
    migrate_cells(connection)
    connection.execute("DROP TABLE oqa.cells")


_MIGRATIONS: dict[int, Callable[[Connection], None]] = {2: _migrate_from_format_2}


def migrate_store(connection: Connection, format_version: int) -> None:
    """Runs inside the caller's transaction, so an interrupted migration leaves the old format intact."""
    for version in range(format_version, FORMAT_VERSION):
        _MIGRATIONS[version](connection)
    connection.execute(f"UPDATE oqa.meta SET value = '{FORMAT_VERSION}' WHERE name = 'format_version'")
