"""What the parsers of numbers, dates and times have in common."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import polars as pl

from oqa.etl.tables.raw import NUMBER_MARK
from oqa.kbs.tables.model import ColumnKind

APPROXIMATION_PATTERN = r"[~≈] ?|ca?\. ?|approx\.? "
# `1980s` is not a number of seconds.
DECADE_PATTERN = "[12][0-9]{2}0s"
# A bracketed remark or a footnote mark after a value.
REMARK_PATTERN = r"(?: ?(?:[*†‡§¹²³⁴-⁹]+|\[[^\[\]]*\])| \([^()]*\)|\([^\W\d][^()]*\))+"


@dataclass(frozen=True)
class Converter:
    kind: ColumnKind
    dtype: pl.DataType
    # Maps cleaned, non-null strings to their values and their overrides.
    convert: Callable[[pl.Series], tuple[pl.Series, pl.Series | None]]
    unit: str | None = None
    has_overrides: bool = False
    # Whether a value is followed by a remark, which then goes into a column of its own.
    has_remarks: bool = False
    date_order: str | None = None


@dataclass
class Evidence:
    """What a column's values say about a choice between two conventions, such as `dmy` and `mdy`."""

    choices: tuple[str, str]
    # For each choice, the number of cells that allow no other, and the first of them.
    counts: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)
    # The first cell whose value depends on the choice.
    ambiguous: str | None = None

    def add_value(self, text: str, count: int, first: object, second: object) -> None:
        """`first` and `second` are the values of `text` under the two choices, or None."""
        if (first is None) != (second is None):
            choice = self.choices[first is None]
            self.counts[choice] += count
            self.examples.setdefault(choice, text)
        elif first != second and self.ambiguous is None:
            self.ambiguous = text


@dataclass
class Strays:
    """The cells of a typed column that are not of its type."""

    count: int = 0
    example: str = ""

    def add_value(self, text: str, count: int) -> None:
        self.count += count
        self.example = self.example or text.removeprefix(NUMBER_MARK)

    def describe(self, header: str, kind: str) -> str:
        return f"under {header!r}, {self.count:,} not read as a {kind} and kept as written, such as {self.example!r}"


class ColumnParser(Protocol):
    """Observes every value of a column, and then builds its converter."""

    evidence: Evidence | None

    def observe_values(self, values: pl.Series, counts: pl.Series) -> None: ...

    def get_default_choice(self, decimal: str | None) -> str | None:
        """The convention to assume when nothing in the file decides it, given the format's decimal mark."""

    def build_converter(self, choice: str, note: Callable[[str], None]) -> Converter | None:
        """None if the column turns out to hold codes."""


def convert_remainder(
    texts: pl.Series, values: pl.Series, convert_text: Callable[[str], tuple[object, str | None]]
) -> tuple[pl.Series, pl.Series]:
    """Fill the nulls that a vectorised conversion left in `values`, and return them with the overrides."""
    overrides = pl.Series(dtype=pl.String).extend_constant(None, len(texts))
    if not values.has_nulls():
        return values, overrides
    indexes = values.is_null().arg_true()
    converted, spellings = zip(*map(convert_text, texts.gather(indexes)), strict=True)
    positions = (values.is_null().cum_sum().cast(pl.Int64) - 1).clip(0)
    filled = values.zip_with(values.is_not_null(), pl.Series(converted, dtype=values.dtype).gather(positions))
    return filled, overrides.scatter(indexes, pl.Series(spellings, dtype=pl.String))
