"""Per-entity statistics, which distinguish a well-known entity from an extracted noun phrase."""

import math
import threading
from dataclasses import dataclass

import numpy as np

from oqa.index.arrays import Array, find_run_starts
from oqa.index.graph import FactGraph
from oqa.kbs.text import ALIAS

_MAX_ROLES, _MAX_CACHED_ENTITIES = 3, 50_000


@dataclass(frozen=True, slots=True)
class EntityStatistics:
    """`roles` are the labels of the entity's most frequent curated relations, as a proxy for its type."""

    popularity: float
    is_curated: bool
    roles: tuple[str, ...]


class EntityStatisticsCache:
    def __init__(self, graph: FactGraph) -> None:
        self._graph, self._lock = graph, threading.Lock()
        self._cache: dict[int, EntityStatistics] = {}

    def get_statistics(self, entity_ids: list[int]) -> list[EntityStatistics]:
        with self._lock:
            if len(self._cache) > _MAX_CACHED_ENTITIES:
                self._cache.clear()
            if missing_ids := sorted(set(entity_ids) - self._cache.keys()):
                self._load_statistics(np.array(missing_ids, np.int32))
            return [self._cache[entity] for entity in entity_ids]

    def _load_statistics(self, entity_ids: Array) -> None:
        relations, rows = self._graph.index.relations, self._graph.get_edges(entity_ids)
        nodes, path_ids = rows["node"], relations.get_path_ids(rows["relation"], loads_extracted=False)
        fact_counts = nodes.searchsorted(entity_ids, "right") - nodes.searchsorted(entity_ids)
        is_curated = path_ids < relations.first_extracted
        pairs = nodes[is_curated].astype(np.int64) << 32 | path_ids[is_curated]
        # A node's edges are mostly in runs of one relation, so sorting the runs is cheaper than sorting the edges.
        starts = find_run_starts(pairs)
        pairs, pair_indexes = np.unique(pairs[starts], return_inverse=True)
        pair_counts = np.bincount(pair_indexes, np.diff(starts, append=is_curated.sum()))
        labels: dict[int, list[tuple[float, str]]] = {}
        for pair, count in zip(pairs.tolist(), pair_counts.tolist(), strict=True):
            if (relation := relations[pair & 0xFFFFFFFF]).words != ALIAS:
                labels.setdefault(pair >> 32, []).append((-count, relation.label))
        for entity, count in zip(entity_ids.tolist(), fact_counts.tolist(), strict=True):
            roles = tuple([label for _, label in sorted(labels.get(entity, ()))[:_MAX_ROLES]])
            self._cache[entity] = EntityStatistics(math.log1p(count) / 5, bool(roles), roles or ("nothing curated",))
