"""Literals of expressions as SQL values: numbers, quantities, times, and dates with their spans."""

import re
from dataclasses import replace
from datetime import UTC, datetime, time
from decimal import Decimal
from typing import NamedTuple

from oqa.kbs.errors import OqaError
from oqa.kbs.units import Unit, convert_value, find_header_unit, find_unit, find_unit_candidates
from oqa.logic.model import Quantity, Text, Value
from oqa.query.relational.values import SqlValue
from oqa.query.sql import format_literal

MAX_DECIMAL_DIGITS = 38

_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]{1,3})?")
_PERIOD = re.compile(r"([0-9]{4})(?:-Q([1-4])|-([0-9]{2})(?:-([0-9]{2}))?)?")


class Span(NamedTuple):
    """SQL timestamps. `end` is exclusive."""

    start: str
    end: str


def compile_literal(literal: Value | Text | Quantity) -> SqlValue:
    if isinstance(literal, Text):
        return SqlValue(format_literal(literal.text), "text", literal=literal)
    if isinstance(literal, Quantity):
        if not find_unit_candidates(literal.unit):
            raise OqaError(f"Unknown unit {literal.unit!r}: use a symbol or name such as km, kg, min or USD.")
        return replace(compile_number(Decimal(literal.number)), units=frozenset([literal.unit]), literal=literal)
    if is_number(literal.text):
        return replace(compile_number(Decimal(literal.text)), literal=literal)
    if literal.text[2:3] == ":":
        return SqlValue(parse_time(literal.text), "time", literal=literal)
    if "T" in literal.text:
        return SqlValue(parse_span(literal.text).start, "timestamp", literal=literal)
    # The cast also accepts a year BC, which `datetime` does not.
    start = f"DATE {format_literal(literal.text)}" if literal.text[0] == "-" else parse_span(literal.text).start
    return SqlValue(f"({start})::DATE", "date", literal=literal)


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def compile_number(number: Decimal) -> SqlValue:
    is_float = len(text := f"{number:f}") > MAX_DECIMAL_DIGITS
    if is_float:
        return SqlValue(format_literal(float(number)), "number", is_float=True)
    return SqlValue(f"({text})" if "." in text or len(text) > 18 else f"({text})::BIGINT", "number")


def parse_span(text: str) -> Span:
    """Parse a year, a quarter, a month, a day or a timestamp. A timestamp with an offset is moved to UTC."""
    try:
        if period := _PERIOD.fullmatch(text):
            year, quarter, month, day = period.groups()
            start = datetime(int(year), int(quarter) * 3 - 2 if quarter else int(month or 1), int(day or 1))
            length = "3 months" if quarter else "1 day" if day else "1 month" if month else "1 year"
        else:
            start, length = datetime.fromisoformat(text), "1 microsecond"
            start = start.astimezone(UTC).replace(tzinfo=None) if start.tzinfo else start
    except ValueError, OverflowError:
        raise OqaError(
            f"{text!r} is not a date: write 2024, 2024-Q2, 2024-03, 2024-03-05 or 2024-03-05T09:30."
        ) from None
    return Span(f"TIMESTAMP '{start}'", f"(TIMESTAMP '{start}' + INTERVAL '{length}')")


def parse_time(text: str) -> str:
    try:
        return f"TIME '{time.fromisoformat(text).replace(tzinfo=None)}'"
    except ValueError:
        raise OqaError(f"{text!r} is not a time of day: write 09:30 or 09:30:15.") from None


def find_value_unit(value: SqlValue) -> Unit | None:
    """Return the unit of a number or a duration: the stored one, else the one that its column header states."""
    if value.type == "duration" or value.unit:
        return find_unit(value.unit or "s") if value.type != "duration" else find_unit("s")
    if value.row and value.column_index is not None:
        return find_header_unit(value.row.table.columns[value.column_index].header)
    return None


def convert_unit(value: SqlValue, reference: SqlValue) -> SqlValue:
    """Return the number `value` in the unit of `reference`. A number without a unit is taken to have it."""
    if (value.unit == reference.unit and value.type == reference.type) or not (value.unit or value.type == "duration"):
        return value
    target = find_value_unit(reference)
    if target is None and not reference.unit:
        if isinstance(value.literal, Quantity) and not reference.literal:
            raise OqaError(f"{reference.label} has no known unit, so {value.label} cannot be converted: omit the unit.")
        return value
    candidates = find_unit_candidates("s" if value.type == "duration" else value.unit or "")
    source = next((unit for unit in candidates if target and unit.dimension == target.dimension), None)
    if source is None or target is None:
        raise OqaError(
            f"Cannot convert {value.label} ({value.unit or 's'}) to the unit of {reference.label} "
            f"({target.symbol if target else reference.unit}): use values of one dimension and currency."
        )
    if isinstance(value.literal, Quantity):
        converted = compile_number(convert_value(Decimal(value.literal.number), source, target))
    elif source == target:
        converted = value
    else:
        offset = convert_value(Decimal(0), source, target)
        factor = convert_value(Decimal(1), source, target) - offset
        converted = replace(value.derive(f"({value.sql} * {factor:e}::DOUBLE + {offset:f})"), is_float=True)
    return replace(converted, type=reference.type if reference.type == "duration" else "number", units=reference.units)
