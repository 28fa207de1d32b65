"""Which words of an unanswered question match nothing, and the nearest names."""

import re
from dataclasses import replace

from oqa.discovery.vocabulary import StoreVocabulary
from oqa.kbs.text import plain
from oqa.language import words as english
from oqa.result_data import Suggestion
from oqa.results import Result
from oqa.similarity.encoder import Encoder

MAX_PHRASE_COUNT = 3
MAX_SUGGESTION_COUNT = 3

_WORD = re.compile(r"[^\W_]+")
_OPERATOR_WORDS = frozenset().union(
    english.FUNCTION_WORDS,
    english.LIGHT_WORDS,
    english.NEGATIONS,
    english.SUM_WORDS,
    english.AVERAGE_WORDS,
    english.FREQUENCY_WORDS,
    english.TIME_NOUNS,
    english.TIME_BOUNDS,
    english.PEOPLE_NOUNS,
    english.KIND_WORDS,
    english.EXCLUSION_WORDS,
    english.SHARING_WORDS,
    english.NUMBER_WORDS,
    english.ORDINALS,
    english.MULTIPLIERS,
    english.MONTHS,
    english.IRREGULAR_SUPERLATIVES,
    english.IRREGULAR_COMPARATIVES,
    ("median", "percent", "percentage", "ratio", "difference", "week", "quarter", "more", "less", "many", "much", "s"),
)


def add_suggestions(result: Result, vocabulary: StoreVocabulary, encoder: Encoder) -> Result:
    question = result.question
    words = [word for word in _WORD.finditer(question) if _must_match_name(word[0])]
    unmatched = set(vocabulary.find_unmatched_words([word[0] for word in words]))
    spans: list[tuple[int, int]] = []
    for word in (word for word in words if word[0] in unmatched):
        # Adjacent capitalized words are one name.
        is_continuation = spans and question[spans[-1][1] : word.start()] == " "
        start = spans.pop()[0] if is_continuation and question[spans[-1][0]].isupper() and word[0].istitle() else None
        spans.append((word.start() if start is None else start, word.end()))
    phrases = dict.fromkeys(question[start:end] for start, end in spans[:MAX_PHRASE_COUNT])
    suggestions = (
        Suggestion(question[start:end], each.name, each.kind, _substitute_name(question, start, end, each.name))
        for start, end in spans[:MAX_PHRASE_COUNT]
        for each in vocabulary.find_nearest_names(question[start:end], MAX_SUGGESTION_COUNT, encoder)
    )
    return replace(result, unmatched_words=tuple(phrases), suggestions=tuple(suggestions))


def _must_match_name(word: str) -> bool:
    key = plain(word)
    is_graded = any(key.endswith(ending) and english.find_base_adjective(key, ending) for ending in ("er", "est"))
    return bool(key) and not (word[0].isdigit() or key in _OPERATOR_WORDS or is_graded)


def _substitute_name(question: str, start: int, end: int, name: str) -> str:
    """The name also replaces its own words on either side: `Karin Dufresne` becomes `Karim Dufresne`."""
    parts = "|".join(map(re.escape, name.split()))
    before = re.sub(rf"(?i)\b(?:(?:{parts}) )+$", "", question[:start])
    return before + name + re.sub(rf"(?i)^(?: (?:{parts})\b)+", "", question[end:])
