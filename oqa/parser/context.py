"""The linked question, the caches and the pruning state that the rules of one search share."""

import math
from functools import cached_property, reduce
from typing import Any

from oqa.index.catalog import PEER_SAMPLE_SIZE, EntityType, SourceCatalog
from oqa.index.entity_sets import EdgeSet, EntitySet, Neighborhood
from oqa.index.relations import RelationPath, make_key_cue, mark_external
from oqa.kbs.schema import Kind
from oqa.kbs.units import Unit
from oqa.language.operators import ComparisonPhrase
from oqa.language.question import Question
from oqa.language.tokens import get_first_index, get_gap_mask, get_last_index, list_indexes, make_span_mask
from oqa.language.words import TIME_NOUNS
from oqa.linking.learned_lexicon import LearnedLexicon
from oqa.linking.linked_question import merge_masks
from oqa.linking.relation_matcher import MIN_MATCH_SCORE, LexicalResources
from oqa.linking.schema import MAX_RELATIONS, find_types
from oqa.linking.set_expressions import SetExpression
from oqa.linking.types import TypeMention
from oqa.parser.derivation import Derivation
from oqa.parser.profile import SearchProfile
from oqa.weights import CrossFeature, DenseFeatures, FeatureVector, Weights

# The score that a token outside `coverable_tokens` may still add, relative to a coverable one.
_UNCOVERABLE_GAIN = 0.3
_MAX_EXTERNAL_JOIN_SIZE = 400
# Each check scans the edges of one relation.
_MAX_SYMMETRY_CHECKS = 8


class SearchContext:
    """Training widens the beam with a `breadth` above 1."""

    def __init__(
        self,
        question: Question,
        resources: LexicalResources,
        catalog: SourceCatalog,
        profile: SearchProfile,
        weights: Weights,
        lexicon: LearnedLexicon,
        breadth: int = 1,
    ) -> None:
        self.question, self.catalog, self.profile = question, catalog, profile
        self.weights, self.lexicon, self.breadth = weights, lexicon, breadth
        self.scope, self.index = catalog.scopes[profile.world], catalog.index
        self.comparisons = question.comparisons + tuple(
            ComparisonPhrase(1 << index, ((threshold.operator, threshold.value),), attribute=threshold.attribute)
            for index, token in enumerate(question.tokens)
            for threshold in lexicon.thresholds
            if token.word == threshold.word
        )
        self.operator_tokens = question.count_tokens | question.sum_tokens | question.average_tokens
        self.operator_tokens |= merge_masks(question.superlatives) | merge_masks(self.comparisons)
        self.linked = profile.link_question(question, resources, catalog, self.scope, self.operator_tokens)
        self.matcher, self.schema = self.linked.matcher, self.linked.schema
        self.best_root_score = -math.inf
        self._types: dict[bytes, list[EntityType]] = {}
        self._neighborhoods: dict[bytes, Neighborhood] = {}
        self._cross_scores: dict[tuple[RelationPath, int], float] = {}
        self._max_gains: dict[int, float] = {}
        self._ngrams: dict[int, tuple[tuple[str, ...], tuple[str, ...]]] = {}

    def create_leaf(
        self,
        expression: SetExpression,
        denotation: EntitySet,
        mask: int,
        dense: DenseFeatures,
        crosses: tuple[CrossFeature, ...] = (),
        **fields: Any,
    ) -> Derivation:
        vector = FeatureVector(dense, crosses)
        return Derivation(expression, denotation, mask, self.weights.score(vector), (vector,), mask, **fields)

    def extend(
        self,
        parent: Derivation,
        expression: SetExpression,
        mask: int,
        dense: DenseFeatures,
        crosses: tuple[CrossFeature, ...] = (),
        **changes: Any,
    ) -> Derivation:
        """Apply one rule, which covers `mask` and sets the fields in `changes`."""
        vector = FeatureVector(dense, crosses)
        return parent.replace(
            expression=expression,
            covered_tokens=parent.covered_tokens | mask,
            score=parent.score + self.weights.score(vector),
            features=(*parent.features, vector),
            **changes,
        )

    def can_beat_best(self, score: float, covered_tokens: int) -> bool:
        """Whether covering all other tokens could bring `score` within the pruning margin of the best root."""
        if covered_tokens not in self._max_gains:
            sum_weights, coverable = self.question.sum_weights, self.linked.coverable_tokens
            gain = sum_weights(~covered_tokens & coverable) + _UNCOVERABLE_GAIN * sum_weights(
                ~covered_tokens & ~coverable
            )
            self._max_gains[covered_tokens] = gain * max(self.weights.dense["coverage"], 1.0)
        margin = self.profile.beam.pruning_margin * self.breadth
        return score + self._max_gains[covered_tokens] + margin > self.best_root_score

    def get_neighborhood(self, entities: EntitySet) -> Neighborhood:
        if (neighborhood := self._neighborhoods.get(entities.fingerprint)) is None:
            neighborhood = self._neighborhoods[entities.fingerprint] = self._load_neighborhood(entities)
        return neighborhood

    def _load_neighborhood(self, entities: EntitySet) -> Neighborhood:
        cues, external_graph = self.matcher.mined_rules.cues, self.scope.external_graph
        local = self.scope.graph.get_neighborhood(entities, cues)
        if len(local) > MAX_RELATIONS and (retrieved := self.schema.relations_by_words):
            local = {
                relation: edges
                for relation, edges in local.items()
                if relation.is_type or all(words in retrieved for words, _ in relation.steps)
            }
        if external_graph is None or len(entities) > _MAX_EXTERNAL_JOIN_SIZE:
            return local
        return local | {
            mark_external(relation): edges
            for relation, edges in external_graph.get_neighborhood(entities, cues).items()
            if relation not in local and (not relation.stems.isdisjoint(cues) or make_key_cue(relation.key) in cues)
        }

    def get_peer_neighborhood(self, entities: EntitySet) -> Neighborhood:
        """Return the relations of other entities of the same type. For these entities, each denotes the empty set."""
        if types := self.get_types(entities):
            peers = self.get_type_members(types[0]).sample(PEER_SAMPLE_SIZE)
            return {
                relation: edges for relation, edges in self.get_neighborhood(peers).items() if not relation.is_external
            }
        # Without types, use relations whose domain and range overlap: whoever has a parent might be one.
        neighborhood = self.get_neighborhood(entities) if self.schema.relations else {}
        own_words = {relation.words for relation in neighborhood if not relation.is_external}
        candidates = [relation for relation in self._relations_by_score if relation.words in own_words]
        return {
            relation: edges
            for forward in candidates[:_MAX_SYMMETRY_CHECKS]
            for relation, edges in self.catalog.get_symmetric_edges(forward).items()
        }

    @cached_property
    def _relations_by_score(self) -> list[RelationPath]:
        """The schema's relations, from the best match with any token to the worst."""
        match_relation = self.matcher.match_relation
        return sorted(self.schema.relations, key=lambda path: -max((m.score for m in match_relation(path)), default=0))

    def get_types(self, entities: EntitySet) -> list[EntityType]:
        if entities.fingerprint not in self._types:
            self._types[entities.fingerprint] = find_types(self.catalog, entities) if self.schema.types else []
        return self._types[entities.fingerprint]

    def get_type_name(self, entities: EntitySet) -> str:
        """Return the name of their most frequent type, or an empty string."""
        return types[0].name if (types := self.get_types(entities)) else ""

    def get_type_noun(self, entities: EntitySet) -> str:
        return "".join(self.get_type_name(entities).lower().split()[-1:])

    def get_type_members(self, entity_type: EntityType) -> EntitySet:
        return self.catalog.get_members(self.scope.graph, (entity_type.entity,))

    def get_members(self, mention: TypeMention) -> EntitySet:
        return self.catalog.get_members(
            self.catalog.graph if mention.is_external else self.scope.graph, mention.type_ids
        )

    def is_attribute_value(self, entities: EntitySet) -> bool:
        """Whether the entities have no outgoing relation of their own, like `red` or `pending`."""
        return all(relation.inverse or relation.is_external for relation in self.get_neighborhood(entities))

    def are_times(self, entities: EntitySet, relation: RelationPath | None) -> bool:
        """A number in the range of years, such as a rent of 1200, is classified by the words of `relation`."""
        if entities.kind != Kind.NUMBER or not entities.are_in_year_range:
            return entities.measure_kind in (Kind.DATE, Kind.TIME)
        if relation is None:
            return True
        classes = [self.matcher.classify_noun(word) for word in relation.content]
        is_time, is_amount = (
            [each.get(name, 0.0) >= MIN_MATCH_SCORE for each in classes] for name in ("time", "quantity")
        )
        # The head word decides for a compound such as `monthly rent`.
        if len(classes) > 1 and is_amount[-1] and not is_time[-1] and relation.content[-1] not in TIME_NOUNS:
            return False
        return any(is_time) or bool(relation.stems & TIME_NOUNS) or not any(is_amount)

    def find_units(self, edges: EdgeSet | None) -> set[Unit]:
        """Values with several units are not comparable."""
        return set() if edges is None else self.index.relations.find_units(edges["relation"])

    @cached_property
    def choice_entities(self) -> EntitySet | None:
        """The entities to choose from in `Which is larger, Ann's or Bob's?`."""
        question, mentions = self.question, self.linked.entity_mentions
        or_index, last_index = get_last_index(question.disjunctions), get_last_index(question.content)
        if not question.superlatives or or_index <= 0:
            return None
        left = [mention for mention in mentions if get_last_index(mention.mask) == or_index - 1]
        right = [each for each in mentions if each.mask >> last_index and get_first_index(each.mask) > or_index]
        prefixes = (question.text[: question.tokens[get_first_index(mention.mask)].start] for mention in left)
        if not right or all(set(prefix).isdisjoint(",:;?") for prefix in prefixes):
            return None
        return reduce(EntitySet.union, (mention.entities for mention in (*left, *right)))

    def find_negation(self, covered_tokens: int, mask: int, skippable_tokens: int = 0) -> int:
        """Return the nearest uncovered negation before `mask`, unless a salient token separates them."""
        preceding = self.question.negations & ~covered_tokens & make_span_mask(0, get_first_index(mask))
        nearest = 1 << get_last_index(preceding) if preceding else 0
        return 0 if get_gap_mask(nearest, mask) & self.linked.salient_tokens & ~skippable_tokens else nearest

    def extract_skip_features(self, covered_tokens: int, mask: int) -> DenseFeatures:
        """Penalize the uncovered salient tokens between `covered_tokens` and `mask`."""
        skipped_tokens = get_gap_mask(covered_tokens, mask) & ~covered_tokens & self.linked.salient_tokens
        return {"skipped": self.question.sum_weights(skipped_tokens)}

    def get_stems(self, mask: int) -> tuple[str, ...]:
        return tuple(self.question.tokens[index].stem for index in list_indexes(mask))

    def get_preceding_context(self, mask: int) -> str:
        """Return the cross-feature context for the word before `mask`."""
        start = get_first_index(mask)
        return f"after {self.question.tokens[start - 1].word if start > 0 else '^'}"

    def get_ngrams(self, topic_tokens: int) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Return the content stems outside the topic, and those together with bigrams and the whole pattern."""
        if topic_tokens not in self._ngrams:
            wh, stems = self.question.wh, [token.stem for token in self.question.tokens]
            if topic_tokens:
                stems[get_first_index(topic_tokens) : get_last_index(topic_tokens) + 1] = ["_"]
            stems = [stem for stem in stems if stem not in ("the", "a", "an")]
            content_stems = self.get_stems(self.question.content & ~topic_tokens)
            unigrams = tuple(dict.fromkeys([*content_stems, f"wh {wh}"]))
            bigrams = [f"{left} {right}" for left, right in zip(["^", *stems], [*stems, "$"], strict=True)]
            skip_grams = [f"{wh} … {stem}" for stem in content_stems]
            ngrams = tuple(dict.fromkeys([*unigrams, *bigrams, *skip_grams, " ".join(stems), "any"]))
            self._ngrams[topic_tokens] = unigrams, ngrams
        return self._ngrams[topic_tokens]

    def score_cross_features(self, relation: RelationPath, topic_tokens: int) -> float:
        """Return the learned weight of `relation` crossed with the question's n-grams."""
        if relation.label not in self.weights.crossed:
            return 0.0
        if (score := self._cross_scores.get((relation, topic_tokens))) is None:
            score = self.weights.score_cross(relation.label, self.get_ngrams(topic_tokens)[1])
            self._cross_scores[relation, topic_tokens] = score
        return score
