"""Operations on sorted arrays, and on rows stored as named columns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Rows = dict[str, Array]


def select_rows(rows: Rows, selector: Array | slice) -> Rows:
    return {name: column[selector] for name, column in rows.items()}


def is_in_sorted(values: Array, sorted_values: Array) -> Array:
    """`np.isin` by binary search."""
    if not len(sorted_values):
        return np.zeros(len(values), bool)
    is_present: Array = sorted_values.take(sorted_values.searchsorted(values), mode="clip") == values
    return is_present


def find_run_starts(values: Array) -> Array:
    """Return the first index of each run of equal values."""
    is_start = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=is_start[1:])
    return is_start.nonzero()[0]


def sort_unique(values: Array) -> Array:
    """`np.unique` without its fixed overhead, which dominates on short arrays."""
    sorted_values = np.sort(values)
    unique_values: Array = sorted_values[find_run_starts(sorted_values)]
    return unique_values


def find_key_indexes(sorted_column: Array, keys: Array) -> tuple[Array, Array]:
    """Return the indexes of each key's rows, concatenated in the order of `keys`, and the row count of each key."""
    keys = keys.astype(sorted_column.dtype, copy=False)
    ends = sorted_column.searchsorted(keys, "right")
    row_counts = ends - sorted_column.searchsorted(keys, "left")
    offsets = (ends - row_counts.cumsum()).repeat(row_counts)
    return offsets + np.arange(len(offsets)), row_counts
