"""Labeled questions about stores that the network was not trained on, with unanswerable ones among them."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import oqa
from oqa.kbs.store import Store
from oqa.kbs.tables.catalog import read_catalog
from oqa.logic.model import LogicalForm
from oqa.parser.neural.grammar import Action, CellValue, ProgramError, build_tree
from oqa.parser.neural.literals import MissingValueError
from oqa.parser.neural.translation import translate_program
from oqa.query.executor import Executor
from training.parser.collect import make_resolver, run_program
from training.parser.corpus import load_examples, prepare_store, read_questions, read_store_schema
from training.parser.dataset import is_held_out

ROOT = Path(__file__).parents[2]

# Of the questions that people wrote, this share is also asked of another store, where it has no answer.
_MISMATCHED_SHARE = 0.06


@dataclass(frozen=True)
class LabeledQuestion:
    """`rows` is None if the store cannot answer."""

    corpus: str
    store_path: Path
    text: str
    rows: list[list[object]] | None
    is_ordered: bool = False
    # Set if the result is empty or 0, which wrong programs give too. Only this form is then right.
    form: LogicalForm | None = None


def list_questions(data: Path, work_directory: Path) -> Iterator[LabeledQuestion]:
    stores, rng = work_directory / "stores", random.Random(0)
    for corpus in ("spider", "wtq"):
        directory, questions = data / "questions" / corpus, []
        for record in read_questions(directory / "dev.jsonl.gz"):
            path = directory / record["kb"]
            if "rows" in record and (store_path := prepare_store(path, stores / corpus / f"{path.stem}.duckdb")):
                questions.append(
                    LabeledQuestion(
                        corpus, store_path, record["question"], record["rows"], record.get("ordered", False)
                    )
                )
        yield from questions
        for question in rng.sample(questions, int(_MISMATCHED_SHARE * len(questions))):
            other = rng.choice([each.store_path for each in questions if each.store_path != question.store_path])
            yield LabeledQuestion("mismatched", other, question.text, None)
    directories = [
        each for each in sorted((ROOT / "training/data/stores").iterdir()) if is_held_out("everyday", each.name)
    ]
    for directory in (*directories, *sorted((ROOT / "eval/tables/dev").iterdir())):
        store_path = prepare_store(directory / "data", stores / "everyday" / f"{directory.name}.duckdb")
        for record in read_questions(directory / "questions.jsonl") if store_path and _has_tables(store_path) else ():
            rows = None if record["kind"] == "absent" else [[each] for each in record["answers"]]
            yield LabeledQuestion("everyday", store_path, record["question"], rows)
    yield from _list_annotated_questions(work_directory)


def _has_tables(store_path: Path) -> bool:
    with Store(store_path).read() as cursor:
        return bool(read_catalog(cursor))


def _list_annotated_questions(work_directory: Path) -> Iterator[LabeledQuestion]:
    examples = load_examples(work_directory / "parser" / "annotated.pickle")
    for store_path, group in groupby(examples, lambda example: example.store_path):
        if not is_held_out("annotated", store_path.stem):
            continue
        schema, executor = read_store_schema(store_path), Executor(Store(store_path))
        for example in group:
            question = LabeledQuestion("annotated", store_path, example.question, None)
            program, literals = build_tree(example.programs[0]), make_resolver(example.question, schema)
            try:
                if program.action != "unknown":
                    rows = run_program(program, schema, literals, executor)
                    form = translate_program(program, schema, literals) if rows in ([], [[0]]) else None
                    question = replace(question, rows=rows, form=form)
            except MissingValueError:
                pass
            except ProgramError, oqa.OqaError:
                continue
            yield question
            misspelled = _add_typo(question.text, example.programs[0])
            if misspelled != question.text and question.rows:
                yield replace(question, corpus="misspelled", text=misspelled)
        executor.store.close()


def _add_typo(question: str, program: list[Action]) -> str:
    """Transposes two letters in the last word of a name, which its other words still confirm."""
    for name in (action.text for action in program if isinstance(action, CellValue)):
        question = question.replace(name, re.sub(r"(?<= )([A-Z][a-z]{2,})([a-z])([a-z])([a-z])$", r"\1\3\2\4", name))
    return question
