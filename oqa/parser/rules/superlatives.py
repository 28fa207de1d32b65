"""The rule that keeps the entities with the highest or lowest measure."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from oqa.language import words
from oqa.language.operators import Degree, Superlative
from oqa.language.tokens import get_last_index, get_word
from oqa.linking.set_expressions import RelationJoin, TopK
from oqa.parser.context import SearchContext
from oqa.parser.derivation import Derivation
from oqa.parser.group_measures import count_by_group, sum_by_group
from oqa.parser.measures import COMPARATORS, MeasureValues, list_attribute_measures
from oqa.parser.rules.measure_steps import can_measure, extend_with_measure, is_measure_allowed, prefers_maximum
from oqa.weights import DenseFeatures

_QUANTIFIER_WORDS = ("number", "amount", "total", "average", "other")


def apply_superlative(context: SearchContext, parent: Derivation) -> Iterator[Derivation]:
    is_singleton = len(parent.denotation) == 1
    if not can_measure(context, parent) or (parent.is_literal and is_singleton):
        return
    for superlative in context.question.superlatives:
        mask, degree = superlative.mask, superlative.degree
        # In `the highest bid of all`, `highest` matches the relation `highest bid` and also ranks its values.
        if reused_tokens := mask & parent.covered_tokens:
            is_reusable = isinstance(parent.expression, RelationJoin) and not is_singleton
            if not is_reusable or reused_tokens & ~(parent.head_tokens & degree.mask):
                continue
        measures = list_attribute_measures(context, parent, mask, degree)
        if degree.is_vague and not reused_tokens:
            counts = count_by_group(context, parent, _add_count_tokens(context, mask))
            measures = chain(measures, counts, sum_by_group(context, parent, mask))
        for measure in measures:
            yield from _rank_by_measure(context, parent, superlative, measure)


def _add_count_tokens(context: SearchContext, mask: int) -> int:
    """Include the `number of` in `the largest number of`."""
    return mask | context.question.count_tokens & 3 << get_last_index(mask) + 1


def _rank_by_measure(
    context: SearchContext, parent: Derivation, superlative: Superlative, measure: MeasureValues
) -> Iterator[Derivation]:
    question, degree, mask = context.question, superlative.degree, _add_count_tokens(context, superlative.mask)
    sorted_values = np.sort(measure.values[~np.isnan(measure.values)])
    grades_count = degree.adjective in (None, "high") or mask != superlative.mask
    if not len(sorted_values) or not is_measure_allowed(context, measure):
        return
    if measure.expression.function == "count" and not grades_count:
        return
    # `has been here the longest` selects the earliest date.
    is_tenure = degree.adjective == "long" and any(token.word in ("been", "had") for token in question.tokens)
    grades_time = degree.adjective in words.TIME_ADJECTIVES or is_tenure
    dense = _extract_features(context, parent, superlative, measure) | {
        "measure_unexpected_time": measure.is_temporal and not grades_time and not measure.mask,
        "rank_all_tied": len(parent.denotation) > 1 and sorted_values[0] == sorted_values[-1],
    }
    default = prefers_maximum(degree, measure, measure.is_temporal and (grades_time or degree.adjective is None))
    # A specific adjective may run against its attribute's scale, which training can learn.
    for is_descending in (default,) if degree.is_vague else (default, not default):
        cutoff = (sorted_values[::-1] if is_descending else sorted_values)[: superlative.limit][-1]
        compare = COMPARATORS["=" if superlative.is_ordinal else ">=" if is_descending else "<="]
        expression = TopK(
            parent.expression, measure.expression, is_descending, superlative.limit, superlative.is_ordinal
        )
        is_reversed = is_descending != default
        child = extend_with_measure(context, parent, expression, mask, measure, dense | {"rank_reversed": is_reversed})
        if is_reversed:
            crosses = ((f"reversed {measure.label}", context.get_stems(degree.mask)),)
            child = context.extend(child, expression, 0, {}, crosses)
        yield child.restrict(measure.find_owners(parent.denotation, compare(measure.values, cutoff))).replace(
            is_ranked=True, has_ranking=True, head_tokens=child.head_tokens | measure.mask & question.verbs
        )


def _extract_features(
    context: SearchContext, parent: Derivation, superlative: Superlative, measure: MeasureValues
) -> DenseFeatures:
    question, degree = context.question, superlative.degree
    is_focus = parent.head_tokens & question.focus & ~question.verbs
    return {
        "rank": 1.0,
        "other_extreme": _has_opposite_superlative(parent, degree),
        "vague_degree_on_date": measure.is_temporal and degree.is_vague,
        "rank_singleton": len(parent.denotation) == 1,
        "rank_reuses_word": bool(superlative.mask & parent.covered_tokens),
        "ranks_unrequested_values": parent.denotation.are_values and not is_focus and question.expected_type == "thing",
        "degree_detached": _is_detached(context, parent, degree, measure),
    }


def _is_detached(context: SearchContext, parent: Derivation, degree: Degree, measure: MeasureValues) -> bool:
    """Whether the noun after the superlative is neither the ranked set nor the measure."""
    question, noun_index = context.question, get_last_index(degree.mask) + 1
    noun = 1 << noun_index
    if get_word(question.tokens, noun_index) in _QUANTIFIER_WORDS:
        following = question.content >> noun_index + 1 << noun_index + 1
        noun = following & -following
    phrase = noun | noun << 1 & question.content & ~question.verbs
    # Without an adjective, as in `the most papers`, the noun is counted and not ranked.
    attached = measure.mask | (parent.head_tokens if degree.adjective or parent.denotation.are_values else 0)
    return not phrase & attached and bool(noun & (context.linked.salient_tokens | parent.covered_tokens))


def _has_opposite_superlative(parent: Derivation, degree: Degree) -> bool:
    """A single `last contact` value is not the `first` contact."""
    if not parent.path or not parent.denotation.are_values or len(parent.denotation) > 1:
        return False
    adjectives = {words.IRREGULAR_SUPERLATIVES.get(word) for word in parent.path[-1].content}
    return bool(adjectives - {None, degree.adjective})
