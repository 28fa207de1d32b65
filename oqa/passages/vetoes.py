"""Sentences that match a question but do not assert its answer. The reader often overlooks this."""

import re
from collections import Counter

from oqa.kbs.passages.terms import extract_terms
from oqa.passages.questions import PassageQuestion
from oqa.passages.reading import Excerpt
from oqa.passages.sentences import split_sentences

_NEGATION = re.compile(r"(?i)\b(?:not|never|no|neither|nor|cannot)\b|n['’]t\b")
_NEGATED_WORD = re.compile(r"(?:\b(?:not|never|neither|nor)|n['’]t) (?:(?:be|been|ever|yet) )?(?=([a-z]+))")
_REPORT = re.compile(r"\b(?:(?:said|claim(?:s|ed)|allege[sd]|rumou?r(?:s|ed)?) that|allegedly|supposedly|reportedly)\b")
_ASKS_ABOUT_REPORT = re.compile(r"(?i)\b(?:sa(?:y|id)|claim|alleg|rumou?r|suppos|report|accord|think|believ|stat|argu)")


def is_vetoed(question: PassageQuestion, excerpt: Excerpt, form: str) -> bool:
    """A whole sentence keeps its own negation and attribution, but must not pass a claim off as a yes."""
    sentence = excerpt.get_text(excerpt.sentence.extent)
    if form == "span":
        return _is_denied_in_passage(question, excerpt) or _is_only_reported(question, sentence)
    return question.expected_type == "truth" and not question.is_policy and _is_only_reported(question, sentence)


def denies_event(question: PassageQuestion, excerpt: Excerpt) -> bool:
    """Whether the sentence has every term of a question that starts with `did`, and negates one of them."""
    sentence = excerpt.get_text(excerpt.sentence.extent)
    is_covered = set(extract_terms(question.text)) <= set(extract_terms(sentence))
    return question.text.lower().startswith("did ") and is_covered and _is_negated(question, sentence)


def _is_denied_in_passage(question: PassageQuestion, excerpt: Excerpt) -> bool:
    """Whether the excerpt's sentence is a denial, or another is that has more of the question's terms."""
    terms, own = set(extract_terms(question.text)), excerpt.get_text(excerpt.sentence.extent)
    own_terms = terms.intersection(extract_terms(own))
    sentences = (excerpt.get_text(each.extent) for each in split_sentences(excerpt.passage.text))
    return any(
        _is_negated(question, sentence)
        for sentence in sentences
        if sentence == own or own_terms < terms.intersection(extract_terms(sentence)) == terms
    )


def _is_negated(question: PassageQuestion, sentence: str) -> bool:
    """Whether a word of an affirmative question occurs in `sentence` only after a negation."""
    if _NEGATION.search(question.text):
        return False
    negated = Counter(extract_terms(" ".join(_NEGATED_WORD.findall(sentence))))
    counts = Counter(extract_terms(sentence))
    return any(negated[term] == counts[term] > 0 for term in extract_terms(question.text))


def _is_only_reported(question: PassageQuestion, sentence: str) -> bool:
    """Whether the question's words match the claim, and neither the speaker nor the act of claiming."""
    if _ASKS_ABOUT_REPORT.search(question.text) or not (report := _REPORT.search(sentence)):
        return False
    terms = set(extract_terms(question.text))
    is_speaker_named = report[0].endswith("that") and not terms.isdisjoint(extract_terms(sentence[: report.start()]))
    return not is_speaker_named and not terms.isdisjoint(extract_terms(sentence[report.end() :]))
