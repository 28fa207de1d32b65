"""The rule that restricts a set to a type."""

import math
from collections.abc import Iterator

from oqa.language.tokens import get_first_index, get_gap_mask, get_last_index, list_indexes
from oqa.linking.set_expressions import RelationJoin, TypeFilter
from oqa.linking.types import TypeMention
from oqa.parser.context import SearchContext
from oqa.parser.derivation import Derivation
from oqa.weights import DenseFeatures

_APPOSITION_WORDS = frozenset({"of", "the", "named", "called", "titled", "number", "no", "id", "is"})


def apply_type_filter(context: SearchContext, parent: Derivation) -> Iterator[Derivation]:
    if parent.is_typed or parent.is_ranked or parent.is_boolean or parent.denotation.are_values:
        return
    apply_mention = _type_literal if parent.is_literal else _filter_set
    for mention in context.linked.type_mentions if parent.covered_tokens or parent.path else ():
        if not mention.mask & parent.covered_tokens and (parent.can_use_external or not mention.is_external):
            yield from apply_mention(context, parent, mention)


def _add_type(
    context: SearchContext, parent: Derivation, mention: TypeMention, dense: DenseFeatures, label: str = "type"
) -> Derivation:
    coverage = mention.match_score * context.question.sum_weights(mention.mask)
    contexts = (*context.get_stems(mention.mask), context.get_preceding_context(mention.mask))
    return context.extend(
        parent,
        TypeFilter(parent.expression, mention.literals),
        mention.mask,
        dense | mention.features | {"type": 1.0, "coverage": coverage},
        ((f"{label} {mention.name}" if context.matcher.has_schema else label, contexts),),
        is_typed=True,
        head_tokens=parent.head_tokens | mention.mask,
        floating_count=0,
        repeatable_terms=(*parent.repeatable_terms, *mention.name.split()[-1:]),
        uses_external=parent.uses_external or mention.is_external,
        notes=(*parent.notes, mention.note) if mention.note else parent.notes,
    )


def _type_literal(context: SearchContext, parent: Derivation, mention: TypeMention) -> Iterator[Derivation]:
    """`the ship Victory` disambiguates a name, and `Is Victory a ship?` tests its type."""
    question, name_tokens = context.question, parent.covered_tokens
    gap_words = {question.tokens[index].word for index in list_indexes(get_gap_mask(name_tokens, mention.mask))}
    is_member = parent.denotation.is_in(context.get_members(mention))
    if is_member.all() and gap_words <= _APPOSITION_WORDS:
        child = _add_type(context, parent, mention, {"type_apposition": 1.0}, "named")
        yield child.replace(expression=parent.expression)
    is_predicate = gap_words & {"a", "an"} and get_first_index(mention.mask) > get_last_index(name_tokens)
    if question.expected_type == "truth" and is_predicate:
        child = _add_type(context, parent, mention, {"holds": bool(is_member.any())})
        yield child.replace(is_boolean=True, is_empty=not is_member.any())


def _filter_set(context: SearchContext, parent: Derivation, mention: TypeMention) -> Iterator[Derivation]:
    members, assumes_complete = context.get_members(mention), context.profile.assumes_complete
    is_member = parent.denotation.is_in(members)
    dense = context.extract_skip_features(parent.covered_tokens, mention.mask)
    dense["type_filters"] = 1 - float(is_member.mean())
    if is_member.any():
        support = members.support[members.ids.searchsorted(parent.denotation.ids[is_member])]
        dense |= {"type_members": math.log(len(members)) / 5, "type_support": math.log(float(support.mean()) + 0.1)}
        child = _add_type(context, parent, mention, dense).restrict(is_member)
        # Omit a filter that removes nothing, unless it is evidence for a one-join answer from an incomplete source.
        is_redundant = is_member.all() and not parent.is_empty and (assumes_complete or len(parent.path) > 1)
        yield child.replace(expression=parent.expression) if is_redundant else child
    elif (
        assumes_complete
        and isinstance(parent.expression, RelationJoin)
        and any(map(parent.is_reversed_by, context.get_neighborhood(members)))
    ):
        child = _add_type(context, parent, mention, dense | {"empty": not parent.is_empty})
        yield child.replace(denotation=members, is_empty=True)
