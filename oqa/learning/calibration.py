"""Fits the confidence model's coefficients by Newton's method."""

from collections.abc import Mapping, Sequence

import numpy as np

from oqa.weights import DenseFeatures

_NEWTON_STEPS = 40


def fit_logistic_regression(
    outcomes: Sequence[tuple[DenseFeatures, bool]], prior: Mapping[str, float], regularization: float
) -> DenseFeatures:
    """The L2 penalty is centered on `prior`, so that a few examples cannot remove the evidence for abstaining."""
    names = sorted({name for features, _ in outcomes for name in features} | set(prior))
    inputs = np.array([[features.get(name, 0.0) for name in names] for features, _ in outcomes], float).reshape(
        -1, len(names)
    )
    labels = np.array([is_correct for _, is_correct in outcomes], float)
    prior_mean = np.array([prior.get(name, 0.0) for name in names])
    penalty = np.array([regularization / 10 if name == "bias" else regularization for name in names])
    weights = prior_mean.copy()
    for _ in range(_NEWTON_STEPS):
        predicted = 1 / (1 + np.exp(-np.clip(inputs @ weights, -30, 30)))
        gradient = inputs.T @ (predicted - labels) + penalty * (weights - prior_mean)
        # The lower bound on the variance limits the step size where the prior is confidently wrong.
        hessian = (inputs.T * np.maximum(predicted * (1 - predicted), 0.05)) @ inputs + np.diag(penalty)
        weights -= np.linalg.solve(hessian, gradient)
    return {name: round(weight, 4) for name, weight in zip(names, weights.tolist(), strict=True)}
