"""Recognizes the names that the loader generates for table rows without a name or id."""

import re

from oqa.kbs.connections import Connection
from oqa.kbs.schema import Scheme
from oqa.kbs.text import name_key, text_hash

# The format of `oqa.kbs.tables.sql.compile_row_name`.
_GENERATED_NAME = re.compile(r"row \d+")


def is_generated_row_name(cursor: Connection, entity: int, name: str) -> bool:
    """False for a cell whose text has the same format, such as the row of a seat."""
    if not _GENERATED_NAME.fullmatch(name):
        return False
    sql = f"SELECT 1 FROM oqa.names WHERE key = ? AND entity = ? AND scheme = {Scheme.ROW:d}"
    return bool(cursor.execute(sql, [text_hash(name_key(name)), entity]).fetchall())
