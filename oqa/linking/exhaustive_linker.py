"""Entity linking for closed-world sources, where every row with the name is meant."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from oqa.index.arrays import Rows, select_rows
from oqa.index.entity_sets import EntitySet
from oqa.kbs.schema import Role
from oqa.language.tokens import list_indexes
from oqa.linking.entity_linker import MAX_PARTIAL_MATCHES, EntityLinker
from oqa.linking.mentions import (
    MAX_COINCIDENCE,
    EntityCandidate,
    EntityMention,
    MentionContext,
    estimate_coincidence,
    merge_mentions,
)
from oqa.linking.names import NameSpan
from oqa.linking.set_expressions import EntityLiteral
from oqa.logic.model import Entity
from oqa.weights import DenseFeatures

_MAX_NAMES_WITH_COMMON_WORD = 8
_MIN_TEXT_WORDS = 5
_MAX_LISTED_NAMES = 5


class ExhaustiveLinker(EntityLinker):
    """Keeps all namesakes, merged by type, and also links a word to the long texts that contain it."""

    max_namesakes = max_partial_namesakes = MAX_PARTIAL_MATCHES
    min_unambiguous_facts = 0
    corrects_known_words, prefers_exact_match = False, True

    def find_value_tokens(self, fact_count: int) -> int:
        """Return the tokens that are a whole name, unless the match is probably accidental."""
        mask = 0
        for span, rows in self._name_matches:
            counts = rows["facts"][rows["role"] == int(Role.NAME)]
            is_name = span.match_type == "whole" and len(counts)
            if is_name and estimate_coincidence(int(counts.sum()), fact_count) <= MAX_COINCIDENCE:
                mask |= span.mask
        return mask

    def link_mentions(self, schema_tokens: int, type_tokens: int, fact_count: int) -> list[EntityMention]:
        mentions = super().link_mentions(schema_tokens, type_tokens, fact_count)
        text_mentions = list(self._match_long_texts(schema_tokens | self._name_tokens))
        text_masks = {mention.mask for mention in text_mentions}
        return text_mentions + self._merge_namesakes(
            [mention for mention in mentions if mention.mask not in text_masks]
        )

    def _filter_partial_matches(self, span: NameSpan, word_count: int, rows: Rows) -> Rows:
        limit = MAX_PARTIAL_MATCHES if span.mask & self._question.name_like else _MAX_NAMES_WITH_COMMON_WORD
        is_rejected = span.mask in self._whole_name_masks or len(rows["word"]) > limit
        return select_rows(rows, slice(0)) if is_rejected else rows

    def _extract_extra_features(
        self, context: MentionContext, candidate: EntityCandidate, name_words: list[str]
    ) -> DenseFeatures:
        """A partial match conflicts if the name and the question continue differently: `Dove Lane`, `Dove Street`."""
        question, span = self._question, candidate.span
        tokens = question.tokens
        matched_tokens = context.schema_tokens | context.type_tokens | question.verbs | question.focus
        sides = ((span.start, span.start - 1, name_words[0]), (span.end - 1, span.end, name_words[-1]))
        has_conflict = span.match_type == "partial" and any(
            tokens[edge].word != name_word
            and 0 <= adjacent < len(tokens)
            and tokens[adjacent].weight == 1
            and tokens[adjacent].word not in name_words
            and (tokens[adjacent].is_capitalized or not matched_tokens >> adjacent & 1)
            for edge, adjacent, name_word in sides
        )
        return {"mention_conflict": has_conflict}

    def _match_long_texts(self, excluded_tokens: int) -> Iterator[EntityMention]:
        """A word of long cells, such as notes, denotes all the cells that contain it."""
        for index in (index for index in self._unmatched_indexes if not excluded_tokens >> index & 1):
            rows, token = self._word_index.find_names([index]), self._question.tokens[index]
            if not len(rows["word"]) or np.median(rows["length"]) < _MIN_TEXT_WORDS:
                continue
            ids, first_rows = np.unique(rows["entity"], return_index=True)
            texts = EntitySet.from_ids(ids, rows["term"][first_rows])
            if all(relation.inverse for relation in self._graph.get_neighborhood(texts.sample(5))):
                features = {
                    "mention": 1.0,
                    "coverage": 1.0,
                    "mention_within_text": 1.0,
                    "mention_verb": self._question.verbs >> index & 1,
                }
                literal = EntityLiteral((Entity(int(ids[0]), token.text),), token.word)
                note = f'Looked for "{token.text}" within longer texts.'
                yield EntityMention(1 << index, literal, texts, features, note)

    def _merge_namesakes(self, mentions: list[EntityMention]) -> list[EntityMention]:
        """Merge the mentions of one span that have the same types or, without types, the same incoming relations."""
        span_counts = Counter(mention.mask for mention in mentions)
        groups: dict[object, EntityMention] = {}
        for mention in mentions:
            signature = self._get_type_signature(mention.entities) if span_counts[mention.mask] > 1 else None
            key = (mention.mask, signature, mention.note is None, mention.features["mention_same_case"])
            groups[key] = merge_mentions(groups[key], mention) if key in groups else mention
        return [self._add_namesake_note(mention) for mention in groups.values()]

    def _get_type_signature(self, entities: EntitySet) -> frozenset[object]:
        neighborhood = self._graph.get_neighborhood(entities)
        type_ids = [
            type_id
            for relation, edges in neighborhood.items()
            if relation.is_type and not relation.inverse
            for type_id in edges.targets.ids.tolist()
        ]
        return frozenset(type_ids or (relation for relation in neighborhood if relation.inverse))

    def _add_namesake_note(self, mention: EntityMention) -> EntityMention:
        if len(mention.entities) == 1:
            return mention
        names = list(dict.fromkeys(entity.name for entity in mention.literal.entities))
        text = " ".join(self._question.tokens[index].text for index in list_indexes(mention.mask))
        listed = ", ".join(f'"{name}"' for name in names[:_MAX_LISTED_NAMES])
        ellipsis = ", ..." * (len(names) > _MAX_LISTED_NAMES)
        return replace(mention, note=f'"{text}" matches {len(mention.entities)} entries: {listed}{ellipsis}.')
