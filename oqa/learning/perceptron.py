"""The averaged latent-variable structured perceptron."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from oqa.index.arrays import Array
from oqa.weights import CROSS_SEPARATOR

_MIN_SPARSE_WEIGHT = 0.025


@dataclass(frozen=True)
class Settings:
    """Dense features fire in every example, so they take smaller steps than sparse ones."""

    dense_rate: float
    sparse_rate: float
    margin: float
    epochs: int
    runs: int = 1
    # A derivation is a positive if its reward is within this fraction of the best.
    slack: float = 0.0


@dataclass(frozen=True)
class Candidates:
    """One question's derivations as the rows of a sparse matrix."""

    columns: Array
    values: Array
    rows: Array
    rewards: Array
    importance: float = 1.0

    def compute_scores(self, weights: Array) -> Array:
        return np.bincount(self.rows, weights[self.columns] * self.values, len(self.rewards))


class Perceptron:
    def __init__(self, initial: Mapping[str, float], settings: Settings) -> None:
        self._initial, self._settings = initial, settings
        self._columns = {name: column for column, name in enumerate(initial)}

    def candidates(
        self, derivations: Sequence[Mapping[str, float]], rewards: Sequence[float], importance: float = 1.0
    ) -> Candidates:
        column_indexes = self._columns
        columns = [
            column_indexes.setdefault(name, len(column_indexes)) for features in derivations for name in features
        ]
        values = [value for features in derivations for value in features.values()]
        rows = np.repeat(np.arange(len(derivations), dtype=np.int16), [len(features) for features in derivations])
        return Candidates(
            np.array(columns, np.int32), np.array(values, np.float32), rows, np.array(rewards), importance
        )

    def fit(self, instances: Sequence[Candidates]) -> dict[str, float]:
        """Always starts from the initial weights. Runs over different shuffles are averaged."""
        settings, names = self._settings, list(self._columns)
        initial_weights = np.zeros(len(names))
        initial_weights[: len(self._initial)] = list(self._initial.values())
        is_sparse = np.array([CROSS_SEPARATOR in name for name in names])
        rates = np.where(is_sparse, settings.sparse_rate, settings.dense_rate)
        learned = np.mean(
            [self._run_epochs(instances, initial_weights, rates, seed) for seed in range(settings.runs)], axis=0
        )
        kept_columns = np.flatnonzero(~is_sparse | (np.abs(learned) >= _MIN_SPARSE_WEIGHT))
        return {names[column]: round(float(learned[column]), 3) for column in kept_columns.tolist()}

    def _run_epochs(self, instances: Sequence[Candidates], initial_weights: Array, rates: Array, seed: int) -> Array:
        weights, step_weighted_sum, steps = initial_weights.copy(), np.zeros(len(initial_weights)), 1
        rng = np.random.default_rng(seed)
        for _ in range(self._settings.epochs):
            for index in rng.permutation(len(instances)).tolist():
                instance = instances[index]
                if (update := self._compute_update(instance, weights)) is not None:
                    updated = np.flatnonzero(update[instance.rows])
                    columns = instance.columns[updated]
                    change = update[instance.rows[updated]] * instance.values[updated] * rates[columns]
                    np.add.at(weights, columns, change)
                    np.add.at(step_weighted_sum, columns, change * steps)
                steps += 1
        averaged: Array = weights - step_weighted_sum / steps
        return averaged

    def _compute_update(self, instance: Candidates, weights: Array) -> Array | None:
        """Return each derivation's coefficient: positive for the best correct one, negative for margin violations."""
        derivation_scores, rewards = instance.compute_scores(weights), instance.rewards
        is_positive = rewards >= rewards.max() * (1 - self._settings.slack)
        target = int(np.where(is_positive, derivation_scores, -np.inf).argmax())
        loss = np.where(is_positive, 0.0, rewards[target] - rewards)
        violations = derivation_scores + self._settings.margin * loss - derivation_scores[target]
        is_violating = (violations > 0) & ~is_positive
        if not is_violating.any():
            return None
        violation_weights = np.where(is_violating, np.exp(violations - violations[is_violating].max()), 0.0)
        update: Array = -violation_weights / violation_weights.sum() * np.sqrt(loss) * instance.importance
        update[target] = -update.sum()
        return update
