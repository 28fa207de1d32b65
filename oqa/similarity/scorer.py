"""How well a question's words fit a relation's."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from oqa.language.abbreviations import is_abbreviation_of, is_word
from oqa.similarity.affinity import Affinity
from oqa.similarity.encoder import DIMENSIONS, Encoder, Floats
from oqa.similarity.siamese import RelationText, Tower, TowerInput, pattern_input, relation_input
from oqa.similarity.vocabulary import Vocabulary
from oqa.similarity.weights import Arrays, load_arrays

__all__ = ["RelationText", "Similarity", "Vectors"]

_MOST_EXPANSIONS = 4


class Vectors(NamedTuple):
    """Unit vectors, one row a text. The dot product of a pattern's and a relation's is their score."""

    learned: Floats
    plain: Floats


class Similarity:
    """Safe to share between threads. Its caches are bounded, at about 150 MB in all."""

    def __init__(self, encoder: Encoder, towers: Arrays | None = None) -> None:
        towers = towers or load_arrays("towers")
        pattern_tower, relation_tower = Tower(towers, "pattern"), Tower(towers, "relation")
        encode = lru_cache(maxsize=1 << 14)(lambda text: encoder.encode([text])[0])

        def both(tower: Tower, given: TowerInput) -> tuple[Floats, Floats]:
            plain = encode(given.text)
            return tower.vector(given, plain), plain

        def roughly(relation: RelationText) -> tuple[Floats, Floats]:
            given = relation_input(relation)
            plain = self._vocabulary.rough_encoding(given.text)
            return relation_tower.vector(given, plain), plain

        self._rough_relation = lru_cache(maxsize=1 << 14)(roughly)
        self._pattern = lru_cache(maxsize=1 << 12)(lambda text: both(pattern_tower, pattern_input(text)))
        self._relation = lru_cache(maxsize=1 << 14)(lambda text: both(relation_tower, relation_input(text)))
        self._vocabulary = Vocabulary(load_arrays("vocabulary"), encoder)
        self.expansions = lru_cache(maxsize=1 << 12)(self._expansions)
        self._affinity = Affinity(load_arrays("affinity"), self._vocabulary)

    def patterns(self, patterns: list[str]) -> Vectors:
        """A pattern is plain words with `_` for the mention: `where was _ born`."""
        return _stack([self._pattern(pattern) for pattern in patterns])

    def relations(self, relations: list[RelationText], rough: bool = False) -> Vectors:
        """`rough` takes word vectors for the encoder's, at a twentieth of the cost."""
        return _stack(list(map(self._rough_relation if rough else self._relation, relations)))

    def affinity(self, question_words: list[str], relation_words: list[str], rough: bool = False) -> Floats:
        """For each question word (row), the probability that it expresses each relation word. Give words, not stems.

        `rough` judges a word that the vocabulary lacks by its spelling alone.
        """
        return self._affinity.matrix(question_words, relation_words, rough)

    def nearness(self, noun: str, others: list[str]) -> float:
        """The cosine to the nearest of the others. Words of one subject are near, whether or not they mean the same."""
        vector = self._vocabulary.bases(noun)[0].vector
        return max((float(self._vocabulary.bases(other, True)[0].vector @ vector) for other in others), default=0.0)

    def _expansions(self, short: str) -> list[str]:
        """The few usual column words that an abbreviation may stand for."""
        found = [word for word in self._vocabulary.attribute_words if is_abbreviation_of(short, word) and is_word(word)]
        return found if len(found) <= _MOST_EXPANSIONS else []

    def noun_class(self, word: str) -> dict[str, float]:
        """How likely the noun is a person, place, time, quantity or organisation. It can be several, or none."""
        return self._vocabulary.noun_class(word.lower())


def _stack(pairs: list[tuple[Floats, Floats]]) -> Vectors:
    both = np.array(pairs, np.float32).reshape(-1, 2, DIMENSIONS)
    return Vectors(both[:, 0], both[:, 1])
