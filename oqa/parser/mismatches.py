"""Derivations that would substitute another attribute, unit or tense for the one in the question."""

import math
import re
from collections.abc import Iterator

from oqa.index.entity_sets import EdgeSet, EntitySet
from oqa.index.relations import RelationPath
from oqa.kbs.schema import VALUE_KINDS, Kind
from oqa.kbs.units import Unit, find_unit_candidates
from oqa.language import words
from oqa.language.operators import Degree
from oqa.language.tokens import get_word, list_indexes
from oqa.linking.relation_matcher import MIN_MATCH_SCORE
from oqa.parser.context import SearchContext
from oqa.parser.derivation import Derivation

SECONDS = Unit("s", "time")
# A number with a unit or a currency sign, as a column of mixed units stores it.
_AMOUNT_TEXT = re.compile(r"-?(\D{0,4})\d[\d.,]*(\D{0,12})")
_SAMPLE_SIZE = 4


def find_min_adjective_scores(
    context: SearchContext,
    entities: EntitySet,
    attributes: dict[RelationPath, EdgeSet],
    mask: int,
    degree: Degree | None,
) -> dict[RelationPath, float]:
    """Return how well each of `attributes`, unless a token names it, must match the adjective at `mask`.

    `700 sq ft` bounds the attribute that has an area. A matching attribute that cannot be compared, such
    as a price in mixed currencies, is not replaced by one with a lower score.
    """
    comparisons = (comparison for comparison in context.question.comparisons if comparison.mask == mask)
    stated = [unit for comparison in comparisons for quantity in comparison.quantities for unit in quantity.units]
    if with_stated_unit := {
        relation
        for relation, edges in attributes.items()
        if any(_measure_same_quantity(unit, other) for unit in stated for other in _find_stored_units(context, edges))
    }:
        return {relation: 0.0 if relation in with_stated_unit else math.inf for relation in attributes}
    adjective = "expensive" if any(unit.is_currency for unit in stated) else degree and degree.adjective
    min_score = 0.0
    for relation, edges in _iterate_attributes(context, entities) if attributes else ():
        adjective_score = context.matcher.score_adjective(adjective, relation) if adjective else 0.0
        score = max([adjective_score, *(score for _, _, score in context.matcher.match_relation(relation))])
        if score >= MIN_MATCH_SCORE and _is_incomparable(context, edges, stated):
            min_score = max(min_score, adjective_score, MIN_MATCH_SCORE)
    return dict.fromkeys(attributes, min_score)


def replaces_incomparable_attribute(context: SearchContext, derivation: Derivation) -> bool:
    """The `cost` of products whose prices are in mixed currencies is not their stock."""
    if not (
        context.matcher.has_schema
        and derivation.denotation.are_values
        and derivation.edges is not None
        and derivation.path
    ):
        return False

    def score_attribute(relation: RelationPath) -> float:
        # A path may also pass through the attribute and return from it.
        mask = (
            context.question.content
            if relation in derivation.path
            else derivation.head_tokens | ~derivation.covered_tokens
        )
        scores = [score for index, _, score in context.matcher.match_relation(relation) if mask >> index & 1]
        adjectives = (degree.adjective for degree in context.question.degrees if degree.adjective)
        return max([0.0, *scores, *(context.matcher.score_adjective(adjective, relation) for adjective in adjectives)])

    if (own_score := score_attribute(derivation.path[-1])) == 1:
        return False
    owner = EntitySet.from_ids(derivation.edges["node"][:1], derivation.edges["node"][:1])
    return any(
        score_attribute(relation) > max(own_score, MIN_MATCH_SCORE) and _is_incomparable(context, edges, [])
        for relation, edges in _iterate_attributes(context, owner)
    )


def requests_other_unit(context: SearchContext, derivation: Derivation) -> bool:
    """`in km` is not answered by a number of metres."""
    tokens = context.question.tokens
    if not derivation.denotation.are_values or not (stored := context.find_units(derivation.edges)):
        return False
    for index in list_indexes(context.question.content & ~derivation.covered_tokens):
        requested = find_unit_candidates(tokens[index].text) if get_word(tokens, index - 1) in ("in", "many") else ()
        if stored.isdisjoint(requested) and any(_measure_same_quantity(a, b) for a in requested for b in stored):
            return True
    return False


def uses_ended_relation(context: SearchContext, derivation: Derivation) -> bool:
    """A `former spouse` is not who someone's spouse is."""
    if not any(relation.words.startswith("former ") for relation in derivation.path):
        return False
    question_words = {token.word for token in context.question.tokens}
    return bool(question_words & words.PRESENT_WORDS) and not question_words & words.FORMER_WORDS


def _iterate_attributes(context: SearchContext, entities: EntitySet) -> Iterator[tuple[RelationPath, EdgeSet]]:
    for relation, edges in context.get_neighborhood(entities).items() if context.matcher.has_schema else ():
        if not (relation.inverse or relation.extracted or relation.is_type or relation.is_external):
            yield relation, edges


def _find_stored_units(context: SearchContext, edges: EdgeSet) -> set[Unit]:
    return {SECONDS} if edges.kind == Kind.DURATION else context.find_units(edges)


def _measure_same_quantity(unit: Unit, other: Unit) -> bool:
    return unit.dimension == other.dimension or (unit.is_currency and other.is_currency)


def _is_incomparable(context: SearchContext, edges: EdgeSet, stated: list[Unit]) -> bool:
    """No attribute has the dimension of `stated`, so any unit is a mismatch."""
    if edges.kind in VALUE_KINDS:
        return len(_find_stored_units(context, edges)) > (0 if stated else 1)
    texts = context.index.get_texts(edges["other_term"][:_SAMPLE_SIZE])
    amounts = filter(None, map(_AMOUNT_TEXT.fullmatch, texts))
    return any(find_unit_candidates(amount[1] + amount[2]) for amount in amounts)
