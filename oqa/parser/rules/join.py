"""The rule that follows one relation."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from oqa.index.entity_sets import EdgeSet, Neighborhood
from oqa.index.relations import RelationPath
from oqa.kbs.schema import Kind
from oqa.language.tokens import get_first_index
from oqa.linking.alignment import FLOATING, Alignment, align_tokens
from oqa.linking.relation_matcher import MIN_MATCH_SCORE
from oqa.linking.set_expressions import RelationJoin
from oqa.parser.context import SearchContext
from oqa.parser.derivation import Derivation
from oqa.parser.profile import JoinCandidate, merge_vectors
from oqa.weights import DenseFeatures, FeatureVector

# A join with a lower alignment score counts as floating.
_MIN_ANCHORED_SCORE = 0.3
_MAX_FLOATING_JOINS = 2


class _ScoredJoin(NamedTuple):
    score: float
    candidate: JoinCandidate
    features: FeatureVector
    last_join_features: FeatureVector
    last_join_score: float


def apply_join(context: SearchContext, parent: Derivation) -> Iterator[Derivation]:
    if not _can_join(context, parent):
        return
    config, neighborhood = context.profile.beam, context.get_neighborhood(parent.denotation)
    reachable = context.get_peer_neighborhood(parent.denotation) | neighborhood
    relations = config.select_relations(context, parent, reachable)
    joins = sorted(_score_joins(context, parent, neighborhood, relations), key=lambda join: -join.score)
    for join in joins[: config.max_joins_per_derivation * context.breadth]:
        covered_tokens = parent.covered_tokens | join.candidate.alignment.mask
        if not parent.path or context.can_beat_best(parent.score + join.score, covered_tokens):
            yield from _build_children(context, join, reachable[join.candidate.relation])


def _can_join(context: SearchContext, parent: Derivation) -> bool:
    profile = context.profile
    if (
        parent.is_boolean
        or len(parent.path) >= profile.max_path_length
        or len(parent.denotation) > profile.max_join_size
    ):
        return False
    if profile.allows_floating:
        return not (parent.floating_count and parent.path[-1].extracted)
    return not (parent.floating_count or (parent.path and parent.denotation.are_values))


def _score_joins(
    context: SearchContext, parent: Derivation, neighborhood: Neighborhood, relations: list[RelationPath]
) -> Iterator[_ScoredJoin]:
    matcher, slot, extractors = context.matcher, parent.covered_range, context.profile.ranking.join_extractors
    matcher.prepare_words(word for relation in relations for word in relation.content)
    alignments = {relation: found for relation in relations if (found := _list_alignments(context, parent, relation))}
    similarities = matcher.extract_similarity_features(slot, list(alignments))
    for relation, similarity in zip(alignments, similarities, strict=True):
        last_features = FeatureVector(
            similarity | matcher.mined_rules.extract_features(relation, parent.covered_tokens, slot)
        )
        last_score = context.weights.score(last_features)
        for alignment in alignments[relation]:
            candidate = JoinCandidate(parent, relation, alignment, neighborhood.get(relation))
            features = merge_vectors(dict(alignment.features), [extract(context, candidate) for extract in extractors])
            yield _ScoredJoin(
                context.weights.score(features) + last_score, candidate, features, last_features, last_score
            )


def _list_alignments(context: SearchContext, parent: Derivation, relation: RelationPath) -> list[Alignment]:
    question, covered_tokens = context.question, parent.covered_tokens
    alignments = align_tokens(context.matcher, relation, ~covered_tokens, covered_tokens)
    if relation.negated:
        negations = question.negations & ~covered_tokens
        return [_add_tokens(context, each, negations & -negations, {"negated_relation": 1.0}) for each in alignments]
    if (sharing_tokens := question.sharing_tokens & ~covered_tokens) and parent.is_reversed_by(relation):
        alignments.append(Alignment(0, get_first_index(sharing_tokens), {}))
        return [
            _add_tokens(context, each, sharing_tokens, {"shared_value": 1.0, "floating": 0.0}) for each in alignments
        ]
    if context.profile.allows_floating and not relation.is_external:
        can_float = parent.is_literal or (
            parent.floating_count < _MAX_FLOATING_JOINS and not parent.denotation.are_values
        )
        return [*alignments, FLOATING] if covered_tokens and can_float else alignments
    if parent.topic and not parent.path and not relation.is_external:
        return alignments or [FLOATING]
    return [alignment for alignment in alignments if alignment.score >= MIN_MATCH_SCORE]


def _add_tokens(context: SearchContext, alignment: Alignment, mask: int, features: DenseFeatures) -> Alignment:
    coverage = alignment.features.get("coverage", 0.0) + min(1.0, context.question.sum_weights(mask))
    return Alignment(
        alignment.mask | mask, alignment.seed_index, alignment.features | features | {"coverage": coverage}
    )


def _build_children(context: SearchContext, join: _ScoredJoin, edges: EdgeSet) -> Iterator[Derivation]:
    """If the join leads back to the topic, also yield a variant that excludes it."""
    parent, relation, alignment, own_edges = join.candidate
    targets, dense, is_sharing = edges.targets, join.features.dense, "shared_value" in alignment.features
    if targets.kind == Kind.MEDIATOR and len(context.linked.entity_mentions) < 2:
        return
    is_anchored = alignment.score >= _MIN_ANCHORED_SCORE or is_sharing
    head_tokens, floating_count = (alignment.mask, 0) if is_anchored else (0, parent.floating_count + 1)
    # A value such as `teachers` or `red ones` describes the entities that have it.
    if "described_by_value" in dense:
        head_tokens, floating_count = head_tokens | parent.covered_tokens, 0
    # In `Who has a pet?`, the floating join to the person keeps the verb as its head.
    if dense.get("target_class_match", 0.0) >= MIN_MATCH_SCORE:
        head_tokens = parent.head_tokens & context.question.verbs
    spellings = context.index.relations.get_spellings(edges["relation"]) if relation.extracted else ()
    expression = RelationJoin(parent.expression, relation, spellings=spellings)
    child = context.extend(
        parent,
        expression,
        alignment.mask,
        dense,
        join.features.crosses,
        denotation=targets,
        edges=edges,
        is_empty=parent.is_empty or own_edges is None,
        path=(*parent.path, relation),
        head_tokens=head_tokens,
        floating_count=floating_count,
        alignment_score=alignment.score,
        last_join_features=join.last_join_features,
        last_join_score=join.last_join_score,
        repeatable_terms=(*parent.repeatable_terms, relation) if alignment.mask else parent.repeatable_terms,
        is_typed=False,
        is_ranked=False,
        is_temporal=context.are_times(targets, relation),
        uses_external=parent.uses_external or relation.is_external,
    )
    if not (parent.path and parent.topic and (is_topic := targets.is_in(parent.topic.entities)).any()):
        yield child
        return
    if not is_sharing:
        yield child
    if is_sharing or not is_topic.all():
        exclusion_tokens = context.question.exclusion_tokens & ~child.covered_tokens
        exclusion_features = {
            "excludes_topic": 1.0,
            "excludes_topic_reversal": parent.is_reversed_by(relation),
            "excludes_topic_asked": bool(is_sharing or exclusion_tokens),
            "coverage": context.question.sum_weights(exclusion_tokens),
        }
        expression, crosses = (
            replace(expression, excluded=parent.topic.literal),
            ((f"others {relation.label}", ("any",)),),
        )
        yield context.extend(child, expression, exclusion_tokens, exclusion_features, crosses).restrict(~is_topic)
