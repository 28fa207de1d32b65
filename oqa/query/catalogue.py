"""The parts and relations of one revision of a store, read as they are needed."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable
from typing import Any, NamedTuple, TypeVar

from duckdb import DuckDBPyConnection

from oqa.kbs.sources import parts_of
from oqa.kbs.text import ARTICLES, AUXILIARIES, IS_A, NEGATIONS, is_negated, lemma, relation_words, stem, words_hash
from oqa.query.sql import among

REMEMBERED_LOOKUPS = 10_000

_Found = TypeVar("_Found")


class Part(NamedTuple):
    path: str
    source: str
    is_table: bool
    extracted: bool
    # Whether the `count` of a fact is how often a list repeats its value.
    counts_repeats: bool


class StoredRelation(NamedTuple):
    number: int
    part: int
    text: str
    words: str


class Catalogue:
    def __init__(self, cursor: DuckDBPyConnection, revision: object) -> None:
        self.revision = revision
        rows = cursor.execute(
            "SELECT part, path, source, layout = 'table', extracted, layout != 'triples' FROM oqa.parts"
        ).fetchall()
        self.parts = {row[0]: Part(*row[1:]) for row in rows}
        self._by_number: dict[int, StoredRelation] = {}
        self._by_words: dict[str, list[StoredRelation]] = {}
        self._lookups: dict[Hashable, Any] = {}

    def remembered(self, key: Hashable, look_up: Callable[[], _Found]) -> _Found:
        found: _Found | None = self._lookups.get(key)
        if found is None:
            if len(self._lookups) >= REMEMBERED_LOOKUPS:
                self._lookups = {}
            found = self._lookups[key] = look_up()
        return found

    def parts_of(self, cursor: DuckDBPyConnection, sources: Collection[str]) -> frozenset[int] | None:
        """None stands for all parts."""
        if not sources:
            return None
        return self.remembered(("sources", *sources), lambda: frozenset(parts_of(cursor, sources)))

    def expect_words(self, cursor: DuckDBPyConnection, words: Iterable[str]) -> None:
        """Finds in one search the relations that `with_words` will be asked for."""
        missing = sorted({one for one in words if one not in self._by_words})
        if not missing:
            return
        by_words: dict[str, list[StoredRelation]] = defaultdict(list, {one: [] for one in missing})
        for relation in self.where(cursor, among("hash", set(map(words_hash, missing)))):
            by_words[relation.words].append(relation)
        self._by_words.update(by_words)

    def with_words(self, cursor: DuckDBPyConnection, words: str) -> list[StoredRelation]:
        self.expect_words(cursor, [words])
        return self._by_words.get(words, [])

    def with_id(self, cursor: DuckDBPyConnection, id: str) -> list[StoredRelation]:
        return self.remembered(("relation id", id), lambda: self.where(cursor, "id = ?", id))

    def with_keywords(self, cursor: DuckDBPyConnection, text: str) -> dict[StoredRelation, float]:
        """Each relation that has all the words and the same polarity, with the share of its words that they are."""
        if relation_words(text) == IS_A:
            return dict.fromkeys(self.with_words(cursor, IS_A), 1.0)
        return self.remembered(("relation keywords", text), lambda: self._search(cursor, text))

    def numbered(self, cursor: DuckDBPyConnection, numbers: Collection[int]) -> dict[int, StoredRelation]:
        if missing := {number for number in numbers if number not in self._by_number}:
            self.where(cursor, among("relation", missing))
        return self._by_number

    def where(self, cursor: DuckDBPyConnection, condition: str, *parameters: object) -> list[StoredRelation]:
        select = f"SELECT relation, part, text, words FROM oqa.relations WHERE {condition}"
        relations = list(map(StoredRelation._make, cursor.execute(select, parameters).fetchall()))
        self._by_number.update({relation.number: relation for relation in relations})
        return relations

    def _search(self, cursor: DuckDBPyConnection, text: str) -> dict[StoredRelation, float]:
        negated = is_negated(relation_words(text))
        wanted = _word_forms(relation_words(text), negated)
        if not wanted:
            return dict.fromkeys(self.with_words(cursor, relation_words(text)), 1.0)
        # Stemming may change the last letters of a lemma, but not those before them.
        starts = ["|".join(re.escape(form[: max(2, len(form) - 2)]) for form in forms) for forms in wanted]
        condition = "negated = ? AND words != ?" + " AND (regexp_matches(key, ?) OR regexp_matches(words, ?))" * len(
            starts
        )
        closeness = {}
        for relation in self.where(cursor, condition, negated, IS_A, *(start for start in starts for _ in range(2))):
            own = _word_forms(relation.words, negated)
            if all(any(forms & others for others in own) for forms in wanted):
                closeness[relation] = min(1, len(wanted) / len(own))
        return closeness


def _word_forms(words: str, negated: bool) -> set[frozenset[str]]:
    """The words that matter, each as itself and its stem: `found` meets both `finds` and `founded`.

    All ways of denying are alike, so `never married` is `do not marry`.
    """
    kept = [word for word in words.split() if word not in ARTICLES and not (negated and word in NEGATIONS)]
    return {frozenset((word, stem(word))) for word in [word for word in kept if lemma(word) not in AUXILIARIES] or kept}
