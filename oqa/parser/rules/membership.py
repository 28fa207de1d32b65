"""The rule for yes/no questions about a relation: `Did Ann write Emma?`."""

from collections.abc import Iterator

from oqa.index.entity_sets import EntitySet
from oqa.kbs.schema import Kind
from oqa.language.tokens import get_first_index
from oqa.parser.context import SearchContext
from oqa.parser.derivation import Derivation
from oqa.parser.rules.combination import combine_sets


def apply_membership(context: SearchContext, parent: Derivation, operands: list[Derivation]) -> Iterator[Derivation]:
    """Test whether a named entity is in the denotation of `parent`."""
    is_testable = parent.path and not parent.is_boolean and parent.denotation.kind != Kind.MEDIATOR
    for operand in operands if context.question.expected_type == "truth" and is_testable else ():
        entities, mask = operand.denotation, operand.covered_tokens
        if (
            not operand.is_literal
            or entities.are_values
            or mask & parent.covered_tokens
            or not (mask or parent.head_tokens)
        ):
            continue
        is_member = bool(parent.denotation.is_in(entities).any())
        is_in_range = is_member or any(map(parent.is_reversed_by, context.get_neighborhood(entities)))
        if context.profile.assumes_complete and not is_in_range and not _is_comparable(context, parent, entities):
            continue
        holds = is_member and not parent.is_empty
        is_in_order = not mask or get_first_index(mask) > get_first_index(parent.covered_tokens)
        dense: dict[str, float] = {"holds": holds, "test_in_range": is_in_range, "test_in_order": is_in_order}
        yield combine_sets(context, parent, operand, "and", 0, dense).replace(is_boolean=True, is_empty=not holds)


def _is_comparable(context: SearchContext, parent: Derivation, entities: EntitySet) -> bool:
    """Whether `entities` have the type of the denotation, or are in a containment hierarchy."""
    type_name = context.get_type_name(entities)
    has_same_type = bool(type_name) and type_name == context.get_type_name(parent.denotation)
    return has_same_type or any(relation.is_containment for relation in context.get_neighborhood(entities))
