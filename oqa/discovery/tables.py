"""Statistics of stored tables, and their joins."""

from collections.abc import Sequence

from oqa.description import ColumnSummary, JoinSummary, TableSummary, ValueCount
from oqa.kbs.connections import Connection
from oqa.kbs.tables.catalog import Catalog
from oqa.kbs.tables.model import StoredTable
from oqa.kbs.tables.sql import compile_column, compile_table_name, compile_text
from oqa.query.cells import parse_cell

# Above this row count, distinct counts are estimated, and a nearly unique column is not grouped.
MAX_EXACT_ROW_COUNT = 100_000

_UNORDERED_KINDS = ("text", "code", "boolean")
_TYPE_NAMES = {"code": "text", "instant": "timestamp"}


def summarize_table(
    cursor: Connection, table: StoredTable, column_indexes: Sequence[int], value_count: int
) -> TableSummary:
    """`value_count` is the number of common values of each column."""
    return TableSummary(
        table.name,
        tuple(dict.fromkeys(segment.source for segment in table.segments)),
        table.row_count,
        len(table.columns),
        tuple(_summarize_column(cursor, table, index, value_count) for index in column_indexes),
    )


def _summarize_column(cursor: Connection, table: StoredTable, index: int, value_count: int) -> ColumnSummary:
    column, cell, source = table.columns[index], compile_column(table, index, "t"), compile_table_name(table)
    values = f"(SELECT {f'unnest({cell})' if column.is_list else cell} AS cell FROM {source} t)"
    is_exact, is_ordered = table.row_count <= MAX_EXACT_ROW_COUNT, column.kind not in _UNORDERED_KINDS
    bounds = [compile_text(column, f"{function}(cell)") if is_ordered else "NULL" for function in ("min", "max")]
    [(present_count, distinct_count, *bound_texts)] = cursor.execute(
        f"""SELECT (SELECT count({cell}) FROM {source} t),
        {"count(DISTINCT cell)" if is_exact else "least(approx_count_distinct(cell), count(cell))"}, {", ".join(bounds)}
        FROM {values}"""
    ).fetchall()
    common_values = []
    if not is_ordered:
        is_grouped = is_exact or distinct_count <= MAX_EXACT_ROW_COUNT
        sample = "" if is_grouped else f"AND cell IN (FROM {values} WHERE cell IS NOT NULL LIMIT {value_count})"
        common_values = cursor.execute(
            f"""SELECT {compile_text(column, "cell")}, count(*) FROM {values} WHERE cell IS NOT NULL {sample}
            GROUP BY cell ORDER BY 2 DESC, 1 LIMIT {value_count}"""
        ).fetchall()
    minimum, maximum = (text and parse_cell(text, True) for text in bound_texts)
    return ColumnSummary(
        column.name,
        "list of " * column.is_list + _TYPE_NAMES.get(column.kind, column.kind),
        column.unit,
        table.row_count - present_count,
        column.distinct_count or distinct_count,
        minimum,
        maximum,
        tuple(ValueCount(*row) for row in common_values),
    )


def list_joins(catalog: Catalog) -> list[JoinSummary]:
    return [
        JoinSummary(
            table.name,
            tuple(table.columns[index].name for index in key.columns),
            (target := catalog[key.target_table]).name,
            tuple(target.columns[index].name for index in key.target_columns),
            key.is_declared,
        )
        for table in catalog.values()
        for key in dict.fromkeys(filter(None, (*table.foreign_keys, table.extends)))
    ]
