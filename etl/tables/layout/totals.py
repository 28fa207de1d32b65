"""Rows that total the rows above them. A label is only a hint: the arithmetic decides."""

import re
from collections import deque
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oqa.etl.tables.raw import NUMBER_MARK, RawTable
from oqa.kbs.tables.data import LINE_COLUMN

_LABEL_PATTERN = r"(?i-u)^ *(?:(?:grand|sub)[ -]?)?totals?\b|\b(?:sub-?)?totals?:? *$|^ *(?:sum|average|mean|avg)[ :]*$"
_BARE_LABEL = re.compile(r"(?i)(?:totals?|sum)(?: \(.*\))?")
_CERTAIN_LABEL = re.compile(r"(?i)(?:grand|sub)[ -]?totals?(?: ?:| \(.*\))?|(?:totals?|sum) ?:")
_MEAN_LABEL = re.compile(r"(?i)(?:average|mean|avg) ?:?")
_AMOUNT_PATTERN = r"^[^\pL0-9]*(?:\pL{1,3} ?)?[0-9][0-9., '’]*[^0-9]{0,6}$"
# The relative error that rounding of the displayed values may cause.
_LABELLED_TOLERANCE = 2e-3
_MAX_NESTED_TOTALS = 200

# Indexed by decimal mark and column. The last column counts rows.
type _Amounts = NDArray[np.float64]


@dataclass(frozen=True)
class _Candidate:
    line: int
    label: str | None
    # NaN where a cell is not a number.
    amounts: _Amounts
    preceding_sum: _Amounts
    # Whether it lacks a cell that nearly all rows have, and has no text but its label.
    is_sparse: bool
    has_other_text: bool


def find_total_lines(table: RawTable) -> list[int]:
    if len(table.headers) < 2 or not _has_candidates(table):
        return []
    candidates, overall_sum, maximum = _collect_candidates(table)
    totals: list[_Candidate] = []
    excluded_sum = np.zeros_like(overall_sum)
    # The sum of the data before each earlier total, where a group may start.
    group_starts = deque([excluded_sum], _MAX_NESTED_TOTALS)
    for candidate in candidates:
        own = np.nan_to_num(candidate.amounts)
        data_sum = candidate.preceding_sum - excluded_sum
        sums = [data_sum, *(data_sum - start for start in group_starts)]
        if candidate.label:
            sums.append(overall_sum - excluded_sum - own)
        if _is_total(candidate, np.stack(sums), maximum):
            totals.append(candidate)
            excluded_sum = excluded_sum + own
            group_starts.append(data_sum)
    # Without a label, a single match above the last row is more likely a coincidence.
    if len(totals) == 1 and not totals[0].label and totals[0].preceding_sum[0, -1] + 1 < overall_sum[0, -1]:
        return []
    return [total.line for total in totals]


def _has_candidates(table: RawTable) -> bool:
    """The first two columns rule out most batches."""
    for batch in table.read_batches([0, 1]):
        if batch["0"].has_nulls() or any(batch[name].str.contains(_LABEL_PATTERN).any() for name in "01"):
            lines = range(batch[LINE_COLUMN][0], batch[LINE_COLUMN][-1] + 1)
            if any(len(_select_candidates(whole)) for whole in replace(table, lines=lines).read_batches()):
                return True
    return False


def _select_candidates(batch: pl.DataFrame) -> pl.DataFrame:
    """Return the `index` and `label` of the rows that have a total's label, or amounts without any word."""
    cells = pl.exclude(LINE_COLUMN, "index", "label")
    first = pl.coalesce(cells)
    label = pl.coalesce(pl.when(cell.str.contains(_LABEL_PATTERN)).then(cell) for cell in (first, pl.col("1")))
    is_labelled = pl.col("label").is_not_null()
    rows = batch.with_columns(label=label.str.strip_chars()).with_row_index()
    rows = rows.filter(is_labelled | (pl.col("0").is_null() & first.str.contains(_AMOUNT_PATTERN)))
    has_word = pl.any_horizontal(cells.str.contains(r"\pL{4}").fill_null(False))
    return rows.filter(is_labelled | ~has_word).select("index", "label")


def _parse_amounts(batch: pl.DataFrame) -> _Amounts:
    """Approximate each cell under both decimal marks; the exact conversion comes after the layout is known."""
    cell = pl.first()
    is_stated = cell.str.starts_with(NUMBER_MARK)
    sign = pl.when(cell.str.contains(r"^[^0-9]*[-−(]")).then(-1.0).otherwise(1.0)
    point = cell.str.replace_all("[^0-9.]", "")
    comma = pl.when(is_stated).then(point).otherwise(cell.str.replace_all("[^0-9,]", "").str.replace(",", "."))
    cells = pl.concat(batch.drop(LINE_COLUMN).get_columns())
    is_amount = cells.str.contains(_AMOUNT_PATTERN).fill_null(False)
    parsed = (
        cells.filter(is_amount)
        .to_frame()
        .select(point=point.cast(pl.Float64, strict=False) * sign, comma=comma.cast(pl.Float64, strict=False) * sign)
    )
    amounts = np.full((len(cells), 2), np.nan)
    amounts[is_amount.to_numpy()] = parsed.to_numpy()
    by_row = amounts.reshape(batch.width - 1, batch.height, 2).transpose(1, 2, 0)
    return np.concatenate([by_row, np.ones((batch.height, 2, 1))], axis=2)


def _collect_candidates(table: RawTable) -> tuple[list[_Candidate], _Amounts, _Amounts]:
    """Also return the sum of all rows, and the maximum of the rows that are no candidates."""
    candidates = []
    overall_sum, maximum = np.zeros((2, 2, len(table.headers) + 1))
    for batch in table.read_batches():
        indexes, labels = _select_candidates(batch)
        amounts = _parse_amounts(batch)
        values = np.nan_to_num(amounts)
        preceding = overall_sum + values.cumsum(axis=0) - values
        is_usual = [2 * count < batch.height for count in batch.null_count().row(0)[1:]]
        for index, label, (line, *row) in zip(indexes, labels, batch[indexes].iter_rows(), strict=True):
            has_other_text = any(re.search(r"[^\W\d_]{4}", cell) for cell in row if cell and cell.strip() != label)
            is_sparse = not has_other_text and any(
                usual and not cell for usual, cell in zip(is_usual, row, strict=True)
            )
            own, before = amounts[index].copy(), preceding[index].copy()
            candidates.append(_Candidate(line, label, own, before, is_sparse, has_other_text))
        overall_sum = overall_sum + values.sum(axis=0)
        maximum = np.maximum(maximum, np.delete(values, indexes.to_numpy(), axis=0).max(axis=0, initial=0))
    return candidates, overall_sum, maximum


def _is_total(candidate: _Candidate, sums: _Amounts, maximum: _Amounts) -> bool:
    """`sums` holds the sum of each group of rows that `candidate` may total."""
    label, amounts = candidate.label or "", candidate.amounts[:, :-1]
    row_counts, sums = sums[:, :, -1], sums[:, :, :-1]
    if _MEAN_LABEL.fullmatch(label):
        sums = sums / np.maximum(row_counts, 1)[:, :, None]
    is_amount = np.nan_to_num(amounts) != 0
    is_equal = np.isclose(sums, amounts, rtol=_LABELLED_TOLERANCE if label else 1e-9, atol=0 if label else 0.005)
    match_counts, amount_counts = (is_equal & is_amount).sum(axis=2), is_amount.sum(axis=1)
    is_bare = bool(_BARE_LABEL.fullmatch(label))
    required_counts = 1 if is_bare else np.maximum(amount_counts / 2 if label else amount_counts, 1)
    min_row_count = 1 if label and not candidate.has_other_text else 2
    if (label or candidate.is_sparse) and ((match_counts >= required_counts) & (row_counts >= min_row_count)).any():
        return True
    if _CERTAIN_LABEL.fullmatch(label):
        return not candidate.has_other_text
    # The total of a list that is shown only in part is still no smaller than any of its rows.
    is_largest = not is_amount.any() or bool((is_amount & (amounts >= maximum[:, :-1])).any())
    return is_bare and candidate.is_sparse and is_largest
