"""A table of records and the child tables that its arrays of objects become."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from oqa.etl.tables.limits import check_column_count
from oqa.etl.tables.raw import LIST_MARK, RawTable
from oqa.etl.tables.spool import BatchSpool
from oqa.kbs.tables.data import LINE_COLUMN, DeclaredKey
from oqa.kbs.tables.words import ID_WORDS, NAME_WORDS, header_words, type_of_name, without_id_words

# The first column of a spool: the index of each row's parent row.
PARENT_INDEX = 0


@dataclass(eq=False)
class RecordTable:
    path: Path
    spool: BatchSpool = field(default_factory=BatchSpool)
    # The spool's column for each header.
    indexes: dict[str, int] = field(default_factory=dict)
    dtypes: dict[str, pl.DataType] = field(default_factory=dict)
    children: dict[str, RecordTable] = field(default_factory=dict)
    row_count: int = 0

    def add_column(self, header: str) -> int:
        if header not in self.indexes:
            check_column_count(self.path, len(self.indexes) + 1)
            self.indexes[header] = len(self.indexes) + 1
        return self.indexes[header]

    def add_child(self, name: str) -> RecordTable:
        if name not in self.children:
            check_column_count(self.path, len(self.children) + 1)
            self.children[name] = RecordTable(self.path)
        return self.children[name]


@dataclass(frozen=True)
class _ParentKey:
    table_name: str
    header: str
    child_header: str
    # By row index. None if the key is generated: the row index plus 1.
    values: pl.Series | None


def link_tables(
    records: RecordTable, template: RawTable, used_names: set[str], parent: _ParentKey | None = None
) -> Iterator[RawTable]:
    """Yield the table and its descendants, each with a key to its parent. `template` gives the name and settings."""
    headers, indexes = list(records.indexes), list(records.indexes.values())
    dtypes = [records.dtypes.get(header, pl.String()) for header in headers]
    table = replace(template, headers=headers, spool=records.spool, spool_indexes=indexes, dtypes=dtypes)
    children = {name: child for name, child in records.children.items() if child.row_count}
    key = _choose_key(table, table.name or records.path.name.partition(".")[0]) if children else None
    if parent or (key and key.values is None):
        table = _add_key_columns(table, key, parent)
    if key:
        table = replace(table, name=key.table_name, primary_key=table.primary_key or (key.header,))
        used_names.add(key.table_name)
    if table.headers:
        yield table
    for name, child in children.items():
        assert key
        unique_name = _make_unique(f"{key.table_name} {name}" if name in used_names else name, used_names)
        used_names.add(unique_name)
        child_template = RawTable(unique_name, [], child.spool, strings=template.strings)
        yield from link_tables(child, child_template, used_names, key)


def _make_unique(name: str, taken: set[str]) -> str:
    return _make_unique(f"parent_{name}", taken) if name in taken else name


def _choose_key(table: RawTable, name: str) -> _ParentKey:
    """Prefer the rows' own id or name, if it is unique, to a generated key."""
    noun = type_of_name(name).replace(" ", "_") or "parent"
    for key_words in (ID_WORDS, NAME_WORDS):
        for index, header in enumerate(table.headers):
            words = header_words(header)
            is_own = len(words) == 1 or index == 0 or "_".join(without_id_words(header)) == noun
            if not (is_own and key_words.intersection(words[-1:])):
                continue
            values = pl.concat(batch["0"] for batch in table.read_batches([index]))
            if values.dtype.is_nested() or values.has_nulls():
                continue
            texts = values.cast(pl.String).str.strip_chars().str.to_lowercase()
            if texts.is_unique().all() and not texts.str.contains(f"^$|[{LIST_MARK}|;]").any():
                child_header = noun if key_words is NAME_WORDS else header if len(words) > 1 else f"{noun}_{header}"
                return _ParentKey(name, header, child_header, values)
    header = _make_unique(f"{noun}_id", set(table.headers))
    return _ParentKey(name, header, header, None)


def _add_key_columns(table: RawTable, key: _ParentKey | None, parent: _ParentKey | None) -> RawTable:
    headers, foreign_keys = list(table.headers), table.foreign_keys
    is_generated = key is not None and key.values is None
    if key and is_generated:
        headers.append(key.header)
    if parent:
        headers.append(_make_unique(parent.child_header, set(headers)))
        foreign_keys = (DeclaredKey((headers[-1],), parent.table_name, (parent.header,)),)
    spool = BatchSpool()
    for batch in table.spool.read_batches([*(table.spool_indexes or ()), PARENT_INDEX]):
        lines, *columns, parent_indexes = batch.get_columns()
        if is_generated:
            columns.append(pl.int_range(batch.height, eager=True) + spool.row_count + 1)
        if parent:
            rows = parent_indexes.cast(pl.Int64)
            columns.append(rows + 1 if parent.values is None else parent.values.gather(rows))
        spool.append(pl.DataFrame([lines.alias(LINE_COLUMN), *(c.alias(str(i)) for i, c in enumerate(columns))]))
    return replace(table, headers=headers, spool=spool, spool_indexes=None, foreign_keys=foreign_keys)
