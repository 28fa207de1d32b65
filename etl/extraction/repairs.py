"""Mends the mistakes that spaCy's small pipeline makes most often."""

from functools import cache
from itertools import pairwise
from string import ascii_uppercase
from typing import Any

from oqa.etl.extraction.tree import Word
from oqa.kbs.text import lemma, lemma_table

_LETTERS = frozenset(letter + stop for letter in ascii_uppercase for stop in ("", "."))
_LONGEST_VERBLESS_SENTENCE = 9


@cache
def _lemmas(*parts_of_speech: str) -> frozenset[str]:
    index: Any = lemma_table("index")
    return frozenset(word for part in parts_of_speech for word in index[part])


def is_ordinary(word: str) -> bool:
    """The dictionary lists well-known names among its nouns, but gives them no plural."""
    plurals = (word + "s", word + "es", word[:-1] + "ies")
    return word in _lemmas("adj") or any(lemma(plural) == word for plural in plurals)


def repair(sentence: list[Word]) -> None:
    first = sentence[0]
    if first.dep.startswith("nsubj") and first.tag in ("NN", "JJ") and first.text.istitle() and _is_coined(first):
        first.tag = "NNP"
    if len(sentence) <= _LONGEST_VERBLESS_SENTENCE and sentence[-1].text == ".":
        _find_verb(sentence)
    for before, word in pairwise(sentence):
        if word.dep == "nsubj" and word.tag == "NNP":
            _attach_to_role(word)
        if word.text in _LETTERS and before.tag in ("NN", "NNP") and word.dep != "compound":
            _attach_letter(before, word)
        elif word.dep == "nummod" and before.dep == "prep" and not before.children and before.head is not word:
            # `In 2004 experts met` counts no experts.
            word.move(before, "pobj")
        elif (
            word.tag == "CD"
            and word.head is before.head
            and before.dep == "dobj"
            and not word.children
            and word.dep in ("dobj", "oprd", "dative")
        ):
            word.move(before, "nummod")


def _is_coined(word: Word) -> bool:
    return word.lower not in _lemmas("noun", "adj") and not word.lower.endswith(("one", "body", "thing"))


def _attach_to_role(name: Word) -> None:
    """`The chemist John Dalton wrote` has one subject, not two."""
    role = name.head.child("nsubj")
    if role is not None and role.tag == "NN":
        name.move(role, "appos")


def _attach_letter(noun: Word, letter: Word) -> None:
    """The parser takes the letter of `vitamin C` or `Mary I` for a word in its own right."""
    if letter.head is letter or (letter.text == "I" and noun.tag == "NN"):
        return
    if noun.head is letter or (noun.head is letter.head and letter.dep.startswith("nsubj") and noun.head is not noun):
        noun.move(letter.head, letter.dep)
    elif letter.head is not noun:
        return
    for child in list(letter.children):
        child.move(noun, child.dep)
    letter.move(noun, "nummod")


def _find_verb(sentence: list[Word]) -> None:
    """`Kenya exports tea.` is parsed as one long noun."""
    if any(word.tag.startswith("VB") and word.dep != "compound" for word in sentence):
        return
    for at in range(1, len(sentence) - 2):
        subject, verb = sentence[at - 1], sentence[at]
        agrees = (subject.tag, verb.tag) in (
            ("NNP", "NNS"),
            ("NNP", "VBZ"),
            ("NNS", "NN"),
            ("NNS", "NNS"),
            ("NNPS", "NN"),
        )
        if agrees and verb.text.islower() and lemma(verb.lower) in _lemmas("verb"):
            end = next(
                i
                for i in range(at + 1, len(sentence))
                if not sentence[i].tag.startswith(("NN", "JJ", "CD")) or i == len(sentence) - 1
            )
            if end > at + 1 and all(word.tag.startswith(("NN", "JJ", "DT")) for word in sentence[:at]):
                _make_clause(sentence, at, end)
            return


def _make_clause(sentence: list[Word], at: int, end: int) -> None:
    """Makes the word `at` the verb, and the words from there to `end` its object."""
    verb, subject, thing = sentence[at], sentence[at - 1], sentence[end - 1]
    arcs = dict.fromkeys(sentence[: at - 1], (subject, "compound"))
    arcs |= dict.fromkeys(sentence[at + 1 : end - 1], (thing, "compound"))
    arcs |= {subject: (verb, "nsubj"), thing: (verb, "dobj"), verb: (verb, "ROOT")}
    for word in sentence[end:]:
        stays = word.head is not word and (word.head.index > thing.index or word.dep in ("conj", "cc"))
        arcs[word] = (max(word.head, thing, key=lambda head: head.index), word.dep) if stays else (verb, word.dep)
    verb.tag = "VBZ" if verb.lower.endswith("s") else "VBP"
    for word in sentence:
        word.children = []
    for word in sentence:
        word.head, word.dep = arcs[word]
        if word is not verb:
            word.head.children.append(word)
