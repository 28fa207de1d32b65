"""The timed pieces of work. An asker is OQA on a store, or the peer on a folder that holds its index."""

from importlib import import_module
from pathlib import Path
from statistics import median
from typing import Any

import oqa
from speed.harness import command_seconds, seconds
from speed.peers import RerankedSearch

WARM_UP = 20


def call(module: str, function: str, *arguments: object) -> Any:
    """For modules with heavy imports, which would otherwise count in the peak memory of every process."""
    return getattr(import_module(module), function)(*arguments)


def load(store: Path, paths: list[Path], memory_limit: str | None = None) -> float:
    return seconds(oqa.open(store).load, paths, memory_limit=memory_limit)


def count_facts(store: Path) -> int:
    return sum(source.facts for source in oqa.open(store).sources())


def add_thousand(store: Path) -> float:
    """The median of three small loads, after one that pays for the imports."""
    kb, times = oqa.open(store), []
    for turn in range(4):
        rows = [(f"Gadget {turn}-{n}", f"has part {n % 7}", f"Widget {turn}-{n // 3}") for n in range(1000)]
        times.append(seconds(kb.load_rows, rows, source=f"added-{turn}"))
    return median(times[1:])


def mine_rewrites(store: Path, memory_limit: str | None) -> float:
    return seconds(oqa.open(store).mine_rewrites, memory_limit=memory_limit)


def mine_paraphrases(store: Path, paths: list[Path], memory_limit: str | None) -> float:
    return seconds(oqa.open(store).mine_paraphrases, paths, memory_limit=memory_limit)


def question_milliseconds(path: Path, questions: list[str]) -> list[float]:
    """No question is asked twice, so no cache of answers can help."""
    asker = _warmed(path, questions)
    return [1000 * seconds(asker.ask, question) for question in questions[WARM_UP:]]


def batch_seconds(path: Path, questions: list[str]) -> float:
    asker = _warmed(path, questions)
    return seconds(lambda: list(asker.ask_many(questions[WARM_UP:])))


def first_answers(store: Path, questions: list[str]) -> list[list[str]]:
    return [result.texts[:1] for result in oqa.open(store).ask_many(questions)]


def commands_seconds(commands: list[list[object]]) -> list[float]:
    """The first command only warms the file cache."""
    return [command_seconds(*command) for command in commands][1:]


def _warmed(path: Path, questions: list[str]) -> Any:
    asker = RerankedSearch(path) if path.is_dir() else oqa.open(path)
    for question in questions[:WARM_UP]:
        asker.ask(question)
    return asker
