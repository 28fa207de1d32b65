"""Accuracy on questions that each name the files to load: Spider, WikiTableQuestions and the regression cases."""

import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import click

import oqa
from eval.curves import calibration_error
from oqa.learning.examples import Example, read_examples
from oqa.learning.scoring import grade_result
from training.parser.corpus import read_questions


def load_input(path: Path, store_path: Path) -> oqa.KnowledgeBase | None:
    """None if the input is refused. A store of an earlier run is used again."""
    kb = oqa.open(store_path)
    if not store_path.exists():
        store_path.parent.mkdir(parents=True, exist_ok=True)
        try:
            (kb.extract if path.is_dir() and any(path.glob("*.txt")) else kb.load)(path)
        except oqa.OqaError:
            return None
    return kb


def ask_questions(
    questions_path: Path, store_directory: Path
) -> Iterator[tuple[Example, oqa.Result, oqa.Result, float]]:
    """Each question with its result by default and with no abstention, and the seconds that the first took."""
    inputs = {record["id"]: record["kb"] for record in read_questions(questions_path)}
    by_input = defaultdict(list)
    for example in read_examples(questions_path):
        by_input[questions_path.parent / inputs[example.id]].append(example)
    for path, examples in by_input.items():
        kb = load_input(path, store_directory / f"{path.stem}.duckdb")
        for example in examples:
            start = time.perf_counter()
            result = kb.ask(example.question) if kb else oqa.Result(example.question, "unknown")
            seconds = time.perf_counter() - start
            guess = kb.ask(example.question, min_confidence=0) if kb and result.status == "unknown" else result
            yield example, result, guess, seconds
        if kb:
            kb.store.close()


def report_accuracy(title: str, questions_path: Path, store_directory: Path, *, lists_misses: bool = False) -> None:
    outcomes = list(ask_questions(questions_path, store_directory))
    guesses, verdicts = [], []
    for example, result, guess, _ in outcomes:
        is_right = grade_result(example, result)[0]
        guesses.append(grade_result(example, guess)[0])
        verdicts.append("right" if is_right else "unknown" if result.status == "unknown" else "wrong")
        if lists_misses and not is_right:
            click.echo(f"  {verdicts[-1]}: {example.id} {example.question} {guess.texts[:3]} {guess.confidence:.2f}")
    answered = [
        (guess.confidence, right)
        for (_, _, guess, _), right in zip(outcomes, guesses, strict=True)
        if guess.status != "unknown"
    ]
    shares = {
        "right with no abstention": sum(guesses),
        "right": verdicts.count("right"),
        "wrong": verdicts.count("wrong"),
    }
    click.echo(
        f"{title}, {len(outcomes)} questions: "
        + ", ".join(f"{name} {100 * count / len(outcomes):.1f}" for name, count in shares.items())
        + f", ECE {calibration_error(answered):.3f}"
        + f", median {1000 * median(seconds for *_, seconds in outcomes):.0f} ms"
    )
