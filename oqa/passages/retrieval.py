"""Finds the passages most relevant to a question: BM25 and vector search propose, and a cross-encoder re-ranks."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from oqa.kbs.connections import Connection
from oqa.kbs.passages.index import PassageIndex, StoredPassage, fetch_passages
from oqa.kbs.passages.terms import extract_terms
from oqa.passages.models import PassageModels
from oqa.similarity.encoder import Floats

# After each count of re-ranked passages, re-ranking stops if the best relevance has reached the paired value.
_STOPPING_RELEVANCE = {3: 6.0, 6: 3.0}
_MAX_RERANKED_COUNT = 10
# Of reciprocal rank fusion.
_RANK_OFFSET = 5
_MIN_COSINE = 0.15
# Makes a cosine comparable to a relevance logit.
_COSINE_WEIGHT = 20.0


@dataclass(frozen=True)
class RankedPassage:
    passage: StoredPassage
    relevance: float
    # 0 if the passage has no vectors.
    cosine: float
    score: float


@dataclass(frozen=True)
class Retrieval:
    question_vector: Floats
    # The inverse document frequency of each term of the question.
    idfs: dict[str, float]
    # The terms that no passage has.
    unknown_terms: frozenset[str]
    collection_size: int
    # Best first.
    passages: list[RankedPassage]


def retrieve_passages(
    cursor: Connection, index: PassageIndex, models: PassageModels, question: str, excluded: Collection[int] = ()
) -> Retrieval:
    """Training passes `excluded` passage numbers, to simulate documents that lack the answer."""
    term_scores = index.score_terms(cursor, sorted(set(extract_terms(question))))
    question_vector = models.embed_text(question)
    bm25_scores, cosines = index.sum_scores(term_scores), index.score_vectors(question_vector)
    bm25_scores[list(excluded)] = cosines[list(excluded)] = 0
    fused: Counter[int] = Counter()
    for numbers in (_select_best(cosines, _MIN_COSINE), _select_best(bm25_scores, 0)):
        fused.update({number: 1 / (_RANK_OFFSET + rank) for rank, number in enumerate(numbers)})
    passages = fetch_passages(cursor, [number for number, _ in fused.most_common(2 * _MAX_RERANKED_COUNT)])
    relevances: dict[StoredPassage, float] = {}
    for passage in passages:
        if any(passage.text == other.text and passage.heading == other.heading for other in relevances):
            continue
        relevances[passage] = models.score_relevance(question, f"{passage.heading}. {passage.text}")
        is_sufficient = max(relevances.values()) >= _STOPPING_RELEVANCE.get(len(relevances), np.inf)
        if is_sufficient or len(relevances) == _MAX_RERANKED_COUNT:
            break
    known_cosines = {each: float(cosines[each.number]) for each in relevances if cosines[each.number]}
    default_cosine = sum(known_cosines.values()) / max(len(known_cosines), 1)
    ranked = [
        RankedPassage(
            each,
            relevance,
            known_cosines.get(each, 0.0),
            relevance + _COSINE_WEIGHT * known_cosines.get(each, default_cosine),
        )
        for each, relevance in relevances.items()
    ]
    return Retrieval(
        question_vector,
        {term: each.idf for term, each in term_scores.items()},
        frozenset(term for term, each in term_scores.items() if np.isin(each.passages[:1000], list(excluded)).all()),
        len(index.passages),
        sorted(ranked, key=lambda each: -each.score),
    )


def _select_best(scores: NDArray[np.float32], min_score: float) -> list[int]:
    numbers = np.flatnonzero(scores > min_score)
    if len(numbers) > (count := 2 * _MAX_RERANKED_COUNT):
        numbers = numbers[scores[numbers] >= np.partition(scores[numbers], -count)[-count]]
    best: list[int] = numbers[np.argsort(-scores[numbers], kind="stable")[:count]].tolist()
    return best
