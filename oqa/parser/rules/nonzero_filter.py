"""The rule for a zero or non-zero amount: `owes money`, `no downtime`, `out of stock`."""

from collections.abc import Iterator

from oqa.index.arrays import is_in_sorted, sort_unique
from oqa.kbs.schema import Kind
from oqa.language import words
from oqa.language.tokens import get_first_index, get_word, make_span_mask
from oqa.linking.alignment import Alignment, align_tokens
from oqa.linking.relation_matcher import MIN_MATCH_SCORE
from oqa.linking.set_expressions import MeasureExpression, MeasureFilter, RelationDomain, SetCombination, SetExpression
from oqa.logic.model import Operator
from oqa.parser.context import SearchContext
from oqa.parser.derivation import Derivation
from oqa.parser.measures import get_numeric_attributes, has_zeros

_NONZERO: tuple[tuple[Operator, str], ...] = (("!=", "0"),)
_POSSESSION_WORDS = words.HAVE | {"with", "in", "any", "got"}


def apply_nonzero_filter(context: SearchContext, parent: Derivation) -> Iterator[Derivation]:
    if parent.is_literal or parent.is_ranked or parent.is_boolean or parent.denotation.are_values:
        return
    covered_tokens = parent.covered_tokens
    for relation, edges in get_numeric_attributes(context, parent.denotation).items():
        if edges.kind != Kind.NUMBER or relation.is_external or not has_zeros(edges):
            continue
        sources, _, values = edges.pairs
        is_nonzero = is_in_sorted(parent.denotation.ids, sort_unique(sources[values != 0]))
        for alignment in align_tokens(context.matcher, relation, ~covered_tokens, covered_tokens):
            negation = _find_negation(context, parent, alignment)
            if alignment.score < MIN_MATCH_SCORE or not (negation or _is_possessed(context, alignment)):
                continue
            measure = MeasureExpression(relation)
            expression: SetExpression = MeasureFilter(parent.expression, measure, _NONZERO)
            if negation:
                nonzero_subjects = MeasureFilter(RelationDomain(relation), measure, _NONZERO)
                expression = SetCombination(parent.expression, nonzero_subjects, "not")
            dense = alignment.features | context.extract_skip_features(covered_tokens, alignment.mask)
            yield context.extend(
                parent,
                expression,
                alignment.mask | negation,
                dense | {"nonzero_filter": 1.0, "coverage": dense["coverage"] + bool(negation)},
                head_tokens=parent.head_tokens | alignment.mask,
                repeatable_terms=(*parent.repeatable_terms, relation),
                floating_count=0,
            ).restrict(is_nonzero != bool(negation))


def _find_negation(context: SearchContext, parent: Derivation, alignment: Alignment) -> int:
    tokens, start = context.question.tokens, get_first_index(alignment.mask)
    if (get_word(tokens, start - 2), get_word(tokens, start - 1)) == ("out", "of"):
        return make_span_mask(start - 2, start)
    return context.find_negation(parent.covered_tokens, alignment.mask)


def _is_possessed(context: SearchContext, alignment: Alignment) -> bool:
    question = context.question
    if question.superlatives or any(each.bounds and each.is_temporal is not True for each in question.comparisons):
        return False
    preceding_tokens = question.tokens[: get_first_index(alignment.mask)]
    preceding_words = [token.word for token in preceding_tokens if token.word not in ("a", "an", "some")]
    is_main_verb = alignment.mask & question.verbs and not any(token.lemma == "do" for token in question.tokens)
    return bool(is_main_verb) or not _POSSESSION_WORDS.isdisjoint(preceding_words[-1:])
