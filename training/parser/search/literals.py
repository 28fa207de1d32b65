"""Finds the numbers and dates of a question, and the rows that a comparison with one selects."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import Any

from oqa.logic.model import Call, Expression, Quantity, Text, Value, Variable
from oqa.parser.neural.grammar import ProgramError
from oqa.parser.neural.literals import Operand
from training.parser.search.cues import Question
from training.parser.search.tables import DATE_KINDS, Column, build_mask, parse_number

OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "contains": operator.contains,
    "starts with": str.startswith,
}
_SECONDS_BY_UNIT = {"s": 1, "min": 60, "h": 3600}
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?)"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?\b"
_LITERAL = re.compile(
    rf"(?i)(?<![\w.,:])(?:(?P<date>(?:{_DAY} (?:of )?)?{_MONTH}\b(?:\.? {_DAY})?(?:,? (?:of )?\d{{4}})?"
    r"|\d+/\d+/\d+|\d{4}-\d\d-\d\d|q[1-4] \d{4}|(?:mon|tues|wednes|thurs|fri|satur|sun)day)"
    r"|(?P<ordinal>first|second|third|fourth|fifth|sixth|seventh|eighth|ninth|tenth|\d+(?:st|nd|rd|th))"
    r"|(?P<word>zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|fifteen|twenty|once|twice|an hour)"
    r"|(?P<number>[$€£]?\d+(?:[,.:]\d+)*[^\W_]*(?: (?:million|billion|thousand|[ap]m))?))\b"
)
_GAP = r"(?: (?!(?:in|on|during|with|and)\b)[^\s\d]+){0,3} \W?$"
_THAN = r"(?: \S+){0,4} th[ae]n"
_MORE = rf"(?:more|greater|higher|larger|bigger|longer|taller|heavier|later|older|newer|slower|worse)(?:{_THAN})"
_LESS = rf"(?:less|fewer|lower|smaller|shorter|lighter|cheaper|earlier|younger|faster|better)(?:{_THAN})"
# An operator, its cue before the literal, and its cue after the literal. The first that matches applies.
_COMPARISON_CUES = [
    (name, re.compile(rf"(?i)\b(?:{prefix}){_GAP}"), re.compile(rf"(?i)(?:%| \w+){{0,2}} ?(?:{suffix})"))
    for name, prefix, suffix in (
        (
            ">=",
            "at least|no (?:less|fewer) than|minimum|since|starting",
            r"(?:or|and) (?:more|above|higher|over|later|greater|after|up|longer|older|worse)|\+|onwards?",
        ),
        (
            "<=",
            "at most|no more than|up to|top|within|until|maximum of|first(?= \\W?$)",
            "(?:or|and) (?:less|fewer|below|lower|under|earlier|before|younger|shorter|better)",
        ),
        (">", rf"{_MORE}|over|above|after|exceed\w*|past|beyond|surpass\w*", "(?!)"),
        ("<", f"{_LESS}|under|below|before|prior|previous", "(?!)"),
    )
]


@dataclass(frozen=True)
class Literal:
    """`kind` is a group name of `_LITERAL`. `operator` is `=` unless the words at `cue_indexes` state another."""

    text: str
    kind: str
    word_indexes: tuple[int, ...]
    operator: str
    cue_indexes: tuple[int, ...]


def find_literals(question: Question) -> list[Literal]:
    literals = []
    for found in _LITERAL.finditer(question.text):
        if not (indexes := question.list_word_indexes(*found.span())):
            continue
        name, cue_indexes = "=", []
        for candidate, prefix, suffix in _COMPARISON_CUES:
            cue = suffix.match(question.text, found.end()) or prefix.search(question.text, 0, found.start())
            if cue:
                name, cue_indexes = candidate, question.list_word_indexes(*cue.span())
                break
        cue_indexes = [index for index in cue_indexes if _is_comparison_word(question, index)]
        text = question.get_span_text(indexes[0], indexes[-1])
        literals.append(Literal(text, str(found.lastgroup), tuple(indexes), name, tuple(cue_indexes)))
    return literals


def _is_comparison_word(question: Question, index: int) -> bool:
    names = ("more", "less", "comparative", "after", "before", "negation", "or", "first")
    return any(index in question.cues[name] for name in names)


def select_rows(question: Question, column: Column, operator_name: str, text: str, other_end: str = "") -> int | None:
    """None if the parser cannot compare `column` with `text`."""
    operand = Operand(Variable("cell"), column.kind, column.schema)
    try:
        return _evaluate_test(question.literals.compare(operand, operator_name, text, other_end), column)
    except ProgramError, ValueError:
        return None


def _evaluate_test(test: Expression, column: Column) -> int:
    assert isinstance(test, Call)
    if test.function == "not":
        return column.present_rows & ~_evaluate_test(test.arguments[0], column)
    subject, *constants = test.arguments
    if test.function == "between":
        low, high = constants
        return _compare_cells(column, subject, ">=", low) & _compare_cells(column, subject, "<=", high)
    if test.function == "in":
        return sum(_compare_cells(column, subject, "=", constant) for constant in constants)
    return _compare_cells(column, subject, test.function, constants[0])


def _compare_cells(column: Column, subject: Expression, operator_name: str, constant: Any) -> int:
    if isinstance(constant, Quantity):
        unit = column.schema.stored.unit if column.schema else None
        if column.kind == "duration" and constant.unit in _SECONDS_BY_UNIT:
            constant = Value(f"PT{float(constant.number) * _SECONDS_BY_UNIT[constant.unit]:g}S")
        elif unit in (None, constant.unit):
            constant = Value(constant.number)
        else:
            raise ProgramError(f"{constant.unit!r} is not converted to {unit!r}")
    compare, text = OPERATORS[operator_name], constant.text.lower()
    function = subject.function if isinstance(subject, Call) else None
    if function == "month":
        return build_mask(cell and compare(int(cell[0][5:7]), int(text)) for cell in column.cells)
    if function == "weekday":
        return build_mask(cell and f"{date.fromisoformat(cell[0][:10]):%A}".lower() == text for cell in column.cells)
    if column.kind in DATE_KINDS:
        if not re.fullmatch(r"\d{4}(-.*)?", text):
            raise ProgramError(f"{text!r} is not a date")
        return build_mask(cell and compare(cell[0][: len(text)].lower(), text) for cell in column.cells)
    if isinstance(constant, Text):
        return build_mask(any(compare(item.lower(), text) for item in cell) for cell in column.cells)
    bound = parse_number(constant.text, column.kind) if column.kind in ("time", "duration") else float(text)
    if bound is None:
        raise ProgramError(f"{text!r} is not a {column.kind}")
    return build_mask(number is not None and compare(number, bound) for number in column.numbers)
