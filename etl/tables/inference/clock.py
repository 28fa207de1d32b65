"""A column of times of day or of durations."""

import re
from collections.abc import Callable
from datetime import time, timedelta
from decimal import Decimal

import polars as pl

from oqa.etl.tables.inference.parser import (
    DECADE_PATTERN,
    REMARK_PATTERN,
    Converter,
    Evidence,
    Strays,
    convert_remainder,
)
from oqa.etl.tables.raw import NUMBER_MARK
from oqa.kbs.units import find_unit
from oqa.kbs.values import parse_duration

_TIME_OF_DAY = re.compile(
    r"(?i)([0-9]{1,2})(?::([0-5][0-9])(?::([0-5][0-9])(?:[.,]([0-9]+))?)?|(?= ?[ap])) ?(?:([ap])\.?m\.?)?"
)
_STOPWATCH = re.compile(
    r"(?P<sign>[-+])?(?:(?P<days>[0-9]{1,5}) days?,? )?"
    r"(?P<fields>[0-9]{1,5}(?::[0-5][0-9]){1,2})(?P<fraction>[.,][0-9]+)?"
)
_DURATION_TERM = r"([0-9]{1,6}(?:\.[0-9]+)?) ?([a-z]+)"
_DURATION_TERMS = re.compile(rf"{_DURATION_TERM}(?:,? ?{_DURATION_TERM})*")
_TERM_ALIASES = {"d": "day", "m": "min", "w": "week"}
_REMARK = re.compile(f"{REMARK_PATTERN}$")
_DURATION_HEADER = re.compile(r"(?i)duration|length|elapsed|run ?time|\blap|pace|spent|taken|worked|wait|delay|mm:ss$")
_HOURS_HEADER = re.compile(r"(?i)hour|\bhrs?\b|h:mm|worked|shift|flight|travel|sleep")
_MAX_SECONDS = 9 * 10**9


def parse_time_of_day(text: str) -> time | None:
    if not (match := _TIME_OF_DAY.fullmatch(text)):
        return None
    hour, minute, second = (int(field or 0) for field in match.groups()[:3])
    if match[5] and hour <= 12:
        hour = hour % 12 + 12 * (match[5].lower() == "p")
    return time(hour, minute, second, int((match[4] or "").ljust(6, "0")[:6])) if hour < 24 else None


def _parse_seconds(text: str, has_hours: bool = False) -> Decimal | None:
    """`has_hours` makes `2:30` hours and minutes instead of minutes and seconds."""
    if match := _STOPWATCH.fullmatch(text):
        seconds = Decimal(0)
        for field in match["fields"].split(":"):
            seconds = seconds * 60 + int(field)
        if has_hours and match["fields"].count(":") == 1 and not match["fraction"]:
            seconds *= 60
        seconds += int(match["days"] or 0) * 86_400 + Decimal("0" + (match["fraction"] or "").replace(",", "."))
        return -seconds if match["sign"] == "-" else seconds
    if len(text) < 60 and not re.fullmatch(DECADE_PATTERN, text) and _DURATION_TERMS.fullmatch(text):
        seconds = Decimal(0)
        for amount, spelling in re.findall(_DURATION_TERM, text):
            if not (unit := find_unit(_TERM_ALIASES.get(spelling, spelling))) or unit.dimension != "time":
                return None
            seconds += Decimal(amount) * unit.factor.numerator / unit.factor.denominator
    elif (iso_seconds := parse_duration(text)) is not None:
        seconds = iso_seconds
    else:
        return None
    return seconds if abs(seconds) < _MAX_SECONDS else None


def is_clock_text(text: str) -> bool:
    text = _REMARK.sub("", text)
    return parse_time_of_day(text) is not None or _parse_seconds(text) is not None


class ClockParser:
    """A column holds durations if its header says so, or if a value is no time of day."""

    def __init__(self, header: str) -> None:
        self.evidence: Evidence | None = None
        self._header = header
        self._strays, self._only_times, self._only_durations = Strays(), Strays(), Strays()
        self._two_field_example = ""
        self._has_remarks = self._has_seconds = False
        self._count = 0

    def observe_values(self, values: pl.Series, counts: pl.Series) -> None:
        for written, count in zip(values, counts, strict=True):
            text = _REMARK.sub("", written)
            is_time, is_duration = parse_time_of_day(text) is not None, _parse_seconds(text) is not None
            if not (is_time and is_duration):
                group = self._only_times if is_time else self._only_durations if is_duration else self._strays
                group.add_value(written, count)
            self._count += count
            self._has_remarks |= text != written
            self._has_seconds |= text.count(":") == 2
            if re.fullmatch("[0-9]+:[0-9]+", text):
                self._two_field_example = self._two_field_example or text

    def get_default_choice(self, decimal: str | None) -> str | None:
        return None

    def build_converter(self, choice: str, note: Callable[[str], None]) -> Converter:
        # `24:00` is the end of a day, and does not make the other times durations.
        has_durations = self._only_durations.count and not self._only_durations.example.startswith("24:00")
        is_duration = bool(has_durations or _DURATION_HEADER.search(self._header))
        is_duration &= self._only_times.count <= self._only_durations.count
        has_hours = bool(_HOURS_HEADER.search(self._header))
        others = self._only_times if is_duration else self._only_durations
        if others.count:
            self._strays.add_value(others.example, others.count)
        if self._strays.count:
            note(self._strays.describe(self._header, "duration" if is_duration else "time"))
        if is_duration and self._two_field_example and not self._has_seconds:
            fields = "hours and minutes" if has_hours else "minutes and seconds"
            note(f"durations such as {self._two_field_example} under {self._header!r} were read as {fields}")

        def convert_text(written: str) -> tuple[object, str | None]:
            text = _REMARK.sub("", written)
            value: object = None
            if not is_duration:
                value = parse_time_of_day(text)
            elif (seconds := _parse_seconds(text, has_hours)) is not None:
                value = timedelta(microseconds=int(seconds * 10**6))
            return value, written.removeprefix(NUMBER_MARK) if value is None else None

        dtype = pl.Duration("us") if is_duration else pl.Time()
        return Converter(
            "duration" if is_duration else "time",
            dtype,
            lambda texts: convert_remainder(texts, pl.Series(dtype=dtype).clear(len(texts)), convert_text),
            has_overrides=self._strays.count > 0,
            has_remarks=self._has_remarks,
        )
