"""Builds the output of `--explain` for the grounded search: each stage's result and each feature's contribution."""

from collections.abc import Iterator

from oqa.language.question import Question
from oqa.language.tokens import get_first_index, get_last_index
from oqa.logic.printing import format_query
from oqa.ranking.confidence import Prediction
from oqa.result_data import Explanation, FeatureContribution
from oqa.weights import sum_features

_MAX_ITEMS_PER_STAGE = 3


def explain_prediction(prediction: Prediction, sql: str) -> Explanation:
    weights, best = prediction.search.context.weights, prediction.merged.best
    contributions = [
        FeatureContribution(name, float(value), weight)
        for name, value in sum_features(best.features).items()
        if (weight := weights.get_weight(name))
    ]
    contributions.sort(key=lambda contribution: -abs(contribution.points))
    return Explanation(tuple(_describe_stages(prediction)), sql, best.score, tuple(contributions))


def _describe_stages(prediction: Prediction) -> Iterator[tuple[str, str]]:
    context, merged, best = prediction.search.context, prediction.merged, prediction.merged.best
    question, mined_rules, topic = context.question, context.matcher.mined_rules, best.child.topic
    if topic and topic.mask:
        slot = get_first_index(topic.mask), get_last_index(topic.mask) + 1
        for paraphrase in mined_rules.get_paraphrases(slot)[:_MAX_ITEMS_PER_STAGE]:
            yield "paraphrase", f"{paraphrase.template} ⇄ {paraphrase.target} ({paraphrase.score:.2f})"
    yield "parse", _describe_question(question)
    if topic and topic.mask:
        names = ", ".join(entity.name for entity in topic.literal.entities[:_MAX_ITEMS_PER_STAGE])
        mention_count = len(context.linked.entity_mentions)
        yield "link", f'"{question.quote_tokens(topic.mask)}" is {names}; names considered: {mention_count}'
    for relation in best.child.path:
        for match in mined_rules.rewrite_matches.get(relation.key, [])[:_MAX_ITEMS_PER_STAGE]:
            yield "rewrite", f"{match.phrase} → {'^' * match.inverted}{relation.key} ({match.confidence:.2f})"
    yield "ground", format_query(best.build_form())
    if best.uncovered_tokens:
        yield "ground", f"unexplained: {question.quote_tokens(best.uncovered_tokens)}"
    derivation_count = len(prediction.search.derivations)
    yield "score", f"{derivation_count} readings of {context.profile.world} sources; margin {merged.margin:.2f}"
    yield "merge", f"readings with these answers hold {merged.probability:.0%} of the probability"


def _describe_question(question: Question) -> str:
    masks_by_role = {
        "focus": [question.focus],
        "count": [question.count_tokens],
        "sum": [question.sum_tokens],
        "average": [question.average_tokens],
        "negation": [question.negations],
        "superlative": [superlative.mask for superlative in question.superlatives],
        "comparison": [comparison.mask for comparison in question.comparisons],
    }
    parts = [
        f'{role} "{question.quote_tokens(mask)}"' for role, masks in masks_by_role.items() for mask in masks if mask
    ]
    return "; ".join([f"asks for a {question.expected_type}", *parts])
