"""Calendar periods as questions name them: `Q2 2024`, `H1`, `March`, `last quarter`, `the past 30 days`."""

import calendar
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise

from oqa.language.words import MONTHS, NUMBER_WORDS
from oqa.parser.neural.linking import Word

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

_MONTH_COUNTS = {"month": 1, "quarter": 3, "year": 12}
_DAY_COUNTS = {"day": 1, "week": 7, "fortnight": 14}
_UNIT = r"(day|week|fortnight|month|quarter|year)s?"
_OFFSETS = {"this": 0, "current": 0, "last": -1, "previous": -1, "prior": -1, "next": 1, "coming": 1}
_DAY_OFFSETS = {"today": 0, "now": 0, "tonight": 0, "yesterday": -1, "tomorrow": 1}
_ORDINALS = {"first": "1", "second": "2", "third": "3", "fourth": "4", "1st": "1", "2nd": "2", "3rd": "3", "4th": "4"}
_PART_OF_YEAR = re.compile(rf"([qh])([1-4])|({'|'.join(_ORDINALS)}) (q)uarter|(first|second) (h)alf")
_YEAR = re.compile(r"(?<!\d)([12]\d{3})(?!\d)|'(\d\d)\b")
_YEAR_TO_DATE = re.compile(r"([yqm])td|(year|quarter|month)[ -]to[ -]date|so far this (year|quarter|month)")


@dataclass(frozen=True)
class Period:
    """Both ends are inclusive."""

    first: date
    last: date

    def format_ends(self) -> tuple[str, str]:
        """The coarsest spellings that keep the meaning: a whole quarter is `2024-Q2` at both ends."""
        first, last = self.first, self.last
        if first.day != 1 or (last + timedelta(1)).day != 1:
            return first.isoformat(), last.isoformat()
        if (first.month, last.month) == (1, 12):
            return str(first.year), str(last.year)
        if first.month % 3 == 1 and last.month % 3 == 0:
            return f"{first.year}-Q{first.month // 3 + 1}", f"{last.year}-Q{last.month // 3}"
        return first.isoformat()[:7], last.isoformat()[:7]


def find_year(text: str, today: date) -> int | None:
    if relative := re.search(r"\b(this|last|next) year\b", text.lower()):
        return today.year + _OFFSETS[relative[1]]
    year = _YEAR.search(text)
    return year and int(year[1] or f"20{year[2]}")


def find_period_words(words: Sequence[Word]) -> Iterator[range]:
    """The words that can only name a period: `Q2`, `in March`, `last quarter`."""
    for index, (previous, word) in enumerate(pairwise(word.plain for word in words), 1):
        if re.fullmatch("q[1-4]", word) or (word in MONTHS and previous in ("in", "during", "since", "for")):
            yield range(index, index + 1)
        elif previous in ("last", "previous", "next") and re.fullmatch(_UNIT, word):
            yield range(index - 1, index + 1)


def parse_months(text: str) -> tuple[int, int] | None:
    """The first and last month of a month, a quarter or a half, with or without a year after it."""
    words = re.sub(r"\b(?:the|of|in|this|last|next|year)\b|[,/-]", " ", _YEAR.sub(" ", text.lower())).split()
    if len(words) == 1 and (month := MONTHS.get(words[0].rstrip("."))):
        return month, month
    if not (part := _PART_OF_YEAR.fullmatch(" ".join(words))):
        return None
    number = int(part[2] or _ORDINALS[part[3] or part[5]])
    length = 3 if (part[1] or part[4]) == "q" else 6
    return (number * length - length + 1, number * length) if number * length <= 12 else None


def parse_weekdays(text: str) -> tuple[str, ...]:
    word = text.lower().removeprefix("the ").removeprefix("a ").removesuffix("s")
    named = tuple(day for day in WEEKDAYS if len(word) > 2 and day.lower().startswith(word))
    return {"weekend": WEEKDAYS[5:], "weekday": WEEKDAYS[:5]}.get(word, named)


def parse_period(text: str, today: date, default_year: int | None) -> Period | None:
    """`default_year` serves a month, quarter or half that has none. Plain dates are left to `read_quantity`."""
    text = re.sub(r"^(?:(?:in|over|during|within|for|the) )+", "", text.lower().strip())
    if months := parse_months(text):
        year = find_year(text, today) or default_year
        if text.startswith("last ") and months[0] == months[1]:
            year = today.year - (months[0] >= today.month)
        return _span_months(year * 12 + months[0] - 1, months[1] - months[0] + 1) if year else None
    if text in _DAY_OFFSETS:
        return Period(*[today + timedelta(_DAY_OFFSETS[text])] * 2)
    if (weekend := re.fullmatch(r"(\w+) weekend", text)) and weekend[1] in _OFFSETS:
        sunday = _find_calendar_period(today, "week", _OFFSETS[weekend[1]]).last
        return Period(sunday - timedelta(1), sunday)
    if to_date := _YEAR_TO_DATE.fullmatch(text):
        unit = next(unit for unit in _MONTH_COUNTS if unit[0] == next(filter(None, to_date.groups()))[0])
        return Period(_find_calendar_period(today, unit, 0).first, today)
    if (relative := re.fullmatch(rf"(\w+) {_UNIT}", text)) and relative[1] in _OFFSETS:
        return _find_calendar_period(today, relative[2], _OFFSETS[relative[1]])
    if recent := re.fullmatch(rf"(last|past|previous|next|coming) (?:(\w+) )?{_UNIT}", text):
        if not (count := _parse_count(recent[2] or "1")):
            return None
        if _OFFSETS.get(recent[1]) == 1:
            return Period(today, _shift_date(today, recent[3], count))
        return Period(_shift_date(today, recent[3], -count), today)
    if (ago := re.fullmatch(rf"(\w+) {_UNIT} ago", text)) and (count := _parse_count(ago[1])):
        return Period(*[_shift_date(today, ago[2], -count)] * 2)
    return None


def _parse_count(word: str) -> int | None:
    count = int(word) if word.isdecimal() else 1 if word in ("a", "an") else NUMBER_WORDS.get(word)
    return int(count) if count and count < 1000 else None


def _span_months(first_month: int, month_count: int) -> Period:
    """Months are counted from January of year 0."""
    first, following = (date(month // 12, month % 12 + 1, 1) for month in (first_month, first_month + month_count))
    return Period(first, following - timedelta(1))


def _find_calendar_period(today: date, unit: str, offset: int) -> Period:
    if length := _MONTH_COUNTS.get(unit):
        return _span_months(((today.year * 12 + today.month - 1) // length + offset) * length, length)
    length = _DAY_COUNTS[unit]
    first = today - timedelta(today.weekday() * (length > 1) - offset * length)
    return Period(first, first + timedelta(length - 1))


def _shift_date(day: date, unit: str, count: int) -> date:
    if unit in _DAY_COUNTS:
        return day + timedelta(_DAY_COUNTS[unit] * count)
    year, month = divmod(day.year * 12 + day.month - 1 + _MONTH_COUNTS[unit] * count, 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))
