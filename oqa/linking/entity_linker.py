"""Links question spans to entities. It keeps every plausible link, and the search chooses among them."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from rapidfuzz.distance import Indel

from oqa.index.arrays import Rows, select_rows
from oqa.index.catalog import SourceScope
from oqa.index.entity_sets import EntitySet
from oqa.kbs.schema import Role
from oqa.kbs.text import name_key, plain
from oqa.kbs.values import typed_value
from oqa.language.question import Question
from oqa.language.tokens import Token, list_indexes
from oqa.linking.mentions import EntityCandidate, EntityMention, MentionContext, extract_mention_features
from oqa.linking.names import NameMatch, NameSpan, WordIndex, generate_corrected_spans, look_up_names
from oqa.linking.set_expressions import EntityLiteral
from oqa.logic.model import Entity
from oqa.weights import DenseFeatures

MAX_PARTIAL_MATCHES = 60
_MAX_PARTIAL_SPAN_TOKENS = 4
_MIN_CORRECTION_RATIO = 5
# An entity with at most this many facts is cheaper to prefetch in a batch than to fetch on demand.
_MAX_PREFETCHED_FACTS = 3000
_MAX_SUGGESTIONS_PER_TOKEN = 20


class EntityLinker(ABC):
    """Finds the candidate entities of one question. A subclass decides which ambiguous and partial matches to keep."""

    max_namesakes: ClassVar[int]
    max_partial_namesakes: ClassVar[int]
    # The tokens of a multi-word name with at least this many facts are not also matched partially.
    min_unambiguous_facts: ClassVar[int]
    # Whether spelling correction applies to a token that already occurs in some name.
    corrects_known_words: ClassVar[bool]
    # Whether an exact match excludes the matches that need folding.
    prefers_exact_match: ClassVar[bool]

    def __init__(self, scope: SourceScope, question: Question, name_matches: list[NameMatch]) -> None:
        self._scope, self._graph, self._question, self._name_matches = scope, scope.graph, question, name_matches
        self._whole_candidates = [
            candidate for span, rows in name_matches for candidate in self._rank_candidates(span, rows)
        ]
        whole_matches = [candidate for candidate in self._whole_candidates if candidate.span.match_type == "whole"]
        self._whole_name_masks = frozenset(candidate.span.mask for candidate in whole_matches)
        self._name_tokens = long_name_tokens = 0
        for candidate in whole_matches:
            self._name_tokens |= (mask := candidate.span.mask)
            if candidate.fact_count >= self.min_unambiguous_facts and question.sum_weights(mask) > 1:
                long_name_tokens |= mask
        self._unmatched_indexes = [
            index for index in list_indexes(question.content & ~long_name_tokens) if question.tokens[index].weight == 1
        ]
        self._word_index = WordIndex(self._graph, question, self._unmatched_indexes)
        self._corrections = [candidate for index in self._unmatched_indexes for candidate in self._correct_token(index)]

    @abstractmethod
    def _filter_partial_matches(self, span: NameSpan, word_count: int, rows: Rows) -> Rows:
        """Return the `rows` of the word index that may be what `span` abbreviates."""

    @abstractmethod
    def _extract_extra_features(
        self, context: MentionContext, candidate: EntityCandidate, name_words: list[str]
    ) -> DenseFeatures:
        """Return the mention features that only this linker's weights have."""

    def list_candidates(self, schema_tokens: int = 0) -> list[EntityCandidate]:
        """`schema_tokens` name relations or types, so they are not matched against parts of names."""
        return [*self._whole_candidates, *self._match_partial_names(schema_tokens), *self._corrections]

    def link_mentions(self, schema_tokens: int, type_tokens: int, fact_count: int) -> list[EntityMention]:
        context = MentionContext(self._question, self._whole_name_masks, schema_tokens, type_tokens, fact_count)
        candidates = self.list_candidates(schema_tokens)
        names = self._graph.index.get_texts(np.array([candidate.term for candidate in candidates], np.int32))
        self._graph.index.edges.prefetch_keys(self._list_prefetch_entities(candidates))
        mentions = (self._build_mention(context, *pair) for pair in zip(candidates, names, strict=True))
        return [mention for mention in mentions if mention]

    def suggest_names(self, token_indexes: list[int], limit: int) -> list[str]:
        """Return names that share a word with these tokens or are one edit from one, the most similar first."""
        word_index = WordIndex(self._graph, self._question, token_indexes)
        terms = []
        for index in token_indexes:
            rows = word_index.find_names([index])
            terms += rows["term"][np.argsort(-rows["facts"], kind="stable")[:_MAX_SUGGESTIONS_PER_TOKEN]].tolist()
            terms += [int(rows["term"][0]) for _, rows in self._look_up_corrections(index, allows_single_word=True)]
        text = " ".join(self._question.tokens[index].word for index in token_indexes)
        names = sorted(set(self._graph.index.get_texts(np.array(terms, np.int32))))
        return sorted(names, key=lambda name: Indel.normalized_distance(text, plain(name)))[:limit]

    def _list_prefetch_entities(self, candidates: list[EntityCandidate]) -> Iterator[int]:
        yield from (candidate.entity for candidate in candidates if candidate.fact_count <= _MAX_PREFETCHED_FACTS)
        for span, rows in self._name_matches:
            is_type = rows["role"] >= int(Role.TYPE)
            if span.match_type == "whole" and rows["facts"][is_type].sum() <= _MAX_PREFETCHED_FACTS:
                yield from rows["entity"][is_type].tolist()

    def _rank_candidates(self, span: NameSpan, rows: Rows, limit: int | None = None) -> list[EntityCandidate]:
        rows = select_rows(rows, rows["role"] <= int(Role.ALIAS))
        is_in_scope = self._scope.part_mask[rows["part"]]
        if not is_in_scope.any():
            return []
        fact_counts: Counter[int] = Counter()
        # For each entity, the minimum of (is folded, is an alias, term).
        best: dict[int, tuple[bool, bool, int]] = {}
        eligible_entities, counted_parts = set(rows["entity"][is_in_scope].tolist()), set()
        columns = (rows[name].tolist() for name in ("entity", "role", "is_exact", "term", "part", "facts"))
        for entity, role, is_exact, term, part, fact_count in zip(*columns, strict=True):
            if entity in eligible_entities:
                best[entity] = min(best.get(entity, (True, True, 1 << 40)), (not is_exact, role == Role.ALIAS, term))
                fact_counts[entity] += 0 if (entity, part) in counted_parts else fact_count
                counted_parts.add((entity, part))
        total = fact_counts.total() or 1
        ranked = sorted(best, key=lambda entity: (-fact_counts[entity] / (1 + 3 * sum(best[entity][:2])), entity))
        if self.prefers_exact_match:
            ranked = [entity for entity in ranked if not best[entity][0]] or ranked
        return [
            EntityCandidate(
                span,
                entity,
                best[entity][2],
                fact_counts[entity],
                {
                    "mention_folded": best[entity][0],
                    "mention_alias": best[entity][1],
                    "mention_fact_fraction": fact_counts[entity] / total,
                    "mention_popularity": math.log1p(fact_counts[entity]) / 3,
                },
            )
            for entity in ranked[: limit or self.max_namesakes]
        ]

    def _match_partial_names(self, schema_tokens: int) -> Iterator[EntityCandidate]:
        """Yield names that contain a span and more, as for a surname or a short title."""
        tokens, unmatched = self._question.tokens, set(self._unmatched_indexes)
        for start in self._unmatched_indexes:
            is_operand = tokens[start].word.isdigit() and tokens[start - 1].word == "than"
            for end in range(start + 1 + is_operand, min(start + _MAX_PARTIAL_SPAN_TOKENS, len(tokens)) + 1):
                indexes = [index for index in range(start, end) if tokens[index].weight and len(tokens[index].word) > 1]
                if end - 1 not in indexes or not unmatched.issuperset(indexes):
                    continue
                span = NameSpan(start, end, " ".join(tokens[index].word for index in indexes), "partial")
                if span.mask & ~(schema_tokens | self._question.sharing_tokens):
                    rows = self._filter_partial_matches(span, len(indexes), self._word_index.find_names(indexes))
                    if row_count := len(rows["word"]):
                        rows = rows | {"is_exact": np.ones(row_count, bool)}
                        yield from self._rank_candidates(span, rows, self.max_partial_namesakes)

    def _look_up_corrections(self, index: int, allows_single_word: bool) -> Iterator[NameMatch]:
        spans = generate_corrected_spans(self._graph, self._question, index, allows_single_word)
        return look_up_names(self._graph, list(spans))

    def _correct_token(self, index: int) -> list[EntityCandidate]:
        """Return the spelling correction of a token, if one name has far more facts than the others."""
        is_unknown = not (self._name_tokens >> index & 1 or self._word_index.has_token(index))
        if self._question.tokens[index].in_dictionary or not (is_unknown or self.corrects_known_words):
            return []
        candidates = [
            candidate
            for span, rows in self._look_up_corrections(index, allows_single_word=is_unknown)
            for candidate in self._rank_candidates(span, rows, 1)
        ]
        max_length = max((candidate.span.mask.bit_count() for candidate in candidates), default=0)
        by_entity = {each.entity: each for each in candidates if each.span.mask.bit_count() == max_length}
        ranked = sorted(by_entity.values(), key=lambda candidate: -candidate.fact_count)
        is_ambiguous = len(ranked) > 1 and ranked[0].fact_count < _MIN_CORRECTION_RATIO * ranked[1].fact_count
        return [] if is_ambiguous else ranked[:1]

    def _build_mention(self, context: MentionContext, candidate: EntityCandidate, name: str) -> EntityMention | None:
        question, span, match_type = self._question, candidate.span, candidate.span.match_type
        tokens, name_words = question.tokens[span.start : span.end], plain(name).split() or [""]
        if not span.mask & ~question.negations:
            return None
        if candidate.features["mention_folded"]:
            if not (tokens[0].weight and tokens[-1].weight) or name_key(name) != name_key(span.text):
                return None
            # Folding the plural of a proper name is a correction: `John William` for `John Williams`.
            is_proper = tokens[-1].is_capitalized or not tokens[-1].in_dictionary or name.split()[-1].istitle()
            if len(tokens) > 1 and is_proper and name_words[-1] == tokens[-1].word + "s":
                match_type = "corrected"
        # An extracted clause, such as the object of `believes`, is not a name.
        is_clause = name.startswith(("that ", "to ", "whether ", "if "))
        if match_type == "partial" and (is_clause or not _is_subsequence(tokens, name_words)):
            return None
        entities = EntitySet.from_ids(np.array([candidate.entity]), np.array([candidate.term]))
        # A number with outgoing edges is the name of a row, and not a value.
        if (value := typed_value(name)) and all(each.inverse for each in self._graph.get_neighborhood(entities)):
            entities = EntitySet.from_ids(entities.ids, entities.terms, *value)
            if not self._matches_quantity(span.mask, entities):
                return None
        features = extract_mention_features(context, candidate, name, name_words, match_type)
        features |= self._extract_extra_features(context, candidate, name_words)
        features["mention_is_number"] = entities.are_values
        text = question.text[tokens[0].start : tokens[-1].end]
        note = f'Read "{text}" as "{name}".' if match_type in ("partial", "corrected") else None
        return EntityMention(span.mask, EntityLiteral((Entity(candidate.entity, name),)), entities, features, note)

    def _matches_quantity(self, mask: int, value: EntitySet) -> bool:
        """False for `2 km` and a 2 in metres, for `44 BC` and the year 44, and for the ambiguous `05/06/2024`."""
        relations = self._graph.index.relations
        for quantity in (quantity for comparison in self._question.comparisons for quantity in comparison.quantities):
            if not mask >> quantity.start & 1:
                continue
            if quantity.alternatives or quantity.text.startswith("-") != bool(value.values[0] < 0):
                return False
            neighborhood = self._graph.get_neighborhood(value)
            stored_units = (relations.find_units(edges["relation"]) for edges in neighborhood.values())
            if quantity.units and all(units and units.isdisjoint(quantity.units) for units in stored_units):
                return False
        return True


def _is_subsequence(tokens: tuple[Token, ...], name_words: list[str]) -> bool:
    """Whether the name has these words in this order. A single letter matches a word with that initial."""
    remaining = iter(name_words)
    parts = [word for token in tokens if token.weight or len(token.word) == 1 for word in token.word.split()]
    return all(
        any(word.startswith(part) if len(part) == 1 else name_key(word) == name_key(part) for word in remaining)
        for part in parts
    )
