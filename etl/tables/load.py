"""Hands table files to the store, and reports how they were named and joined."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import polars as pl

from oqa.etl.options import LoadOptions
from oqa.etl.report import FileReport
from oqa.kbs.errors import OqaError
from oqa.kbs.schema import UNNAMED_TYPE
from oqa.kbs.tables.catalog import Catalog
from oqa.kbs.tables.data import ColumnData, TableData
from oqa.kbs.tables.model import ColumnKind, StoredTable
from oqa.kbs.tables.origins import parse_partitions
from oqa.kbs.tables.update import TableFile, TableLoad


def plan_table_load(files: Mapping[str, tuple[FileReport, Iterable[TableData]]], options: LoadOptions) -> TableLoad:
    return TableLoad(
        [
            TableFile(path, report.source, _check_tables(path, report, tables))
            for path, (report, tables) in files.items()
        ],
        input_bytes=sum(report.path.stat().st_size for report, _ in files.values() if report.path.exists()),
        keys=[key.strip() for key in (options.key or "").split(",") if key.strip()],
        joins=[options.join] if isinstance(options.join, str) else list(options.join),
    )


def _check_tables(path: str, report: FileReport, tables: Iterable[TableData]) -> Iterator[TableData]:
    for table in tables:
        yield _add_partition_columns(table, path)
    if not report.kept:
        raise OqaError(f"{report.path} has no rows under a header; check that it is the right file")


def _add_partition_columns(table: TableData, path: str) -> TableData:
    headers = {column.header.lower() for column in table.columns}
    columns, values = list(table.columns), []
    for header, text in parse_partitions(path)[1].items():
        if text and header.lower() not in headers:
            kind, value = _parse_partition_value(text)
            values.append(pl.lit(value).first().alias(str(len(columns))))
            columns.append(ColumnData(header, kind, value.dtype))
    return replace(table, columns=columns, batches=(batch.with_columns(values) for batch in table.batches))


def _parse_partition_value(text: str) -> tuple[ColumnKind, pl.Series]:
    texts = pl.Series([text])
    if not (numbers := texts.cast(pl.Int64, strict=False)).has_nulls() and (len(text) <= 2 or text[0] != "0"):
        return "number", numbers
    dates = texts.str.to_date("%Y-%m-%d", strict=False)
    return ("text", texts) if dates.has_nulls() else ("date", dates)


def report_tables(load: TableLoad, reports: dict[str, FileReport], fact_counts: dict[str, int]) -> None:
    for file in load.files:
        reports[file.path].facts = fact_counts.get(file.path, 0)
    for table in load.catalog.values():
        report = next((reports[segment.path] for segment in table.segments if segment.path in reports), None)
        if report is None:
            continue
        if table.id in load.name_collisions:
            report.note(f"the name {load.name_collisions[table.id]!r} is taken, so in SQL the table is {table.name!r}")
        if len(table.segments) > 1:
            label = "" if table.label_column is None else f", told apart by {table.columns[table.label_column].name!r}"
            report.note(f"{len(table.segments):,} files or sheets of one shape form the table {table.name!r}{label}")
        report.note(_describe_rows(table, load.catalog))


def _describe_rows(table: StoredTable, catalog: Catalog) -> str:
    def format_headers(indexes: tuple[int, ...]) -> str:
        return " and ".join(repr(table.columns[index].header) for index in indexes)

    if table.extends:
        base = catalog[table.extends.target_table]
        parts = [f"adds columns to each {base.types[0]}, found by {format_headers(table.extends.columns)}"]
    else:
        named = f"named by {format_headers(table.naming_columns)}"
        named = named if table.naming_columns else "numbered, since no column names them"
        kind = "" if table.types[0] == UNNAMED_TYPE else f"{table.types[0]} "
        parts = [f"{kind}rows are {named} (--key changes this)"]
    parts += [
        f"{format_headers(key.columns)} joins to {catalog[key.target_table].types[0]}" for key in table.foreign_keys
    ]
    return "; ".join(parts)
