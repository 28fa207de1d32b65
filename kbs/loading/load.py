"""One load: files are gathered into chunks that fit in memory, and each chunk is linked to all that came before."""

from collections import Counter
from concurrent.futures import Executor, Future
from dataclasses import replace
from pathlib import Path

import polars as pl

from oqa.kbs.connections import Connection
from oqa.kbs.errors import OqaError
from oqa.kbs.linking.entities import link
from oqa.kbs.linking.known import Known
from oqa.kbs.loading.batches import by_part, checked_rows, with_all_columns
from oqa.kbs.loading.encoding import Chunk, Part
from oqa.kbs.loading.rows import table_rows
from oqa.kbs.loading.staging import Staging
from oqa.kbs.loading.terms import describe
from oqa.kbs.triples import FileFacts

_PART_COLUMNS = {"part": pl.Int32, "path": pl.String, "source": pl.String, "extracted": pl.Boolean}
_MOST_TERMS = 2**31 - 1
_TERMS_WORTH_A_TASK = 20_000

# What they cost at the peak of a chunk, besides their text.
_BYTES_PER_FACT = 150
_BYTES_PER_TERM = 500
# Hubs come up in a chunk however small it is, and must not shrink the next to nothing.
_MOST_FETCHED_PER_TERM = 2


def reserve_terms(connection: Connection, term_count: int) -> int:
    """Returns the first of `term_count` unused term numbers."""
    rows = connection.execute("DELETE FROM oqa.meta WHERE name = 'next_term' RETURNING value").fetchall()
    first_term = int(rows[0][0]) if rows else 1
    _check_term_limit(first_term + term_count)
    connection.execute(f"INSERT INTO oqa.meta VALUES ('next_term', {first_term + term_count})")
    return first_term


def _check_term_limit(next_term: int) -> None:
    if next_term > _MOST_TERMS:
        raise OqaError("The store has used up its 2 billion term numbers: load the files into a new store.")


class Load:
    def __init__(self, connection: Connection, folder: Path, chunk_bytes: int, helper: Executor) -> None:
        """The helper normalises names while files are read, and writes rows while the next are made."""
        self._helper = helper
        self._connection = connection
        self._staging = Staging(connection, folder, chunk_bytes // 2)
        self._chunk_bytes = chunk_bytes
        self._first_term = self._next_term = reserve_terms(connection, 0)
        [(self._next_part, self._next_relation)] = connection.execute(
            """SELECT (SELECT coalesce(max(part), 0) + 1 FROM oqa.parts), coalesce(max(relation), 0) + 1
            FROM oqa.relations"""
        ).fetchall()
        self._parts: list[Part] = []
        self._pieces: list[Chunk] = []
        self._new_terms: list[pl.DataFrame] = []
        self._described: list[Future[pl.DataFrame]] = []
        self._terms = 0
        self._bytes = self._waiting_bytes = 0
        self._term_bytes = _BYTES_PER_TERM
        self._spilled = False

    def add(self, file: FileFacts) -> None:
        parts: dict[tuple[str, bool], Part] = {}
        waiting: dict[Part, list[pl.DataFrame]] = {}
        for batch in file.batches:
            for rows in checked_rows(batch, file).iter_slices(max(1, self._chunk_bytes // _BYTES_PER_FACT // 40)):
                if self._waiting_bytes > self._chunk_bytes // 10:
                    self._encode(waiting)
                if self._bytes > self._chunk_bytes:
                    self._spilled = True
                    self._flush()
                self._waiting_bytes += len(rows) * (_BYTES_PER_FACT + batch.nbytes // batch.num_rows)
                for source, extracted, part_rows in by_part(rows, file):
                    if (source, extracted) not in parts:
                        number = self._next_part + len(self._parts)
                        parts[source, extracted] = Part(number, file.path, source, file.layout, extracted)
                        self._parts.append(parts[source, extracted])
                    waiting.setdefault(parts[source, extracted], []).append(part_rows)
        self._encode(waiting)
        for part in parts.values():
            part.finish()

    def finish(self) -> dict[str, int]:
        self._flush()
        self._staging.finish()
        counts: Counter[str] = Counter()
        for part in self._parts:
            counts[part.source] += part.facts
        if self._parts:
            totals = pl.DataFrame(
                [{"layout": p.layout, "facts": p.facts, "relations": p.relations} for p in self._parts]
            )
            self._staging.add("parts", self._new_parts().hstack(totals), only_chunk=True)
        reserve_terms(self._connection, self._next_term - self._first_term)
        return dict(counts)

    def _encode(self, waiting: dict[Part, list[pl.DataFrame]]) -> None:
        for part in list(waiting):
            relations_before = part.relations
            piece = part.encode(with_all_columns(waiting.pop(part)), self._terms, self._next_relation)
            self._pieces.append(replace(piece, terms=piece.terms.clear()))
            self._new_terms.append(piece.terms)
            self._terms += len(piece.terms)
            self._bytes += len(piece.terms) * self._term_bytes
            self._next_relation += part.relations - relations_before
        self._bytes, self._waiting_bytes = self._bytes + self._waiting_bytes, 0
        if sum(map(len, self._new_terms)) > _TERMS_WORTH_A_TASK:
            self._describe()

    def _describe(self) -> None:
        if self._new_terms:
            self._described.append(self._helper.submit(describe, pl.concat(self._new_terms), self._new_parts()))
            self._new_terms = []

    def _new_parts(self) -> pl.DataFrame:
        rows = [(part.number, part.path, part.source, part.extracted) for part in self._parts]
        return pl.DataFrame(rows, schema=_PART_COLUMNS, orient="row")

    def _flush(self) -> None:
        if not self._pieces:
            return
        _check_term_limit(self._next_term + self._terms)
        self._describe()
        chunk = Chunk(
            pl.concat([terms.result() for terms in self._described], rechunk=True),
            pl.concat([piece.facts for piece in self._pieces], rechunk=True),
            _one_row_each(pl.concat([piece.relations for piece in self._pieces])),
        )
        self._pieces, self._described, self._terms, self._bytes = [], [], 0, 0
        stored_parts = self._connection.execute(f"SELECT {', '.join(_PART_COLUMNS)} FROM oqa.parts").fetchall()
        parts = pl.concat([pl.DataFrame(stored_parts, schema=_PART_COLUMNS, orient="row"), self._new_parts()])
        known = Known(self._staging, parts, self._next_term)
        entities = link(chunk, known)
        # A term brings its stored namesakes into memory, and the store has ever more of them.
        fetched = min(known.terms_fetched / len(entities), _MOST_FETCHED_PER_TERM)
        self._term_bytes = int(_BYTES_PER_TERM * (1 + fetched))
        tables = table_rows(chunk, entities, self._next_term)
        del chunk
        written = self._helper.submit(lambda: None)
        for table, rows in tables:
            written.result()
            written = self._helper.submit(self._staging.add, table, rows, not self._spilled)
        written.result()
        self._next_term += len(entities)


def _one_row_each(relations: pl.DataFrame) -> pl.DataFrame:
    """A relation comes up in each helping of a long file."""
    totalled = relations.with_columns(pl.col("facts").sum().over("relation"))
    return totalled.filter(pl.col("relation").is_first_distinct()).sort("relation")
