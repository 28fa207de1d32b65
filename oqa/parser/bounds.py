"""Converts the bounds of a comparison to the scale of the measure."""

from dataclasses import dataclass, field
from decimal import Decimal

import numpy as np

from oqa.index.relations import RelationPath
from oqa.kbs.schema import Kind
from oqa.kbs.units import Unit, convert_value, find_unit
from oqa.kbs.values import format_decimal, format_duration, typed_value
from oqa.language.operators import ComparisonPhrase
from oqa.language.quantities import QuantityPhrase
from oqa.linking.relation_matcher import MIN_MATCH_SCORE
from oqa.logic.model import Operator
from oqa.parser.context import SearchContext
from oqa.parser.measures import MeasureValues, compare_values
from oqa.parser.mismatches import SECONDS

# `4:30` in hours is 60 times `4:30` in minutes, so at most one is usually within this factor of the data.
_DURATION_MARGIN = 4
# Beside unitless values of this size, `5m` may be 5 million.
_MIN_MILLIONS_MAGNITUDE = 1e5


@dataclass
class ResolvedBounds:
    bounds: list[tuple[Operator, str]] = field(default_factory=list)
    # Each completes a note that starts with `Read "<the question's words>"`.
    remarks: list[str] = field(default_factory=list)


def resolve_bounds(
    context: SearchContext, comparison: ComparisonPhrase, measure: MeasureValues, attribute: RelationPath | None
) -> ResolvedBounds | None:
    """Return None if a bound has another kind or dimension than `measured`, or the data leaves it ambiguous."""
    resolved = ResolvedBounds()
    for index, (operator, bound_text) in enumerate(comparison.bounds):
        quantity = comparison.quantities[index] if comparison.quantities else QuantityPhrase(0, 0, bound_text)
        text: str | None
        if comparison.lacks_year:
            text = _complete_year(measure, operator, bound_text)
            resolved.remarks += [f"as of the year {text[:4]}"] if text else []
        elif quantity.alternatives:
            text = _choose_interpretation(measure, operator, _list_interpretations(context, quantity, attribute))
            resolved.remarks += [f"as {text}"] if measure.kind != Kind.TIME else []
        elif quantity.units and not measure.is_temporal:
            text = _convert_amount(Decimal(bound_text), quantity.units, measure, attribute, resolved.remarks)
        else:
            text = bound_text
        if text is None or not _is_comparable(text, measure):
            return None
        resolved.bounds.append((operator, text))
    return resolved


def _is_comparable(text: str, measure: MeasureValues) -> bool:
    """A number also compares with dates, as a year."""
    typed = typed_value(text)
    return typed is not None and (typed[0] == measure.kind or (typed[0], measure.kind) == (Kind.NUMBER, Kind.DATE))


def _convert_amount(
    amount: Decimal,
    stated: tuple[Unit, ...],
    measure: MeasureValues,
    attribute: RelationPath | None,
    remarks: list[str],
) -> str | None:
    target = SECONDS if measure.kind == Kind.DURATION else measure.unit
    if target is None and attribute:
        header_units = filter(None, (find_unit("years" if word == "age" else word) for word in attribute.content))
        target = next((unit for unit in header_units if any(unit.dimension == each.dimension for each in stated)), None)
    if target is None:
        magnitude = np.nanmax(np.abs(measure.values), initial=0)
        is_guessed = measure.features.get("measure_floating", 0.0) > 1 - MIN_MATCH_SCORE
        if stated[0].symbol == "m" and (is_guessed or magnitude >= _MIN_MILLIONS_MAGNITUDE):
            return None
        if stated[0].symbol == "%" and magnitude <= 1:
            remarks.append(f"as the fraction {format_decimal(amount / 100)}")
            return format_decimal(amount / 100)
        if measure.expression.function != "count" and not (stated[0].is_currency or stated[0].symbol == "%"):
            remarks.append("without converting it: the data states no unit")
        return format_decimal(amount)
    sources = [unit for unit in stated if unit.dimension == target.dimension]
    # A bare `degrees` is on the data's own temperature scale.
    sources += [target] * ((stated[0].dimension, target.dimension) == ("angle", "temperature"))
    if len(sources) != 1:
        return None
    converted = convert_value(amount, sources[0], target)
    return format_duration(converted) if measure.kind == Kind.DURATION else format_decimal(converted)


def _list_interpretations(
    context: SearchContext, quantity: QuantityPhrase, attribute: RelationPath | None
) -> list[str]:
    """A numeric date uses the field order of the attribute's files, if that is known and gives a valid date."""
    texts = [quantity.text, *quantity.alternatives]
    if not (attribute and quantity.date_orders):
        return texts
    file_orders = context.catalog.date_orders.get(attribute.words, set())
    return [text for text, order in zip(texts, quantity.date_orders, strict=True) if order in file_orders] or texts


def _choose_interpretation(measure: MeasureValues, operator: Operator, texts: list[str]) -> str | None:
    """Return the only interpretation that the data supports, or any if they all select the same values."""
    comparable = [text for text in texts if _is_comparable(text, measure)]
    supported = [text for text in comparable if _is_supported(measure, operator, text)]
    selections = {
        compare_values(measure.values, measure.kind, operator, text).tobytes() for text in supported or comparable
    }
    return (supported or comparable)[0] if len(selections) == 1 else None


def _is_supported(measure: MeasureValues, operator: Operator, text: str) -> bool:
    if operator == "=":
        return bool(compare_values(measure.values, measure.kind, "=", text).any())
    margin = _DURATION_MARGIN if measure.kind == Kind.DURATION else 1
    return bool(
        compare_values(measure.values * margin, measure.kind, ">=", text).any()
        and compare_values(measure.values / margin, measure.kind, "<=", text).any()
    )


def _complete_year(measure: MeasureValues, operator: Operator, text: str) -> str | None:
    """Return the date in the only year that the data leaves possible."""
    if measure.kind != Kind.DATE:
        return None
    years = range(int(np.nanmin(measure.values)), int(np.nanmax(measure.values)) + 1)
    options = [option for year in years if typed_value(option := f"{year:04}{text[4:]}")]
    if len(options) > 1 and operator == "=":
        options = [option for option in options if compare_values(measure.values, Kind.DATE, "=", option).any()]
    return options[0] if len(options) == 1 else None
