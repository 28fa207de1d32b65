"""SQL expressions over a stored table."""

from collections.abc import Callable, Sequence

from oqa.kbs.connections import sql_text
from oqa.kbs.tables.model import ForeignKey, Segment, StoredColumn, StoredTable

# DuckDB numbers the rows that a transaction has added from here, until it commits.
_UNCOMMITTED_ROWID = 36028797018960000


def quote_identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def compile_table_name(table: StoredTable) -> str:
    return f"main.{quote_identifier(table.name)}"


def compile_column(table: StoredTable, index: int, alias: str) -> str:
    return f"{alias}.{quote_identifier(table.columns[index].name)}"


def compile_uncommitted_row(alias: str) -> str:
    """The `rowid` that the row has, or will have once the transaction commits."""
    return f"({alias}.rowid % {_UNCOMMITTED_ROWID})"


def compile_text(column: StoredColumn, value: str) -> str:
    """The canonical spelling of one value of the column, as `oqa.kbs.values` parses it."""
    match column.kind:
        case "text" | "code":
            return value
        case "boolean":
            return f"CASE {value} WHEN true THEN 'yes' WHEN false THEN 'no' END"
        case "timestamp":
            return f"replace({value}::VARCHAR, ' ', 'T')"
        case "instant":
            return f"(replace(make_timestamp(epoch_us({value}))::VARCHAR, ' ', 'T') || 'Z')"
        case "duration":
            return _compile_duration_text(f"epoch_us({value})")
        case "number" if column.sql_type == "DOUBLE":
            return rf"regexp_replace(({value} + 0e0)::VARCHAR, '\.0$', '')"
        case "number" if column.sql_type.startswith("DECIMAL") and not column.sql_type.endswith(",0)"):
            return f"rtrim(rtrim({value}::VARCHAR, '0'), '.')"
    return f"{value}::VARCHAR"


def _compile_duration_text(microseconds: str) -> str:
    size = f"abs({microseconds})"
    seconds = f"rtrim(rtrim(printf('%d.%06d', {size} // 1000000 % 60, {size} % 1000000), '0'), '.')"
    days = f"nullif({size} // 86400000000, 0) || 'D'"
    time = (
        f"concat(nullif({size} // 3600000000 % 24, 0) || 'H', nullif({size} // 60000000 % 60, 0) || 'M', "
        f"nullif({seconds}, '0') || 'S')"
    )
    return (
        f"CASE sign({microseconds}) WHEN 0 THEN 'PT0S' "
        f"ELSE ['-P', NULL, 'P'][sign({microseconds}) + 2] || concat({days}, 'T' || nullif({time}, '')) END"
    )


def compile_cell_text(table: StoredTable, indexes: Sequence[int], alias: str, separator: str = "; ") -> str:
    """The cells of these columns joined by a space. `separator` joins the items of a list."""

    def compile_one(index: int) -> str:
        column, cell = table.columns[index], compile_column(table, index, alias)
        if not column.is_list:
            return compile_text(column, cell)
        items = f"list_transform({cell}, lambda item: {compile_text(column, 'item')})"
        return f"array_to_string({items}, {sql_text(separator)})"

    texts = list(map(compile_one, indexes))
    return texts[0] if len(texts) == 1 else f"nullif(concat_ws(' ', {', '.join(texts)}), '')"


def compile_row_name(table: StoredTable, alias: str, row: str | None = None) -> str:
    """`row` replaces `alias.rowid`."""
    names = [compile_cell_text(table, table.naming_columns, alias)] if table.naming_columns else []
    if table.id_column is not None:
        names.append(compile_cell_text(table, [table.id_column], alias))
    return f"coalesce({''.join(f"nullif({name}, ''), " for name in names)}'row ' || ({row or f'{alias}.rowid'} + 1))"


def compile_by_segment(table: StoredTable, row: str, get_value: Callable[[Segment], object]) -> str:
    """The SQL value that `get_value` gives for the row's segment."""
    *earlier, last = table.segments
    values = [str(get_value(segment)) for segment in table.segments]
    if len(set(values)) == 1:
        return values[0]
    cases = "".join(
        f"WHEN {row} < {segment.first_row + segment.row_count} THEN {value} "
        for segment, value in zip(earlier, values, strict=False)
    )
    return f"CASE {cases}ELSE {get_value(last)} END"


def compile_key_match(
    table: StoredTable, key: ForeignKey, target: StoredTable, alias: str, target_alias: str, item: str | None = None
) -> str:
    """The join condition of `key`. For a list column, `item` is one unnested value; without it any item matches."""
    conditions = []
    is_full_name = len(key.columns) != len(key.target_columns)
    groups = [key.target_columns] if is_full_name else [(index,) for index in key.target_columns]
    for index, target_indexes in zip(key.columns, groups, strict=True):
        column, target_column = table.columns[index], target.columns[target_indexes[0]]
        cell = compile_column(table, index, alias)
        is_typed = column.kind == target_column.kind and column.kind not in ("text", "code")
        fold = "{}" if key.is_declared else "lower({})"
        value = (item or "item") if column.is_list else cell
        left = value if is_typed else fold.format(compile_text(column, value))
        right = (
            compile_column(target, target_indexes[0], target_alias)
            if is_typed
            else fold.format(compile_cell_text(target, target_indexes, target_alias))
        )
        if column.is_list and item is None:
            conditions.append(f"list_contains(list_transform({cell}, lambda item: {left}), {right})")
        else:
            conditions.append(f"{left} = {right}")
    if not key.is_target_unique:
        conditions.append(_compile_uniqueness(table, key, target, alias, target_alias))
    return " AND ".join(conditions)


def _compile_uniqueness(table: StoredTable, key: ForeignKey, target: StoredTable, alias: str, target_alias: str) -> str:
    def compile_is_unique(*others: str) -> str:
        keys = ", ".join([f"lower({compile_cell_text(target, key.target_columns, 'u')})", *others])
        rows = f"SELECT min(u.rowid) FROM {compile_table_name(target)} u GROUP BY {keys} HAVING count(*) = 1"
        return f"{target_alias}.rowid IN ({rows})"

    if key.tiebreaker is None:
        return compile_is_unique()
    index, target_index = key.tiebreaker
    own_text = compile_cell_text(table, [index], alias)
    agrees = f"{own_text} = {compile_cell_text(target, [target_index], target_alias)}"
    agrees += f" AND {compile_is_unique(compile_cell_text(target, [target_index], 'u'))}"
    # A row that points back at another row of this table is not the one meant, even if its key is unique.
    return agrees if table.naming_columns == (index,) else f"({agrees} OR {compile_is_unique()})"
