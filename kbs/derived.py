"""Removal of deleted text from the data derived from it: mined rewrites and the trained model."""

import gzip
import json
import re
from collections.abc import Callable, Iterable
from typing import Any

from oqa.kbs.connections import Connection, use_store
from oqa.kbs.text import ARTICLES, AUXILIARIES, NEGATIONS, PREPOSITIONS, plain, stem
from oqa.kbs.user_tables import prune_user_tables

_QUESTION_WORDS = frozenset({"what", "who", "whom", "whose", "which", "when", "where", "why", "how", "many", "much"})
_FUNCTION_WORDS = ARTICLES | AUXILIARIES | NEGATIONS | PREPOSITIONS | _QUESTION_WORDS | {"any", "and", "or"}
_WORD = re.compile(r"[^\W_]+")
_WORDS_OF_PARTS = r"""
SELECT DISTINCT unnest(regexp_extract_all(lower(text), '[\pL\pN]+')) FROM (
    SELECT part, text FROM oqa.terms UNION ALL SELECT part, words FROM oqa.relations
) WHERE part IN (SELECT unnest(?::INTEGER[]))
"""


def prune_derived_data(connection: Connection) -> None:
    """Call before the commit: a second cursor then still reads the rows that the transaction deletes."""
    connection.execute(
        """DELETE FROM oqa.rewrites WHERE origin = 'mined'
        AND (rel1 NOT IN (SELECT key FROM oqa.relations) OR rel2 NOT IN (SELECT key FROM oqa.relations))"""
    )
    prune_user_tables(connection)
    for name, content in connection.execute("SELECT name, content FROM oqa.models").fetchall():
        _prune_model(connection, name, json.loads(gzip.decompress(content)))


def _prune_model(connection: Connection, name: str, model: dict[str, Any]) -> None:
    """`model` has the layout of `oqa.ranking.model.Model.to_bytes`."""
    crossed_weights = [weights["crossed"] for weights in model["weights"].values()]
    texts = [text for crossed in crossed_weights for label, row in crossed.items() for text in (label, *row)]
    table_weights = model.get("table_weights", {})
    texts += [*table_weights, *(text for pair in model["glosses"] for text in pair)]
    texts += [threshold["attribute"] for threshold in model["thresholds"]]
    if not (removed_stems := _find_removed_stems(connection, _get_stems(texts))):
        return

    def is_retained(*texts: str) -> bool:
        return removed_stems.isdisjoint(_get_stems(texts))

    for weights in model["weights"].values():
        rows = _filter_keys(weights["crossed"], is_retained)
        weights["crossed"] = {label: _filter_keys(row, is_retained) for label, row in rows.items()}
    model["table_weights"] = _filter_keys(table_weights, is_retained)
    model["glosses"] = [pair for pair in model["glosses"] if is_retained(*pair)]
    model["thresholds"] = [threshold for threshold in model["thresholds"] if is_retained(threshold["attribute"])]
    content = gzip.compress(json.dumps(model).encode(), mtime=0)
    connection.execute("UPDATE oqa.models SET content = ? WHERE name = ?", [content, name])
    features = connection.execute("SELECT feature FROM oqa.weights WHERE contains(feature, ' × ')").fetchall()
    removed_features = [feature for (feature,) in features if not is_retained(feature.partition(": ")[2])]
    connection.execute("DELETE FROM oqa.weights WHERE feature IN (SELECT unnest(?::VARCHAR[]))", [removed_features])


def _find_removed_stems(connection: Connection, candidates: set[str]) -> set[str]:
    """Return the `candidates` that occur in the deleted parts, and in no remaining part."""

    def read_stems(cursor: Connection, parts: list[int]) -> set[str]:
        words = [word for (word,) in cursor.execute(_WORDS_OF_PARTS, [parts]).fetchall()]
        return _get_stems([*words, *map(stem, words)])

    with use_store(connection.cursor()) as snapshot:
        # A part number may be reused, so a part is unchanged only if it is still the same physical row.
        old_parts, new_parts = (
            set(cursor.execute("SELECT rowid, part FROM oqa.parts").fetchall()) for cursor in (snapshot, connection)
        )
        stems = candidates & read_stems(snapshot, [part for _, part in old_parts - new_parts])
    # A reload restores most words, which spares the scan of the other parts.
    for parts in (new_parts - old_parts, new_parts & old_parts):
        if stems:
            stems -= read_stems(connection, [part for _, part in parts])
    return stems


def _get_stems(texts: Iterable[str]) -> set[str]:
    words = {word for text in set(texts) for word in _WORD.findall(plain(text))}
    return {stem(word) for word in words - _FUNCTION_WORDS}


def _filter_keys(mapping: dict[str, Any], predicate: Callable[[str], bool]) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if predicate(key)}
