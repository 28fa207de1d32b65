"""How well confidence tells right answers from wrong ones."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

Outcomes = Sequence[tuple[float, bool]]
_BINS, _FEWEST_ANSWERS = 10, 10


def calibration_error(outcomes: Outcomes) -> float:
    """The gap between confidence and accuracy, averaged over ten bins of equal width."""
    confidence, right = np.array(outcomes, float).T
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(outcomes))


def draw_precision_recall(curves: Mapping[str, tuple[Outcomes, int]], path: Path) -> None:
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    for name, (outcomes, questions) in curves.items():
        right = np.cumsum([was_right for _, was_right in sorted(outcomes, key=lambda outcome: -outcome[0])])
        precision = right / np.arange(1, len(right) + 1)
        axes.plot(right[_FEWEST_ANSWERS:] / questions, precision[_FEWEST_ANSWERS:], label=name)
    axes.set(xlabel="Recall: right answers among all questions", ylabel="Precision", ylim=(0, 1.02))
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=110)
