"""Applying a column's converter to the cells of each batch."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from decimal import Decimal

import polars as pl

from oqa.etl.tables.inference.parser import APPROXIMATION_PATTERN, REMARK_PATTERN, Converter
from oqa.etl.tables.inference.profile import ColumnProfile
from oqa.etl.tables.inference.text import clean_cells
from oqa.kbs.tables.data import ColumnData
from oqa.kbs.tables.model import ColumnKind
from oqa.kbs.units import Unit
from oqa.kbs.values import format_decimal, format_duration, format_time, format_timestamp

type CellConversion = Callable[[pl.Series], tuple[pl.Series, pl.Series | None]]


@dataclass(frozen=True)
class ColumnPlan:
    # In the raw table.
    index: int
    column: ColumnData
    # Maps the raw cells of a batch to their values and overrides.
    convert: CellConversion


def plan_stated_column(index: int, header: str, dtype: pl.DataType, unit: Unit | None) -> ColumnPlan:
    """The values keep the type that their format states."""
    item = dtype.inner if isinstance(dtype, pl.List) else dtype
    kinds: dict[object, ColumnKind] = {pl.Boolean: "boolean", pl.Date: "date", pl.Time: "time", pl.Duration: "duration"}
    kind = "number" if item.is_numeric() else kinds.get(item.base_type(), "text")
    if isinstance(item, pl.Datetime):
        kind = "instant" if item.time_zone else "timestamp"
    column = ColumnData(header, kind, dtype, unit.symbol if unit and kind == "number" else None)
    return ColumnPlan(index, column, lambda cells: (cells, None))


def plan_inferred_column(index: int, profile: ColumnProfile, converter: Converter) -> ColumnPlan:
    dtype = pl.List(converter.dtype) if profile.separator else converter.dtype
    column = ColumnData(
        profile.header, converter.kind, dtype, converter.unit, converter.has_overrides, converter.date_order
    )

    def convert_cells(cells: pl.Series) -> tuple[pl.Series, pl.Series | None]:
        items = profile.extract_items(cells, is_typed=converter.kind != "text")
        if items.is_empty():
            return pl.Series(dtype=dtype).clear(len(cells)), pl.Series(dtype=_get_text_dtype(dtype)).clear(len(cells))
        values, overrides = converter.convert(items["item"])
        converted = pl.DataFrame({"row": items["row"], "value": values})
        if converter.has_overrides:
            converted = converted.with_columns(override=overrides)
        if profile.separator:
            converted = _group_items(converted)
        if converted.height < len(cells):
            rows = cells.to_frame("cell").with_row_index("row").select("row")
            converted = rows.join(converted, on="row", how="left", maintain_order="left")
        return converted["value"], converted.get_column("override", default=None)

    if profile.distinct is None:
        return ColumnPlan(index, column, convert_cells)
    return ColumnPlan(index, column, _build_lookup(profile.distinct["cell"], convert_cells))


def plan_remark_column(plan: ColumnPlan) -> ColumnPlan:
    """`900 (est.)` is the value 900, and the remark `est.` in this column."""

    def extract_remarks(cells: pl.Series) -> tuple[pl.Series, None]:
        texts = clean_cells(cells)
        remarks = texts.str.extract(f"[^(\\[$€£ ]({REMARK_PATTERN})$").fill_null(
            texts.str.extract(f"^({APPROXIMATION_PATTERN})")
        )
        remarks = remarks.str.strip_chars().str.replace(r"^\(([^()]*)\)$", "${1}")
        return remarks.set(plan.convert(cells)[0].is_null(), None), None

    return ColumnPlan(plan.index, ColumnData(f"{plan.column.header} remark", "text", pl.String()), extract_remarks)


def _get_text_dtype(dtype: pl.DataType) -> pl.DataType:
    return pl.List(pl.String) if isinstance(dtype, pl.List) else pl.String()


def _build_lookup(distinct: pl.Series, convert_cells: CellConversion) -> CellConversion:
    """Convert each distinct cell once for the whole table."""
    values, overrides = convert_cells(distinct)
    if values.dtype == pl.String and values.equals(distinct):
        return lambda cells: (cells, None)
    positions = pl.int_range(len(distinct), eager=True)

    def look_up_cells(cells: pl.Series) -> tuple[pl.Series, pl.Series | None]:
        indexes = cells.replace_strict(distinct, positions, default=None)
        return values.gather(indexes), None if overrides is None else overrides.gather(indexes)

    return look_up_cells


def _group_items(items: pl.DataFrame) -> pl.DataFrame:
    """The override of a list spells all of its items."""
    if "override" not in items.columns:
        return items.group_by("row", maintain_order=True).agg("value")
    spellings = items["override"].fill_null(pl.Series(list(map(format_value, items["value"])), dtype=pl.String))
    lists = items.with_columns(spelling=spellings).group_by("row", maintain_order=True)
    return lists.agg(pl.col("value").drop_nulls(), "spelling", is_needed=pl.col("override").count() > 0).select(
        "row", "value", override=pl.when("is_needed").then("spelling")
    )


def format_value(value: object) -> str | None:
    """Return the canonical spelling of a converted value."""
    match value:
        case None:
            return None
        case int() | float() | Decimal() if not isinstance(value, bool):
            return format_decimal(Decimal(str(value)))
        case datetime():
            return format_timestamp(value)
        case time():
            return format_time(value)
        case timedelta():
            return format_duration(value.total_seconds())
    return str(value)
