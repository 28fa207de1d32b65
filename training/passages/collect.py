"""Training instances for the confidence models: questions, with and without the passages that answer them."""

import atexit
import pickle
import random
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path

import oqa
from oqa.kbs.passages.terms import extract_terms
from oqa.learning.examples import Example, read_examples
from oqa.learning.scoring import grade_result
from oqa.passages.answerer import PassageAnswerer
from oqa.passages.candidates import PassageAnalysis, analyze_passages
from oqa.passages.merging import QueryCandidate
from oqa.passages.models import PassageModels
from oqa.similarity.encoder import Encoder

EVAL_DIRECTORY = Path(__file__).parents[2] / "eval"
MANUALS = EVAL_DIRECTORY / "documents" / "dev"


@dataclass(frozen=True)
class PassageInstance:
    group: str
    kb: oqa.KnowledgeBase
    example: Example
    # The numbers of the passages that retrieval must not see.
    excluded: tuple[int, ...] = ()
    # False if another instance has the same question and passages, or the passages are only distractors.
    trains_reader: bool = True


@dataclass(frozen=True)
class Record:
    group: str
    example: Example
    trains_reader: bool
    analysis: PassageAnalysis
    query: QueryCandidate | None
    # Whether the query's result is right, and its F1.
    query_grade: tuple[bool, float]


class DiskCache(dict):
    def __init__(self, path: Path) -> None:
        super().__init__(pickle.loads(path.read_bytes()) if path.exists() else {})
        atexit.register(lambda: path.write_bytes(pickle.dumps(dict(self))))

    def wrap_function[**P, T](self, name: str, function: Callable[P, T]) -> Callable[P, T]:
        def call_cached(*arguments: P.args, **_: P.kwargs) -> T:
            if (key := (name, *arguments)) not in self:
                self[key] = function(*arguments)
            return self[key]

        return call_cached


def create_cached_models(disk_cache: DiskCache) -> PassageModels:
    encoder = Encoder()
    models = PassageModels(encoder, encoder.folder)
    for name in ("embed_text", "score_relevance", "score_tokens"):
        setattr(models, name, disk_cache.wrap_function(name, getattr(models, name)))
    return models


def open_store(path: Path, *inputs: Path, is_extracted: bool = False) -> oqa.KnowledgeBase:
    """A store of an earlier run is used again."""
    kb = oqa.open(path)
    if not path.exists():
        for each in inputs:
            (kb.extract if is_extracted else kb.load)(each)
    return kb


def sample_examples(path: Path, count: int) -> list[Example]:
    """A smaller sample is a prefix of a larger one."""
    examples = read_examples(path)
    random.Random(0).shuffle(examples)
    return examples[:count]


def collect_records(data: Path, work: Path) -> list[Record]:
    disk_cache = DiskCache(work / "models.pickle")
    models = create_cached_models(disk_cache)
    records = []
    for kb, instances in groupby(list_instances(data, work), lambda each: each.kb):
        answerer = PassageAnswerer(kb.store, models, ())
        ask_facts = disk_cache.wrap_function(
            kb.path.name, partial(oqa.open(kb.path, without=["passages"]).ask, min_confidence=0)
        )
        with kb.store.read() as cursor:
            for instance in instances:
                example = instance.example
                analysis = analyze_passages(cursor, answerer.index, models, example.question, instance.excluded)
                # A table that holds the answer would outlive the removal of its passage.
                result = oqa.Result(example.question, "unknown") if instance.excluded else ask_facts(example.question)
                query = answerer.describe_result(result)
                query_grade = grade_result(example, result) if query else (False, 0.0)
                records.append(Record(instance.group, example, instance.trains_reader, analysis, query, query_grade))
    return records


def list_instances(data: Path, work: Path) -> Iterator[PassageInstance]:
    questions = data / "questions"
    manuals = open_store(work / "manuals.duckdb", MANUALS / "data")
    passages = manuals.sql("SELECT passage, text FROM passages").rows()
    for example in read_examples(MANUALS / "questions.jsonl"):
        yield PassageInstance("manuals", manuals, example)
        if pattern := example.answer_regex:
            excluded = tuple(number for number, text in passages if re.search(pattern, text, re.IGNORECASE))
            yield PassageInstance("manuals, paragraph removed", manuals, example, excluded)
    extracted = open_store(work / "extracted.duckdb", MANUALS / "data", is_extracted=True)
    for example in read_examples(MANUALS / "questions.jsonl"):
        yield PassageInstance("manuals, extracted", extracted, example, trains_reader=False)
    for directory in sorted((EVAL_DIRECTORY / "tables" / "dev").iterdir()):
        mixed = open_store(work / f"{directory.name}.duckdb", directory / "data", MANUALS / "data")
        for example in sample_examples(directory / "questions.jsonl", 25):
            yield PassageInstance("tables beside manuals", mixed, example, trains_reader=False)
        for example in sample_examples(MANUALS / "questions.jsonl", 60):
            yield PassageInstance("manuals beside tables", mixed, example, trains_reader=False)
    squad = open_store(work / "squad.duckdb", questions / "squad" / "articles")
    passages = squad.sql("SELECT passage, file, text FROM passages").rows()
    for index, example in enumerate(sample_examples(questions / "squad" / "train.jsonl.gz", 600)):
        yield PassageInstance("squad", squad, example)
        terms = set(extract_terms(example.question))
        matches = [row for row in passages if example.spans[0] in row[2]]
        if matches and index < 250:
            number, file, _ = max(matches, key=lambda row: len(terms.intersection(extract_terms(row[2]))))
            if index % 5 < 3:
                yield PassageInstance("squad, paragraph removed", squad, example, (number,))
            else:
                article = tuple(row[0] for row in passages if row[1] == file)
                yield PassageInstance("squad, article removed", squad, example, article)
    open_kb = open_store(work / "open.duckdb", data / "kb", data / "text" / "wikipedia")
    # The shipped ranker was trained on WebQuestions train, where it is too often right.
    for name, count in (("trec/train", 220), ("webquestions/dev", 200)):
        for example in sample_examples(questions / f"{name}.jsonl", count):
            yield PassageInstance(name.partition("/")[0], open_kb, example)
