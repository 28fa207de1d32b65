"""BM25 and vector search over the stored passages."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from oqa.kbs.connections import Connection
from oqa.kbs.passages.catalog import find_passage_parts
from oqa.kbs.text import text_hash

VECTOR_DIMENSIONS = 384
# A component of a unit vector is stored as an int8 after multiplication by this. Few exceed 0.25.
VECTOR_SCALE = 400
_K1, _B = 0.9, 0.4


@dataclass(frozen=True)
class StoredPassage:
    number: int
    source: str
    file: str
    heading: str
    line: int | None
    page: int | None
    text: str


@dataclass(frozen=True)
class TermScores:
    """The BM25 score of one term in each passage that has it."""

    idf: float
    passages: NDArray[np.int64]
    scores: NDArray[np.float32]


class PassageIndex:
    """Valid for one revision of a store. Statistics are over `parts` alone, so other sources do not affect a score."""

    def __init__(self, cursor: Connection, parts: Collection[int]) -> None:
        rows = cursor.execute("SELECT passage, part, term_count FROM oqa.passages").fetchnumpy()
        is_selected = np.isin(rows["part"], list(parts))
        self.passages = np.asarray(rows["passage"])[is_selected]
        term_counts = np.asarray(rows["term_count"])[is_selected]
        # Indexed by passage number, and 0 for a passage that is not selected.
        self._length_norms = np.zeros(np.max(rows["passage"]) + 1, np.float32)
        self._length_norms[self.passages] = _K1 * (1 - _B + _B * term_counts / max(term_counts.mean(), 1))

        self._vectors, self._vector_passages = _read_vectors(cursor, parts)

    def score_vectors(self, query: NDArray[np.float32]) -> NDArray[np.float32]:
        """Return the best cosine of each passage's windows, indexed by passage number. It is 0 without vectors."""
        cosines = np.zeros_like(self._length_norms)
        vectors = self._vectors.reshape(len(self._vector_passages), len(query))
        np.maximum.at(cosines, self._vector_passages, np.einsum("ij,j->i", vectors, query) / VECTOR_SCALE)
        return cosines

    def score_terms(self, cursor: Connection, terms: Collection[str]) -> dict[str, TermScores]:
        segments: dict[int, list[NDArray[np.int64]]] = {text_hash(term): [np.empty(0, np.int64)] for term in terms}
        select = f"FROM oqa.postings WHERE term IN ({', '.join(map(str, segments)) or 'NULL'})"
        for term_hash, segment, postings in cursor.execute(select).fetchall():
            segments[term_hash].append(np.frombuffer(postings, "<u4").astype(np.int64) + (segment << 8))
        return {term: self._score_postings(np.concatenate(segments[text_hash(term)])) for term in terms}

    def sum_scores(self, term_scores: Mapping[str, TermScores]) -> NDArray[np.float32]:
        """Indexed by passage number."""
        totals = np.zeros_like(self._length_norms)
        for each in term_scores.values():
            totals[each.passages] += each.scores
        return totals

    def _score_postings(self, postings: NDArray[np.int64]) -> TermScores:
        postings = postings[self._length_norms[postings >> 8] > 0]
        passages, frequencies = postings >> 8, (postings & 255).astype(np.float32)
        idf = float(np.log1p((len(self.passages) - len(passages) + 0.5) / (len(passages) + 0.5)))
        return TermScores(idf, passages, idf * frequencies * (_K1 + 1) / (frequencies + self._length_norms[passages]))


def _read_vectors(cursor: Connection, parts: Collection[int]) -> tuple[NDArray[np.int8], NDArray[np.int64]]:
    """Return the components of all vectors, and the passage of each vector."""
    rows = cursor.execute(
        "SELECT passage, vectors FROM oqa.passages WHERE vectors IS NOT NULL AND part IN (SELECT unnest(?::INTEGER[]))",
        [list(parts)],
    ).fetchall()
    passages = np.array([passage for passage, _ in rows], np.int64)
    counts = np.array([len(vectors) // VECTOR_DIMENSIONS for _, vectors in rows], np.int64)
    return np.frombuffer(b"".join(vectors for _, vectors in rows), np.int8), np.repeat(passages, counts)


def fetch_stored_vectors(cursor: Connection, paths: Sequence[str]) -> dict[tuple[str, str], bytes]:
    """By heading and text."""
    if not find_passage_parts(cursor):
        return {}
    rows = cursor.execute(
        """SELECT heading, text, vectors FROM oqa.passages JOIN oqa.parts USING (part)
        WHERE vectors IS NOT NULL AND path IN (SELECT unnest(?::VARCHAR[]))""",
        [paths],
    ).fetchall()
    return {(heading, text): vectors for heading, text, vectors in rows}


def fetch_passages(cursor: Connection, numbers: Sequence[int]) -> list[StoredPassage]:
    """In the order of `numbers`."""
    rows = cursor.execute(
        f"""SELECT passage, source, file, heading, line, page, text FROM main.passages
        WHERE passage IN ({", ".join(map(str, numbers)) or "NULL"})"""
    ).fetchall()
    passages = {row[0]: StoredPassage(*row) for row in rows}
    return [passages[number] for number in numbers]
