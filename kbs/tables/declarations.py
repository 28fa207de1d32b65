"""Applies the options `--key` and `--join` to tables."""

from dataclasses import replace
from pathlib import PurePath

from oqa.kbs.errors import OqaError
from oqa.kbs.tables.model import DeclaredKey, StoredTable
from oqa.kbs.tables.origins import get_file_stem
from oqa.kbs.tables.profiles import FULL_NAME, find_full_name, get_table_noun
from oqa.kbs.tables.words import have_same_words, type_of_name


def _has_name(table: StoredTable, name: str) -> bool:
    names = {table.name}
    for segment in table.segments:
        names |= {segment.sheet or table.name, PurePath(segment.path).name, get_file_stem(segment.path)}
    return name.lower() in map(str.lower, names) or type_of_name(name) == get_table_noun(table) != ""


def _find_header(table: StoredTable, header: str) -> str | None:
    headers = [column.header for column in table.columns]
    return header if header in headers else next((each for each in headers if have_same_words(each, header)), None)


def apply_keys(tables: list[StoredTable], keys: list[str]) -> list[StoredTable]:
    """Each key is `COLUMN` or `TABLE=COLUMN`; the second form takes precedence."""
    unused_keys, result = set(keys), []
    for table in tables:
        for key in sorted(keys, key=lambda key: "=" not in key):
            name, _, header = key.rpartition("=")
            is_full_name = have_same_words(header, FULL_NAME) and find_full_name(table)
            found = FULL_NAME if is_full_name else _find_header(table, header)
            if found and (not name or _has_name(table, name)):
                table = replace(table, key_header=found)
                unused_keys.discard(key)
                break
        result.append(table)
    if unused_keys and tables:
        headers = ", ".join(dict.fromkeys(column.header for table in tables for column in table.columns))
        raise OqaError(f"--key {min(unused_keys)} matches no column; pass COLUMN or TABLE=COLUMN, from: {headers}")
    return result


def apply_joins(tables: list[StoredTable], joins: list[str]) -> list[StoredTable]:
    """Each join is `TABLE.COLUMN=TARGET.COLUMN`, and replaces an earlier key on the same column."""
    by_id = {table.id: table for table in tables}
    for join in joins:
        left, _, right = join.partition("=")
        (table, header), (target, target_header) = (_find_column(tables, side, join) for side in (left, right))
        others = [key for key in by_id[table.id].declared_keys if key.headers != (header,)]
        key = DeclaredKey((header,), target.name, (target_header,), is_option=True)
        by_id[table.id] = replace(table, declared_keys=(*others, key))
    return list(by_id.values())


def _find_column(tables: list[StoredTable], reference: str, join: str) -> tuple[StoredTable, str]:
    # Both a table's name and a header may hold a dot.
    splits = [
        (reference[:index].strip(), reference[index + 1 :].strip()) for index, c in enumerate(reference) if c == "."
    ]
    for matches in (lambda table, name: table.name.lower() == name.lower(), _has_name):
        for table in tables:
            for name, header in splits:
                if matches(table, name) and (found := _find_header(table, header)):
                    return table, found
    named = [table for table in tables if any(_has_name(table, name) for name, _ in splits)]
    choices = [f"{table.name}.{column.header}" for table in named for column in table.columns]
    raise OqaError(
        f"--join {join}: {reference!r} matches no column; pass TABLE.COLUMN=TABLE.COLUMN, "
        f"from: {', '.join(choices or [table.name for table in tables]) or 'a store that has tables'}"
    )
