"""The clauses that a sentence affirms, each with its subject, verbs, objects and adjuncts."""

from collections.abc import Iterator
from dataclasses import dataclass

from oqa.etl.extraction.factuality import (
    NEGATORS,
    is_asserted,
    is_denied_by_conjunction,
    is_nothing,
    shares_auxiliaries,
)
from oqa.etl.extraction.phrases import (
    first_word,
    is_date,
    is_linkable,
    is_name,
    is_noun,
    set_off,
    word_set,
)
from oqa.etl.extraction.tree import Word
from oqa.kbs.text import lemma

RELATIVES = word_set("who whom which that")
# `began to study` entails studying; `wanted to study` does not.
_ENTAILING = word_set("begin start continue manage help go come use serve keep happen force get proceed")
_CONNECTIVES = word_set(
    "also however then thus therefore too so moreover furthermore nevertheless meanwhile indeed instead hence "
    "consequently additionally finally eventually subsequently later now still yet when where why how"
)


@dataclass
class Clause:
    verb: Word
    subject: Word
    relation: list[Word]
    objects: list[Word]
    # Prepositions, adverbs and embedded clauses.
    adjuncts: list[Word]
    confidence: float
    # The noun that a relative pronoun stands for.
    antecedent: Word | None = None


def clauses(sentence: list[Word]) -> Iterator[Clause]:
    for verb in sentence:
        clause = _clause(verb) if verb.tag.startswith("VB") else None
        if clause and is_asserted(verb) and not _has_unattached_negation(sentence, clause):
            yield clause


def _has_unattached_negation(sentence: list[Word], clause: Clause) -> bool:
    """Whether word order negates the verb or the antecedent, although the parse attaches the negator elsewhere."""
    if is_denied_by_conjunction(clause.verb):
        return False
    if clause.verb.dep == "relcl":
        # `Brandt, not Lund, who sold it`
        start = first_word(clause.verb.head).index - sentence[0].index
        if any(word.lower == "not" for word in sentence[max(start - 1, 0) : start + 1]):
            return True
    following = clause.verb
    for word in reversed(sentence[: clause.verb.index - sentence[0].index]):
        if word.lower in NEGATORS:
            return word not in clause.relation and following.lower not in ("only", "just")
        if word.tag != "RB" and word.dep not in ("aux", "auxpass"):
            break
        following = word
    return False


def _subject(verb: Word) -> tuple[Word, Word | None, float] | None:
    """The subject, the noun that the clause describes, and how sure that reading is."""
    own = verb.child("nsubj", "nsubjpass", "csubj", "csubjpass")
    if verb.dep == "relcl" or (verb.dep == "acl" and own is None and verb.tag in ("VBN", "VBG")):
        noun = verb.head
        if verb.child("aux") and any(child.tag == "TO" for child in verb.children):
            return None
        certainty = 0.8 if is_name(noun) or set_off(verb) else 0.6
        if own is not None and own.lower not in RELATIVES:
            return own, noun, certainty
        if noun.dep in ("attr", "appos") and not is_name(noun):
            # What is said of `a firm that makes robots` is said of the firm's name.
            bearer = noun.head if noun.dep == "appos" else noun.head.child("nsubj")
            if bearer is not None and (is_name(bearer) or bearer.tag == "PRP") and not noun.head.has(NEGATORS):
                # A plural describes every conjunct of `A and B are firms that make robots`.
                return bearer, None if noun.tag == "NNS" and bearer.child("conj") else bearer, 0.8
        if certainty < 0.8 and (noun.tag == "NNS" or not is_noun(noun)) and noun.child("det", "poss", "nummod") is None:
            # `animals that eat meat` says nothing about animals at large.
            return None
        return noun, noun, certainty
    if own is not None:
        if own.lower in RELATIVES and own.tag != "DT":
            return _subject(verb.head) if verb.dep == "conj" else None
        return own, None, 0.9 if verb.dep == "ROOT" else 0.8
    participle = verb.dep == "advcl" and verb.tag in ("VBG", "VBN") and verb.child("mark") is None
    if (verb.dep == "conj" or participle) and verb.head.tag.startswith("VB") and (found := _subject(verb.head)):
        return found[0], found[1] if found[1] is found[0] else None, min(found[2], 0.65 if participle else 0.8)
    if verb.child("expl") and (thing := verb.child("attr")):
        return thing, None, 0.6
    return None


def _auxiliaries(verb: Word) -> list[Word]:
    own = [child for child in verb.children if child.dep in ("aux", "auxpass", "neg") and not _is_not_only(child)]
    if not shares_auxiliaries(verb):
        return own
    contrast = any(child.lower == "but" for child in verb.head.children)
    shared = [word for word in _auxiliaries(verb.head) if not (contrast and word.dep == "neg")]
    active = verb.child("dobj") is not None
    return own + [word for word in shared if not (active and word.dep == "auxpass")]


def _is_not_only(word: Word) -> bool:
    return word.dep == "neg" and any(
        s.index == word.index + 1 and s.lower in ("only", "just") for s in word.head.children
    )


def _clause(verb: Word) -> Clause | None:
    if verb.dep in ("aux", "auxpass", "amod", "prep") or (found := _subject(verb)) is None:
        return None
    subject, antecedent, confidence = found
    if is_nothing(subject) or subject.tag in ("WP", "WDT") or any(c.tag == "WP$" for c in subject.children):
        return None
    clause = Clause(verb, subject, _auxiliaries(verb), [], [], confidence, antecedent)
    link: Word | None = verb
    while link is not None:
        link = _gather(clause, link)
    if (
        antecedent is not None
        and antecedent is not subject
        and not clause.objects
        and not verb.child("auxpass", "ccomp")
    ):
        stranded = any(word.dep == "prep" and word.child("pobj") is None for word in clause.adjuncts)
        if not stranded and not any(c.tag == "WRB" or (c.dep == "prep" and c.has(RELATIVES)) for c in verb.children):
            clause.objects.append(antecedent)
    if (
        not clause.objects
        and not clause.adjuncts
        and (partner := verb.child("conj"))
        and partner.index <= verb.index + 2
    ):
        # `wrote and directed X`
        clause.objects = partner.all("dobj")
        clause.adjuncts = partner.all("agent", "prep")
    for word in [*clause.objects, *clause.adjuncts]:
        if word.index > verb.index:
            clause.adjuncts += _misattached(word)
    clause.adjuncts.sort(key=lambda word: word.index)
    _absorb_adjective(clause)
    return clause


def _misattached(word: Word, among_names: bool = True) -> Iterator[Word]:
    """The parser often hangs the `in 1879` of `born in Ulm in 1879` on the name, where it would be lost."""
    named = is_name(word) and word.dep != "attr"
    among_names = among_names and (word.dep == "prep" or word.dep == "agent" or is_linkable(word))
    for child in word.children:
        if child.dep == "prep" and child.lower != "of" and named and (among_names or any(map(is_date, child.children))):
            yield child
        if child.dep in ("prep", "pobj", "appos"):
            yield from _misattached(child, among_names)


def _absorb_adjective(clause: Clause) -> None:
    """`is rich in` is one relation."""
    if len(clause.objects) == 1 and (adjective := clause.objects[0]).dep == "acomp" and adjective.child("conj") is None:
        own = adjective.all("prep")
        if own or any(word.dep == "prep" and word.index == adjective.index + 1 for word in clause.adjuncts):
            before = (word for child in adjective.children if child.index < adjective.index for word in child.subtree())
            clause.relation += [adjective, *before]
            clause.objects, clause.adjuncts = [], own + clause.adjuncts


def _gather(clause: Clause, verb: Word) -> Word | None:
    """Sorts the dependents of one verb, and returns the next verb of a chain such as `began to study`."""
    clause.relation.append(verb)
    following = None
    for child in verb.children:
        dep = child.dep
        stranded = dep == "prep" and not child.children and clause.antecedent in (None, clause.subject)
        if (
            dep == "prt"
            or (stranded and child.index == verb.index + 1)
            or (verb is not clause.verb and dep in ("aux", "auxpass", "neg"))
        ):
            clause.relation.append(child)
        elif dep in ("dobj", "attr", "oprd", "dative", "acomp") and child.tag != "IN":
            repeats = bool(clause.objects) and set_off(child)
            if child is not clause.subject and child.lower not in RELATIVES and not repeats:
                clause.objects.append(child)
        elif dep == "xcomp" and lemma(verb.lower) in _ENTAILING and not clause.objects and child.tag.startswith("VB"):
            following = child
        elif dep == "advmod" and (child.lower in NEGATORS or child.has(NEGATORS)):
            clause.relation += child.subtree()
        elif dep == "advmod" and child.lower in _CONNECTIVES and not child.children:
            continue
        elif (
            dep == "advmod"
            and not child.children
            and -2 <= child.index - verb.index <= 1
            and child.index > clause.subject.index
        ):
            clause.relation.append(child)
        elif (
            dep in ("prep", "agent", "dative", "advmod", "npadvmod", "xcomp")
            or (
                dep == "ccomp"
                and (child.index > verb.index or (not verb.child("dobj", "attr", "acomp", "auxpass", "prep")))
            )
            or (dep == "advcl" and child.index > verb.index and not set_off(child))
        ):
            clause.adjuncts.append(child)
    return following
