"""The rule for `or` between two conditions."""

from collections.abc import Iterator

from oqa.language.tokens import get_first_index, get_gap_mask
from oqa.parser.context import SearchContext
from oqa.parser.derivation import Derivation
from oqa.parser.rules.combination import can_combine, combine_sets, have_same_type, is_set_operand, list_elided_operands


def apply_union(context: SearchContext, parent: Derivation, operands: list[Derivation]) -> Iterator[Derivation]:
    has_disjunction = context.question.disjunctions & ~parent.covered_tokens
    if not has_disjunction or parent.is_literal or parent.has_ranking or not can_combine(parent):
        return
    candidates = list(filter(is_set_operand, (*operands, *list_elided_operands(context, parent, operands))))
    for operand in candidates[: context.profile.beam.max_operands]:
        if child := _unite_operand(context, parent, operand):
            yield child


def _unite_operand(context: SearchContext, parent: Derivation, operand: Derivation) -> Derivation | None:
    has_same_topic = parent.topic is not None and parent.topic is operand.topic
    shared_tokens = parent.topic_tokens if has_same_topic else 0
    left, right = parent.covered_tokens & ~shared_tokens, operand.covered_tokens & ~shared_tokens
    disjunctions = get_gap_mask(left, right) & context.question.disjunctions
    if left & right or not disjunctions or get_first_index(left) > get_first_index(right):
        return None
    if parent.denotation.kind != operand.denotation.kind:
        return None
    if context.profile.assumes_complete and parent.path and not have_same_type(context, parent, operand):
        return None
    dense = {"or": 1.0, "coverage": 0.5}
    # A shared topic is scored once.
    for name, value in operand.features[0].dense.items() if has_same_topic else ():
        dense[name] = dense.get(name, 0.0) - value
    sets = [each.denotation for each in (parent, operand) if not each.is_empty] or [parent.denotation]
    return combine_sets(context, parent, operand, "or", disjunctions, dense).replace(
        denotation=sets[0].union(sets[-1]), is_empty=parent.is_empty and operand.is_empty, is_typed=False
    )
