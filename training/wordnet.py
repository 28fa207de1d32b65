"""Links between single words, from the database files of WordNet 3.0."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from oqa.kbs.text import ARTICLES, AUXILIARIES, PREPOSITIONS, lemma, lemma_table
from oqa.similarity.vocabulary import Link

PARTS = {"n": "noun", "v": "verb", "a": "adj"}
SENSE_KEY_PARTS = {"1": "n", "2": "v", "3": "a", "4": "r", "5": "a"}
GLOSS_FILLERS = ARTICLES | AUXILIARIES | PREPOSITIONS | {"or", "and", "that", "something", "someone", "who", "which"}
# The first sense of each of these nouns heads the class.
CLASS_HEADS = {
    "person": ["person", "people"],
    "place": ["location", "structure", "facility", "geological_formation", "body_of_water", "road", "workplace"],
    "time": ["time_period", "time_unit", "point_in_time", "clock_time"],
    "quantity": ["measure", "magnitude", "magnitude_relation", "sum_of_money", "cost", "income", "monetary_value"],
    "organisation": ["organization"],
}


class SynsetPointer(NamedTuple):
    symbol: str
    target: str
    source_word: int
    target_word: int


class Synset(NamedTuple):
    words: list[str]
    pointers: list[SynsetPointer]
    definition: str


class WordNet:
    def __init__(self, directory: Path) -> None:
        self.synsets: dict[str, Synset] = {}
        self.parts: dict[str, set[str]] = defaultdict(set)
        self.senses: dict[str, dict[str, float]] = defaultdict(dict)
        self._irregular: dict[str, str] = {}
        counts = {}
        for key, number, count in _read_records(directory / "cntlist.rev"):
            word, _, rest = key.partition("%")
            counts[word, SENSE_KEY_PARTS[rest[0]], int(number)] = int(count)
        for part, name in PARTS.items():
            self.synsets.update(_parse_synset(part, fields) for fields in _read_records(directory / f"data.{name}"))
            self._irregular.update((fields[0], fields[1]) for fields in _read_records(directory / f"{name}.exc"))
            for word, _, total, *rest in _read_records(directory / f"index.{name}"):
                for number, offset in enumerate(rest[-int(total) :], 1):
                    if word in self.synsets[part + offset].words:  # Leaves out capitalised names.
                        self.parts[word].add(part)
                        # The root keeps a sense that is rare in running text, but usual in tables, within reach.
                        self.senses[word][part + offset] = counts.get((word, part, number), 0) ** 0.5 + 1 / number
        self.senses = {word: _normalize_weights(senses) for word, senses in self.senses.items()}
        self.ancestors = cache(self._ancestors)

    def find_base_form(self, word: str) -> str | None:
        candidates = [lemma(word), self._irregular.get(word, word)]
        for part, name in PARTS.items():
            if part != "a" or self.parts.get(word, {"a"}) & {"a"}:  # `owner` is not more own.
                rules = lemma_table("rules")[name]
                stripped = (word.removesuffix(old) + new for old, new in rules if word.endswith(old))
                candidates += [base for base in stripped if len(base) > 2 and part in self.parts.get(base, ())]
        found = [base for base in candidates if base != word and base in self.senses]
        return found[0] if found and not word.endswith("ss") else None

    def links(self, word: str) -> Iterator[tuple[Link, str, float]]:
        """A link is as strong as the senses at its ends are usual."""
        for sense, share in self.senses.get(word, {}).items():
            for kind, target, other in self._list_sense_links(word, sense):
                yield kind, other, (share * self.senses.get(other, {}).get(target, 0)) ** 0.5
            for token in re.findall("[a-z]+", self.synsets[sense].definition)[:12]:
                if lemma(token) not in GLOSS_FILLERS:
                    yield Link.GLOSS, lemma(token), share

    def compute_class_fractions(self, word: str) -> dict[str, float]:
        nouns = _normalize_weights(
            {sense: share**2 for sense, share in self.senses.get(word, {}).items() if sense[0] == "n"}
        )
        shares = dict.fromkeys(CLASS_HEADS, 0.0)
        for sense, share in nouns.items():
            ancestors = self.ancestors(sense)
            names = [
                name
                for name, heads in CLASS_HEADS.items()
                if any(self._get_first_sense(head) in ancestors for head in heads)
            ]
            for name in ["time"] if "time" in names else names:  # WordNet files times under measures.
                shares[name] += share
        return shares

    def compute_verb_fraction(self, word: str) -> float:
        return sum(share for sense, share in self.senses.get(word, {}).items() if sense[0] == "v")

    def is_agent(self, word: str) -> bool:
        """Whether the word is a verb with `-er` or `-or`, and names a person."""
        if not word.endswith(("er", "or")) or self.compute_class_fractions(word)["person"] < 0.3:
            return False
        return any(
            kind == Link.DERIVED and other in (word[:-1], word[:-2], word[:-3]) for kind, other, _ in self.links(word)
        )

    def _get_first_sense(self, word: str) -> str:
        return next(iter(self.senses[word]))

    def _is_person(self, sense: str) -> bool:
        return self._get_first_sense("person") in self.ancestors(sense)

    def _ancestors(self, sense: str) -> frozenset[str]:
        return frozenset({sense}).union(*(self.ancestors(parent) for parent in self._follow_pointers([sense], "@")))

    def _follow_pointers(self, senses: list[str], *symbols: str) -> list[str]:
        return [to.target for sense in senses for to in self.synsets[sense].pointers if to.symbol in symbols]

    def _list_sense_links(self, word: str, sense: str) -> Iterator[tuple[Link, str, str]]:
        similar = self._follow_pointers([sense], "&")
        parents = self._follow_pointers([sense], "@")
        siblings = self._follow_pointers(parents, "~")
        # A novelist does what a writer does.
        agent_verbs = (
            [to for to in self._follow_pointers(parents, "+") if to[0] == "v"] if self._is_person(sense) else []
        )
        reached = {
            Link.SYNONYM: [sense],
            Link.DERIVED_SYNONYM: self._follow_pointers([sense], "+", "\\") + agent_verbs,
            Link.ATTRIBUTE: self._follow_pointers([sense, *similar], "=") if sense[0] == "a" else [],
            Link.HYPERNYM: parents,
            Link.SIBLING: [other for other in siblings if other != sense] if len(siblings) < 30 else [],
            Link.ANTONYM: self._follow_pointers([sense], "!"),
            Link.SIMILAR: similar + self._follow_pointers([sense], "$", "*", ">"),
        }
        for kind, targets in reached.items():
            yield from ((kind, target, other) for target in targets for other in self.synsets[target].words)
        synset = self.synsets[sense]
        for to in synset.pointers:
            if to.symbol in ("+", "\\") and to.source_word and synset.words[to.source_word - 1] == word:
                yield Link.DERIVED, to.target, self.synsets[to.target].words[to.target_word - 1]


def _read_records(path: Path) -> Iterator[list[str]]:
    return (line.split() for line in path.read_text().splitlines() if not line.startswith(" "))


def _parse_synset(part: str, fields: list[str]) -> tuple[str, Synset]:
    end = 4 + 2 * int(fields[3], 16)
    words = [word.partition("(")[0] for word in fields[4:end:2]]
    quads = (fields[i : i + 4] for i in range(end + 1, end + 1 + 4 * int(fields[end]), 4))
    pointers = [
        SynsetPointer(symbol, to_part.replace("s", "a") + offset, int(ends[:2], 16), int(ends[2:], 16))
        for symbol, offset, to_part, ends in quads
        if to_part != "r"
    ]
    return part + fields[0], Synset(words, pointers, " ".join(fields[fields.index("|") + 1 :]).partition('"')[0])


def _normalize_weights(weights: dict[str, float]) -> dict[str, float]:
    total = sum(weights.values())
    return {key: weight / total for key, weight in weights.items()}
