"""Matches abbreviated column names: `os`, `dob`, `btls`, `purch`."""

import re

from oqa.kbs.text import lemma
from oqa.language.tokens import Token
from oqa.language.words import get_lemmas

MAX_ABBREVIATION_LENGTH = 6


def is_word(text: str) -> bool:
    """The dictionary lists many short symbols, so a three-letter entry counts only if it has a plural."""
    is_listed = len(text) > 3 or (len(text) == 3 and text in (lemma(f"{text}s"), lemma(f"{text}es")))
    return is_listed and any(lemma(text) in get_lemmas(tag) for tag in ("noun", "verb", "adj"))


def is_abbreviation_of(abbreviation: str, word: str) -> bool:
    """Whether `abbreviation` is a prefix of `word`, or its first letter and most of its consonants."""
    if len(abbreviation) < 2 or len(word) <= len(abbreviation) or word[0] != abbreviation[0]:
        return False
    if word.startswith(abbreviation):
        return len(abbreviation) > 2
    consonants = word[0] + re.sub(r"[aeiou]|(.)(?=\1)", "", word[1:])
    letters = iter(consonants)
    return all(letter in letters for letter in abbreviation) and 2 * len(abbreviation) > len(consonants) + (
        len(abbreviation) == 2
    )


def find_abbreviated_tokens(tokens: tuple[Token, ...], abbreviation: str) -> list[int]:
    """Return the indexes of the tokens that `abbreviation` matches, as an acronym or as a truncation."""
    indexes = []
    for start, token in enumerate(tokens):
        if token.weight < 1 or token.word[0] != abbreviation[0] or len(abbreviation) < 2:
            continue
        phrase = tokens[start : start + len(abbreviation)]
        if "".join(member.word[0] for member in phrase) == abbreviation and all(
            member.weight == 1 or member.word == "of" for member in phrase
        ):
            indexes += [start + offset for offset, member in enumerate(phrase) if member.weight]
        elif not token.is_capitalized and (
            is_abbreviation_of(abbreviation, token.word) or is_abbreviation_of(abbreviation, token.lemma)
        ):
            indexes.append(start)
    return indexes
