"""Leaf rules for boolean columns, whose values a question does not name."""

from collections.abc import Iterator

import numpy as np

from oqa.index.entity_sets import EntitySet
from oqa.kbs.schema import Role
from oqa.kbs.text import stem
from oqa.linking.mentions import EntityMention
from oqa.linking.names import NameSpan, look_up_names
from oqa.linking.set_expressions import EntityLiteral, RelationJoin
from oqa.logic.model import Entity
from oqa.parser.context import SearchContext
from oqa.parser.derivation import Derivation
from oqa.parser.rules.leaves import create_entity_leaf

_TRUE_TEXTS, _FALSE_TEXTS = ("yes", "true"), ("no", "false")
_NEGATED_JOIN_FEATURES = ("coverage", "join", "alignment", "same_stem", "described_by_value")


def are_booleans(context: SearchContext, entities: EntitySet) -> bool:
    if len(entities) > 2:
        return False
    return all(text.lower() in _TRUE_TEXTS + _FALSE_TEXTS for text in context.index.get_texts(entities.terms))


def generate_true_leaves(context: SearchContext) -> Iterator[Derivation]:
    """`Which accounts are active?` implies the value true."""
    if context.linked.schema_tokens:
        yield from (create_entity_leaf(context, mention) for mention in _link_values(context, _TRUE_TEXTS))


def generate_false_leaves(context: SearchContext) -> Iterator[Derivation]:
    """`unpaid` denotes the rows where `paid` is false."""
    for index, token in enumerate(context.question.tokens):
        if token.weight < 1 or not token.word.startswith(("un", "in")):
            continue
        for mention in _link_values(context, _FALSE_TEXTS):
            for relation, edges in context.get_neighborhood(mention.entities).items():
                if relation.stems == {stem(token.word[2:])} and not relation.is_external:
                    expression, dense = (
                        RelationJoin(mention.literal, relation),
                        dict.fromkeys(_NEGATED_JOIN_FEATURES, 1.0),
                    )
                    leaf = context.create_leaf(expression, edges.targets, 1 << index, dense)
                    yield leaf.replace(topic=mention, path=(relation,), edges=edges, alignment_score=1.0)


def _link_values(context: SearchContext, texts: tuple[str, ...]) -> Iterator[EntityMention]:
    for _, rows in look_up_names(context.scope.graph, [NameSpan(0, 0, text) for text in texts]):
        is_name = rows["is_exact"] & (rows["role"] == int(Role.NAME))
        ids, indexes = np.unique(rows["entity"][is_name], return_index=True)
        entities = EntitySet.from_ids(ids, rows["term"][is_name][indexes])
        is_retrieved = any(
            each.words in context.schema.relations_by_words for each in context.get_neighborhood(entities)
        )
        if is_retrieved and context.is_attribute_value(entities):
            names = context.index.get_texts(entities.terms)
            yield EntityMention(0, EntityLiteral(tuple(map(Entity, ids.tolist(), names, strict=True))), entities, {})
