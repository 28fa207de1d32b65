"""A table file as typed columns: read its cells, locate its tables, and infer the type of each column."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from oqa.etl.files import open_bytes, plain_name
from oqa.etl.options import LoadOptions
from oqa.etl.report import LISTED_LINES, FileReport
from oqa.etl.tables.formats.arrow import read_frame_raw_tables, read_parquet_tables
from oqa.etl.tables.formats.delimited import read_delimited_sheet
from oqa.etl.tables.formats.detection import Container, detect_container
from oqa.etl.tables.formats.duckdb_file import read_duckdb_tables
from oqa.etl.tables.formats.json_records import read_json_tables
from oqa.etl.tables.formats.sqlite import read_sqlite_tables
from oqa.etl.tables.inference.tables import infer_tables
from oqa.etl.tables.layout.regions import find_single_table, find_tables
from oqa.etl.tables.layout.sheet import Sheet
from oqa.etl.tables.raw import RawTable
from oqa.kbs.errors import OqaError
from oqa.kbs.tables.data import TableData


def read_tables(report: FileReport, options: LoadOptions) -> Iterator[TableData]:
    """The caller exhausts the batches of each table before it takes the next."""
    container = _detect_file_container(report)
    if container in ("sqlite", "duckdb") and plain_name(report.path).name != report.path.name:
        raise OqaError(f"{report.path} is a compressed database; decompress it first")
    if container == "sqlite":
        yield from read_sqlite_tables(report)
    elif container == "duckdb":
        for table in read_duckdb_tables(report):
            yield from _type_tables([table], report, options)
    elif container == "parquet":
        yield from _type_tables(read_parquet_tables(report), report, options)
    elif container == "json":
        yield from _type_tables(read_json_tables(report.path, options.encoding), report, options)
    else:
        yield from read_sheet_tables(_read_sheets(container, report, options, None), report, options)


def read_sheet_tables(sheets: list[Sheet], report: FileReport, options: LoadOptions) -> Iterator[TableData]:
    tables = [table for sheet in sheets for table in find_tables(sheet, options.format == "table")]
    for table in tables:
        if not table.header_line:
            report.note(
                f"no header row was found{_describe_location(table)}, so the columns are numbered; "
                "add a header row to name them"
            )
    return _type_tables(tables, report, options)


def read_frame_tables(frame: pl.DataFrame, report: FileReport, options: LoadOptions) -> Iterator[TableData]:
    return _type_tables(read_frame_raw_tables(frame, report), report, options)


def read_plain_tables(report: FileReport, options: LoadOptions, row_limit: int | None = None) -> list[RawTable]:
    """Return the untyped cells of a text file or workbook, with each sheet as one table under one header row."""
    container = _detect_file_container(report)
    if container == "json":
        return read_json_tables(report.path, options.encoding, row_limit)
    return [
        find_single_table(sheet) for sheet in _read_sheets(container, report, options, row_limit) if sheet.row_count
    ]


def _detect_file_container(report: FileReport) -> Container:
    with open_bytes(report.path) as stream:
        return detect_container(stream.read(64), plain_name(report.path).suffix.lower())


def _read_sheets(container: Container, report: FileReport, options: LoadOptions, row_limit: int | None) -> list[Sheet]:
    if container != "workbook":
        return [read_delimited_sheet(report.path, options.encoding, row_limit)]
    # The workbook libraries take longer to import than a small CSV file takes to load.
    from oqa.etl.tables.formats.workbook import read_workbook_sheets

    return read_workbook_sheets(report, row_limit)


def _describe_location(table: RawTable) -> str:
    return f" in {table.name}" if table.name else ""


def _type_tables(tables: list[RawTable], report: FileReport, options: LoadOptions) -> Iterator[TableData]:
    def count_rows(batches: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        for batch in batches:
            report.read += batch.height
            yield batch

    for table in tables:
        ignored = sorted(table.ignored_lines)
        report.read += len(ignored) + len(table.malformed_lines)
        report.ignored += len(ignored)
        for line, reason in table.malformed_lines:
            report.skip(line, reason)
        if ignored:
            lines = ", ".join(map(str, ignored[:LISTED_LINES])) + (", ..." if len(ignored) > LISTED_LINES else "")
            report.note(f"left out as a title, total or footnote{_describe_location(table)}: line {lines}")
    for typed in infer_tables(tables, report, options):
        yield replace(typed, batches=count_rows(iter(typed.batches)))
