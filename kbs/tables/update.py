"""Adds, replaces and removes tables within one write transaction, and derives the facts that change."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

from oqa.kbs.connections import Connection
from oqa.kbs.loading.load import reserve_terms
from oqa.kbs.tables.catalog import Catalog, read_catalog, write_catalog
from oqa.kbs.tables.combining import combine_tables, group_tables
from oqa.kbs.tables.data import TableData
from oqa.kbs.tables.declarations import apply_joins, apply_keys
from oqa.kbs.tables.facts import FactCompiler, is_large_table, is_named_by_text
from oqa.kbs.tables.indexing import FactSpool, compile_fact_select, create_entities_table, list_paths, register_row_ids
from oqa.kbs.tables.links import infer_links
from oqa.kbs.tables.model import StoredTable
from oqa.kbs.tables.naming import assign_row_names
from oqa.kbs.tables.origins import choose_table_name, get_file_stem
from oqa.kbs.tables.profiles import profile_table
from oqa.kbs.tables.sql import compile_table_name
from oqa.kbs.tables.staging import drop_table, list_reserved_names, make_unique_name, rename_table, stage_table
from oqa.kbs.tables.views import TableViews, refresh_fact_views
from oqa.kbs.tables.words import type_of_name
from oqa.kbs.transaction import spill_folder
from oqa.kbs.triples import FileFacts


@dataclass(frozen=True)
class TableFile:
    path: str
    source: str
    tables: Iterable[TableData]


@dataclass
class TableLoad:
    files: Sequence[TableFile] = ()
    input_bytes: int = 0
    # As `--key` and `--join` spell them.
    keys: list[str] = field(default_factory=list)
    joins: list[str] = field(default_factory=list)
    # The result: every table of the store, and the name that each renamed table could not have.
    catalog: Catalog = field(default_factory=dict)
    name_collisions: dict[int, str] = field(default_factory=dict)


class TableUpdate:
    """Call `apply_changes`, load what `derive_facts` yields, then call `finish`."""

    def __init__(self, connection: Connection, store_path: Path, load: TableLoad) -> None:
        self._connection, self._load = connection, load
        self._spool = FactSpool(connection, spill_folder(store_path))
        self._previous = read_catalog(connection)
        self._catalog: Catalog = {}
        self._ids = count(max(self._previous, default=0) + 1)
        self._changed: list[StoredTable] = []
        self._views: list[TableViews] = []

    def apply_changes(self, removed_paths: Collection[str]) -> set[str]:
        """Returns the paths whose stored facts the caller must delete, since `derive_facts` gives them anew."""
        stored_paths = {path for table in self._previous.values() for path in list_paths(table)}
        if not (self._load.files or self._load.joins) and stored_paths.isdisjoint(removed_paths):
            self._catalog = self._previous
            return set()
        staged, primary_keys = [], {}
        for file in self._load.files:
            for data in file.tables:
                table = stage_table(self._connection, next(self._ids), data, file.path, file.source)
                staged.append(replace(table, declared_keys=data.foreign_keys))
                primary_keys[table.id] = data.primary_key
        kept, created = self._combine_tables(staged, removed_paths)
        created = apply_keys(self._assign_names(kept, created), self._load.keys)
        tables = apply_joins([*kept, *created], self._load.joins)
        profiles = [profile_table(self._connection, table) for table in tables]
        for profile in profiles[len(kept) :]:
            assign_row_names(profile, primary_keys.get(profile.table.id, ()))
        self._catalog = self._load.catalog = infer_links(profiles)
        self._replace_changed_tables()
        return {path for table in self._changed for path in list_paths(table)}

    def _combine_tables(
        self, staged: list[StoredTable], removed_paths: Collection[str]
    ) -> tuple[list[StoredTable], list[StoredTable]]:
        """The stored tables that stay as they are, and the new ones."""
        segments = {
            table.id: tuple(segment for segment in table.segments if segment.path not in removed_paths)
            for table in self._previous.values()
        }
        remaining = [
            replace(table, segments=segments[table.id]) for table in self._previous.values() if segments[table.id]
        ]
        kept, created, obsolete = [], [], [table for table in self._previous.values() if not segments[table.id]]
        for group in group_tables([*remaining, *staged]):
            if all(table == self._previous.get(table.id) for table in group):
                kept += group
            elif len(group) == 1 and group[0].id not in self._previous:
                created += group
            else:
                created.append(combine_tables(self._connection, next(self._ids), group))
                obsolete += group
        for table in obsolete:
            drop_table(self._connection, table)
        return kept, created

    def _assign_names(self, kept: list[StoredTable], created: list[StoredTable]) -> list[StoredTable]:
        """A table that is loaded again keeps its name and the joins that were declared for it."""
        taken_names = list_reserved_names(self._connection) | {table.name.lower() for table in kept}
        predecessors = {
            tuple((segment.path, segment.sheet) for segment in table.segments): table
            for table in reversed(self._previous.values())
        }
        paths = [table.segments[0].path for table in created]
        named: dict[int, StoredTable] = {}
        origins = {table.id: tuple((segment.path, segment.sheet) for segment in table.segments) for table in created}
        for table in sorted(created, key=lambda table: origins[table.id] not in predecessors):
            preferred = _choose_sql_name(table, is_only_table=paths.count(table.segments[0].path) == 1)
            predecessor = predecessors.pop(origins[table.id], None)
            name = make_unique_name(predecessor.name if predecessor else preferred, taken_names)
            if name.lower() != preferred.lower():
                self._load.name_collisions[table.id] = preferred
            joins = [key for key in predecessor.declared_keys if key.is_option] if predecessor else []
            named[table.id] = replace(
                rename_table(self._connection, table, name), declared_keys=(*table.declared_keys, *joins)
            )
        names = {
            (segment.path, segment.sheet.lower()): table.name
            for table in named.values()
            for segment in table.segments
            if segment.sheet
        }
        return [_rename_key_targets(named[table.id], names) for table in created]

    def _replace_changed_tables(self) -> None:
        connection, catalog = self._connection, self._catalog
        changed_ids = _find_changed_tables(self._previous, catalog)
        stale_ids = [table_id for table_id in self._previous if table_id in changed_ids or table_id not in catalog]
        for table_id in stale_ids:
            _drop_derived_objects(connection, self._previous[table_id])
        refresh_fact_views(connection, _list_view_ids(connection))
        for table_id in sorted(changed_ids):
            table = replace(catalog[table_id], is_migrated=False)
            if is_large_table(table) and not is_named_by_text(table) and table.first_entity is None:
                table = replace(table, first_entity=reserve_terms(connection, table.row_count))
            catalog[table_id] = table
        self._changed = [catalog[table_id] for table_id in sorted(changed_ids)]

    def derive_facts(self) -> Iterator[FileFacts]:
        """The facts of each file with a changed table."""
        connection, catalog = self._connection, self._catalog
        for table in self._changed:
            compiler = FactCompiler(table, catalog, is_committed=False)
            if is_large_table(table):
                self._views.append(TableViews(connection, table, catalog))
                self._views[-1].spool_facts(self._spool)
            else:
                register_row_ids(connection, compiler)
                for facts in compiler.compile_fact_sets():
                    self._spool.add(table, compile_fact_select(compiler, facts))
        sources = {segment.path: segment.source for table in self._changed for segment in table.segments}
        return (FileFacts(path, source, self._spool.read_batches(path), "table") for path, source in sources.items())

    def finish(self) -> None:
        if self._catalog is self._previous:
            return
        connection = self._connection
        parts = dict(connection.execute("SELECT path, part FROM oqa.parts WHERE layout = 'table'").fetchall())
        for table in self._changed:
            if table.first_entity is None:
                base = [self._catalog[table.extends.target_table]] if table.extends else []
                own_parts = [parts[path] for each in (table, *base) for path in list_paths(each) if path in parts]
                create_entities_table(connection, FactCompiler(table, self._catalog, is_committed=False), own_parts)
            else:
                connection.execute(
                    f"""CREATE VIEW {table.entities_table} AS SELECT rowid AS row,
                    ({table.first_entity} + rowid)::INTEGER AS entity, ({table.first_entity} + rowid)::INTEGER AS term
                    FROM {compile_table_name(table)}"""
                )
        for views in self._views:
            views.index_values(parts)
            views.create_views(parts)
        refresh_fact_views(connection, _list_view_ids(connection))
        write_catalog(connection, self._catalog)


def _choose_sql_name(table: StoredTable, *, is_only_table: bool) -> str:
    segment = table.segments[0]
    stem = get_file_stem(segment.path)
    if len(table.segments) == 1 and segment.sheet:
        is_default_name = re.fullmatch(r"(?i)sheet ?\d*", segment.sheet)
        uses_stem = not table.is_declared and (is_default_name or (is_only_table and type_of_name(stem)))
        return stem if uses_stem else segment.sheet
    return choose_table_name(table.segments)


def _rename_key_targets(table: StoredTable, names: dict[tuple[str, str], str]) -> StoredTable:
    """A file's keys name their targets as the file does."""
    path = table.segments[0].path
    keys = [
        key if key.is_option else replace(key, target=names.get((path, key.target.lower()), key.target))
        for key in table.declared_keys
    ]
    return replace(table, declared_keys=tuple(keys))


def _find_changed_tables(previous: Catalog, catalog: Catalog) -> set[int]:
    """Facts are replaced a file at a time, and a migrated table's row ids are replaced with all that refer to them."""

    def get_links(table: StoredTable) -> object:
        return table.foreign_keys, table.extends

    def get_targets(table: StoredTable) -> set[int]:
        return {key.target_table for key in table.join_keys}

    changed = {
        id_ for id_, table in catalog.items() if id_ not in previous or get_links(previous[id_]) != get_links(table)
    }
    stale_paths = {path for id_, table in previous.items() if id_ not in catalog for path in list_paths(table)}
    while True:
        stale_paths |= {path for id_ in changed for path in list_paths(catalog[id_])}
        targets = {target for id_ in changed for target in get_targets(catalog[id_])}
        affected = {
            id_
            for id_, table in catalog.items()
            if not stale_paths.isdisjoint(list_paths(table))
            or (table.is_migrated and id_ in targets)
            or any(catalog[target].is_migrated for target in get_targets(table) & changed)
        }
        if affected <= changed:
            return changed
        changed |= affected


def _drop_derived_objects(connection: Connection, table: StoredTable) -> None:
    kind = "TABLE" if table.first_entity is None else "VIEW"
    connection.execute(
        f"""DROP VIEW IF EXISTS oqa.edges_{table.id}; DROP VIEW IF EXISTS oqa.terms_{table.id};
        DROP {kind} {table.entities_table}; DELETE FROM oqa.ids WHERE part = {-table.id}"""
    )


def _list_view_ids(connection: Connection) -> list[int]:
    rows = connection.execute(
        r"""SELECT view_name[7:]::INTEGER FROM duckdb_views()
        WHERE database_name = 'store' AND schema_name = 'oqa'
        AND regexp_full_match(view_name, 'edges_\d+') ORDER BY 1"""
    ).fetchall()
    return [table_id for (table_id,) in rows]
