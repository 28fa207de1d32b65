"""Wikidata's time values, at their precision and in the Gregorian calendar."""

from datetime import date
from typing import Any

from oqa.etl.readers.statements import WIKIDATA, Form
from oqa.kbs.values import format_year

_JULIAN_CALENDAR = f"{WIKIDATA}Q1985786"
_MILLENNIUM, _CENTURY, _DECADE, _YEAR, _MONTH = range(6, 11)
_DAYS_IN_400_YEARS = 146_097


def format_time_value(value: dict[str, Any]) -> tuple[str, Form]:
    """A period longer than a year is text, since no single year may match it."""
    year, month, day = map(int, value["time"].partition("T")[0].rsplit("-", 2))
    precision = int(value["precision"])
    if precision < _YEAR:
        return _format_period(abs(year), precision) + " BC" * (year < 0), Form.TEXT
    if precision == _YEAR or not month or abs(year) > 9999:
        return str(year), Form.VALUE
    if precision == _MONTH or not day:
        return f"{format_year(year)}-{month:02}", Form.VALUE
    if value.get("calendarmodel") == _JULIAN_CALENDAR:
        year, month, day = _convert_julian_date(year, month, day)
    return f"{format_year(year)}-{month:02}-{day:02}", Form.VALUE


def has_ended(claim: dict[str, Any]) -> bool:
    """Whether the claim has an end time (P582) that is past or unknown."""
    today = date.today()
    for snak in (claim.get("qualifiers") or {}).get("P582", ()):
        if "datavalue" in snak:
            fields = snak["datavalue"]["value"]["time"].partition("T")[0].rsplit("-", 2)
            if tuple(map(int, fields)) <= (today.year, today.month, today.day):
                return True
        elif snak.get("snaktype") == "somevalue":
            return True
    return False


def _format_period(year: int, precision: int) -> str:
    if precision == _DECADE:
        return f"{year // 10 * 10}s"
    if precision < _MILLENNIUM:
        return f"about {year}"
    length, name = (100, "century") if precision == _CENTURY else (1000, "millennium")
    number = max(1, -(-year // length))
    suffix = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix} {name}"


def _convert_julian_date(year: int, month: int, day: int) -> tuple[int, int, int]:
    """Years BC are negative on both sides, and there is no year 0."""
    # Counted from March, so that the leap day is the last day of its year.
    march_year, march_month = divmod((year + (year < 0)) * 12 + month - 3, 12)
    ordinal = march_year * 365 + march_year // 4 + (153 * march_month + 2) // 5 + day - 308
    cycles, remainder = divmod(ordinal - 1, _DAYS_IN_400_YEARS)
    converted = date.fromordinal(remainder + 1)
    year = converted.year + 400 * cycles
    return year - (year <= 0), converted.month, converted.day
