"""Collects the programs of Spider's questions and of the annotated questions, keeping those that run."""

import json
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import groupby
from pathlib import Path
from typing import Any

import duckdb

from oqa.kbs.errors import OqaError
from oqa.kbs.store import Store
from oqa.learning.scoring import compare_rows
from oqa.logic.syntax import parse_query
from oqa.parser.neural.grammar import Action, Node, ProgramError, build_tree, list_actions
from oqa.parser.neural.linking import link_values, split_words
from oqa.parser.neural.literals import LiteralResolver, MissingValueError
from oqa.parser.neural.schema import Schema
from oqa.parser.neural.translation import translate_program
from oqa.query.executor import Executor
from training.parser.corpus import ProgramExample, prepare_store, read_store_schema
from training.parser.from_forms import convert_form
from training.parser.notation import ANNOTATED_DIRECTORY, AnnotatedStore, parse_program, read_annotated_stores

# The annotated files hold dates up to 2026, so their relative periods are read as of this day.
ANNOTATION_DATE = date(2026, 1, 15)


def make_resolver(question: str, schema: Schema) -> LiteralResolver:
    return LiteralResolver(question, link_values(question, split_words(question), schema), ANNOTATION_DATE)


def run_program(program: Node, schema: Schema, literals: LiteralResolver, executor: Executor) -> list[list[Any]]:
    """The requested cells of each row."""
    columns, rows = executor.fetch_rows(translate_program(program, schema, literals))
    return [[cell for cell, column in zip(row, columns, strict=True) if column.requested] for row in rows]


def collect_spider(
    questions: Sequence[dict[str, Any]], forms_path: Path, store_directory: Path
) -> Iterator[ProgramExample]:
    """A paraphrase gets the same variant of the program as its question."""
    forms = {record["id"]: record for record in map(json.loads, forms_path.read_text(encoding="utf-8").splitlines())}
    for database, group in groupby(sorted(questions, key=lambda each: each["kb"]), lambda each: each["kb"]):
        store_path = store_directory / f"{Path(database).stem}.duckdb"
        if not store_path.exists():
            continue
        schema, executor = read_store_schema(store_path), Executor(Store(store_path))
        for question in (each for each in group if forms[each["id"]]["form"]):
            form, variant = parse_query(forms[question["id"]]["form"]), None
            for field in ("question", "paraphrase"):
                if not (text := question.get(field)) or (field == "paraphrase" and text == question["question"]):
                    continue
                literals = make_resolver(text, schema)
                programs = list(convert_form(form, text, schema, literals))
                if field == "question":
                    variant = _choose_variant(programs, question, schema, literals, executor)
                if variant is not None and variant < len(programs):
                    yield ProgramExample(question["id"], text, store_path, [list_actions(programs[variant])])
        executor.store.close()


def _choose_variant(
    programs: list[Node], question: dict[str, Any], schema: Schema, literals: LiteralResolver, executor: Executor
) -> int | None:
    """The first that gives the gold rows. Gold SQL that does not run as a program is still worth learning from."""
    if "rows" in question and len(programs) > 1:
        for index, program in enumerate(programs):
            try:
                if compare_rows(question["rows"], run_program(program, schema, literals, executor), False):
                    return index
            except ProgramError, OqaError:
                continue
    return 0 if programs else None


def list_annotated_stores() -> list[AnnotatedStore]:
    return [store for path in sorted(ANNOTATED_DIRECTORY.glob("*.txt")) for store in read_annotated_stores(path)]


def prepare_annotated_store(store: AnnotatedStore, store_directory: Path) -> Path | None:
    input_directory = store_directory / store.name
    input_directory.mkdir(parents=True, exist_ok=True)
    for name, text in store.files.items():
        (input_directory / name).write_text(text.strip() + "\n", encoding="utf-8")
    return prepare_store(input_directory, store_directory / f"{store.name}.duckdb")


def collect_annotated(store: AnnotatedStore, store_directory: Path) -> Iterator[ProgramExample | str]:
    """Yields a text for each question that is rejected."""
    if not (store_path := prepare_annotated_store(store, store_directory)):
        yield f"{store.name} does not load"
        return
    schema, executor = read_store_schema(store_path), Executor(Store(store_path))
    headers = {
        table_id: (table.stored.name, [column.stored.header for column in table.columns])
        for table_id, table in schema.tables.items()
    }
    for number, (question, text) in enumerate(store.questions):
        actions: list[Action] = []
        try:
            actions = parse_program(text, headers)
            if actions != ["unknown"]:
                run_program(build_tree(actions), schema, make_resolver(question, schema), executor)
        except MissingValueError:
            pass
        except (ProgramError, OqaError, duckdb.Error) as error:
            yield f"{store.name}: {question} => {text}: {error!r}"
            continue
        yield ProgramExample(f"{store.name}-{number}", question, store_path, [actions])
    executor.store.close()
