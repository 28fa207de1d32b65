"""Sentence embeddings of passages, which let a question find a passage that shares none of its words."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oqa.etl.documents.chunking import split_text
from oqa.kbs.passages.index import VECTOR_SCALE, fetch_stored_vectors
from oqa.kbs.processes import core_count
from oqa.kbs.store import Store

# Embedding is over a hundred times slower than indexing terms. This much text takes about a minute and a half of CPU.
MAX_EMBEDDED_CHARACTERS = 2_000_000
# With a heading, a window fits the encoder's 128 tokens.
_WINDOW_LENGTH = 500
_TASKS_IN_FLIGHT = 64


class TextEncoder(Protocol):
    def encode(self, texts: list[str]) -> NDArray[np.float32]: ...


type EncoderFactory = Callable[[], TextEncoder]


class PassageEmbedder:
    """A passage that `store` already has under one of `paths` keeps its vectors, so a reload embeds only the edits."""

    def __init__(self, store: Store, paths: Sequence[str], create_encoder: EncoderFactory) -> None:
        self._stored: dict[tuple[str, str], bytes] = {}
        if store.exists():
            with store.read() as cursor:
                self._stored = fetch_stored_vectors(cursor, paths)
        self._encoder = create_encoder()

    def embed_batch(self, passages: pl.DataFrame, on_passage: Callable[[], object]) -> pl.Series:
        vectors = []
        with ThreadPoolExecutor(core_count()) as pool:
            rows = passages.select("heading", "text").iter_rows()
            for each in pool.map(self._embed_passage, rows, buffersize=_TASKS_IN_FLIGHT):
                vectors.append(each)
                on_passage()
        return pl.Series(vectors, dtype=pl.Binary)

    def _embed_passage(self, row: tuple[str, str]) -> bytes:
        if stored := self._stored.get(row):
            return stored
        heading, text = row
        vectors = self._encoder.encode([f"{heading}. {window}" for window in split_text(text, _WINDOW_LENGTH)])
        return np.rint(VECTOR_SCALE * vectors).clip(-127, 127).astype(np.int8).tobytes()
