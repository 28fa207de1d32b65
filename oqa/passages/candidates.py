"""Candidate answers from passages, each with a calibrated confidence."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import orjson

from oqa.kbs.connections import Connection
from oqa.kbs.passages.index import PassageIndex
from oqa.kbs.text import name_key
from oqa.logistic import compute_linear_score, compute_probability
from oqa.passages.features import Features, extract_features
from oqa.passages.models import PassageModels
from oqa.passages.questions import PassageQuestion, analyze_question
from oqa.passages.reading import Excerpt, read_passages
from oqa.passages.retrieval import Retrieval, retrieve_passages
from oqa.passages.vetoes import denies_event, is_vetoed

# The coefficients of each logistic model, by its name.
type Calibration = Mapping[str, Mapping[str, float]]

CALIBRATION_PATH = Path(__file__).parent / "data" / "calibration.json"
# A policy question gets the sentence if the span is less likely to be right by more than this.
_MAX_SPAN_RISK = 0.12
# In logits.
_MAX_NEIGHBOR_GAP = 1.5
_VETOED_LOGIT = -1.0
_MAX_EXTENDED_LENGTH = 500
_ANAPHOR = re.compile(r"(?:It|They|This|These|That|Otherwise|After that|In that case)\b")


@dataclass(frozen=True)
class PassageAnalysis:
    question: PassageQuestion
    retrieval: Retrieval
    excerpts: list[tuple[Excerpt, Features]]


@dataclass(frozen=True)
class PassageCandidate:
    text: str
    # `span` or `sentence`, which names the model that scored it.
    form: str
    features: Features
    logit: float
    # Best first. Each gives the same answer.
    excerpts: tuple[Excerpt, ...]


@cache
def load_calibration() -> Calibration:
    calibration: Calibration = orjson.loads(CALIBRATION_PATH.read_bytes())
    return calibration


def analyze_passages(
    cursor: Connection, index: PassageIndex, models: PassageModels, text: str, excluded: Collection[int] = ()
) -> PassageAnalysis:
    question = analyze_question(text)
    retrieval = retrieve_passages(cursor, index, models, question.text, excluded)
    excerpts = read_passages(question, retrieval, models)
    features = extract_features(question, retrieval, excerpts, models)
    return PassageAnalysis(question, retrieval, list(zip(excerpts, features, strict=True)))


def list_candidates(analysis: PassageAnalysis, calibration: Calibration) -> list[PassageCandidate]:
    """Best first. Equal answers are merged."""
    sentence_logits = {
        excerpt: compute_linear_score(calibration["sentence"], features) for excerpt, features in analysis.excerpts
    }
    candidates = []
    for excerpt, features in analysis.excerpts:
        span_logit = compute_linear_score(calibration["span"], features)
        if _needs_sentence(analysis.question, excerpt, span_logit, sentence_logits[excerpt]):
            text = excerpt.get_text(_extend_sentence(analysis.question, excerpt, sentence_logits))
            text = "no" if denies_event(analysis.question, excerpt) else text
            features = features | describe_sentence_answer(analysis.question, features)
            logit = compute_linear_score(calibration["sentence"], features)
            candidates.append(PassageCandidate(text, "sentence", features, logit, (excerpt,)))
        else:
            candidates.append(
                PassageCandidate(excerpt.get_text(excerpt.span), "span", features, span_logit, (excerpt,))
            )
    candidates = [
        replace(each, logit=min(each.logit, _VETOED_LOGIT))
        if is_vetoed(analysis.question, each.excerpts[0], each.form)
        else each
        for each in candidates
    ]
    merged: dict[str, PassageCandidate] = {}
    for candidate in sorted(candidates, key=lambda each: -each.logit):
        best = merged.setdefault(key := name_key(candidate.text), candidate)
        if all(each.passage != candidate.excerpts[0].passage for each in best.excerpts):
            merged[key] = replace(best, excerpts=best.excerpts + candidate.excerpts)
    return list(merged.values())


def describe_sentence_answer(question: PassageQuestion, features: Features) -> Features:
    """These are fitted on whole answers, which are right more often than single sentences once they are extended."""
    is_generic = float(question.is_policy or not question.name_terms)
    return {"policy or nameless": is_generic, "policy or nameless × large": is_generic * features["large collection"]}


def _needs_sentence(question: PassageQuestion, excerpt: Excerpt, span_logit: float, sentence_logit: float) -> bool:
    if question.expects_sentence or (question.is_plural and excerpt.sentence.whole_list):
        return True
    return question.is_policy and compute_probability(sentence_logit) - compute_probability(span_logit) > _MAX_SPAN_RISK


def _extend_sentence(question: PassageQuestion, excerpt: Excerpt, logits: Mapping[Excerpt, float]) -> range:
    """Add a neighbouring sentence that is nearly as likely to be the answer, or that a pronoun refers to."""
    text, extent = excerpt.passage.text, excerpt.sentence.context
    if question.asks_for_policy and len(text) <= _MAX_EXTENDED_LENGTH:
        return range(len(text))
    if excerpt.sentence.whole_list:
        return extent
    others = [each for each in logits if each.passage == excerpt.passage and each is not excerpt]
    for other in sorted(others, key=lambda each: -logits[each]):
        neighbor = other.sentence.context
        is_before, is_after = neighbor.stop + 1 == extent.start, extent.stop + 1 == neighbor.start
        is_antecedent = is_before and _ANAPHOR.match(text, extent.start)
        is_close = (is_before or is_after) and logits[excerpt] - logits[other] < _MAX_NEIGHBOR_GAP
        if (is_antecedent or is_close) and len(extent) + len(neighbor) <= _MAX_EXTENDED_LENGTH:
            return range(min(extent.start, neighbor.start), max(extent.stop, neighbor.stop))
    return extent
