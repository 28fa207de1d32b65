"""Trains the Siamese towers with a softmax over competing relations."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax

from oqa.similarity.encoder import DIMENSIONS, Encoder, Floats
from oqa.similarity.siamese import DIRECTED, HIDDEN, TowerInput, pattern_input, relation_input
from oqa.similarity.weights import Arrays
from training.fitting import Adam, quantize_int8
from training.relation_examples import RelationChoice

FEATURES = 12_000
STEPS = 900
INVERSE_TEMPERATURE = 25.0
DROPOUT = 0.45
NEGATIVE_SAMPLE_SIZE = 500
TABLE_RATE = 0.015
DENSE_RATE = 0.0008
DECAY = 0.1
# Regularizes toward the encoder's vector, which is the only signal for an unseen relation.
ANCHOR_WEIGHT = 1.0


class TrainingTask(NamedTuple):
    """Each step draws `draws` of the choices, and `batch` examples from each."""

    choices: list[RelationChoice]
    draws: int
    batch: int
    weight: float


class _TowerInputs:
    def __init__(self, name: str, inputs: list[TowerInput], keys: np.ndarray, encoder: Encoder) -> None:
        self.name = name
        self.plain = encoder.encode([tower_input.text for tower_input in inputs])
        self.inverse = np.array([tower_input.inverse for tower_input in inputs])
        sizes = np.array([len(tower_input.keys) for tower_input in inputs])
        values = np.repeat(sizes**-0.5, sizes).astype(np.float32)
        own = np.concatenate([tower_input.keys for tower_input in inputs])
        known = np.isin(own, keys)
        coordinates = np.repeat(np.arange(len(inputs)), sizes)[known], keys.searchsorted(own[known])
        self.features = sparse.csr_array((values[known], coordinates), (len(inputs), len(keys)))

    def forward(
        self, weights: Arrays, rows: np.ndarray, rng: np.random.Generator
    ) -> tuple[Floats, Callable[[Floats], Arrays]]:
        """The vectors, and the function from their gradient to that of the weights."""
        plain, features = self.plain[rows], self.features[rows]
        features.data *= (rng.random(features.nnz) > DROPOUT) / np.float32(1 - DROPOUT)
        down, up = f"{self.name}_down", f"{self.name}_up"
        hidden = np.tanh(plain @ weights[down] + features @ weights["table"])
        signs = np.ones_like(hidden)
        signs[self.inverse[rows], :DIRECTED] = -1
        unnormalized = plain + (hidden * signs) @ weights[up]
        norms = np.linalg.norm(unnormalized, axis=1, keepdims=True)
        vectors = unnormalized / norms

        def backward(gradient: Floats) -> Arrays:
            gradient = gradient - ANCHOR_WEIGHT / len(rows) * plain
            unnormalized_gradient = (gradient - vectors * (gradient * vectors).sum(axis=1, keepdims=True)) / norms
            preactivation_gradient = (unnormalized_gradient @ weights[up].T) * signs * (1 - hidden * hidden)
            return {
                up: (hidden * signs).T @ unnormalized_gradient,
                down: plain.T @ preactivation_gradient,
                "table": features.T @ preactivation_gradient,
            }

        return vectors, backward


class _Batch(NamedTuple):
    patterns: np.ndarray
    relations: np.ndarray
    targets: np.ndarray
    offsets: Floats
    weight: float


class _Sampler:
    def __init__(self, choice: RelationChoice, pattern_rows: dict, relation_rows: dict) -> None:
        relation_indexes = {relation: number for number, relation in enumerate(choice.relations)}
        self._patterns = np.array([pattern_rows[example.pattern] for example in choice.examples])
        self._relations = np.array([relation_rows[relation] for relation in choice.relations])
        self._positives = [
            [relation_indexes[relation] for relation in example.positives] for example in choice.examples
        ]
        self._inverse_indexes = np.array(
            [relation_indexes[one._replace(inverse=not one.inverse)] for one in choice.relations]
        )

    def sample_batch(self, task: TrainingTask, rng: np.random.Generator) -> _Batch:
        examples = rng.integers(len(self._patterns), size=task.batch)
        positives = [self._positives[example] for example in examples]
        targets = np.array(
            [each[int(offset * len(each))] for each, offset in zip(positives, rng.random(len(positives)), strict=True)]
        )
        share = min(NEGATIVE_SAMPLE_SIZE / len(self._relations), 1)
        is_required = np.zeros(len(self._relations), bool)
        is_required[targets] = is_required[self._inverse_indexes[targets]] = True
        kept = is_required | (rng.random(len(is_required)) < share)
        column = kept.cumsum() - 1
        # The log-probability correction for sampled negatives.
        offsets = np.tile(np.where(is_required[kept], 0, -np.log(share)).astype(np.float32), (len(examples), 1))
        for row, (each, target) in enumerate(zip(positives, targets, strict=True)):
            for other in each:
                if other != target and kept[other]:
                    offsets[row, column[other]] = -np.inf
        weight = task.weight / task.draws / task.batch
        return _Batch(self._patterns[examples], self._relations[kept], column[targets], offsets, weight)


def train_towers(tasks: list[TrainingTask], encoder: Encoder) -> Arrays:
    rng = np.random.default_rng(0)
    choices = [choice for task in tasks for choice in task.choices]
    pattern_rows = _index_items([example.pattern for choice in choices for example in choice.examples])
    relation_rows = _index_items([relation for choice in choices for relation in choice.relations])
    inputs = {one: pattern_input(one) for one in pattern_rows} | {one: relation_input(one) for one in relation_rows}
    keys = _select_frequent_keys(tasks, inputs)
    patterns = _TowerInputs("pattern", [inputs[pattern] for pattern in pattern_rows], keys, encoder)
    relations = _TowerInputs("relation", [inputs[relation] for relation in relation_rows], keys, encoder)
    samplers = [[_Sampler(choice, pattern_rows, relation_rows) for choice in task.choices] for task in tasks]

    down, up = rng.normal(0, 0.2, (DIMENSIONS, HIDDEN)), rng.normal(0, 0.004, (HIDDEN, DIMENSIONS))
    weights = {"table": np.zeros((len(keys), HIDDEN), np.float32)}
    for side in ("pattern", "relation"):
        weights |= {f"{side}_down": down.astype(np.float32), f"{side}_up": up.astype(np.float32)}
    adam = Adam(weights, dict.fromkeys(weights, DENSE_RATE) | {"table": TABLE_RATE}, DECAY, STEPS)
    for _ in range(STEPS):
        batches = [
            own[drawn].sample_batch(task, rng)
            for task, own in zip(tasks, samplers, strict=True)
            for drawn in rng.integers(len(own), size=task.draws)
        ]
        adam.step(_compute_gradients(weights, batches, patterns, relations, rng))
    table, scale = quantize_int8(weights.pop("table"))
    dense = {name: array.astype(np.float16) for name, array in weights.items()}
    return {"keys": keys, "table": table, "table_scale": scale} | dense


def _select_frequent_keys(tasks: list[TrainingTask], inputs: dict) -> np.ndarray:
    uses: Counter = Counter()
    for task in tasks:
        examples = [example for choice in task.choices for example in choice.examples]
        for pattern, positives in examples:
            for key in {*inputs[pattern].keys, *inputs[positives[0]].keys, *inputs[positives[-1]].keys}:
                uses[key] += task.weight / len(examples)
    return np.array(sorted(key for key, _ in uses.most_common(FEATURES)), np.uint32)


def _compute_gradients(
    weights: Arrays, batches: list[_Batch], patterns: _TowerInputs, relations: _TowerInputs, rng: np.random.Generator
) -> Arrays:
    question_side, backpropagate_patterns = patterns.forward(
        weights, np.concatenate([batch.patterns for batch in batches]), rng
    )
    relation_side, backpropagate_relations = relations.forward(
        weights, np.concatenate([batch.relations for batch in batches]), rng
    )
    pattern_gradients, relation_gradients = [], []
    for batch in batches:
        own, question_side = np.split(question_side, [len(batch.patterns)])
        other_vectors, relation_side = np.split(relation_side, [len(batch.relations)])
        error = softmax(INVERSE_TEMPERATURE * own @ other_vectors.T + batch.offsets, axis=1)
        error[np.arange(len(error)), batch.targets] -= 1
        error *= INVERSE_TEMPERATURE * batch.weight
        pattern_gradients.append(error @ other_vectors)
        relation_gradients.append(error.T @ own)
    first, second = (
        backpropagate_patterns(np.concatenate(pattern_gradients)),
        backpropagate_relations(np.concatenate(relation_gradients)),
    )
    return first | second | {"table": first["table"] + second["table"]}


def _index_items(items: list) -> dict:
    return {item: number for number, item in enumerate(dict.fromkeys(items))}
