"""The rule for gendered nouns: a `father` is a parent who is male."""

from collections.abc import Iterator

import numpy as np

from oqa.language.tokens import list_indexes
from oqa.language.words import GENDER_NOUNS, GENDERED
from oqa.linking.set_expressions import EntityLiteral, ValueFilter
from oqa.logic.model import Entity
from oqa.parser.context import SearchContext
from oqa.parser.derivation import Derivation

_MAX_SET_SIZE = 2000


def apply_gender_filter(context: SearchContext, parent: Derivation) -> Iterator[Derivation]:
    question, entities = context.question, parent.denotation
    uncovered_indexes = list_indexes(question.gendered & ~parent.covered_tokens)
    indexes = [
        *list_indexes(question.gendered & parent.head_tokens),
        *(index for index in uncovered_indexes if question.tokens[index].lemma in GENDER_NOUNS),
    ]
    if not indexes or parent.is_ranked or entities.are_values or not 1 < len(entities) <= _MAX_SET_SIZE:
        return
    mask, gender = 1 << indexes[0], GENDERED[question.tokens[indexes[0]].lemma]
    for relation, edges in context.get_neighborhood(entities).items():
        if relation.inverse or relation.stems.isdisjoint(("gender", "sex")):
            continue
        values = map(Entity, edges.targets.ids.tolist(), context.index.get_texts(edges.targets.terms), strict=True)
        matching = tuple(value for value in values if value.name.lower() in (gender, gender[0]))
        sources, targets, _ = edges.pairs
        is_kept = np.isin(entities.ids, sources[np.isin(targets, [value.number for value in matching])])
        if is_kept.any() and not is_kept.all():
            dense = {"gender": 1.0, "coverage": question.sum_weights(mask & ~parent.covered_tokens)}
            yield context.extend(
                parent,
                ValueFilter(parent.expression, relation, EntityLiteral(matching)),
                mask,
                dense | context.extract_skip_features(parent.covered_tokens, mask),
                head_tokens=parent.head_tokens | mask,
                uses_external=parent.uses_external or relation.is_external,
            ).restrict(is_kept)
