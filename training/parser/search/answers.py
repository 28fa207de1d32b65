"""Compares cells and numbers with the expected answer, regardless of case, accents, punctuation and formats."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache, reduce
from operator import or_

from training.parser.search.tables import Column, build_mask

_QUANTITY = re.compile(r"[$€£]?([-+]?(?:\d[\d,]*(?:\.\d+)?|\.\d+))(?: ?%| [a-z]+)?")
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:\.\d+)?)")
_DATE = re.compile(r"(?:\w+ \w+,? |\w+ |\d+/\d+/)\d{4}")
_DATE_FORMATS = ("%B %d, %Y", "%d %B %Y", "%b %d, %Y", "%d %b %Y", "%m/%d/%Y")
# A smaller number is part of too many cells by chance.
_MIN_PARTIAL_NUMBER = 100


def _split_words(text: str) -> set[str]:
    return set(re.findall(r"\d+(?:[,.]\d+)*|[^\W\d_]+", text.casefold())) or {text}


def format_number(number: float) -> str:
    return f"{number:.2f}" if abs(number) >= 1 else f"{number + 0.0:.2g}"


@lru_cache(maxsize=1 << 16)
def normalize_text(text: str) -> str:
    text = text.strip()
    if quantity := _QUANTITY.fullmatch(text):
        return format_number(float(quantity[1].replace(",", "")))
    for date_format in _DATE_FORMATS if _DATE.fullmatch(text) else ():
        with suppress(ValueError):
            text = datetime.strptime(text, date_format).date().isoformat()
    letters = "".join(each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each))
    words = re.findall(r"[^\W_]+", letters.casefold())
    return " ".join(sorted([word for word in words if word not in ("a", "an", "the")] or words))


@dataclass(frozen=True)
class AnswerColumn:
    """A column that holds every item of the answer."""

    column: Column
    rows_by_item: list[int]
    incorrect_rows: int

    def is_reachable(self, rows: int) -> bool:
        return all(rows & item_rows for item_rows in self.rows_by_item)

    def is_answer(self, rows: int) -> bool:
        return not rows & self.incorrect_rows and self.is_reachable(rows)


class ExpectedAnswer:
    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = {key: text for text in texts if (key := normalize_text(text))}
        is_number = len(texts) == 1 and _QUANTITY.fullmatch(texts[0].strip())
        self.number = float(is_number[1].replace(",", "")) if is_number else None

    def is_number(self, number: float) -> bool:
        return self.number is not None and format_number(number) in self._texts

    def match_columns(self, columns: Sequence[Column]) -> list[AnswerColumn]:
        """Falls back to columns that hold the answer as part of a cell: `Oslo` in `Oslo, Norway`."""
        matches = list(filter(None, map(self._match_whole_cells, columns)))
        return matches or list(filter(None, map(self._match_partial_cells, columns)))

    def _match_partial_cells(self, column: Column) -> AnswerColumn | None:
        if column.kind != "text" or (self.number is not None and self.number < _MIN_PARTIAL_NUMBER):
            return None
        cell_words = [_split_words(" ".join(cell)) for cell in column.cells]
        rows_by_item = [
            build_mask(_split_words(text) <= words for words in cell_words) for text in self._texts.values()
        ]
        if not rows_by_item or not all(rows_by_item):
            return None
        return AnswerColumn(column, rows_by_item, column.present_rows & ~reduce(or_, rows_by_item))

    def _match_whole_cells(self, column: Column) -> AnswerColumn | None:
        if column.kind in ("time", "duration"):
            expected = [_list_clock_keys(text, column.kind) | {key} for key, text in self._texts.items()]
            keys = [set() if number is None else {format_number(number)} for number in column.numbers]
            keys = [own | set(map(normalize_text, cell)) for own, cell in zip(keys, column.cells, strict=True)]
        else:
            expected = [{key} for key in self._texts]
            keys = [set(map(normalize_text, cell)) - {""} for cell in column.cells]
            for row, cell in enumerate(column.cells):
                if len(cell) > 1 and (whole_key := normalize_text(" ".join(cell))) in self._texts:
                    keys[row] = {whole_key}
        rows_by_item = [build_mask(own & item_keys for own in keys) for item_keys in expected]
        if not rows_by_item or not all(rows_by_item):
            return None
        all_keys = set().union(*expected)
        is_clock = column.kind in ("time", "duration")
        incorrect_rows = build_mask(own and (own.isdisjoint(all_keys) if is_clock else own - all_keys) for own in keys)
        return AnswerColumn(column, rows_by_item, incorrect_rows)


def _list_clock_keys(text: str, kind: str) -> set[str]:
    """In seconds. `4:20` is either minutes and seconds or hours and minutes."""
    if not (clock := _CLOCK.fullmatch(text)):
        return set()
    seconds = int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3])
    return {format_number(seconds * factor) for factor in ((1,) if clock[1] else (60,) if kind == "time" else (1, 60))}
