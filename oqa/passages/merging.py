"""Ranks the candidates from passages together with the result of a query."""

import calendar
import math
import re
from dataclasses import dataclass
from typing import Literal

from oqa.kbs.text import ARTICLES, name_key, plain
from oqa.logistic import compute_linear_score, compute_log_odds, compute_probability
from oqa.passages.candidates import Calibration, PassageAnalysis, PassageCandidate
from oqa.passages.features import Features

# `document` is a table in a document, or triples that were extracted from one.
type QueryOrigin = Literal["graph", "table", "document"]

_ISO_DATE = re.compile(r"(\d{4})-(0[1-9]|1[0-2])(?:-0?(\d\d?))?")
_DIGIT_GROUP_MARK = re.compile(r"(?<=\d),(?=\d{3})")
# A list of entities may be complete where a span is one item, so the span must be more confident by this much.
_LIST_PREFERENCE = 0.3
_MAX_COMPARED_ANSWERS = 50


@dataclass(frozen=True)
class QueryCandidate:
    texts: list[str]
    confidence: float
    origin: QueryOrigin
    # The sentences from which its evidence was extracted.
    contexts: tuple[str, ...] = ()


@dataclass(frozen=True)
class MergedCandidate:
    """The query's result, a passage's answer, or both if they are equal."""

    is_query: bool
    passage: PassageCandidate | None
    # Of the candidate's own source. `features` adjust it for what the other source says, and vanish if that is nothing.
    base_logit: float
    features: Features
    confidence: float


def merge_candidates(
    analysis: PassageAnalysis, passages: list[PassageCandidate], query: QueryCandidate | None, calibration: Calibration
) -> list[MergedCandidate]:
    """Best first."""

    def create_candidate(
        is_query: bool, passage: PassageCandidate | None, base_logit: float, features: Features
    ) -> MergedCandidate:
        confidence = compute_probability(base_logit + compute_linear_score(calibration["merged"], features))
        return MergedCandidate(is_query, passage, base_logit, features, confidence)

    if query is None:
        return [create_candidate(False, each, each.logit, {}) for each in passages]
    supporters = [each for each in passages if find_supported_answer(each, query) is not None]
    rivals = [each for each in passages if not any(each is other for other in supporters)]
    logit = compute_log_odds(query.confidence)
    rival_probability = compute_probability(rivals[0].logit) if rivals else 0.0
    features = {f"{query.origin} × rival passage": rival_probability}
    if query.origin == "document":
        features |= {"document": 1.0, "document × open-ended": float(analysis.question.expects_sentence)}
    is_query = True
    supporter = next(iter(supporters), None)
    if supporter and find_supported_answer(supporter, query) == 0:
        # If both come from the documents, the span is preferred for its wording and units.
        is_single_document_answer = query.origin == "document" and len(query.texts) == 1
        is_query = not (is_single_document_answer and supporter.form == "span" and supporter.logit > logit)
        features["supported"] = math.sqrt(compute_probability(min(logit, supporter.logit)))
        logit = max(logit, supporter.logit)
    merged = [create_candidate(is_query, supporter, logit, features)]
    merged += [
        create_candidate(False, each, each.logit, {f"rival {query.origin}": math.sqrt(query.confidence)})
        for each in rivals
    ]
    preference = _LIST_PREFERENCE if len(query.texts) > 1 and query.origin != "document" else 0.0
    return sorted(merged, key=lambda each: -each.confidence - preference * each.is_query)


def find_supported_answer(candidate: PassageCandidate, query: QueryCandidate) -> int | None:
    """Return the index of the first answer that equals the span, or is a longer or shorter name for it.

    A sentence supports the yes or no that was extracted from it.
    """
    if candidate.form == "sentence":
        is_extracted_here = any(context in candidate.text for context in query.contexts)
        return 0 if is_extracted_here and query.texts in (["yes"], ["no"]) else None
    words = _get_words(candidate.text)
    for index, text in enumerate(query.texts[:_MAX_COMPARED_ANSWERS]):
        fewer, more = sorted((words, _get_words(text)), key=len)
        if fewer and fewer <= more and 3 * len(fewer) >= len(more):
            return index
    return None


def _get_words(text: str) -> set[str]:
    if date := _ISO_DATE.fullmatch(text):
        text = f"{date[1]} {calendar.month_name[int(date[2])]} {date[3] or ''}"
    return {name_key(word) for word in plain(_DIGIT_GROUP_MARK.sub("", text)).split() if word not in ARTICLES}
