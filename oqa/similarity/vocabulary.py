"""What is known about single English words: base forms, vectors, links between them, and noun classes."""

from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oqa.kbs.text import stem
from oqa.similarity.encoder import DIMENSIONS, Encoder, Floats, unit
from oqa.similarity.weights import Arrays, key_of

NOUN_CLASSES = ("person", "place", "time", "quantity", "organisation")
UNLISTED = -1
STRENGTHS = 15
HEAD_SHARE = 0.75

Integers = NDArray[np.int64]


class Link(IntEnum):
    # From WordNet.
    SYNONYM = 0
    DERIVED = 1
    DERIVED_SYNONYM = 2
    ATTRIBUTE = 3
    HYPERNYM = 4
    SIBLING = 5
    ANTONYM = 6
    GLOSS = 7
    SIMILAR = 8
    # From the lexicon.
    SAME = 9
    ASKS_FOR = 10
    ASKS_ALIKE = 11


class Base(NamedTuple):
    """A dictionary form, or a word that the table lacks."""

    text: str
    row: int
    stem: int
    vector: Floats
    share: float = 1.0


class Bases(NamedTuple):
    texts: list[str]
    rows: Integers
    stems: Integers
    lengths: Floats
    vectors: Floats


class Vocabulary:
    """Listed words never reach the encoder, which keeps the first question fast."""

    def __init__(self, arrays: Arrays, encoder: Encoder) -> None:
        self._arrays = arrays
        self._encoder = encoder
        self.texts = arrays["texts"].tobytes().decode().split("\n")
        self._projection = arrays["projection"].astype(np.float32)
        self._listed_vector = lru_cache(maxsize=1 << 15)(
            lambda word: next((self._listed(row).vector for row in self._rows(word)), None)
        )
        self.bases = lru_cache(maxsize=1 << 15)(self._bases)

    def _bases(self, word: str, rough: bool = False) -> tuple[Base, ...]:
        """`building` is itself and `build`; `cheapest` is `cheap`; `bookseller` is itself and, in part, `seller`."""
        bases = [self._listed(row) for row in self._rows(word)]
        if not bases:
            centred = np.zeros(DIMENSIONS) if rough else self._encoder.encode([word])[0] - self._arrays["centre"]
            bases = [self._base(word, UNLISTED, centred @ self._projection)]
        if len(bases) == 1 and (head := self._agent_head(word)) is not None:
            bases.append(self._listed(head)._replace(share=HEAD_SHARE))
        return tuple(bases)

    def _rows(self, word: str) -> list[int]:
        keys, key = self._arrays["form_keys"], np.uint32(key_of(word))
        return list(self._arrays["form_rows"][keys.searchsorted(key) : keys.searchsorted(key, "right")].tolist())

    def _agent_head(self, word: str) -> int | None:
        """Other compounds stray too far from their heads: a password is no word, nor a grandmother a mother."""
        if word.endswith(("er", "or", "ers", "ors")):
            for cut in range(3, min(len(word) - 4, 12)):
                for row in self._rows(word[cut:])[:1]:
                    if self._arrays["agents"][row] and self._rows(word[:cut]):
                        return row
        return None

    def _listed(self, row: int) -> Base:
        return self._base(self.texts[row], row, self._arrays["vectors"][row])

    @staticmethod
    def _base(text: str, row: int, vector: NDArray[np.generic]) -> Base:
        return Base(text, row, key_of(stem(text)), unit(vector.astype(np.float32)))

    @staticmethod
    def stack(bases: Sequence[Base]) -> Bases:
        texts, rows, stems, vectors, _ = zip(*bases, strict=True)
        lengths = np.array([max(len(text), 1) for text in texts], np.float32)
        return Bases(list(texts), np.array(rows), np.array(stems), lengths, np.array(vectors))

    def rough_encoding(self, text: str) -> Floats:
        """Near the encoder's vector, from the listed words alone."""
        vectors = [vector for word in text.split() if (vector := self._listed_vector(word)) is not None]
        centre: Floats = self._arrays["centre"]
        return unit(centre + self._projection @ unit(np.sum(vectors, axis=0)) if vectors else centre)

    def links(self, sources: Integers, targets: Integers) -> Floats:
        """Strengths from 0 to 1, by kind, source and target. Listed targets must be distinct."""
        starts = self._arrays["link_starts"]
        counts = np.where(sources == UNLISTED, 0, starts[sources + 1] - starts[sources])
        owners = np.repeat(np.arange(len(sources)), counts)
        places = np.arange(len(owners)) + (starts[sources] - counts.cumsum() + counts)[owners]
        column_of = np.full(len(starts), -1, np.int32)  # UNLISTED lands on the spare last place.
        column_of[targets] = np.arange(len(targets))
        columns = column_of[self._arrays["link_targets"][places]]
        found = columns >= 0
        kinds, strengths = np.divmod(self._arrays["link_codes"][places[found]], STRENGTHS + 1)
        links = np.zeros((len(Link), len(sources), len(targets)), np.float32)
        links[kinds, owners[found], columns[found]] = strengths / STRENGTHS
        return links

    def families(self, rows: Integers) -> Integers:
        """One bit for each family of the lexicon that holds the word."""
        return np.where(rows == UNLISTED, 0, self._arrays["families"][rows])

    @cached_property
    def attribute_words(self) -> list[str]:
        """The lexicon's words, which are what columns are usually called."""
        return [self.texts[row] for row in np.flatnonzero(self._arrays["families"]).tolist()]

    def verb_shares(self, rows: Integers) -> Floats:
        result: Floats = (np.where(rows == UNLISTED, 0, self._arrays["verb_shares"][rows]) / 255).astype(np.float32)
        return result

    def noun_class(self, word: str) -> dict[str, float]:
        base = self.bases(word)[0]
        if base.row == UNLISTED:
            weights = self._arrays["class_weights"]
            shares = 1 / (1 + np.exp(-(base.vector @ weights[:-1] + weights[-1])))
        else:
            shares = self._arrays["classes"][base.row] / 255
        return dict(zip(NOUN_CLASSES, shares.tolist(), strict=True))
