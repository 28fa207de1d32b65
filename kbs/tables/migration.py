"""Converts the cells that format 2 kept as text into typed tables. The facts in the edge index stay as they are."""

import io
import json
from dataclasses import replace

import polars as pl

from oqa.kbs.connections import Connection
from oqa.kbs.loading.staging import register_frames
from oqa.kbs.tables.catalog import write_catalog
from oqa.kbs.tables.data import LINE_COLUMN, ColumnData, TableData
from oqa.kbs.tables.links import infer_links
from oqa.kbs.tables.model import ColumnKind, StoredTable
from oqa.kbs.tables.origins import get_file_stem
from oqa.kbs.tables.profiles import FULL_NAME, find_full_name, profile_table
from oqa.kbs.tables.staging import list_reserved_names, make_unique_name, rename_table, stage_table

_ITEM_SEPARATOR = "\x1f"
_MAX_EXACT_DIGIT_COUNT = 18


def migrate_cells(connection: Connection) -> None:
    rows = connection.execute(
        """SELECT cells.rowid, part, path, source, count(*) OVER (PARTITION BY path) FROM oqa.cells
        JOIN oqa.parts USING (part) ORDER BY cells.rowid"""
    ).fetchall()
    taken_names, tables = list_reserved_names(connection), []
    for table_id, (rowid, part, path, source, sheet_count) in enumerate(rows, 1):
        [(content,)] = connection.execute("SELECT content FROM oqa.cells WHERE rowid = ?", [rowid]).fetchall()
        table = _migrate_table(connection, table_id, content, part, path, source, is_sheet=sheet_count > 1)
        name = make_unique_name(table.segments[0].sheet or get_file_stem(path), taken_names)
        tables.append(rename_table(connection, table, name))
    write_catalog(connection, infer_links([profile_table(connection, table) for table in tables]))


def _migrate_table(
    connection: Connection, table_id: int, content: bytes, part: int, path: str, source: str, *, is_sheet: bool
) -> StoredTable:
    metadata = json.loads(pl.read_parquet_metadata(io.BytesIO(content))["table"])
    cells = pl.read_parquet(content)
    columns: list[ColumnData] = []
    series, indexes = [cells["line"].cast(pl.Int64).alias(LINE_COLUMN)], {}
    for position, (header, kind, unit) in enumerate(metadata["columns"]):
        if _is_derived_full_name(header, cells[str(position)], cells):
            continue
        indexes[position] = index = len(columns)
        column, values, overrides = _convert_column(header, kind, unit, cells[str(position)])
        columns.append(column)
        series += [values.alias(str(index)), overrides.alias(f"{index}_text")]
    # Format 2 kept a sheet's name only as a type.
    data = TableData((metadata["name"] or None) if is_sheet else None, columns, [pl.DataFrame(series)])
    table = stage_table(connection, table_id, data, path, source)
    with register_frames(connection, row_ids=cells.select("id").with_row_index("row")):
        connection.execute(
            f"""CREATE TABLE {table.entities_table} AS SELECT row::BIGINT AS row, entity, term FROM row_ids LEFT JOIN (
                SELECT id, min(node) AS entity, min(term) AS term FROM oqa.stored_terms t
                JOIN oqa.stored_edges e ON node_term = term WHERE t.part = {part} AND e.part = {part} GROUP BY id
            ) USING (id) ORDER BY row"""
        )
    naming, own_id = metadata["keys"]
    naming_columns = () if naming is None else (indexes[naming],) if naming in indexes else find_full_name(table) or ()
    return replace(
        table,
        types=tuple(metadata["types"]),
        naming_columns=naming_columns,
        id_column=indexes.get(own_id),
        is_migrated=True,
    )


def _is_derived_full_name(header: str, values: pl.Series, cells: pl.DataFrame) -> bool:
    if header != FULL_NAME:
        return False
    others = [pl.col(other.name) for other in cells.drop("id", "name", "line", values.name) if other.count()]
    are_prefixes = [(pl.col(values.name).str.starts_with(other) | other.is_null()).all() for other in others]
    return bool(others) and bool(cells.select(pl.any_horizontal(are_prefixes)).item())


def _convert_column(
    header: str, kind: ColumnKind, unit: str | None, cells: pl.Series
) -> tuple[ColumnData, pl.Series, pl.Series]:
    """The column, its typed values, and the spellings that they cannot give."""
    is_list = bool(cells.str.contains(_ITEM_SEPARATOR, literal=True).any())
    texts = cells.str.split(_ITEM_SEPARATOR) if is_list else cells
    items = (texts.explode() if is_list else texts).drop_nulls()
    item = pl.element() if is_list else pl.col("text")
    value, is_exact = item, pl.lit(True)
    if kind == "boolean":
        value = item == "yes"
    elif kind == "number":
        value = item.cast(_choose_number_type(items), strict=False)
        is_exact = value.is_not_null()
    elif kind == "date" and items.str.contains(r"^\d{4}-\d\d-\d\dT").any():
        kind = "timestamp"
        value = (item + "T00:00:00").str.head(19).str.to_datetime("%Y-%m-%dT%H:%M:%S", strict=False)
        is_exact = value.is_not_null() & (item.str.len_chars() == 19)
    elif kind == "date":
        value = (item + "-01").str.head(10).str.to_date("%Y-%m-%d", strict=False)
        is_exact = value.is_not_null() & (item.str.len_chars() == 10)
    if is_list:
        values = texts.list.eval(value)
        overrides = texts if kind in ("number", "date", "timestamp") else texts.clear(len(texts))
    else:
        values, overrides = texts.to_frame("text").select(value=value, override=pl.when(~is_exact).then("text"))
    return ColumnData(header, kind, values.dtype, unit, bool(overrides.count())), values, overrides


def _choose_number_type(items: pl.Series) -> pl.DataType:
    parts = items.str.extract_groups(r"^-?(\d+)(?:\.(\d+))?(e[-+]?\d+)?$").struct.unnest()
    integer_digits, scale, exponent_length = parts.select(pl.all().str.len_chars().max().fill_null(0)).row(0)
    if exponent_length or integer_digits + scale > _MAX_EXACT_DIGIT_COUNT:
        return pl.Float64()
    return pl.Decimal(_MAX_EXACT_DIGIT_COUNT, scale) if scale else pl.Int64()
