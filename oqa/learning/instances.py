"""Turns an example into a training instance, which holds only picklable data."""

from collections.abc import Sequence
from dataclasses import dataclass

from oqa.index.sources import World
from oqa.language.question import parse_question
from oqa.language.tokens import get_first_index, get_last_index
from oqa.learning.examples import Example
from oqa.learning.rewards import compute_reward, is_approximately_correct
from oqa.learning.scoring import grade, is_correct_answer
from oqa.learning.thresholds import ThresholdInterval, find_threshold_intervals
from oqa.parser.context import SearchContext
from oqa.parser.derivation import RootDerivation
from oqa.ranking.answer_order import rank_answers
from oqa.ranking.confidence import select_prediction
from oqa.ranking.previews import preview_answers
from oqa.ranking.semantic_parser import SearchResult, SemanticParser
from oqa.weights import DenseFeatures, sum_features

_MAX_GRADED, _MAX_NEGATIVES, _MAX_POSITIVES = 150, 30, 8
# A closed-world source has the exact answer, so a partly correct derivation is a negative.
_MIN_REWARDS = {"open": 0.3, "closed": 0.99}


@dataclass(frozen=True)
class PredictionRecord:
    """A prediction's confidence features and outcome. `answers` has the same for each of its leading answers."""

    world: World
    features: DenseFeatures
    is_correct: bool
    answers: tuple[tuple[DenseFeatures, bool], ...] = ()


@dataclass(frozen=True)
class GradedDerivations:
    """The derivations of one search, of which at least one is correct."""

    world: World
    features: list[DenseFeatures]
    rewards: list[float]


@dataclass(frozen=True)
class ResolvedQuestion:
    """A question that one relation answers. `words[start:end]` is its topic."""

    relation: str
    words: tuple[str, ...]
    start: int
    end: int


@dataclass(frozen=True)
class TrainingInstance:
    example: Example
    prediction: PredictionRecord | None
    derivations: tuple[GradedDerivations, ...] = ()
    intervals: frozenset[ThresholdInterval] = frozenset()
    resolved: ResolvedQuestion | None = None
    alignments: frozenset[tuple[str, str]] = frozenset()


def build_calibration_instance(
    parser: SemanticParser, example: Example, sources: Sequence[str] = ()
) -> TrainingInstance:
    """Record only the prediction, for the confidence model."""
    searches = parser.parse_question(parse_question(example.question), sources)
    return TrainingInstance(example, _record_prediction(parser, example, searches))


def build_training_instance(parser: SemanticParser, example: Example, breadth: int = 1) -> TrainingInstance:
    searches = parser.parse_question(parse_question(example.question), breadth=breadth)
    graded, intervals, alignments, resolved = [], set[ThresholdInterval](), set[tuple[str, str]](), None
    for search in searches:
        context, roots = search.context, search.derivations[:_MAX_GRADED]
        world, rewards = context.profile.world, _compute_rewards(context, example, roots)
        is_complete = context.profile.assumes_complete
        if is_complete and rewards and rewards[0] < 1:
            intervals |= find_threshold_intervals(context, example, roots)
        if (best_reward := max(rewards, default=0.0)) < _MIN_REWARDS[world]:
            continue
        positives = [index for index, reward in enumerate(rewards) if reward == best_reward][:_MAX_POSITIVES]
        negatives = [index for index, reward in enumerate(rewards) if reward < best_reward][:_MAX_NEGATIVES]
        indexes = sorted([*positives, *negatives])
        features = [sum_features(roots[index].features) for index in indexes]
        graded.append(GradedDerivations(world, features, [rewards[index] for index in indexes]))
        resolved = resolved or _resolve_question(context, roots[positives[0]])
        if is_complete and example.answers:
            alignments |= _find_alignments(context, roots[positives[0]])
    prediction = _record_prediction(parser, example, searches)
    return TrainingInstance(example, prediction, tuple(graded), frozenset(intervals), resolved, frozenset(alignments))


def _compute_rewards(context: SearchContext, example: Example, roots: list[RootDerivation]) -> list[float]:
    rewards: dict[object, float] = {}
    for root in roots:
        if root.result_key not in rewards:
            rewards[root.result_key] = compute_reward(
                context.index, example, root, not context.profile.assumes_complete
            )
    return [rewards[root.result_key] for root in roots]


def _find_alignments(context: SearchContext, root: RootDerivation) -> set[tuple[str, str]]:
    matched_tokens = context.operator_tokens | context.linked.mention_tokens | context.question.negations
    return {(stem, root.child.last_label) for stem in context.get_stems(root.uncovered_tokens & ~matched_tokens)}


def _resolve_question(context: SearchContext, root: RootDerivation) -> ResolvedQuestion | None:
    path, topic_tokens = root.child.path, root.child.topic_tokens
    if len(path) != 1 or not topic_tokens or path[0].extracted:
        return None
    words = tuple(token.word.lstrip("'") for token in context.question.tokens)
    return ResolvedQuestion(path[0].words, words, get_first_index(topic_tokens), get_last_index(topic_tokens) + 1)


def _record_prediction(
    parser: SemanticParser, example: Example, searches: list[SearchResult]
) -> PredictionRecord | None:
    prediction = select_prediction(searches, parser.model)
    if prediction is None or (example.answers is None and not example.answer_regex):
        return None
    context, best, features = prediction.search.context, prediction.merged.best, prediction.features
    world = context.profile.world
    if not best.is_entity_list:
        return PredictionRecord(world, features, grade(example, preview_answers(parser.index, best, 1))[0])
    # From a complete source the whole list must be correct, and otherwise its first answer.
    if context.profile.assumes_complete:
        return PredictionRecord(
            world, features, compute_reward(parser.index, example, best, False) >= _MIN_REWARDS[world]
        )
    ranked = rank_answers(context, prediction.merged, parser.model.answer_weights)
    texts = parser.index.get_texts(best.child.denotation.terms[[index for index, _ in ranked]])
    answers = tuple(
        (dense, is_correct_answer(example, text) or is_approximately_correct(example, text))
        for (_, dense), text in zip(ranked, texts, strict=True)
    )
    return PredictionRecord(world, features, answers[0][1], answers)
