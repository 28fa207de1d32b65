"""Describes the store, or whatever has a given name: a source, a table, a column, a relation, a term or an entity."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from oqa.description import EntitySummary, SourceSummary, Term
from oqa.discovery.load_reports import FileWarnings, read_load_warnings
from oqa.discovery.relations import list_relations
from oqa.discovery.tables import list_joins, summarize_table
from oqa.display.text import counted
from oqa.kbs.lookup import entities_named, facts_of, search_entities
from oqa.kbs.sources import Source, list_sources
from oqa.kbs.store import Store
from oqa.kbs.tables.catalog import read_catalog
from oqa.kbs.tables.model import StoredTable
from oqa.kbs.text import relation_words
from oqa.logic.naming import normalize_name
from oqa.result_data import Fact
from oqa.results import Description

# For the whole store, and for a named part of it.
MAX_SOURCE_COUNT = 30
MAX_TABLE_COUNTS = (12, 40)
MAX_COLUMN_COUNTS = (25, 300)
MAX_VALUE_COUNTS = (4, 20)
MAX_RELATION_COUNTS = (5, 40)
MAX_FILE_COUNTS = (3, 50)
MAX_ENTITY_COUNT = 3
DEFAULT_FACT_LIMIT = 30

type ColumnSelection = Sequence[tuple[StoredTable, Sequence[int]]]


class StoreSummarizer:
    """For one revision of a store."""

    def __init__(self, store: Store, terms: Sequence[Term]) -> None:
        self._store, self._terms = store, terms
        with store.read() as cursor:
            self._catalog, self._warnings = read_catalog(cursor), read_load_warnings(cursor)
        self._sources = list_sources(store)

    def describe_store(self, source_names: Collection[str] = ()) -> Description:
        sources = [source for source in self._sources if source.name in source_names or not source_names]
        return replace(self._describe_sources(sources, is_detailed=False), terms=tuple(self._terms))

    def describe_name(
        self, name: str, fact_limit: int = DEFAULT_FACT_LIMIT, with_entities: bool = True
    ) -> Description | None:
        """A name may denote several things, such as a column and an entity. None if it denotes nothing."""
        key = normalize_name(name)
        named_sources = [source for source in self._sources if source.name.casefold() == name.casefold()]
        if named_sources or (named_sources := [each for each in self._sources if normalize_name(each.name) == key]):
            return replace(self._describe_sources(named_sources, is_detailed=True), name=name)
        tables = [table for table in self._catalog.values() if key in map(normalize_name, (table.name, *table.types))]
        columns = [(table, range(len(table.columns))) for table in tables] or self._find_columns(key)
        description = replace(
            self._describe_tables(columns, is_detailed=True),
            name=name,
            relations=list_relations(self._store, "r.words = ?", relation_words(name), MAX_RELATION_COUNTS[0]),
            terms=tuple(term for term in self._terms if normalize_name(term.name) == key),
        )
        is_found = bool(description.tables or description.relations or description.terms)
        matches = []
        if with_entities and not tables:
            matches = entities_named(self._store, name) or ([] if is_found else search_entities(self._store, name))
        entities = tuple(
            self.summarize_entity(each.name, each.entity, fact_limit) for each in matches[:MAX_ENTITY_COUNT]
        )
        notes = ("More entities match this name: give the full name.",) * (len(matches) > MAX_ENTITY_COUNT)
        return (
            replace(description, entities=entities, notes=description.notes + notes) if is_found or entities else None
        )

    def describe_entity(self, name: str, entity: int, fact_limit: int) -> Description | None:
        """None unless `entity` has this name: entity numbers change when a file is loaded again."""
        summary = self.summarize_entity(name, entity, fact_limit)
        texts = (each.arg1 if each.arg1_entity == entity else each.arg2 for each in summary.facts)
        is_valid = name in texts or any(each.entity == entity for each in entities_named(self._store, name))
        return Description(name, entities=(summary,)) if is_valid else None

    def summarize_entity(self, name: str, entity: int, fact_limit: int = DEFAULT_FACT_LIMIT) -> EntitySummary:
        with self._store.read() as cursor:
            select = "SELECT count(*) FROM oqa.edges WHERE node = ? AND (relation > 0 OR other != node)"
            [(fact_count,)] = cursor.execute(select, [entity]).fetchall()
        facts = tuple(Fact(**vars(fact)) for fact in facts_of(self._store, entity, fact_limit))
        return EntitySummary(name, entity, fact_count, facts)

    def _find_columns(self, key: str) -> ColumnSelection:
        """`key` is that of a column, or of `table.column`."""
        selection = []
        for table in self._catalog.values():
            indexes = [
                index
                for index, column in enumerate(table.columns)
                if key in map(normalize_name, (column.name, column.header, f"{table.name} {column.name}"))
            ]
            selection += [(table, indexes)] if indexes else []
        return selection

    def _describe_sources(self, all_sources: list[Source], is_detailed: bool) -> Description:
        sources = sorted(all_sources, key=lambda source: -source.facts)[:MAX_SOURCE_COUNT]
        names = {source.name for source in sources}
        tables = [table for table in self._catalog.values() if any(each.source in names for each in table.segments)]
        description = self._describe_tables([(table, range(len(table.columns))) for table in tables], is_detailed)
        relations = list_relations(
            self._store, "p.source IN (SELECT unnest(?))", list(names), MAX_RELATION_COUNTS[is_detailed]
        )
        notes = [f"{counted(len(all_sources) - len(sources), 'smaller source')} not shown: `oqa sources` lists all."]
        return replace(
            description,
            sources=tuple(self._summarize_source(each, is_detailed) for each in all_sources if each.name in names),
            relations=relations,
            notes=description.notes + tuple(notes if len(all_sources) > len(sources) else ()),
        )

    def _summarize_source(self, source: Source, is_detailed: bool) -> SourceSummary:
        limit = MAX_FILE_COUNTS[is_detailed]
        reports = [self._warnings.get(path, FileWarnings()) for path in source.files]
        warnings = tuple(warning for report in reports for warning in report.warnings)
        return SourceSummary(
            source.name,
            source.facts,
            source.relations,
            source.extracted,
            len(source.files),
            source.files[:limit],
            sum(report.skipped_row_count for report in reports),
            len(warnings),
            warnings[:limit],
            source.passages,
        )

    def _describe_tables(self, selection: ColumnSelection, is_detailed: bool) -> Description:
        """Tables beyond the limit are listed without their columns."""
        table_limit, column_limit = MAX_TABLE_COUNTS[is_detailed], MAX_COLUMN_COUNTS[is_detailed]
        with self._store.read() as cursor:
            tables = tuple(
                summarize_table(
                    cursor, table, indexes[: column_limit * (position < table_limit)], MAX_VALUE_COUNTS[is_detailed]
                )
                for position, (table, indexes) in enumerate(selection[: MAX_TABLE_COUNTS[1]])
            )
        shown = {(table.name, column.name) for table in tables for column in table.columns}
        joins = tuple(
            join
            for join in list_joins(self._catalog)
            if (join.table, join.columns[0]) in shown or (join.target_table, join.target_columns[0]) in shown
        )
        notes = [f"{counted(len(selection) - len(tables), 'more table')} not shown: describe one source."]
        return Description(tables=tables, joins=joins, notes=tuple(notes if len(selection) > len(tables) else ()))
