"""Learns the weights, calibration and templates for open sources, from real and generated questions."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from tqdm import tqdm

from oqa.kbs.processes import collect_seldom, core_count, process_pool
from oqa.kbs.store import Store
from oqa.learning.examples import Example, read_examples
from oqa.learning.instances import TrainingInstance, build_calibration_instance, build_training_instance
from oqa.learning.trainer import Trainer, split_growing_chunks
from oqa.paraphrase.defaults import questions_by_relation, write_default_templates
from oqa.paraphrase.groups import GroupedQuestion
from oqa.paraphrase.templates import DEFAULTS_FOLDER, Templates
from oqa.ranking.model import Model
from oqa.ranking.semantic_parser import SemanticParser
from oqa.similarity.encoder import Encoder
from oqa.similarity.scorer import Similarity
from oqa.weights import CROSS_SEPARATOR
from training.confidence import fit_world_confidence
from training.question_generator import generate_examples

_MAX_CHUNK_SIZE, _BATCH_SIZE = 2400, 50
_EXTRACTION_FORMS = ("extraction", "typed_extraction")


@dataclass(frozen=True)
class InstanceBatch:
    store: Path
    model: Path
    examples: list[Example]
    sources: tuple[str, ...] = ()


@cache
def _get_parser(store: Path) -> SemanticParser:
    collect_seldom()
    return SemanticParser(Store(store), Similarity(Encoder()), Model())


@cache
def _load_snapshot(store: Path, model: Path) -> None:
    """Load `model`, and the templates in its directory, once in each process."""
    parser = _get_parser(store)
    parser.model = Model.from_bytes(model.read_bytes())
    with parser.index.store.read() as cursor:
        parser.resources = replace(parser.resources, templates=Templates.load(cursor, model.parent))


def _build_wide_instance(parser: SemanticParser, example: Example) -> TrainingInstance:
    """Drop the sparse features of a question that quotes its fact, since its wording is not natural."""
    instance = build_training_instance(parser, example, breadth=2)
    if example.id.startswith(_EXTRACTION_FORMS):
        for features in (features for graded in instance.derivations for features in graded.features):
            for name in [name for name in features if CROSS_SEPARATOR in name]:
                del features[name]
    return instance


def _build_instances(batch: InstanceBatch) -> list[TrainingInstance]:
    _load_snapshot(batch.store, batch.model)
    parser = _get_parser(batch.store)
    predictions = [build_calibration_instance(parser, example, batch.sources) for example in batch.examples]
    # Weights learn from a wide search, and confidence from the search that `ask` makes.
    return [
        calibration_instance
        if batch.sources or example.answers == ()
        else replace(_build_wide_instance(parser, example), prediction=calibration_instance.prediction)
        for example, calibration_instance in zip(batch.examples, predictions, strict=True)
    ]


def _read_real_questions(questions: Path) -> dict[Example, float]:
    """Map each example to its importance. ComQA repeats each question, and its answers come from another source."""
    comqa = {example.id.rpartition("-")[0]: example for example in read_examples(questions / "comqa" / "train.jsonl")}
    return (
        dict.fromkeys(read_examples(questions / "webquestions" / "train.jsonl"), 1.0)
        | dict.fromkeys(read_examples(questions / "trec" / "train.jsonl"), 0.7)
        | dict.fromkeys(comqa.values(), 0.5)
    )


def _group_by_relation(instances: list[TrainingInstance]) -> Iterator[GroupedQuestion]:
    for instance in instances:
        if resolved := instance.resolved:
            yield resolved.relation, resolved.words, resolved.start, resolved.end
            # The relation's words give one more paraphrase.
            plain = ["what", *resolved.relation.split(), "of"]
            yield (
                resolved.relation,
                [*plain, *resolved.words[resolved.start : resolved.end]],
                len(plain),
                len(plain) + resolved.end - resolved.start,
            )


def train_open_world(store: Path, data: Path, work_directory: Path) -> Model:
    """Each question is searched with a model and templates that have not seen it, so its outcome can calibrate."""
    real, synthetic = _read_real_questions(data / "questions"), generate_examples(_get_parser(store))
    importance = real | dict.fromkeys(synthetic, 0.8)
    examples = list(importance)
    random.Random(0).shuffle(examples)
    by_relation = list(questions_by_relation(data / "questions" / "simplequestions" / "train.jsonl.gz"))
    trainer, resolved = Trainer(Model()), list[TrainingInstance]()

    def write_templates(name: str, templates: Path | None = None) -> Path:
        directory = templates or work_directory / name
        directory.mkdir(exist_ok=True)
        write_default_templates(directory, [data / "paraphrases"], [*by_relation, *_group_by_relation(resolved)])
        return directory

    with (
        process_pool(core_count()) as pool,
        tqdm(total=len(examples), desc="Open sources", disable=None) as bar,
    ):

        def build_instances(
            batch: list[Example], directory: Path, sources: tuple[str, ...] = ()
        ) -> Iterator[TrainingInstance]:
            path = directory / f"model-{len(trainer.first_predictions)}-{len(sources)}.gz"
            path.write_bytes(trainer.model.to_bytes())
            jobs = [
                InstanceBatch(store, path, batch[start : start + _BATCH_SIZE], sources)
                for start in range(0, len(batch), _BATCH_SIZE)
            ]
            return (instance for instances in pool.map(_build_instances, jobs) for instance in instances)

        directory = write_templates("start")
        for chunk in split_growing_chunks(len(examples), _MAX_CHUNK_SIZE):
            directory = write_templates(str(chunk.start)) if chunk.start >= _MAX_CHUNK_SIZE // 2 else directory
            for instance in build_instances(examples[chunk], directory):
                trainer.add_instance(instance, importance[instance.example])
                resolved += [replace(instance, derivations=(), prediction=None)] if instance.example in real else []
                bar.update()
            trainer.fit_weights()
            trainer.fit_answer_weights(
                trainer.first_predictions[example] for example in examples[: chunk.stop] if example in real
            )
        # Also calibrate for stores that have only extracted facts.
        extraction_examples = [
            example for example in synthetic if example.id.startswith((*_EXTRACTION_FORMS, "unknown"))
        ]
        extraction_predictions = [
            instance.prediction
            for instance in build_instances(extraction_examples, directory, ("openie", "reverb", "probase", "nell"))
        ]
    held_out = [trainer.first_predictions[example] for example in examples[_MAX_CHUNK_SIZE:]]
    write_templates("", DEFAULTS_FOLDER)
    return fit_world_confidence(trainer.model, "open", [*held_out, *extraction_predictions])
