"""Neighborhood look-ups. The search scores derivations on these; the executor computes the final answer."""

import threading
from collections.abc import Set
from heapq import nsmallest
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from oqa.index.arrays import Array, Rows, find_key_indexes, find_run_starts, select_rows, sort_unique
from oqa.index.entity_sets import EdgeSet, EntitySet, Neighborhood
from oqa.index.relations import RelationIndex, RelationPath, compose_paths
from oqa.index.tables import HashedTable, SortedTable
from oqa.kbs.schema import Kind
from oqa.kbs.store import Store
from oqa.query.sql import one_of

_MAX_MEDIATORS = 20_000
_MIN_HUB_EDGES, _MAX_CACHED_EDGES, _MAX_CACHED_HUBS = 1000, 6_000_000, 1000
_MAX_UNCUED_RELATIONS, _MAX_PREFETCHED_SET_SIZE = 4, 50
_MEDIATOR = int(Kind.MEDIATOR)
_GROUPED_COLUMNS = ("node", "relation", "other", "kind", "value", "other_term", "weight", "multiplicity")
_get_label = attrgetter("label")


class StoreIndex:
    """The sorted tables of one revision of a store."""

    def __init__(self, store: Store) -> None:
        self.store = store
        weight = "(coalesce(confidence, 1) + if(count > 1, ln(count), 0))::FLOAT AS weight"
        with store.read() as cursor:
            list_parts = cursor.execute("SELECT part FROM oqa.parts WHERE layout != 'triples'").fetchall()
        multiplicity = f"if(count > 1 AND {one_of('part', {part for (part,) in list_parts})}, count, 1) AS multiplicity"
        columns = f"relation, other, kind, coalesce(value, 'nan') AS value, part, other_term, {weight}, {multiplicity}"
        self.edges = SortedTable(store, "edges", "node", columns)
        self.names = HashedTable(store, "names", "key", "exact, entity, role, part, term, facts")
        self.words = HashedTable(store, "words", "word", "entity, role, part, term, facts, position, length")
        self.terms = SortedTable(store, "terms", "term", "text")
        self.relations = RelationIndex(store)

    def prefetch_all(self) -> None:
        for table in (self.edges, self.names, self.words, self.terms, self.relations.table):
            table.prefetch_all()

    def get_texts(self, terms: Array) -> list[str]:
        rows = self.terms.get_rows(sort_unique(terms))
        texts: list[str] = rows["text"][rows["term"].searchsorted(terms)].tolist()
        return texts


class _GroupedEdges(NamedTuple):
    """Edges by relation. Extracted relations are numerous, so each is only a path id and a range of `rows`."""

    curated: Neighborhood
    extracted: list[tuple[int, int, int]]
    largest_extracted: list[tuple[int, int, int]]
    rows: Rows


class FactGraph:
    """The facts of a subset of the store's parts. `part_mask` is indexed by part number; None selects all."""

    def __init__(self, index: StoreIndex, part_mask: Array | None) -> None:
        self.index, self._part_mask = index, part_mask
        self._hub_cache: dict[bytes, tuple[_GroupedEdges, int]] = {}
        self._lock = threading.Lock()

    def get_rows(self, table: SortedTable, keys: Array) -> Rows:
        rows = table.get_rows(keys)
        return rows if self._part_mask is None else select_rows(rows, self._part_mask[rows["part"]])

    def get_edges(self, entity_ids: Array) -> Rows:
        return self.get_rows(self.index.edges, entity_ids)

    def get_neighborhood(self, entities: EntitySet, cues: Set[str] | None = None) -> Neighborhood:
        """With `cues`, an extracted relation is included only if it has one of them or is among the largest."""
        cached = self._hub_cache.get(entities.fingerprint)
        return self._filter_relations(cached[0] if cached else self._load_edges(entities), cues)

    def prefetch_edges(self, sets: list[EntitySet]) -> None:
        self.index.edges.prefetch_keys(
            entity
            for entities in sets
            if len(entities) <= _MAX_PREFETCHED_SET_SIZE and entities.fingerprint not in self._hub_cache
            for entity in entities.ids.tolist()
        )

    def list_curated_relations(self, entity: int) -> list[RelationPath]:
        relations, rows = self.index.relations, self.get_edges(np.array([entity]))
        path_ids = sort_unique(relations.get_path_ids(rows["relation"], loads_extracted=False))
        return [relations[path_id] for path_id in path_ids[path_ids < relations.first_extracted].tolist()]

    def group_curated_edges(self, rows: Rows) -> Neighborhood:
        return self._group_edges(rows).curated

    def _filter_relations(self, grouped: _GroupedEdges, cues: Set[str] | None) -> Neighborhood:
        relations, spans = self.index.relations, grouped.extracted
        if not spans:
            return grouped.curated
        if cues is not None and len(spans) > _MAX_UNCUED_RELATIONS:
            phrase_cues, is_disjoint = relations.cues, cues.isdisjoint
            spans = [
                *grouped.largest_extracted,
                *[span for span in spans if not is_disjoint(phrase_cues[span[0] >> 1])],
            ]
        extracted = {relations[path_id]: EdgeSet(grouped.rows, start, end) for path_id, start, end in spans}
        return grouped.curated | {relation: extracted[relation] for relation in sorted(extracted, key=_get_label)}

    def _load_edges(self, entities: EntitySet) -> _GroupedEdges:
        rows = self.get_edges(entities.ids)
        grouped, edge_count = self._group_edges(rows), len(rows["node"])
        if (is_mediator := rows["kind"] == _MEDIATOR).any():
            self.index.edges.prefetch_keys(rows["other"][is_mediator].tolist())
            kinds = grouped.rows["kind"]
            inward = grouped._replace(extracted=[span for span in grouped.extracted if kinds[span[1]] == _MEDIATOR])
            for entering, edges in list(self._filter_relations(inward, None).items()):
                if edges.kind == _MEDIATOR and len(edges.targets) <= _MAX_MEDIATORS:
                    composed_rows = self._compose_mediator_edges(edges)
                    edge_count += len(composed_rows["node"])
                    for leaving, composed in self._filter_relations(self._group_edges(composed_rows), None).items():
                        if not leaving.is_type:
                            grouped.curated[compose_paths(entering, leaving)] = composed
        if edge_count >= _MIN_HUB_EDGES:
            self._cache_hub(entities.fingerprint, grouped, edge_count)
        return grouped

    def _cache_hub(self, fingerprint: bytes, grouped: _GroupedEdges, edge_count: int) -> None:
        """Many questions reach the same few hubs, whose edges are slow to group."""
        with self._lock:
            cache = self._hub_cache
            cache[fingerprint] = grouped, edge_count
            cached_edge_count = sum(size for _, size in cache.values())
            while len(cache) > 1 and (cached_edge_count > _MAX_CACHED_EDGES or len(cache) > _MAX_CACHED_HUBS):
                cached_edge_count -= cache.pop(next(iter(cache)))[1]

    def _compose_mediator_edges(self, edges: EdgeSet) -> Rows:
        """Return the edges of the mediators that `edges` lead to, with the sources of `edges` as their nodes."""
        sources, mediators, _ = edges.pairs
        rows = self.get_edges(edges.targets.ids)
        indexes, row_counts = find_key_indexes(rows["node"], mediators)
        sources = sources.repeat(row_counts)
        is_outgoing = (rows["other"][indexes] != sources) & (rows["kind"][indexes] != _MEDIATOR)
        return select_rows(rows, indexes[is_outgoing]) | {"node": sources[is_outgoing]}

    def _group_edges(self, rows: Rows) -> _GroupedEdges:
        if not len(rows["node"]):
            return _GroupedEdges({}, [], [], rows)
        relations = self.index.relations
        path_ids = relations.get_path_ids(rows["relation"])
        order = (path_ids.astype(np.int64) << 32 | rows["other"]).argsort(kind="stable")
        path_ids = path_ids[order]
        rows = {name: rows[name][order] for name in _GROUPED_COLUMNS}
        starts = find_run_starts(path_ids)
        ends = np.append(starts[1:], len(path_ids))
        # Skip relations that have only self-loops, such as the id column of rows that are named by their id.
        if (is_loop := rows["node"] == rows["other"]).any():
            has_other_target = ~np.logical_and.reduceat(is_loop, starts)
            starts, ends = starts[has_other_target], ends[has_other_target]
        path_ids = path_ids[starts]
        spans = list(zip(path_ids.tolist(), starts.tolist(), ends.tolist(), strict=True))
        curated_count = path_ids.searchsorted(relations.first_extracted)
        curated = {relations[path_id]: EdgeSet(rows, start, end) for path_id, start, end in spans[:curated_count]}
        # Ids of extracted relations depend on earlier questions, so ties are broken by words.
        words, extracted = relations.words, spans[curated_count:]
        largest = nsmallest(
            _MAX_UNCUED_RELATIONS, extracted, key=lambda span: (span[1] - span[2], span[0] & 1, words[span[0] >> 1])
        )
        curated = {relation: curated[relation] for relation in sorted(curated, key=_get_label)}
        return _GroupedEdges(curated, extracted, largest, rows)
