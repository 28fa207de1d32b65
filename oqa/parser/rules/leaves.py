"""Leaf rules for the entities and types that the question names."""

from collections.abc import Iterator
from dataclasses import replace

from oqa.language.tokens import get_first_index, get_gap_mask, get_last_index, list_indexes
from oqa.linking.mentions import EntityMention, merge_mentions
from oqa.linking.set_expressions import TypeFilter
from oqa.parser.context import SearchContext
from oqa.parser.derivation import Derivation
from oqa.weights import CrossFeature

_MAX_LIST_LENGTH, _MAX_LISTS_PER_LENGTH = 4, 12


def create_entity_leaf(context: SearchContext, mention: EntityMention) -> Derivation:
    preceding, text = context.get_preceding_context(mention.mask), context.question.quote_tokens(mention.mask)
    crosses: tuple[CrossFeature, ...] = (("name", (preceding, text.lower()[:40])),)
    if context.matcher.has_schema:
        label = f"topic {context.get_type_name(mention.entities)}"
        crosses += ((label, ("any", preceding, *context.get_stems(mention.mask))),)
    notes = (mention.note,) if mention.note else ()
    return context.create_leaf(
        mention.literal, mention.entities, mention.mask, mention.features, crosses, topic=mention, notes=notes
    )


def generate_entity_leaves(context: SearchContext) -> Iterator[Derivation]:
    return (create_entity_leaf(context, mention) for mention in context.linked.entity_mentions)


def generate_list_leaves(context: SearchContext) -> Iterator[Derivation]:
    """`Ann or Bob`, `Ann, Bob and Cy`."""
    if any(token.word in ("both", "together") for token in context.question.tokens):
        return
    lists = items = [
        mention
        for mention in context.linked.entity_mentions
        if not mention.is_uncertain
        and not mention.features["mention_inside_longer"]
        and mention.features["mention_fact_fraction"] > context.profile.min_coordinated_share
    ]
    for length in range(1, _MAX_LIST_LENGTH):
        extended = (_prepend_item(context, item, tail, is_list=length > 1) for tail in lists for item in items)
        lists = [mention for mention in extended if mention][:_MAX_LISTS_PER_LENGTH]
        yield from (create_entity_leaf(context, mention) for mention in lists)


def _prepend_item(
    context: SearchContext, item: EntityMention, tail: EntityMention, is_list: bool
) -> EntityMention | None:
    """An item needs a conjunction before a single name, and none before a list."""
    gap_mask = get_gap_mask(item.mask, tail.mask)
    gap_words = {context.question.tokens[index].word for index in list_indexes(gap_mask)} - {"the", "in", "a", "an"}
    is_coordinated = gap_words in ({"or"}, {"and"}, {"nor"}) or (is_list and not gap_words)
    if get_last_index(item.mask) >= get_first_index(tail.mask) or not is_coordinated:
        return None
    shared_relations = context.get_neighborhood(item.entities).keys() & context.get_neighborhood(tail.entities)
    if all(relation.is_type for relation in shared_relations):
        return None
    merged = merge_mentions(item, tail)
    features = {
        "coverage": item.features["coverage"] + tail.features["coverage"],
        "or": float(gap_words != {"and"}),
        "mention_conjunction": float(gap_words == {"and"}),
    }
    return replace(merged, mask=merged.mask | gap_mask, features=merged.features | features)


def generate_type_leaves(context: SearchContext) -> Iterator[Derivation]:
    question = context.question
    for mention in (mention for mention in context.linked.type_mentions if not mention.is_external):
        members = context.get_members(mention)
        if 0 < len(members) <= context.profile.max_set_size:
            coverage = mention.match_score * question.sum_weights(mention.mask)
            contexts = (*context.get_stems(mention.mask), context.get_preceding_context(mention.mask))
            yield context.create_leaf(
                TypeFilter(None, mention.literals),
                members,
                mention.mask,
                mention.features | {"type_start": 1.0, "coverage": coverage},
                ((f"type {mention.name}", contexts),),
                is_typed=True,
                repeatable_terms=tuple(mention.name.split()[-1:]),
                notes=(mention.note,) if mention.note else (),
            )


def generate_operand_type_leaves(context: SearchContext) -> Iterator[Derivation]:
    """Start from a type only if an operator can restrict it."""
    question = context.question
    if question.superlatives or question.comparisons or question.negations:
        yield from generate_type_leaves(context)
