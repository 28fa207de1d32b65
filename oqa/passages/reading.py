"""Reads the best passages, and proposes sentences, each with its best span."""

from dataclasses import dataclass

import numpy as np

from oqa.kbs.passages.index import StoredPassage
from oqa.passages.models import PassageModels, TokenScores
from oqa.passages.questions import PassageQuestion
from oqa.passages.retrieval import RankedPassage, Retrieval
from oqa.passages.sentences import Sentence, split_sentences

_MAX_READ_COUNT = 3
# A passage is read if its score is within this of the best; or within the second, once a span is decisive.
_MAX_SCORE_GAP, _MAX_SCORE_GAP_IF_DECISIVE = 5.0, 1.5
_DECISIVE_MARGIN = 8.0
_MAX_SPAN_TOKENS = 30
# Of one passage, for a question that expects a span and for one that expects a sentence.
_MAX_SPAN_COUNT, _MAX_SENTENCE_COUNT = 2, 6
_MIN_SENTENCE_PROBABILITY = 0.03


@dataclass(frozen=True)
class Excerpt:
    """A sentence of a passage, with the span in it that the reader prefers."""

    ranked: RankedPassage
    sentence: Sentence
    span: range
    # The span's logit less that for no answer.
    margin: float
    null_logit: float
    # Given that the passage has an answer: that it is this span or overlaps it, and that it is in this sentence.
    span_probability: float
    sentence_probability: float

    @property
    def passage(self) -> StoredPassage:
        return self.ranked.passage

    def get_text(self, extent: range) -> str:
        return self.passage.text[extent.start : extent.stop]


def read_passages(question: PassageQuestion, retrieval: Retrieval, models: PassageModels) -> list[Excerpt]:
    excerpts: list[Excerpt] = []
    for ranked in retrieval.passages[:_MAX_READ_COUNT]:
        is_decided = any(each.margin > _DECISIVE_MARGIN for each in excerpts)
        if retrieval.passages[0].score - ranked.score > (_MAX_SCORE_GAP_IF_DECISIVE if is_decided else _MAX_SCORE_GAP):
            break
        scores = models.score_tokens(question.text, ranked.passage.heading, ranked.passage.text)
        found = sorted(_extract_excerpts(ranked, scores), key=lambda each: -each.sentence_probability)
        if question.expects_sentence or question.is_policy:
            excerpts += found[:_MAX_SENTENCE_COUNT]
        else:
            excerpts += [
                each for each in found[:_MAX_SPAN_COUNT] if each.sentence_probability > _MIN_SENTENCE_PROBABILITY
            ]
    return excerpts


def _extract_excerpts(ranked: RankedPassage, scores: TokenScores) -> list[Excerpt]:
    text = ranked.passage.text
    indexes = np.arange(len(scores.starts))
    lengths = indexes[None, :] - indexes[:, None]
    logits = np.where((lengths >= 0) & (lengths < _MAX_SPAN_TOKENS), scores.starts[:, None] + scores.ends, -np.inf)
    probabilities = np.exp(logits - logits.max())
    probabilities /= probabilities.sum()
    excerpts = []
    for sentence in split_sentences(text):
        first = int(np.searchsorted(scores.offsets[1:], sentence.extent.start, "right"))
        stop = int(np.searchsorted(scores.offsets[:-1], sentence.extent.stop))
        if first >= stop:
            continue
        start, end = (first + each for each in divmod(int(logits[first:stop, first:stop].argmax()), stop - first))
        span = _align_span(text, int(scores.offsets[start]), int(scores.offsets[end + 1]), sentence.extent)
        excerpts.append(
            Excerpt(
                ranked,
                sentence,
                span or sentence.extent,
                margin=float(logits[start, end]),
                null_logit=scores.null_logit,
                span_probability=float(probabilities[start, end]),
                sentence_probability=float(probabilities[first:stop].sum()),
            )
        )
    return excerpts


def _align_span(text: str, start: int, stop: int, sentence: range) -> range:
    """Extend the span to whole words and numbers, and strip the punctuation around it."""

    def is_inside_word(index: int) -> bool:
        before, after = text[max(index - 2, 0) : index].rjust(2), text[index : index + 2].ljust(2)
        is_inside_number = (before[1].isdigit() and after[0] in ".," and after[1].isdigit()) or (
            before[0].isdigit() and before[1] in ".," and after[0].isdigit()
        )
        return is_inside_number or (before[1].isalnum() and after[0].isalnum())

    start, stop = max(start, sentence.start), min(stop, sentence.stop)
    while start < stop and text[start] in " \n,;:":
        start += 1
    while start < stop and text[stop - 1] in " \n,;:." and not (text[stop - 1] == "." == text[max(stop - 3, 0)]):
        stop -= 1
    while start > sentence.start and (is_inside_word(start) or text[start - 1] in "$£€"):
        start -= 1
    while stop < sentence.stop and (is_inside_word(stop) or text[stop] == "%"):
        stop += 1
    if text.count("(", start, stop) > text.count(")", start, stop) and text[stop : stop + 1] == ")":
        stop += 1
    return range(start, stop)
