"""Question-answer pairs, from JSON Lines."""

import gzip
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from oqa.display.values import format_value
from oqa.kbs.decoding import decode_stream
from oqa.kbs.errors import OqaError

_LAYOUT = 'each line should look like {"question": "...", "answers": ["..."]}'


@dataclass(frozen=True)
class Example:
    """Empty `answers` means that nothing qualifies; None, that only a pattern or wrong answers are known.

    `rows` is the whole expected table, in order if `ordered`. It takes precedence, and `answers` is derived from it.
    `spans` are accepted excerpts of a document, with which the first answer is compared by token F1.
    """

    id: str
    question: str
    answers: tuple[str, ...] | None = None
    answer_regex: str | None = None
    answerable: bool = False
    wrong_answers: tuple[str, ...] = ()
    rows: Sequence[Sequence[Any]] | None = field(default=None, hash=False)
    ordered: bool = False
    spans: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.rows is not None:
            texts = tuple(format_value(list(row), is_computed=False) for row in self.rows)
            object.__setattr__(self, "answers", texts)
            object.__setattr__(self, "answer_regex", None)


def read_examples(path: str | Path) -> list[Example]:
    try:
        with (gzip.open if str(path).endswith(".gz") else open)(path, "rb") as file, decode_stream(file) as lines:
            examples = [
                _parse_example(line, f"{path}, line {number}", number)
                for number, line in enumerate(lines, 1)
                if line.strip()
            ]
    except UnicodeDecodeError:
        raise OqaError(f"{path} is not UTF-8 text: save it as UTF-8 JSON Lines.") from None
    except (OSError, EOFError) as error:
        raise OqaError(f"Cannot read {path} ({error}): check the path and that the file is not truncated.") from None
    if not examples:
        raise OqaError(f"{path} holds no questions: {_LAYOUT}.")
    return examples


def _parse_example(line: str, location: str, number: int) -> Example:
    try:
        row = json.loads(line)
    except ValueError:
        raise OqaError(f"{location} is not JSON: {_LAYOUT}.") from None
    if not isinstance(row, dict) or not isinstance(row.get("question"), str):
        raise OqaError(f"{location} has no question: {_LAYOUT}.")
    answers, wrong_answers, pattern = (
        _parse_texts(row.get("answers"), location),
        _parse_texts(row.get("wrong_answers"), location),
        row.get("answer_regex"),
    )
    rows = row.get("rows")
    if rows is not None and not (isinstance(rows, list) and all(isinstance(cells, list) for cells in rows)):
        raise OqaError(f'{location} has invalid "rows": give a list of lists, such as [["North", 320], ["South", 70]].')
    spans = _parse_texts(row.get("spans"), location) or ()
    if answers is None and rows is None and not (pattern or wrong_answers or spans):
        raise OqaError(f"{location} has no answers: {_LAYOUT}.")
    try:
        re.compile(pattern or "")
    except (re.error, TypeError) as error:
        raise OqaError(f"{location} has an invalid answer_regex ({error}): give a valid regular expression.") from None
    return Example(
        str(row.get("id", number)),
        row["question"],
        answers,
        pattern,
        bool(row.get("answerable")),
        wrong_answers or (),
        rows,
        bool(row.get("ordered")),
        spans,
    )


def _parse_texts(value: object, location: str) -> tuple[str, ...] | None:
    if value is None:
        return None
    values = value if isinstance(value, list) else [value]
    if not all(isinstance(answer, str | int | float) for answer in values):
        raise OqaError(f"{location} has an answer that is neither text nor a number: {_LAYOUT}.")
    return tuple(("yes" if answer else "no") if isinstance(answer, bool) else str(answer) for answer in values)
