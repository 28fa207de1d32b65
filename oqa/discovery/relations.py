"""The largest relations of the sources that are not tables."""

from oqa.description import RelationSummary
from oqa.kbs.lookup import read_term_texts
from oqa.kbs.schema import Kind, Role, Scheme
from oqa.kbs.sources import parts_of
from oqa.kbs.store import Store

PROMINENT_ENTITY_COUNT = 200
TYPICAL_FACT_COUNT = 8


def list_relations(store: Store, condition: str, parameter: object, limit: int) -> tuple[RelationSummary, ...]:
    """Return the `limit` largest of each source. `condition` is SQL on the relation `r` and its part `p`."""
    with store.read() as cursor:
        rows = cursor.execute(
            f"""SELECT r.text, p.source, sum(r.facts) AS fact_count, min(r.unit),
            arg_max((example_arg1, example_arg2), (r.facts, r.relation))
            FROM oqa.relations r JOIN oqa.parts p USING (part) WHERE p.layout != 'table' AND {condition}
            GROUP BY r.text, p.source
            QUALIFY row_number() OVER (PARTITION BY p.source ORDER BY fact_count DESC, r.text) <= {limit}
            ORDER BY bool_and(p.extracted), p.source, fact_count DESC, r.text""",
            [parameter],
        ).fetchall()
        texts = read_term_texts(cursor, {term for *_, example in rows for term in example})
    return tuple(
        RelationSummary(name, source, count, unit, texts[arg1], texts[arg2])
        for name, source, count, unit, (arg1, arg2) in rows
    )


def list_typical_facts(store: Store, source: str) -> list[tuple[str, str]]:
    """Return the subject with most relations among the source's largest entities, with each of its relations."""
    with store.read() as cursor:
        parts = ", ".join(map(str, parts_of(cursor, [source])))
        entities = cursor.execute(
            f"""SELECT entity FROM oqa.names WHERE part IN ({parts}) AND role = {Role.NAME} AND scheme != {Scheme.VALUE}
            ORDER BY facts DESC, entity LIMIT {PROMINENT_ENTITY_COUNT}"""
        ).fetchall()
        rows = cursor.execute(
            f"""SELECT min(node_term), text FROM oqa.stored_edges e JOIN oqa.relations r USING (relation)
            WHERE node IN (SELECT unnest(?::INTEGER[])) AND e.part IN ({parts}) AND kind != {Kind.MEDIATOR}
            GROUP BY node, text
            ORDER BY count(*) OVER (PARTITION BY node) DESC, node, count(*) > 1, max(facts) DESC, text
            LIMIT {TYPICAL_FACT_COUNT}""",
            [[entity for (entity,) in entities]],
        ).fetchall()
        texts = read_term_texts(cursor, {term for term, _ in rows})
    return [(texts[term], relation) for term, relation in rows]
