"""Cheap heuristics that select the leaves, relations and derivations worth scoring in full."""

import math

from oqa.index.entity_sets import Neighborhood
from oqa.index.relations import RelationPath
from oqa.parser.context import SearchContext
from oqa.parser.derivation import Derivation

_MAX_EXTRACTED, _MIN_EXTRACTED, _MAX_FIRST_RELATIONS, _MAX_LATER_RELATIONS = 7, 2, 8, 6
_RELATION_MARGIN, _PREFETCHED_LEAF_COUNT = 4.0, 3
# The look-ahead of a leaf is the heuristic score of its best relation.
_OVERLAP_WEIGHT, _EXTRACTED_PENALTY, _LOOKAHEAD_WEIGHT, _TYPICAL_MAX_LOOKAHEAD = 1.3, 1.0, 1.5, 2.0
# A leaf that covers other tokens than the better ones may be a second condition, so its margin is wider.
_LEAF_MARGIN, _DISJOINT_LEAF_MARGIN = 1.75, 3.0


def keep_all_leaves(context: SearchContext, leaves: list[Derivation]) -> list[Derivation]:
    return leaves


def prune_leaves_by_lookahead(context: SearchContext, leaves: list[Derivation]) -> list[Derivation]:
    """Drop the names that have no relation matching the other tokens."""

    def get_margin(leaf: Derivation, claimed_tokens: int) -> float:
        is_uncertain = leaf.topic and leaf.topic.is_uncertain
        disjointness = 0 if leaf.covered_tokens & claimed_tokens else 0.5 if is_uncertain else 1
        return (_LEAF_MARGIN + disjointness * _DISJOINT_LEAF_MARGIN) * context.breadth

    context.scope.graph.prefetch_edges([leaf.denotation for leaf in leaves[:_PREFETCHED_LEAF_COUNT] if leaf.is_literal])
    estimates: dict[Derivation, float] = {}
    best_estimate, best_tokens = -math.inf, 0
    for leaf in leaves:
        upper_bound = leaf.total_score + _LOOKAHEAD_WEIGHT * _TYPICAL_MAX_LOOKAHEAD
        if leaf.is_literal and upper_bound + get_margin(leaf, best_tokens) > best_estimate:
            estimates[leaf] = leaf.total_score + _LOOKAHEAD_WEIGHT * _compute_lookahead(context, leaf)
            best_estimate, best_tokens = max((best_estimate, best_tokens), (estimates[leaf], leaf.covered_tokens))
    kept, kept_tokens = set[Derivation](), 0
    for leaf in sorted(estimates, key=lambda leaf: -estimates[leaf]):
        if estimates[leaf] + get_margin(leaf, kept_tokens) > best_estimate:
            kept.add(leaf)
            kept_tokens |= leaf.covered_tokens
    return [leaf for leaf in leaves if leaf in kept or not leaf.is_literal]


def _compute_lookahead(context: SearchContext, leaf: Derivation) -> float:
    overlaps = _score_overlaps(context, leaf, context.get_neighborhood(leaf.denotation))
    scores = [
        context.score_cross_features(relation, leaf.covered_tokens)
        + _OVERLAP_WEIGHT * overlap
        - _EXTRACTED_PENALTY * relation.extracted
        for relation, overlap in overlaps.items()
    ]
    return max(scores, default=-3 * _EXTRACTED_PENALTY)


def _list_joinable(context: SearchContext, parent: Derivation, neighborhood: Neighborhood) -> list[RelationPath]:
    has_negation, has_path = context.question.negations & ~parent.covered_tokens, bool(parent.path)
    allows_inverse, allows_external = parent.covered_tokens or parent.topic, parent.can_use_external
    return [
        relation
        for relation in neighborhood
        if not (relation.is_type and (relation.inverse or has_path))
        and (has_negation or not relation.negated)
        and (allows_inverse or not relation.inverse)
        and (allows_external or not relation.is_external)
    ]


def _score_overlaps(
    context: SearchContext, parent: Derivation, neighborhood: Neighborhood
) -> dict[RelationPath, float]:
    """Score each joinable relation by the stems that it shares with the uncovered tokens."""
    mined_rules = context.matcher.mined_rules
    uncovered_stems = frozenset(context.get_stems(context.question.content & ~parent.covered_tokens))
    expanded_stems, rewrite_matches = mined_rules.expand_stems(parent.covered_tokens), mined_rules.rewrite_matches
    return {
        relation: 0.4 * (relation.key in rewrite_matches)
        if relation.stems.isdisjoint(expanded_stems)
        else len(relation.stems & uncovered_stems) + 0.4 - 0.05 * len(relation.stems)
        for relation in _list_joinable(context, parent, neighborhood)
    }


def _limit_extracted(
    context: SearchContext, scores: dict[RelationPath, float], neighborhood: Neighborhood
) -> list[RelationPath]:
    extracted = [relation for relation in scores if relation.extracted]
    extracted.sort(key=lambda relation: (-scores[relation], -neighborhood[relation].size))
    limit = min(max(sum(scores[relation] > 0 for relation in extracted), _MIN_EXTRACTED), _MAX_EXTRACTED)
    return [relation for relation in scores if not relation.extracted] + extracted[: limit * context.breadth]


def select_all_curated(context: SearchContext, parent: Derivation, neighborhood: Neighborhood) -> list[RelationPath]:
    match_relation, covered_tokens = context.matcher.match_relation, parent.covered_tokens
    scores = {
        relation: sum(match.score for match in match_relation(relation) if not covered_tokens >> match.token_index & 1)
        for relation in _list_joinable(context, parent, neighborhood)
    }
    return _limit_extracted(context, scores, neighborhood)


def select_most_similar(context: SearchContext, parent: Derivation, neighborhood: Neighborhood) -> list[RelationPath]:
    overlaps, breadth = _score_overlaps(context, parent, neighborhood), context.breadth
    relations = _limit_extracted(context, overlaps, neighborhood)
    if parent.path or not parent.topic:
        reversals = {each for each in relations if context.question.sharing_tokens and parent.is_reversed_by(each)}
        matched = [relation for relation in relations if overlaps[relation] > 0 or relation in reversals]
        matched.sort(key=lambda relation: -overlaps[relation] - (relation in reversals))
        return matched[: _MAX_LATER_RELATIONS * breadth]
    if len(relations) < 2:
        return relations
    weights = context.weights.dense
    similarity_weight = weights["similarity"] + weights["similarity_gap"] + weights["cosine"] + 1
    similarities = context.matcher.score_pattern(parent.covered_range, relations)
    scores = {
        relation: overlaps[relation]
        + similarity_weight * similarity
        + context.score_cross_features(relation, parent.topic.mask)
        + weights["extracted"] * relation.extracted
        for relation, similarity in zip(relations, similarities, strict=True)
    }
    best = sorted(relations, key=lambda relation: -scores[relation])[: _MAX_FIRST_RELATIONS * breadth]
    return [relation for relation in best if scores[relation] >= scores[best[0]] - _RELATION_MARGIN * breadth]


def has_uncovered_word(context: SearchContext, derivation: Derivation) -> bool:
    return context.question.sum_weights(~derivation.covered_tokens) >= 1


def may_need_another_step(context: SearchContext, derivation: Derivation) -> bool:
    """Even at full coverage, a wh-word can imply a join, and a verb or superlative can apply twice."""
    question, head_tokens = context.question, derivation.head_tokens
    return (
        bool(question.content & ~derivation.covered_tokens or head_tokens & question.verbs & context.linked.type_tokens)
        or any(superlative.mask & head_tokens for superlative in question.superlatives)
        or question.expected_type in ("person", "place", "time", "truth")
    )
