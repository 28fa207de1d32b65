"""The rule that completes a derivation, as a list, an aggregate or a yes/no answer."""

import re
from collections.abc import Iterator

import numpy as np

from oqa.index.arrays import Array, is_in_sorted
from oqa.kbs.schema import Kind
from oqa.language import words
from oqa.language.tokens import get_last_index, get_word
from oqa.logic.model import Function
from oqa.parser.context import SearchContext
from oqa.parser.derivation import Derivation, RootDerivation
from oqa.parser.mismatches import replaces_incomparable_attribute, requests_other_unit, uses_ended_relation
from oqa.parser.profile import RootCandidate, merge_vectors
from oqa.weights import DenseFeatures

_MISMATCH_CHECKS = (requests_other_unit, uses_ended_relation, replaces_incomparable_attribute)
_AMOUNT_TEXT = re.compile(r"(?:(?:about|over|nearly|some|around) )?\d[\d,.]* [a-z]")


def complete_derivation(context: SearchContext, child: Derivation) -> Iterator[RootDerivation]:
    question, entities = context.question, child.denotation
    # A fact that is missing from an open-world source is not known to be false.
    if entities.kind == Kind.MEDIATOR or (child.uses_external and child.is_empty):
        return
    if any(check(context, child) for check in _MISMATCH_CHECKS):
        return
    is_trivial = _is_trivial(child)
    if question.expected_type == "truth":
        # `Are there any red ones?` is true if the set is not empty.
        if child.is_boolean or not (is_trivial or child.is_ranked or entities.are_values):
            yield _build_root(context, child.replace(is_boolean=True), 0, {"exists": not child.is_boolean})
        return
    if is_trivial and not question.count_tokens:
        return
    count_tokens, sum_tokens = (mask & ~child.covered_tokens for mask in (question.count_tokens, question.sum_tokens))
    # `total` may match a column and also ask for its sum.
    sum_tokens |= question.sum_tokens & child.head_tokens & context.linked.schema_tokens
    if count_tokens and _is_amount_text(context, child):
        yield _build_root(
            context, child, count_tokens | question.focus & ~child.covered_tokens, {"quantity_lookup": 1.0}
        )
        return
    is_numeric = entities.kind in (Kind.NUMBER, Kind.DURATION) and bool(child.path)
    if not is_trivial:
        # A stored number may answer `How many people live there?` or `the total area`.
        lookup_tokens = count_tokens | sum_tokens if is_numeric and len(entities) == 1 and not child.is_temporal else 0
        expects_scalar = question.expected_type == "quantity" or (is_numeric and bool(question.sum_tokens))
        dense: DenseFeatures = {
            "quantity_lookup": bool(lookup_tokens),
            "lists_quantities": expects_scalar and len(entities) > 1,
        }
        yield _build_root(context, child, lookup_tokens, dense)
    if count_tokens and child.covered_tokens:
        next_index = get_last_index(count_tokens) + 1
        mask = count_tokens | sum_tokens | (get_word(question.tokens, next_index) == "times") << next_index
        dense = {"count": 1.0, "count_of_values": entities.are_values or is_trivial}
        yield _build_root(context, child, mask, dense, "count", 0.0 if child.is_empty else float(len(entities)))
    if is_numeric and not child.is_ranked and len(context.find_units(child.edges)) < 2:
        yield from _aggregate_values(context, child, count_tokens, sum_tokens)


def _aggregate_values(
    context: SearchContext, child: Derivation, count_tokens: int, sum_tokens: int
) -> Iterator[RootDerivation]:
    if not len(values := _list_row_values(child)):
        return
    is_code = child.path[-1].words.endswith(words.CODE_ENDINGS)
    dense = {"aggregate_of_one": len(values) == 1, "sum": 1.0, "sums_a_code": is_code}
    if average_tokens := context.question.average_tokens & ~child.covered_tokens:
        yield _build_root(context, child, average_tokens | count_tokens, dense, "avg", float(values.mean()))
    elif (
        (sum_tokens or count_tokens or context.question.wh == "how much") and len(values) > 1 and not child.is_temporal
    ):
        dense["unrequested_sum"] = not sum_tokens
        yield _build_root(context, child, sum_tokens | count_tokens, dense, "sum", float(values.sum()))


def _is_trivial(child: Derivation) -> bool:
    """Whether the denotation is only an entity that the question names, or covers no token."""
    is_topic = child.topic is not None and not child.path and not child.has_ranking and len(child.denotation) < 2
    return child.is_literal or not child.covered_tokens or is_topic


def _is_amount_text(context: SearchContext, child: Derivation) -> bool:
    """An extracted object such as `140 people` is text, but answers `how many`."""
    if not child.path or not child.path[-1].extracted or len(child.denotation) > 3 or child.denotation.are_values:
        return False
    return all(map(_AMOUNT_TEXT.match, context.index.get_texts(child.denotation.terms)))


def _list_row_values(child: Derivation) -> Array:
    """Return one value for each edge, where the denotation has each distinct value once."""
    assert child.edges is not None
    _, targets, values = child.edges.pairs
    is_kept = is_in_sorted(targets, child.denotation.ids) & ~np.isnan(values)
    return values.repeat(child.edges.multiplicities * is_kept)


def _build_root(
    context: SearchContext,
    child: Derivation,
    mask: int,
    dense: DenseFeatures,
    function: Function | None = None,
    value: float | None = None,
) -> RootDerivation:
    """`mask` holds the tokens of the aggregate."""
    question, config = context.question, context.profile.ranking
    other_tokens = mask & ~question.count_tokens & ~child.covered_tokens
    dense["coverage"] = question.sum_weights(other_tokens) + bool(mask & question.count_tokens)
    if child.implicit_relation:
        dense["implicit_floating"] = child.implicit_relation not in (*child.path, *child.repeatable_terms)
    coverage_features, uncovered_tokens = config.extract_coverage(context, child, child.covered_tokens | mask)
    candidate = RootCandidate(child, function, bool(dense.get("quantity_lookup")))
    answer_features = [] if child.is_boolean else [extract(context, candidate) for extract in config.answer_extractors]
    features = merge_vectors(dense, [coverage_features, *answer_features])
    score = child.total_score + context.weights.score(features)
    return RootDerivation(child, score, features, uncovered_tokens, function, value)
