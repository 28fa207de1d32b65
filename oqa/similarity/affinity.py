"""The probability that a word of a question expresses a word of a relation.

A small network judges any pair from vectors, spelling and WordNet. The lexicon overrules it on the pairs it lists.
"""

from functools import lru_cache

import numpy as np
from rapidfuzz.distance import OSA, LCSseq, Postfix, Prefix
from rapidfuzz.process import cdist

from oqa.kbs.text import ARTICLES, AUXILIARIES, PREPOSITIONS
from oqa.similarity.encoder import Floats
from oqa.similarity.vocabulary import UNLISTED, Bases, Integers, Link, Vocabulary
from oqa.similarity.weights import Arrays

# These are set, not fitted.
SAME = 0.92
ASKS_FOR = 0.78
IS_ASKED_BY = 0.45
RIVAL_DISCOUNT = 0.2
UNLINKED_DISCOUNT = 0.5
KINDRED_VERB = 0.45

_VERB_LINKS = [Link.SYNONYM, Link.DERIVED_SYNONYM, Link.HYPERNYM, Link.SIBLING, Link.SIMILAR]
# The network would take `in` for short of `inch`.
_FUNCTION_WORDS = ARTICLES | AUXILIARIES | PREPOSITIONS | {"", "and", "or", "how", "what", "which", "who", "it", "s"}


def pair_features(asked: Bases, named: Bases, forward: Floats, backward: Floats) -> Floats:
    """By feature, question word and relation word."""
    cosine = asked.vectors @ named.vectors.T
    shorter = np.minimum.outer(asked.lengths, named.lengths)
    longer = np.maximum.outer(asked.lengths, named.lengths)
    prefix, suffix, common, edits = (
        cdist(asked.texts, named.texts, scorer=scorer, dtype=np.float32)
        for scorer in (Prefix.similarity, Postfix.similarity, LCSseq.similarity, OSA.distance)
    )
    unlisted = np.logical_or.outer(asked.rows == UNLISTED, named.rows == UNLISTED)
    dense = [
        cosine * 2,
        np.maximum(cosine - 0.4, 0) * 4,
        np.equal.outer(asked.stems, named.stems),
        np.minimum(prefix, 6) / 6,
        prefix == shorter,
        (suffix == shorter) & (shorter > 2),
        (common == shorter) & (prefix > 0),
        common / longer,
        np.minimum(shorter, 8) / 8,
        unlisted,
        unlisted & (edits == 1),
    ]
    return np.concatenate([np.array(dense, np.float32), forward[: Link.SAME], backward[: Link.SAME]])


def judge(network: Arrays, features: Floats) -> Floats:
    """`features` has one column a pair."""
    hidden = np.maximum(network["hidden"] @ features + network["hidden_bias"][:, None], 0)
    probabilities: Floats = 0.5 + 0.5 * np.tanh((network["output"] @ hidden + network["output_bias"]) / 2)
    return probabilities


class Affinity:
    def __init__(self, network: Arrays, vocabulary: Vocabulary) -> None:
        self._network = network
        self._vocabulary = vocabulary
        self._expand = lru_cache(maxsize=64)(self._distinct_bases)

    def matrix(self, question_words: list[str], relation_words: list[str], rough: bool) -> Floats:
        if not question_words or not relation_words:
            return np.zeros((len(question_words), len(relation_words)), np.float32)
        asked, rows, row_shares = self._expand(tuple(question_words), rough)
        named, columns, column_shares = self._expand(tuple(relation_words), rough)
        by_word = (self._between(asked, named)[rows] * row_shares[:, :, None]).max(axis=0)
        best: Floats = (by_word[:, columns] * column_shares).max(axis=1)
        return best

    def _distinct_bases(self, words: tuple[str, ...], rough: bool) -> tuple[Bases, Integers, Floats]:
        """Also gives the place and the share of each word's first and last base."""
        by_word = [self._vocabulary.bases(word.lower(), rough) for word in words]
        distinct = {base.text: base for bases in by_word for base in bases}
        place = {text: number for number, text in enumerate(distinct)}
        places = np.array([[place[bases[end].text] for bases in by_word] for end in (0, -1)])
        shares = np.array([[bases[end].share for bases in by_word] for end in (0, -1)], np.float32)
        return self._vocabulary.stack(list(distinct.values())), places, shares

    def _kindred_verbs(self, asked: Bases, named: Bases, links: Floats) -> Floats:
        """Verbs stand in for each other far more loosely than nouns, which the network is trained to keep apart."""
        ours, theirs = self._vocabulary.verb_shares(asked.rows), self._vocabulary.verb_shares(named.rows)
        verbal = np.clip(1.5 * np.add.outer(ours, theirs) - 0.8, 0, 1) * (np.maximum.outer(ours, theirs) > 0.6)
        linked = np.sqrt(links[_VERB_LINKS].max(axis=0))
        closeness = np.clip((asked.vectors @ named.vectors.T - 0.25) * 2 + linked, 0, 1)
        kindred: Floats = KINDRED_VERB * verbal * closeness * (links[Link.ANTONYM] == 0)
        return kindred

    def _between(self, asked: Bases, named: Bases) -> Floats:
        vocabulary = self._vocabulary
        forward = vocabulary.links(asked.rows, named.rows)
        backward = vocabulary.links(named.rows, asked.rows).transpose(0, 2, 1)
        features = pair_features(asked, named, forward, backward)
        judged = judge(self._network, features.reshape(len(features), -1)).reshape(features.shape[1:])
        listed = np.maximum(forward[Link.SAME] * SAME, forward[Link.ASKS_FOR] * ASKS_FOR)
        listed = np.maximum(listed, backward[Link.ASKS_FOR] * IS_ASKED_BY)
        unlinked = (listed == 0) & (forward[Link.ASKS_ALIKE] == 0)
        ours, theirs = vocabulary.families(asked.rows)[:, None], vocabulary.families(named.rows)
        rivals = unlinked & (ours & theirs != 0)
        judged[unlinked & ~rivals & (ours != 0) & (theirs != 0)] *= UNLINKED_DISCOUNT
        judged = np.maximum(judged, self._kindred_verbs(asked, named, np.maximum(forward, backward)))
        judged[rivals] *= RIVAL_DISCOUNT
        judged[[text in _FUNCTION_WORDS for text in asked.texts]] = 0
        judged[:, [text in _FUNCTION_WORDS for text in named.texts]] = 0
        judged *= SAME  # Only the word itself is certain, so that it wins over its synonyms.
        identical = cdist(asked.texts, named.texts, scorer=OSA.distance, score_cutoff=0) == 0
        probabilities: Floats = np.maximum(np.maximum(judged, listed), identical)
        return probabilities
