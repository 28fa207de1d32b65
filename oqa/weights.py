"""Feature vectors, weights, and the initial weight of every dense feature of a derivation.

A sparse feature crosses a label (a relation, an attribute, an uncovered word) with a question word. It starts at 0.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

INITIAL_WEIGHTS: dict[str, float] = {
    # Token coverage, weighted by match score
    "coverage": 2.0,
    "redundant_coverage": 1.0,
    "learned_alignment": 0.0,
    "skipped": -0.5,
    # Mentions
    "mention": -0.3,
    "mention_popularity": 0.1,
    "mention_fact_fraction": 0.3,
    "mention_alias": -0.2,
    "mention_folded": -0.4,
    "mention_partial": -1.4,
    "mention_surname": 0.3,
    "mention_within_text": -0.8,
    "mention_conflict": -0.5,
    "mention_derived": -0.6,
    "mention_corrected": -1.2,
    "mention_inside_longer": -1.0,
    "mention_common_words": -0.1,
    "mention_rare_words": 0.3,
    "mention_coincidence": -0.9,
    "mention_modifies_type": 0.9,
    "mention_verb": -0.3,
    "mention_is_focus": -0.3,
    "mention_is_schema_word": -1.0,
    "mention_capitals": 0.5,
    "mention_same_case": 0.3,
    "mention_words": 0.15,
    "mention_curated": 0.2,
    "mention_conjunction": -0.4,
    "mention_plural": 0.0,
    "mention_is_number": -0.6,
    "implicit_start": -0.7,
    "implicit_floating": -1.0,
    "implicit_partial_type": -1.0,
    # Types
    "type": 0.0,
    "type_start": -0.1,
    "type_filters": 0.0,
    "type_apposition": 0.0,
    "type_members": 0.0,
    "type_support": 0.0,
    "type_assumed": -0.2,
    "type_mismatch": 0.0,
    "type_resembles_value": -0.3,
    # Relations
    "join": -0.3,
    "later_join": -0.1,
    "alignment": 0.0,
    "floating": -0.5,
    "floating_repeated": -0.8,
    "relation_covered": 0.2,
    "relation_length": 0.0,
    "alignment_score_gap": -0.6,
    "alignment_discontiguous": -0.2,
    "reversal_with_exclusion": 0.8,
    "described_by_value": 0.6,
    "noun_weak_match": -0.3,
    "floating_later": -0.4,
    "reversal_weak": -1.5,
    "shared_value_mismatch": -1.5,
    "same_stem": 0.0,
    "verbatim": 0.5,
    "noun_mismatch": -0.7,
    "adjective_mismatch": -0.5,
    "plural_modifier": -2.0,
    "target_class_match": 1.2,
    "reversal_to_choices": 1.5,
    "attribute_of_subject": 0.0,
    "same_preposition": 0.3,
    "direction": 0.1,
    "against_direction": -1.2,
    "attribute_of_neighbor": -0.7,
    "attribute_of_other_person": -1.0,
    "aligned_inside_noun_phrase": -1.2,
    "closure": -0.5,
    "inverse": 0.0,
    "through_mediator": 0.0,
    "from_value": -1.0,
    "reversal": -0.5,
    "shared_value": 0.9,
    "excludes_topic": -0.1,
    "excludes_topic_reversal": 0.3,
    "excludes_topic_asked": 0.5,
    "negated_relation": 0.0,
    "extracted": 0.0,
    "is_a": -0.5,
    "rewrite": 0.5,
    "rewrite_direction": 0.2,
    "substitute": 0.3,
    "paraphrase": 0.3,
    "similarity": 0.5,
    "similarity_gap": 0.5,
    "cosine": 0.3,
    # Constraints
    "and": -0.2,
    "and_without_topic": -0.8,
    "gender": 0.7,
    "and_narrows": 0.1,
    "and_same_relation": 0.6,
    "and_disambiguates": 0.2,
    "and_both_floating": -2.0,
    "and_redundant": 0.0,
    "nonzero_filter": -0.3,
    "or": 0.3,
    "not": 0.2,
    "empty": -1.2,
    # Superlatives and comparisons
    "rank": -0.2,
    "rank_singleton": -1.2,
    "rank_reuses_word": 0.5,
    "rank_reversed": -2.0,
    "compare": -0.3,
    "compares_answers": -1.8,
    "ranks_unrequested_values": -1.5,
    "compare_bare_value": -0.5,
    "bound_out_of_range": -1.0,
    "degree_detached": -1.5,
    "rank_all_tied": -1.5,
    "measure_adjective_score": 0.5,
    "measure_floating": -0.8,
    "measures_the_focus": -1.0,
    "measure_unrelated": 0.0,
    "other_extreme": 0.0,
    "vague_degree_on_date": -3.0,
    "measure_ambiguous": -0.6,
    "measure_unexpected_time": -0.8,
    "measure_described": -0.3,
    "measure_temporal": 0.7,
    "measure_coverage": 0.5,
    "measure_own_value": 0.0,
    "measure_is_code": -1.0,
    "measure_counts": 0.0,
    "measure_sums": -0.7,
    "sums_by_verb": 1.0,
    "measure_averages": -0.7,
    # The answer
    "focus_not_head": -1.8,
    "answer_named_by_verb": -1.5,
    "answer_focus_mismatch": -1.0,
    "lists_quantities": -0.6,
    "answer_is_possessed": -2.0,
    "wrong_kind": -2.5,
    "wrong_class": -0.8,
    "answer_type_mismatch": -1.5,
    "values_for_entities": -1.0,
    "unexpected_time": -1.5,
    "number_as_subject": -1.5,
    "not_a_price": -1.0,
    "code_for_class": -1.0,
    "is_an_option": 2.0,
    "not_an_option": -2.0,
    "boolean_as_answer": -1.5,
    "negation_wrong_scope": -2.0,
    "answer_is_topic": -1.5,
    "answers": 0.0,
    "answers_many": 0.0,
    "single_answer": 0.0,
    "plural_agrees": 0.1,
    "support": 0.0,
    "focus_type_fraction": 0.3,
    "answer_popularity": 0.2,
    "answer_curated": 0.2,
    "agreement_precision": 0.3,
    "agreement_recall": 0.3,
    "answer_proper": 0.3,
    "answer_generic": -0.3,
    "answer_length": 0.0,
    "answer_has_digits": 0.3,
    "answer_names_focus": 0.3,
    "answer_repeats_question": -1.0,
    "no_relation": -0.3,
    "count": 0.2,
    "counts_extractions": -1.0,
    "count_of_values": -1.5,
    "quantity_lookup": 0.0,
    "sum": 0.0,
    "sums_a_code": -2.5,
    "unrequested_sum": -0.3,
    "aggregate_of_one": -0.5,
    "exists": -1.5,
    "holds": 0.3,
    "test_in_range": 0.6,
    "test_in_order": 0.5,
    # Uncovered tokens
    "uncovered_name": -1.0,
    "uncovered_operator": -0.8,
    "uncovered_negation": -1.5,
    "uncovered_schema_word": -0.7,
    "uncovered_mention": -0.6,
    "uncovered_focus": -0.3,
    "uncovered_head": -0.4,
    "uncovered_modifier": 0.0,
    "uncovered_schema_modifier": 0.5,
    "uncovered_type": -1.0,
    "uncovered_noun": 0.0,
    "uncovered_verb": 0.0,
    "uncovered_condition": -0.5,
    "uncovered_relational_noun": -0.5,
    "uncovered_schema_verb": -0.7,
    "uncovered_untyped_noun": 0.2,
    "uncovered_kind_word": -1.0,
    "uncovered_people_noun": 0.3,
    "name_truncated": -0.5,
}

DenseFeatures = dict[str, float]
CrossFeature = tuple[str, Collection[str]]
CROSS_SEPARATOR = " × "


@dataclass(frozen=True, slots=True)
class FeatureVector:
    dense: DenseFeatures
    crosses: tuple[CrossFeature, ...] = ()


def sum_features(vectors: Iterable[FeatureVector]) -> dict[str, float]:
    totals: Counter[str] = Counter()
    for vector in vectors:
        totals.update(vector.dense)
        totals.update(
            f"{label}{CROSS_SEPARATOR}{context}" for label, contexts in vector.crosses for context in contexts
        )
    return {name: value for name, value in totals.items() if value}


@dataclass(frozen=True)
class Weights:
    dense: DenseFeatures = field(default_factory=lambda: dict(INITIAL_WEIGHTS))
    crossed: dict[str, dict[str, float]] = field(default_factory=dict)

    @classmethod
    def from_flat(cls, flat: Mapping[str, float]) -> Weights:
        weights = cls()
        for name, weight in flat.items():
            label, separator, context = name.partition(CROSS_SEPARATOR)
            if separator:
                weights.crossed.setdefault(label, {})[context] = weight
            elif name in INITIAL_WEIGHTS:
                weights.dense[name] = weight
        return weights

    def to_flat(self) -> dict[str, float]:
        crossed = {
            f"{label}{CROSS_SEPARATOR}{context}": weight
            for label, row in self.crossed.items()
            for context, weight in row.items()
        }
        return self.dense | crossed

    def get_weight(self, name: str) -> float:
        label, separator, context = name.partition(CROSS_SEPARATOR)
        return self.crossed.get(label, {}).get(context, 0.0) if separator else self.dense[name]

    def score_cross(self, label: str, contexts: Collection[str]) -> float:
        row = self.crossed.get(label)
        return sum([row[context] for context in contexts if context in row]) if row else 0.0

    def score(self, features: FeatureVector) -> float:
        dense, total = self.dense, 0.0
        for name, value in features.dense.items():
            total += dense[name] * value
        for label, contexts in features.crosses:
            total += self.score_cross(label, contexts)
        return total
