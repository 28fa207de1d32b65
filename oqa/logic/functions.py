"""The syntax and English of operators and scalar functions. `oqa.query.relational.functions` has their SQL."""

import sys
from typing import NamedTuple

NOT_PRECEDENCE = 3
COMPARISON_PRECEDENCE = 4
ATOM_PRECEDENCE = 7


class Signature(NamedTuple):
    """`english` is formatted with the arguments. A function, which is written `name(...)`, has `ATOM_PRECEDENCE`."""

    english: str
    min_arguments: int = 1
    max_arguments: int = 1
    precedence: int = ATOM_PRECEDENCE
    negated_english: str | None = None


def _define_comparison(english: str, negated_english: str | None = None) -> Signature:
    return Signature(
        f"{{0}} {english} {{1}}", 2, 2, COMPARISON_PRECEDENCE, negated_english and f"{{0}} {negated_english} {{1}}"
    )


TIME_UNITS = ("years", "months", "weeks", "days", "hours", "minutes", "seconds")
# These also have the forms `x not in ...` and `x is not missing`.
NEGATABLE_OPERATORS = ("in", "between", "like", "is missing")

SIGNATURES: dict[str, Signature] = {
    "or": Signature("{0} or {1}", 2, 2, 1),
    "and": Signature("{0} and {1}", 2, 2, 2),
    "not": Signature("it is false that {0}", 1, 1, NOT_PRECEDENCE),
    "=": _define_comparison("is", "is not"),
    "!=": _define_comparison("is not", "is"),
    "<": _define_comparison("is less than", "is not less than"),
    "<=": _define_comparison("is at most", "is greater than"),
    ">": _define_comparison("is greater than", "is not greater than"),
    ">=": _define_comparison("is at least", "is less than"),
    "contains": _define_comparison("contains", "does not contain"),
    "starts with": _define_comparison("starts with", "does not start with"),
    "ends with": _define_comparison("ends with", "does not end with"),
    "like": _define_comparison("matches the pattern", "does not match the pattern"),
    "in": _define_comparison("is one of", "is not one of")._replace(max_arguments=sys.maxsize),
    "between": Signature("{0} is between {1} and {2}", 3, 3, COMPARISON_PRECEDENCE, "{0} is not between {1} and {2}"),
    "is missing": Signature("{0} is missing", 1, 1, COMPARISON_PRECEDENCE, "{0} is not missing"),
    "+": Signature("{0} plus {1}", 2, 2, 5),
    "-": Signature("{0} minus {1}", 2, 2, 5),
    "*": Signature("{0} times {1}", 2, 2, 6),
    "/": Signature("{0} divided by {1}", 2, 2, 6),
    "abs": Signature("absolute value of {0}"),
    "round": Signature("{0} rounded to {1} decimals", 1, 2),
    "number": Signature("number in {0}"),
    "text": Signature("{0} as text"),
    "length": Signature("length of {0}"),
    "coalesce": Signature("{0} or, if it is missing, {1}", 2, 2),
    "if": Signature("({1} if {0}, else {2})", 3, 3),
    "row": Signature("row number of {0}"),
    "year": Signature("year of {0}"),
    "quarter": Signature("quarter of {0}"),
    "month": Signature("month of {0}"),
    "day": Signature("day of the month of {0}"),
    "weekday": Signature("weekday of {0}"),
    "hour": Signature("hour of {0}"),
    "minute": Signature("minute of {0}"),
    "date": Signature("date of {0}"),
    "year_quarter": Signature("year and quarter of {0}"),
    "year_month": Signature("year and month of {0}"),
    "year_week": Signature("year and week of {0}"),
    **{f"{unit}_between": Signature(f"{unit} from {{0}} to {{1}}", 2, 2) for unit in TIME_UNITS},
}
FUNCTION_NAMES = tuple(name for name, signature in SIGNATURES.items() if signature.precedence == ATOM_PRECEDENCE)
