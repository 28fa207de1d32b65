"""The cells of a triple file, whatever holds them: frames of text named after the parts of a fact, and `line`."""

import codecs
import csv
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial

import polars as pl

from oqa.etl.head import Head
from oqa.etl.readers.columns import CORE, HEADERLESS, Columns, named_columns, triple_columns
from oqa.etl.readers.quoted import is_quoted, quoted_rows
from oqa.etl.reading import Reading, field, reject
from oqa.etl.report import FileReport
from oqa.etl.tables.formats.arrow import read_parquet_batches
from oqa.etl.tables.grid import Grid, read_grids
from oqa.etl.tables.raw import LIST_MARK
from oqa.kbs.errors import OqaError

Rows = Sequence[Sequence[str | None]]

_BATCH_ROWS = 250_000
# Numbers stay as they were written, so that long ids are not rounded.
_JSON = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=lambda _: None)


@dataclass(frozen=True)
class Layout:
    columns: Columns
    read: Callable[[Reading], Iterator[pl.DataFrame]]
    # What the format itself implies for `1.234`.
    decimal: str | None = "."


def find_layout(head: Head, is_certain: bool = False) -> Layout | None:
    """With `is_certain`, rows under no known header are triples whatever they look like."""

    def columns_of(rows: Rows) -> Columns | None:
        are_wide_enough = 2 * sum(len(row) >= len(CORE) for row in rows) > len(rows)
        return triple_columns(rows) or (HEADERLESS if is_certain and are_wide_enough else None)

    if head.is_parquet:
        return _parquet_layout(head, is_certain)
    if head.json_rows:
        return _json_layout(head)
    is_utf8 = head.options.encoding.lower() in ("utf-8", "utf8") or head.data.startswith(codecs.BOM_UTF8)
    if is_utf8 and head.lines and not re.search("[\0\r]", head.lines[0]):
        columns = columns_of(head.tab_rows) if "\t" in head.lines[0] else None
        if columns and not (columns.is_export or columns.rows_above_header or is_quoted(head.text)):
            return Layout(columns, partial(_tab_cells, columns))
        # A small file is read whole by the reader of tables, which copes with more.
        for separator in "\t,;|" if not head.is_whole or (columns and columns.is_export) else "":
            rows = list(csv.reader((line[:10_000].replace("\r", " ") for line in head.lines), delimiter=separator))
            columns = columns_of(rows) if len(rows[0]) >= len(CORE) and head.text.startswith(head.lines[0]) else None
            if columns and not columns.rows_above_header:
                return Layout(columns, partial(_quoted_cells, columns, separator), None if separator == ";" else ".")
    grids = head.grids or (read_grids(head.path, head.options) if is_certain else [])
    found = [columns_of([grid.header, *grid.rows.rows()]) if len(grid.header) >= 3 else None for grid in grids]
    if found and found[0] and all(found):
        return Layout(found[0], partial(_grid_cells, [columns for columns in found if columns]), grids[0].table.decimal)
    return None


def _named_cells(rows: pl.DataFrame, columns: Columns) -> pl.DataFrame:
    return rows.select("line", **{part: field(place) for part, place in columns.places.items()})


def _too_many(columns: Columns) -> str:
    return f"more than {columns.width} fields"


def _tab_cells(columns: Columns, reading: Reading) -> Iterator[pl.DataFrame]:
    for rows in reading.rows(columns.width + 2, columns.has_header):
        is_long = field(columns.width).is_not_null() | field(columns.width + 1).is_not_null()
        yield _named_cells(reject(reading.report, rows, is_long, _too_many(columns)), columns)


def _quoted_cells(columns: Columns, separator: str, reading: Reading) -> Iterator[pl.DataFrame]:
    return (_named_cells(rows, columns) for rows in quoted_rows(reading, columns, separator))


def _grid_cells(columns_of_sheets: list[Columns], reading: Reading) -> Iterator[pl.DataFrame]:
    grids = read_grids(reading.report.path, reading.head.options)
    for columns, grid in zip(columns_of_sheets, grids, strict=True):
        yield _sheet_cells(grid, columns, reading.report)


def _sheet_cells(grid: Grid, columns: Columns, report: FileReport) -> pl.DataFrame:
    rows = grid.rows.with_columns(line=grid.lines.cast(pl.Int64))
    if not columns.has_header:
        first = pl.DataFrame([[*(cell or None for cell in grid.header), grid.header_line]], rows.schema, orient="row")
        rows = pl.concat([first, rows])
    titles = [line for line in grid.table.ignored_lines if line < grid.header_line and columns.has_header]
    titles += rows["line"].head(columns.rows_above_header).to_list()
    rows = rows.slice(columns.rows_above_header)
    malformed = [
        *grid.table.malformed_lines,
        *((line, "not a triple") for line in grid.table.ignored_lines if line not in titles),
    ]
    report.read += len(rows) + len(malformed) + len(titles)
    report.ignored += len(titles)
    for line, reason in sorted(malformed):
        report.skip(line, reason)
    if extra := grid.rows.columns[columns.width :]:
        rows = reject(report, rows, pl.any_horizontal(pl.col(extra).is_not_null()), _too_many(columns))
    cells = _named_cells(rows, columns)
    return cells.with_columns(pl.col("arg2").str.split(LIST_MARK)).explode("arg2", empty_as_null=True)


def _parquet_layout(head: Head, is_certain: bool) -> Layout | None:
    def read(columns: Columns, reading: Reading) -> Iterator[pl.DataFrame]:
        first = 1
        for batch in read_parquet_batches(reading.report, _BATCH_ROWS):
            yield frame_cells(pl.DataFrame(batch), columns, reading.report, first)
            first += len(batch)

    sample = next(read_parquet_batches(FileReport(head.path, ""), 1), None)
    if sample is None:
        return None
    columns = frame_columns(sample.schema.names) or (HEADERLESS if is_certain and sample.num_columns >= 3 else None)
    return Layout(columns, partial(read, columns)) if columns else None


def frame_columns(names: Sequence[str]) -> Columns | None:
    is_numbered = [re.sub(r"^(?:column_?|f)", "", name) for name in names] in (list("012"), list("123"))
    return HEADERLESS if is_numbered else named_columns(names)


def frame_cells(frame: pl.DataFrame, columns: Columns, report: FileReport, first: int = 1) -> pl.DataFrame:
    report.read += len(frame)
    cells = pl.DataFrame([frame.to_series(place).alias(part) for part, place in columns.places.items()])
    cells = cells.with_columns(line=pl.int_range(first, first + len(frame)))
    if isinstance(cells["arg2"].dtype, pl.List):
        cells = cells.explode("arg2", empty_as_null=True)
    try:
        cells = cells.with_columns(pl.selectors.float().fill_nan(None).cast(pl.String).str.strip_suffix(".0"))
        text = pl.exclude("line").cast(pl.String)
        return cells.with_columns(text if columns.is_export else text.str.strip_chars().replace("", None))
    except pl.exceptions.PolarsError as error:
        raise OqaError(f"{report.path} has a nested or mixed column; give it text, numbers or dates") from error


def _json_layout(head: Head) -> Layout | None:
    found = [_json_columns(row) for row in head.json_rows]
    is_flat = all(not isinstance(item, dict | list) for row in head.json_rows if isinstance(row, list) for item in row)
    if is_flat and 2 * sum(columns is not None for columns in found) >= len(found):
        return Layout(next(columns for columns in found if columns), _json_cells)
    # One line may hold a whole array of objects.
    if head.grids and (columns := named_columns(head.grids[0].header)) and len(head.grids) == 1:
        return Layout(columns, partial(_grid_cells, [columns]))
    return None


_columns_of_keys = cache(named_columns)


def _json_columns(record: object) -> Columns | None:
    if isinstance(record, dict):
        return _columns_of_keys(tuple(record))
    return HEADERLESS if isinstance(record, list) and len(record) == len(CORE) else None


def record_cells(records: Iterator[tuple[int, object]], report: FileReport) -> pl.DataFrame:
    """From numbered records, each a list of three values or a dict."""
    facts: list[dict[str, object]] = []
    for line, record in records:
        report.read += 1
        if (columns := _json_columns(record)) is None or not isinstance(record, dict | list):
            report.skip(line, "not a record with a subject, a predicate and an object")
            continue
        values = list(record.values()) if isinstance(record, dict) else record
        fact = {part: values[place] for part, place in columns.places.items()}
        objects = fact.pop("arg2")
        objects = objects or [None] if isinstance(objects, list) else [objects]
        if any(isinstance(value, dict | list) for value in (*fact.values(), *objects)):
            report.skip(line, "a value is nested")
            continue
        fact = {part: _text(value) for part, value in fact.items()}
        facts += [{**fact, "arg2": _text(value), "line": line} for value in objects]
    parts = dict.fromkeys([*CORE, *(part for fact in facts for part in fact)], pl.String)
    return pl.DataFrame(facts, {**parts, "line": pl.Int64})


def _text(value: object) -> str | None:
    if value is None or value != value:
        return None
    if isinstance(value, bool | float):
        return str(value).lower().removesuffix(".0")
    # JSON can escape half of a surrogate pair, which is no text.
    return str(value).encode(errors="replace").decode().strip() or None


def _json_cells(reading: Reading) -> Iterator[pl.DataFrame]:
    def parsed(line: bytes) -> object:
        try:
            return _JSON.decode(line.decode())
        except ValueError, RecursionError:
            return None

    for lines in reading.numbered_lines():
        yield record_cells(((number, parsed(line)) for number, line in lines), reading.report)
