"""The rules that filter by a measure: against a constant, against zero, or against another entity."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from oqa.index.arrays import Array
from oqa.kbs.schema import Kind
from oqa.kbs.values import typed_value
from oqa.language import words
from oqa.language.operators import MIRRORED_OPERATORS, ComparisonPhrase
from oqa.language.tokens import get_first_index, get_last_index, get_word, list_indexes, make_span_mask
from oqa.language.units import is_unit
from oqa.linking.set_expressions import MeasureExpression, MeasureFilter
from oqa.logic.model import Operator
from oqa.parser.bounds import resolve_bounds
from oqa.parser.context import SearchContext
from oqa.parser.derivation import Derivation
from oqa.parser.group_measures import count_by_group, evaluate_measure, sum_by_group
from oqa.parser.measures import COMPARATORS, MeasureValues, compare_values, list_attribute_measures
from oqa.parser.rules.measure_steps import can_measure, extend_with_measure, is_measure_allowed, prefers_maximum
from oqa.weights import DenseFeatures

_NEGATED_OPERATORS: dict[Operator, Operator] = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "!=", "!=": "="}
_MAX_OPERAND_SIZE = 3


def apply_bound(context: SearchContext, parent: Derivation) -> Iterator[Derivation]:
    """`over 2 million`, `before 1990`."""
    for comparison in (comparison for comparison in context.comparisons if comparison.bounds):
        for measure in _list_measures(context, parent, comparison):
            yield from _filter_by_bounds(context, parent, comparison, measure)


def apply_zero_count(context: SearchContext, parent: Derivation) -> Iterator[Derivation]:
    """`with no orders`."""
    negations = context.question.negations & ~parent.covered_tokens
    for index in list_indexes(negations) if can_measure(context, parent) and not parent.is_literal else ():
        for measure in count_by_group(context, parent, 1 << index):
            if get_first_index(measure.mask) > index:
                yield from _filter_by_bounds(context, parent, ComparisonPhrase(1 << index, (("=", "0"),)), measure)


def apply_comparative(context: SearchContext, parent: Derivation, operands: list[Derivation]) -> Iterator[Derivation]:
    """`older than Ann`, `above average`."""
    for comparison in (comparison for comparison in context.comparisons if not comparison.bounds):
        assert comparison.degree
        for measure in _list_measures(context, parent, comparison):
            operator = _orient_operator(comparison, measure, ">" if comparison.degree.is_ascending else "<")
            dense = {"measure_temporal": float(measure.is_temporal and bool(comparison.is_temporal))}
            if comparison.compares_to_average:
                is_selected = COMPARATORS[operator](measure.values, np.nanmean(measure.values))
                expression = MeasureFilter(parent.expression, measure.expression, (), operator, parent.expression)
                yield _build_filter(context, parent, expression, comparison.mask, measure, dense, is_selected)
                continue
            for operand in operands:
                if len(values := _evaluate_operand(context, parent, comparison, measure, operand)):
                    is_value = operand.denotation.are_values
                    is_selected = COMPARATORS[operator](
                        measure.values, values.min() if operator == ">" else values.max()
                    )
                    expression = MeasureFilter(
                        parent.expression, measure.expression, (), operator, operand.expression, is_value
                    )
                    features = dense | {"bound_out_of_range": not _is_same_scale(context, parent, measure, operand)}
                    child = _build_filter(context, parent, expression, comparison.mask, measure, features, is_selected)
                    yield child.merge_operand(operand).replace(has_ranking=child.has_ranking or operand.has_ranking)


def _list_measures(context: SearchContext, parent: Derivation, comparison: ComparisonPhrase) -> Iterator[MeasureValues]:
    mask, degree = comparison.mask, comparison.degree
    is_single_name = parent.is_literal and len(parent.denotation) == 1 and context.question.expected_type != "truth"
    if is_single_name or mask & parent.covered_tokens or not can_measure(context, parent):
        return
    measures = list_attribute_measures(context, parent, mask, degree)
    # An exact count is meaningful only in a complete source.
    is_countable = context.profile.assumes_complete or not comparison.is_bare_value
    if is_countable and not (comparison.is_temporal or comparison.attribute or (degree and degree.adjective)):
        measures = chain(measures, count_by_group(context, parent, mask), sum_by_group(context, parent, mask))
    for measure in measures:
        if _is_compatible(comparison, measure) and (measure.is_temporal or is_measure_allowed(context, measure)):
            yield measure


def _is_compatible(comparison: ComparisonPhrase, measure: MeasureValues) -> bool:
    if comparison.attribute:
        attribute = measure.expression.attribute
        return attribute is not None and attribute.words == comparison.attribute and not measure.mask
    if measure.kind in (Kind.TIME, Kind.DURATION):
        return not comparison.is_temporal or measure.kind == Kind.TIME
    if comparison.is_temporal:
        has_whole_years = all("-" not in text[1:] for _, text in comparison.bounds)
        return measure.kind == Kind.DATE or (measure.is_temporal and has_whole_years)
    return not (measure.kind == Kind.DATE and comparison.is_temporal is False)


def _orient_operator(comparison: ComparisonPhrase, measure: MeasureValues, operator: Operator) -> Operator:
    """On dates, `older than 1990` is `< 1990`."""
    if not (degree := comparison.degree):
        return operator
    is_temporal = measure.is_temporal and degree.adjective in words.TIME_ADJECTIVES
    is_mirrored = prefers_maximum(degree, measure, is_temporal) != degree.is_ascending
    return MIRRORED_OPERATORS[operator] if is_mirrored else operator


def _build_filter(
    context: SearchContext,
    parent: Derivation,
    expression: MeasureFilter,
    mask: int,
    measure: MeasureValues,
    features: DenseFeatures,
    is_selected: Array,
) -> Derivation:
    is_kept, are_values = measure.find_owners(parent.denotation, is_selected), parent.denotation.are_values
    is_boolean = context.question.expected_type == "truth" and (parent.is_literal or are_values)
    dense = features | {
        "compare": 1.0,
        "compares_answers": are_values and not is_boolean,
        "empty": not is_kept.any() and not parent.is_empty and not is_boolean,
    }
    child = extend_with_measure(context, parent, expression, mask, measure, dense).restrict(is_kept)
    return child.replace(is_boolean=is_boolean, head_tokens=child.head_tokens | measure.mask)


def _filter_by_bounds(
    context: SearchContext, parent: Derivation, comparison: ComparisonPhrase, measure: MeasureValues
) -> Iterator[Derivation]:
    question, mask = context.question, comparison.mask
    own_relation = parent.path[-1] if parent.path and parent.denotation.are_values else None
    if (resolved := resolve_bounds(context, comparison, measure, measure.expression.attribute or own_relation)) is None:
        return
    bounds = tuple((_orient_operator(comparison, measure, operator), text) for operator, text in resolved.bounds)
    for quantity in () if comparison.is_temporal else comparison.quantities[-1:]:
        unit_end = max(quantity.unit_end, quantity.end + is_unit(get_word(question.tokens, quantity.end)))
        mask |= make_span_mask(quantity.end, unit_end) & ~parent.covered_tokens & ~measure.mask
    if len(bounds) == 1 and (negation := context.find_negation(parent.covered_tokens, mask, measure.mask)):
        bounds, mask = ((_NEGATED_OPERATORS[bounds[0][0]], bounds[0][1]),), mask | negation
    is_selected = np.logical_and.reduce([compare_values(measure.values, measure.kind, *bound) for bound in bounds])
    is_count = measure.expression.function == "count"
    if comparison.is_bare_value and not (measure.is_temporal or is_count or measure.mask or is_selected.any()):
        return
    value = (typed_value(bounds[0][1]) or (Kind.NUMBER, 0.0))[1]
    minimum, maximum = np.nanmin(measure.values, initial=np.inf), np.nanmax(measure.values, initial=-np.inf)
    is_out_of_range = not (np.floor(minimum) <= value <= maximum or comparison.attribute)
    dense = {
        "compare_bare_value": comparison.is_bare_value and not measure.is_temporal and not question.negations & mask,
        "measure_temporal": float(measure.is_temporal and comparison.is_temporal is not False),
        "bound_out_of_range": measure.features.get("measure_floating", 0.5) * is_out_of_range,
    }
    if comparison.attribute:
        dense |= {"measure_floating": 0.0, "measure_ambiguous": 0.0}
    expression = MeasureFilter(parent.expression, measure.expression, bounds)
    child = _build_filter(context, parent, expression, mask, measure, dense, is_selected)
    notes = tuple(f'Read "{question.quote_tokens(mask)}" {remark}.' for remark in resolved.remarks)
    yield child.replace(notes=child.notes + notes)


def _evaluate_operand(
    context: SearchContext,
    parent: Derivation,
    comparison: ComparisonPhrase,
    measure: MeasureValues,
    operand: Derivation,
) -> Array:
    """Return the values to compare with, or none if `operand` cannot be the phrase after `than`."""
    entities, mask = operand.denotation, operand.covered_tokens
    overlaps = mask & (parent.covered_tokens | comparison.mask | measure.mask)
    follows_operator = mask and get_first_index(mask) >= get_last_index(comparison.mask)
    values = np.empty(0)
    if operand.is_empty or operand.is_boolean or overlaps or not follows_operator or len(entities) > _MAX_OPERAND_SIZE:
        return values
    if not entities.are_values and measure.expression != MeasureExpression():
        values = evaluate_measure(context, measure.expression, entities)
    elif entities.are_values and operand.path and operand.is_temporal == measure.is_temporal:
        values = entities.values
    return values[~np.isnan(values)]


def _is_same_scale(context: SearchContext, parent: Derivation, measure: MeasureValues, operand: Derivation) -> bool:
    if operand.denotation.are_values:
        return operand.path[-1] is measure.expression.attribute
    return context.get_type_name(operand.denotation) == context.get_type_name(parent.denotation)
