"""Trains the word affinity network. The lexicon provides its labels, and is not an input."""

import random
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import OSA, Prefix
from rapidfuzz.process import cdist

from oqa.similarity.affinity import judge, pair_features
from oqa.similarity.encoder import Floats
from oqa.similarity.vocabulary import UNLISTED, Link, Vocabulary
from oqa.similarity.weights import Arrays
from training.fitting import Adam
from training.word_table import LexiconEntry, collect_lexicon_links

HIDDEN = 16
STEPS = 2500
FOLDS = 4
# The class mix for calibration: among the words of a table one matches, some are related, and most are not.
KIND_WEIGHTS = {
    "same": 0.7,
    "cue": 0.3,
    "hard negative": 4.0,
    "unrelated": 15.0,
    "lookalike": 0.05,
    "typo": 0.08,
    "other typo": 1.5,
}
KIND_WEIGHTS |= {"sibling": 0.5, "neighbor": 1.0, "false friend": 0.04, "derivation": 0.1}
POSITIVE_KINDS = ("same", "cue", "typo", "derivation")


class WordPairs(NamedTuple):
    features: Floats
    kinds: np.ndarray
    families: np.ndarray

    def select(self, chosen: np.ndarray) -> WordPairs:
        return WordPairs(self.features[:, chosen], self.kinds[chosen], self.families[chosen])

    @property
    def labels(self) -> np.ndarray:
        return np.isin(self.kinds, POSITIVE_KINDS)

    @property
    def weights(self) -> np.ndarray:
        kinds, coordinates, counts = np.unique(self.kinds, return_inverse=True, return_counts=True)
        weights = (np.array([KIND_WEIGHTS[kind] for kind in kinds]) / counts)[coordinates]
        return weights / weights.sum()


def build_labeled_pairs(lexicon: list[LexiconEntry], vocabulary: Vocabulary) -> WordPairs:
    rng = random.Random(0)
    links = collect_lexicon_links(lexicon)
    names = sorted({name for entry in lexicon for name in entry.names})
    relation_side = vocabulary.stack([vocabulary.bases(name)[0] for name in names])
    features, kinds, families = [], [], []
    for family in sorted({entry.family for entry in lexicon}):
        entries = [entry for entry in lexicon if entry.family == family]
        hard_negatives = {name for entry in entries for name in entry.names}
        words = sorted(hard_negatives.union(*(entry.cues for entry in entries)))
        typos = {_make_typo(word, rng): word for word in sorted(hard_negatives) if len(word) > 4}
        typos = {typo: word for typo, word in typos.items() if vocabulary.bases(typo)[0].row == UNLISTED}
        question_side = vocabulary.stack([vocabulary.bases(word)[0] for word in [*words, *typos]])
        backward = vocabulary.links(relation_side.rows, question_side.rows).transpose(0, 2, 1)
        block = pair_features(
            question_side, relation_side, vocabulary.links(question_side.rows, relation_side.rows), backward
        )
        edits = cdist(question_side.texts, names, scorer=OSA.distance)
        for row, text in enumerate(question_side.texts):
            word = typos.get(text, text)
            for column, name in enumerate(names):
                linked = links.get((word, name), set())
                is_ambiguous = (
                    word == name
                    or linked
                    or (name, word) in links
                    or question_side.stems[row] == relation_side.stems[column]
                )
                if text in typos and word == name:
                    kind = "typo"
                elif text not in typos and linked & {Link.SAME, Link.ASKS_FOR}:
                    kind = "same" if Link.SAME in linked else "cue"
                elif is_ambiguous:
                    continue
                elif text not in typos and name in hard_negatives:
                    kind = "hard negative"
                elif text not in typos and edits[row, column] == 1:
                    kind = "lookalike"
                elif rng.random() < 0.04:
                    kind = "other typo" if text in typos else "unrelated"
                else:
                    continue
                features.append(block[:, row, column].copy())
                kinds.append(kind)
                families.append(family)
    for number, (kind, column) in enumerate(_generate_dictionary_pairs(vocabulary, set(names))):
        features.append(column)
        kinds.append(kind)
        families.append(number)
    return WordPairs(np.array(features).T, np.array(kinds), np.array(families))


def _generate_dictionary_pairs(vocabulary: Vocabulary, excluded_words: set[str]) -> Iterator[tuple[str, Floats]]:
    """Harder negatives than the lexicon's: `red` and `blue`, `author` and `authority`; and derivations."""
    bases = [vocabulary.bases(text)[0] for text in vocabulary.texts if len(text) > 2 and text not in excluded_words]
    relation_side = vocabulary.stack(list({base.row: base for base in bases if base.row != UNLISTED}.values()))
    frequent = bases[:6000:3]
    for start in range(0, len(frequent), 50):
        question_side = vocabulary.stack(list({base.row: base for base in frequent[start : start + 50]}.values()))
        forward = vocabulary.links(question_side.rows, relation_side.rows)
        backward = vocabulary.links(relation_side.rows, question_side.rows).transpose(0, 2, 1)
        block = pair_features(question_side, relation_side, forward, backward)
        either = np.maximum(forward, backward)
        is_related = either[[Link.SYNONYM, Link.DERIVED, Link.DERIVED_SYNONYM, Link.ATTRIBUTE, Link.SIMILAR]].any(
            axis=0
        )
        cosine = question_side.vectors @ relation_side.vectors.T
        prefix = cdist(question_side.texts, relation_side.texts, scorer=Prefix.similarity)
        found = {
            "sibling": (either[Link.ANTONYM] > 0) | ((either[Link.SIBLING] > 0.3) & (cosine > 0.4) & (prefix < 4)),
            "false friend": (prefix >= np.minimum(question_side.lengths, 5)[:, None])
            & (cosine < 0.45)
            & ~either.any(axis=0),
            "neighbor": (cosine > 0.55) & (prefix < 4),
        }
        for kind, chosen in found.items():
            yield from ((kind, column) for column in block[:, chosen & ~is_related].T)
        # Their links are hidden, so that spelling and vectors alone find those that WordNet lacks.
        features_without_links = pair_features(question_side, relation_side, 0 * forward, 0 * backward)
        yield from (
            ("derivation", column)
            for column in features_without_links[:, (either[Link.DERIVED] > 0.3) & (prefix > 3)].T
        )


def _make_typo(word: str, rng: random.Random) -> str:
    """A typo, an abbreviation, or a name run together with another."""
    offset = rng.randrange(1, len(word) - 1)
    return rng.choice(
        [
            word[:offset] + word[offset + 1 :],
            word[:offset] + word[offset + 1] + word[offset] + word[offset + 2 :],
            word[:offset] + rng.choice("aeiou") + word[offset + 1 :],
            word[: rng.choice([4, 5])],
            word[0] + "".join(letter for letter in word[1:] if letter not in "aeiou"),
            word + rng.choice(["id", "name", "date", "no", "code"]),
        ]
    )


def fit_network(pairs: WordPairs) -> Arrays:
    rng = np.random.default_rng(0)
    network = {
        "hidden": rng.normal(0, 0.3, (HIDDEN, len(pairs.features))).astype(np.float32),
        "hidden_bias": np.zeros(HIDDEN, np.float32),
        "output": rng.normal(0, 0.3, HIDDEN).astype(np.float32),
        "output_bias": np.full(1, -3, np.float32),
    }
    adam = Adam(network, dict.fromkeys(network, 0.02), decay=0.02, steps=STEPS)
    rows, labels = np.ascontiguousarray(pairs.features.T), pairs.labels
    for batch in rng.choice(len(rows), (STEPS, 1024), p=pairs.weights):
        features = rows[batch].T
        error = (judge(network, features) - labels[batch]) / len(batch)
        hidden = np.maximum(network["hidden"] @ features + network["hidden_bias"][:, None], 0)
        hidden_gradient = np.outer(network["output"], error) * (hidden > 0)
        adam.step(
            {
                "hidden": hidden_gradient @ features.T,
                "hidden_bias": hidden_gradient.sum(axis=1),
                "output": hidden @ error,
                "output_bias": error.sum(keepdims=True),
            }
        )
    return network


def measure_held_out_metrics(pairs: WordPairs) -> dict[str, float]:
    """Each family is scored by a network that was trained without it."""
    predictions = np.zeros(len(pairs.kinds))
    for fold in range(FOLDS):
        is_held_out = pairs.families % FOLDS == fold
        predictions[is_held_out] = judge(fit_network(pairs.select(~is_held_out)), pairs.features[:, is_held_out])
    weights, labels = pairs.weights, pairs.labels
    metrics = {
        "calibration error": np.abs(np.bincount((predictions * 10).astype(int), weights * (predictions - labels))).sum()
    }
    for name, scores in (("network", predictions), ("cosine", pairs.features[0])):
        order = np.argsort(-scores)
        hits = (weights * labels)[order]
        metrics[f"average precision, {name}"] = (hits.cumsum() / weights[order].cumsum()) @ hits / hits.sum()
    return metrics | {f"mean probability, {kind}": predictions[pairs.kinds == kind].mean() for kind in KIND_WEIGHTS}
