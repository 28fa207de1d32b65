"""Diagnoses why the grounded search gives no answer."""

from typing import NamedTuple

from oqa.engine.grounded_result import AbstentionCause
from oqa.language.question import Question
from oqa.language.tokens import list_indexes
from oqa.linking.linked_question import merge_masks
from oqa.ranking.confidence import Prediction
from oqa.ranking.semantic_parser import SearchResult
from oqa.ranking.vetoes import asserts_absence, omits_grouping

_MAX_SUGGESTIONS = 6
_MISSING_RELATION_FEATURES = ("uncovered_focus", "uncovered_head", "noun_mismatch", "all_floating")


class Abstention(NamedTuple):
    cause: AbstentionCause
    message: str


def diagnose_no_parse(searches: list[SearchResult], question: Question) -> Abstention:
    """For a question with no complete derivation."""
    mentions = [mention for search in searches for mention in search.context.linked.entity_mentions]
    unlinked_names = _find_name_tokens(question) & ~merge_masks(mentions)
    if unlinked_names or not mentions:
        content_words = _find_content_words(question)
        mask = unlinked_names or content_words & ~question.verbs or content_words
        return _describe_missing_entity(searches, question, mask)
    name = mentions[0].literal.entities[0].name
    return Abstention("missing_relation", f'No such relation: nothing that is known about "{name}" fits the question.')


def diagnose_rejection(prediction: Prediction, min_confidence: float) -> Abstention:
    """For a best derivation whose confidence is below `min_confidence`."""
    context, best = prediction.search.context, prediction.merged.best
    question, topic_tokens, uncovered_tokens = context.question, best.child.topic_tokens, best.uncovered_tokens
    if omits_grouping(context, best):
        message = "The question asks for one figure for each group: ask about one group, or use `oqa query`."
        return Abstention("unsupported_grouping", message)
    if name_tokens := _find_name_tokens(question) & uncovered_tokens:
        name_tokens |= topic_tokens if prediction.features.get("name_truncated") else 0
        return _describe_missing_entity([prediction.search], question, name_tokens)
    mask = (
        uncovered_tokens or question.focus & ~topic_tokens or _find_content_words(question) & ~best.child.covered_tokens
    )
    if mask and any(map(prediction.features.get, _MISSING_RELATION_FEATURES)):
        return _describe_missing_relation(prediction, question.quote_tokens(mask))
    if asserts_absence(context, best):
        return Abstention("missing_relation", "No such relation: no loaded fact matches, and the source is incomplete.")
    detail = f' It does not explain "{question.quote_tokens(uncovered_tokens)}".' if uncovered_tokens else ""
    return Abstention("low_confidence", describe_low_confidence(prediction.confidence, min_confidence) + detail)


def describe_low_confidence(confidence: float, min_confidence: float) -> str:
    rounded_down = int(100 * confidence) / 100
    return f"Low confidence: the best reading has {rounded_down:.2f}, and {min_confidence:g} is needed."


def _find_name_tokens(question: Question) -> int:
    bounds = merge_masks(each for each in question.comparisons if each.bounds and not each.is_bare_value)
    return question.name_like & _find_content_words(question) & ~bounds


def _find_content_words(question: Question) -> int:
    return sum(1 << index for index, token in enumerate(question.tokens) if token.weight == 1)


def _describe_missing_relation(prediction: Prediction, phrase: str) -> Abstention:
    topic, children = prediction.merged.best.child.topic, (root.child for root in prediction.search.derivations)
    relations = list(dict.fromkeys(child.path[-1].words for child in children if child.path and not child.is_empty))
    subject = f' for "{topic.literal.entities[0].name}"' if topic and topic.mask else ""
    message = f'No such relation: nothing like "{phrase}" is known{subject}.'
    return Abstention("missing_relation", message + _format_suggestions(relations[:_MAX_SUGGESTIONS]))


def _describe_missing_entity(searches: list[SearchResult], question: Question, mask: int) -> Abstention:
    if not mask:
        return Abstention("missing_entity", "No such entity: the question names nothing to look up.")
    # The open-world search comes first, and its linker sees the names of all sources.
    linkers = [search.context.linked.entity_linker for search in searches]
    names = linkers[0].suggest_names(list(list_indexes(mask)), _MAX_SUGGESTIONS) if linkers else []
    message = f'No such entity: nothing that fits the question is named "{question.quote_tokens(mask)}".'
    return Abstention("missing_entity", message + _format_suggestions(names))


def _format_suggestions(names: list[str]) -> str:
    return f" Nearest: {', '.join(names)}." if names else ""
