"""Grades answers against examples, and computes the accuracy metrics."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from itertools import compress
from typing import NamedTuple

from oqa.display.values import format_value
from oqa.kbs.text import ARTICLES
from oqa.learning.examples import Example
from oqa.result_data import ResultColumn, ResultData, Row
from oqa.serialization import serialize_value

_NUMBER = re.compile(r"-?\d[\d,]*(?:\.\d+)?")
_QUANTITY = re.compile(r"[$€£]?(?P<number>[-+]?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?)(?: ?%| [a-z]+)?")
_DATE_FORMATS = ("%B %d, %Y", "%d %B %Y", "%b %d, %Y", "%d %b %Y", "%m/%d/%Y", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S")
_WORD = re.compile(r"[^\W_]+")


@lru_cache(maxsize=1 << 18)
def normalize_answer(answer: str) -> str:
    """Answers are equal whatever their case, accents, punctuation and articles; numbers, to seven digits."""
    if _NUMBER.fullmatch(answer.strip()):
        return format(float(answer.replace(",", "")), ".7g")
    letters = [letter for letter in unicodedata.normalize("NFKD", answer) if not unicodedata.combining(letter)]
    words = _WORD.findall("".join(letters).casefold())
    return " ".join([word for word in words if word not in ARTICLES] or words)


def normalize_row(row: Iterable[object]) -> tuple[str, ...]:
    """Return the row's tokens, sorted, so that the order of the columns and how they split a text do not matter."""
    return tuple(sorted(token for cell in row for token in _tokenize_cell(_get_cell_text(serialize_value(cell)))))


def _get_cell_text(cell: object) -> str:
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    return "" if cell is None else str(cell).strip()


@lru_cache(maxsize=1 << 16)
def _tokenize_cell(text: str) -> tuple[str, ...]:
    """A number loses its unit and keeps 2 decimals, or 2 significant digits below 1. A date becomes ISO 8601."""
    if quantity := _QUANTITY.fullmatch(text):
        number = float(quantity["number"].replace(",", "")) or 0.0
        return (format(number, ".2g" if abs(number) < 1 else ".2f"),)
    for date_format in _DATE_FORMATS if any(map(str.isdigit, text)) else ():
        with suppress(ValueError):
            text = datetime.strptime(text, date_format).isoformat().removesuffix("T00:00:00")
    return tuple(normalize_answer(text).split())


def _normalize_table(rows: Iterable[Iterable[object]]) -> list[tuple[str, ...]]:
    return list(dict.fromkeys(filter(None, map(normalize_row, rows))))


def compute_span_f1(spans: Iterable[str], answer: str) -> float:
    """Return the best token F1 of `answer` against any of `spans`."""
    actual = Counter(normalize_answer(answer).split())
    counts = (Counter(normalize_answer(span).split()) for span in spans)
    return max(2 * (expected & actual).total() / max(expected.total() + actual.total(), 1) for expected in counts)


def is_correct_answer(example: Example, answer: str) -> bool:
    if example.rows is not None:
        return normalize_row([answer]) in _get_gold_rows(example)
    if example.spans:
        return compute_span_f1(example.spans, answer) >= 0.5
    if example.answer_regex:
        return re.search(example.answer_regex, answer, re.IGNORECASE) is not None
    return normalize_answer(answer) in _get_gold_answers(example.answers or ())


@lru_cache(maxsize=64)
def _get_gold_answers(answers: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(normalize_answer, answers))


@lru_cache(maxsize=64)
def _get_gold_rows(example: Example) -> frozenset[tuple[str, ...]]:
    return frozenset(_normalize_table(example.rows or ()))


def grade(example: Example, answers: Sequence[str]) -> tuple[bool, float]:
    """Return whether the first answer is correct, and the F1 of all answers. A table must match whole, in any order."""
    if example.rows is not None:
        is_correct = set(_normalize_table([answer] for answer in answers)) == _get_gold_rows(example)
        return is_correct, float(is_correct)
    if not answers:
        is_correct = not (example.answer_regex or example.answers or example.spans)
        return is_correct, float(is_correct)
    is_first_correct = is_correct_answer(example, answers[0])
    if example.spans:
        return is_first_correct, compute_span_f1(example.spans, answers[0])
    if example.answer_regex:
        return is_first_correct, float(is_first_correct)
    gold, actual = _get_gold_answers(example.answers or ()), set(map(normalize_answer, answers))
    return is_first_correct, 2 * len(gold & actual) / (len(gold) + len(actual))


def grade_result(example: Example, result: ResultData) -> tuple[bool, float]:
    """As `grade`, but a table is compared with the requested columns of `result`, and `example.ordered` applies."""
    if example.rows is None or not result.columns:
        return grade(example, result.texts)
    return grade_rows(example, result.columns, result.rows)


def grade_rows(example: Example, columns: Sequence[ResultColumn], rows: Iterable[Row]) -> tuple[bool, float]:
    requested = [list(compress(row, (column.requested for column in columns))) for row in rows]
    if example.rows is None:
        return grade(example, [format_value(row, is_computed=False) for row in requested])
    is_correct = compare_rows(example.rows, requested, example.ordered)
    return is_correct, float(is_correct)


def compare_rows(expected: Iterable[Iterable[object]], actual: Iterable[Iterable[object]], is_ordered: bool) -> bool:
    expected_rows, actual_rows = _normalize_table(expected), _normalize_table(actual)
    return expected_rows == actual_rows if is_ordered else set(expected_rows) == set(actual_rows)


class _Outcome(NamedTuple):
    is_answered: bool
    claims_none: bool
    is_correct: bool
    f1: float


def compute_metrics(examples: Sequence[Example], results: Iterable[ResultData]) -> list[dict[str, str | float]]:
    """Percentages for all the questions and, if any are marked so, for the answerable ones."""
    outcomes = [
        _Outcome(bool(result.answers), result.status == "none", *grade_result(example, result))
        for example, result in zip(examples, results, strict=True)
    ]
    slices = {"all": outcomes, "answerable": list(compress(outcomes, (example.answerable for example in examples)))}
    return [
        {"slice": name, **_compute_percentages(slice_outcomes)}
        for name, slice_outcomes in slices.items()
        if slice_outcomes
    ]


def _compute_percentages(outcomes: list[_Outcome]) -> dict[str, float]:
    answered = [outcome.is_correct for outcome in outcomes if outcome.is_answered]
    total = len(outcomes)
    fractions = {
        "hits@1": sum(outcome.is_correct for outcome in outcomes) / total,
        "mean_f1": sum(outcome.f1 for outcome in outcomes) / total,
        "exact": sum(outcome.f1 == 1 for outcome in outcomes) / total,
        "answered": len(answered) / total,
        "precision": sum(answered) / (len(answered) or 1),
        "top_f1": 2 * sum(answered) / (len(answered) + total),
        "wrong": sum(not each.is_correct for each in outcomes if each.is_answered or each.claims_none) / total,
    }
    return {"questions": total} | {name: round(100 * fraction, 1) for name, fraction in fractions.items()}
