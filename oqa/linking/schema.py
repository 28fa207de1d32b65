"""Retrieves the relations and types that one question can involve, so that the rest of the store has no effect.

The schema is what a bounded traversal reaches from the linked entities and types. Relations that match the question's
words are added only if the links may be accidental.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from oqa.index.arrays import Array, find_run_starts, sort_unique
from oqa.index.catalog import EntityType, SourceCatalog
from oqa.index.entity_sets import EntitySet
from oqa.index.relations import RelationPath
from oqa.kbs.schema import VALUE_KINDS
from oqa.linking.relation_matcher import MIN_MATCH_SCORE
from oqa.linking.retrieval import LexicalRetriever

MAX_RELATIONS = 150
_MAX_TYPES = 300
_MAX_DEPTH, _TARGETS_PER_RELATION, _MAX_FRONTIER_SIZE = 5, 8, 200
_MAX_LEXICAL_SEEDS, _MIN_LEXICAL_SCORE = 4, 0.3
_TYPE_SAMPLE_SIZE = 12
_MIN_CONFIRMING_TOKENS = 2


@dataclass(frozen=True, eq=False)
class QuestionSchema:
    """Forward relations in order of words, types by descending size, and the number of facts that they have."""

    relations: tuple[RelationPath, ...] = ()
    types: tuple[EntityType, ...] = ()
    fact_count: int = 0

    @cached_property
    def relations_by_words(self) -> dict[str, RelationPath]:
        return {relation.words: relation for relation in self.relations}


class _Traversal:
    """A breadth-first search that follows a sample of each relation's edges, once in each direction."""

    def __init__(self, catalog: SourceCatalog) -> None:
        self._catalog = catalog
        self._followed_keys = np.empty(0, np.int64)
        self.relation_numbers: set[int] = set()
        self.type_ids: set[int] = set()

    def expand(self, seed_ids: Iterable[int]) -> None:
        frontier = sort_unique(np.fromiter(seed_ids, np.int32))
        for _ in range(_MAX_DEPTH):
            if len(frontier):
                frontier = self._visit(frontier[:: -(-len(frontier) // _MAX_FRONTIER_SIZE)])
        # A sample can miss a sparse column, so a table is in the schema whole.
        catalog = self._catalog
        for part in {catalog.stored_relations[number].part for number in self.relation_numbers}:
            self.relation_numbers.update(catalog.table_relation_numbers.get(part, ()))

    def _visit(self, entity_ids: Array) -> Array:
        """Record the relations and types of these entities, and return the next frontier."""
        rows = self._catalog.closed_graph.get_edges(entity_ids)
        signed_numbers = rows["relation"]
        is_typing = np.isin(np.abs(signed_numbers), self._catalog.is_a_numbers)
        # `is a` is followed once for each type, since the members of different types have different relations.
        type_ids = np.where(signed_numbers > 0, rows["other"], rows["node"]) * is_typing
        keys = signed_numbers.astype(np.int64) << 32 | type_ids
        self.relation_numbers.update(sort_unique(np.abs(signed_numbers)).tolist())
        self.type_ids.update(sort_unique(type_ids[is_typing]).tolist())
        # Equal numbers or dates do not connect their subjects.
        indexes = np.flatnonzero(~np.isin(keys, self._followed_keys) & ~np.isin(rows["kind"], VALUE_KINDS))
        indexes = indexes[keys[indexes].argsort(kind="stable")]
        starts = find_run_starts(keys[indexes])
        self._followed_keys = np.concatenate([self._followed_keys, keys[indexes[starts]]])
        lengths = np.diff(starts, append=len(indexes))
        sampled = starts[:, None] + lengths[:, None] * np.arange(_TARGETS_PER_RELATION) // _TARGETS_PER_RELATION
        return sort_unique(rows["other"][indexes[sampled.ravel()]])

    def build_schema(self, retriever: LexicalRetriever) -> QuestionSchema:
        catalog = self._catalog
        stored = [catalog.stored_relations[number] for number in self.relation_numbers]
        relations = sorted({each.path for each in stored if not each.path.is_type}, key=lambda path: path.words)
        types = sorted((catalog.types[each] for each in self.type_ids & catalog.types.keys()), key=lambda t: t.rank)
        return QuestionSchema(
            tuple(retriever.limit_relations(relations, MAX_RELATIONS)),
            tuple(types[:_MAX_TYPES]),
            sum(each.fact_count for each in stored),
        )


class SchemaSeeds(NamedTuple):
    entity_ids: Sequence[int]
    # The tokens that are a whole name or a type.
    linked_tokens: int
    # The tokens that may retrieve relations and types by their words.
    retrieval_tokens: int


def retrieve_schema(catalog: SourceCatalog, retriever: LexicalRetriever, seeds: SchemaSeeds) -> QuestionSchema:
    traversal = _Traversal(catalog)
    traversal.expand(seeds.entity_ids)
    schema = traversal.build_schema(retriever)
    is_whole_catalog = len(traversal.relation_numbers) == len(catalog.stored_relations)
    if is_whole_catalog or (schema.relations and not seeds.retrieval_tokens):
        return schema
    headers = [word for relation in schema.relations for word in relation.content]
    headers += [word for entity_type in schema.types for word in entity_type.head_words]
    matched_tokens = retriever.find_matching_tokens(headers, schema.relations, MIN_MATCH_SCORE)
    # One common word can match a name by accident, but several matches identify the schema.
    if schema.relations and (seeds.linked_tokens | matched_tokens).bit_count() >= _MIN_CONFIRMING_TOKENS:
        return schema
    tokens = seeds.retrieval_tokens & ~matched_tokens
    relations = retriever.search_relations(tokens, _MIN_LEXICAL_SCORE)[:_MAX_LEXICAL_SEEDS]
    types = retriever.search_types(tokens, MIN_MATCH_SCORE)[:_MAX_LEXICAL_SEEDS]
    if not (schema.relations or relations or types):
        relations = sorted(catalog.relation_numbers, key=lambda path: -catalog.fact_counts[path.words])[:1]
    if not schema.types and catalog.unnamed_type:
        types.append(catalog.unnamed_type)
    subjects = (catalog.get_domain(relation)[0].sample(_TARGETS_PER_RELATION).ids.tolist() for relation in relations)
    traversal.expand([*(entity for ids in subjects for entity in ids), *(each.entity for each in types)])
    return traversal.build_schema(retriever)


def find_types(catalog: SourceCatalog, entities: EntitySet) -> list[EntityType]:
    """Return the closed-world types of a sample of `entities`, the most frequent first."""
    counts: dict[int, float] = {}
    for relation, edges in catalog.closed_graph.get_neighborhood(entities.sample(_TYPE_SAMPLE_SIZE)).items():
        if relation.is_type and not relation.inverse:
            counts.update(zip(edges.targets.ids.tolist(), edges.targets.support.tolist(), strict=True))
    types = (catalog.types[type_id] for type_id in counts.keys() & catalog.types.keys())
    return sorted(types, key=lambda entity_type: (-counts[entity_type.entity], entity_type.rank))
