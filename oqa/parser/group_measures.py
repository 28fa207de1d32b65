"""Measures that aggregate over each entity's neighbors: `the most rivers`, `the customer who spent the most`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from oqa.index.arrays import Array, is_in_sorted, sort_unique
from oqa.index.entity_sets import EdgeSet, EntitySet
from oqa.index.relations import RelationPath
from oqa.kbs.schema import Kind
from oqa.language import words
from oqa.language.tokens import get_first_index, get_last_index, get_word, list_indexes, make_span_mask
from oqa.linking.alignment import Alignment, align_tokens
from oqa.linking.relation_matcher import MIN_MATCH_SCORE
from oqa.linking.set_expressions import MeasureExpression
from oqa.logic.model import Function
from oqa.parser.context import SearchContext
from oqa.parser.derivation import Derivation
from oqa.parser.direction import is_subject_noun, score_direction
from oqa.parser.measures import MeasureValues, compare_values, get_numeric_attributes, has_zeros
from oqa.parser.rules.booleans import are_booleans
from oqa.weights import DenseFeatures

_MAX_NOUN_DISTANCE = 3


class _CountTokens(NamedTuple):
    """Token masks. `following` are the uncovered tokens just after the operator, which name what is counted."""

    operator: int
    uncovered: int
    following: int
    frequency_words: int


class _Groups(NamedTuple):
    """`owner_ids[i]` has the member `member_ids[i]`. `members` may be those of peers, if the groups are empty."""

    relation: RelationPath
    owner_ids: Array
    member_ids: Array
    members: EntitySet


def evaluate_measure(context: SearchContext, expression: MeasureExpression, entities: EntitySet) -> Array:
    """Return the values of a measure on other entities, such as the `Ann` of `older than Ann`."""
    neighborhood, attribute = context.get_neighborhood(entities), expression.attribute
    if expression.group_relation is None:
        return neighborhood[attribute].pairs[2] if attribute in neighborhood and attribute else np.empty(0)
    if (edges := neighborhood.get(expression.group_relation)) is None:
        return np.zeros(len(entities))
    if attribute is None or expression.function is None:
        return _count_members(entities, edges.pairs[0])
    attribute_edges = context.get_neighborhood(edges.targets).get(attribute)
    return _aggregate_members(edges, attribute_edges, expression.function)[1] if attribute_edges else np.empty(0)


def count_by_group(context: SearchContext, parent: Derivation, operator_tokens: int) -> Iterator[MeasureValues]:
    question, entities = context.question, parent.denotation
    uncovered = question.content & ~parent.covered_tokens & ~operator_tokens
    window = make_span_mask(get_first_index(operator_tokens), get_last_index(operator_tokens) + 1 + _MAX_NOUN_DISTANCE)
    frequency_words = sum(1 << i for i in list_indexes(uncovered) if question.tokens[i].word in words.FREQUENCY_WORDS)
    tokens = _CountTokens(operator_tokens, uncovered, uncovered & window, frequency_words)
    is_negated, neighborhood = question.negations & operator_tokens, context.get_neighborhood(entities)
    for relation, edges in (context.get_peer_neighborhood(entities) | neighborhood).items():
        if relation.is_type or relation.extracted or relation.negated or relation.is_external:
            continue
        if (edges.targets.are_values and (not is_negated or has_zeros(edges))) or are_booleans(context, edges.targets):
            continue
        owner_ids, member_ids, _ = (column if relation in neighborhood else column[:0] for column in edges.pairs)
        # A single-valued attribute has the same count for every entity.
        if relation.inverse or is_negated or len(owner_ids) > len(sort_unique(owner_ids)):
            yield from _list_counts(context, parent, _Groups(relation, owner_ids, member_ids, edges.targets), tokens)


def _list_counts(
    context: SearchContext, parent: Derivation, groups: _Groups, tokens: _CountTokens
) -> Iterator[MeasureValues]:
    relation, entities = groups.relation, parent.denotation
    expression = MeasureExpression(function="count", group_relation=relation)
    counts = MeasureValues(expression, entities.ids, _count_members(entities, groups.owner_ids), 0, {})
    is_child_table = relation.inverse and context.matcher.has_schema
    if is_child_table and len(entities) > 1 and (counts.values == 1).all() and not context.question.negations:
        return
    names_other_noun = tokens.following & context.linked.salient_tokens
    for alignment in align_tokens(context.matcher, relation, tokens.uncovered, tokens.operator):
        if alignment.mask & tokens.following or not names_other_noun:
            features = _extract_count_features(context, alignment, relation)
            features |= context.extract_skip_features(tokens.operator, alignment.mask)
            yield replace(counts, mask=alignment.mask | tokens.frequency_words, features=features)
    if is_child_table and not groups.members.are_values:
        yield from _count_by_member_relations(context, counts, groups.members, tokens)
    if parent.is_reversed_by(relation) and (tokens.frequency_words or not names_other_noun):
        is_named = bool(tokens.frequency_words)
        features = {"measure_counts": 1.0, "coverage": is_named, "measure_floating": not is_named}
        yield replace(counts, mask=tokens.frequency_words, features=features)
    yield from _count_by_member_type(context, parent, groups, tokens)


def _extract_count_features(context: SearchContext, alignment: Alignment, relation: RelationPath) -> DenseFeatures:
    """The counted entity is the subject in `cites the most`, and the object in `is never cited` or `the most cited`."""
    tokens, index = context.question.tokens, alignment.seed_index
    if alignment.mask & context.question.verbs and index > 0:
        direction = score_direction(context.matcher, alignment, 1 << index - 1, relation)
        previous_word = get_word(tokens, index - 1 - (get_word(tokens, index - 1) in ("never", "not")))
        is_participle = tokens[index].word.endswith("ed") and get_word(tokens, index + 1) != "by"
        is_passive = is_participle and previous_word in words.BE | {"most", "least"}
        is_reversed = direction > 0 if is_passive else direction < 0
    else:
        is_reversed = is_subject_noun(tokens[index].word, relation)
    return alignment.features | {"measure_counts": 1.0, "against_direction": alignment.score * is_reversed}


def _count_by_member_relations(
    context: SearchContext, counts: MeasureValues, members: EntitySet, tokens: _CountTokens
) -> Iterator[MeasureValues]:
    """`borrowed the most books` counts loans, which the question names only by their relations."""
    scores: dict[int, float] = {}
    for relation in (each for each in context.get_neighborhood(members) if not (each.inverse or each.is_external)):
        for index, _, score in context.matcher.match_relation(relation):
            if tokens.uncovered >> index & 1 and score >= MIN_MATCH_SCORE:
                scores[index] = max(score, scores.get(index, 0.0))
    if scores:
        features = {"measure_counts": 1.0, "measure_described": 1.0, "coverage": 0.8 * sum(scores.values())}
        yield replace(counts, mask=sum(1 << index for index in scores) | tokens.frequency_words, features=features)


def _count_by_member_type(
    context: SearchContext, parent: Derivation, groups: _Groups, tokens: _CountTokens
) -> Iterator[MeasureValues]:
    relation, entities = groups.relation, parent.denotation
    for mention in context.linked.type_mentions:
        if mention.is_external or not mention.mask & tokens.following or mention.mask & parent.covered_tokens:
            continue
        if not groups.members.is_in(members := context.get_members(mention)).any():
            continue
        is_counted = is_in_sorted(groups.member_ids, members.ids)
        typed_groups = groups._replace(owner_ids=groups.owner_ids[is_counted], member_ids=groups.member_ids[is_counted])
        alignments = align_tokens(context.matcher, relation, tokens.uncovered & ~mention.mask, tokens.operator)
        alignment = next((each for each in alignments if each.score > 0.3), None)
        features = _extract_count_features(context, alignment, relation) if alignment else {"measure_counts": 1.0}
        type_coverage = mention.match_score * context.question.sum_weights(mention.mask)
        features["coverage"] = features.get("coverage", 0.0) + type_coverage
        counts = MeasureValues(
            MeasureExpression(function="count", group_relation=relation, member_type=mention.literals),
            entities.ids,
            _count_members(entities, typed_groups.owner_ids),
            mention.mask | (alignment.mask if alignment else 0) | tokens.frequency_words,
            features,
        )
        yield counts
        yield from _count_by_threshold(context, counts, entities, typed_groups, tokens.following)


def _count_by_threshold(
    context: SearchContext, counts: MeasureValues, entities: EntitySet, groups: _Groups, following_tokens: int
) -> Iterator[MeasureValues]:
    """`the most major cities`, where `major` is a learned threshold."""
    for comparison in (each for each in context.comparisons if each.attribute and each.mask & following_tokens):
        for attribute, edges in get_numeric_attributes(context, groups.members).items():
            sources, _, values = edges.pairs
            if attribute.words == comparison.attribute and is_in_sorted(groups.member_ids, sort_unique(sources)).any():
                passing_ids = sort_unique(sources[compare_values(values, Kind.NUMBER, *comparison.bounds[0])])
                yield replace(
                    counts,
                    expression=replace(counts.expression, member_bound=(attribute, *comparison.bounds[0])),
                    values=_count_members(entities, groups.owner_ids[is_in_sorted(groups.member_ids, passing_ids)]),
                    mask=counts.mask | comparison.mask,
                    features=counts.features | {"coverage": counts.features["coverage"] + 1},
                )


def sum_by_group(context: SearchContext, parent: Derivation, operator_tokens: int) -> Iterator[MeasureValues]:
    """Sum or average an attribute of each entity's neighbors. Only a complete source has all the terms."""
    question = context.question
    uncovered = question.content & ~parent.covered_tokens & ~operator_tokens
    if not context.profile.assumes_complete or not uncovered or len(parent.denotation) < 2:
        return
    average_tokens, neighborhood = question.average_tokens & uncovered, context.get_neighborhood(parent.denotation)
    function: Function = "avg" if average_tokens else "sum"
    for relation, edges in neighborhood.items():
        is_child_table = relation.inverse and not relation.is_type and not relation.is_external
        if not is_child_table or len(edges.pairs[0]) == len(sort_unique(edges.pairs[0])):
            continue
        for attribute, attribute_edges in get_numeric_attributes(context, edges.targets).items():
            if attribute in neighborhood or context.are_times(attribute_edges.targets, attribute):
                continue
            alignments = align_tokens(context.matcher, attribute, uncovered, operator_tokens)
            if not alignments or len(units := context.find_units(attribute_edges)) > 1:
                continue
            alignment = alignments[0]
            extra_tokens = (average_tokens or question.sum_tokens & uncovered) & ~alignment.mask
            extra_tokens |= _find_type_tokens(context, edges.targets, uncovered & ~alignment.mask)
            features = alignment.features | {
                "measure_averages" if average_tokens else "measure_sums": 1.0,
                "coverage": alignment.features["coverage"] + question.sum_weights(extra_tokens),
                "sums_by_verb": bool(alignment.mask & question.verbs and parent.head_tokens),
            }
            yield MeasureValues(
                MeasureExpression(attribute, function, relation),
                *_aggregate_members(edges, attribute_edges, function),
                alignment.mask | extra_tokens,
                features,
                attribute_edges.targets.kind,
                unit=next(iter(units), None),
            )


def _find_type_tokens(context: SearchContext, entities: EntitySet, available_tokens: int) -> int:
    """Return the mask of the first available type mention that includes all of `entities`, or 0."""
    mentions = (mention for mention in context.linked.type_mentions if mention.mask & available_tokens)
    return next((mention.mask for mention in mentions if entities.is_in(context.get_members(mention)).all()), 0)


def _count_members(entities: EntitySet, owner_ids: Array) -> Array:
    return np.bincount(entities.ids.searchsorted(owner_ids), minlength=len(entities)).astype(float)


def _aggregate_members(edges: EdgeSet, attribute_edges: EdgeSet, function: Function) -> tuple[Array, Array]:
    """Return the owners that have a member with the attribute, and the sum or average of each."""
    owner_ids, member_ids, _ = edges.pairs
    sources, _, values = attribute_edges.pairs
    valued_ids, source_indexes = np.unique(sources, return_inverse=True)
    has_value = is_in_sorted(member_ids, valued_ids)
    member_indexes = valued_ids.searchsorted(member_ids[has_value])
    group_ids, group_indexes = np.unique(owner_ids[has_value], return_inverse=True)

    def sum_per_group(terms: Array) -> Array:
        return np.bincount(group_indexes, np.bincount(source_indexes, terms)[member_indexes], len(group_ids))

    sums = sum_per_group(np.nan_to_num(values) * attribute_edges.multiplicities)
    return group_ids, sums if function == "sum" else sums / sum_per_group(attribute_edges.multiplicities)
