"""The names in a store, searched by prefix and by similarity."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from rapidfuzz import process
from rapidfuzz.distance import OSA, JaroWinkler

from oqa.description import Completion, Term
from oqa.kbs.lookup import search_entities
from oqa.kbs.schema import Role, Scheme
from oqa.kbs.store import Store
from oqa.kbs.tables.catalog import read_catalog
from oqa.kbs.text import ALIAS, IS_A, name_key, plain, plain_texts, stem, text_hash
from oqa.language.words import FUNCTION_WORDS
from oqa.logic.naming import format_words

if TYPE_CHECKING:
    from oqa.similarity.encoder import Encoder, Floats

MAX_RELATION_COUNT = 2000
MAX_PREFIX_WORD_COUNT = 3
MIN_PREFIX_LENGTH = 2
MAX_PREFIX_MATCH_COUNT = 2000
MIN_SPELLING_SIMILARITY = 0.84
# Among many values, a shared prefix alone is chance.
MIN_EDIT_SIMILARITY = 0.7
MIN_COSINE = 0.36
MAX_ENCODED_NAME_COUNT = 150
# Similar spellings and inner words are searched only among this many names.
MAX_HELD_VALUE_COUNT = 20_000


class StoreVocabulary:
    """For one revision of a store."""

    def __init__(self, store: Store, terms: Sequence[Term]) -> None:
        self._store = store
        with store.read() as cursor:
            tables = read_catalog(cursor).values()
            relations = cursor.execute(
                f"""SELECT text FROM oqa.relations JOIN oqa.parts p USING (part)
                WHERE layout != 'table' AND words NOT IN ('{IS_A}', '{ALIAS}')
                GROUP BY text ORDER BY sum(relations.facts) DESC, text LIMIT {MAX_RELATION_COUNT}"""
            ).fetchall()
        self._holds_all_values = False
        names = [
            *(Completion(term.name, "term") for term in terms),
            *(Completion(format_words(each.name), "column", table.name) for table in tables for each in table.columns),
            *(Completion(format_words(table.name), "table") for table in tables),
            *(Completion(format_words(text), "relation") for (text,) in relations),
        ]
        self._schema_names = _drop_repeated_names(names)
        self._name_vectors: Floats | None = None
        self._plain_schema_names = plain_texts([each.name for each in self._schema_names])
        self._schema_stems = {stem(word) for name in self._plain_schema_names for word in name.split()}

    def complete_text(self, text: str, limit: int) -> list[Completion]:
        """Complete the last words of `text`. A longer prefix comes first."""
        completions: list[Completion] = []
        for word in list(re.finditer(r"[^\W_]\S*", text))[-MAX_PREFIX_WORD_COUNT:]:
            prefix = text[word.start() :].lower()
            is_function_prefix = FUNCTION_WORDS.issuperset(prefix.split())
            if len(prefix) < MIN_PREFIX_LENGTH or is_function_prefix or len(completions) >= limit:
                continue
            names = [each for each in self._schema_names if f" {prefix}" in f" {each.name.lower()}"]
            names += self._find_values_by_prefix(prefix, limit)
            completions += [replace(each, start=word.start()) for each in names if each.name.lower() != prefix]
        return _drop_repeated_names(completions)[:limit]

    def find_unmatched_words(self, words: Sequence[str]) -> list[str]:
        """Return those of `words` that are in no name of a table, a column, a relation, a term or an entity."""
        hashes = {word: text_hash(name_key(word)) for word in words if stem(plain(word)) not in self._schema_stems}
        if not hashes:
            return []
        keys = ", ".join(map(str, hashes.values()))
        with self._store.read() as cursor:
            rows = cursor.execute(
                f"""SELECT key FROM oqa.names WHERE key IN ({keys})
                UNION SELECT word FROM oqa.words WHERE word IN ({keys})"""
            ).fetchall()
        return [word for word, key in hashes.items() if (key,) not in rows]

    def find_nearest_names(self, phrase: str, limit: int, encoder: Encoder | None = None) -> list[Completion]:
        """Similar spellings first, then, with `encoder`, columns and relations of similar meaning."""
        key = plain(phrase)
        scores = {
            each: max(JaroWinkler.similarity(key, text) for text in (name, *name.split()))
            for each, name in zip(self._schema_names, self._plain_schema_names, strict=True)
        } | self._find_similar_values(key, limit)
        names = [each for each in scores if scores[each] >= MIN_SPELLING_SIMILARITY]
        names.sort(key=lambda each: -scores[each])
        if not names and len(self._schema_names) <= MAX_ENCODED_NAME_COUNT and encoder and phrase.islower():
            names = self._find_related_names(key, encoder)
        if not names and " " in key:
            matches = (each for word in key.split() for each in search_entities(self._store, word, limit))
            names = [Completion(each.name, "value") for each in matches]
        return _drop_repeated_names(names)[:limit]

    def _find_related_names(self, key: str, encoder: Encoder) -> list[Completion]:
        names = self._schema_names
        if self._name_vectors is None:
            self._name_vectors = encoder.encode([each.name for each in names])
        scores = self._name_vectors @ encoder.encode([key])[0]
        return [names[index] for index in (-scores).argsort() if scores[index] >= MIN_COSINE]

    @cached_property
    def _frequent_values(self) -> dict[str, str]:
        """The names with most facts, each with its plain form."""
        with self._store.read() as cursor:
            rows = cursor.execute(
                f"""SELECT text FROM oqa.terms JOIN (
                    SELECT term, facts FROM oqa.names WHERE role <= {Role.ALIAS} AND scheme != {Scheme.VALUE}
                    ORDER BY facts DESC, term LIMIT {MAX_HELD_VALUE_COUNT}
                ) USING (term) ORDER BY facts DESC, text"""
            ).fetchall()
        self._holds_all_values = len(rows) < MAX_HELD_VALUE_COUNT
        texts = [text for (text,) in rows]
        return dict(zip(texts, plain_texts(texts), strict=True))

    @cached_property
    def _values_by_word(self) -> dict[str, str]:
        """By plain form and by each word of it."""
        values = list(reversed(self._frequent_values.items()))
        return {word: text for text, key in values for word in key.split()} | {key: text for text, key in values}

    def _find_values_by_prefix(self, prefix: str, limit: int) -> list[Completion]:
        matches = (text for text in self._frequent_values if f" {prefix}" in f" {text.lower()}")
        texts = sorted(islice(matches, MAX_PREFIX_MATCH_COUNT), key=lambda text: not text.lower().startswith(prefix))
        if not texts and not self._holds_all_values:
            with self._store.read() as cursor:
                rows = cursor.execute(
                    f"""SELECT text FROM (
                        SELECT term, text FROM oqa.terms WHERE starts_with(lower(text), ?)
                        LIMIT {MAX_PREFIX_MATCH_COUNT}
                    ) JOIN oqa.names USING (term) WHERE role <= {Role.ALIAS}
                    GROUP BY text ORDER BY max(facts) DESC, text LIMIT {limit}""",
                    [prefix],
                ).fetchall()
            texts = [text for (text,) in rows]
        return [Completion(text, "value") for text in texts[:limit]]

    def _find_similar_values(self, key: str, limit: int) -> dict[Completion, float]:
        values = self._values_by_word
        matches = process.extract(key, values.keys(), scorer=JaroWinkler.similarity, limit=limit)
        return {
            Completion(values[word], "value"): score
            for word, score, _ in reversed(matches)
            if OSA.normalized_similarity(key, word) >= MIN_EDIT_SIMILARITY
        }


def _drop_repeated_names(names: Sequence[Completion]) -> list[Completion]:
    first_by_name: dict[str, Completion] = {}
    for each in names:
        if plain(each.name):
            first_by_name.setdefault(each.name.casefold(), each)
    return list(first_by_name.values())
