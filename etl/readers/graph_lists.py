"""RDF lists and containers, replaced by one statement for each of their items."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import duckdb
import polars as pl

from oqa.etl.readers.statements import Form, Role

_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_MEMBER = "http://www.w3.org/2000/01/rdf-schema#member"
_IS_STRUCTURE = f"""(
    starts_with(predicate, '{_RDF}') AND (
        regexp_matches(predicate, '#(first|rest|_[0-9]+)$')
        OR role = {Role.TYPE} AND object IN ('{_RDF}List', '{_RDF}Bag', '{_RDF}Seq', '{_RDF}Alt')
    )
)"""
_STRUCTURE = f"""
SELECT DISTINCT ON (subject, predicate, object) subject, predicate, object, form, unit, file, line
FROM statements WHERE {_IS_STRUCTURE}
ORDER BY subject, suffix(predicate, 'rest'), length(predicate), predicate
"""
_DESCRIBED = "SELECT DISTINCT subject FROM statements WHERE subject IN (SELECT node FROM collections)"
_IS_REFERENCE = f"form = {Form.NODE} AND object IN (SELECT node FROM anonymous)"
_ITEM_SCHEMA = {
    **dict.fromkeys(("subject", "predicate"), pl.String()),
    "role": pl.Int8(),
    "file": pl.Int32(),
    "line": pl.Int64(),
    "object": pl.String(),
    "form": pl.Int8(),
    "unit": pl.String(),
    "count": pl.Int32(),
}


class _Item(NamedTuple):
    object: str
    form: int
    unit: str | None


def flatten_collections(connection: duckdb.DuckDBPyConnection) -> None:
    """Rewrite the table `statements`. A collection that has facts of its own, or no referrer, gets `member` facts."""
    nil = f"{_RDF}nil"
    children: dict[str, list[_Item]] = defaultdict(list, {nil: []})
    origins: dict[str, tuple[int, int | None]] = {}
    for subject, predicate, text, form, unit, file, line in connection.execute(_STRUCTURE).fetchall():
        children[subject] += [] if predicate.endswith("#type") else [_Item(text, form, unit)]
        origins[subject] = file, line
    if origins:
        connection.execute(f"DELETE FROM statements WHERE {_IS_STRUCTURE}")
    connection.register("collections", pl.DataFrame({"node": list(children)}).to_arrow())
    described = {subject for (subject,) in connection.execute(_DESCRIBED).fetchall()} - {nil}
    connection.register("anonymous", pl.DataFrame({"node": list(children.keys() - described)}).to_arrow())
    references = connection.execute(
        f"SELECT object, subject, predicate, role, file, line FROM statements WHERE {_IS_REFERENCE} ORDER BY rowid"
    ).fetchall()
    if references:
        connection.execute(f"DELETE FROM statements WHERE {_IS_REFERENCE}")
    referenced = {node for node, *_ in references} | {item.object for items in children.values() for item in items}
    references += [
        (node, node, _MEMBER, int(Role.FACT), *origin)
        for node, origin in origins.items()
        if node in described or node not in referenced
    ]
    rows = [
        (*statement, *item, count if count > 1 else None)
        for node, *statement in references
        for item, count in Counter(_iterate_items(node, children, described)).items()
    ]
    connection.register("items", pl.DataFrame(rows, _ITEM_SCHEMA, orient="row").to_arrow())
    connection.execute("INSERT INTO statements BY NAME FROM items")
    for name in ("collections", "anonymous", "items"):
        connection.unregister(name)


def _iterate_items(root: str, children: dict[str, list[_Item]], described: set[str]) -> Iterator[_Item]:
    """Yield the leaves in order, through nested collections. Each collection is visited once, so cycles end."""
    visited, stack = {root}, children[root][::-1]
    while stack:
        item = stack.pop()
        if item.form != Form.NODE or item.object not in children or item.object in described:
            yield item
        elif item.object not in visited:
            visited.add(item.object)
            stack += children[item.object][::-1]
