"""The rule for a second condition, positive or negated."""

from collections.abc import Iterator

import numpy as np

from oqa.index.arrays import Array
from oqa.language.tokens import get_first_index, get_gap_mask, get_last_index, get_word, make_span_mask
from oqa.parser.context import SearchContext
from oqa.parser.derivation import Derivation
from oqa.parser.rules.combination import can_combine, combine_sets, have_same_type, is_set_operand, list_elided_operands

_MAX_OPERAND_PATH_LENGTH = 2


def apply_intersection(context: SearchContext, parent: Derivation, operands: list[Derivation]) -> Iterator[Derivation]:
    if not can_combine(parent):
        return
    candidates = [
        operand
        for operand in (*operands, *list_elided_operands(context, parent, operands))
        if operand.covered_tokens
        and not operand.covered_tokens & parent.covered_tokens
        and is_set_operand(operand)
        and len(operand.path) <= _MAX_OPERAND_PATH_LENGTH
        and (operand.score > 0 or operand.topic)
        and context.can_beat_best(parent.score + operand.score, parent.covered_tokens | operand.covered_tokens)
    ]
    candidates.sort(key=lambda operand: -operand.score)
    for operand in candidates[: context.profile.beam.max_operands * context.breadth]:
        if (is_shared := _find_overlap(context, parent, operand)) is not None:
            yield from _subtract_operand(context, parent, operand, is_shared)
            yield from _intersect_operand(context, parent, operand, is_shared)


def _find_overlap(context: SearchContext, parent: Derivation, operand: Derivation) -> Array | None:
    """Return which entities of `parent` are in `operand`, or None if the sets cannot be combined."""
    if parent.denotation.kind != operand.denotation.kind:
        return None
    question, assumes_complete = context.question, context.profile.assumes_complete
    gap_mask = get_gap_mask(parent.covered_tokens, operand.covered_tokens)
    if gap_mask & question.disjunctions and not gap_mask & question.content:
        return None
    is_shared = parent.denotation.is_in(operand.denotation)
    if not is_shared.any() and (
        not (assumes_complete and have_same_type(context, parent, operand))
        or _is_verb_object(context, parent, operand)
        or _is_verb_object(context, operand, parent)
    ):
        return None
    return np.zeros_like(is_shared) if operand.is_empty else is_shared


def _subtract_operand(
    context: SearchContext, parent: Derivation, operand: Derivation, is_shared: Array
) -> Iterator[Derivation]:
    if not parent.is_literal and (negation := _find_operand_negation(context, parent, operand)):
        becomes_empty = bool(is_shared.all()) and not parent.is_empty
        dense = {"not": 1.0, "coverage": context.question.sum_weights(negation), "empty": becomes_empty}
        yield combine_sets(context, parent, operand, "not", negation, dense).restrict(~is_shared)


def _intersect_operand(
    context: SearchContext, parent: Derivation, operand: Derivation, is_shared: Array
) -> Iterator[Derivation]:
    # The type filter already covers the intersection with a bare type.
    if not (parent.path or parent.topic or len(parent.features) > 1) or not (operand.path or len(operand.features) > 1):
        return
    dense = {
        "and": 1.0,
        "and_without_topic": operand.topic is None,
        "and_narrows": not is_shared.all(),
        "and_both_floating": all(each.floating_count and not each.path[-1].inverse for each in (parent, operand)),
        "empty": not is_shared.any() and not parent.is_empty,
    }
    if parent.is_literal:
        # A name directly after another disambiguates it: `Springfield, Ohio`.
        left, right = parent.covered_tokens, operand.covered_tokens
        is_next = not get_gap_mask(left, right) & context.question.content and get_first_index(right) > get_first_index(
            left
        )
        if not is_next or len(operand.path) > 1 or not operand.topic or context.is_attribute_value(parent.denotation):
            return
        dense |= {"and_disambiguates": 1.0, "and_redundant": len(parent.denotation) == 1}
    yield combine_sets(context, parent, operand, "and", 0, dense).restrict(is_shared)


def _is_verb_object(context: SearchContext, parent: Derivation, operand: Derivation) -> bool:
    """In `wrote the story for`, `story` is the verb's object, even if it also matches a tag."""
    topic = operand.topic
    if not (topic and operand.covered_tokens == topic.mask and topic.features.get("mention_common_words")):
        return False
    tokens, start, end = context.question.tokens, get_first_index(topic.mask), get_last_index(topic.mask) + 1
    follows_verb = start > 1 and (parent.covered_tokens & context.question.verbs) >> start - 2 & 1
    return bool(follows_verb) and tokens[start - 1].word == "the" and get_word(tokens, end) in ("for", "of", "to")


def _find_operand_negation(context: SearchContext, parent: Derivation, operand: Derivation) -> int:
    """Return the mask of the negation whose scope is `operand`, or 0."""
    mask = operand.covered_tokens
    negations = context.question.negations & ~parent.covered_tokens & ~mask & make_span_mask(0, get_last_index(mask))
    if not negations:
        return 0
    index = get_last_index(negations)
    # Inside the operand's span, only the form `that Ann does not own` negates it.
    is_relative_clause = len(operand.features) <= 2 and operand.head_tokens >> index and operand.topic
    if index > get_first_index(mask) and not is_relative_clause:
        return 0
    return 0 if get_gap_mask(1 << index, mask) & context.linked.salient_tokens else 1 << index
