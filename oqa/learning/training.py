"""Adapts the default model to one store: alternates between searching and fitting."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa
from tqdm import tqdm

from oqa.engine.engine import Engine
from oqa.kbs.errors import OqaError
from oqa.kbs.store import Store
from oqa.learning.examples import Example
from oqa.learning.instances import build_training_instance
from oqa.learning.table_weights import TableWeightTrainer
from oqa.learning.trainer import Trainer, split_growing_chunks
from oqa.ranking.model import STORED_MODEL_NAME, load_default_model
from oqa.similarity.encoder import Encoder

_MAX_CHUNK_SIZE = 1500
_WIDE_SEARCH_BUDGET = 1800
# High enough that training on answerable questions alone does not disable abstention.
_CALIBRATION_REGULARIZATION = 8.0


@dataclass(frozen=True)
class TrainingReport:
    questions: int
    reachable: int
    right_when_new: float
    thresholds: tuple[str, ...]

    def __str__(self) -> str:
        lines = [
            f"Trained on {self.questions:,} questions; some reading gives the right answer to {self.reachable:,}.",
            f"Of the later half, {self.right_when_new:.0%} got a right first answer before they were learned from.",
        ]
        return "\n".join(lines + [f"Learned that {threshold}." for threshold in self.thresholds])


def train(
    store: Store, examples: Sequence[Example], encoder_directory: str | Path | None = None, progress: bool = True
) -> TrainingReport:
    """Starts from the default model each time, and saves the result in the store."""
    examples = list(dict.fromkeys(examples))
    if not examples:
        raise OqaError("There is nothing to train on: give at least one question with its answers.")
    random.Random(0).shuffle(examples)
    engine = Engine(store, Encoder(encoder_directory))
    trainer, table_trainer, parser = Trainer(load_default_model()), TableWeightTrainer(engine), engine.semantic_parser
    # A small training set gets extra passes, within the budget of wide searches.
    repeats = min(2, _WIDE_SEARCH_BUDGET // len(examples))
    batches = [examples[chunk] for chunk in split_growing_chunks(len(examples), _MAX_CHUNK_SIZE)] + [examples] * repeats
    total, searched_count = len(examples) * (2 + repeats), 0
    with tqdm(total=total, desc="Training", unit=" questions", disable=None if progress else True) as bar:
        for batch in batches:
            parser.model = trainer.model
            for example in batch:
                trainer.add_instance(
                    build_training_instance(
                        parser, example, breadth=2 if repeats or searched_count < _WIDE_SEARCH_BUDGET // 3 else 1
                    )
                )
                bar.update()
            searched_count += len(batch)
            trainer.fit_weights()
        parser.model = trainer.model
        for example in examples:
            table_trainer.add_example(example)
            bar.update()
    reachable = sum(trainer.is_reachable(example) or example in table_trainer.reachable for example in examples)
    if not reachable:
        raise OqaError("No reading of any question gives its answers: check that the store has them, spelt the same.")
    second_half = examples[len(examples) // 2 :]
    trainer.fit_calibration(
        (trainer.first_predictions[example] for example in second_half), _CALIBRATION_REGULARIZATION
    )
    trainer.model = replace(trainer.model, table_weights=table_trainer.fit_weights())
    _save_model(store, trainer)
    learned = (
        f'"{threshold.word}" means {threshold.attribute} {threshold.operator} {threshold.value}'
        for threshold in trainer.model.lexicon.thresholds
    )
    return TrainingReport(
        len(examples), reachable, sum(map(trainer.was_correct, second_half)) / len(second_half), tuple(learned)
    )


def _save_model(store: Store, trainer: Trainer) -> None:
    weights = trainer.model.weights
    flat = {
        f"{world}: {name}": weight
        for world in trainer.trained_worlds
        for name, weight in weights[world].to_flat().items()
    }
    with store.write() as connection:
        connection.execute("DELETE FROM oqa.models WHERE name = ?", [STORED_MODEL_NAME])
        connection.execute("INSERT INTO oqa.models VALUES (?, ?)", [STORED_MODEL_NAME, trainer.model.to_bytes()])
        connection.register("learned", pa.table({"feature": list(flat), "weight": list(flat.values())}))
        connection.execute("DELETE FROM oqa.weights; INSERT INTO oqa.weights SELECT feature, weight FROM learned")
