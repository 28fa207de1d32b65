"""Fits a confidence model: one coefficient for each feature, and a hidden layer."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from oqa.index.sources import World
from oqa.learning.instances import PredictionRecord
from oqa.ranking.confidence import INITIAL_CALIBRATION
from oqa.ranking.hidden_layer import HiddenLayer
from oqa.ranking.model import Model
from training.fitting import Adam

_HIDDEN_UNITS, _STEPS, _LEARNING_RATE = 32, 600, 0.015
# L2 penalties: on the distance of the coefficients from their priors, and on the weights of the hidden layer.
_PRIOR_REGULARIZATION, _HIDDEN_REGULARIZATION = 3.0, 20.0


def fit_world_confidence(model: Model, world: World, predictions: Iterable[PredictionRecord | None]) -> Model:
    outcomes = [(record.features, record.is_correct) for record in predictions if record and record.world == world]
    coefficients, hidden_layer = fit_confidence(outcomes, INITIAL_CALIBRATION)
    return replace(
        model,
        calibration=model.calibration | {world: coefficients | {"hidden_layer": 1.0}},
        hidden_layers=model.hidden_layers | {world: hidden_layer},
    )


def fit_confidence(
    outcomes: Sequence[tuple[Mapping[str, float], bool]],
    prior_coefficients: Mapping[str, float],
    sample_weights: Sequence[float] | float = 1.0,
) -> tuple[dict[str, float], HiddenLayer]:
    """Each outcome is the features of a prediction, and whether it was correct."""
    names = sorted({name for features, _ in outcomes for name in features}.union(prior_coefficients) - {"hidden_layer"})
    inputs = np.array([[features.get(name, 0.0) for name in names] for features, _ in outcomes], float)
    labels = np.array([is_correct for _, is_correct in outcomes], float)
    prior, rng = np.array([prior_coefficients.get(name, 0.0) for name in names]), np.random.default_rng(0)
    coefficients, input_weights, output_weights = (
        prior.copy(),
        rng.normal(0, 0.15, (len(names), _HIDDEN_UNITS)),
        rng.normal(0, 0.1, _HIDDEN_UNITS),
    )
    weights = {"coefficients": coefficients, "input": input_weights, "output": output_weights}
    optimizer = Adam(weights, dict.fromkeys(weights, _LEARNING_RATE), decay=0.0, steps=_STEPS)
    for _ in range(_STEPS):
        hidden = np.maximum(inputs @ input_weights, 0)
        probabilities = 0.5 + 0.5 * np.tanh((inputs @ coefficients + hidden @ output_weights) / 2)
        error = (probabilities - labels) * sample_weights
        optimizer.step(
            {
                "coefficients": inputs.T @ error + _PRIOR_REGULARIZATION * (coefficients - prior),
                "input": inputs.T @ (np.outer(error, output_weights) * (hidden > 0))
                + _HIDDEN_REGULARIZATION * input_weights,
                "output": hidden.T @ error + _HIDDEN_REGULARIZATION * output_weights,
            }
        )
    is_active = np.abs(output_weights) > 0.01
    rows = dict(zip(names, input_weights[:, is_active].round(3).tolist(), strict=True))
    hidden_layer = HiddenLayer(rows, output_weights[is_active].round(3).tolist())
    return dict(zip(names, coefficients.round(4).tolist(), strict=True)), hidden_layer
