"""Classifies the store's parts by provenance. The size of a source has no effect on its class."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Literal

from oqa.kbs.connections import Connection
from oqa.query.sql import among

# A closed-world source has a schema, and a missing fact is false: a user's table or graph.
# An open-world source is a sample of the world's facts: Freebase, or anything extracted from text.
World = Literal["open", "closed"]
WORLDS: tuple[World, ...] = ("open", "closed")

_FREEBASE_SOURCE_NAME = re.compile(r"(?<![a-z])freebase(?![a-z])", re.IGNORECASE)
_FREEBASE_ID = re.compile(r"/(?:m|g|en|guid)/")
_ENCYCLOPEDIA_ID = re.compile(r"https?://(?:[\w-]+\.)*(?:wikidata|dbpedia|yago-knowledge)\.org/")


@dataclass(frozen=True)
class SourcePart:
    """The facts that one file gave to one source.

    `is_complete` is false for an open-world part, and for an encyclopedic graph such as Wikidata, which has a schema
    but does not imply that a missing fact is false.
    """

    number: int
    source: str
    fact_count: int
    is_table: bool
    is_extracted: bool
    world: World
    is_complete: bool


def read_source_parts(cursor: Connection) -> list[SourcePart]:
    """A source is Freebase if its name says so, or if most of its curated parts, by size, have Freebase ids."""
    rows = cursor.execute("SELECT part, source, facts, layout = 'table', extracted FROM oqa.parts").fetchall()
    graph_parts = [part for part, _, _, is_table, is_extracted in rows if not (is_table or is_extracted)]
    sample_ids = _read_sample_ids(cursor, graph_parts)
    freebase_majority: Counter[str] = Counter()
    for part, source, fact_count, *_ in rows:
        if part in sample_ids:
            freebase_majority[source] += fact_count if _FREEBASE_ID.match(sample_ids[part]) else -fact_count
    parts = []
    for part, source, fact_count, is_table, is_extracted in rows:
        is_freebase = freebase_majority[source] > 0 or _FREEBASE_SOURCE_NAME.search(source)
        world: World = "open" if is_extracted or (is_freebase and not is_table) else "closed"
        is_complete = world == "closed" and not _ENCYCLOPEDIA_ID.match(sample_ids.get(part, ""))
        parts.append(SourcePart(part, source, fact_count, is_table, is_extracted, world, is_complete))
    return parts


def _read_sample_ids(cursor: Connection, parts: list[int]) -> dict[int, str]:
    """Return for each part the id of one subject of its largest relation, or an empty string if that has no id."""
    if not parts:
        return {}
    sample_terms = cursor.execute(f"""
        SELECT part, arg_max(example_arg1, (facts, relation)) FROM oqa.relations
        WHERE {among("part", sorted(parts))} AND example_arg1 IS NOT NULL GROUP BY part
    """).fetchall()
    terms = sorted({term for _, term in sample_terms}) or [-1]
    ids = dict(cursor.execute(f"SELECT term, id FROM oqa.stored_terms WHERE {among('term', terms)}").fetchall())
    return {part: ids.get(term) or "" for part, term in sample_terms}
