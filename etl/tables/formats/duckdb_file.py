"""The tables of a DuckDB file, opened read-only and with no access to extensions or other files."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import duckdb
import pyarrow as pa

from oqa.etl.report import FileReport
from oqa.etl.tables.formats.arrow import build_arrow_tables
from oqa.etl.tables.formats.sqlite import quote_identifier
from oqa.etl.tables.limits import check_column_count, compute_batch_size
from oqa.etl.tables.raw import RawTable
from oqa.etl.tables.spool import BatchSpool
from oqa.kbs.errors import OqaError
from oqa.kbs.tables.data import DeclaredKey

_SETTINGS: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
# Arrow has no type for these, or would lose part of the value.
_TEXT_TYPES = re.compile(r"BIT|BIGNUM|VARIANT|GEOMETRY|TIME WITH TIME ZONE|UNION\(.*")


def read_duckdb_tables(report: FileReport) -> Iterator[RawTable]:
    try:
        # A separate in-memory instance avoids the process-wide cache of open files, and its conflicts.
        with duckdb.connect(config=_SETTINGS) as connection:
            path_literal = str(report.path.resolve()).replace("'", "''")
            connection.execute(f"ATTACH '{path_literal}' AS source (TYPE DUCKDB, READ_ONLY); USE source")
            connection.execute("SET temp_directory = ''; SET memory_limit = '1GB'; SET enable_external_access = false")
            yield from _read_tables(connection, report)
    except (duckdb.Error, pa.ArrowException) as error:
        cause = str(error).partition("\n")[0]
        raise OqaError(f"cannot read DuckDB file {report.path} ({cause}); close its writers, or copy it") from error


def _read_tables(connection: duckdb.DuckDBPyConnection, report: FileReport) -> Iterator[RawTable]:
    def fetch_rows(query: str, *parameters: str) -> list[Any]:
        return connection.execute(query.replace("WHERE", "WHERE database_name = 'source' AND"), parameters).fetchall()

    tables = fetch_rows("SELECT schema_name, table_name FROM duckdb_tables() WHERE NOT internal ORDER BY table_oid")
    if ("oqa", "meta") in tables:
        raise OqaError(f"{report.path} is an OQA store; use it with --db, or load a file that `oqa export` wrote")
    if views := fetch_rows("SELECT view_name FROM duckdb_views() WHERE NOT internal"):
        report.note(f"views were left out: {', '.join(repr(name) for (name,) in views)}")
    bare_names = [table for _, table in tables]
    names = {
        (schema, table): table if schema == "main" or bare_names.count(table) == 1 else f"{schema}_{table}"
        for schema, table in tables
    }
    used_names = set(names.values())
    for (schema, table), name in names.items():
        condition = "WHERE schema_name = ? AND table_name = ?"
        columns = fetch_rows(
            f"SELECT column_name, data_type FROM duckdb_columns() {condition} ORDER BY column_index", schema, table
        )
        check_column_count(report.path, len(columns))
        template = RawTable(name, [], BatchSpool(), strings="verbatim")
        for kind, headers, target, target_headers in fetch_rows(
            "SELECT constraint_type, constraint_column_names, referenced_table, referenced_column_names "
            f"FROM duckdb_constraints() {condition} ORDER BY constraint_index",
            schema,
            table,
        ):
            if kind == "PRIMARY KEY":
                template = replace(template, primary_key=tuple(headers))
            elif kind == "FOREIGN KEY":
                target_name = next(n for (s, t), n in names.items() if s == schema and t.lower() == target.lower())
                key = DeclaredKey(tuple(headers), target_name, tuple(target_headers))
                template = replace(template, foreign_keys=(*template.foreign_keys, key))
        selected = ", ".join(_select_column(*column) for column in columns)
        rows = connection.sql(f"SELECT {selected} FROM {quote_identifier(schema)}.{quote_identifier(table)}")
        reader = rows.to_arrow_reader(compute_batch_size(len(columns)))
        # The empty batch describes the columns of a table without rows.
        batches = chain([pa.RecordBatch.from_pylist([], reader.schema)], reader)
        yield from build_arrow_tables(batches, template, report, used_names)


def _select_column(header: str, data_type: str) -> str:
    name = quote_identifier(header)
    return f"{name}::VARCHAR AS {name}" if _TEXT_TYPES.fullmatch(data_type) else name
