"""Array operations that loading leans on."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Integers = NDArray[np.integer[Any]]

_ODD = np.uint64(0x9E3779B97F4A7C15)


def row_hashes(*columns: pl.Series) -> Integers:
    """For telling rows apart within one process; never stored."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        hashes *= _ODD
        hashes += column.hash().to_numpy()
    return hashes


def factorize(hashes: Integers) -> tuple[Integers, Integers]:
    """A dense code for each hash, in order of first appearance, and the first row of each code."""
    first_rows = _first_rows(hashes.view(np.uint64))
    firsts = np.flatnonzero(first_rows == np.arange(len(hashes), dtype=np.int32))
    codes = np.empty(len(hashes), np.int32)
    codes[firsts] = np.arange(len(firsts), dtype=np.int32)
    return codes[first_rows], firsts


def _first_rows(hashes: Integers) -> Integers:
    """Rows race for the slots of a table, and the losers go again. Three times as fast as sorting or grouping."""
    found = np.empty(len(hashes), np.int32)
    rows, waiting, scramble = np.arange(len(hashes), dtype=np.int32), hashes, np.full(1, _ODD)
    while len(rows):
        bits = len(rows).bit_length()
        slots = waiting * scramble
        slots >>= np.uint64(64 - bits)
        table = np.full(1 << bits, len(hashes), np.int32)
        np.minimum.at(table, slots.view(np.int64), rows)
        found[rows] = winners = table[slots.view(np.int64)]
        losers = np.flatnonzero(hashes[winners] != waiting)
        rows, waiting, scramble = rows[losers], waiting[losers], scramble * _ODD
    return found


def stable_order(keys: Integers) -> Integers:
    """An argsort of 32-bit keys. Sorting them packed with their row numbers is twice as fast."""
    packed = keys.astype(np.int64)
    packed <<= 32
    packed |= np.arange(len(keys), dtype=np.uint32)
    return pl.Series(packed).sort().to_numpy().astype(np.uint32)


def places_in(order: Integers) -> Integers:
    """Where each row went."""
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order), dtype=np.int32)
    return places


def scattered(length: int, rows: Integers, values: pl.Series) -> pl.Series:
    """Nulls, but for `values` at `rows`."""
    places = np.full(length, len(values), np.uint32)
    places[rows] = np.arange(len(values))
    return values.extend_constant(None, 1).gather(places)
