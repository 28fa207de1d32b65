"""Directed relations. All spellings of a phrase, in all sources, are one relation."""

import threading
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from oqa.index.arrays import Array, sort_unique
from oqa.index.tables import SortedTable
from oqa.kbs.store import Store
from oqa.kbs.text import IS_A, is_negated, key_of_words, one_spelling, stem
from oqa.kbs.units import Unit, find_header_unit, find_unit
from oqa.language.units import is_unit
from oqa.language.words import BE, DETERMINERS, FUNCTION_WORDS, HAVE, TIME_NOUNS
from oqa.similarity.scorer import RelationText

_UNLOADED = (1 << 30) - 1
_STOP_WORDS = DETERMINERS | BE | HAVE
# In extracted phrases these words do not change the relation.
_EMPHASIS = frozenset(
    "good great excellent rich fine wonderful important major significant very really also now still currently "  # noqa: SIM905
    "mainly mostly primarily largely usually often always actually originally eventually later finally then".split()
)


@dataclass(frozen=True, eq=False)
class RelationPath:
    """A directed relation, or two through a mediator. `steps` holds the words of each and whether it is inverted."""

    steps: tuple[tuple[str, bool], ...]
    words: str
    key: str
    id: str | None
    inverse: bool
    negated: bool
    extracted: bool
    # Whether a search of closed-world sources reaches this relation in an open-world source.
    is_external: bool = False

    @cached_property
    def label(self) -> str:
        return "^" * self.inverse + self.words

    @cached_property
    def content(self) -> tuple[str, ...]:
        words = self.words.removesuffix(" y n").split()
        return tuple(dict.fromkeys(word for word in words if word not in FUNCTION_WORDS))

    @cached_property
    def core(self) -> tuple[str, ...]:
        """The content up to its head word: `weight` of `weight kg`, `rating` of `rating 1 5`."""
        end = max(
            (index + 1 for index, word in enumerate(self.content) if not (is_unit(word) or word.isdigit())), default=1
        )
        return self.content if any(word in TIME_NOUNS for word in self.content[end:]) else self.content[:end]

    @cached_property
    def stems(self) -> frozenset[str]:
        return frozenset(map(stem, self.content))

    @cached_property
    def text(self) -> RelationText:
        return RelationText(self.words, self.id, self.inverse)

    @cached_property
    def reversed_steps(self) -> tuple[tuple[str, bool], ...]:
        return tuple((words, not inverse) for words, inverse in reversed(self.steps))

    @cached_property
    def is_type(self) -> bool:
        return self.words == IS_A

    @property
    def is_subclass(self) -> bool:
        return self.words.replace(" ", "") == "subclassof"

    @property
    def is_containment(self) -> bool:
        return self.words.endswith((" in", "within", "part of")) or "contain" in self.stems or self.words == "in"


@lru_cache(maxsize=1 << 14)
def compose_paths(entering: RelationPath, leaving: RelationPath) -> RelationPath:
    is_inverse = entering.inverse and leaving.inverse
    parts = [leaving, entering] if is_inverse else [leaving] if entering.inverse else [entering, leaving]
    words = " ".join(dict.fromkeys(word for part in parts for word in part.words.split()))
    key = " ".join(dict.fromkeys(word for part in parts for word in part.key.split()))
    path = ".".join(part.id for part in parts if part.id) or None
    return RelationPath(
        entering.steps + leaving.steps, words, key, path, leaving.inverse, negated=False, extracted=False
    )


@lru_cache(maxsize=1 << 14)
def mark_external(path: RelationPath) -> RelationPath:
    return replace(path, is_external=True)


@lru_cache(maxsize=1 << 12)
def _find_relation_unit(text: str, symbol: str | None) -> Unit | None:
    return (find_unit(symbol) or Unit(symbol, symbol)) if symbol else find_header_unit(text)


def _normalize_phrase(words: str) -> str:
    """`is a good source of` and `are a source of` are one relation."""
    parts = words.split()
    significant_words = [
        word
        for word, next_word in zip(parts, [*parts[1:], "the"], strict=False)
        if word not in _STOP_WORDS and (word not in _EMPHASIS or next_word in FUNCTION_WORDS)
    ]
    return words if FUNCTION_WORDS.issuperset(significant_words) else " ".join(significant_words)


class RelationIndex:
    """The store's relations, grouped into phrases. Path 2n is phrase n, and path 2n + 1 its inverse.

    Curated phrases have the lowest ids and load eagerly. Extracted phrases load on first use.
    """

    def __init__(self, store: Store) -> None:
        curated = "part IN (SELECT part FROM oqa.parts WHERE NOT extracted)"
        with store.read() as cursor:
            size = cursor.execute("SELECT coalesce(max(relation), 0) FROM oqa.relations").fetchall()[0][0]
            rows = cursor.execute(f"""
                SELECT words, arg_max(id, (facts, id)) FILTER ({curated}), list(relation) FROM oqa.relations
                WHERE hash IN (SELECT hash FROM oqa.relations WHERE {curated})
                GROUP BY words HAVING bool_or({curated}) ORDER BY words
            """).fetchall()
            headers = cursor.execute(f"SELECT relation, text, unit FROM oqa.relations WHERE {curated}").fetchall()
        self._headers: dict[int, tuple[str, str | None]] = {relation: (text, unit) for relation, text, unit in headers}
        self.table = SortedTable(store, "relations", "relation", "words")
        self.first_extracted = 2 * len(rows)
        self.words: list[str] = [words for words, _, _ in rows]
        self.cues: list[tuple[str, ...]] = [()] * len(rows)
        self._ids: list[str | None] = [path for _, path, _ in rows]
        self._phrase_ids = np.full(size + 1, _UNLOADED, np.int32)
        lengths = [len(relations) for *_, relations in rows]
        self._phrase_ids[[relation for *_, relations in rows for relation in relations]] = np.arange(len(rows)).repeat(
            lengths
        )
        self._paths: dict[int, RelationPath] = {}
        self._by_spelling: dict[str, int] = {}
        self._by_normalized_phrase: dict[str, int] = {}
        self._spellings: dict[int, str] = {}
        self._lock = threading.Lock()

    def __getitem__(self, path_id: int) -> RelationPath:
        if (path := self._paths.get(path_id)) is None:
            words, is_inverse, extracted = self.words[path_id >> 1], bool(path_id & 1), path_id >= self.first_extracted
            external_id = None if extracted else self._ids[path_id >> 1]
            path = RelationPath(
                ((words, is_inverse),), words, _make_key(words), external_id, is_inverse, is_negated(words), extracted
            )
            path = self._paths.setdefault(path_id, path)
        return path

    def get_path_ids(self, relations: Array, loads_extracted: bool = True) -> Array:
        """Map signed relation numbers to path ids. An unloaded relation gets an id above all curated ones."""
        unsigned = np.abs(relations)
        phrases = self._phrase_ids[unsigned]
        if loads_extracted and len(phrases) and phrases.max() == _UNLOADED:
            with self._lock:
                self._load_extracted(sort_unique(unsigned[self._phrase_ids[unsigned] == _UNLOADED]))
            phrases = self._phrase_ids[unsigned]
        path_ids: Array = phrases * 2 + (relations < 0)
        return path_ids

    def find_units(self, relations: Array) -> set[Unit]:
        """Return the units that these signed relations have stored, or state in their names."""
        headers = (self._headers.get(relation) for relation in sort_unique(np.abs(relations)).tolist())
        return {unit for header in headers if header and (unit := _find_relation_unit(*header))}

    def get_spellings(self, relations: Array) -> tuple[str, ...]:
        return tuple(sorted({self._spellings[abs(relation)] for relation in relations.tolist()}))

    def _load_extracted(self, relations: Array) -> None:
        spellings = self.table.get_rows(relations)["words"].tolist()
        for spelling in set(spellings).difference(self._by_spelling):
            if (words := _normalize_phrase(spelling)) not in self._by_normalized_phrase:
                self._by_normalized_phrase[words] = len(self.words)
                self.words.append(words)
                stems = [stem(word) for word in words.split() if word not in FUNCTION_WORDS]
                self.cues.append((*stems, make_key_cue(_make_key(words))))
            self._by_spelling[spelling] = self._by_normalized_phrase[words]
        self._spellings.update(zip(relations.tolist(), spellings, strict=True))
        self._phrase_ids[relations] = [self._by_spelling[spelling] for spelling in spellings]


def make_key_cue(key: str) -> str:
    """A cue is a retrieval key of an extracted phrase: one of its stems, or its whole key with this prefix."""
    return f"={key}"


def _make_key(words: str) -> str:
    return key_of_words(one_spelling(words))
