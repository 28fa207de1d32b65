"""What the rules with two set operands share."""

from typing import Literal

from oqa.linking.set_expressions import SetCombination
from oqa.parser.context import SearchContext
from oqa.parser.derivation import Derivation
from oqa.weights import DenseFeatures

_SAMPLE_SIZE = 30


def combine_sets(
    context: SearchContext,
    parent: Derivation,
    operand: Derivation,
    operation: Literal["and", "or", "not"],
    mask: int,
    dense: DenseFeatures,
) -> Derivation:
    """The result still has the denotation of `parent`."""
    dense = dense | context.extract_skip_features(parent.covered_tokens, operand.covered_tokens)
    has_same_relation = parent.path and parent.path[-1:] == operand.path[-1:]
    if has_same_relation and operand.features[-1].dense.get("floating") == 1 and not parent.floating_count:
        dense["and_same_relation"] = 1.0
    return context.extend(
        parent,
        SetCombination(parent.expression, operand.expression, operation),
        mask,
        dense,
        head_tokens=parent.head_tokens | operand.head_tokens,
        is_typed=parent.is_typed or operand.is_typed,
    ).merge_operand(operand)


def can_combine(parent: Derivation) -> bool:
    is_implicit_literal = parent.is_literal and not parent.covered_tokens
    return not (parent.is_ranked or parent.is_boolean or parent.denotation.are_values or is_implicit_literal)


def is_set_operand(operand: Derivation) -> bool:
    is_set = operand.path or (operand.is_typed and not operand.topic)
    return bool(is_set) and not operand.has_ranking and not operand.is_boolean


def have_same_type(context: SearchContext, parent: Derivation, operand: Derivation) -> bool:
    """Without types, two sets have the same type if the first also has the relation that leads to the second."""
    if types := context.get_types(parent.denotation):
        return types[0] in context.get_types(operand.denotation)
    return any(map(operand.is_reversed_by, context.get_neighborhood(parent.denotation.sample(_SAMPLE_SIZE))))


def list_elided_operands(context: SearchContext, parent: Derivation, operands: list[Derivation]) -> list[Derivation]:
    """In `knows Ann but not Bob`, both joins align to one verb. Return such operands, covering only their name.

    Where floating joins are allowed, they make this unnecessary.
    """
    if context.profile.allows_floating:
        return []
    elided = []
    for operand in operands:
        has_same_relation = operand.topic and len(operand.path) == 1 and parent.path[-1:] == operand.path
        shares_verb = operand.head_tokens and not operand.head_tokens & ~parent.covered_tokens
        if has_same_relation and shares_verb and not (operand.is_typed or operand.topic_tokens & parent.covered_tokens):
            dense = {"coverage": -operand.features[-1].dense.get("coverage", 0.0), "and_same_relation": 1.0}
            child = context.extend(operand, operand.expression, 0, dense)
            elided.append(child.replace(covered_tokens=operand.topic_tokens, head_tokens=0))
    return elided
