"""A result's rows as display cells, aligned lines, CSV cells or a data frame."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import TYPE_CHECKING

from oqa.display.text import printable, shortened
from oqa.display.values import format_value
from oqa.kbs.formulas import escape_formula
from oqa.result_data import ResultColumn, ResultData
from oqa.serialization import Value, dump_json, serialize_value

if TYPE_CHECKING:
    import polars as pl


def is_table(result: ResultData) -> bool:
    """One requested column is displayed as a list of answers."""
    return bool(result.rows) and sum(column.requested for column in result.columns) > 1


def format_cells(result: ResultData, limit: int | None = None) -> list[list[str]]:
    return [
        [
            format_value(value, column.unit, is_computed=column.is_computed)
            for column, value in zip(result.columns, row, strict=True)
        ]
        for row in result.rows[:limit]
    ]


def format_aligned_lines(result: ResultData, row_limit: int | None, cell_length: int | None) -> Iterator[str]:
    """Yield the header, a rule, and the rows. Numbers are right-aligned, and a wide character takes two cells."""
    from wcwidth import wcswidth

    rows = [[column.name for column in result.columns], *format_cells(result, row_limit)]
    rows = [[printable(shortened(cell, cell_length)) for cell in row] for row in rows]
    widths = [max(map(wcswidth, cells)) for cells in zip(*rows, strict=True)]
    rows.insert(1, ["─" * width for width in widths])
    for row in rows:
        paddings = [" " * (width - wcswidth(cell)) for cell, width in zip(row, widths, strict=True)]
        yield "  ".join(
            padding + cell if column.type == "number" else cell + padding
            for column, cell, padding in zip(result.columns, row, paddings, strict=True)
        ).rstrip()


def list_csv_rows(result: ResultData) -> list[Sequence[object]]:
    """Return the header and the rows."""
    if result.columns:
        return [[column.name for column in result.columns], *result.rows]
    return [["answer"], *zip(result.texts)]


def format_csv_cell(value: object) -> str:
    match serialize_value(value):
        case None:
            return ""
        case str(text):
            return escape_formula(text)
        case list() | dict() as collection:
            return json.dumps(collection, ensure_ascii=False)
        case scalar:
            return dump_json(scalar)


def make_names_unique(names: Iterable[str]) -> list[str]:
    unique_names: list[str] = []
    for name in names:
        while name in unique_names:
            name += "_"
        unique_names.append(name)
    return unique_names


def build_data_frame(result: ResultData) -> pl.DataFrame:
    import polars as pl

    names = make_names_unique(column.name for column in result.columns)
    return pl.DataFrame(
        {
            name: _build_series(column, [row[index] for row in result.rows])
            for index, (name, column) in enumerate(zip(names, result.columns, strict=True))
        }
    )


def _build_series(column: ResultColumn, values: Sequence[Value]) -> pl.Series:
    """A column that no one type holds, such as dates mixed with `1990-05`, becomes text rather than lose values."""
    import polars as pl

    value_types = {type(value) for value in values if value is not None}
    if not value_types:
        dtypes = {"text": pl.String, "number": pl.Float64, "boolean": pl.Boolean, "date": pl.Date, "time": pl.Time}
        return pl.Series(values, dtype=(dtypes | {"timestamp": pl.Datetime, "duration": pl.Duration})[column.type])
    if value_types <= {int, Decimal, float} and len(value_types) > 1:
        number_type = float if float in value_types else Decimal
        values = [number_type(value) if isinstance(value, int | Decimal) else value for value in values]
    elif value_types == {date, datetime}:
        values = [datetime(value.year, value.month, value.day) if type(value) is date else value for value in values]
    is_wide_integer = value_types == {int} and any(isinstance(value, int) and abs(value) >> 63 for value in values)
    try:
        series = pl.Series(values, dtype=pl.Int128 if is_wide_integer else None)
        if series.to_list() == list(values) or series.dtype.is_float():
            return series
    except TypeError, ValueError, OverflowError, RuntimeError, pl.exceptions.PolarsError:
        pass
    return pl.Series([None if value is None else format_value(value, is_computed=False) for value in values])
