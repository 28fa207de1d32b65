"""Table scans, and the steps of attribute paths: columns, foreign keys and relations of the graph."""

from collections.abc import Collection
from dataclasses import replace

from oqa.kbs.errors import OqaError
from oqa.kbs.tables.model import ForeignKey, StoredTable
from oqa.kbs.tables.sql import compile_key_match, compile_table_name, quote_identifier
from oqa.logic.model import Exact, Keywords
from oqa.logic.printing import format_name
from oqa.query.literals import UnmatchedError
from oqa.query.relational.blocks import Block, RowSource, Witness
from oqa.query.relational.schema import LARGE_TABLE_ROWS, find_name, suggest_names
from oqa.query.relational.values import SqlValue, ValueType, build_term
from oqa.query.sql import among, listed


def scan_table(block: Block, table: StoredTable) -> SqlValue:
    alias = block.compilation.create_alias("t")
    row = RowSource(table, alias, block.add_source(f"{compile_table_name(table)} {alias}"))
    block.conditions += block.compilation.schema.compile_source_filter(table, alias)
    block.compilation.reads_large_table |= table.row_count >= LARGE_TABLE_ROWS
    block.keys.append(row.key)
    block.witnesses.append(Witness(row.key, row))
    return SqlValue(row.key, "row", grain=frozenset([row.key]), table=table, row=row, source=row.source)


def follow_attribute(block: Block, value: SqlValue, name: str) -> SqlValue:
    if value.fields:
        index = find_name(name, [[field_name] for field_name, _ in value.fields])
        if index is None:
            remedy = suggest_names(name, (field_name for field_name, _ in value.fields))
            raise OqaError(f"{value.label} has no column {format_name(name)}: {remedy}.")
        return value.fields[index][1]
    if value.row and value.column_index is not None:
        key = find_foreign_key(value)
        value = _follow_foreign_key(block, value, key) if key else join_term(block, value)
    if value.type == "row":
        return _follow_from_row(block, _join_row(block, value), name)
    if value.type != "term":
        raise OqaError(f"{value.label} has type {value.type} and no attribute {format_name(name)}: remove it.")
    literals = block.compilation.literals
    try:
        relations = literals.relations((Exact(name),))
    except UnmatchedError:
        relations = literals.relations((Keywords(name.replace("_", " ")),))
    return _join_edges(block, value, value.identity, relations.closeness)


def find_foreign_key(cell: SqlValue, target: StoredTable | None = None) -> ForeignKey | None:
    """Return the single-column foreign key that `cell` holds, to `target` if that is given."""
    if cell.row is None or cell.column_index is None:
        return None
    keys = (key for key in cell.row.table.join_keys if key.columns == (cell.column_index,))
    return next((key for key in keys if target is None or key.target_table == target.id), None)


def read_cell(block: Block, row_value: SqlValue, column_index: int) -> SqlValue:
    """Return a cell of `row_value`. A list cell is unnested, once for each call."""
    row = row_value.row
    assert row is not None
    row.used_columns.add(column_index)
    column, source, grain = row.table.columns[column_index], row.source, row_value.grain
    sql, override = f"{row.alias}.{quote_identifier(column.name)}", None
    if column.is_list:
        alias = block.compilation.create_alias("item")
        source = block.add_outer_join(source, f"LATERAL unnest({sql}) WITH ORDINALITY {alias}(cell, position)", "true")
        block.keys.append(f"{alias}.position")
        sql, grain = f"{alias}.cell", grain | {f"{alias}.position"}
    elif column.has_overrides:
        override = f"(SELECT min(text_{column_index}) FROM {row.table.rows_table} WHERE row = {row.key})"
    value_type: ValueType = "text" if column.kind == "code" else column.kind
    return SqlValue(
        {"duration": f"epoch({sql})", "instant": f"make_timestamp(epoch_us({sql}))"}.get(value_type, sql),
        value_type,
        units=frozenset(filter(None, [column.unit]))
        | block.compilation.schema.find_currencies(row.table, column_index),
        grain=grain,
        is_float=column.sql_type in ("DOUBLE", "FLOAT") or value_type == "duration",
        override=override,
        row=row,
        column_index=column_index,
        source=source,
    )


def compile_entity(block: Block, value: SqlValue) -> str:
    """Return SQL for the entity of a term, a row or a cell."""
    if value.table is None:
        return (value if value.type == "term" else join_term(block, value)).identity
    if value.table.first_entity is not None:
        return f"({value.sql} + {value.table.first_entity})"
    if (cache_key := ("entity", value.sql)) not in block.joined:
        alias = block.compilation.create_alias("entity")
        source = block.add_outer_join(
            value.source, f"{value.table.entities_table} {alias}", f"{alias}.row = {value.sql}"
        )
        block.joined[cache_key] = SqlValue(f"{alias}.entity", "number", source=source)
    return block.joined[cache_key].sql


def join_term(block: Block, cell: SqlValue) -> SqlValue:
    """Return the node of the graph that stands for a cell, or for its row if the cell only names the row."""
    if cell.row is None or cell.column_index is None:
        raise OqaError(f"{cell.label} is computed, so it is not an entity: use a column or a variable of a pattern.")
    table, schema = cell.row.table, block.compilation.schema
    entity = compile_entity(block, replace(cell, sql=cell.row.key, type="row", table=table, source=cell.row.source))
    if (relation := table.columns[cell.column_index].relation) is None:
        return cell.derive(build_term(entity, "NULL::DOUBLE", "0::TINYINT", entity), "term")
    rows = schema.fetch_cached(
        f"SELECT relation, text FROM oqa.relations WHERE {among('part', schema.get_parts(table))}"
    )
    return _join_edges(block, cell, entity, [number for number, text in rows if text == relation], is_evidence=False)


def find_units(block: Block, relations: Collection[int]) -> frozenset[str]:
    is_selected = among("relation", set(map(abs, relations)))
    select = f"SELECT DISTINCT unit FROM oqa.relations WHERE unit IS NOT NULL AND {is_selected}"
    return frozenset(unit for (unit,) in block.compilation.schema.fetch_cached(select))


def _follow_from_row(block: Block, value: SqlValue, name: str) -> SqlValue:
    assert value.table is not None
    table, schema = value.table, block.compilation.schema
    keys = table.join_keys
    index = find_name(
        name,
        [
            *([column.name, column.header] for column in table.columns),
            *([key.relation] for key in keys),
            *([column.relation] for column in table.columns),
        ],
    )
    if index is None:
        referring = [key for key in keys if find_name(name, [[schema.tables[key.target_table].name]]) is not None]
        if len(set(referring)) == 1:
            return _follow_foreign_key(block, value, referring[0])
        return _follow_relation(block, value, name)
    if 0 <= index - len(table.columns) < len(keys):
        return _follow_foreign_key(block, value, keys[index - len(table.columns)])
    column_index = index if index < len(table.columns) else index - len(table.columns) - len(keys)
    if (cache_key := ("cell", value.sql, column_index)) not in block.joined:
        block.joined[cache_key] = read_cell(block, value, column_index)
    return block.joined[cache_key]


def _follow_relation(block: Block, value: SqlValue, name: str) -> SqlValue:
    """Follow a relation that another source states about the entities of the rows."""
    assert value.table is not None
    table = value.table
    try:
        relations: Collection[int] = block.compilation.literals.relations((Exact(name),)).closeness
    except UnmatchedError:
        relations = ()
    edges = f"oqa.edges JOIN {table.entities_table} ON node = entity"
    probe = f"SELECT 1 FROM {edges} WHERE {among('relation', relations)} LIMIT 1"
    if not relations or not block.compilation.schema.fetch_cached(probe):
        names = [
            *(column.name for column in table.columns),
            *(key.relation for key in table.foreign_keys if key.relation),
        ]
        raise OqaError(
            f"The table {format_name(table.name)} has no column {format_name(name)}: {suggest_names(name, names)}."
        )
    return _join_edges(block, value, compile_entity(block, value), relations)


def _join_row(block: Block, value: SqlValue) -> SqlValue:
    """Return `value` with its columns in scope. A row from a subquery has only its rowid."""
    assert value.table is not None
    if value.row:
        return value
    if (cache_key := ("row", value.sql)) not in block.joined:
        alias = block.compilation.create_alias("t")
        block.joined[cache_key] = _join_table(block, value, value.table, alias, [f"{alias}.rowid = {value.sql}"])
    return block.joined[cache_key]


def _follow_foreign_key(block: Block, origin: SqlValue, key: ForeignKey) -> SqlValue:
    assert origin.row is not None
    row, schema = origin.row, block.compilation.schema
    is_list = row.table.columns[key.columns[0]].is_list
    if is_list and origin.column_index is None:
        origin = _follow_from_row(block, origin, row.table.columns[key.columns[0]].name)
    item = origin.sql if is_list else None
    if (cache_key := ("key", item or row.key, key)) not in block.joined:
        row.used_columns.update(key.columns)
        target, alias = schema.tables[key.target_table], block.compilation.create_alias("t")
        match = compile_key_match(row.table, key, target, row.alias, alias, item)
        conditions = [match, *schema.compile_source_filter(target, alias)]
        block.joined[cache_key] = _join_table(
            block, replace(origin, grain=origin.owners or origin.grain), target, alias, conditions
        )
    return block.joined[cache_key]


def _join_table(block: Block, origin: SqlValue, table: StoredTable, alias: str, conditions: list[str]) -> SqlValue:
    source = block.add_outer_join(origin.source, f"{compile_table_name(table)} {alias}", " AND ".join(conditions))
    row = RowSource(table, alias, source)
    block.witnesses.append(Witness(row.key, row))
    return SqlValue(row.key, "row", origin.label, grain=origin.grain, table=table, row=row, source=source)


def _join_edges(
    block: Block, origin: SqlValue, entity: str, relations: Collection[int], is_evidence: bool = True
) -> SqlValue:
    if (cache_key := ("edges", entity, frozenset(relations))) not in block.joined:
        alias = block.compilation.create_alias("edge")
        columns = ["node", f"{build_term('other', 'value', 'kind', 'other_term')} AS node_value", "e AS edge"]
        edges = f"(SELECT {listed(columns)} FROM oqa.edges e WHERE {among('relation', relations)}) {alias}"
        source = block.add_outer_join(origin.source, edges, f"{alias}.node = {entity}")
        value = SqlValue(f"{alias}.node_value", "term", origin.label, find_units(block, relations), source=source)
        block.joined[cache_key] = replace(value, grain=origin.grain | {value.identity}, relations=frozenset(relations))
        block.has_duplicates = block.compilation.reads_graph = True
        if is_evidence:
            block.witnesses.append(Witness(f"{alias}.edge"))
    return block.joined[cache_key]
