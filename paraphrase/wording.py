"""The one form in which questions and templates are compared."""

import re
from collections.abc import Sequence
from functools import lru_cache

from oqa.kbs.text import ARTICLES, AUXILIARIES, PREPOSITIONS, lemma, plain

SLOT = "_"
QUESTION_WORDS = frozenset({"what", "who", "when", "where", "why", "how", "whose"})
FUNCTION_WORDS = (
    QUESTION_WORDS
    | AUXILIARIES
    | PREPOSITIONS
    | frozenset(
        "and or but if so than then that this these those there i me my you your he him his she her it its we our "  # noqa: SIM905
        "they them their some any all many much may might must not no get up out".split()
    )
)

_UNSPOKEN = ARTICLES | {"be", "s"}
_SAME_WORD = {"which": "what", "whats": "what", "whom": "who", "whos": "who", "wheres": "where", "whens": "when"}
_WRITTEN_SLOT = re.compile(r"(?<![^\W_])(?:_+|\$y)(?![^\W_])")


@lru_cache(maxsize=1 << 16)
def template_word(plain_word: str) -> str:
    """Empty for a word that templates leave out."""
    # Twice, since some corpora come lemmatised and a lemma can have a lemma: founded, found, find.
    word = lemma(lemma(plain_word))
    word = word if word.isalnum() else plain_word
    return "" if word in _UNSPOKEN else _SAME_WORD.get(word, word)


def template_words(plain_words: Sequence[str]) -> list[str]:
    """`do` is kept only at the end, where it is the main verb."""
    words = [word for word in map(template_word, plain_words) if word]
    return [word for word in words[:-1] if word != "do"] + words[-1:]


def template_of(plain_words: Sequence[str], start: int, end: int) -> str:
    return " ".join(template_words([*plain_words[:start], SLOT, *plain_words[end:]]))


def read_template(text: str) -> str | None:
    """A template as a person writes it, with `_` or `$y` for the slot. None unless it has one slot."""
    sides = [plain(side).split() for side in _WRITTEN_SLOT.split(text)]
    return " ".join(template_words([*sides[0], SLOT, *sides[1]])) if len(sides) == 2 else None
