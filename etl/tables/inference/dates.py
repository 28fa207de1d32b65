"""A column of dates, timestamps or instants, as people write them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, timezone
from functools import lru_cache

import polars as pl

from oqa.etl.tables.inference.clock import parse_time_of_day
from oqa.etl.tables.inference.parser import REMARK_PATTERN, Converter, Evidence, Strays, convert_remainder
from oqa.etl.tables.raw import NUMBER_MARK
from oqa.kbs.tables.model import ColumnKind
from oqa.kbs.values import format_timestamp

_MONTH_NAMES = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTHS = {spelling: i for i, name in enumerate(_MONTH_NAMES, 1) for spelling in (name, name[:3])} | {"sept": 9}
_DATE = re.compile(
    r"(?i)(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
    r"(?P<a>[0-9]{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?P<mark>[-/. ,]{1,2})(?:of )?"
    r"(?P<b>[0-9]{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?:[-/. ,]{1,2}(?P<c>[0-9]{1,4}))?"
)
# The zones of RFC 5322, and those of central Europe.
_ZONE_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5}
_ZONE_HOURS |= {"MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_PARTS = re.compile(
    r"(?i)(?P<date>.+?)(?:(?:T|,? (?:at )?)(?P<time>[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)?(?: ?[ap]m)?)"
    rf" ?(?P<zone>{'|'.join(_ZONE_HOURS)})?(?P<offset>[+-](?:[01][0-9])(?::?[0-5][0-9])?)?)?"
    rf"(?P<remark>{REMARK_PATTERN})?"
)
_ISO_PATTERN = r"^[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:[0-9]{2}:[0-5][0-9](?:\.[0-9]{1,6})?Z?)?$"
# As in POSIX, two-digit years run from 1969.
_FIRST_SHORT_YEAR = 1969
_PAST_EVENT = re.compile("(?i)birth|born|dob|death|died|hire|founded|joined|built")
_SPREADSHEET_EPOCH = date(1899, 12, 30)
_DTYPES: dict[ColumnKind, pl.DataType] = {
    "date": pl.Date(),
    "timestamp": pl.Datetime("us"),
    "instant": pl.Datetime("us", "UTC"),
}


@dataclass(frozen=True, slots=True)
class _Date:
    # Under each order that gives a valid date.
    days: dict[str, date]
    # The length of the ISO spelling: 4 for a year, 7 for a month, 10 for a day.
    precision: int = 10
    has_short_year: bool = False
    is_dotted: bool = False


@lru_cache(maxsize=1 << 14)
def _parse_date(text: str, latest: date | None) -> _Date | None:
    """A two-digit year gives a date up to `latest`, if that is set."""
    if re.fullmatch(f"{NUMBER_MARK}?(?:1[0-9]|20)[0-9]{{2}}", text):
        return _Date(dict.fromkeys(("dmy", "mdy"), date(int(text[-4:]), 1, 1)), precision=4)
    if not (match := _DATE.fullmatch(text)):
        return None
    a, b, c, mark = match["a"], match["b"], match["c"], match["mark"]
    is_named = a.isalpha() or b.isalpha()
    is_year_first = len(a) == 4 and a.isdigit()
    if c is None:
        is_month = is_named or (mark == "-" and len(b) == 2 if is_year_first else mark == "/")
        year, month = (a, b) if is_year_first else (b, a)
        if not is_month or len(year) != 4:
            return None
        fields = [(month, "1")] * 2
    elif is_year_first:
        year, fields = a, [(b, c)] * 2
    else:
        year, fields = c, [(a, b) if a.isalpha() else (b, a), (b, a) if b.isalpha() else (a, b)]
    # `1.2.24` is a version, and `1 2 2024` is three numbers.
    is_version = mark[0] == "." and len(year) == 2 and min(len(a), len(b)) < 2
    if not re.fullmatch("[0-9]{2}|[1-9][0-9]{3}", year) or not (is_named or (mark[0] in "-/." and not is_version)):
        return None
    days = {}
    for order, (month, day) in zip(("dmy", "mdy"), fields, strict=True):
        try:
            month_day = int(_MONTHS.get(month.lower(), month)), int(day)
            days[order] = date(_expand_year(int(year), month_day, latest), *month_day)
        except ValueError:
            continue
    return _Date(days, 10 if c else 7, len(year) == 2, mark[0] == ".") if days else None


def _expand_year(year: int, month_day: tuple[int, int], latest: date | None) -> int:
    if year >= 100:
        return year
    is_future = (2000 + year, *month_day) > latest.timetuple()[:3] if latest else 1900 + year >= _FIRST_SHORT_YEAR
    return year + (1900 if is_future else 2000)


def _parse_parts(text: str, latest: date | None) -> tuple[_Date, time | None, bool] | None:
    """Return the date, the time with its offset, and whether a remark follows."""
    if len(text) > 100 or not (match := _PARTS.fullmatch(text)) or not (day := _parse_date(match["date"], latest)):
        return None
    if not match["time"]:
        return day, None, bool(match["remark"])
    if (clock := parse_time_of_day(match["time"])) is None:
        return None
    if match["offset"] or match["zone"]:
        digits = (match["offset"] or f"{_ZONE_HOURS[match['zone'].upper()]:+03}").replace(":", "")
        offset = timedelta(hours=int(digits[1:3]), minutes=int(digits[3:] or 0)) * int(f"{digits[0]}1")
        clock = clock.replace(tzinfo=timezone(offset))
        # In UTC the last day could overflow the range of `datetime`.
        if offset < timedelta(0) and date.max in day.days.values():
            return None
    return day, clock, bool(match["remark"])


def is_year(text: str) -> bool:
    return bool(re.fullmatch(f"{NUMBER_MARK}?(?:1[89]|20)[0-9]{{2}}", text))


def is_date_text(text: str) -> bool:
    """A bare year counts only as a number."""
    return bool((parts := _parse_parts(text, None)) and parts[0].precision > 4)


def _cast_iso(texts: pl.Series) -> pl.Series:
    """Convert ISO dates and timestamps without an offset, and leave null elsewhere."""
    iso = texts.set(~texts.str.contains(_ISO_PATTERN), None)
    full = (iso.str.strip_suffix("Z").str.replace(" ", "T", literal=True) + "T00:00:00").str.replace(
        "(:.*)T00:00:00$", "${1}"
    )
    return full.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", time_unit="us", strict=False, cache=False)


class DateParser:
    def __init__(self, header: str) -> None:
        self.evidence: Evidence | None = Evidence(("dmy", "mdy"))
        self._header = header
        self._latest = date.today() if _PAST_EVENT.search(header) else None
        self._strays = Strays()
        self._features: set[str] = set()

    def observe_values(self, values: pl.Series, counts: pl.Series) -> None:
        assert self.evidence
        timestamps = _cast_iso(values)
        iso, is_other = values.filter(timestamps.is_not_null()), timestamps.is_null()
        self._add_features(
            clock=(timestamps.dt.time() != time()).any(),
            date_only=(iso.str.len_bytes() == 10).any(),
            zone=iso.str.ends_with("Z").any(),
            naive=not iso.str.ends_with("Z").all(),
        )
        for text, count in zip(values.filter(is_other), counts.filter(is_other), strict=True):
            if (parts := _parse_parts(text, self._latest)) is None:
                self._strays.add_value(text, count)
                continue
            day, clock, has_remark = parts
            self.evidence.add_value(text, count, day.days.get("dmy"), day.days.get("mdy"))
            self._add_features(
                clock=clock and (clock.replace(tzinfo=None) != time() or clock.utcoffset()),
                date_only=clock is None,
                zone=clock and clock.tzinfo,
                naive=not (clock and clock.tzinfo),
                remark=has_remark,
                override=day.precision < 10 or (clock and clock.utcoffset()),
                short_year=day.has_short_year,
                undotted=not day.is_dotted and len(set(day.days.values())) > 1,
            )

    def _add_features(self, **features: object) -> None:
        self._features.update(name for name, is_present in features.items() if is_present)

    def get_default_choice(self, decimal: str | None) -> str | None:
        return None if "undotted" in self._features else "dmy"

    def build_converter(self, choice: str, note: Callable[[str], None]) -> Converter:
        assert self.evidence
        features = self._features
        for order, example in self.evidence.examples.items():
            if order != choice:
                self._strays.add_value(example, self.evidence.counts[order])
        if self._strays.count:
            note(self._strays.describe(self._header, "date"))
        if "short_year" in features:
            first = self._latest.year - 99 if self._latest else _FIRST_SHORT_YEAR
            note(f"two-digit years under {self._header!r} were read as {first} to {first + 99}")
        # Spreadsheets and data frames give plain dates a time of midnight.
        kind: ColumnKind = "date" if "clock" not in features else "instant" if "zone" in features else "timestamp"
        is_mixed = {"timestamp": "date_only", "instant": "naive"}.get(kind) in features
        has_overrides = bool(self._strays.count) or "override" in features or is_mixed

        def convert_text(text: str) -> tuple[object, str | None]:
            parts = _parse_parts(text, self._latest)
            if parts is None or (day := parts[0].days.get(choice)) is None:
                return None, text.removeprefix(NUMBER_MARK)
            precision, clock = parts[0].precision, parts[1]
            value = datetime.combine(day, clock or time())
            override = None
            if precision < 10 or (clock is None and kind != "date"):
                override = day.isoformat()[:precision]
            elif kind == "instant" and value.utcoffset() != timedelta(0):
                override = format_timestamp(value)
            return value.replace(tzinfo=None) - (value.utcoffset() or timedelta(0)), override

        def convert_texts(texts: pl.Series) -> tuple[pl.Series, pl.Series]:
            values = pl.Series(dtype=pl.Datetime("us")).clear(len(texts)) if is_mixed else _cast_iso(texts)
            values, overrides = convert_remainder(texts, values, convert_text)
            return values.cast(_DTYPES[kind]), overrides

        date_order = choice if self.evidence.examples or self.evidence.ambiguous else None
        return Converter(kind, _DTYPES[kind], convert_texts, None, has_overrides, "remark" in features, date_order)


def convert_integer_dates(values: pl.Series) -> pl.Series:
    """Read `20240131`, or a spreadsheet's day count such as `45322`. Other values give null."""
    digits = values.str.strip_prefix(NUMBER_MARK)
    compact = digits.str.extract("^((?:19|20)[0-9]{6})$").str.to_date("%Y%m%d", strict=False)
    serials = digits.str.extract("^([1-6][0-9]{4})$").cast(pl.Int32)
    return compact.fill_null((serials + (_SPREADSHEET_EPOCH - date(1970, 1, 1)).days).cast(pl.Date))
