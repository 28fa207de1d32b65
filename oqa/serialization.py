"""Typed values as JSON: exact numbers, and ISO 8601 dates, times and durations."""

import json
import math
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any, Self

type Value = str | int | Decimal | float | bool | date | time | timedelta | list[Value] | None


class ExactNumber(float):
    """A decimal with more digits than a float holds. `dump_json` writes them all; `json.dumps` writes the float."""

    digits: str

    def __new__(cls, number: Decimal | float) -> Self:
        instance = super().__new__(cls, number)
        instance.digits = str(number)
        return instance


def dump_json(value: object) -> str:
    """Like `json.dumps`, which has no way to write a number from its digits."""
    if isinstance(value, ExactNumber):
        return value.digits
    if isinstance(value, list) and _contains_exact_number(value):
        return f"[{', '.join(map(dump_json, value))}]"
    if isinstance(value, dict) and _contains_exact_number(value):
        return "{" + ", ".join(f"{json.dumps(key)}: {dump_json(item)}" for key, item in value.items()) + "}"
    return json.dumps(value)


def _contains_exact_number(value: object) -> bool:
    if isinstance(value, list | dict):
        return any(map(_contains_exact_number, value.values() if isinstance(value, dict) else value))
    return isinstance(value, ExactNumber)


def serialize_value(value: object) -> Any:
    """Return the JSON value of `value`. JSON has no infinity or NaN, so those become strings."""
    match value:
        case None | str() | int():
            return value
        case float():
            return value if math.isfinite(value) else str(value)
        case Decimal():
            return _serialize_decimal(value)
        case date() | time():
            return value.isoformat()
        case timedelta():
            return _serialize_duration(value)
        case list() | tuple():
            return [serialize_value(item) for item in value]
        case dict():
            return {str(key): serialize_value(item) for key, item in value.items()}
        case bytes():
            return value.hex()
    return str(value)


def _serialize_decimal(value: Decimal) -> int | float | str:
    if not value.is_finite():
        return str(float(value))
    if value == value.to_integral_value():
        return int(value)
    return float(value) if Decimal(repr(float(value))) == value else ExactNumber(value)


def _serialize_duration(duration: timedelta) -> str:
    magnitude = abs(duration)
    minutes, seconds = divmod(magnitude.seconds, 60)
    hours, minutes = divmod(minutes, 60)
    exact_seconds = f"{seconds}.{magnitude.microseconds:06}".rstrip("0").removesuffix(".")
    time_parts = ((str(hours), "H"), (str(minutes), "M"), (exact_seconds, "S"))
    time_text = "".join(amount + designator for amount, designator in time_parts if amount != "0")
    text = (f"{magnitude.days}D" if magnitude.days else "") + (f"T{time_text}" if time_text else "")
    return f"{'-' if duration < timedelta(0) else ''}P{text or 'T0S'}"
