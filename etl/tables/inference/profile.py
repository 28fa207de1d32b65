"""A bounded summary of a String column, and the type that it suggests."""

import re
from collections import Counter
from collections.abc import Callable
from functools import cached_property

import polars as pl

from oqa.etl.tables.inference.clock import ClockParser, is_clock_text
from oqa.etl.tables.inference.dates import DateParser, convert_integer_dates, is_date_text, is_year
from oqa.etl.tables.inference.numbers import NumberParser
from oqa.etl.tables.inference.parser import ColumnParser, Converter, Evidence
from oqa.etl.tables.inference.quantities import parse_quantity
from oqa.etl.tables.inference.text import (
    TYPED_NULL_PATTERN,
    blank_matches,
    clean_cells,
    find_list_separator,
    map_booleans,
    map_variant_spellings,
    split_items,
)
from oqa.etl.tables.raw import LIST_MARK, NUMBER_MARK, unmark_numbers
from oqa.kbs.tables.words import CODE_WORDS, ID_WORDS, header_words, is_id_header
from oqa.kbs.units import Unit

# A column with more distinct cells is converted batch by batch, and keeps its variant spellings.
MAX_DISTINCT_COUNT = 30_000

_SAMPLE_SIZE = 300
_TYPED_SHARE = 0.7
_DATE_HEADERS = frozenset({"date", "dob", "birthday", "born", "deadline", "created", "added", "joined", "hired"})
# Under these headers a letter after digits is part of a label, and `25:20` is a score.
_LABEL_WORDS = frozenset({"seat", "room", "gate", "apartment", "apt", "flat", "class", "grade", "resolution", "model"})
# Under these headers `1.5m` is in millions, not metres.
_LARGE_COUNT_WORDS = frozenset(
    {"revenue", "sales", "profit", "income", "budget", "cost", "price", "salary", "funding", "valuation", "turnover"}
    | {"population", "views", "followers", "subscribers", "users", "visitors", "downloads"}
)
_SCORE_WORDS = frozenset({"score", "ratio", "odds", "scale", "verse"})
_INTEGER = re.compile(f"{NUMBER_MARK}?(?:0|-?[1-9][0-9]{{0,14}})(?:\\.0?)?")


class ColumnProfile:
    def __init__(self, header: str, unit: Unit | None, are_strings_stated: bool) -> None:
        self.header, self._unit, self._are_strings_stated = header, unit, are_strings_stated
        # The distinct cells and their counts. None once there are over `MAX_DISTINCT_COUNT`.
        self.distinct: pl.DataFrame | None = pl.DataFrame(schema={"cell": pl.String, "count": pl.Int64})
        self._sample: list[str] = []
        self._sample_stride = 1
        self._has_list_marks = False

    def add_cells(self, cells: pl.Series) -> None:
        cells = cells.drop_nulls()
        while len(self._sample) + len(cells) // self._sample_stride > _SAMPLE_SIZE:
            self._sample, self._sample_stride = self._sample[::2], self._sample_stride * 2
        self._sample += cells.gather_every(self._sample_stride).to_list()
        if self.distinct is not None:
            counts = count_cells(cells)
            cells = counts["cell"]
            if self.distinct.height:
                counts = pl.concat([self.distinct, counts]).group_by("cell", maintain_order=True).sum()
            self.distinct = counts if counts.height <= MAX_DISTINCT_COUNT else None
        self._has_list_marks |= bool(cells.str.contains(LIST_MARK, literal=True).any())

    @cached_property
    def _summary(self) -> pl.DataFrame:
        """All distinct cells if they are known, else those of the sample."""
        return count_cells(pl.Series(self._sample, dtype=pl.String)) if self.distinct is None else self.distinct

    @cached_property
    def separator(self) -> str | None:
        """None unless the column holds lists."""
        if self._has_list_marks:
            return LIST_MARK
        return find_list_separator(self.header, self._summary["cell"])

    def extract_items(self, cells: pl.Series, is_typed: bool) -> pl.DataFrame:
        """Return the cleaned, non-null `item`s of `cells`, each with the `row` of its cell."""
        if self.separator:
            items = split_items(cells, self.separator)
        else:
            items = clean_cells(cells).to_frame("item").with_row_index("row")
        if is_typed:
            items = items.with_columns(item=blank_matches(items["item"], TYPED_NULL_PATTERN))
        return items.drop_nulls() if items["item"].has_nulls() else items

    def count_items(self, counts: pl.DataFrame, is_typed: bool = True) -> tuple[pl.Series, pl.Series]:
        items = self.extract_items(counts["cell"], is_typed)
        return items["item"], counts["count"].gather(items["row"])

    def choose_type(self, note: Callable[[str], None]) -> Converter | ColumnParser | None:
        """Return a parser if the dtype depends on every value, and None if the column is empty."""
        items, counts = self.count_items(self._summary)
        if items.is_empty():
            return self._build_text_converter()
        if self.distinct is not None and (booleans := map_booleans(self.header, items)):
            return Converter("boolean", pl.Boolean(), lambda texts: (texts.replace_strict(booleans), None))
        if not items.str.contains("[0-9]").any():
            return self._build_text_converter()
        if self._sample_stride > 1 and len(items) > _SAMPLE_SIZE:
            sampled = self.count_items(count_cells(pl.Series(self._sample, dtype=pl.String)))
            items, counts = sampled if len(sampled[0]) else (items, counts)
        sample: Counter[str] = Counter()
        for item, count in zip(items, counts, strict=True):
            sample[item] += count
        if not _is_typed(sample, lambda text: bool(re.search("[0-9]", text))):
            return self._build_text_converter()
        return self._choose_digit_type(sample, note) or self._build_text_converter()

    def _choose_digit_type(self, sample: Counter[str], note: Callable[[str], None]) -> Converter | ColumnParser | None:
        words = header_words(self.header) or [""]
        if not CODE_WORDS.isdisjoint(words[-2:] if words[-1] in ID_WORDS else words[-1:]):
            return CODE_CONVERTER
        if self._are_strings_stated and all(re.fullmatch(r"[-+]?[0-9.]+", text) for text in sample):
            return CODE_CONVERTER
        if words[0] == "date" or " ".join(words) in _DATE_HEADERS or (words[-1] == "date" and "to" not in words):
            items = self.count_items(self._summary)[0]
            if self.distinct is not None and not (days := convert_integer_dates(items)).has_nulls():
                example = items[0].removeprefix(NUMBER_MARK)
                note(f"the numbers under {self.header!r} were read as dates: {example} is {days[0]}")
                return Converter("date", pl.Date(), lambda texts: (convert_integer_dates(texts), None))
        if is_id_header(self.header):
            return IdParser() if all(map(_INTEGER.fullmatch, sample)) else CODE_CONVERTER
        dates = set(filter(is_date_text, sample))
        if 4 * len(dates) >= len(sample) and _is_typed(sample, lambda text: text in dates or is_year(text)):
            return DateParser(self.header)
        quantities = {text: parse_quantity(text) for text in sample}
        scales = {quantity.scale for quantity in quantities.values() if quantity and quantity.scale}
        has_labels = any(re.fullmatch("[0-9]+[A-Za-z]", text) for text in sample) and (
            words[-1] in _LABEL_WORDS or (scales in ({"B"}, {"b"}) and not re.search(r"[^\w]", "".join(sample)))
        )
        is_clock = _SCORE_WORDS.isdisjoint(words) and any(is_clock_text(t) for t in sample if not quantities[t])
        if is_clock and _is_typed(sample, is_clock_text):
            return ClockParser(self.header)
        if not has_labels and _is_typed(sample, lambda text: bool(quantities[text])):
            return NumberParser(self.header, self._unit, is_m_million=bool(scales or _LARGE_COUNT_WORDS & set(words)))
        return CODE_CONVERTER if any(re.fullmatch("0[0-9]+", text) for text in sample) else None

    def _build_text_converter(self) -> Converter | None:
        spellings: dict[str, str] = {}
        if self.distinct is not None:
            items, counts = self.count_items(self.distinct, is_typed=False)
            if items.is_empty():
                return None
            spellings = {} if is_id_header(self.header) else map_variant_spellings(items, counts)
        return Converter(
            "text", pl.String(), lambda texts: (unmark_numbers(texts.replace(spellings) if spellings else texts), None)
        )


class IdParser:
    """Ids are numbers only if all of them are short integers. A data frame with gaps saves them as `17.0`."""

    def __init__(self) -> None:
        self.evidence: Evidence | None = None
        self._are_integers = True

    def get_default_choice(self, decimal: str | None) -> str | None:
        return None

    def observe_values(self, values: pl.Series, counts: pl.Series) -> None:
        self._are_integers &= bool(values.str.contains(f"^{_INTEGER.pattern}$").all())

    def build_converter(self, choice: str, note: Callable[[str], None]) -> Converter | None:
        def convert_texts(texts: pl.Series) -> tuple[pl.Series, None]:
            return unmark_numbers(texts).str.strip_suffix(".0").str.strip_suffix(".").cast(pl.Int64), None

        return Converter("number", pl.Int64(), convert_texts) if self._are_integers else None


CODE_CONVERTER = Converter("code", pl.String(), lambda texts: (unmark_numbers(texts), None))


def count_cells(cells: pl.Series) -> pl.DataFrame:
    """Return each distinct `cell` with its `count`, in order of first occurrence."""
    return cells.to_frame("cell").group_by("cell", maintain_order=True).agg(count=pl.len().cast(pl.Int64))


def _is_typed(sample: Counter[str], has_type: Callable[[str], bool]) -> bool:
    """Whether most cells have the type, or the others are words such as `on request`."""
    strays = [text for text in sample if not has_type(text)]
    stray_count, typed_kinds = sum(sample[text] for text in strays), len(sample) - len(strays)
    if stray_count <= (1 - _TYPED_SHARE) * sample.total():
        return True
    are_words = not any(re.search("[0-9]", text) for text in strays)
    # At a tie, only a phrase in lower case is a remark and not a name.
    is_minority = 2 * stray_count < sample.total() + (are_words and all(text.islower() for text in strays))
    return (is_minority and (are_words or len(strays) == 1)) or (are_words and len(strays) <= 2 and typed_kinds >= 3)
