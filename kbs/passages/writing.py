"""Adds passages to the store, and keeps the inverted index equal to the passages that remain."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from oqa.kbs.connections import Connection
from oqa.kbs.passages.catalog import PASSAGE_LAYOUT, create_passage_tables, find_passage_parts
from oqa.kbs.passages.terms import fold_text, normalize_token
from oqa.kbs.text import text_hash

PASSAGE_SCHEMA = pl.Schema(
    {"file": pl.Int32, "line": pl.Int64, "page": pl.Int32, "heading": pl.String, "text": pl.String}
)
_MAX_CACHED_TOKENS = 1_000_000


@dataclass(frozen=True)
class PassageLoad:
    # The path and the source of each file.
    files: Sequence[tuple[str, str]]
    # In `PASSAGE_SCHEMA`, where `file` is an index into `files`, and `vectors`.
    # Each batch becomes one segment of the index.
    batches: Iterable[pl.DataFrame]


class _TermNumbers(dict[bytes, int]):
    """Maps a token to an index into `hashes`. Index 0 stands for every token that is not indexed."""

    def __init__(self) -> None:
        self.hashes = array("q", [0])
        self._numbers = {"": 0}

    def __missing__(self, token: bytes) -> int:
        term = normalize_token(token)
        if (number := self._numbers.get(term)) is None:
            number = self._numbers[term] = len(self.hashes)
            self.hashes.append(text_hash(term))
        self[token] = number
        return number


def write_passages(connection: Connection, load: PassageLoad) -> None:
    create_passage_tables(connection)
    [(first_part, segment)] = connection.execute(
        """SELECT (SELECT coalesce(max(part), 0) + 1 FROM oqa.parts),
        (SELECT coalesce(max(passage), 0) + 1 FROM oqa.passages)"""
    ).fetchall()
    parts = pl.DataFrame(load.files, schema=["path", "source"], orient="row").with_row_index("part", first_part)
    _insert_rows(connection, "parts", parts.to_arrow(), f"*, '{PASSAGE_LAYOUT}', false, 0, 0")
    term_numbers = _TermNumbers()
    for batch in load.batches:
        if len(term_numbers) > _MAX_CACHED_TOKENS:
            term_numbers = _TermNumbers()
        batch = batch.with_row_index("passage", segment)
        rows = batch.with_columns(term_count=_write_postings(connection, segment, batch, term_numbers))
        columns = f"passage, file + {first_part}, {segment}, term_count, line, page, heading, text, vectors"
        _insert_rows(connection, "passages", rows.to_arrow(compat_level=pl.CompatLevel.newest()), columns)
        segment += batch.height


def delete_passages(connection: Connection, parts: Iterable[int]) -> None:
    """Call before `parts` are deleted from `oqa.parts`. Rebuilds each segment that they share with other parts."""
    if not (passage_parts := set(find_passage_parts(connection)).intersection(parts)):
        return
    condition = f"part IN ({', '.join(map(str, passage_parts))})"
    segments = connection.execute(f"SELECT DISTINCT segment FROM oqa.passages WHERE {condition}").fetchall()
    connection.execute(f"DELETE FROM oqa.passages WHERE {condition}")
    for (segment,) in segments:
        connection.execute(f"DELETE FROM oqa.postings WHERE segment = {segment}")
        remaining = connection.sql(f"SELECT passage, heading, text FROM oqa.passages WHERE segment = {segment}").pl()
        if remaining.height:
            _write_postings(connection, segment, remaining, _TermNumbers())


def _write_postings(
    connection: Connection, segment: int, passages: pl.DataFrame, term_numbers: _TermNumbers
) -> NDArray[np.int32]:
    """Return the number of indexed terms in each passage, heading included."""
    texts = passages.select(pl.concat_str("heading", "text", separator=" ")).to_series().rechunk().to_arrow()
    _, text_offsets, characters = texts.buffers()
    folded = pa.py_buffer(fold_text(characters.to_pybytes()))
    tokens = pc.ascii_split_whitespace(
        pa.Array.from_buffers(pa.large_string(), len(texts), [None, text_offsets, folded])
    )
    encoded = tokens.flatten().cast(pa.large_binary()).dictionary_encode()
    distinct_numbers = np.fromiter(map(term_numbers.__getitem__, encoded.dictionary.to_pylist()), np.uint32)
    all_numbers = distinct_numbers[encoded.indices.to_numpy()]
    is_indexed = all_numbers > 0
    offsets = passages["passage"].to_numpy().astype(np.uint32) - np.uint32(segment)
    token_offsets = np.repeat(offsets, np.diff(tokens.offsets.to_numpy()))[is_indexed]
    keys = all_numbers[is_indexed].astype(np.uint64) << 32 | token_offsets << 8
    keys.sort()
    pair_starts = _find_run_starts(keys)
    pairs = keys[pair_starts[:-1]]
    postings = (pairs.astype(np.uint32) | np.minimum(np.diff(pair_starts), 255)).astype("<u4")
    term_starts = _find_run_starts(pairs >> 32)
    buffers = [None, pa.py_buffer(4 * term_starts), pa.py_buffer(postings)]
    rows = {
        "term": np.array(term_numbers.hashes)[pairs[term_starts[:-1]] >> 32],
        "postings": pa.Array.from_buffers(pa.large_binary(), len(term_starts) - 1, buffers),
    }
    _insert_rows(connection, "postings", pa.table(rows).sort_by("term"), f"term, {segment}, postings")
    return np.asarray(np.bincount(token_offsets, minlength=offsets.max() + 1)[offsets], np.int32)


def _find_run_starts(values: NDArray[Any]) -> NDArray[np.int64]:
    """Return the index at which each run of equal values starts, then `len(values)`."""
    is_start = np.ones(len(values) + 1, bool)
    is_start[1:-1] = values[1:] != values[:-1]
    return np.flatnonzero(is_start)


def _insert_rows(connection: Connection, table: str, rows: pa.Table, columns: str) -> None:
    connection.register("new_rows", rows)
    connection.execute(f"INSERT INTO oqa.{table} SELECT {columns} FROM new_rows")
    connection.unregister("new_rows")
