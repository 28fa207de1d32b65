"""Finds candidate superlatives and comparisons. The search may reject one: `Best Picture` can be a name."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import cast

from oqa.language import words
from oqa.language.quantities import QuantityPhrase, parse_quantity
from oqa.language.tokens import Token, get_word, list_indexes, make_span_mask
from oqa.logic.model import Operator

Tokens = tuple[Token, ...]
MIRRORED_OPERATORS: dict[Operator, Operator] = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}


@dataclass(frozen=True, slots=True)
class Degree:
    """The graded word of `largest`, `most populous` or `more`. `is_ascending` applies to a numeric scale."""

    mask: int
    adjective: str | None
    is_ascending: bool

    @property
    def is_vague(self) -> bool:
        """Whether it can grade any quantity."""
        return self.adjective is None or self.adjective in words.VAGUE_ADJECTIVES

    def prefers_maximum(self, is_temporal: bool) -> bool:
        """The direction depends on the scale: `oldest` is the maximum age and the minimum date."""
        if not is_temporal or self.adjective is None:
            return self.is_ascending
        is_inverted = self.is_ascending == (self.adjective in words.LOW_ADJECTIVES)
        return (self.adjective in words.LATER_ADJECTIVES) != is_inverted


@dataclass(frozen=True, slots=True)
class Superlative:
    mask: int
    degree: Degree
    limit: int = 1
    is_ordinal: bool = False


@dataclass(frozen=True, slots=True)
class ComparisonPhrase:
    """With no `bounds` and not `compares_to_average`, the operand is the phrase after `than`."""

    mask: int
    bounds: tuple[tuple[Operator, str], ...]
    degree: Degree | None = None
    is_temporal: bool | None = None
    compares_to_average: bool = False
    # Set for a learned threshold word, such as `major`.
    attribute: str | None = None
    lacks_year: bool = False
    # The source phrase of each of `bounds`, with its unit and alternative values.
    quantities: tuple[QuantityPhrase, ...] = ()

    @property
    def is_bare_value(self) -> bool:
        return len(self.bounds) == 1 and self.bounds[0][0] == "="


def _parse_degree(tokens: Tokens, index: int, suffix: str) -> Degree | None:
    word, next_word = tokens[index].word, get_word(tokens, index + 1)
    if word in words.MORE_WORDS | words.LESS_WORDS:
        if word.endswith("st") != (suffix == "est") or (suffix == "est" and get_word(tokens, index - 1) == "at"):
            return None
        is_more = word in words.MORE_WORDS
        adjective = next_word.removesuffix("ly")
        if adjective in words.get_lemmas("adj") and _is_gradable(tokens, index + 1):
            return Degree(make_span_mask(index, index + 2), adjective, is_more != (adjective in words.LOW_ADJECTIVES))
        return Degree(1 << index, None, is_more)
    irregular = words.IRREGULAR_SUPERLATIVES if suffix == "est" else words.IRREGULAR_COMPARATIVES
    if base_adjective := irregular.get(word) or words.find_base_adjective(word, suffix):
        return Degree(1 << index, base_adjective, base_adjective not in words.LOW_ADJECTIVES)
    return None


def _is_gradable(tokens: Tokens, index: int) -> bool:
    """True for `is the most senior`; false for `most common` (a count) and `made the most honey` (an amount)."""
    token = tokens[index]
    if token.weight < 1 or token.word in words.FREQUENCY_WORDS:
        return False
    if token.word not in words.get_lemmas("noun"):
        return True
    next_token = tokens[index + 1] if index + 1 < len(tokens) else None
    if next_token and next_token.weight == 1 and next_token.word not in ("last", "next"):
        return True
    preceding_tokens = (
        candidate for candidate in reversed(tokens[: index - 1]) if candidate.word not in words.DETERMINERS
    )
    verb = next(
        (
            candidate
            for candidate in preceding_tokens
            if candidate.word in words.BE | words.HAVE or _is_verb_form(candidate)
        ),
        None,
    )
    return verb is None or verb.word in words.BE


def _is_verb_form(token: Token) -> bool:
    return token.weight == 1 and not token.is_capitalized and token.lemma in words.get_lemmas("verb")


def find_superlatives(tokens: Tokens) -> Iterator[Superlative]:
    has_options = any(token.word == "or" for token in tokens) and all(token.word != "than" for token in tokens)
    for index in range(len(tokens)):
        allows_comparative = has_options and get_word(tokens, index - 1) != "or"
        degree = _parse_degree(tokens, index, "est") or (
            _parse_degree(tokens, index, "er") if allows_comparative else None
        )
        if degree is None:
            continue
        previous_word = get_word(tokens, index - 1)
        if previous_word in words.ORDINALS:
            yield Superlative(degree.mask | 1 << index - 1, degree, words.ORDINALS[previous_word], is_ordinal=True)
            continue
        yield Superlative(degree.mask, degree)
        # The limit need not be adjacent: `which three items cost the most`, `top 5 by price`.
        for start in range(min(index + 2, len(tokens))):
            quantity = parse_quantity(tokens, start)
            if quantity and quantity.text.isdigit() and not quantity.is_date and 1 < int(quantity.text) <= 100:
                top = 1 << start - 1 if get_word(tokens, start - 1) == "top" else 0
                yield Superlative(degree.mask | make_span_mask(start, quantity.end) | top, degree, int(quantity.text))


def find_comparisons(tokens: Tokens) -> Iterator[ComparisonPhrase]:
    covered_tokens = 0
    for index in range(len(tokens)):
        if covered_tokens >> index & 1:
            continue
        for parse in (_parse_range, _parse_bound, _parse_comparative, _parse_bare_value):
            if comparison := parse(tokens, index):
                covered_tokens |= comparison.mask
                yield comparison
                # The number after `than` may be the first token of a name.
                if parse is _parse_comparative and comparison.bounds and comparison.degree:
                    than_index = next(inner for inner in list_indexes(comparison.mask) if tokens[inner].word == "than")
                    yield ComparisonPhrase(comparison.mask & make_span_mask(0, than_index + 1), (), comparison.degree)
                break


def _parse_operand(tokens: Tokens, index: int) -> QuantityPhrase | None:
    is_start_bound = get_word(tokens, index - 1) in ("since", "before")
    while get_word(tokens, index) in ("the", "year", *(("start", "beginning", "of") if is_start_bound else ())):
        index += 1
    return parse_quantity(tokens, index)


def _is_temporal(quantity: QuantityPhrase) -> bool | None:
    return True if quantity.is_date else None if quantity.may_be_year else False


def _parse_range(tokens: Tokens, index: int) -> ComparisonPhrase | None:
    low = _parse_operand(tokens, index + 1) if tokens[index].word in ("between", "from") else None
    is_range = low and get_word(tokens, low.unit_end) in ("and", "to", "through")
    high = _parse_operand(tokens, low.unit_end + 1) if low and is_range else None
    if not low or not high:
        return None
    bounds: tuple[tuple[Operator, str], ...] = ((">=", low.text), ("<=", high.until or high.text))
    if not low.units:
        low = replace(low, units=high.units)
    # `between 100 and 44 BC`
    if high.is_date and high.text.startswith("-") and low.text.isdecimal() and not low.is_date:
        bounds = ((">=", f"-{low.text}"), bounds[1])
    return ComparisonPhrase(
        make_span_mask(index, high.end), bounds, is_temporal=_is_temporal(high), quantities=(low, high)
    )


def _parse_bound(tokens: Tokens, index: int) -> ComparisonPhrase | None:
    for length in (3, 2, 1):
        phrase = [token.word for token in tokens[index : index + length]]
        if len(phrase) < length or (operator := cast(Operator | None, words.BOUNDS.get(" ".join(phrase)))) is None:
            continue
        is_temporal_phrase = not words.TIME_BOUNDS.isdisjoint(phrase)
        if quantity := _parse_operand(tokens, index + length):
            value = quantity.until if quantity.until and operator in (">", "<=") else quantity.text
            mask, is_temporal = make_span_mask(index, quantity.end), is_temporal_phrase or quantity.is_date
            return ComparisonPhrase(
                mask, ((operator, value),), None, is_temporal, lacks_year=quantity.lacks_year, quantities=(quantity,)
            )
        mask = make_span_mask(index, index + length)
        degree = Degree(mask, None, operator.startswith(">"))
        if average := _find_average_token(tokens, index + length):
            return ComparisonPhrase(mask | average, (), degree, compares_to_average=True)
        is_phrasal_verb = phrase[0] == "after" and index and tokens[index - 1].lemma in words.VERBS_WITH_AFTER
        if phrase[0] in ("before", "after", "above", "below") and not is_phrasal_verb:
            return ComparisonPhrase(mask, (), degree, is_temporal=is_temporal_phrase)
    return None


def _find_average_token(tokens: Tokens, index: int) -> int:
    index += get_word(tokens, index) == "the"
    return 1 << index if get_word(tokens, index) in words.AVERAGE_WORDS else 0


def _parse_comparative(tokens: Tokens, index: int) -> ComparisonPhrase | None:
    than_index = next((later for later in range(index + 1, index + 6) if get_word(tokens, later) == "than"), None)
    degree = _parse_degree(tokens, index, "er") if than_index else None
    if (
        than_index is None
        or degree is None
        or any(_parse_degree(tokens, inner, "er") for inner in range(than_index - 1, index, -1)[:1])
    ):
        return None
    mask = degree.mask | 1 << than_index
    if quantity := _parse_operand(tokens, than_index + 1):
        bounds: tuple[tuple[Operator, str], ...] = ((">" if degree.is_ascending else "<", quantity.text),)
        is_temporal = _is_temporal(quantity) if degree.adjective else False
        return ComparisonPhrase(
            mask | make_span_mask(than_index, quantity.end), bounds, degree, is_temporal, quantities=(quantity,)
        )
    average = _find_average_token(tokens, than_index + 1)
    return ComparisonPhrase(mask | average, (), degree, compares_to_average=bool(average))


def _parse_bare_value(tokens: Tokens, index: int) -> ComparisonPhrase | None:
    quantity = parse_quantity(tokens, index)
    if quantity is None or (tokens[index].word == "one" and get_word(tokens, index + 1) != "or"):
        return None
    mask = make_span_mask(index, quantity.end)
    if quantity.lacks_year:
        return ComparisonPhrase(mask, (("=", quantity.text),), is_temporal=True, lacks_year=True)
    if quantity.until:
        return ComparisonPhrase(mask, ((">=", quantity.text), ("<=", quantity.until)), is_temporal=True)
    is_temporal = _is_temporal(quantity)
    for conjunction in (quantity.end, max(quantity.end + 1, quantity.unit_end)):
        suffix_word = get_word(tokens, conjunction + 1) if get_word(tokens, conjunction) in ("or", "and") else ""
        if suffix_word in words.LOWER_BOUND_SUFFIXES | words.UPPER_BOUND_SUFFIXES:
            bound: tuple[Operator, str] = (">=" if suffix_word in words.LOWER_BOUND_SUFFIXES else "<=", quantity.text)
            mask |= make_span_mask(conjunction, conjunction + 2)
            return ComparisonPhrase(mask, (bound,), is_temporal=is_temporal, quantities=(quantity,))
    return ComparisonPhrase(mask, (("=", quantity.text),), is_temporal=is_temporal, quantities=(quantity,))
