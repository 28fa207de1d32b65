"""Learns the weights and calibration for closed sources, from model-written stores and questions."""

import json
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from tqdm import tqdm

from oqa.etl.load import load_paths
from oqa.kbs.processes import collect_seldom, core_count, process_pool
from oqa.kbs.store import Store
from oqa.learning.examples import read_examples
from oqa.learning.instances import TrainingInstance, build_calibration_instance, build_training_instance
from oqa.learning.trainer import SETTINGS, Trainer
from oqa.linking.learned_lexicon import LearnedLexicon
from oqa.ranking.model import Model
from oqa.ranking.semantic_parser import SemanticParser
from oqa.similarity.encoder import Encoder
from oqa.similarity.scorer import Similarity
from training.confidence import fit_world_confidence

STORES = Path(__file__).parent / "data" / "stores"


@cache
def _get_similarity() -> Similarity:
    collect_seldom()
    return Similarity(Encoder())


def _build_instances(
    work_directory: Path, model: Model, is_calibration: bool, directory: Path
) -> list[TrainingInstance]:
    store, questions = Store(work_directory / f"{directory.name}.duckdb"), directory / "questions.jsonl"
    parser, examples = SemanticParser(store, _get_similarity(), model), read_examples(questions)
    if is_calibration:
        return [build_calibration_instance(parser, example) for example in examples]
    kinds = [json.loads(line)["kind"] for line in questions.read_text().splitlines()]
    return [
        build_training_instance(parser, example, breadth=2)
        for example, kind in zip(examples, kinds, strict=True)
        if kind != "absent"
    ]


def train_closed_world(work_directory: Path) -> Model:
    """Train only dense features, since sparse ones do not transfer to other schemas."""
    trainer = Trainer(Model(), {**SETTINGS, "closed": replace(SETTINGS["closed"], sparse_rate=0.0, runs=5)})
    directories = sorted(STORES.iterdir())
    for directory in directories:
        load_paths(Store(work_directory / f"{directory.name}.duckdb"), [directory / "data"], progress=False)
    with process_pool(core_count()) as pool:

        def build_instances(is_calibration: bool) -> list[TrainingInstance]:
            by_store = pool.map(partial(_build_instances, work_directory, trainer.model, is_calibration), directories)
            bar = tqdm(by_store, desc="Closed sources", total=len(directories), disable=None)
            return [instance for instances in bar for instance in instances]

        for _ in range(2):
            for instance in build_instances(is_calibration=False):
                trainer.add_instance(instance)
            trainer.fit_weights()
            trainer.model = replace(trainer.model, lexicon=LearnedLexicon())
        predicted = build_instances(is_calibration=True)
    # Count unanswerable questions twice: they are more frequent in use than in these model-written sets.
    unanswerable = [instance for instance in predicted if not instance.example.answers]
    return fit_world_confidence(
        trainer.model, "closed", (instance.prediction for instance in (*predicted, *unanswerable))
    )
