"""SQL that a user wrote, which may only read the store."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

import duckdb

from oqa.kbs.connections import Connection, allow_all_memory, use_store
from oqa.kbs.errors import OqaError
from oqa.kbs.store import Store

_EXPLAIN = re.compile(r"^\s*EXPLAIN\s+(?:ANALY[SZ]E\s+)?", re.IGNORECASE)
# DuckDB runs a PIVOT as several statements.
_READING = (duckdb.StatementType.SELECT, duckdb.StatementType.MULTI)


@contextmanager
def user_cursor(store: Store) -> Iterator[Connection]:
    """The store's connection can reach no other file. A cursor of its own leaves no trace on later questions."""
    with store.read() as shared, use_store(shared.cursor()) as cursor:
        try:
            allow_all_memory(cursor)
            yield cursor
        except duckdb.PermissionException as error:
            raise OqaError("SQL here reads only the store: `oqa load` brings other files into it.") from error
        except duckdb.Error as error:
            raise OqaError(" ".join(str(error).partition("\n\nLINE")[0].split())) from error
        finally:
            # After Ctrl-C the statement would run on, and closing would wait for it.
            cursor.interrupt()


def select(
    cursor: Connection, text: str, parameters: Sequence[object] | dict[str, object] = ()
) -> duckdb.DuckDBPyRelation:
    found = cursor.extract_statements(_EXPLAIN.sub("", text))
    if len(found) != 1:
        raise OqaError(f"Give one SQL statement, not {len(found)}; `oqa sql < FILE` runs a script.")
    if found[0].type not in _READING:
        raise OqaError("SQL here is read-only: use SELECT, DESCRIBE, SHOW, SUMMARIZE or EXPLAIN.")
    return cursor.sql(text, params=parameters or None)


def statements(script: str) -> list[str]:
    """Cut at semicolons without parsing, so that one faulty statement does not hide the rest."""
    content, tokens = script.encode(), _tokens(script)
    ends = [place + 1 for place in tokens if content[place] == ord(";")]
    pieces = pairwise([0, *ends, len(content) + 1])
    return [content[start:end].decode() for start, end in pieces if any(start <= place < end - 1 for place in tokens)]


def ends_statement(script: str) -> bool:
    tokens = _tokens(script)
    return not tokens or script.encode()[tokens[-1]] == ord(";")


def _tokens(script: str) -> list[int]:
    """Where each starts, in bytes."""
    return [place for place, kind in duckdb.tokenize(script) if kind != duckdb.token_type.comment]
