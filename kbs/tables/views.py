"""The facts of a large table, as views over it. Only its row names and its distinct values are indexed.

A distinct value gets its entity from the loader, through one temporary fact, and `oqa.cell_terms` then maps the cells
to it. A column with very many distinct numbers is not indexed: a value's entity is derived from its first row.
"""

from dataclasses import dataclass

import polars as pl

from oqa.kbs.connections import Connection, sql_text
from oqa.kbs.loading.load import reserve_terms
from oqa.kbs.loading.staging import register_frames
from oqa.kbs.loading.terms import name_keys
from oqa.kbs.schema import Kind, Role, Scheme
from oqa.kbs.tables.catalog import Catalog
from oqa.kbs.tables.facts import FactCompiler, FactSet, RowSql
from oqa.kbs.tables.indexing import FactSpool, compile_constants, compile_fact_select, compile_path_index, join_line
from oqa.kbs.tables.model import StoredTable
from oqa.kbs.tables.sql import compile_by_segment, compile_column, compile_table_name
from oqa.kbs.text import ALIAS, IS_A

MAX_INDEXED_VALUE_COUNT = 10_000

_NAME_BATCH_ROW_COUNT = 1_000_000
_EDGE_COLUMNS = {
    "node": "INTEGER",
    "relation": "INTEGER",
    "other": "INTEGER",
    "kind": "TINYINT",
    "value": "DOUBLE",
    "part": "INTEGER",
    "node_term": "INTEGER",
    "confidence": "FLOAT",
    "count": "INTEGER",
    "line": "BIGINT",
    "context": "INTEGER",
    "other_term": "INTEGER",
}
_DATE_VALUE = "(strftime({0}, '%Y%m%d%H%M')::BIGINT * 100000 + round(microsecond({0}) / 1000)::BIGINT) / 10000000000000"
_VALUE_EXPRESSIONS = {
    "number": (Kind.NUMBER, "{0}::DOUBLE"),
    "timestamp": (Kind.DATE, _DATE_VALUE),
    "instant": (Kind.DATE, _DATE_VALUE.format("make_timestamp(epoch_us({0}))")),
}


def refresh_fact_views(connection: Connection, table_ids: list[int]) -> None:
    """`oqa.edges` and `oqa.terms` cover the stored rows and the views of these tables."""
    # Names are unqualified since `oqa.` is ambiguous in a file that is called oqa.duckdb.
    for view, columns in (("edges", ", ".join(_EDGE_COLUMNS)), ("terms", "*")):
        unions = "".join(f" UNION ALL FROM {view}_{table_id}" for table_id in table_ids)
        connection.execute(f"CREATE OR REPLACE VIEW oqa.{view} AS SELECT {columns} FROM stored_{view}{unions}")


@dataclass(frozen=True)
class _Node:
    source: str
    entity: str
    term: str


class TableViews:
    def __init__(self, connection: Connection, table: StoredTable, catalog: Catalog) -> None:
        self._connection, self._table, self._catalog = connection, table, catalog
        self._compiler = FactCompiler(table, catalog, is_committed=False)
        self._placeholder = sql_text(f"_:table{table.id}")
        # By the position of the fact set: the first term of its unindexed cells, which have one term each.
        self._unindexed: dict[int, int] = {}
        self._virtual_sets: dict[int, FactSet] = {}

    def spool_facts(self, spool: FactSpool) -> None:
        table, row = self._table, self._compiler.own_row
        for position, facts in enumerate(self._compiler.compile_fact_sets()):
            # These are what the loader links a row by.
            if facts.column_index is None and facts.relation in (IS_A, ALIAS) and table.first_entity is None:
                spool.add(table, compile_fact_select(self._compiler, facts))
                continue
            if facts.relation == ALIAS and table.first_entity is not None:
                continue
            self._virtual_sets[position] = facts
            text = f"{facts.text} AS arg2, NULL::VARCHAR AS arg2_id"
            if facts.target or self._try_leaving_unindexed(position, facts):
                text = f"{self._placeholder} AS arg2, {self._placeholder} AS arg2_id"
                if facts.column_index is not None and table.columns[facts.column_index].has_overrides:
                    stray = f"if({compile_column(table, facts.column_index, 't')} IS NULL, {facts.text}, NULL)"
                    text = f"coalesce({stray}, {self._placeholder}) AS arg2, if({stray} IS NULL, arg2, NULL) AS arg2_id"
            values = (
                f"SELECT {compile_path_index(row)} AS path_index, {text} FROM {facts.source} WHERE {facts.condition}"
            )
            spool.add(
                table,
                f"""SELECT *, {self._placeholder} AS arg1, arg1 AS arg1_id, {position}::BIGINT AS line,
                {compile_constants(table, facts)}
                FROM (SELECT *, count(*)::INTEGER AS count FROM ({values}) GROUP BY ALL ORDER BY ALL)""",
            )

    def _try_leaving_unindexed(self, position: int, facts: FactSet) -> bool:
        table = self._table
        if facts.column_index is None or (column := table.columns[facts.column_index]).is_list:
            return False
        is_unindexed = self._is_row_name(facts.column_index)
        if column.kind in _VALUE_EXPRESSIONS:
            cell = compile_column(table, facts.column_index, "t")
            select = f"SELECT approx_count_distinct({cell}) FROM {compile_table_name(table)} t"
            is_unindexed = self._connection.execute(select).fetchall()[0][0] > MAX_INDEXED_VALUE_COUNT
        if is_unindexed:
            self._unindexed[position] = reserve_terms(self._connection, table.row_count)
        return is_unindexed

    def _is_row_name(self, index: int) -> bool:
        is_text = self._table.columns[index].kind in ("text", "code")
        return is_text and self._table.first_entity is not None and self._table.naming_columns == (index,)

    def index_values(self, parts: dict[str, int]) -> None:
        """Replaces the temporary facts by rows of `oqa.cell_terms`, and corrects the counts that the loader derived."""
        table = self._table
        own_parts = ", ".join({str(parts[segment.path]) for segment in table.segments})
        placeholders = f"SELECT term FROM oqa.stored_terms WHERE part IN ({own_parts}) AND id = {self._placeholder}"
        self._connection.execute(
            f"""CREATE TEMPORARY TABLE placeholders AS {placeholders};
            INSERT INTO oqa.cell_terms
            SELECT e.part, {table.id}, line, if(id IS NULL, text, NULL),
                relation, other, term, kind, value, context, count
            FROM oqa.stored_edges e JOIN oqa.stored_terms ON term = other_term
            WHERE relation > 0 AND e.part IN ({own_parts}) AND node_term IN (FROM placeholders) ORDER BY line, other;
            DELETE FROM oqa.stored_edges WHERE part IN ({own_parts})
            AND (node_term IN (FROM placeholders) OR other_term IN (FROM placeholders));
            DROP TABLE placeholders"""
        )
        for target, key, cell_key in (("parts", "part", "part"), ("relations", "relation", "relation")):
            self._connection.execute(
                f"""UPDATE oqa.{target} SET facts = facts + extra FROM (
                    SELECT {cell_key} AS counted, sum(facts - 1) AS extra FROM oqa.cell_terms
                    WHERE table_id = {table.id} GROUP BY ALL
                ) WHERE {key} = counted"""
            )
        self._connection.execute(
            f"""UPDATE oqa.names SET facts = facts + extra FROM (
                SELECT term AS counted, sum(facts - 1) AS extra FROM oqa.cell_terms
                WHERE table_id = {table.id} GROUP BY ALL
            ) WHERE term = counted AND part IN ({own_parts})"""
        )
        if table.first_entity is not None and (table.naming_columns or table.id_column is not None):
            self._index_row_names(parts, table.first_entity)

    def _index_row_names(self, parts: dict[str, int], first_entity: int) -> None:
        table, row = self._table, self._compiler.own_row
        part = compile_by_segment(table, row.row, lambda segment: parts[segment.path])
        for start in range(0, table.row_count, _NAME_BATCH_ROW_COUNT):
            select = f"""SELECT {row.name} AS text, ({first_entity} + {row.row})::INTEGER AS entity, {part} AS part
                FROM {compile_table_name(table)} t
                WHERE {row.row} BETWEEN {start} AND {start + _NAME_BATCH_ROW_COUNT - 1}"""
            rows = pl.DataFrame(self._connection.sql(select).to_arrow_table())
            names = rows.select("entity", "part").hstack(name_keys(rows["text"]).drop("plain")).sort("key")
            with register_frames(self._connection, new_names=names):
                self._connection.execute(
                    f"""INSERT INTO oqa.names BY NAME SELECT *, entity AS term, {Role.NAME:d} AS role,
                    {len(table.columns)} AS facts, {Scheme.ROW:d} AS scheme FROM new_names"""
                )

    def create_views(self, parts: dict[str, int]) -> None:
        table = self._table
        compiler = FactCompiler(table, self._catalog, is_committed=True)
        row = compiler.own_row
        part = compile_by_segment(table, row.row, lambda segment: parts[segment.path])
        edges, terms = [], []
        if table.first_entity is not None:
            terms.append(
                f"SELECT {table.first_entity} + t.rowid, {part}, {row.name}, {row.id} "
                f"FROM {compile_table_name(table)} t"
            )
        for position, facts in enumerate(compiler.compile_fact_sets()):
            if position in self._virtual_sets:
                edges += self._compile_edges(position, facts, row, part)
            if (first_term := self._unindexed.get(position)) is not None:
                terms.append(
                    f"SELECT {first_term} + t.rowid, {part}, {facts.text}, NULL "
                    f"FROM {facts.source} WHERE {facts.condition}"
                )
        terms.insert(0, "FROM stored_terms WHERE false")
        edges.insert(0, f"SELECT {', '.join(_EDGE_COLUMNS)} FROM stored_edges WHERE false")
        typed_terms = f"SELECT term::INTEGER AS term, part, text, id FROM ({' UNION ALL '.join(terms)})"
        # Inside these views the schema is implied, and `oqa.` would be ambiguous in a file called oqa.duckdb.
        for view, select in (("edges", " UNION ALL ".join(edges)), ("terms", typed_terms)):
            self._connection.execute(f"CREATE VIEW oqa.{view}_{table.id} AS {self._unqualify(select)}")
        self._set_examples()

    def _unqualify(self, select: str) -> str:
        for table in self._catalog.values():
            for name in (table.rows_table, table.entities_table):
                select = select.replace(f" JOIN {name} ", f" JOIN {name.removeprefix('oqa.')} ")
        return select

    def _set_examples(self) -> None:
        """The loader's example of each relation is a temporary fact."""
        table = self._table
        for position, facts in self._virtual_sets.items():
            self._connection.execute(
                f"""UPDATE oqa.relations SET example_arg1 = subject_term, example_arg2 = object_term
                FROM ({self._compile_example(position, facts)})
                WHERE relation IN (
                    SELECT relation FROM oqa.cell_terms WHERE table_id = {table.id} AND fact_set = {position}
                )"""
            )

    def _compile_example(self, position: int, facts: FactSet) -> str:
        subject = _join_entity(facts.source, facts.subject)
        source, row = subject.source, self._compiler.own_row
        if facts.target:
            target = _join_entity(source, facts.target)
            source, term = target.source, target.term
        elif position in self._unindexed:
            term = f"{self._unindexed[position]} + {row.row}"
        else:
            cell_terms = f"oqa.cell_terms WHERE table_id = {self._table.id} AND fact_set = {position}"
            first = f"SELECT {subject.term} AS subject_term, {facts.text} AS text FROM {source} WHERE {facts.condition}"
            return (
                f"SELECT subject_term, term AS object_term FROM ({first} LIMIT 1) JOIN (FROM {cell_terms}) USING (text)"
            )
        terms = f"{subject.term} AS subject_term, {term} AS object_term"
        return f"SELECT {terms} FROM {source} WHERE {facts.condition} LIMIT 1"

    def _compile_edges(self, position: int, facts: FactSet, row: RowSql, part: str) -> list[str]:
        source, line = join_line(facts.source, row)
        subject = _join_entity(source, facts.subject)
        cell_terms = (
            f"JOIN cell_terms d ON d.table_id = {self._table.id} AND d.fact_set = {position} AND d.part = {part}"
        )
        by_text = _Node(f"{subject.source} {cell_terms} AND d.text = {facts.text}", "d.entity", "d.term")
        source = f"{subject.source} {cell_terms} AND d.text IS NULL"
        thing = (f"{Kind.THING:d}", "NULL")
        if facts.target:
            objects = [(_join_entity(source, facts.target), *thing)]
        elif position not in self._unindexed or facts.column_index is None:
            objects = [(by_text, "d.kind", "d.value")]
        elif self._is_row_name(facts.column_index):
            objects = [(_Node(source, subject.entity, f"({self._unindexed[position]} + t.rowid)"), *thing)]
        else:
            first_term = self._unindexed[position]
            column, cell = self._table.columns[facts.column_index], compile_column(self._table, facts.column_index, "t")
            kind, value = _VALUE_EXPRESSIONS[column.kind]
            first_rows = f"SELECT {cell} AS cell, min(rowid) AS row FROM {compile_table_name(self._table)} t GROUP BY 1"
            entity = f"({first_term} + f.row)"
            node = _Node(f"{source} JOIN ({first_rows}) f ON f.cell = {cell}", entity, f"({first_term} + t.rowid)")
            objects = [
                (node, f"{kind:d}", value.format(cell)),
                *[(by_text, "d.kind", "d.value")] * column.has_overrides,
            ]
        selects = []
        for other, kind_sql, value_sql in objects:
            ends = ((subject, "d.relation", other, kind_sql, value_sql), (other, "-d.relation", subject, *thing))
            for near, relation, far, far_kind, far_value in ends:
                values = [near.entity, relation, far.entity, far_kind, far_value, "d.part", near.term, "NULL"]
                values += [facts.count, line, "d.context", far.term]
                columns = ", ".join(
                    f"({sql})::{type_}" for sql, type_ in zip(values, _EDGE_COLUMNS.values(), strict=True)
                )
                selects.append(f"SELECT {columns} FROM {other.source} WHERE {facts.condition}")
        return selects


def _join_entity(source: str, row: RowSql) -> _Node:
    if row.table.first_entity is not None:
        entity = f"({row.table.first_entity} + {row.row})"
        return _Node(source, entity, entity)
    alias = f"{row.alias}_entity"
    source = f"{source} JOIN {row.table.entities_table} {alias} ON {alias}.row = {row.row}"
    return _Node(source, f"{alias}.entity", f"{alias}.term")
