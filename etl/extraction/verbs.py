"""Facts that a clause states.

A name, date or number is an argument on its own, so that other facts can join to it. A description keeps what follows
it, so that its meaning is not lost.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from oqa.etl.extraction.attribution import is_reporting_verb
from oqa.etl.extraction.clauses import RELATIVES, Clause
from oqa.etl.extraction.factuality import NEGATORS, is_denied_by_conjunction, is_nothing
from oqa.etl.extraction.nouns import description_facts, role_of
from oqa.etl.extraction.phrases import (
    Fact,
    introduces_examples,
    is_linkable,
    is_noun,
    ordered,
    phrase,
    prepositional,
    set_off,
    spell,
    split,
    word_set,
)
from oqa.etl.extraction.tree import Word
from oqa.kbs.text import lemma

_COPULAS = word_set("is are was were am be 's ’s remains remained") | {"has been", "have been"}
_MILD_ADVERBS = word_set("currently originally primarily mainly actually essentially both")
_NO = word_set("no neither")
_ABSENCES = word_set("without except unlike instead rather despite according")
_PREPOSITIONAL = ("prep", "agent", "dative")
_FULL_FORMS = {"n't": "not", "n’t": "not", "ca": "can", "wo": "will", "'ve": "have", "'ll": "will", "'re": "are"}
_LONGEST_OBJECT_IN_RELATION = 7
_MOST_SUBJECTS = 30


class _Link(NamedTuple):
    preposition: str
    target: Word
    adjunct: Word


def verb_facts(clause: Clause) -> Iterator[Fact]:
    relation = " ".join(_FULL_FORMS.get(word.lower, word.lower) for word in ordered(set(clause.relation)))
    verb = clause.verb
    if verb.tag == "VBN" and verb.dep in ("acl", "advcl") and not verb.child("aux", "auxpass", "dobj"):
        relation = f"is {relation}"
    links = [_Link(*found, adjunct) for adjunct in clause.adjuncts for found in _targets(clause, adjunct)]
    if clause.antecedent is not None and (place := verb.child("advmod")) and place.lower in ("where", "when"):
        links.append(_Link("in", clause.antecedent, place))
    negated = any(word.lower in NEGATORS for word in clause.relation)
    if not negated and is_denied_by_conjunction(verb):
        relation, negated = _negate(verb, relation), True
    # `A bought B, Jones said` says only that Jones said so.
    claim = verb.child("ccomp") if is_reporting_verb(verb) else None
    for head, subject in _subjects(clause):
        if claim is not None and claim.index < verb.index and not clause.objects:
            yield Fact(subject, relation, ordered(claim.subtree()), clause.confidence)
        elif negated or (clause.objects and is_nothing(clause.objects[-1])):
            yield from _denials(clause, subject, relation, links)
        elif clause.objects:
            yield from _transitive(clause, head, subject, relation, links)
        elif relation in _COPULAS and head.child("poss") and (role := role_of(head)):
            # `A's seat is in B` is said of A.
            yield from _intransitive(clause, role.owners[0], f"{role.title.removeprefix('the ')} {relation}", links)
        else:
            yield from _intransitive(clause, subject, relation, links)


def _subjects(clause: Clause) -> list[tuple[Word, list[Word]]]:
    head = clause.subject
    if head.dep in ("csubj", "csubjpass"):
        return [(head, ordered(head.subtree()))]
    subjects = _things(clause, head)
    return subjects if len(subjects) <= _MOST_SUBJECTS else [(head, phrase(head, whole=True))]


def _things(clause: Clause, head: Word) -> list[tuple[Word, list[Word]]]:
    return [(head, phrase(head, bare=True))] if head is clause.antecedent else split(head)


def _targets(clause: Clause, preposition: Word) -> Iterator[tuple[str, Word]]:
    """Each preposition with its object: `out of A`, `from A to B`, `in A and in B`."""
    if preposition.dep not in (*_PREPOSITIONAL, "conj") or preposition.lower in _ABSENCES:
        return
    if preposition.has(NEGATORS) or preposition.has(_ABSENCES) or introduces_examples(preposition):
        return
    target = preposition.child("pobj", "pcomp")
    if target is not None and target.dep == "pcomp" and target.tag != "VBG":
        target = None
    if not preposition.children or (target is not None and target.lower in RELATIVES):
        target = clause.antecedent if clause.antecedent is not clause.subject else None
    alternatives = any(child.lower == "or" for child in preposition.children)
    if target is not None and not is_nothing(target) and not alternatives:
        yield preposition.lower, target
    for child in preposition.all("prep", "conj") if not alternatives else ():
        for text, inner in _targets(clause, child):
            yield text if target or child.dep == "conj" else f"{preposition.lower} {text}", inner


def _words(adjuncts: Iterable[Word], after: Word, parted: bool = True) -> list[Word]:
    runs = (
        ordered(prepositional(adjunct) if adjunct.dep in _PREPOSITIONAL else adjunct.subtree())
        for adjunct in adjuncts
        if adjunct.index > after.index and not (parted and set_off(adjunct))
    )
    return list(dict.fromkeys(word for run in runs for word in run))


def _unlinked(clause: Clause, links: list[_Link]) -> list[Word]:
    linked = {link.adjunct for link in links if is_linkable(link.target)}
    return [adjunct for adjunct in clause.adjuncts if adjunct not in linked]


def _leading_link(clause: Clause, links: list[_Link]) -> _Link | None:
    following = (adjunct for adjunct in clause.adjuncts if adjunct.index > clause.verb.index)
    first = next((adjunct for adjunct in following if not adjunct.lower.endswith("ly")), None)
    return next((link for link in links if link.adjunct is first), None)


def _with_earlier_objects(clause: Clause, relation: str) -> str:
    return " ".join([relation, *(spell(phrase(word, whole=True)) for word in clause.objects[:-1])])


def _denials(clause: Clause, subject: list[Word], relation: str, links: list[_Link]) -> Iterator[Fact]:
    """A denial keeps all its adjuncts: who did not win in 1920 may have won in 1921."""
    if clause.objects:
        relation, target = _with_earlier_objects(clause, relation), clause.objects[-1]
    elif link := _leading_link(clause, links):
        relation, target = f"{relation} {link.preposition}", link.target
    else:
        yield Fact(subject, relation, _words(clause.adjuncts, clause.verb, parted=False), clause.confidence)
        return
    if is_nothing(target) and not target.has(_NO):
        yield Fact(subject, relation, phrase(target, whole=True), clause.confidence)
        return
    if is_nothing(target) and NEGATORS.isdisjoint(relation.split()):
        relation = _negate(clause.verb, relation)
    contrast = any(child.lower == "but" for child in target.children)
    for _, words in split(target, alternatives=True)[: 1 if contrast else None]:
        words = [word for word in words if word.lower not in _NO]
        yield Fact(subject, relation, words + _words(clause.adjuncts, target, parted=False), clause.confidence)


def _negate(verb: Word, relation: str) -> str:
    """`has no moons` is `does not have`, `moons`."""
    first, _, rest = relation.partition(" ")
    if verb.child("aux", "auxpass") or first in _COPULAS:
        return f"{first} not {rest}".strip()
    support = {"VBD": "did not", "VBZ": "does not", "VBP": "do not"}.get(verb.tag)
    return f"{support} {relation.replace(verb.lower, lemma(verb.lower), 1)}" if support else f"not {relation}"


def _transitive(clause: Clause, head: Word, subject: list[Word], relation: str, links: list[_Link]) -> Iterator[Fact]:
    relation, last = _with_earlier_objects(clause, relation), clause.objects[-1]
    tail = _words(_unlinked(clause, links), last)
    copula = " ".join(word for word in relation.split() if word not in _MILD_ADVERBS)
    for member, words in _things(clause, last):
        if (
            copula in _COPULAS
            and (is_noun(member) or member.tag == "CD")
            and not any(child.lower == "or" for child in last.children)
        ):
            yield from description_facts(head, subject, copula, member, clause.confidence)
        else:
            yield Fact(subject, relation, words if is_linkable(member) else words + tail, clause.confidence)
    short = phrase(last, bare=True, whole=True)
    if len(short) <= _LONGEST_OBJECT_IN_RELATION and not _has_open_complement(clause):
        # `stores honey in`, `combs` is worth a fact of its own; after a longer object only a name is.
        wanted = [
            link for link in links if is_linkable(link.target) or (len(short) == 1 and link.target.index > last.index)
        ]
        yield from _link_facts(clause, subject, f"{relation} {spell(short)}", wanted)


def _intransitive(clause: Clause, subject: list[Word], relation: str, links: list[_Link]) -> Iterator[Fact]:
    rest = _unlinked(clause, links)
    if main := _leading_link(clause, links):
        tail = _words(rest, main.target)
        for member, words in _things(clause, main.target):
            arg2 = words if is_linkable(member) else words + [word for word in tail if word not in words]
            yield Fact(subject, f"{relation} {main.preposition}", arg2, clause.confidence)
    elif words := _words(rest, clause.verb, parted=False):
        yield Fact(subject, relation, words, clause.confidence - 0.1)
    elif not links and clause.verb.child("auxpass") and relation.endswith(f" {clause.verb.lower}"):
        yield Fact(subject, relation.rpartition(" ")[0], [clause.verb], clause.confidence - 0.2)
    if not _has_open_complement(clause):
        others = [link for link in links if link is not main and is_linkable(link.target)]
        yield from _link_facts(clause, subject, relation, others)


def _has_open_complement(clause: Clause) -> bool:
    """`decided in 1920` says nothing without what was decided."""
    return any(adjunct.dep in ("xcomp", "ccomp") for adjunct in clause.adjuncts)


def _link_facts(clause: Clause, subject: list[Word], relation: str, links: list[_Link]) -> Iterator[Fact]:
    for link in links:
        for _, words in _things(clause, link.target):
            yield Fact(subject, f"{relation} {link.preposition}", words, clause.confidence - 0.05)
