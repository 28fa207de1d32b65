"""Typed cells from the spellings of graph values."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal

from oqa.kbs.schema import Kind
from oqa.kbs.values import typed_value
from oqa.result_data import ColumnType
from oqa.serialization import Value

# `datetime` comes before `date`, of which it is a subclass.
_COLUMN_TYPES: dict[type | tuple[type, ...], ColumnType] = {
    (int, float, Decimal): "number",
    datetime: "timestamp",
    date: "date",
    time: "time",
    timedelta: "duration",
}
_FULL_DATE_LENGTH = len("2024-03-05")


def parse_cell(text: str, is_value: bool) -> Value:
    """Return `text` itself unless `is_value`, and also for a date that `datetime` cannot hold, such as `1990-05`."""
    if not is_value or (typed := typed_value(text)) is None:
        return text
    kind, number = typed
    with suppress(ValueError, OverflowError):
        if kind == Kind.NUMBER:
            exact = Decimal(text)
            return int(text) if text.lstrip("-").isdigit() else number if Decimal(repr(number)) == exact else exact
        if kind == Kind.DATE:
            return date.fromisoformat(text) if len(text) <= _FULL_DATE_LENGTH else datetime.fromisoformat(text)
        return time.fromisoformat(text) if kind == Kind.TIME else timedelta(seconds=number)
    return text


def infer_column_type(cells: Iterable[Value]) -> ColumnType:
    """Return the type that all non-null `cells` share, or else text."""
    types = {_get_cell_type(cell) for cell in cells if cell is not None}
    return types.pop() if len(types) == 1 else "timestamp" if types == {"date", "timestamp"} else "text"


def _get_cell_type(cell: Value) -> ColumnType:
    if isinstance(cell, str):
        return "date" if (typed := typed_value(cell)) and typed[0] == Kind.DATE else "text"
    return next((name for python_type, name in _COLUMN_TYPES.items() if isinstance(cell, python_type)), "text")
