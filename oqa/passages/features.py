"""The features from which an excerpt's confidence is estimated."""

import math
import re
from collections.abc import Sequence

from oqa.kbs.passages.terms import extract_terms
from oqa.kbs.text import name_key
from oqa.passages.models import PassageModels
from oqa.passages.questions import PassageQuestion
from oqa.passages.reading import Excerpt
from oqa.passages.retrieval import Retrieval

type Features = dict[str, float]

_NUMBER = (
    r"\d|\b(?:no|none|zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|twenty|thirty|forty"
    r"|fifty|sixty|seventy|eighty|ninety|hundred|thousand|million|billion|dozen|half|third|quarter|once|twice|free"
    r"|several|few|many|most|all|unlimited|every|each|\w+ly)s?\b"
)
_PERIOD = (
    r"\b(?:\w*day|week|fortnight|month|year|hour|minute|decade|centur(?:y|ie)|morning|noon|evening|night|spring|summer"
    r"|autumn|fall|winter|january|february|march|april|may|june|july|august|september|october|november|december)s?\b"
)
_TYPE_PATTERNS = {
    "quantity": re.compile(f"{_NUMBER}|{_PERIOD}", re.IGNORECASE),
    "time": re.compile(rf"{_NUMBER}|{_PERIOD}|\b(?:after|before|during|when|until|since)\b", re.IGNORECASE),
    "person": re.compile(r"[A-Z]"),
    "place": re.compile(r"[A-Z/]"),
}
_CROSSED_FEATURES = ("bias", "relevance", "sentence cosine", "passage coverage", "passage lead", "span logit")
_LARGE_COLLECTION_SIZE = 5000


def extract_features(
    question: PassageQuestion, retrieval: Retrieval, excerpts: Sequence[Excerpt], models: PassageModels
) -> list[Features]:
    rows = [_extract_own_features(question, retrieval, excerpt, models) for excerpt in excerpts]
    for name in ("relevance", "cosine", "sentence relevance", "sentence cosine", "margin"):
        for row in rows:
            rival = max((other[name] for other in rows if other is not row), default=-math.inf)
            row[f"{name} deficit"] = max(rival - row[name], 0.0)
    keys = [name_key(excerpt.get_text(excerpt.span)) for excerpt in excerpts]
    for row, key in zip(rows, keys, strict=True):
        row["agreement"] = sum(
            other["span probability"] * (other["margin"] > 0)
            for other, other_key in zip(rows, keys, strict=True)
            if other is not row and other_key == key
        )
        row |= cross_features(question, row)
    return rows


def cross_features(question: PassageQuestion, row: Features) -> Features:
    """Questions without a name are seldom in the document's words, and a large collection has many near misses."""
    conditions = {"nameless": float(not question.name_terms), "policy": row["policy"], "large": row["large collection"]}
    return {"plural": float(question.is_plural)} | {
        f"{condition} × {name}": weight * row[name]
        for condition, weight in conditions.items()
        for name in _CROSSED_FEATURES
        if weight
    }


def _extract_own_features(
    question: PassageQuestion, retrieval: Retrieval, excerpt: Excerpt, models: PassageModels
) -> Features:
    passage, sentence = excerpt.passage, excerpt.sentence
    context = " ".join(filter(None, map(excerpt.get_text, (sentence.lead, sentence.extent))))
    context = f"{passage.heading}. {context}"
    passage_terms = set(extract_terms(f"{passage.heading} {passage.text}"))
    span = excerpt.get_text(excerpt.span)
    span_terms = set(extract_terms(span))
    total_idf = sum(retrieval.idfs.values()) or 1.0

    def compute_coverage(terms: set[str] | frozenset[str]) -> float:
        return sum(idf for term, idf in retrieval.idfs.items() if term in terms) / total_idf

    def compute_cosine(text: str) -> float:
        return float(models.embed_text(text) @ retrieval.question_vector)

    others = [each.score for each in retrieval.passages if each is not excerpt.ranked]
    pattern = _TYPE_PATTERNS.get(question.expected_type)
    is_typed = question.expected_type in ("quantity", "time")
    is_mismatch = bool(pattern and not pattern.search(span))
    sentence_cosine = compute_cosine(context)
    return {
        "bias": 1.0,
        "relevance": excerpt.ranked.relevance / 5,
        "passage lead": min(max(excerpt.ranked.score - max(others, default=-math.inf), 0.0), 8.0) / 4,
        "cosine": 5 * (excerpt.ranked.cosine or compute_cosine(f"{passage.heading}. {passage.text}")),
        "sentence relevance": models.score_relevance(question.text, context) / 5,
        "sentence cosine": 5 * sentence_cosine,
        "passage coverage": compute_coverage(passage_terms),
        "sentence coverage": compute_coverage(set(extract_terms(context))),
        "unknown terms": compute_coverage(retrieval.unknown_terms),
        "missing name": float(not question.name_terms <= passage_terms),
        "unknown name": float(not question.name_terms.isdisjoint(retrieval.unknown_terms)),
        "margin": min(max(excerpt.margin, -15.0), 15.0) / 5,
        "positive margin": min(max(excerpt.margin, 0.0), 15.0) / 5,
        "span logit": (excerpt.margin + excerpt.null_logit) / 5,
        "span probability": excerpt.span_probability,
        "sentence probability": excerpt.sentence_probability,
        "span length": math.log(len(span.split()) or 1),
        "span repeats question": len(span_terms & retrieval.idfs.keys()) / len(span_terms) if span_terms else 1.0,
        "number match": float(is_typed and not is_mismatch),
        "number mismatch": float(is_typed and is_mismatch),
        "name mismatch": float(not is_typed and is_mismatch),
        "policy": float(question.is_policy),
        "open-ended": float(question.expects_sentence),
        "yes or no": float(question.expected_type == "truth"),
        "large collection": math.log10(max(retrieval.collection_size / _LARGE_COLLECTION_SIZE, 1.0)),
    }
