"""Parses units in question text."""

import re

from oqa.kbs.units import Unit, find_unit_candidates
from oqa.language.tokens import Token
from oqa.language.words import FUNCTION_WORDS

_MAX_UNIT_WORDS = 3
_UNIT_WORD = re.compile(r"\s*-?([^\s,;:?!()\"]+?)\.?(?=[\s,;:?!()\"]|$)")
_CURRENCY_BEFORE = re.compile(r"(?:\b[A-Z]{1,2})?[^\w\s]\s?$|\b[A-Z]{3}\s$")
_UNIT_LIKE_WORDS = frozenset({"cent", "square", "unit"})
# The names of these units are more often ordinary nouns: `home page`, `college degree`, `snack bar`.
_NOUN_DIMENSIONS = frozenset({"pages", "pieces", "angle", "pressure", "current"})


def is_unit(word: str) -> bool:
    """Whether a lower-case word, out of context, names a unit."""
    units = () if word in FUNCTION_WORDS else find_unit_candidates(word)
    return any(unit.dimension not in _NOUN_DIMENSIONS for unit in units) or word.removesuffix("s") in _UNIT_LIKE_WORDS


def parse_unit_after(tokens: tuple[Token, ...], end: int) -> tuple[tuple[Unit, ...], int]:
    """Return the candidates for the longest unit after `tokens[:end]`, and the index of the token after it."""
    source, offset = tokens[end - 1].source, tokens[end - 1].end
    longest_match: tuple[tuple[Unit, ...], int] = (), end
    phrase: list[str] = []
    while len(phrase) < _MAX_UNIT_WORDS and (match := _UNIT_WORD.match(source, offset)):
        phrase.append("per" if phrase and match[1] == "an" else match[1])
        offset = match.end()
        # `in` is inches only where it cannot be the preposition.
        is_preposition = phrase == ["in"] and tokens[-1].start >= offset
        if not is_preposition and (units := find_unit_candidates(" ".join(phrase))):
            longest_match = units, sum(token.start < offset for token in tokens)
    return longest_match


def parse_currency_before(token: Token) -> tuple[Unit, ...]:
    """`$5`, `US$ 5`, `EUR 5`."""
    match = _CURRENCY_BEFORE.search(token.source, 0, token.start)
    return tuple(unit for unit in find_unit_candidates(match[0]) if unit.is_currency) if match else ()
