"""Which passage tables and parts a store has."""

from collections.abc import Collection
from pathlib import Path

from oqa.kbs.connections import Connection

PASSAGE_LAYOUT = "passages"
HEADING_SEPARATOR = " > "


def create_passage_tables(connection: Connection) -> None:
    """Do nothing if they exist."""
    select = "FROM duckdb_tables() WHERE (database_name, schema_name, table_name) = ('store', 'oqa', 'passages')"
    if not connection.execute(select).fetchall():
        connection.execute((Path(__file__).parent / "schema.sql").read_text(encoding="utf-8"))


def find_passage_parts(cursor: Connection, sources: Collection[str] = ()) -> list[int]:
    """Empty `sources` selects every source."""
    rows = cursor.execute(f"SELECT part, source FROM oqa.parts WHERE layout = '{PASSAGE_LAYOUT}'").fetchall()
    return [part for part, source in rows if source in sources or not sources]


def count_passages(cursor: Connection) -> dict[str, int]:
    """By source."""
    if not find_passage_parts(cursor):
        return {}
    return dict(cursor.execute("SELECT source, count(*) FROM main.passages GROUP BY source").fetchall())
