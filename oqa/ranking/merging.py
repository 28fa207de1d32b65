"""Pools the probability of derivations that give the same answers."""

import math
from dataclasses import dataclass, replace

import numpy as np

from oqa.index.arrays import Array
from oqa.linking.set_expressions import RelationJoin, SetCombination, TypeFilter
from oqa.parser.derivation import Derivation, RootDerivation
from oqa.parser.profile import SearchProfile

_MAX_POOLED, _MAX_UNITED = 24, 4
_PARAPHRASE_MARGIN, _SUPERSET_MARGIN, _DEFAULT_MARGIN = 1.0, 4.0, 5.0


@dataclass(frozen=True)
class MergedResult:
    """`probability` is that of the result of `best`, and `answer_probabilities[i]` that of its i-th entity."""

    best: RootDerivation
    answer_probabilities: Array
    probability: float
    # The score difference to the best alternative.
    margin: float
    alternatives: tuple[tuple[RootDerivation, float], ...]


def merge_derivations(roots: list[RootDerivation], profile: SearchProfile) -> MergedResult:
    pool = roots[:_MAX_POOLED]
    probabilities = np.exp([(root.score - pool[0].score) / profile.ranking.softmax_temperature for root in pool])
    probabilities /= probabilities.sum()
    groups: dict[object, tuple[RootDerivation, float]] = {}
    for root, probability in zip(pool, probabilities.tolist(), strict=True):
        representative, total = groups.get(root.result_key, (root, 0.0))
        groups[root.result_key] = representative, total + probability
    # In an incomplete source, each paraphrase of a relation holds a part of the answer.
    paraphrases = [] if profile.assumes_complete else [root for root in pool[1:] if _is_paraphrase(pool[0], root)]
    best = _unite_derivations(pool[0], paraphrases[:_MAX_UNITED])
    united_keys = {root.result_key for root in (pool[0], *paraphrases[:_MAX_UNITED])}
    alternatives = tuple(group for key, group in groups.items() if key not in united_keys)
    best_probability, entities = 1 - sum(probability for _, probability in alternatives), best.child.denotation
    answer_probabilities = np.full(len(entities), 0.0 if best.is_entity_list else best_probability)
    for other, probability in groups.values():
        if best.is_entity_list and other.is_entity_list:
            size_discount = min(1.0, math.sqrt(len(entities) / len(other.child.denotation)))
            answer_probabilities += entities.is_in(other.child.denotation) * probability * size_discount
    margin = best.score - alternatives[0][0].score if alternatives else _DEFAULT_MARGIN
    return MergedResult(best, answer_probabilities, best_probability, margin, alternatives)


def _is_paraphrase(best: RootDerivation, other: RootDerivation) -> bool:
    """Whether `other` joins the same topic by an equivalent relation, and adds answers."""
    left, right = best.child, other.child
    if left.topic is not right.topic or left.is_typed != right.is_typed or left.path == right.path:
        return False
    if other.function != best.function or best.function not in (None, "count"):
        return False
    if not (_is_single_join(left) and _is_single_join(right)):
        return False
    shared_count, score_gap = int(left.denotation.is_in(right.denotation).sum()), best.score - other.score
    if shared_count == len(right.denotation):
        return False
    relation, other_relation = left.path[0], right.path[0]
    if not relation.extracted:
        return score_gap <= _PARAPHRASE_MARGIN and 2 * shared_count >= len(right.denotation)
    if other_relation.extracted:
        has_same_key = (other_relation.key, other_relation.inverse) == (relation.key, relation.inverse)
        has_same_stems = other_relation.stems == relation.stems
        return score_gap <= _PARAPHRASE_MARGIN and has_same_stems and (shared_count > 0 or has_same_key)
    is_superset = shared_count >= max(2, len(left.denotation) / 2) and len(right.denotation) <= 5 * shared_count
    return score_gap <= _SUPERSET_MARGIN and is_superset


def _is_single_join(derivation: Derivation) -> bool:
    expression = derivation.expression
    is_join = isinstance(expression.base if isinstance(expression, TypeFilter) else expression, RelationJoin)
    is_entity_set = not (derivation.is_empty or derivation.is_boolean or derivation.denotation.are_values)
    return is_join and is_entity_set and len(derivation.path) == 1 and not derivation.has_ranking


def _unite_derivations(best: RootDerivation, others: list[RootDerivation]) -> RootDerivation:
    for other in others:
        denotation = best.child.denotation.union(other.child.denotation)
        expression = SetCombination(best.child.expression, other.child.expression, "or")
        child = best.child.replace(expression=expression, denotation=denotation)
        best = replace(best, child=child, value=float(len(denotation)) if best.function else None)
    return best
