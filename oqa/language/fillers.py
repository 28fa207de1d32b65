"""Detects greetings and filler phrases, which a derivation may leave uncovered."""

import re

from oqa.language import words
from oqa.language.tokens import Token, get_word

_GREETINGS = frozenset("hi hey hello ok okay so well um hmm oh ugh sorry please quick thanks".split())  # noqa: SIM905
_SPEAKERS = frozenset({"i", "we", "my", "our", "just"})
_FILLERS = re.compile(
    r"\b(?:at the moment|at present|these days|nowadays|by the way|out of (?:interest|curiosity)|(?:pull|bring|look) up"
    r"|looking for|trying to|remind me|wondering|thanks|thank you|on (?:file|record))\b",
    re.IGNORECASE,
)
_COMMANDS = frozenset({"list", "show", "give", "tell", "name", "find", "count", "add"})


def count_preamble_tokens(text: str, tokens: tuple[Token, ...]) -> int:
    """Count the tokens that precede the interrogative clause: `Hi, ...`, `I'm away next week, so who ...`."""
    if tokens[0].word not in _GREETINGS | _SPEAKERS:
        return 0
    for index in range(1, len(tokens)):
        if not set(",.;:!–—-").isdisjoint(text[tokens[index - 1].end : tokens[index].start]):
            start = index + (tokens[index].word in ("so", "and", "but", "please"))
            if get_word(tokens, start) in words.WH_WORDS | words.AUXILIARIES | _COMMANDS:
                return start
    return 0


def find_filler_tokens(text: str, tokens: tuple[Token, ...], preamble_length: int) -> int:
    filler_ranges = [range(*match.span()) for match in _FILLERS.finditer(text)]
    return sum(
        1 << index
        for index, token in enumerate(tokens)
        if any(token.start in filler for filler in filler_ranges)
        or (index < preamble_length and not _may_be_condition(token))
    )


def _may_be_condition(token: Token) -> bool:
    is_common_word = token.in_dictionary and token.word.isalpha() and not token.is_capitalized
    return token.word in words.NEGATIONS or not (is_common_word or token.word in _GREETINGS)
