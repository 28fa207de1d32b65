"""Finding entities by name, and their facts."""

from dataclasses import dataclass

from oqa.kbs.connections import Connection
from oqa.kbs.schema import Role
from oqa.kbs.store import Store
from oqa.kbs.text import ARTICLES, exact_hash, name_key, plain, text_hash


@dataclass(frozen=True)
class Match:
    """`name` is the name or alias that matched."""

    entity: int
    name: str
    is_alias: bool
    facts: int


@dataclass(frozen=True)
class StoredFact:
    arg1: str
    rel: str
    arg2: str
    source: str
    confidence: float | None
    count: int | None
    file: str
    line: int | None
    context: str | None
    arg1_entity: int
    arg2_entity: int


_BEST_NAMES = f"""
WITH by_part AS (
    SELECT entity, min(distance) AS distance, arg_min((term, role), (distance, term)) AS name, max(facts) AS facts
    FROM ({{rows}}) WHERE role <= {Role.ALIAS} GROUP BY entity, part
)
SELECT entity, arg_min(name, (distance, -facts, name)), sum(facts) FROM by_part
GROUP BY entity ORDER BY min(distance), sum(facts) DESC, entity LIMIT $limit
"""
_BY_KEY = """
SELECT entity, part, term, role, facts, (0, role * 2 + (exact != $exact)::INTEGER) AS distance
FROM oqa.names WHERE key = $key
"""


def entities_named(store: Store, name: str, limit: int = 20) -> list[Match]:
    """Those with this name key: names before aliases, the same spelling first, then those with most facts."""
    return _matches(store, _BY_KEY, name, limit)


def search_entities(store: Store, text: str, limit: int = 20) -> list[Match]:
    """Those with this name, then those with all its words in a name, the shortest names first."""
    words = plain(text).split()
    hashes = {text_hash(name_key(word)) for word in [word for word in words if word not in ARTICLES] or words}
    if not hashes:
        return []
    by_words = f"""
        SELECT entity, part, term, role, max(facts), (max(length), role) FROM oqa.words
        WHERE word IN ({", ".join(map(str, hashes))})
        GROUP BY entity, part, term, role HAVING count(DISTINCT word) = {len(hashes)}
    """
    return _matches(store, f"{_BY_KEY} UNION ALL {by_words}", text, limit)


def facts_of(store: Store, entity: int, limit: int = 200) -> list[StoredFact]:
    """Facts from the entity first, then those that point to it. Under the limit, its relations take turns."""
    with store.read() as cursor:
        edges = cursor.execute(
            """SELECT relation, node_term, other_term, other, confidence::VARCHAR::DOUBLE, count, line, context
            FROM oqa.edges WHERE node = ? AND (relation > 0 OR other != node)
            ORDER BY row_number() OVER (
                PARTITION BY relation ORDER BY count DESC, confidence DESC, line, other_term
            ), relation < 0, relation LIMIT ?""",
            [entity, limit],
        ).fetchall()
        if not edges:
            return []
        texts = read_term_texts(cursor, {term for edge in edges for term in (edge[1], edge[2], edge[7]) if term})
        rows = cursor.execute(
            f"""SELECT relation, text, source, path FROM oqa.relations JOIN oqa.parts USING (part)
            WHERE relation IN ({", ".join({str(abs(edge[0])) for edge in edges})})"""
        ).fetchall()
    relations = {relation: rest for relation, *rest in rows}
    facts = []
    for relation, near, far, other, confidence, count, line, context in edges:
        rel, source, path = relations[abs(relation)]
        arg1, arg2, ends = (near, far, (entity, other)) if relation > 0 else (far, near, (other, entity))
        facts.append(
            StoredFact(texts[arg1], rel, texts[arg2], source, confidence, count, path, line, texts.get(context), *ends)
        )
    return sorted(facts, key=lambda fact: (fact.arg1_entity != entity, fact.source, fact.rel))


def _matches(store: Store, rows: str, text: str, limit: int) -> list[Match]:
    parameters = {"key": text_hash(name_key(text)), "exact": exact_hash(text), "limit": limit}
    with store.read() as cursor:
        found = cursor.execute(_BEST_NAMES.format(rows=rows), parameters).fetchall()
        texts = read_term_texts(cursor, {term for _, (term, _), _ in found})
    return [Match(entity, texts[term], role == Role.ALIAS, facts) for entity, (term, role), facts in found]


def read_term_texts(cursor: Connection, terms: set[int]) -> dict[int, str]:
    listed = ", ".join(map(str, terms)) or "NULL"
    return dict(cursor.execute(f"SELECT term, text FROM oqa.terms WHERE term IN ({listed})").fetchall())
