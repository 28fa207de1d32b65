"""Runs a table's fact sets, to give the loader the facts that it links and indexes."""

from collections.abc import Iterator
from pathlib import Path
from uuid import uuid4

import polars as pl
import pyarrow as pa

from oqa.kbs.connections import Connection, sql_text
from oqa.kbs.loading.staging import register_frames
from oqa.kbs.loading.terms import text_hashes
from oqa.kbs.schema import Scheme
from oqa.kbs.tables.facts import FactCompiler, FactSet, RowSql, is_large_table
from oqa.kbs.tables.model import StoredTable
from oqa.kbs.tables.sql import compile_by_segment, compile_table_name

_BATCH_ROW_COUNT = 250_000


class FactSpool:
    """Holds query results until the loader reads them, since it needs the connection for its own statements."""

    def __init__(self, connection: Connection, spill_directory: Path) -> None:
        self._connection, self._directory = connection, spill_directory
        self._frames: dict[str, list[pl.LazyFrame]] = {}

    def add(self, table: StoredTable, select: str) -> None:
        """`select` gives columns of the triple schema, and `path_index` as `compile_path_index` defines it."""
        paths = list_paths(table)
        if is_large_table(table):
            file = self._directory / f"{uuid4().hex}.parquet"
            self._connection.execute(f"COPY ({select}) TO {sql_text(file)} (COMPRESSION lz4)")
            frame = pl.scan_parquet(file, glob=False, hive_partitioning=False)
            frames = {index: frame.filter(path_index=index) for index in range(len(paths))}
        else:
            groups = pl.DataFrame(self._connection.sql(select).to_arrow_table()).partition_by("path_index")
            frames = {group["path_index"][0]: group.lazy() for group in groups}
        for index, frame in frames.items():
            self._frames.setdefault(paths[index], []).append(frame.drop("path_index"))

    def read_batches(self, path: str) -> Iterator[pa.RecordBatch]:
        if frames := self._frames.pop(path, []):
            for batch in pl.concat(frames, how="diagonal_relaxed").collect_batches(chunk_size=_BATCH_ROW_COUNT):
                yield from batch.rechunk().to_arrow(compat_level=pl.CompatLevel.newest()).to_batches()


def list_paths(table: StoredTable) -> list[str]:
    return list(dict.fromkeys(segment.path for segment in table.segments))


def compile_path_index(row: RowSql) -> str:
    indexes = {path: index for index, path in enumerate(list_paths(row.table))}
    return compile_by_segment(row.table, row.row, lambda segment: indexes[segment.path])


def join_line(source: str, row: RowSql) -> tuple[str, str]:
    """The source, and the SQL for the row's line."""
    if any(segment.line_offset is None for segment in row.table.segments):
        return f"{source} JOIN {row.table.rows_table} l ON l.row = {row.row}", "l.line"
    return source, f"({row.row} + {compile_by_segment(row.table, row.row, lambda segment: segment.line_offset)})"


def compile_constants(table: StoredTable, facts: FactSet) -> str:
    """The columns of the triple schema that all facts of the set share."""
    unit = None if facts.column_index is None else table.columns[facts.column_index].unit
    context, unit = (sql_text(f"{facts.relation} in {unit}"), sql_text(unit)) if unit else ("NULL", "NULL")
    return (
        f"{sql_text(facts.relation)} AS rel, {facts.is_text} AS arg2_is_text, "
        f"{context}::VARCHAR AS context, {unit}::VARCHAR AS unit"
    )


def compile_fact_select(compiler: FactCompiler, facts: FactSet) -> str:
    own_row = compiler.own_row
    source, name, id_ = facts.source, facts.subject.name, facts.subject.id
    if facts.subject is own_row:
        source, name, id_ = compiler.join_extended_row(source)
    source, line = join_line(source, own_row)
    text, target_id = (facts.target.name, facts.target.id) if facts.target else (facts.text, "NULL::VARCHAR")
    return f"""SELECT {compile_path_index(own_row)} AS path_index, {name} AS arg1, {id_} AS arg1_id, {text} AS arg2,
        {target_id} AS arg2_id, {facts.count}::INTEGER AS count, {line}::BIGINT AS line,
        {compile_constants(own_row.table, facts)}
        FROM {source} WHERE {facts.condition} ORDER BY {own_row.row}, arg2"""


def register_row_ids(connection: Connection, compiler: FactCompiler) -> None:
    """Lets the loader resolve the ids of the unlinked rows that the table's facts refer to.

    The target may have no part yet, so the ids are filed under its negated table id.
    """
    table = compiler.own_row.table
    references = [
        (facts.source, row) for facts in compiler.compile_fact_sets() for row in (facts.subject, facts.target) if row
    ]
    if table.extends:
        references.append(compiler.join_target(f"{compile_table_name(table)} t", table.extends, "b"))
    for source, row in references:
        if (first_entity := row.table.first_entity) is not None:
            select = f"SELECT DISTINCT {row.id} AS id, {first_entity} + {row.row} AS entity FROM {source}"
            ids = pl.DataFrame(connection.sql(select).to_arrow_table())
            with register_frames(connection, new_ids=ids.select("entity", hash=text_hashes(ids["id"]))):
                connection.execute(
                    f"""INSERT INTO oqa.ids SELECT hash, entity, {-row.table.id}, {Scheme.ROW:d}
                    FROM new_ids ANTI JOIN oqa.ids USING (hash)"""
                )


def create_entities_table(connection: Connection, compiler: FactCompiler, parts: list[int]) -> None:
    """Records the entity that the loader gave each row."""
    row = compiler.own_row
    source, _, id_ = compiler.join_extended_row(f"{compile_table_name(row.table)} t")
    in_parts = f"part IN ({', '.join(map(str, [*parts, 0]))})"
    connection.execute(
        f"""CREATE TABLE {row.table.entities_table} AS
        WITH loaded AS (
            SELECT id, min(node) AS entity, min(term) AS term FROM (FROM oqa.stored_terms WHERE {in_parts})
            JOIN (SELECT node, node_term FROM oqa.stored_edges WHERE {in_parts}) ON node_term = term GROUP BY id
        )
        SELECT row, entity, term FROM (SELECT {row.row} AS row, {id_} AS id FROM {source}) LEFT JOIN loaded USING (id)
        ORDER BY row"""
    )
