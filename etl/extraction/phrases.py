"""The words that make up an argument."""

import re
from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple

from oqa.etl.extraction.dates import MONTHS
from oqa.etl.extraction.tree import Word

QUOTES = ("``", "''")
PROPER = ("NNP", "NNPS")
_EDGE_PUNCTUATION = frozenset({",", ".", ":", "HYPH", "NFP", "CC", "_SP", *QUOTES})
_BREAKS = frozenset({",", ";", ":", "--", "—", "–", "-"})
_MONTHS = frozenset(MONTHS)
_MONTHS_LOWER = frozenset(month.lower() for month in MONTHS)
_YEAR = re.compile(r"1\d\d\d|20\d\d")
_EXCLUDING = frozenset({"not", "rather", "instead", "never", "except"})
_RANKS = frozenset({"first", "last", "only"})
_BY_INDEX = attrgetter("index")


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


class Fact(NamedTuple):
    """An argument is a run of words, which may still hold pronouns, or text that is final."""

    arg1: list[Word] | str
    rel: str
    arg2: list[Word] | str
    confidence: float


def ordered(words: Iterable[Word]) -> list[Word]:
    """In the order written, without punctuation at either end."""
    run = sorted(words, key=_BY_INDEX)
    while run and run[-1].tag in _EDGE_PUNCTUATION and not run[-1].text[0].isupper():
        run.pop()
    while run and run[0].tag in _EDGE_PUNCTUATION and not run[0].text[0].isupper():
        del run[0]
    return run


def spell(words: Iterable[Word]) -> str:
    text, end = "", -1
    for word in words:
        if word.tag not in QUOTES or word.text.isalnum():
            text += word.text if word.start == end or word.tag == "POS" else " " + word.text
            end = word.end
    return text.strip()


def is_noun(word: Word) -> bool:
    return word.tag.startswith("NN")


def is_date(word: Word) -> bool:
    return word.text in _MONTHS or _YEAR.fullmatch(word.text) is not None


def is_name(word: Word) -> bool:
    return word.tag in PROPER and word.text[0].isupper() and word.text not in _MONTHS


def is_linkable(word: Word) -> bool:
    """Whether the phrase is one that other facts can share: a name, a date or a number."""
    word = named_by(word)
    return word.tag in PROPER or word.tag == "CD"


def named_by(noun: Word) -> Word:
    """The `Ada` of `her daughter Ada`; otherwise the noun itself."""
    if noun.tag == "NN" and noun.dep != "attr":
        for child in noun.children:
            if (
                child.dep == "appos"
                and is_name(child)
                and not (set_off(child) and (child.child("conj") or noun.child("prep")))
            ):
                return child
    return noun


def first_word(word: Word) -> Word:
    while word.children and word.children[0].index < word.index:
        word = word.children[0]
    return word


def set_off(word: Word) -> bool:
    """Whether a comma or a dash parts a modifier from the head that it follows."""
    first = first_word(word)
    return first.text in _BREAKS or any(
        sibling.text in _BREAKS and word.head.index < sibling.index < word.index for sibling in word.head.children
    )


def introduces_examples(preposition: Word) -> bool:
    return preposition.lower == "including" or (
        preposition.lower == "as" and any(child.lower == "such" for child in preposition.children)
    )


def role_words(name: Word) -> list[Word]:
    """The `English chemist` of `the English chemist John Dalton`."""
    before = [child for child in name.children if child.index < name.index and child.dep != "punct"]
    roles = [child for child in before if child.tag in ("NN", "NNS") and child.text.islower()]
    if not roles or roles[-1].dep not in ("compound", "nmod"):
        return []
    return [word for child in before if child.index <= roles[-1].index for word in child.subtree()]


def phrase(head: Word, *, bare: bool = False, whole: bool = False) -> list[Word]:
    """The name that a phrase holds, or else its description."""
    return description(named_by(head), bare=bare, whole=whole)


def description(head: Word, *, bare: bool = False, whole: bool = False) -> list[Word]:
    """One conjunct with the modifiers that say which thing is meant. A name needs none.

    A `bare` phrase also leaves out clauses and all prepositions but `of`; a `whole` one keeps its other conjuncts.
    """
    named = is_name(head) and not any(
        child.tag == "JJS" or child.lower in _RANKS for child in head.children if child.dep == "amod"
    )
    dated = is_date(head) or (head.tag == "CD" and head.has(_MONTHS_LOWER))
    words = [head]
    for child in head.children:
        dep = child.dep
        if dep in ("conj", "cc", "preconj"):
            words += phrase(child, whole=True) if whole and dep == "conj" else [child] if whole else []
        elif child.index < head.index:
            words += [] if named and dep == "advmod" and child.lower not in _EXCLUDING else child.subtree()
        elif dep == "punct":
            words += [child] if whole or dated or child.text not in _BREAKS or child.start == head.end else []
        elif (
            dep in ("case", "nummod")
            or (dated and child.tag == "CD" and dep != "relcl")
            or (dep == "appos" and not set_off(child) and child.tag not in ("DT", "PRP"))
        ):
            words += phrase(child)
        elif dep == "appos" or set_off(child) or introduces_examples(child):
            continue
        elif dep == "prep" and child.lower == "of":
            words += prepositional(child, bare=bare)
        elif not (named or dated or bare):
            words += prepositional(child) if dep == "prep" else child.subtree()
    if named and (role := role_words(head)):
        words = [word for word in words if word not in role]
    return ordered(words)


def prepositional(preposition: Word, *, bare: bool = False) -> list[Word]:
    words = [preposition]
    for child in preposition.children:
        words += phrase(child, bare=bare, whole=True) if child.dep == "pobj" else child.subtree()
    return words


def conjuncts(head: Word, *, alternatives: bool = False) -> list[Word]:
    """The members of `A, B and C`, less any that is ruled out. `A or B` affirms neither, so it stays in one piece."""
    members, joiners = [head], []
    for member in members:
        joiners += member.all("cc")
        members += [child for child in member.children if child.dep == "conj" and not _ruled_out(child)]
    if not alternatives and any(joiner.lower in ("or", "nor") for joiner in joiners):
        return []
    return members


def _ruled_out(conjunct: Word) -> bool:
    head = conjunct.head
    between = (child for child in head.children if head.index < child.index < conjunct.index)
    return conjunct.has(_EXCLUDING) or any(word.lower in _EXCLUDING or word.has(_EXCLUDING) for word in between)


def split(head: Word, *, alternatives: bool = False) -> list[tuple[Word, list[Word]]]:
    """The head and the words of each thing that a phrase lists."""
    members = conjuncts(head, alternatives=alternatives)
    if not members or (len(members) > 1 and head.head.lower == "between"):
        return [(head, phrase(head, whole=True))]
    return [(thing, phrase(thing)) for member in members for thing in _instances(member)]


def _instances(noun: Word) -> list[Word]:
    """What holds of `fruits such as A and B` holds of A and of B."""
    if noun.tag == "NNS" and noun.dep != "attr":
        for child in noun.children:
            if child.dep == "appos" and is_name(child):
                return conjuncts(child) or [noun]
            if child.lower == "as" and introduces_examples(child) and (first := child.child("pobj")):
                return [noun, *conjuncts(first)]
    return [noun]
