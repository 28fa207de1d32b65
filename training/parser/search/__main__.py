"""Writes WORK_DIR/parser/{wtq,everyday}.pickle. A second run resumes after the last finished store."""

import argparse
import gzip
import json
import pickle
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from training.parser.corpus import ProgramExample, prepare_store, save_examples
from training.parser.search.ranking import search_programs
from training.parser.search.tables import Snapshot, build_views, read_snapshot

_EVERYDAY_DIRECTORY = Path(__file__).parents[2] / "data" / "stores"
_CHECKPOINT_STORE_COUNT = 50


@dataclass(frozen=True)
class QuestionSet:
    name: str
    input_path: Path
    records: list[dict[str, Any]]


def list_wtq_sets(data_directory: Path) -> Iterator[QuestionSet]:
    directory = data_directory / "questions" / "wtq"
    records_by_file: dict[str, list[dict[str, Any]]] = {}
    with gzip.open(directory / "train.jsonl.gz", "rt", encoding="utf-8") as lines:
        for record in map(json.loads, lines):
            record["answers"] = [" ".join(row) for row in record["rows"]]
            records_by_file.setdefault(record["kb"], []).append(record)
    for file_name, records in sorted(records_by_file.items(), key=lambda entry: -len(entry[1])):
        yield QuestionSet(Path(file_name).stem, directory / file_name, records)


def list_everyday_sets() -> Iterator[QuestionSet]:
    for path in sorted(_EVERYDAY_DIRECTORY.glob("*/questions.jsonl")):
        records = list(map(json.loads, path.read_text(encoding="utf-8").splitlines()))
        yield QuestionSet(path.parent.name, path.parent / "data", records)


def search_store(questions: QuestionSet, snapshot: Snapshot, store_path: Path) -> list[ProgramExample]:
    views, examples = build_views(snapshot), []
    for record in questions.records if views else ():
        if record.get("kind") == "absent" and not record["answers"]:
            examples.append(ProgramExample(record["id"], record["question"], store_path, [["unknown"]]))
        elif [answer.lower() for answer in record["answers"]] not in ([], ["yes"], ["no"]):
            programs = search_programs(record["question"], record["answers"], snapshot.schema, views, date.today())
            if programs:
                examples.append(ProgramExample(record["id"], record["question"], store_path, programs))
    return examples


def _load_cached[T](path: Path, compute: Callable[[], T]) -> T:
    """`path` is written atomically, so that an interrupted run leaves no partial file."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary_path = path.with_suffix(".tmp")
        temporary_path.write_bytes(pickle.dumps(compute()))
        temporary_path.replace(path)
    value: T = pickle.loads(path.read_bytes())
    return value


def process_store(corpus_name: str, questions: QuestionSet, work_directory: Path) -> list[ProgramExample]:
    store_path = work_directory / "stores" / corpus_name / f"{questions.name}.duckdb"
    if not prepare_store(questions.input_path, store_path):
        return []
    output_directory, file_name = work_directory / "parser", f"{corpus_name}-{questions.name}.pickle"
    snapshot = _load_cached(output_directory / "snapshots" / file_name, lambda: read_snapshot(store_path))
    _load_cached(output_directory / "schemas" / file_name, lambda: snapshot.schema)
    return _load_cached(
        output_directory / "searched" / file_name, lambda: search_store(questions, snapshot, store_path)
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.parser.search", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the directory that contains questions/wtq")
    parser.add_argument("--work-dir", type=Path, required=True)
    arguments = parser.parse_args()
    corpora = {"everyday": list(list_everyday_sets()), "wtq": list(list_wtq_sets(arguments.data))}
    for corpus_name, question_sets in corpora.items():
        examples: list[ProgramExample] = []
        question_count = 0
        for store_count, questions in enumerate(question_sets, 1):
            examples += process_store(corpus_name, questions, arguments.work_dir)
            question_count += len(questions.records)
            if store_count % _CHECKPOINT_STORE_COUNT == 0 or store_count == len(question_sets):
                save_examples(examples, arguments.work_dir / "parser" / f"{corpus_name}.pickle")
                progress = f"{len(examples)} of {question_count} questions, {time.process_time():.0f} CPU seconds"
                print(f"{corpus_name}: {progress}", flush=True)


if __name__ == "__main__":
    main()
