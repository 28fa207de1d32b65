"""Combines sheets and files of one shape into one table, with a column that tells them apart."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import PurePath

from oqa.kbs.connections import Connection, sql_text
from oqa.kbs.tables.model import Segment, StoredColumn, StoredTable
from oqa.kbs.tables.origins import find_periods, find_shared_words, get_file_stem, get_origin_name, parse_partitions
from oqa.kbs.tables.sql import compile_column, compile_table_name, compile_uncommitted_row
from oqa.kbs.tables.staging import assign_column_names, create_table, get_staging_name
from oqa.kbs.tables.words import is_plural_of, type_of_name

_COMPATIBLE_KINDS = ({"text", "code"}, {"date", "timestamp"})
# A reader leaves out a column that is empty in one month.
_MIN_SHARED_COLUMN_SHARE = 2 / 3


def group_tables(tables: Sequence[StoredTable]) -> list[list[StoredTable]]:
    # The keys that a file declares hold only within that file.
    keyed_paths = {table.segments[0].path for table in tables if not all(key.is_option for key in table.declared_keys)}
    separate = [table for table in tables if table.is_declared or table.segments[0].path in keyed_paths]
    separate_ids = {table.id for table in separate}
    groups: list[list[StoredTable]] = []
    for table in (table for table in tables if table.id not in separate_ids):
        group = next((group for group in groups if _belong_together(group[0], table)), None)
        if group is not None and all(_have_one_shape(other, table) for other in group[1:]):
            group.append(table)
        else:
            groups.append([table])
    return [*groups, *([table] for table in separate)]


def _get_data_columns(table: StoredTable) -> dict[str, int]:
    return {column.name.lower(): index for index, column in enumerate(table.columns) if index != table.label_column}


def _have_one_shape(one: StoredTable, other: StoredTable) -> bool:
    fewer, more = sorted((_get_data_columns(one), _get_data_columns(other)), key=len)
    if not fewer.keys() <= more.keys() or len(fewer) < _MIN_SHARED_COLUMN_SHARE * len(more):
        return False
    indexes, other_indexes = _get_data_columns(one), _get_data_columns(other)
    pairs = [(one.columns[indexes[name]], other.columns[other_indexes[name]]) for name in fewer]
    return all(a.unit == b.unit and (a.kind == b.kind or {a.kind, b.kind} in _COMPATIBLE_KINDS) for a, b in pairs)


def _belong_together(one: StoredTable, other: StoredTable) -> bool:
    if not _have_one_shape(one, other):
        return False
    first, second = one.segments[0], other.segments[0]
    (root, partitions), (other_root, other_partitions) = parse_partitions(first.path), parse_partitions(second.path)
    if partitions or other_partitions:
        return root == other_root and partitions.keys() == other_partitions.keys()
    names = [get_origin_name(first), get_origin_name(second)]
    nouns = [type_of_name(name) for name in names]
    has_same_columns = len(_get_data_columns(one)) == len(_get_data_columns(other))
    if first.path == second.path:
        # `North` and `South` divide one table; `Customers` and `Suppliers` are two.
        are_divisions = not any(noun and is_plural_of(name, noun) for name, noun in zip(names, nouns, strict=True))
        are_sheets = first.sheet != second.sheet and first.sheet is not None and second.sheet is not None
        return are_sheets and (nouns[0] == nouns[1] or (are_divisions and has_same_columns))
    periods = [find_periods(f"{segment.path} {segment.sheet or ''}") for segment in (first, second)]
    if root != other_root:
        return nouns[0] == nouns[1] and periods[0] != periods[1] and _differ_only_by_period(root, other_root)
    if nouns[0] == nouns[1]:
        return has_same_columns or periods[0] != periods[1]
    return has_same_columns and bool(type_of_name(find_shared_words(names)))


def _differ_only_by_period(one: PurePath, other: PurePath) -> bool:
    return len(one.parts) == len(other.parts) and all(
        a == b or not (type_of_name(a) or type_of_name(b)) for a, b in zip(one.parts, other.parts, strict=True)
    )


def combine_tables(connection: Connection, table_id: int, tables: list[StoredTable]) -> StoredTable:
    """Copies the rows of the tables' `segments` into a new staged table."""
    pieces = [(table, segment) for table in tables for segment in table.segments]
    pieces.sort(key=lambda piece: _get_sort_key(piece[1]))
    variants: dict[str, list[StoredColumn]] = {}
    for table in tables:
        for name, index in _get_data_columns(table).items():
            variants.setdefault(name, []).append(table.columns[index])
    columns = [_unify_columns(connection, each) for each in variants.values()]
    header, labels = _choose_labels([segment for _, segment in pieces], variants)
    if header:
        columns.append(StoredColumn("", header, "text", "VARCHAR"))
    combined = StoredTable(
        table_id,
        get_staging_name(table_id),
        assign_column_names(columns),
        (),
        (),
        label_column=len(columns) - 1 if header else None,
        is_declared=tables[0].is_declared,
        key_header=next((table.key_header for table in tables if table.key_header), None),
        declared_keys=tables[0].declared_keys,
    )
    create_table(connection, combined)
    segments, first_row = [], 0
    for (table, segment), label in zip(pieces, labels, strict=True):
        shift = first_row - segment.first_row
        _copy_segment(connection, table, segment, combined, list(variants), label, shift)
        line_offset = None if segment.line_offset is None else segment.line_offset - shift
        segments.append(replace(segment, first_row=first_row, line_offset=line_offset))
        first_row += segment.row_count
    return replace(combined, segments=tuple(segments))


def _get_sort_key(segment: Segment) -> tuple[object, ...]:
    """Files go by their period, then by name. The sort is stable, so sheets keep their order."""
    return find_periods(segment.path), re.sub(r"\d+", lambda digits: digits[0].zfill(20), segment.path)


def _unify_columns(connection: Connection, columns: list[StoredColumn]) -> StoredColumn:
    values = ", ".join(f"NULL::{sql_type}" for sql_type in {column.sql_type for column in columns})
    [(sql_type,)] = connection.execute(f"SELECT typeof(coalesce({values}))").fetchall()
    kinds = {column.kind for column in columns}
    return replace(
        columns[0],
        kind="timestamp" if "timestamp" in kinds else "code" if "code" in kinds else columns[0].kind,
        sql_type=sql_type,
        is_list=any(column.is_list for column in columns),
        has_overrides=any(column.has_overrides for column in columns),
        relation=None,
        distinct_count=None,
        date_order=columns[0].date_order if len({column.date_order for column in columns}) == 1 else None,
    )


def _choose_labels(segments: Sequence[Segment], column_names: Iterable[str]) -> tuple[str | None, list[str]]:
    """The label column's header, and each segment's label. Partitions have columns of their own."""
    if len(segments) == 1 or parse_partitions(segments[0].path)[1]:
        return None, [""] * len(segments)
    stems = [get_file_stem(segment.path) for segment in segments]
    shared = find_shared_words(stems)
    candidates = {
        "sheet": [segment.sheet or "" for segment in segments],
        "file": [stem.replace(shared, "", 1).strip(" _-.") or stem for stem in stems],
        "directory": [PurePath(segment.path).parent.name for segment in segments],
    }
    varying = {header: labels for header, labels in candidates.items() if len(set(labels)) > 1} or {"file": stems}
    labels = [" ".join(filter(None, parts)) for parts in zip(*reversed(varying.values()), strict=True)]
    header = next(iter(varying))
    if not any(map(type_of_name, labels)) and all(periods := list(map(find_periods, labels))):
        period_header = "month" if all(period[1] and not period[2] for period in periods) else "period"
        period_header = "year" if all(re.fullmatch(r"\d{4}", label) for label in labels) else period_header
        header = header if period_header in column_names else period_header
    return header, labels


def _copy_segment(
    connection: Connection,
    table: StoredTable,
    segment: Segment,
    combined: StoredTable,
    column_names: list[str],
    label: str,
    shift: int,
) -> None:
    indexes = _get_data_columns(table)
    values, overrides = [], []
    for name, column in zip(column_names, combined.columns, strict=False):
        index = indexes.get(name)
        value = text = "NULL"
        if index is not None:
            wrap = "if({0} IS NULL, NULL, [{0}])" if column.is_list and not table.columns[index].is_list else "{0}"
            value = wrap.format(compile_column(table, index, "t"))
            text = wrap.format(f"text_{index}") if table.columns[index].has_overrides else "NULL"
        values.append(value)
        overrides += [f", {text}"] * column.has_overrides
    values += [sql_text(label)] * (combined.label_column is not None)
    in_segment = f"BETWEEN {segment.first_row} AND {segment.first_row + segment.row_count - 1}"
    connection.execute(
        f"""INSERT INTO {compile_table_name(combined)} SELECT {", ".join(values)} FROM {compile_table_name(table)} t
        WHERE {compile_uncommitted_row("t")} {in_segment};
        INSERT INTO {combined.rows_table} SELECT row + {shift}, line{"".join(overrides)} FROM {table.rows_table}
        WHERE row {in_segment}"""
    )
