"""Two towers that move a pattern's and a relation's encoder vectors towards each other.

Each tower adds a learned correction to the encoder's vector, so a relation unlike any in training keeps its meaning.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from oqa.similarity.encoder import Floats, unit
from oqa.similarity.weights import Arrays, key_of

HIDDEN = 128
# These hidden units change sign in an inverse relation, which lets direction carry over to unseen relations.
DIRECTED = 24


class RelationText(NamedTuple):
    """`id` is a Freebase property path. `inverse` says that the mention is the fact's second argument."""

    words: str
    id: str | None = None
    inverse: bool = False


class TowerInput(NamedTuple):
    text: str
    keys: list[int]
    inverse: bool = False


def pattern_input(pattern: str) -> TowerInput:
    words = f"{pattern} ".replace("_ s ", "_ ").split()  # A possessive counts the same however it was split.
    pairs = [f"{left} {right}" for left, right in pairwise(["^", *words, "$"])]
    return TowerInput(" ".join(words), _keys([*words, *pairs, *_trigrams(words)]))


def relation_input(relation: RelationText) -> TowerInput:
    words = relation.words.split()
    features = [f"relation:{word}" for word in words] + _trigrams(words)
    features += [f"first:{words[:1]}", f"last:{words[-1:]}", f"inverse:{relation.inverse}"]
    text = relation.words
    if relation.id and relation.id.startswith("/"):
        steps = relation.id.split(".")
        path = [part for step in steps for part in step.split("/") if part]
        features += [f"path:{part}" for part in path] + steps * 3
        # A property's type says what its last word leaves out: /music/composer/work.
        owner = "".join(steps[0].split("/")[-2:-1]).split("_")
        text = " ".join([word for word in owner if word and word not in words] + words)
    return TowerInput(text, _keys(features), relation.inverse)


def _trigrams(words: list[str]) -> list[str]:
    return [f"~{marked[i : i + 3]}" for word in words for marked in [f"#{word}#"] for i in range(len(word))]


def _keys(features: list[str]) -> list[int]:
    return [key_of(feature) for feature in features]


class Tower:
    def __init__(self, arrays: Arrays, side: str) -> None:
        self._keys, self._table, self._scale = arrays["keys"], arrays["table"], arrays["table_scale"]
        self._down = arrays[f"{side}_down"].astype(np.float32)
        self._up = arrays[f"{side}_up"].astype(np.float32)

    def vector(self, given: TowerInput, plain: Floats) -> Floats:
        keys = np.array(given.keys, np.uint32)
        rows = self._keys.searchsorted(keys) % len(self._keys)
        rows = rows[self._keys[rows] == keys]
        sparse = self._scale[rows] @ self._table[rows] / len(keys) ** 0.5
        hidden = np.tanh(plain @ self._down + sparse)
        if given.inverse:
            hidden[:DIRECTED] *= -1
        return unit(plain + hidden @ self._up)
