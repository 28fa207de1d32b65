"""Questions with their programs, and the cached stores that they are about."""

import json
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xopen import xopen

import oqa
from oqa.kbs.store import Store
from oqa.parser.neural.grammar import Action
from oqa.parser.neural.schema import Schema, read_schema


@dataclass(frozen=True)
class ProgramExample:
    """Several `programs` are those that reach the answer, of which at least one is likely to be right."""

    id: str
    question: str
    store_path: Path
    programs: list[list[Action]]


def read_questions(path: Path) -> list[dict[str, Any]]:
    with xopen(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def prepare_store(input_path: Path, store_path: Path) -> Path | None:
    """Loads a file or a directory, unless an earlier run has. None if the input is refused."""
    if not store_path.exists():
        store_path.parent.mkdir(parents=True, exist_ok=True)
        try:
            oqa.open(store_path).load(input_path)
        except oqa.OqaError:
            return None
    return store_path


def read_store_schema(store_path: Path) -> Schema:
    store = Store(store_path)
    with store.read() as cursor:
        schema = read_schema(cursor)
    store.close()
    return schema


def save_examples(examples: list[ProgramExample], path: Path) -> None:
    path.write_bytes(pickle.dumps(examples))


def load_examples(path: Path) -> list[ProgramExample]:
    return pickle.loads(path.read_bytes())
