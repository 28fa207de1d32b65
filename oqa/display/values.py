"""Typed values as display text."""

import math
from datetime import date, datetime, time, timedelta
from decimal import Decimal

from oqa.serialization import Value

SIGNIFICANT_DIGITS = 7
MIN_DECIMALS = 2
# A computed float with at most this many decimals, such as a sum of prices, is shown in full.
MAX_EXACT_DECIMALS = 4
FLOAT_DIGITS = 15
CURRENCY_PREFIXES = frozenset("$€£¥₹₩₽₺₪")


def format_value(value: Value, unit: str | None = None, *, is_computed: bool = True) -> str:
    """Return the display text of `value`. Use it for the `Answer.text` of every computed value.

    A computed float is rounded to 7 significant digits, or to 2 decimals if that keeps more: 70333.33, 1.5e-10.
    An `int` or a `Decimal` is exact, and so is a float when `is_computed` is false. None is the empty string.
    """
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case int() | Decimal():
            return _add_unit(_format_exact_number(Decimal(value)), unit)
        case float():
            return _add_unit(_format_float(value, is_computed), unit)
        case datetime():
            return value.isoformat(" ")
        case date() | time():
            return value.isoformat()
        case timedelta():
            return _format_duration(value)
        case list():
            return ", ".join(format_value(item, unit, is_computed=is_computed) for item in value)
    return str(value)


def _format_float(value: float, is_computed: bool) -> str:
    if not math.isfinite(value):
        return str(value)
    number = Decimal(repr(value))
    if is_computed and not value.is_integer():
        # Removes the representation error of a float sum: 0.1 + 0.2 is 0.3.
        number = Decimal(f"{value:.{FLOAT_DIGITS}g}")
        if number != round(number, MAX_EXACT_DECIMALS):
            number = round(number, max(MIN_DECIMALS, SIGNIFICANT_DIGITS - 1 - number.adjusted()))
    return repr(float(number)) if number and not -7 < number.adjusted() < 21 else _format_exact_number(number)


def _format_exact_number(number: Decimal) -> str:
    text = f"{number:f}" if number else "0"
    return text.rstrip("0").removesuffix(".") if "." in text else text


def _format_duration(duration: timedelta) -> str:
    text = str(abs(duration)).removesuffix(", 0:00:00")
    return ("-" if duration < timedelta(0) else "") + (text.rstrip("0") if duration.microseconds else text)


def _add_unit(text: str, unit: str | None) -> str:
    if unit in CURRENCY_PREFIXES:
        return f"-{unit}{text[1:]}" if text.startswith("-") else f"{unit}{text}"
    return text if not unit else f"{text}%" if unit == "%" else f"{text} {unit}"
