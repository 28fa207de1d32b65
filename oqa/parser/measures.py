"""The attributes by which entities can be ranked or compared."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from oqa.index.arrays import Array, is_in_sorted, sort_unique
from oqa.index.entity_sets import EdgeSet, EntitySet, Neighborhood
from oqa.index.relations import RelationPath
from oqa.kbs.schema import VALUE_KINDS, Kind
from oqa.kbs.units import Unit
from oqa.kbs.values import typed_value
from oqa.language import words
from oqa.language.operators import Degree
from oqa.language.tokens import list_indexes
from oqa.linking.alignment import Alignment, align_tokens
from oqa.linking.relation_matcher import MIN_MATCH_SCORE
from oqa.linking.set_expressions import MeasureExpression
from oqa.logic.model import Operator
from oqa.parser.context import SearchContext
from oqa.parser.derivation import Derivation
from oqa.parser.mismatches import find_min_adjective_scores
from oqa.weights import DenseFeatures

COMPARATORS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}
# The score of a time or duration adjective against any attribute of that kind.
_KIND_MATCH_SCORE = 0.6


@dataclass(frozen=True, slots=True)
class MeasureValues:
    """`values[i]` belongs to `owner_ids[i]`. An entity may have several values, or none."""

    expression: MeasureExpression
    owner_ids: Array
    values: Array
    mask: int
    features: DenseFeatures
    kind: Kind = Kind.NUMBER
    is_temporal: bool = False
    unit: Unit | None = None

    @property
    def label(self) -> str:
        group_relation, attribute = self.expression.group_relation, self.expression.attribute
        parts = (self.expression.function, group_relation and group_relation.label, attribute and attribute.words)
        return "by " + " ".join(part for part in parts if part)

    @property
    def relations(self) -> tuple[RelationPath, ...]:
        return tuple(each for each in (self.expression.attribute, self.expression.group_relation) if each)

    @property
    def is_external(self) -> bool:
        return any(relation.is_external for relation in self.relations)

    def find_owners(self, entities: EntitySet, is_selected: Array) -> Array:
        """Return which of `entities` have a selected value."""
        return is_in_sorted(entities.ids, sort_unique(self.owner_ids[is_selected]))


def compare_values(values: Array, kind: Kind, comparison: Operator, bound: str) -> Array:
    """Dates are truncated to the precision of `bound`, so that a year matches all its days."""
    typed_bound = typed_value(bound)
    assert typed_bound is not None
    if kind == Kind.DATE and "T" not in bound:
        scale = 100 ** bound.lstrip("-").count("-")
        return np.asarray(COMPARATORS[comparison](np.floor(values * scale + 1e-7), round(typed_bound[1] * scale)))
    return np.asarray(COMPARATORS[comparison](values, typed_bound[1]))


def get_numeric_attributes(context: SearchContext, entities: EntitySet) -> Neighborhood:
    return {
        relation: edges
        for relation, edges in context.get_neighborhood(entities).items()
        if not relation.inverse and not relation.extracted and edges.kind in VALUE_KINDS and edges.targets.are_values
    }


def has_zeros(edges: EdgeSet) -> bool:
    return bool((edges["value"] == 0).any())


def list_attribute_measures(
    context: SearchContext, parent: Derivation, operator_tokens: int, degree: Degree | None
) -> Iterator[MeasureValues]:
    entities, matcher = parent.denotation, context.matcher
    if entities.are_values:
        yield from _list_own_values(context, parent, degree)
        return
    attributes = get_numeric_attributes(context, entities)
    matcher.prepare_words(word for relation in attributes for word in relation.content)
    is_temporal = {relation: context.are_times(edges.targets, relation) for relation, edges in attributes.items()}
    min_scores = find_min_adjective_scores(context, entities, attributes, operator_tokens, degree)
    has_price = any(context.question.tokens[index].is_price for index in list_indexes(operator_tokens))
    is_specific = degree is not None and not degree.is_vague
    for relation, edges in attributes.items():
        if len(units := context.find_units(edges)) > 1:
            continue
        owner_ids, _, values = edges.pairs
        competitor_count = sum(other == is_temporal[relation] for other in is_temporal.values())
        adjective_score = _score_adjective(context, degree, relation, edges.targets, is_temporal[relation])
        if has_price:
            adjective_score = max(adjective_score, matcher.score_adjective("expensive", relation))
        for alignment in _align_attribute(context, relation, parent.covered_tokens, operator_tokens, degree):
            if alignment.score < MIN_MATCH_SCORE and adjective_score < min_scores[relation]:
                continue
            uncertainty = 1 - max(adjective_score, alignment.score)
            features = alignment.features | {
                "measure_adjective_score": adjective_score,
                "measure_floating": uncertainty,
                "measure_ambiguous": uncertainty * (1 - 1 / competitor_count),
                "measure_unrelated": uncertainty * is_specific * matcher.has_schema,
                "measure_is_code": uncertainty * relation.words.endswith(words.CODE_ENDINGS),
                "measure_coverage": len(sort_unique(owner_ids)) / len(entities) - 1,
            }
            scale = edges.targets.measure_kind, is_temporal[relation], next(iter(units), None)
            yield MeasureValues(MeasureExpression(relation), owner_ids, values, alignment.mask, features, *scale)


def _list_own_values(context: SearchContext, parent: Derivation, degree: Degree | None) -> Iterator[MeasureValues]:
    if len(units := context.find_units(parent.edges)) < 2:
        entities, is_temporal = parent.denotation, parent.is_temporal
        score = _score_adjective(context, degree, parent.path[-1], entities, is_temporal) if parent.path else 0.0
        features = {"measure_own_value": 1.0, "measure_adjective_score": score}
        scale = entities.measure_kind, is_temporal, next(iter(units), None)
        yield MeasureValues(MeasureExpression(), entities.ids, entities.values, 0, features, *scale)


def _score_adjective(
    context: SearchContext, degree: Degree | None, relation: RelationPath, values: EntitySet, is_temporal: bool
) -> float:
    if degree is None or degree.adjective is None:
        return 0.0
    grades_time = is_temporal and degree.adjective in words.TIME_ADJECTIVES
    grades_duration = values.kind == Kind.DURATION and degree.adjective in words.DURATION_ADJECTIVES
    score = context.matcher.score_adjective(degree.adjective, relation)
    return max(score, _KIND_MATCH_SCORE) if grades_time or grades_duration else score


def _align_attribute(
    context: SearchContext, relation: RelationPath, covered_tokens: int, operator_tokens: int, degree: Degree | None
) -> Iterator[Alignment]:
    """The degree word may be part of the attribute's name, as in `highest bid`. The last alignment is floating."""
    available, linked = ~covered_tokens & ~operator_tokens | (degree.mask if degree else 0), context.linked
    for alignment in align_tokens(context.matcher, relation, available, operator_tokens):
        mask = alignment.mask
        features = alignment.features | context.extract_skip_features(operator_tokens, mask & ~operator_tokens)
        features["aligned_inside_noun_phrase"] = bool(mask & linked.value_tokens & linked.type_tokens >> 1)
        features["coverage"] -= context.question.sum_weights(mask & operator_tokens)
        yield Alignment(mask, alignment.seed_index, features)
    yield Alignment(0, -1, {})
