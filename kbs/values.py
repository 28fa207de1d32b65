"""The canonical spellings of numbers, dates, times of day and durations, and the floats by which they compare."""

import math
import re
from datetime import datetime, time, timedelta
from decimal import Decimal

from oqa.kbs.schema import Kind

# The patterns are valid in Python, polars and DuckDB. A leading zero marks a code, and `1e5` may be an identifier.
NUMBER_PATTERN = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-][0-9]{1,3})?"
# A negative year is a year BC: -0044 is 44 BC.
DATE_PATTERN = (
    r"(-?[0-9]{4})-(0[1-9]|1[0-2])"
    r"(?:-(0[1-9]|[12][0-9]|3[01])(?:[T ]([0-9]{2}):([0-9]{2})(?::([0-9]{2}(?:\.[0-9]+)?))?([0-9.:Z+-]*))?)?"
)
TIME_PATTERN = r"([01][0-9]|2[0-3]):([0-5][0-9]):([0-5][0-9](?:\.[0-9]+)?)(Z|[+-][0-9]{2}:[0-9]{2})?"
_CLOCK_PART = r"T(?:[0-9]+(?:\.[0-9]+)?[HMS]){1,3}"
DURATION_PATTERN = rf"-?P(?:(?:[0-9]+[YMWD]){{1,4}}(?:{_CLOCK_PART})?|{_CLOCK_PART})"
VALUE_PATTERN = f"^(?:{NUMBER_PATTERN}|{DATE_PATTERN}|{TIME_PATTERN}|{DURATION_PATTERN})$"

_NUMBER, _DATE = re.compile(NUMBER_PATTERN), re.compile(DATE_PATTERN)
_TIME, _DURATION = re.compile(TIME_PATTERN), re.compile(DURATION_PATTERN)
_OFFSET = re.compile(r"([+-])([0-9]{2}):?([0-9]{2})?")
_DURATION_FIELD = re.compile(r"([0-9.]+)([A-Z])")
# Years and months count with their mean Gregorian length.
_DATE_FIELD_SECONDS = {"Y": 31_556_952, "M": 2_629_746, "W": 604_800, "D": 86_400}
_CLOCK_FIELD_SECONDS = {"H": 3600, "M": 60, "S": 1}
_FLOAT_DIGITS = 15
# From here on a number is spelled with an exponent, unless that would drop digits.
_MAX_PLAIN_NUMBER = 1e21

type _DateFields = tuple[int, int, int, int, int, Decimal]


def date_value(year: int, month: int = 0, day: int = 0, hour: int = 0, minute: int = 0, second: float = 0) -> float:
    """1943-02-25 is 1943.0225, so dates sort among bare years. The float resolves about 2 milliseconds."""
    digits = (((year * 100 + month) * 100 + day) * 100 + hour) * 100 + minute
    return (digits * 100_000 + round(second * 1000)) / 10**13


def typed_value(text: str) -> tuple[Kind, float] | None:
    """Parse a canonical spelling. Times and durations are in seconds; a value with an offset is moved to UTC."""
    if _NUMBER.fullmatch(text):
        return (Kind.NUMBER, number) if math.isfinite(number := float(text)) else None
    if match := _DATE.fullmatch(text):
        fields = _parse_date_fields(match)
        return Kind.DATE, date_value(*fields[:5], float(fields[5]))
    if match := _TIME.fullmatch(text):
        minutes = int(match[1]) * 60 + int(match[2]) - _parse_offset_minutes(match[4])
        return Kind.TIME, float(minutes * 60 + Decimal(match[3]))
    if (seconds := parse_duration(text)) is not None and math.isfinite(seconds):
        return Kind.DURATION, float(seconds)
    return None


def canonicalize_value(text: str, kind: Kind) -> str:
    """Return the one spelling that all texts of this value share. `kind` is what `typed_value` gave for `text`."""
    if kind == Kind.NUMBER:
        return number_text(float(text)) if len(text) <= _FLOAT_DIGITS else format_decimal(Decimal(text))
    if kind == Kind.DURATION:
        return format_duration(parse_duration(text) or 0)
    if kind == Kind.DATE and (match := _DATE.fullmatch(text)) and match[4]:
        year, month, day, hour, minute, second = _parse_date_fields(match)
        date_text = f"{format_year(year)}-{month:02}-{day:02}"
        if not (hour or minute or second):
            return date_text
        return f"{date_text}T{hour:02}:{minute:02}:{_format_seconds(second)}{'Z' if match[7] else ''}"
    if match := _TIME.fullmatch(text):
        return f"{match[1]}:{match[2]}:{_format_seconds(Decimal(match[3]))}{match[4] or ''}"
    return text


def is_long_number(text: str) -> bool:
    """Whether `text` has more digits than a float holds, so that only its entity can decide equality."""
    return bool(_NUMBER.fullmatch(text)) and len(Decimal(text).as_tuple().digits) > _FLOAT_DIGITS


def parse_duration(text: str) -> Decimal | None:
    """Return the seconds of an ISO 8601 duration."""
    if not _DURATION.fullmatch(text):
        return None
    date_part, _, clock_part = text.partition("T")
    seconds = Decimal(0)
    for part, field_seconds in ((date_part, _DATE_FIELD_SECONDS), (clock_part, _CLOCK_FIELD_SECONDS)):
        seconds += sum(Decimal(amount) * field_seconds[field] for amount, field in _DURATION_FIELD.findall(part))
    return -seconds if text.startswith("-") else seconds


def number_text(value: float) -> str:
    """Format a computed float without its rounding noise: 592647.0 is `592647`, 0.1 + 0.2 is `0.3`."""
    if 10**_FLOAT_DIGITS <= abs(value) < _MAX_PLAIN_NUMBER:
        return f"{Decimal(repr(float(round(value)))).to_integral_value():f}"
    return f"{value + 0.0:.15g}"


def format_decimal(number: Decimal) -> str:
    """Format a finite number exactly, as `number_text` does wherever a float holds all of its digits."""
    if Decimal(short_text := number_text(float(number))) == number:
        return short_text
    return _format_plain(number) if abs(number.adjusted()) < 100 else f"{number:e}"


def format_year(year: int) -> str:
    return f"{year:05}" if year < 0 else f"{year:04}"


def format_time(value: time) -> str:
    """`09:05:00`, `09:05:00.25`, `09:05:00+01:00`."""
    return _trim_iso_text(value.isoformat())


def format_timestamp(value: datetime) -> str:
    """`2024-03-05T09:00:00`, with a fraction and an offset or `Z` if `value` has them."""
    return _trim_iso_text(value.isoformat())


def format_duration(seconds: Decimal | float) -> str:
    """`PT1H30M`, `PT0.25S`, `P2DT3H`, `-PT5M`, `PT0S`."""
    total = seconds if isinstance(seconds, Decimal) else Decimal(number_text(seconds))
    whole_minutes = int(abs(total)) // 60
    days, hours, minutes = whole_minutes // 1440, whole_minutes // 60 % 24, whole_minutes % 60
    fields = (Decimal(hours), "H"), (Decimal(minutes), "M"), (abs(total) - whole_minutes * 60, "S")
    clock_part = "".join(_format_plain(amount) + field for amount, field in fields if amount)
    body = (f"{days}D" if days else "") + (f"T{clock_part}" if clock_part else "")
    return f"{'-' if total < 0 else ''}P{body or 'T0S'}"


def format_total(value: float, kind: int) -> str:
    """Format a sum or an average of values of `kind`."""
    return format_duration(value) if kind == Kind.DURATION else number_text(value)


def _parse_date_fields(match: re.Match[str]) -> _DateFields:
    year, month, day, hour, minute = (int(field or 0) for field in match.groups()[:5])
    offset_minutes = _parse_offset_minutes(match[7])
    if offset_minutes or hour == 24:
        # The calendar repeats every 400 years, which brings any year into the range of `datetime`.
        shift = year - year % 400 - 2000
        moved = datetime(year - shift, month, 1) + timedelta(day - 1, hours=hour, minutes=minute - offset_minutes)
        year, month, day, hour, minute = moved.year + shift, moved.month, moved.day, moved.hour, moved.minute
    return year, month, day, hour, minute, Decimal(match[6] or 0)


def _parse_offset_minutes(text: str | None) -> int:
    if not text or not (match := _OFFSET.fullmatch(text)):
        return 0
    return int(match[1] + "1") * (int(match[2]) * 60 + int(match[3] or 0))


def _format_plain(number: Decimal) -> str:
    text = f"{number:f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def _format_seconds(seconds: Decimal) -> str:
    return ("0" if seconds < 10 else "") + _format_plain(seconds)


def _trim_iso_text(text: str) -> str:
    return re.sub(r"(\.[0-9]*[1-9])0+(?![0-9])", r"\1", text).replace("+00:00", "Z")
