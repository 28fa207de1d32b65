"""Learns words such as `major`, as the bound on an attribute that separates correct answers from incorrect ones."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from oqa.index.arrays import Array
from oqa.index.entity_sets import EntitySet
from oqa.kbs.schema import Kind
from oqa.kbs.values import number_text
from oqa.language.tokens import list_indexes
from oqa.learning.examples import Example
from oqa.learning.scoring import is_correct_answer
from oqa.linking.learned_lexicon import Threshold
from oqa.logic.model import Operator
from oqa.parser.context import SearchContext
from oqa.parser.derivation import RootDerivation

_MAX_DERIVATIONS, _MAX_SET_SIZE, _MIN_QUESTIONS = 5, 5000, 2


@dataclass(frozen=True)
class ThresholdInterval:
    """For one example, any bound between `low` and `high` selects exactly the correct answers."""

    example_id: str
    word: str
    attribute: str
    operator: Operator
    low: float
    high: float


def find_threshold_intervals(
    context: SearchContext, example: Example, roots: list[RootDerivation]
) -> set[ThresholdInterval]:
    intervals = set()
    for root in roots[:_MAX_DERIVATIONS] if example.answers else ():
        entities = root.child.denotation
        # The candidate word directly precedes a head token.
        word_indexes = list_indexes(root.uncovered_tokens & root.child.head_tokens >> 1)
        if not word_indexes or root.function or root.child.is_empty or len(entities) > _MAX_SET_SIZE:
            continue
        is_correct = np.array([is_correct_answer(example, text) for text in context.index.get_texts(entities.terms)])
        if not is_correct.all() and is_correct.sum() >= len(example.answers or ()):
            intervals |= {
                ThresholdInterval(example.id, context.question.tokens[index].word, *separation)
                for separation in _find_separations(context, entities, is_correct)
                for index in word_indexes
            }
    return intervals


def _find_separations(
    context: SearchContext, entities: EntitySet, is_correct: Array
) -> Iterator[tuple[str, Operator, float, float]]:
    for relation, edges in context.get_neighborhood(entities).items():
        if relation.inverse or edges.targets.kind != Kind.NUMBER:
            continue
        sources, _, values = edges.pairs
        is_positive = is_correct[entities.ids.searchsorted(sources)]
        if is_positive.any() and not is_positive.all():
            positives, negatives = values[is_positive], values[~is_positive]
            if negatives.max() < positives.min():
                yield relation.words, ">", float(negatives.max()), float(positives.min())
            if positives.max() < negatives.min():
                yield relation.words, "<", float(positives.max()), float(negatives.min())


def fit_thresholds(intervals: set[ThresholdInterval]) -> tuple[Threshold, ...]:
    """For each word, attribute and operator, choose the value that is in the intervals of the most examples."""
    groups: dict[tuple[str, str, Operator], list[ThresholdInterval]] = defaultdict(list)
    for interval in intervals:
        groups[interval.word, interval.attribute, interval.operator].append(interval)
    thresholds = []
    for (word, attribute, operator), group in sorted(groups.items()):
        starts = sorted(interval.low for interval in group)
        overlapping = max(
            ([each for each in group if each.low <= start < each.high] for start in starts), key=_count_examples
        )
        if _count_examples(overlapping) >= _MIN_QUESTIONS:
            value = _find_round_number(max(each.low for each in overlapping), min(each.high for each in overlapping))
            thresholds.append(Threshold(word, attribute, operator, number_text(value)))
    return tuple(thresholds)


def _count_examples(intervals: list[ThresholdInterval]) -> int:
    return len({interval.example_id for interval in intervals})


def _find_round_number(low: float, high: float) -> float:
    """Return the number between `low` and `high` with the fewest significant digits."""
    middle = (low + high) / 2
    min_digits = -math.ceil(math.log10(max(abs(low), abs(high))))
    return next((bound for digits in range(min_digits, 12) if low < (bound := round(middle, digits)) < high), middle)
