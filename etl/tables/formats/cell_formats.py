"""A workbook's cell value as its number format presents it: a percentage, an amount, a code, a date or a duration."""

import re
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Literal

from openpyxl.styles.numbers import is_date_format, is_timedelta_format
from openpyxl.utils.datetime import WINDOWS_EPOCH, from_excel

from oqa.etl.tables.inference.conversion import format_value
from oqa.etl.tables.inference.quantities import resolve_unit
from oqa.etl.tables.raw import NUMBER_MARK, mark_number
from oqa.kbs.values import format_decimal, format_duration, number_text

# Quoted text, an escaped character, a currency with its locale, padding, or a colour or condition.
_LITERAL = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|[_*].|\[(?![hms]+\])[^\]]*\]')


@dataclass(frozen=True)
class _Format:
    kind: Literal["number", "percentage", "code", "month", "date", "time", "duration"]
    unit: str = ""
    # Of a code, such as `00000-0000`.
    template: str = ""


@lru_cache(maxsize=1024)
def _parse_format(number_format: str) -> _Format:
    section = re.split(r';(?=(?:[^"]*"[^"]*")*[^"]*$)', number_format)[0]
    codes = _LITERAL.sub("", section).lower().replace("general", "")
    if is_timedelta_format(section) or re.fullmatch(r"m+:s+(?:\.0+)?", codes):
        return _Format("duration")
    if is_date_format(codes):
        return _Format("date" if "d" in codes else "month" if "y" in codes else "time" if ":" in codes else "date")
    if "%" in codes:
        return _Format("percentage", "%")
    displayed = _LITERAL.sub(lambda match: match[1] or match[2] or match[3] or "", section)
    if re.fullmatch(r"00[0 -]*", displayed):
        return _Format("code", template=displayed)
    text = re.sub(r"(?i:general)|[#0?][#0?,. ]*(?:E[+-]0+)?|[()+@-]", " ", displayed).strip()
    return _Format("number", text if text and resolve_unit(text) else "")


def format_cell(value: object, number_format: str = "General", epoch: datetime = WINDOWS_EPOCH) -> str | None:
    """Return the raw cell for `value`, in which a number is marked."""
    match value:
        case str():
            return value.replace(NUMBER_MARK, "") or None
        case bool():
            return str(value).lower()
        case int() | float():
            return _format_number(value, _parse_format(number_format), epoch)
    return format_value(value)


def _format_number(value: float, number_format: _Format, epoch: datetime) -> str | None:
    # Spreadsheets compute with 15 significant digits; the rest is binary noise.
    digits = str(value) if isinstance(value, int) else number_text(value)
    match number_format.kind:
        case "percentage":
            digits = format_decimal(Decimal(digits).scaleb(2))
        case "code" if digits.isdigit():
            padded = digits.zfill(number_format.template.count("0"))
            if padded != digits or not number_format.template.isdigit():
                excess = len(padded) - number_format.template.count("0")
                return padded[:excess] + number_format.template.replace("0", "{}").format(*padded[excess:])
        case "duration":
            return format_duration(round(value * 86_400, 3))
        case "time" if not 0 <= value < 1 and value < 366:
            return format_duration(round(value * 86_400, 3))
        case "date" | "month" | "time":
            try:
                moment = from_excel(value, epoch)
            except OverflowError, ValueError:
                return mark_number(digits)
            if number_format.kind == "month" and isinstance(moment, datetime) and moment.day == 1:
                return f"{moment:%Y-%m}"
            return format_cell(moment)
    return mark_number(digits, number_format.unit)
