"""The list of stored tables."""

from dataclasses import asdict
from typing import Any

import orjson

from oqa.kbs.connections import Connection
from oqa.kbs.tables.model import DeclaredKey, ForeignKey, Segment, StoredColumn, StoredTable

type Catalog = dict[int, StoredTable]

_FIELD_TYPES: dict[str, type] = {
    "segments": Segment,
    "foreign_keys": ForeignKey,
    "extends": ForeignKey,
    "declared_keys": DeclaredKey,
}


def read_catalog(cursor: Connection) -> Catalog:
    rows = cursor.execute("SELECT id, definition FROM oqa.tables ORDER BY id").fetchall()
    return {table_id: _decode_value(orjson.loads(definition), StoredTable) for table_id, definition in rows}


def write_catalog(connection: Connection, catalog: Catalog) -> None:
    connection.execute("DELETE FROM oqa.tables")
    definitions = [orjson.dumps(asdict(table)).decode() for table in catalog.values()]
    connection.execute("INSERT INTO oqa.tables SELECT unnest(?), unnest(?)", [list(catalog), definitions])


def _decode_value(value: Any, record_type: type) -> Any:
    if isinstance(value, list):
        return tuple(_decode_value(item, record_type) for item in value)
    if isinstance(value, dict):
        fields = {name: _decode_value(item, _FIELD_TYPES.get(name, StoredColumn)) for name, item in value.items()}
        return record_type(**fields)
    return value
