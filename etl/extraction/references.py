"""Who is meant by a pronoun, a surname or `the city`."""

import re
from collections import Counter

from oqa.etl.extraction.documents import Document
from oqa.etl.extraction.phrases import is_name, named_by, phrase, spell, word_set
from oqa.etl.extraction.repairs import is_ordinary
from oqa.etl.extraction.tree import Word

_GENDERS = {"he": "he", "his": "he", "him": "he", "she": "she", "her": "she", "it": "it", "its": "it"}
_GENDERS |= {"they": "they", "their": "they"}
_PRONOUN = re.compile(r"\b(?:[Hh]e|[Hh]is|[Ss]he|[Hh]er|[Ii]ts?|[Tt]hey|[Tt]heir)\b")
_ANYONE = word_set("cousin child friend teacher successor predecessor colleague partner student assistant manager")
_PEOPLE = {
    "he": _ANYONE | word_set("father son brother husband uncle nephew grandfather grandson man boy king"),
    "she": _ANYONE | word_set("mother daughter sister wife aunt niece grandmother granddaughter woman girl queen"),
}
_ORGANISATIONS = word_set("company firm organisation organization")
_PLACING = word_set("in at near from into on")
_LIFE_EVENTS = word_set("born died married graduated")
_NAME = re.compile(r"[A-Z][\w.'’-]*(?: (?:[a-z]{2,3} ){0,2}[A-Z][\w.'’-]*){1,4}")
_NOT_A_SURNAME = re.compile(r" (?:of|the|and|for|in|on) | (?:[IVX]+|Jr\.?|Sr\.?)$")
_LIFE_FOLLOWS = r"(?:\s+was\s+born|[^.()]{0,20}\([^)]{0,200}(?:born|\d{4}\s?[–-]))"
_OPENING_CHARACTERS = 8000
_FEW_PRONOUNS = 5


def title_name(title: str | None) -> str | None:
    """`Mercury (planet)` is about Mercury."""
    return " ".join(re.sub(r" \(.*\)$", "", title or "").split()) or None


def surname(name: str) -> str | None:
    return name.rpartition(" ")[2] if _NAME.fullmatch(name) and not _NOT_A_SURNAME.search(name) else None


def is_fuller_name(name: str, title: str) -> bool:
    """`Ada King Lovelace` for `Ada Lovelace`."""
    words, short = name.split(), title.split()
    return (
        name != title
        and len(words) >= len(short) > 1
        and words[-1] == short[-1]
        and short[0] in words
        and surname(name) is not None
    )


def _main_gender(document: Document, title: str) -> str | None:
    """The pronoun that the opening of a document uses for what its title names, if that is clear."""
    opening = ""
    for _, text in document.blocks:
        opening += text
        if len(opening) > _OPENING_CHARACTERS:
            break
    counts = Counter(_GENDERS[word.lower()] for word in _PRONOUN.findall(opening))
    gender = max(("he", "she"), key=counts.__getitem__)
    personal, impersonal = counts[gender], counts["it"] + counts["they"]
    life = re.search(re.escape(title.split()[-1]) + _LIFE_FOLLOWS, opening)
    if personal > 2 * impersonal or (life and 2 * personal > impersonal):
        return gender
    return "it" if impersonal > personal or personal > _FEW_PRONOUNS else None


class References:
    """Follows one document, sentence by sentence. Where the text leaves a doubt, it resolves nothing."""

    def __init__(self, document: Document) -> None:
        self._title = title_name(document.title)
        self._main_gender = self._title and _main_gender(document, self._title)
        # A title such as `Meeting notes` is no topic until a sentence has it as its subject.
        self._topic: str | None = None
        self._kinds: dict[str, set[str]] = {}
        self._latest: dict[str, str] = {}
        self._genders: dict[str, str] = {}
        # None marks a surname that several people have.
        self._full_names: dict[str, str | None] = {}
        self._sentences = 0
        self._subject: Word | None = None
        self._subject_name: str | None = None
        self._earlier: Word | None = None
        self._earlier_name: str | None = None

    def is_person(self, name: str) -> bool:
        return self._genders.get(name, "it") in ("he", "she", "person")

    def start_paragraph(self) -> None:
        if self._title and self._topic:
            self._subject, self._subject_name = None, self._topic

    def start_sentence(self, root: Word) -> tuple[str, str] | None:
        """Returns the topic and another name for it, if this sentence introduces one."""
        subject = root.child("nsubj", "nsubjpass")
        if subject is None:
            return None
        self._earlier, self._earlier_name = self._subject, self._subject_name
        self._subject, self._subject_name = subject, None
        self._sentences += 1
        words = phrase(subject)
        written = _without_article(spell(words))
        other_name = self._topic is None and self._find_topic(subject, written)
        if subject.child("conj") is None:
            self._subject_name = self._referent(words) or (written if is_name(named_by(subject)) else None)
        if self._subject_name is not None:
            self._learn(self._subject_name, subject, root)
        return (self._topic, written) if other_name and self._topic else None

    def _find_topic(self, subject: Word, written: str) -> bool:
        if self._title is None:
            self._topic = written if self._sentences == 1 and is_name(named_by(subject)) else None
            return False
        fuller = is_fuller_name(written, self._title)
        shorter = is_name(subject) and (self._title.startswith(f"{written} of ") or written == surname(self._title))
        same = written.lower().removesuffix("s") == _without_article(self._title).lower().removesuffix("s")
        if same or fuller or (shorter and self._main_gender in _PEOPLE):
            self._topic = self._full_names[written] = self._title
        return fuller

    def _learn(self, name: str, subject: Word, root: Word) -> None:
        gender = _GENDERS.get(subject.lower)
        if subject.tag == "NN" and subject.child("appos"):
            gender = next((g for g, nouns in _PEOPLE.items() if subject.lower in nouns - _ANYONE), None)
        elif gender is None and name not in self._genders:
            if subject.child("det") or not (is_name(named_by(subject)) or subject.tag == "NNS"):
                gender = "they" if subject.tag == "NNS" or root.lower in ("are", "were") else "it"
            elif name == self._topic and self._title and self._main_gender and subject.tag != "NNS":
                gender = self._main_gender
            elif root.lower in _LIFE_EVENTS or (surname(name) and _is_given_name(name.split()[0])):
                gender = "person"
        if gender is not None:
            self._genders[name] = gender
        if self.is_person(name):
            self._meet(name)
        if (known := self._genders.get(name)) in _PEOPLE and not (self._topic_is(known) and self._title):
            self._latest[known] = name
        kind = root.child("attr")
        if kind and kind.tag == "NN" and is_name(subject) and self._genders.get(name) not in _PEOPLE:
            self._kinds.setdefault(name, set()).add(kind.lower)

    def _meet(self, person: str) -> None:
        if (last := surname(person)) is None:
            return
        # `Kiel University` is never called `Kiel`.
        on_first_terms = self._genders.get(person) in _PEOPLE or not is_ordinary(last.lower())
        for short in (last, person.split()[0]) if on_first_terms else (last,):
            known = self._full_names.setdefault(short, person)
            if self._title and person == self._topic and short == last:
                self._full_names[short] = person
            elif known != person and not (self._title and known == self._topic and short == last):
                self._full_names[short] = None

    def meet_people(self, sentence: list[Word]) -> None:
        """Notes the full names that the sentence mentions after its verb."""
        for word in sentence:
            if word.tag == "NNP" and word.dep in ("dobj", "pobj", "attr") and len(word.children) == 1:
                given = word.children[0]
                if (
                    given.dep == "compound"
                    and given.tag == "NNP"
                    and word.head.lower not in _PLACING
                    and _is_given_name(given.text)
                    and not is_ordinary(word.lower)
                ):
                    self._meet(f"{given.text} {word.text}")

    def _topic_is(self, gender: str) -> bool:
        return self._genders.get(self._topic or "") == gender

    def resolve(self, words: list[Word]) -> str:
        if referent := self._referent(words):
            return referent
        if words[0].tag == "PRP$" and (owner := self._pronoun(words[0])):
            return f"{owner}'s {spell(words[1:])}"
        return spell(words)

    def _referent(self, words: list[Word]) -> str | None:
        if len(words) == 1 and words[0].lower in _GENDERS:
            return self._pronoun(words[0])
        if len(words) == 2 and words[0].lower == "the" and words[1].tag == "NN":
            return self._described(words[1].text)
        return self._full_names.get(spell(words)) if self._full_names and len(words) <= 6 else None

    def _described(self, kind: str) -> str | None:
        name = self._earlier_name or self._topic
        if name is None or self._genders.get(name) in _PEOPLE:
            return None
        return (
            name
            if kind in self._kinds.get(name, ())
            or (
                kind in _ORGANISATIONS
                and self._genders.get(name) == "it"
                and name == self._earlier_name
                and self._earlier
            )
            else None
        )

    def _pronoun(self, pronoun: Word) -> str | None:
        gender = _GENDERS.get(pronoun.lower)
        if gender is None or pronoun.dep not in ("nsubj", "nsubjpass", "poss") or is_dummy(pronoun):
            return None
        # In `Ada left after she finished`, the sentence's own subject is the nearest.
        within = self._subject is not None and self._subject.index < pronoun.index
        word, name = (self._subject, self._subject_name) if within else (self._earlier, self._earlier_name)
        if gender not in _PEOPLE:
            return name if name is not None and self._agrees(name, gender) else None
        last = self._topic if self._title and self._topic_is(gender) else self._latest.get(gender)
        if word is not None and (word.lower in _PEOPLE[gender] or word.child("conj")):
            return None
        if word is not None and any(word.lower in nouns for nouns in _PEOPLE.values()):
            return last
        if name is None or not self._agrees(name, gender):
            return last
        # With a stranger as the last subject and the document's own person at hand, it could be either.
        return None if self._title and self._topic_is(gender) and name != self._topic else name

    def _agrees(self, name: str, gender: str) -> bool:
        known = self._genders.get(name)
        if known == "person":
            # A name only looks like a person's: `Nordvik Marine` may yet be called `it`.
            return gender != "they"
        return known == gender or (known is None and gender != "they")


def is_dummy(pronoun: Word) -> bool:
    """The `it` of `it is hard to say` stands for nothing."""
    verb = pronoun.head
    if pronoun.lower != "it":
        return False
    if verb.child("acomp", "attr") and (verb.child("xcomp", "ccomp")):
        return True
    return any(clause.index > verb.index for clause in verb.all("ccomp")) and verb.child("dobj") is None


def _is_given_name(word: str) -> bool:
    """`Mount Kenya` and `South Africa` start with ordinary words."""
    return not is_ordinary(word.lower())


def _without_article(text: str) -> str:
    return re.sub(r"^(?:[Tt]he|[Aa]n?) ", "", text)
