"""The one definition of a table's facts, as SQL over the table."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from xxhash import xxh3_64_hexdigest

from oqa.kbs.connections import sql_text
from oqa.kbs.tables.catalog import Catalog
from oqa.kbs.tables.model import ForeignKey, Segment, StoredColumn, StoredTable
from oqa.kbs.tables.profiles import FULL_NAME, find_full_name, get_table_noun
from oqa.kbs.tables.sql import (
    compile_by_segment,
    compile_cell_text,
    compile_column,
    compile_key_match,
    compile_row_name,
    compile_table_name,
    compile_text,
    compile_uncommitted_row,
)
from oqa.kbs.tables.words import abbreviates, header_words, is_id_header, singular, without_id_words
from oqa.kbs.text import ALIAS, IS_A, relation_words
from oqa.kbs.triples import ROW_ID_PREFIX

# Up to this size a table's facts are also copied into the edge index, where a look-up needs no join.
MAX_INDEXED_CELL_COUNT = 250_000

_PAIR_WORDS = ("detail", "item", "line", "link", "map", "mapping", "to")
_VAGUE_HEADERS = ("amount", "value", "date", "count")


@dataclass(frozen=True)
class RowSql:
    """A row of `table` under `alias`. `row` is the SQL for its number."""

    table: StoredTable
    alias: str
    row: str

    @property
    def name(self) -> str:
        return compile_row_name(self.table, self.alias, self.row)

    @property
    def id(self) -> str:
        def compile_prefix(segment: Segment) -> str:
            digest = xxh3_64_hexdigest(f"{segment.path}\n{segment.sheet or ''}\n{table.name}".encode(errors="replace"))
            return sql_text(f"{ROW_ID_PREFIX}{table.types[0].replace(' ', '_')}/{digest[:8]}/")

        table = self.table
        if table.id_column is None:
            key = f"({self.row} + 1 - {compile_by_segment(table, self.row, lambda segment: segment.first_row)})"
        else:
            key = compile_cell_text(table, [table.id_column], self.alias)
        return f"({compile_by_segment(table, self.row, compile_prefix)} || {key})"


@dataclass(frozen=True)
class FactSet:
    """The facts of one relation: `SELECT subject, relation, object FROM source WHERE condition`.

    The object is `target` if there is one, else `text`. The table's own row is always `t`.
    """

    relation: str
    source: str
    subject: RowSql
    text: str = "NULL"
    target: RowSql | None = None
    condition: str = "true"
    # Of the cells, if the object is one.
    column_index: int | None = None
    is_text: bool = False
    count: str = "NULL"


def is_large_table(table: StoredTable) -> bool:
    return table.row_count * len(table.columns) > MAX_INDEXED_CELL_COUNT


def is_named_by_text(table: StoredTable) -> bool:
    """Such rows are linked by name to the entities of other sources. Others are known only by an id or a position."""
    columns = [table.columns[index] for index in table.naming_columns]
    is_id = table.naming_columns == (table.id_column,) or (len(columns) == 1 and is_id_header(columns[0].header))
    return bool(columns) and columns[0].kind == "text" and not is_id


def assign_relations(table: StoredTable, catalog: Catalog) -> StoredTable:
    """Names the relation of each column and of each foreign key."""
    columns = [
        replace(each, relation=_name_relation(table, index, catalog)) for index, each in enumerate(table.columns)
    ]
    table = replace(table, columns=tuple(columns))
    keys = [replace(key, relation=_name_key_relation(table, key, catalog)) for key in table.foreign_keys]
    return replace(table, foreign_keys=tuple(keys))


def _name_relation(table: StoredTable, index: int, catalog: Catalog) -> str | None:
    """The header, unless it says nothing without the table's name."""
    column = table.columns[index]
    is_only_a_name = table.extends or (column.kind == "text" and not is_id_header(column.header))
    if table.naming_columns == (index,) and is_only_a_name:
        return None
    words = " ".join(map(singular, header_words(column.header)))
    if table.extends and words in (*catalog[table.extends.target_table].types, *_VAGUE_HEADERS):
        return f"{get_table_noun(table)} {column.header}".strip()
    return column.header if words else f"column {index + 1}"


def _name_key_relation(table: StoredTable, key: ForeignKey, catalog: Catalog) -> str | None:
    """`customer_id` keeps the id, and `customer` leads to the row. A column of names leads there itself."""
    target, column = catalog[key.target_table], table.columns[key.columns[0]]
    role = target.types[0]
    if len(key.columns) == 1 and column.relation:
        ends_alike = header_words(column.header)[-1:] == header_words(target.columns[key.target_columns[0]].header)[-1:]
        if key.target_columns == target.naming_columns or not (is_id_header(column.relation) or ends_alike):
            return column.relation
        role = (is_id_header(column.relation) and " ".join(without_id_words(column.relation))) or role
        role = next((kind for kind in target.types if abbreviates(role, kind)), role)
    return role if all(header_words(other.header) != role.split() for other in table.columns) else None


class FactCompiler:
    def __init__(self, table: StoredTable, catalog: Catalog, *, is_committed: bool) -> None:
        """`is_committed` is false for SQL that runs in the transaction that may have created the tables."""
        self._table, self._catalog, self._is_committed = table, catalog, is_committed
        self.own_row = self._make_row(table, "t")
        self._source = f"{compile_table_name(table)} t"

    def compile_fact_sets(self) -> Iterator[FactSet]:
        table = self._table
        keys = {key.columns[0]: key for key in table.foreign_keys if len(key.columns) == 1}
        halves = find_full_name(table)
        for index, column in enumerate(table.columns):
            if halves and index == min(halves) and halves != table.naming_columns:
                yield self._make_text_facts(FULL_NAME, compile_cell_text(table, halves, "t"))
            if column.relation:
                yield from self._compile_column_facts(index, column, column.relation, keys.pop(index, None))
        for key in table.foreign_keys:
            if key.relation and (len(key.columns) > 1 or keys.get(key.columns[0]) is key):
                source, target = self.join_target(self._source, key, "k")
                yield FactSet(key.relation, source, self.own_row, target=target)
        yield from self._compile_identity_facts()
        if not table.naming_columns and len(table.foreign_keys) == 2:
            yield self._compile_pair_facts(*table.foreign_keys)

    def _make_row(self, table: StoredTable, alias: str) -> RowSql:
        return RowSql(table, alias, f"{alias}.rowid" if self._is_committed else compile_uncommitted_row(alias))

    def join_target(
        self, source: str, key: ForeignKey, alias: str, item: str | None = None, join: str = "JOIN"
    ) -> tuple[str, RowSql]:
        target = self._catalog[key.target_table]
        condition = compile_key_match(self._table, key, target, "t", alias, item)
        return f"{source} {join} {compile_table_name(target)} {alias} ON {condition}", self._make_row(target, alias)

    def join_extended_row(self, source: str) -> tuple[str, str, str]:
        """The source, and the name and id of the subject: the extended table's row if there is one, else `t`."""
        if self._table.extends is None:
            return source, self.own_row.name, self.own_row.id
        source, base = self.join_target(source, self._table.extends, "b", join="LEFT JOIN")
        choice = "if(b.rowid IS NULL, {}, {})"
        return source, choice.format(self.own_row.name, base.name), choice.format(self.own_row.id, base.id)

    def _make_text_facts(self, relation: str, text: str) -> FactSet:
        return FactSet(relation, self._source, self.own_row, text, condition=f"{text} != ''", is_text=True)

    def _compile_column_facts(
        self, index: int, column: StoredColumn, relation: str, key: ForeignKey | None
    ) -> Iterator[FactSet]:
        source, cell, item, count = self._source, compile_column(self._table, index, "t"), None, "NULL"
        if column.has_overrides:
            source += f" JOIN {self._table.rows_table} o ON o.row = {self.own_row.row}"
        if column.is_list:
            texts = f"list_transform({cell}, lambda item: {compile_text(column, 'item')})"
            texts = f"coalesce(o.text_{index}, {texts})" if column.has_overrides else texts
            source += f" CROSS JOIN unnest(list_distinct({texts})) AS i(text)"
            text, item = "i.text", f"try_cast(i.text AS {column.sql_type})"
            count = f"nullif(len(list_filter({texts}, lambda other: other = i.text)), 1)"
        else:
            text = compile_text(column, cell)
            text = f"coalesce(o.text_{index}, {text})" if column.has_overrides else text
        is_present = f"{text} != ''" if column.has_overrides or column.is_list else f"{cell} IS NOT NULL"
        is_present = f"{text} != ''" if column.sql_type == "VARCHAR" else is_present
        is_text = column.kind == "code" or (column.kind == "text" and self._table.is_declared)
        cells = FactSet(relation, source, self.own_row, text, None, is_present, index, is_text, count)
        if key is None or key.relation != relation:
            yield cells
        else:
            outer_source, _ = self.join_target(source, key, "k", item, "LEFT JOIN")
            yield replace(cells, source=outer_source, condition=f"{is_present} AND k.rowid IS NULL")
        if key and key.relation:
            source, target = self.join_target(source, key, "k", item)
            yield FactSet(key.relation, source, self.own_row, target=target)

    def _compile_identity_facts(self) -> Iterator[FactSet]:
        table = self._table
        is_reference = any(key.columns == (table.id_column,) for key in table.foreign_keys)
        is_alias = table.naming_columns != (table.id_column,) and not is_reference and not table.extends
        if table.id_column is not None and table.naming_columns and is_alias:
            # A bare 17 could be anything; `customer 17` and `C-17` are this row.
            text = compile_cell_text(table, [table.id_column], "t")
            prefix = f"if(regexp_full_match({text}, '[0-9]+'), {sql_text(f'{table.types[0]} ')}, '')"
            yield self._make_text_facts(ALIAS, f"({prefix} || {text})")
        relations = "".join(f" {relation_words(column.relation)} " for column in table.columns if column.relation)
        for kind in table.types:
            # An employee with a row in `salaries` has a salary, and is not one.
            base_types = self._catalog[table.extends.target_table].types if table.extends else None
            if base_types is None or not (kind in base_types or f" {kind} " in relations):
                yield self._make_text_facts(IS_A, sql_text(kind))

    def _compile_pair_facts(self, left: ForeignKey, right: ForeignKey) -> FactSet:
        """A table of pairs also joins each pair directly: `book_authors` gives each book its `author`."""
        targets = [self._catalog[key.target_table] for key in (left, right)]
        target_words = [singular(word) for target in targets for word in " ".join(target.types).split()]
        role = without_id_words(self._table.columns[right.columns[0]].header) or targets[1].types[0].split()
        redundant_words = (*target_words, *role, *_PAIR_WORDS)
        words = [word for word in get_table_noun(self._table).split() if singular(word) not in redundant_words]
        source, subject = self.join_target(self._source, left, "s")
        source, target = self.join_target(source, right, "k")
        first_rows = f"SELECT min(t.rowid) FROM {source} GROUP BY s.rowid, k.rowid"
        return FactSet(
            " ".join([*words, *role]), source, subject, target=target, condition=f"t.rowid IN ({first_rows})"
        )
