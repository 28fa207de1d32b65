"""Gets a load's rows into the store as one sorted run, by way of files when they outgrow memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import polars as pl
import pyarrow as pa

from oqa.kbs.connections import Connection, sql_text

# How the runs of several chunks become one, and by which column. A term, a name or a relation may have come up in each.
_MERGES = {
    "edges": ("node", "FROM runs ORDER BY node"),
    "names": (
        "key",
        """SELECT key, exact, entity, role, part, min(term) AS term, sum(facts) AS facts, max(scheme) AS scheme
        FROM runs GROUP BY ALL ORDER BY key, entity""",
    ),
    "words": (
        "word",
        """SELECT word, entity, role, part, min(term) AS term, sum(facts) AS facts, position, length
        FROM runs GROUP BY word, entity, role, part, position, length, name ORDER BY word, entity""",
    ),
    "ids": ("hash", "SELECT DISTINCT * FROM runs ORDER BY hash"),
    "relations": (
        "relation",
        """SELECT relation, part, text, id, words, hash, key, negated, unit, sum(facts) AS facts,
        min(example_arg1) AS example_arg1, arg_min(example_arg2, example_arg1) AS example_arg2
        FROM runs GROUP BY ALL ORDER BY relation""",
    ),
}
_RUN_GROUP_ROWS = 1 << 15
_SAMPLED_EVERY = 1 << 10
_BYTES_PER_MERGED_ROW = 500


class Staging:
    def __init__(self, connection: Connection, folder: Path, merge_bytes: int) -> None:
        self._connection = connection
        self._folder = folder
        self._samples_per_range = max(1, merge_bytes // _BYTES_PER_MERGED_ROW // _SAMPLED_EVERY)
        self._runs: dict[str, list[Path]] = {}
        self._sampled_keys: dict[str, list[int]] = {}

    def add(self, table: str, rows: pl.DataFrame, only_chunk: bool) -> None:
        if only_chunk or table not in _MERGES:
            with register_frames(self._connection, new_rows=rows.drop("name", strict=False)):
                self._connection.execute(f"INSERT INTO {_get_stored_name(table)} BY NAME FROM new_rows")
        else:
            runs = self._runs.setdefault(table, [])
            runs.append(self._folder / f"{table}-{len(runs)}.parquet")
            rows.write_parquet(runs[-1], compression="lz4", row_group_size=_RUN_GROUP_ROWS)
            self._sampled_keys.setdefault(table, []).extend(rows[_MERGES[table][0]].gather_every(_SAMPLED_EVERY))

    def finish(self) -> None:
        """Merges one range of keys at a time. The runs are sorted, so each range reads little and needs no spilling."""
        for table, runs in self._runs.items():
            key, merge = _MERGES[table]
            bounds = sorted(set(sorted(self._sampled_keys[table])[self._samples_per_range :: self._samples_per_range]))
            for low, high in pairwise([-1, *bounds, (1 << 63) - 1]):
                self._connection.execute(
                    f"""INSERT INTO {_get_stored_name(table)} BY NAME
                    WITH runs AS (FROM {_scan(runs)} WHERE {key} > {low} AND {key} <= {high}) {merge}"""
                )
            for run in runs:
                run.unlink()

    def table(self, name: str) -> str:
        """SQL for the rows that are stored or on their way."""
        # A row of a large table has a name to link to, but its edges are too slow to scan.
        stored = "oqa.terms" if name == "terms" else _get_stored_name(name)
        if name not in self._runs:
            return stored
        return f"(FROM {stored} UNION ALL BY NAME FROM {_scan(self._runs[name])})"

    def query(self, sql: str, **frames: pl.DataFrame) -> pl.DataFrame:
        with register_frames(self._connection, **frames):
            return pl.DataFrame(self._connection.sql(sql).to_arrow_table())


@contextmanager
def register_frames(connection: Connection, **frames: pl.DataFrame) -> Iterator[None]:
    loans = {name: _Loan(frame.to_arrow(compat_level=pl.CompatLevel.newest())) for name, frame in frames.items()}
    for name, loan in loans.items():
        connection.register(name, loan)
    yield
    for name, loan in loans.items():
        connection.unregister(name)
        del loan.rows


def _get_stored_name(table: str) -> str:
    return f"oqa.stored_{table}" if table in ("edges", "terms") else f"oqa.{table}"


@dataclass
class _Loan:
    """DuckDB keeps whatever was registered until the transaction ends, so it gets only this holder."""

    rows: pa.Table

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.rows.__arrow_c_stream__(requested_schema)


def _scan(runs: list[Path]) -> str:
    return f"read_parquet([{', '.join(map(sql_text, runs))}], hive_partitioning = false)"
