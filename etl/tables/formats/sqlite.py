"""The tables of a SQLite file. A declared type is only a hint there, so the stored values decide the dtype."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import polars as pl

from oqa.etl.report import FileReport
from oqa.etl.tables.limits import MAX_BINARY_BYTES, compute_batch_size
from oqa.kbs.errors import OqaError
from oqa.kbs.tables.data import LINE_COLUMN, ColumnData, DeclaredKey, TableData
from oqa.kbs.tables.model import ColumnKind

_MAX_EXACT_FLOAT = 2**53
_MAX_DECIMAL_SCALE = 6
_DATE_GLOB = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]"
_UTC_OFFSET = r"(?:Z|[+-][0-9]{2}:[0-9]{2})$"
_TEMPORAL_DTYPES: dict[ColumnKind, pl.DataType] = {
    "date": pl.Date(),
    "timestamp": pl.Datetime("us"),
    "instant": pl.Datetime("us", "UTC"),
    "time": pl.Time(),
}


@dataclass(frozen=True)
class _Schema:
    name: str
    declared_types: dict[str, str]
    primary_key: tuple[str, ...]

    def find_header(self, name: str) -> str | None:
        return next((header for header in self.declared_types if header.lower() == name.lower()), None)


def read_sqlite_tables(report: FileReport) -> Iterator[TableData]:
    with _translate_errors(report.path), closing(_connect_read_only(report.path)) as connection:
        # One transaction gives the type analysis and the scan the same snapshot.
        connection.execute("BEGIN")
        listed = connection.execute(
            "SELECT name, list.type FROM sqlite_schema JOIN pragma_table_list AS list USING (name) "
            r"WHERE name NOT LIKE 'sqlite\_%' ESCAPE '\' AND sqlite_schema.type IN ('table', 'view') "
            "ORDER BY sqlite_schema.rowid"
        ).fetchall()
        if skipped := [name for name, kind in listed if kind in ("view", "virtual")]:
            report.note(f"views and virtual tables were left out: {', '.join(map(repr, skipped))}")
        schemas = {name.lower(): _read_schema(connection, name) for name, kind in listed if kind == "table"}
        for schema in schemas.values():
            analyzed = (_analyze_column(connection, schema, header, report) for header in schema.declared_types)
            if columns := [column for column in analyzed if column]:
                batches = _read_batches(connection, schema.name, columns, report)
                foreign_keys = tuple(_read_foreign_keys(connection, schema, schemas))
                yield TableData(schema.name, columns, batches, schema.primary_key, foreign_keys, is_declared=True)


@contextmanager
def _translate_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise OqaError(f"cannot read SQLite file {path}: {error}; close its writers, or copy it again") from error


def _connect_read_only(path: Path) -> sqlite3.Connection:
    path = path.resolve()
    with path.open("rb") as file:
        is_wal_mode = file.read(19)[18:] == b"\2"
    # A reader of a checkpointed WAL database would otherwise create -wal and -shm files beside it.
    is_immutable = is_wal_mode and not Path(f"{path}-wal").exists()
    uri = f"{path.as_uri()}?mode=ro&immutable={is_immutable:d}"
    # The store may consume the batches on another thread.
    connection = sqlite3.connect(uri, uri=True, check_same_thread=False)
    connection.text_factory = lambda data: data.decode(errors="backslashreplace")
    connection.execute("PRAGMA trusted_schema = OFF")
    return connection


def quote_identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _read_schema(connection: sqlite3.Connection, table: str) -> _Schema:
    rows = connection.execute("SELECT name, upper(type), pk FROM pragma_table_xinfo(?)", [table]).fetchall()
    primary_key = tuple(name for name, _, position in sorted(rows, key=lambda row: row[2]) if position)
    return _Schema(table, {name: declared_type for name, declared_type, _ in rows}, primary_key)


def _read_foreign_keys(
    connection: sqlite3.Connection, schema: _Schema, schemas: dict[str, _Schema]
) -> Iterator[DeclaredKey]:
    """SQLite accepts a key whose target does not exist; such a key is omitted."""
    pairs_by_key = defaultdict(list)
    query = 'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq'
    for key_id, table, *pair in connection.execute(query, [schema.name]):
        pairs_by_key[key_id, table.lower()].append(pair)
    for (_, table), pairs in pairs_by_key.items():
        if target := schemas.get(table):
            headers = tuple(filter(None, (schema.find_header(source) for source, _ in pairs)))
            target_names = [name for _, name in pairs if name] or target.primary_key
            target_headers = tuple(filter(None, map(target.find_header, target_names)))
            if len(headers) == len(target_headers) == len(pairs):
                yield DeclaredKey(headers, target.name, target_headers)


def _analyze_column(
    connection: sqlite3.Connection, schema: _Schema, header: str, report: FileReport
) -> ColumnData | None:
    declared_type = schema.declared_types[header]
    values = f"(SELECT {quote_identifier(header)} AS v FROM {quote_identifier(schema.name)})"

    def count_values(*conditions: str) -> list[int]:
        counts = ", ".join(f"count(*) FILTER (WHERE {condition})" for condition in conditions)
        return list(connection.execute(f"SELECT {counts} FROM {values} WHERE v != '' COLLATE BINARY").fetchone())

    total, integers, reals, long_blobs = count_values(
        "1", "typeof(v) = 'integer'", "typeof(v) = 'real'", f"typeof(v) = 'blob' AND length(v) > {MAX_BINARY_BYTES}"
    )
    if 2 * long_blobs > total:
        report.note(f"the binary column {header!r} of {schema.name!r} was left out")
        return None
    texts = total - integers - reals
    if re.search("DATE|TIME", declared_type) and texts == total:
        is_date = f"v GLOB '{_DATE_GLOB}*' AND date(substr(v, 1, 10), '+0 days') = substr(v, 1, 10) AND datetime(v)"
        dates, timestamps, instants, times = count_values(
            f"{is_date} AND length(v) = 10",
            f"{is_date} AND length(v) > 10 AND v NOT GLOB '*:*[Z+-]*'",
            f"{is_date} AND v GLOB '*:*[Z+-]*'",
            "v GLOB '[0-9][0-9]:[0-9][0-9]*' AND v NOT GLOB '*[Z+-]*' AND time(v) < '24'",
        )
        kind: ColumnKind = "time" if times > dates + timestamps + instants else "date"
        if kind == "date" and timestamps + instants:
            kind = "instant" if instants else "timestamp"
        matching = {"time": times, "date": dates, "timestamp": timestamps, "instant": 0}[kind]
        if 2 * (dates + timestamps + instants + times) > total:
            return ColumnData(header, kind, _TEMPORAL_DTYPES[kind], has_overrides=matching < total)
        if not total:
            kind = {"DATE": "date", "TIME": "time"}.get(declared_type, "timestamp")  # type: ignore[assignment]
            return ColumnData(header, kind, _TEMPORAL_DTYPES[kind])
    if "BOOL" in declared_type and count_values("typeof(v) = 'integer' AND v IN (0, 1)") == [total]:
        return ColumnData(header, "boolean", pl.Boolean())
    is_numeric_type = re.search("INT|REAL|FLOA|DOUB|DEC|NUM|MONEY", declared_type)
    if texts == total and (total or not is_numeric_type):
        return ColumnData(header, "text", pl.String())
    if not is_numeric_type and 2 * texts > total:
        return ColumnData(header, "text", pl.String())
    if not reals and (integers or "INT" in declared_type):
        return ColumnData(header, "number", pl.Int64(), has_overrides=texts > 0)
    if re.search("DEC|NUM|MONEY", declared_type):
        scales = range(1, _MAX_DECIMAL_SCALE + 1)
        exact = count_values(*(f"typeof(v) = 'real' AND abs(v) < 1e15 AND round(v, {scale}) = v" for scale in scales))
        if reals in exact:
            return ColumnData(header, "number", pl.Decimal(38, scales[exact.index(reals)]), has_overrides=texts > 0)
    (inexact,) = count_values(f"typeof(v) = 'integer' AND v NOT BETWEEN -{_MAX_EXACT_FLOAT} AND {_MAX_EXACT_FLOAT}")
    return ColumnData(header, "number", pl.Float64(), has_overrides=texts + inexact > 0)


def _read_batches(
    connection: sqlite3.Connection, table: str, columns: list[ColumnData], report: FileReport
) -> Iterator[pl.DataFrame]:
    headers = ", ".join(quote_identifier(column.header) for column in columns)
    first_line = 1
    with _translate_errors(report.path):
        cursor = connection.execute(f"SELECT {headers} FROM {quote_identifier(table)} NOT INDEXED")
        while rows := cursor.fetchmany(compute_batch_size(len(columns))):
            series = [pl.int_range(first_line, first_line + len(rows), eager=True).alias(LINE_COLUMN)]
            for index, (column, cells) in enumerate(zip(columns, zip(*rows, strict=True), strict=True)):
                values = _convert_cells(column, cells)
                series.append(values.alias(str(index)))
                if column.has_overrides:
                    series.append(_build_overrides(column, cells, values).alias(f"{index}_text"))
            first_line += len(rows)
            report.read += len(rows)
            yield pl.DataFrame(series)


def _format_cell(cell: Any) -> str | None:
    return cell.hex() if isinstance(cell, bytes) else None if cell is None else str(cell)


def _convert_cells(column: ColumnData, cells: Sequence[Any]) -> pl.Series:
    if column.kind in ("number", "boolean"):
        numbers = [cell if isinstance(cell, int | float) else None for cell in cells]
        if isinstance(column.dtype, pl.Decimal):
            return pl.Series([None if cell is None else Decimal(repr(cell)) for cell in numbers], dtype=column.dtype)
        return pl.Series(numbers, dtype=pl.Float64 if column.dtype.is_float() else pl.Int64).cast(column.dtype)
    texts = pl.Series(list(map(_format_cell, cells)), dtype=pl.String)
    if column.kind == "text":
        return texts
    texts = texts.str.replace(r"(^|[T ])([0-9]{2}:[0-9]{2})($|[Z+-])", "${1}${2}:00${3}")
    if column.kind == "time":
        return texts.str.to_time("%H:%M:%S%.f", strict=False)
    if column.kind == "date":
        return texts.str.to_date("%Y-%m-%d", strict=False)
    # SQLite reads a time without an offset as UTC.
    texts = texts.str.replace("^(.{10})$", "${1}T00:00:00").str.replace("^(.{10}) ", "${1}T")
    with_offset = texts.str.replace(_UTC_OFFSET, "") + texts.str.extract(r"([+-][0-9]{2}:[0-9]{2})$").fill_null("Z")
    instants = with_offset.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%#z", time_unit="us", time_zone="UTC", strict=False)
    return instants if column.kind == "instant" else instants.dt.replace_time_zone(None)


def _build_overrides(column: ColumnData, cells: Sequence[Any], values: pl.Series) -> pl.Series:
    texts = pl.Series(list(map(_format_cell, cells)), dtype=pl.String).replace("", None)
    is_exact = values.is_not_null()
    if column.kind == "instant":
        return texts.str.replace(f"^(.{{10}}) (.*{_UTC_OFFSET})", "${1}T${2}")
    if column.kind == "timestamp":
        is_exact &= texts.str.len_chars() > 10
    elif column.dtype.is_float():
        is_exact &= pl.Series([not isinstance(cell, int) or abs(cell) <= _MAX_EXACT_FLOAT for cell in cells])
    return texts.set(is_exact.fill_null(False), None)
