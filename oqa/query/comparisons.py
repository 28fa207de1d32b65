"""SQL that compares values. Beside a date, a bare year or month stands for its whole span."""

from typing import NamedTuple

from oqa.kbs.errors import OqaError
from oqa.kbs.schema import Kind
from oqa.kbs.values import typed_value
from oqa.logic.model import Operator
from oqa.query.sql import Statement

# A comparison of spans holds only if it holds whatever the exact moments are.
_BETWEEN_SPANS = {
    "<": "{left_end} < {right_start}",
    ">": "{left_start} > {right_end}",
    "<=": "{left_end} <= {right_end}",
    ">=": "{left_start} >= {right_start}",
    "!=": "{left_end} < {right_start} OR {left_start} > {right_end}",
}


class Measure(NamedTuple):
    """SQL expressions."""

    value: str
    kind: str


def compare_to_text(left: Measure, operator: Operator, text: str, statement: Statement) -> str:
    if not (typed := typed_value(text)):
        raise OqaError(f"{text!r} is neither a number such as 2000000 nor a date such as 1990-05-17.")
    right = statement.parameter(typed[1])
    if typed[0] in (Kind.TIME, Kind.DURATION):
        return f"({left.kind} = {typed[0]} AND {left.value} {operator} {right})"
    if typed[0] == Kind.NUMBER:
        condition = f"if({left.kind} = {Kind.DATE}, floor({left.value}), {left.value}) {operator} {right}"
    elif operator == "=":
        # A plain range, since this one may have to test every fact of a relation.
        condition = f"{left.value} BETWEEN {right} AND greatest({right}, {_end(right)} / 1e10)"
    else:
        condition = _compare_spans(left.value, operator, right)
    return f"({condition} AND {left.kind} <= {Kind.DATE})"


def compare_measures(left: Measure, operator: Operator, right: Measure) -> str:
    """Of two stored dates, either may be the coarser, so they are equal unless they differ."""
    spans = _compare_spans(left.value, "!=" if operator == "=" else operator, right.value)
    return (
        f"CASE WHEN {left.kind} != {right.kind} AND greatest({left.kind}, {right.kind}) > {Kind.DATE} THEN NULL "
        f"WHEN {Kind.DATE} IN ({left.kind}, {right.kind}) THEN {'NOT ' * (operator == '=')}{spans} "
        f"ELSE {left.value} {operator} {right.value} END"
    )


def _compare_spans(left: str, operator: Operator, right: str) -> str:
    ends = {"left_start": _start(left), "left_end": _end(left), "right_start": _start(right), "right_end": _end(right)}
    return f"({_BETWEEN_SPANS[operator].format(**ends)})"


def _start(value: str) -> str:
    return _filled(value, year=101_000000, month=1_000000, day=0)


def _end(value: str) -> str:
    return _filled(value, year=1231_235960, month=31_235960, day=235960)


def _filled(value: str, year: int, month: int, day: int) -> str:
    """The digits YYYYMMDDhhmmss.ff of a date value, with those that it leaves out filled in."""
    digits = f"(round({value} * 1e12) / 100)"
    return (
        f"({digits} + CASE WHEN {digits} % 1e10 = 0 THEN {year} WHEN {digits} % 1e8 = 0 THEN {month} "
        f"WHEN {digits} % 1e6 = 0 THEN {day} ELSE 0 END)"
    )
