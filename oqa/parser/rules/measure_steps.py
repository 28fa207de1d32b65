"""What the superlative and comparison rules share."""

from oqa.kbs.schema import Kind
from oqa.language import words
from oqa.language.operators import Degree
from oqa.language.tokens import get_last_index
from oqa.linking.set_expressions import MeasureExpression, SetExpression
from oqa.parser.context import SearchContext
from oqa.parser.derivation import Derivation
from oqa.parser.measures import MeasureValues
from oqa.weights import DenseFeatures

_MAX_EXTERNAL_SET_SIZE, _MIN_ADJECTIVE_SCORE = 3000, 0.4


def can_measure(context: SearchContext, parent: Derivation) -> bool:
    max_size = _MAX_EXTERNAL_SET_SIZE if parent.uses_external else context.profile.max_set_size
    is_implicit_literal = parent.is_literal and not parent.covered_tokens
    return not (parent.is_ranked or parent.is_boolean or len(parent.denotation) > max_size or is_implicit_literal)


def is_measure_allowed(context: SearchContext, measure: MeasureValues) -> bool:
    """Unless floating is allowed, a measure must match a token or the adjective, or be the set's own values."""
    return (
        (context.profile.allows_floating and not measure.is_external)
        or bool(measure.mask)
        or measure.features.get("measure_adjective_score", 0.0) >= _MIN_ADJECTIVE_SCORE
        or measure.expression == MeasureExpression()
    )


def prefers_maximum(degree: Degree, measure: MeasureValues, is_temporal: bool) -> bool:
    """`fastest` is the maximum speed and the minimum duration."""
    is_duration = measure.kind == Kind.DURATION or (measure.unit is not None and measure.unit.dimension == "time")
    return degree.prefers_maximum(is_temporal) != (is_duration and degree.adjective in words.SPEED_ADJECTIVES)


def extend_with_measure(
    context: SearchContext,
    parent: Derivation,
    expression: SetExpression,
    operator_tokens: int,
    measure: MeasureValues,
    features: DenseFeatures,
) -> Derivation:
    question, dense = context.question, measure.features | features
    increments = context.extract_skip_features(parent.covered_tokens, operator_tokens)
    # An operator counts as at least one word, whatever the weights of its tokens.
    if operator_tokens & ~parent.covered_tokens:
        increments["coverage"] = max(question.sum_weights(operator_tokens), 1.0)
    dense |= {name: dense.get(name, 0.0) + value for name, value in increments.items()}
    dense["measures_the_focus"] = context.matcher.has_schema and bool(
        measure.mask & question.focus_head & ~question.verbs
    )
    type_name, mask = context.get_type_name(parent.denotation), operator_tokens | measure.mask
    stems = [stem for stem in context.get_stems(mask) if not stem[0].isdigit()]
    next_stems = context.get_stems(1 << get_last_index(operator_tokens) + 1 & question.content)
    contexts = (*stems, *(f"near {s}" for s in next_stems), f"of {type_name}", *(f"{s} {type_name}" for s in stems))
    return context.extend(
        parent,
        expression,
        mask,
        dense,
        ((measure.label, contexts),),
        repeatable_terms=parent.repeatable_terms + measure.relations,
        uses_external=parent.uses_external or measure.is_external,
        floating_count=0,
    )
