"""Entity linking for open-world sources, where most words match some name."""

import numpy as np

from oqa.index.arrays import Rows, select_rows
from oqa.kbs.schema import Role
from oqa.linking.entity_linker import MAX_PARTIAL_MATCHES, EntityLinker
from oqa.linking.mentions import EntityCandidate, MentionContext
from oqa.linking.names import NameSpan
from oqa.weights import DenseFeatures

_MIN_POPULAR_FACTS = 15
# The fraction of all facts that an entity needs for its last word, or any word, to match on its own.
_MIN_SURNAME_FRACTION, _MIN_ANY_WORD_FRACTION = 1e-4, 2e-3
_PERSON_STEMS = frozenset({"gender", "birth"})


class PopularityLinker(EntityLinker):
    """Keeps the few entities with the most facts for each span."""

    max_namesakes, max_partial_namesakes = 3, 2
    # A name with fewer facts may be a misspelling of a more popular one.
    min_unambiguous_facts = _MIN_POPULAR_FACTS
    corrects_known_words, prefers_exact_match = True, False

    def list_candidates(self, schema_tokens: int = 0) -> list[EntityCandidate]:
        """A span that is a whole name is also a partial name only of a person."""
        return [
            candidate
            for candidate in super().list_candidates(schema_tokens)
            if candidate.span.match_type != "partial"
            or candidate.span.mask not in self._whole_name_masks
            or self._is_person(candidate.entity)
        ]

    def _is_person(self, entity: int) -> bool:
        relations = self._graph.list_curated_relations(entity)
        return any(not relation.inverse and relation.stems & _PERSON_STEMS for relation in relations)

    def _filter_partial_matches(self, span: NameSpan, word_count: int, rows: Rows) -> Rows:
        is_kept = rows["role"] == int(Role.NAME)
        if word_count == 1:
            total = self._scope.fact_count
            min_surname_facts = min(_MIN_POPULAR_FACTS, _MIN_SURNAME_FRACTION * total)
            is_last_word = rows["position"] == rows["length"] - 1
            is_kept &= rows["facts"] >= np.where(is_last_word, min_surname_facts, _MIN_ANY_WORD_FRACTION * total)
        rows = select_rows(rows, is_kept.nonzero()[0])
        if len(rows["word"]) <= MAX_PARTIAL_MATCHES:
            return rows
        return select_rows(rows, np.argsort(-rows["facts"], kind="stable")[:MAX_PARTIAL_MATCHES])

    def _extract_extra_features(
        self, context: MentionContext, candidate: EntityCandidate, name_words: list[str]
    ) -> DenseFeatures:
        return {"mention_is_focus": not candidate.span.mask & self._question.content & ~self._question.focus}
