"""Compares the direction of a program's sorts and comparisons with the direction that the question's words give."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

from oqa.language import words as english
from oqa.language.operators import ComparisonPhrase, Degree, find_comparisons, find_superlatives
from oqa.language.tokens import tokenize
from oqa.parser.neural.grammar import AGGREGATES, Action, ColumnRef, Span
from oqa.parser.neural.mentions import Mentions

_PREFERS_MAXIMUM = {"desc": True, "max": True, "asc": False, "min": False}
_ORDER_WORDS = {"descending": "desc", "decreasing": "desc", "ascending": "asc", "increasing": "asc"}
# Their direction depends on the column: the best rank and the fastest time are the lowest.
_AMBIGUOUS_ADJECTIVES = english.SPEED_ADJECTIVES | {"good", "bad"}


@lru_cache(maxsize=64)
def _find_operators(text: str) -> tuple[list[Degree], list[ComparisonPhrase]]:
    tokens = tokenize(text)
    degrees = [each.degree for each in find_superlatives(tokens) if each.degree.adjective not in _AMBIGUOUS_ADJECTIVES]
    return degrees, list(find_comparisons(tokens))


def match_order_words(actions: Sequence[Action], mentions: Mentions) -> list[bool]:
    """For each `descending` or `ascending` of the question, whether the program sorts that way."""
    return [_ORDER_WORDS[word.plain] in actions for word in mentions.words if word.plain in _ORDER_WORDS]


def match_superlatives(actions: Sequence[Action], mentions: Mentions) -> Iterator[bool]:
    """For each sort or extreme of the program, whether some superlative points the same way."""
    degrees, _ = _find_operators(mentions.question)
    for action, operand in pairwise(actions):
        if (
            degrees
            and action in _PREFERS_MAXIMUM
            and (isinstance(operand, ColumnRef) or operand in ("count", *AGGREGATES))
        ):
            is_temporal = isinstance(operand, ColumnRef) and mentions.schema.get_column(operand).holds_years
            yield any(each.prefers_maximum(is_temporal) == _PREFERS_MAXIMUM[str(action)] for each in degrees)


def match_comparisons(actions: Sequence[Action], mentions: Mentions) -> Iterator[tuple[str, str]]:
    """For each number that both compare with, the program's operator and the question's."""
    _, comparisons = _find_operators(mentions.question)
    bounds = [
        (operator, value)
        for each in comparisons
        if len(each.bounds) == 1 and not each.is_bare_value and (not each.degree or each.degree.is_vague)
        for operator, value in each.bounds
    ]
    actual = ""
    for action in actions:
        if isinstance(action, Span):
            expected = {operator for operator, value in bounds if value == action.text.lstrip("$").replace(",", "")}
            if actual and expected:
                yield actual, actual if actual in expected else min(expected)
            actual = ""
        elif action in ("=", "<", "<=", ">", ">="):
            actual = str(action)
