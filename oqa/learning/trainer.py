"""Accumulates training instances, and fits a model to all of them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from oqa.index.sources import WORLDS, World
from oqa.learning.calibration import fit_logistic_regression
from oqa.learning.examples import Example
from oqa.learning.instances import PredictionRecord, TrainingInstance
from oqa.learning.perceptron import Candidates, Perceptron, Settings
from oqa.learning.thresholds import ThresholdInterval, fit_thresholds
from oqa.linking.learned_lexicon import LearnedLexicon
from oqa.ranking.confidence import INITIAL_CALIBRATION
from oqa.ranking.model import Model
from oqa.weights import Weights

SETTINGS: dict[World, Settings] = {
    "open": Settings(dense_rate=0.03, sparse_rate=0.1, margin=4.0, epochs=6, runs=3, slack=0.1),
    "closed": Settings(dense_rate=0.015, sparse_rate=0.06, margin=1.5, epochs=6, runs=2),
}
_FIRST_CHUNK_SIZE = 150
_MIN_ALIGNMENT_EXAMPLES = 2
_MAX_CONTRASTED_ANSWERS, _ANSWER_WEIGHT_REGULARIZATION = 3, 5.0


class Trainer:
    def __init__(self, initial_model: Model, settings: Mapping[World, Settings] = SETTINGS) -> None:
        self.model = self._initial_model = initial_model
        # The prediction for each example before the model was trained on it.
        self.first_predictions: dict[Example, PredictionRecord | None] = {}
        self._perceptrons = {
            world: Perceptron(initial_model.weights[world].to_flat(), settings[world]) for world in WORLDS
        }
        self._candidates: dict[World, dict[Example, Candidates]] = {world: {} for world in WORLDS}
        self._intervals: set[ThresholdInterval] = set()
        self._alignments: set[tuple[tuple[str, str], Example]] = set()

    @property
    def trained_worlds(self) -> list[World]:
        return [world for world in WORLDS if self._candidates[world]]

    def add_instance(self, instance: TrainingInstance, importance: float = 1.0) -> None:
        """`importance` scales the instance's updates."""
        self.first_predictions.setdefault(instance.example, instance.prediction)
        self._intervals |= instance.intervals
        self._alignments |= {(alignment, instance.example) for alignment in instance.alignments}
        for graded in instance.derivations:
            candidates = self._perceptrons[graded.world].candidates(graded.features, graded.rewards, importance)
            self._candidates[graded.world][instance.example] = candidates

    def is_reachable(self, example: Example) -> bool:
        return any(example in candidates for candidates in self._candidates.values())

    def was_correct(self, example: Example) -> bool:
        prediction = self.first_predictions[example]
        return prediction is not None and prediction.is_correct

    def fit_weights(self) -> None:
        """Also fits the learned lexicon."""
        weights = dict(self.model.weights)
        for world in self.trained_worlds:
            weights[world] = Weights.from_flat(self._perceptrons[world].fit(list(self._candidates[world].values())))
        counts = Counter(alignment for alignment, _ in self._alignments)
        alignments = frozenset(alignment for alignment, count in counts.items() if count >= _MIN_ALIGNMENT_EXAMPLES)
        lexicon = LearnedLexicon(fit_thresholds(self._intervals), alignments)
        self.model = replace(self.model, weights=weights, lexicon=lexicon)

    def fit_calibration(self, predictions: Iterable[PredictionRecord | None], regularization: float) -> None:
        records, calibration = list(filter(None, predictions)), dict(self.model.calibration)
        for world in WORLDS:
            if outcomes := [(record.features, record.is_correct) for record in records if record.world == world]:
                prior = self._initial_model.calibration.get(world, INITIAL_CALIBRATION)
                calibration[world] = fit_logistic_regression(outcomes, prior, regularization)
        self.model = replace(self.model, calibration=calibration)

    def fit_answer_weights(self, predictions: Iterable[PredictionRecord | None]) -> None:
        """Fit a pairwise ranker to the correct and incorrect answers of partly correct predictions."""
        differences = []
        for record in filter(None, predictions):
            positives = [dense for dense, is_correct in record.answers if is_correct][:_MAX_CONTRASTED_ANSWERS]
            for negative in [dense for dense, is_correct in record.answers if not is_correct][:_MAX_CONTRASTED_ANSWERS]:
                differences += [({name: each[name] - negative[name] for name in each}, True) for each in positives]
        if differences:
            prior = self._initial_model.answer_weights
            answer_weights = fit_logistic_regression(differences, prior, _ANSWER_WEIGHT_REGULARIZATION)
            self.model = replace(self.model, answer_weights=answer_weights)


def split_growing_chunks(total: int, max_size: int) -> Iterator[slice]:
    """Chunks double in size, so that most examples are searched with a model trained on many."""
    start = 0
    while start < total:
        end = start + min(max(start, _FIRST_CHUNK_SIZE), max_size)
        yield slice(start, end)
        start = end
