"""Parses numbers, amounts with units, dates, times and durations in question text."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal

from oqa.kbs.schema import Kind
from oqa.kbs.units import Unit, convert_value, find_unit_candidates
from oqa.kbs.values import format_decimal, format_duration, parse_duration, typed_value
from oqa.language import words
from oqa.language.tokens import Token, get_word
from oqa.language.units import is_unit, parse_currency_before, parse_unit_after

_DIGITS = re.compile(r"(-?\d+(?:,\d{3})*(?:\.\d+)?(?:e[+-]\d{1,3})?)([a-zµ²³]*)", re.IGNORECASE)
_NUMERIC_DATE = re.compile(r"(\d{4}|\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d?)")
_TWELVE_HOUR_TIME = re.compile(r"(0?[1-9]|1[0-2])(?:[:.]([0-5][0-9]))?(?::([0-5][0-9]))? ?([ap])\.?m")
_CLOCK = re.compile(r"(\d{1,4}):([0-5][0-9](?:\.\d+)?)(?::([0-5][0-9](?:\.\d+)?))?")
_HOURS_AND_MINUTES = re.compile(r"(\d{1,4})h([0-5]?\d)(?:m|min)?")
_ERAS = {"bc": -1, "bce": -1, "ad": 1, "ce": 1}
_BEFORE_AMOUNTS = frozenset({"than", "over", "under", "least", "most"})
_BEFORE_DATES = frozenset({"in", "on", "during", "for", "before", "after", "since", "until"})
_DAY = re.compile(r"([0-3]?\d)(?:st|nd|rd|th)?")
_YEAR = re.compile(r"[12]\d{3}")
_DECADE = re.compile(r"([12]\d\d0)s")


@dataclass(frozen=True, slots=True)
class QuantityPhrase:
    """`text` is a canonical spelling of `kbs/values.py`. `until` is the last year of a decade or century.

    A date that `lacks_year` uses a leap year. `alternatives` are other values that the text may denote, which the
    data resolves. `units` are the candidates for the stated unit, whose `unit_token_count` tokens follow `end`.
    """

    start: int
    end: int
    text: str
    is_date: bool = False
    until: str | None = None
    may_be_year: bool = False
    lacks_year: bool = False
    alternatives: tuple[str, ...] = ()
    # For a numeric date, the order of the fields (`dmy`, `mdy`) that gives `text` and each of `alternatives`.
    date_orders: tuple[str, ...] = ()
    units: tuple[Unit, ...] = ()
    unit_token_count: int = 0

    @property
    def unit_end(self) -> int:
        return self.end + self.unit_token_count


def parse_quantity(tokens: tuple[Token, ...], start: int) -> QuantityPhrase | None:
    if start >= len(tokens):
        return None
    parsers = (
        _parse_period,
        _parse_date,
        _parse_numeric_date,
        _parse_month,
        _parse_era_year,
        _parse_clock,
        _parse_amount,
    )
    return next(filter(None, (parse(tokens, start) for parse in parsers)), None)


def _parse_period(tokens: tuple[Token, ...], start: int) -> QuantityPhrase | None:
    word = tokens[start].word
    if decade := _DECADE.fullmatch(word):
        return QuantityPhrase(start, start + 1, decade[1], is_date=True, until=str(int(decade[1]) + 9))
    if (ordinal := _DAY.fullmatch(word)) and get_word(tokens, start + 1) == "century":
        first_year = int(ordinal[1]) * 100 - 99
        if _get_era(tokens, start + 2) < 0:
            return QuantityPhrase(start, start + 3, str(-first_year - 99), is_date=True, until=str(-first_year))
        return QuantityPhrase(start, start + 2, str(first_year), is_date=True, until=str(first_year + 99))
    return None


def _parse_date(tokens: tuple[Token, ...], start: int) -> QuantityPhrase | None:
    typed = typed_value(tokens[start].text)
    if typed and typed[0] == Kind.DATE:
        return QuantityPhrase(start, start + 1, tokens[start].text.replace(" ", "T"), is_date=True)
    day = month = None
    for index in range(start, min(start + 5, len(tokens))):
        word = tokens[index].word
        if month is None and word in words.MONTHS:
            month = words.MONTHS[word]
        elif month and _YEAR.fullmatch(word):
            text = f"{word}-{month:02}" + (f"-{day:02}" if day else "")
            return QuantityPhrase(start, index + 1, text, is_date=True) if typed_value(text) else None
        elif day is None and (number := _DAY.fullmatch(word)):
            day = int(number[1])
        elif word != "of" or index == start:
            break
    return None


def _parse_month(tokens: tuple[Token, ...], start: int) -> QuantityPhrase | None:
    """`in March`, `before 10 March`, `on March 10th`; but not `from April Okafor`."""
    previous_word = get_word(tokens, start - 1 - (get_word(tokens, start - 1) == "the"))
    day = _DAY.fullmatch(tokens[start].word)
    index = start + bool(day) + bool(day and get_word(tokens, start + 1) == "of")
    if previous_word not in _BEFORE_DATES or (month := words.MONTHS.get(get_word(tokens, index))) is None:
        return None
    if not day and (day := _DAY.fullmatch(get_word(tokens, index + 1))):
        index += 1
    text = f"2000-{month:02}" + (f"-{int(day[1]):02}" if day else "")
    if not typed_value(text) or any(
        token.is_capitalized or not token.in_dictionary for token in tokens[index + 1 : index + 2]
    ):
        return None
    return QuantityPhrase(start, index + 1, text, is_date=True, lacks_year=True)


def _parse_numeric_date(tokens: tuple[Token, ...], start: int) -> QuantityPhrase | None:
    """`03/04/2024` has two interpretations, `25/04/2024` and `2024/04/03` one."""
    if not (match := _NUMERIC_DATE.fullmatch(tokens[start].text)):
        return None
    first, second, last = map(int, match.group(1, 3, 4))
    if len(match[1]) == 4:
        fields = [("ymd", first, second, last)]
    else:
        years = [last] if len(match[4]) == 4 else [2000 + last, 1900 + last] if match[2] == "/" else []
        fields = [("dmy", year, second, first) for year in years] + [("mdy", year, first, second) for year in years]
    orders: dict[str, str] = {}
    for order, year, month, day in fields:
        with suppress(ValueError):
            orders.setdefault(date(year, month, day).isoformat(), order)
    if not orders:
        return None
    text, *alternatives = orders
    return QuantityPhrase(
        start, start + 1, text, is_date=True, alternatives=tuple(alternatives), date_orders=tuple(orders.values())
    )


def _parse_era_year(tokens: tuple[Token, ...], start: int) -> QuantityPhrase | None:
    """`44 BC`, `800 AD`, `AD 800`."""
    year, era = tokens[start].text, _get_era(tokens, start + 1)
    if year == "AD":
        year, era = get_word(tokens, start + 1), 1
    return QuantityPhrase(start, start + 2, str(era * int(year)), is_date=True) if era and year.isdecimal() else None


def _get_era(tokens: tuple[Token, ...], index: int) -> int:
    """Return -1 for BC, 1 for AD, and otherwise 0."""
    return _ERAS.get(get_word(tokens, index).replace(" ", ""), 0)


def _parse_clock(tokens: tuple[Token, ...], start: int) -> QuantityPhrase | None:
    """`9am` is a time of day. `4:30` may also be a duration, in hours or in minutes."""
    text = tokens[start].text.lower()
    if text == "noon":
        return QuantityPhrase(start, start + 1, "12:00:00")
    if match := _TWELVE_HOUR_TIME.fullmatch(text):
        hour = int(match[1]) % 12 + 12 * (match[4] == "p")
        return QuantityPhrase(start, start + 1, f"{hour:02}:{match[2] or '00'}:{match[3] or '00'}")
    if match := _HOURS_AND_MINUTES.fullmatch(text):
        return QuantityPhrase(start, start + 1, format_duration(int(match[1]) * 3600 + int(match[2]) * 60))
    if parse_duration(tokens[start].text) is not None:
        return QuantityPhrase(start, start + 1, tokens[start].text)
    if not (match := _CLOCK.fullmatch(text)):
        return None
    first, second, third = int(match[1]), Decimal(match[2]), Decimal(match[3] or 0)
    texts = [format_duration(first * 3600 + second * 60 + third)] if "." not in match[2] else []
    texts += [format_duration(first * 60 + second)] if match[3] is None else []
    if typed_value(time := f"{first:02}:{match[2]}:{match[3] or '00'}"):
        texts.insert(0, time)
    return QuantityPhrase(start, start + 1, texts[0], alternatives=tuple(texts[1:])) if texts else None


def _parse_amount(tokens: tuple[Token, ...], start: int) -> QuantityPhrase | None:
    """A number with its unit. `1 hour and 30 minutes` is one amount, in its last unit."""
    if (amount := _parse_number(tokens, start)) is None:
        return None
    while len(amount.units) == 1:
        next_index = amount.unit_end + (get_word(tokens, amount.unit_end) == "and")
        if [token.word for token in tokens[amount.unit_end : next_index + 2]] == ["and", "a", "half"]:
            half = format_decimal(Decimal(amount.text) + Decimal("0.5"))
            return replace(amount, text=half, end=next_index + 2, unit_token_count=0)
        rest = _parse_number(tokens, next_index) if next_index < len(tokens) else None
        if not rest or not rest.units or (get_word(tokens, start - 1) == "between" and next_index > amount.unit_end):
            break
        larger, smaller = amount.units[0], rest.units[0]
        if larger.dimension != smaller.dimension or larger.factor <= smaller.factor:
            break
        total = convert_value(Decimal(amount.text), larger, smaller) + Decimal(rest.text)
        amount = replace(rest, start=start, text=format_decimal(total), units=(smaller,))
    return amount


def _parse_number(tokens: tuple[Token, ...], start: int) -> QuantityPhrase | None:
    token, end = tokens[start], start + 1
    units = parse_currency_before(token)
    if digits := _DIGITS.fullmatch(token.text):
        value, suffix = Decimal(digits[1].replace(",", "")), digits[2]
        is_millions = suffix == "M" or (suffix == "m" and units)
        if multiplier := words.MULTIPLIERS.get("million" if is_millions else suffix.lower()):
            value *= int(multiplier)
        elif suffix and (suffix == "s" or not (units := find_unit_candidates(suffix))):
            return None
    elif token.word in words.NUMBER_WORDS:
        value = Decimal(words.NUMBER_WORDS[token.word])
    elif token.word == "half" and get_word(tokens, end) in ("a", "an") and is_unit(get_word(tokens, end + 1)):
        value, end = Decimal("0.5"), end + 1
    elif token.word in ("a", "an") and (
        get_word(tokens, end) in words.MULTIPLIERS
        or (get_word(tokens, start - 1) in _BEFORE_AMOUNTS and is_unit(get_word(tokens, end)))
    ):
        value = Decimal(1)
    else:
        return None
    while get_word(tokens, end) in words.MULTIPLIERS:
        value *= int(words.MULTIPLIERS[tokens[end].word])
        end += 1
    if get_word(tokens, end) == "grand" and not any(token.weight for token in tokens[end + 1 : end + 2]):
        value, end = value * 1000, end + 1
    if units and get_word(tokens, end) == "m" and units[0].is_currency:
        value, end = value * 1_000_000, end + 1
    stated_units, unit_end = parse_unit_after(tokens, end)
    if units and not set(stated_units) & set(units):
        stated_units, unit_end = units, end
    text = format_decimal(value)
    may_be_year = end == start + 1 and bool(_YEAR.fullmatch(token.text)) and not token.is_price
    quantity = QuantityPhrase(
        start, end, text, may_be_year=may_be_year, units=stated_units, unit_token_count=unit_end - end
    )
    return quantity if typed_value(text) else None
