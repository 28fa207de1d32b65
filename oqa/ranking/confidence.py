"""Estimates the probability that a search's best result is correct."""

import math
from collections import Counter
from dataclasses import dataclass

from oqa.parser.derivation import Derivation
from oqa.ranking.merging import MergedResult, merge_derivations
from oqa.ranking.model import Model
from oqa.ranking.semantic_parser import SearchResult
from oqa.ranking.vetoes import selects_all_rows
from oqa.weights import DenseFeatures

DEFAULT_MIN_CONFIDENCE = 0.4
_MAX_VETOED_CONFIDENCE = 0.2

# The coefficients before calibration, which may add one for any dense feature.
INITIAL_CALIBRATION: DenseFeatures = {
    "bias": -0.5,
    "answer_probability": 2.0,
    "margin": 0.3,
    "paraphrase_probability": 2.0,
    "coverage_fraction": 2.0,
    "all_floating": -0.7,
    "learned_alignment": 2.0,
    "uncovered_name": -3.5,
    "uncovered_negation": -4.0,
    "uncovered_operator": -2.5,
    "uncovered_schema_word": -1.5,
    "uncovered_mention": -1.0,
    "uncovered_focus": -2.5,
    "uncovered_head": -2.0,
    "uncovered_modifier": -1.5,
    "uncovered_noun": -1.5,
    "uncovered_verb": -0.7,
    "uncovered_condition": -3.0,
    "attribute_of_other_person": -3.0,
    "operator_on_extractions": -2.0,
    "uncovered_relational_noun": -1.0,
    "uncovered_schema_verb": -1.0,
    "noun_mismatch": -3.5,
    "wrong_kind": -3.0,
    "wrong_class": -1.0,
    "uncovered_type": -2.0,
    "name_truncated": -2.0,
    "attribute_of_neighbor": -1.0,
    "implicit_start": -0.5,
    "measure_floating": -0.7,
    "empty": -0.5,
    "type_mismatch": -1.0,
    "type_resembles_value": -3.0,
    "adjective_mismatch": -3.0,
    "plural_modifier": -2.0,
    "and_both_floating": -3.0,
    "measure_unrelated": -1.5,
    "vague_degree_on_date": -3.0,
    "answer_type_mismatch": -2.0,
    "values_for_entities": -1.5,
    "unexpected_time": -2.5,
    "number_as_subject": -1.5,
    "not_a_price": -2.5,
    "code_for_class": -1.5,
    "not_an_option": -3.0,
    "boolean_as_answer": -3.0,
    "other_extreme": -4.0,
    "uncovered_kind_word": -1.5,
    "mention_conflict": -3.0,
    "implicit_floating": -1.5,
    "rank_all_tied": -2.0,
    "floating_measure_and_uncovered": -1.0,
    "negation_empties_set": -1.5,
    "all_rows_and_uncovered": -1.5,
    "existence_weak_match": -3.0,
    "negation_wrong_scope": -3.0,
}


@dataclass(frozen=True)
class Prediction:
    search: SearchResult
    merged: MergedResult
    features: DenseFeatures
    confidence: float

    @property
    def is_authoritative(self) -> bool:
        """Whether complete sources alone answer the whole question, so that other sources cannot override them."""
        best = self.merged.best
        is_local = self.search.context.profile.assumes_complete and not best.child.uses_external
        return is_local and not best.uncovered_tokens and self.confidence >= DEFAULT_MIN_CONFIDENCE


def select_prediction(searches: list[SearchResult], model: Model) -> Prediction | None:
    """Compares confidences, since the scores of different profiles are not on one scale."""
    predictions = [_build_prediction(search, model) for search in searches if search.derivations]
    return max(predictions, key=lambda prediction: (prediction.is_authoritative, prediction.confidence), default=None)


def _build_prediction(search: SearchResult, model: Model) -> Prediction:
    context, profile = search.context, search.context.profile
    merged = merge_derivations(search.derivations, profile)
    features = _extract_confidence_features(search, merged)
    features["hidden_layer"] = model.hidden_layers[profile.world].compute_log_odds(features)
    coefficients = model.calibration.get(profile.world, INITIAL_CALIBRATION)
    log_odds = sum(coefficients.get(name, 0.0) * value for name, value in features.items())
    confidence = 1 / (1 + math.exp(-max(-30.0, min(log_odds, 30.0))))
    if any(veto(context, merged.best) for veto in profile.ranking.vetoes):
        confidence = min(confidence, _MAX_VETOED_CONFIDENCE)
    return Prediction(search, merged, features, confidence)


def _extract_confidence_features(search: SearchResult, merged: MergedResult) -> DenseFeatures:
    context, best = search.context, merged.best
    question, child, has_uncovered = context.question, best.child, bool(best.uncovered_tokens)
    totals: Counter[str] = Counter()
    for vector in best.features:
        totals.update(vector.dense)
    # Absolute coverage measures the question's length, so only the covered fraction is used.
    coverage = totals.pop("coverage", 0.0) + totals.pop("redundant_coverage", 0.0)
    # A token that the learned lexicon aligns with the relation counts as a synonym.
    if totals["learned_alignment"]:
        totals.update(trigger=1, untriggered=-min(totals["floating"], 1))
        totals["similarity"] = max(totals["similarity"], 0)
        del totals["wrong_class"], totals["code_for_class"]
    filler_tokens = context.linked.filler_tokens & ~child.covered_tokens
    total_weight = max(question.sum_weights(~filler_tokens), 1.0)
    answer_probability = float(merged.answer_probabilities.max(initial=merged.probability))
    is_literal_match = bool(totals["same_stem"]) and not has_uncovered
    features = dict(totals) | {
        "bias": 1.0,
        "answer_probability": answer_probability,
        "log_answer_probability": math.log(max(answer_probability, 1e-3)),
        "result_probability": merged.probability,
        "paraphrase_probability": sum(p for other, p in merged.alternatives if _have_equal_stems(child, other.child)),
        "margin": max(-1.0, min(merged.margin, 3.0)),
        "coverage_fraction": min(1.0, (coverage + totals["uncovered_untyped_noun"]) / total_weight),
        "score": (best.score - 2 * coverage) / 3,
        "all_floating": bool(child.path) and not totals["alignment"],
        "extracted_only": context.scope.is_extracted_only,
        "similarity_if_floating": totals["similarity"] * (not totals["alignment"]),
        "similarity_if_verb_uncovered": totals["similarity"] * bool(best.uncovered_tokens & question.verbs),
        "floating_and_uncovered": has_uncovered * min(totals["floating"], 1.0),
        "no_topic_and_uncovered": has_uncovered and child.topic is None,
        "literal_match": is_literal_match and not totals["mention_partial"],
        "extracted_literal_match": is_literal_match and bool(totals["extracted"]) and totals["relation_covered"] == 0,
        "operator_on_extractions": bool(totals["extracted"] and (best.function or totals["not"])),
        "floating_measure_and_uncovered": totals["measure_floating"] * has_uncovered,
        "count_weak_match": (best.function == "count")
        * (totals["noun_weak_match"] + bool(best.uncovered_tokens & question.focus)),
        "negation_empties_set": bool(child.is_empty and question.negations),
        "existence_weak_match": totals["exists"] * (1 - min(totals["alignment"], 1)),
        "part_of_common_name": bool(totals["mention_partial"] and totals["mention_common_words"]),
        "all_rows_and_uncovered": has_uncovered and selects_all_rows(best),
        "full_coverage": not has_uncovered,
        f"asks_{question.expected_type}": 1.0,
        "asks_how": question.wh == "how",
    }
    excluded = context.profile.ranking.uncalibrated_features
    return {name: value for name, value in features.items() if name not in excluded}


def _have_equal_stems(left: Derivation, right: Derivation) -> bool:
    """The extracted phrases `made of` and `made from` have different facts, but are one interpretation."""
    if left.topic is not right.topic or len(left.path) != 1 or len(right.path) != 1:
        return False
    relation, other = left.path[0], right.path[0]
    return relation.extracted and (relation.stems, relation.inverse) == (other.stems, other.inverse)
