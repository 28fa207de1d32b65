"""The selected sources of a store, and the relations and types of the closed-world ones."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from oqa.index.arrays import Array, select_rows, sort_unique
from oqa.index.entity_sets import EdgeSet, EntitySet, Neighborhood
from oqa.index.entity_statistics import EntityStatisticsCache
from oqa.index.graph import FactGraph, StoreIndex
from oqa.index.relations import RelationPath
from oqa.index.sources import WORLDS, SourcePart, World, read_source_parts
from oqa.kbs.errors import OqaError
from oqa.kbs.schema import UNNAMED_TYPE, Kind, Role
from oqa.kbs.tables.catalog import read_catalog
from oqa.kbs.text import IS_A, one_spelling, plain, relation_words
from oqa.language.words import get_lemmas

_MAX_TYPES, _MAX_CATEGORIES = 20_000, 300
PEER_SAMPLE_SIZE = 400
_MIN_SYMMETRIC_FRACTION = 0.15


@dataclass(frozen=True)
class EntityType:
    """`rank` orders types by descending member count."""

    name: str
    entity: int
    rank: int

    @cached_property
    def head_words(self) -> tuple[str, ...]:
        """The last word of the name, if it has any word."""
        return tuple(plain(self.name).split()[-1:])


class StoredRelationInfo(NamedTuple):
    """One row of `oqa.relations`."""

    path: RelationPath
    part: int
    fact_count: int


@dataclass(frozen=True, eq=False)
class SourceScope:
    """The facts that one search may use.

    Names are linked in the parts of `part_mask`, and joins follow `graph`. If `external_graph` is set, a join may also
    follow one of its relations, provided that the question names the relation.
    """

    part_mask: Array
    fact_count: int
    graph: FactGraph
    external_graph: FactGraph | None
    is_extracted_only: bool


class SourceCatalog:
    """An empty `sources` selects all."""

    def __init__(self, index: StoreIndex, sources: Sequence[str] = ()) -> None:
        self.index = index
        with index.store.read() as cursor:
            all_parts = read_source_parts(cursor)
        known = sorted({part.source for part in all_parts})
        if unknown := [source for source in sources if source not in known]:
            raise OqaError(f"There is no source named {unknown[0]!r}: choose from {', '.join(known) or 'none yet'}.")
        self._mask_size = max((part.number for part in all_parts), default=0) + 1
        selected = (part for part in all_parts if not sources or part.source in sources)
        self.parts = {part.number: part for part in selected if part.fact_count}
        self.graph = FactGraph(index, self._make_part_mask(list(self.parts.values())) if sources else None)
        by_world = {world: [part for part in self.parts.values() if part.world == world] for world in WORLDS}
        self.closed_sources = tuple(sorted({part.source for part in by_world["closed"]}))
        is_mixed = all(by_world.values())
        self.closed_graph = FactGraph(index, self._make_part_mask(by_world["closed"])) if is_mixed else self.graph
        graphs = {"open": (self.graph, None), "closed": (self.closed_graph, self.graph if is_mixed else None)}
        self.scopes: dict[World, SourceScope] = {
            world: SourceScope(
                self._make_part_mask(parts),
                sum(part.fact_count for part in parts),
                *graphs[world],
                is_extracted_only=all(part.is_extracted for part in parts),
            )
            for world, parts in by_world.items()
            if parts
        }
        self._closed_parts_sql = ",".join(str(part.number) for part in by_world["closed"]) or "NULL"
        self.entity_statistics = EntityStatisticsCache(self.graph)
        self.get_members = lru_cache(maxsize=512)(self._load_members)
        self.get_symmetric_edges = lru_cache(maxsize=512)(self._load_symmetric_edges)
        self.get_domain = lru_cache(maxsize=256)(self._load_domain)

    def _make_part_mask(self, parts: list[SourcePart]) -> Array:
        mask = np.zeros(self._mask_size, bool)
        mask[[part.number for part in parts]] = True
        return mask

    @cached_property
    def stored_relations(self) -> dict[int, StoredRelationInfo]:
        """The closed-world relations by number, in order of words."""
        with self.index.store.read() as cursor:
            rows = cursor.execute(f"""
                SELECT relation, part, facts FROM oqa.relations WHERE part IN ({self._closed_parts_sql})
                ORDER BY words, relation
            """).fetchnumpy()
        relations = self.index.relations
        columns = (rows["relation"], relations.get_path_ids(rows["relation"]), rows["part"], rows["facts"])
        return {
            number: StoredRelationInfo(relations[path_id], part, fact_count)
            for number, path_id, part, fact_count in zip(*(column.tolist() for column in columns), strict=True)
        }

    @cached_property
    def relation_numbers(self) -> dict[RelationPath, list[int]]:
        """The numbers of each forward closed-world relation other than `is a`."""
        numbers: dict[RelationPath, list[int]] = {}
        for number, relation in self.stored_relations.items():
            if not relation.path.is_type:
                numbers.setdefault(relation.path, []).append(number)
        return numbers

    def is_complete(self, relation: RelationPath) -> bool:
        """Whether a fact that this closed-world relation lacks is false."""
        forward_paths = (
            path for path in self.relation_numbers if any(path.words == words for words, _ in relation.steps)
        )
        numbers = (number for path in forward_paths for number in self.relation_numbers[path])
        return all(self.parts[self.stored_relations[number].part].is_complete for number in numbers)

    @cached_property
    def table_relation_numbers(self) -> dict[int, list[int]]:
        """The numbers of each table part's relations."""
        numbers: dict[int, list[int]] = {}
        for number, relation in self.stored_relations.items():
            if self.parts[relation.part].is_table:
                numbers.setdefault(relation.part, []).append(number)
        return numbers

    @cached_property
    def fact_counts(self) -> Counter[str]:
        """The number of closed-world facts, by the words of their relation."""
        counts: Counter[str] = Counter()
        for relation in self.stored_relations.values():
            counts[relation.path.words] += relation.fact_count
        return counts

    @cached_property
    def date_orders(self) -> dict[str, set[str]]:
        """For the words of each date column, the field orders (`dmy`, `mdy`) that its files use."""
        with self.index.store.read() as cursor:
            tables = read_catalog(cursor).values()
        orders: dict[str, set[str]] = {}
        for column in (column for table in tables for column in table.columns):
            if column.relation and column.date_order:
                orders.setdefault(one_spelling(relation_words(column.relation)), set()).add(column.date_order)
        return orders

    @cached_property
    def types(self) -> dict[int, EntityType]:
        """The closed-world types by entity id, largest first."""
        with self.index.store.read() as cursor:
            rows = cursor.execute(f"""
                SELECT entity, min(term) FROM oqa.names
                WHERE part IN ({self._closed_parts_sql}) AND role = {Role.TYPE:d}
                GROUP BY entity ORDER BY sum(facts) DESC, entity LIMIT {_MAX_TYPES}
            """).fetchall()
        names = self.index.get_texts(np.array([term for _, term in rows], np.int32))
        return {entity: EntityType(names[rank], entity, rank) for rank, (entity, _) in enumerate(rows)}

    @cached_property
    def unnamed_type(self) -> EntityType | None:
        """The type of the rows of the only table without a meaningful name. None if there are several."""
        unnamed = next((each for each in self.types.values() if each.name == UNNAMED_TYPE), None)
        return unnamed if unnamed and len(self._find_parts(unnamed)) == 1 else None

    @cached_property
    def unnamed_table_categories(self) -> list[str]:
        """The most frequent one-noun values in the table of `unnamed_type`."""
        assert self.unnamed_type
        with self.index.store.read() as cursor:
            rows = cursor.execute(f"""
                SELECT term FROM oqa.names
                WHERE part = {self._find_parts(self.unnamed_type)[0]} AND role = {Role.NAME:d} AND facts > 1
                ORDER BY facts DESC, term LIMIT {_MAX_CATEGORIES}
            """).fetchnumpy()
        names = {name.lower() for name in self.index.get_texts(rows["term"])}
        return sorted((names - {each.name for each in self.types.values()}) & get_lemmas("noun"))

    def _find_parts(self, entity_type: EntityType) -> Array:
        return sort_unique(self.closed_graph.get_edges(np.array([entity_type.entity]))["part"])

    @cached_property
    def is_a_numbers(self) -> Array:
        with self.index.store.read() as cursor:
            rows = cursor.execute("SELECT relation FROM oqa.relations WHERE words = ?", [IS_A]).fetchnumpy()
        return np.asarray(rows["relation"])

    def _load_members(self, graph: FactGraph, type_ids: tuple[int, ...]) -> EntitySet:
        rows = graph.get_edges(np.array(type_ids, np.int32))
        rows = select_rows(rows, rows["relation"] < 0)
        rows = select_rows(rows, np.isin(-rows["relation"], self.is_a_numbers))
        rows = select_rows(rows, rows["other"].argsort(kind="stable"))
        return EdgeSet(rows).targets if len(rows["other"]) else EntitySet.from_ids(rows["other"], rows["other_term"])

    def _load_domain(self, relation: RelationPath) -> tuple[EntitySet, Kind]:
        """Return the subjects of a closed-world relation, and the most frequent kind of its objects."""
        with self.index.store.read() as cursor:
            rows = cursor.execute(f"""
                SELECT node, min(node_term) AS term, min(kind) AS kind FROM oqa.edges
                WHERE relation IN ({",".join(map(str, self.relation_numbers[relation]))}) GROUP BY node ORDER BY node
            """).fetchnumpy()
        kind = Kind(int(np.bincount(rows["kind"], minlength=1).argmax()))
        return EntitySet.from_ids(np.asarray(rows["node"]), np.asarray(rows["term"])), kind

    def _load_symmetric_edges(self, forward: RelationPath) -> Neighborhood:
        """Return both directions of a closed-world relation if its domain and range overlap, and otherwise nothing."""
        sample = self.get_domain(forward)[0].sample(PEER_SAMPLE_SIZE)
        rows = self.closed_graph.get_edges(sample.ids)
        is_kept = np.isin(np.abs(rows["relation"]), self.relation_numbers[forward]) & (rows["node"] != rows["other"])
        rows = select_rows(rows, is_kept)
        if len(sort_unique(rows["node"][rows["relation"] < 0])) <= _MIN_SYMMETRIC_FRACTION * len(sample):
            return {}
        return self.closed_graph.group_curated_edges(rows)
