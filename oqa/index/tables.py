"""Set-at-a-time look-ups in the store's sorted tables."""

import threading
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from oqa.index.arrays import Array, Rows, find_key_indexes, find_run_starts, is_in_sorted, select_rows
from oqa.kbs.store import Store
from oqa.query.sql import among

# The cost of a statement and of each key in it, in rows of a full scan.
_ROWS_PER_LOOKUP, _ROWS_PER_KEY = 150_000, 5000
# Loading a table imports pyarrow, which costs more than the look-ups of one question.
_MIN_COST_BEFORE_LOADING = 2_500_000
_MAX_ROWS_IN_MEMORY = 25_000_000
_MAX_KEYS_PER_FETCH, _MAX_CACHED_ROWS, _ROWS_PER_CACHED_KEY = 200, 8_000_000, 20
_BATCH_ROWS = 1 << 17


class SortedTable:
    """Queries DuckDB until the look-ups have cost as much as a full scan, and then loads the table as arrays.

    Until then, and always above `_MAX_ROWS_IN_MEMORY` rows, it caches the rows of recent keys.
    """

    def __init__(self, store: Store, table: str, key: str, columns: str) -> None:
        self._store, self._table, self._key, self._columns = store, table, key, f"{key}, {columns}"
        self._lookup_cost = 0
        self._all_rows: Rows | None = None
        self._key_cache: dict[int, tuple[Rows, slice]] = {}
        self._cached_row_count = 0
        self._load_lock = threading.Lock()

    def get_rows(self, keys: Array) -> Rows:
        """Return rows in key order. `keys` must be sorted and distinct."""
        if all_rows := self._all_rows or self._load_if_cheaper():
            column = all_rows[self._key]
            if len(keys) == 1:
                key = column.dtype.type(keys[0])
                return select_rows(all_rows, slice(column.searchsorted(key), column.searchsorted(key, "right")))
            return select_rows(all_rows, find_key_indexes(column, keys)[0])
        if len(keys) > _MAX_KEYS_PER_FETCH:
            return self._fetch(keys.tolist())
        slices = self._get_cached_slices(keys.tolist() or [-1])
        if len(slices) == 1:
            return select_rows(*slices[0])
        return {name: np.concatenate([rows[name][span] for rows, span in slices]) for name in slices[0][0]}

    def prefetch_keys(self, keys: Iterable[int]) -> None:
        """Cache the rows of `keys` with one statement."""
        if not self._all_rows:
            self._get_cached_slices(sorted(set(keys))[:_MAX_KEYS_PER_FETCH])

    def prefetch_all(self) -> None:
        """Load the table now if it fits in memory."""
        self._lookup_cost = max(self._lookup_cost, _MAX_ROWS_IN_MEMORY)
        self._load_if_cheaper()

    @cached_property
    def _row_count(self) -> int:
        with self._store.read() as cursor:
            return int(cursor.execute(f"SELECT count(*) FROM oqa.{self._table}").fetchall()[0][0])

    def _get_cached_slices(self, keys: list[int]) -> list[tuple[Rows, slice]]:
        key_cache = self._key_cache
        if missing := [key for key in keys if key not in key_cache]:
            rows = self._fetch(missing)
            missing_keys = np.array(missing, rows[self._key].dtype)
            starts, ends = (rows[self._key].searchsorted(missing_keys, side).tolist() for side in ("left", "right"))
            key_cache.update(
                {key: (rows, slice(start, end)) for key, start, end in zip(missing, starts, ends, strict=True)}
            )
            self._cached_row_count += len(rows[self._key]) + _ROWS_PER_CACHED_KEY * len(missing)
            if self._cached_row_count > _MAX_CACHED_ROWS:
                self._key_cache, self._cached_row_count = {}, 0
        return [key_cache[key] for key in keys]

    def _fetch(self, keys: list[int], columns: str | None = None) -> Rows:
        self._lookup_cost += _ROWS_PER_LOOKUP + _ROWS_PER_KEY * len(keys)
        sql = f"SELECT {columns or self._columns} FROM oqa.{self._table} WHERE {among(self._key, keys)}"
        with self._store.read() as cursor:
            return self._sort_by_key(
                {name: np.asarray(column) for name, column in cursor.execute(sql).fetchnumpy().items()}
            )

    def _load_if_cheaper(self) -> Rows | None:
        if (
            not self._all_rows
            and self._lookup_cost >= _MIN_COST_BEFORE_LOADING
            and 0 < self._row_count <= min(self._lookup_cost, _MAX_ROWS_IN_MEMORY)
        ):
            with self._load_lock:
                self._all_rows, self._key_cache = self._all_rows or self._read_all_rows(self._columns), {}
        return self._all_rows

    def _read_all_rows(self, columns: str) -> Rows:
        import pyarrow as pa

        rows: dict[str, Any] = {}
        offset, row_count = 0, self._row_count
        with self._store.read() as cursor:
            for batch in cursor.sql(f"SELECT {columns} FROM oqa.{self._table}").to_arrow_reader(_BATCH_ROWS):
                for name, column in zip(batch.schema.names, batch.columns, strict=True):
                    if not pa.types.is_primitive(column.type):
                        rows.setdefault(name, []).append(column.cast(pa.large_string()))
                        continue
                    numbers = column.to_numpy()
                    if not offset:
                        rows[name] = np.empty(row_count, numbers.dtype)
                    rows[name][offset : offset + len(batch)] = numbers
                offset += len(batch)
        rows |= {
            name: _TextColumn(pa.concat_arrays(column)) for name, column in rows.items() if isinstance(column, list)
        }
        return self._sort_by_key(rows)

    def _sort_by_key(self, rows: Rows) -> Rows:
        keys = rows[self._key]
        return rows if (keys[1:] >= keys[:-1]).all() else select_rows(rows, keys.argsort(kind="stable"))


class HashedTable(SortedTable):
    """A table with hash keys, on which most look-ups miss. If it is too large to load, its key prefixes filter them."""

    _leading_bits: Array | None = None

    def may_contain(self, keys: Array) -> Array:
        if all_rows := self._all_rows or self._load_if_cheaper():
            return is_in_sorted(keys, all_rows[self._key])
        if (
            self._leading_bits is None
            and self._lookup_cost > _MAX_ROWS_IN_MEMORY / 4
            and self._row_count > _MAX_ROWS_IN_MEMORY
        ):
            with self._load_lock:
                if self._leading_bits is None:
                    bits = self._read_all_rows(f"({self._key} >> 31)::UINTEGER AS {self._key}")[self._key]
                    self._leading_bits = bits[find_run_starts(bits)]
        if self._leading_bits is not None:
            return is_in_sorted((keys >> 31).astype(np.uint32), self._leading_bits)
        if len(keys) <= _MAX_KEYS_PER_FETCH:
            return np.ones(len(keys), bool)
        return is_in_sorted(keys, self._fetch(keys.tolist(), f"DISTINCT {self._key}")[self._key])


class _TextColumn:
    """An Arrow string buffer that decodes on access, which loads five times faster than Python strings."""

    def __init__(self, texts: Any) -> None:
        _, offsets, content = texts.buffers()
        self._offsets, self._content = np.frombuffer(offsets, np.int64, len(texts) + 1), memoryview(content or b"")

    def __getitem__(self, selector: Array | slice) -> Array:
        spans = zip(self._offsets[:-1][selector].tolist(), self._offsets[1:][selector].tolist(), strict=True)
        return np.array([str(self._content[start:end], "utf-8") for start, end in spans], object)
