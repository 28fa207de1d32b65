"""Every way to cut a slot out of a question, as hashes, so that no template is spelled until it has proved useful."""

import numpy as np
import polars as pl

from oqa.paraphrase.wording import FUNCTION_WORDS, QUESTION_WORDS, SLOT

# Longer templates hardly ever fit a second question.
MAX_TEMPLATE_WORDS = 8

# A sequence hashes to the sum of word * BASE**place, modulo 2**64. BASE is odd, so it can be divided by.
_BASE = 0x9E3779B97F4A7C15
_SLOT_HASH = np.uint64(0xC2B2AE3D27D4EB4F)


def slots_of(questions: pl.DataFrame, max_slot_words: int) -> pl.DataFrame:
    """Rows of (cluster, filler, template, row, start, length), where words [start, start + length) fill the slot.

    A filler holds no question word, and neither starts nor ends with a function word.
    """
    split = questions["question"].str.split(" ")
    sizes = split.list.len().to_numpy().astype(np.int64)
    words = split.explode()
    firsts = np.cumsum(sizes) - sizes
    rows = np.repeat(np.arange(len(sizes), dtype=np.uint32), sizes)
    size = np.repeat(sizes, sizes)
    place = np.arange(len(words)) - np.repeat(firsts, sizes)

    powers, inverses = (_powers(base, int(sizes.max())) for base in (_BASE, pow(_BASE, -1, 1 << 64)))
    sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(words.hash().to_numpy() * powers[place])])
    asked = np.concatenate([[0], np.cumsum(words.is_in(list(QUESTION_WORDS)).to_numpy())])
    content = ~words.is_in(list(FUNCTION_WORDS)).to_numpy()
    clusters = questions["cluster"].to_numpy()

    found = []
    for length in range(1, min(max_slot_words, len(powers)) + 1):
        start = np.flatnonzero(
            content & (place + length <= size) & (size > length) & (size - length <= MAX_TEMPLATE_WORDS)
        )
        start = start[content[start + length - 1] & (asked[start + length] == asked[start])]
        at, row = place[start], rows[start]
        first = start - at
        at_start, at_end = sums[start], sums[start + length]
        before, after = at_start - sums[first], sums[first + size[start]] - at_end
        columns = {
            "cluster": clusters[row],
            "filler": (at_end - at_start) * inverses[at],
            "template": before + _SLOT_HASH * powers[at] + after * inverses[length - 1],
            "row": row,
            "start": at.astype(np.uint8),
            "length": np.full(len(start), length, np.uint8),
        }
        found.append(pl.DataFrame(columns))
    return pl.concat(found)


def spelled(question: pl.Expr) -> pl.Expr:
    """The template of a row of `slots_of`."""
    words, start = question.str.split(" "), pl.col("start").cast(pl.Int64)
    sides = [words.list.head(start), pl.lit([SLOT]), words.list.slice(start + pl.col("length"))]
    return pl.concat_list(sides).list.join(" ")


def _powers(base: int, count: int) -> np.ndarray:
    return np.array([pow(base, exponent, 1 << 64) for exponent in range(count)], np.uint64)
