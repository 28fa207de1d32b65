"""Orders the answers of the chosen derivation."""

import math
from collections.abc import Mapping

import numpy as np

from oqa.parser.context import SearchContext
from oqa.ranking.features.surface import extract_surface_features
from oqa.ranking.merging import MergedResult
from oqa.weights import DenseFeatures

INITIAL_ANSWER_WEIGHTS: DenseFeatures = {"answer_probability": 2.0, "support": 0.5, "is_topic": -5.0}
_MAX_RANKED = 16


def rank_answers(
    context: SearchContext, merged: MergedResult, weights: Mapping[str, float]
) -> list[tuple[int, DenseFeatures]]:
    """Return the denotation index and the features of the leading answers, best first."""
    child = merged.best.child
    indexes = np.lexsort((-child.denotation.support, -merged.answer_probabilities.round(3)))[:_MAX_RANKED]
    entities = child.denotation.select(indexes)
    is_topic = entities.is_in(child.topic.entities) if child.topic else np.zeros(len(entities), bool)
    features: list[DenseFeatures] = [
        {"support": math.log1p(support), "is_topic": flag}
        for support, flag in zip(entities.support.tolist(), is_topic.tolist(), strict=True)
    ]
    # All answers from a complete source are equally correct, so only noisy sources need more features.
    if not context.profile.assumes_complete and len(entities) > 1:
        probabilities, surface = (
            merged.answer_probabilities[indexes].tolist(),
            extract_surface_features(context, entities),
        )
        for dense, probability, (surface_features, _) in zip(features, probabilities, surface, strict=True):
            dense |= {"answer_probability": math.log(probability + 1e-3)} | surface_features
    ranked = zip(indexes.tolist(), features, strict=True)
    return sorted(ranked, key=lambda pair: -sum(weights.get(name, 0.0) * value for name, value in pair[1].items()))
