"""The arithmetic of the linear and logistic models that rank and calibrate results."""

import math
from collections.abc import Mapping


def compute_linear_score(weights: Mapping[str, float], features: Mapping[str, float]) -> float:
    return sum(weights.get(name, 0.0) * value for name, value in features.items())


def compute_probability(log_odds: float) -> float:
    return 0.5 * (1 + math.tanh(log_odds / 2))


def compute_log_odds(probability: float) -> float:
    """`probability` is clipped, so that 0 and 1 give finite values."""
    clipped = min(max(probability, 1e-4), 1 - 1e-4)
    return math.log(clipped / (1 - clipped))
