"""Facts that a noun phrase states: what something is, and what it is an example of."""

from collections.abc import Iterator
from typing import NamedTuple

from oqa.etl.extraction.factuality import NEGATORS, is_nothing
from oqa.etl.extraction.phrases import (
    Fact,
    description,
    first_word,
    introduces_examples,
    is_date,
    is_linkable,
    is_name,
    is_noun,
    named_by,
    ordered,
    phrase,
    role_words,
    set_off,
    spell,
    split,
    word_set,
)
from oqa.etl.extraction.tree import Word
from oqa.kbs.text import IS_A

_KINDS = word_set("kind type sort form species variety")
_SHARES = word_set("part member")
_PLACING = word_set("in at near from to")
_UNREAL = word_set("alleged supposed purported suspected reputed rumoured rumored possible potential would fake so")


class Role(NamedTuple):
    """`the capital of A` or `A's capital`."""

    title: str
    preposition: str
    owners: list[list[Word]]


def description_facts(head: Word, subject: list[Word], copula: str, noun: Word, confidence: float) -> Iterator[Fact]:
    """What follows from `subject` being `noun`."""
    if is_noun(head) and not is_name(named_by(head)) and is_linkable(noun) and (role := role_of(head)):
        # `The capital of A is B` is said of B, and `A's height is 5` of A.
        for owner in role.owners:
            if is_name(noun):
                yield Fact(phrase(noun), f"{copula} {role.title} {role.preposition}", owner, confidence)
            else:
                yield Fact(owner, f"{role.title.removeprefix('the ')} {copula}", phrase(noun), confidence)
    elif role := role_of(noun):
        yield from (
            Fact(subject, f"{copula} {role.title} {role.preposition}", owner, confidence) for owner in role.owners
        )
        if _is_type(noun) and noun.lower not in _SHARES:
            yield Fact(
                subject,
                IS_A,
                _kind_words(noun) if role.preposition != "of" else _without_article(description(noun)),
                confidence,
            )
    elif _is_type(noun):
        yield Fact(
            subject, IS_A, _without_article(description(noun, bare=bool(noun.child("acl", "relcl")))), confidence
        )
    else:
        yield Fact(subject, copula, description(noun), confidence)


def _is_type(noun: Word) -> bool:
    if noun.has(_UNREAL) or noun.tag == "CD":
        return False
    article = noun.child("det", "poss", "nummod")
    if article is not None:
        return article.lower in ("a", "an")
    if noun.dep == "conj":
        return _is_type(noun.head) and not is_name(noun)
    return noun.tag == "NNS"


def _without_article(words: list[Word]) -> list[Word]:
    while len(words) > 1 and (
        words[0].tag in ("DT", "PRP$") or words[0].lower in ("other", "such", "many", "several", "some", "various")
    ):
        words = words[1:]
    if len(words) > 2 and words[0].lower in _KINDS and words[1].lower == "of":
        return _without_article(words[2:])
    return words


def role_of(noun: Word) -> Role | None:
    if is_nothing(noun) or noun.lower in _KINDS or noun.tag == "CD" or noun.has(_UNREAL):
        return None
    before = [word for c in noun.children if c.index < noun.index and c.dep != "poss" for word in c.subtree()]
    title = spell(ordered([*before, noun]))
    title = title[:1].lower() + title[1:] if not is_name(first_word(noun)) else title
    if (owner := noun.child("poss")) and noun.child("prep", "relcl", "acl") is None:
        return Role(f"the {title}", "of", [[word for word in phrase(owner) if word.tag != "POS"]])
    preposition = noun.child("prep")
    target = preposition and preposition.child("pobj")
    if preposition is None or target is None or owner or introduces_examples(preposition):
        return None
    # `a source of iron` relates two things as much as `the capital of A` does.
    general = (
        preposition.lower == "of"
        and noun.dep == "attr"
        and is_noun(target)
        and not target.child("det", "prep", "relcl", "acl")
    )
    if general or is_name(named_by(target)):
        return Role(title, preposition.lower, [words for _, words in split(target)])
    return None


def noun_facts(sentence: list[Word]) -> Iterator[Fact]:
    """`The alleged thief Smith` does not make Smith a thief."""
    for fact in _find_noun_facts(sentence):
        if fact.rel != IS_A or isinstance(fact.arg2, str) or _UNREAL.isdisjoint(word.lower for word in fact.arg2):
            yield fact


def _find_noun_facts(sentence: list[Word]) -> Iterator[Fact]:
    for word in sentence:
        if word.dep == "appos":
            yield from _apposition(word.head, word)
        elif word.dep == "prep" and introduces_examples(word):
            yield from _examples(word)
        elif word.dep == "conj" and word.tag == "NNS" and any(child.lower == "other" for child in word.children):
            yield from _others(word)
        elif word.dep != "compound" and is_name(word) and (role := role_words(word)):
            yield Fact(phrase(word), IS_A, _without_article(ordered(role)), 0.7)


def _apposition(first: Word, second: Word) -> Iterator[Fact]:
    if not (is_noun(first) and is_noun(second)) or is_date(first) or is_date(second) or second.has(NEGATORS):
        return
    if is_name(first) and is_name(second) and second.child("det", "prep", "poss") is None:
        if (
            first.head.lower in _PLACING
            and set_off(second)
            and not (first.child("conj") or second.child("conj", "appos"))
        ):
            yield Fact(phrase(first), "is in", phrase(second), 0.7)
    elif is_name(first):
        for noun, _ in split(second):
            if noun is second or not is_name(noun):
                yield from _described(first, phrase(first), noun)
    elif is_name(second):
        for name, words in split(second):
            if not is_name(name):
                continue
            if first.tag == "NNS":
                yield Fact(words, IS_A, _kind_words(first), 0.7)
            elif set_off(second):
                yield from _described(name, words, first)
            elif first.child("poss") and (role := role_of(first)):
                yield from (Fact(words, f"is {role.title} {role.preposition}", owner, 0.75) for owner in role.owners)
            else:
                before = [w for child in first.children if child.index < first.index for w in child.subtree()]
                yield Fact(words, IS_A, _without_article(ordered([*before, first])), 0.75)


def _described(name: Word, words: list[Word], noun: Word) -> Iterator[Fact]:
    return description_facts(name, words, "is", noun, 0.75)


def _examples(preposition: Word) -> Iterator[Fact]:
    """`fruits such as A and B`"""
    kind, first = preposition.head, preposition.child("pobj")
    such_as = preposition.lower == "as"
    if first is not None and (kind.tag == "NNS" or (kind.tag == "NN" and such_as)) and not preposition.has(NEGATORS):
        for _, words in split(first, alternatives=True):
            yield Fact(words, IS_A, _kind_words(kind), 0.8 if such_as else 0.65)


def _others(kind: Word) -> Iterator[Fact]:
    """`A, B and other fruits`"""
    member = kind
    while member.dep == "conj" and is_noun(member := member.head):
        yield Fact(phrase(member), IS_A, _kind_words(kind), 0.7)


def _kind_words(kind: Word) -> list[Word]:
    return _without_article([word for word in description(kind, bare=True) if word.dep != "nummod"])
