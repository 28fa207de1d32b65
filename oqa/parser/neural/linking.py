"""Links the words of a question to the names and values of a schema."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from rapidfuzz.distance import Prefix

from oqa.kbs.connections import Connection
from oqa.kbs.text import lemma, plain_texts, stem
from oqa.language.abbreviations import is_abbreviation_of, is_word
from oqa.language.words import FUNCTION_WORDS
from oqa.parser.neural.grammar import ColumnRef
from oqa.parser.neural.schema import ColumnSchema, Schema, list_spellings, search_values

MAX_PHRASE_WORD_COUNT = 8

_WORD = re.compile(r"\d+(?:[,.:]\d+)*[^\W_]*|[^\W_]+|[<>!]=|\S")
# The parts of `Amy's`, `I'd` and `doesn't` that are no names.
_CLITIC = re.compile(r"(?i)(?<=\w['\u2019])(?:s|d|m|t)\b|\b\w+n(?=['\u2019]t\b)")
_HEADER_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]+|[%#$€£?/]")
_SHORT_WORDS = frozenset({"id", "no", "of", "per", "qty", "num", "amt", "avg", "max", "min", "pct", "to", "in", "is"})
_MIN_COMPOUND_LENGTH = 6
_MIN_PREFIX_LENGTH = 4
_MAX_CANDIDATES_PER_COLUMN = 300
_MAX_MATCHES_PER_COLUMN = 4


class MatchType(IntEnum):
    EXACT = 0
    PARTIAL = 1
    # An abbreviation, or a word with the same beginning: `Canadian` for `Canada`.
    SIMILAR = 2


class Word(NamedTuple):
    text: str
    start: int
    plain: str
    stem: str
    is_content: bool

    @property
    def end(self) -> int:
        return self.start + len(self.text)


@dataclass(frozen=True)
class ValueMatch:
    column: ColumnRef
    text: str
    type: MatchType
    word_indexes: tuple[int, ...]
    # Of the value's words.
    coverage: float


def split_words(question: str) -> list[Word]:
    matches = list(_WORD.finditer(question))
    plains = plain_texts([match[0] for match in matches])
    clitic_starts = {match.start() for match in _CLITIC.finditer(question)}
    return [
        Word(
            match[0],
            match.start(),
            plain,
            stem(plain),
            match[0][0].isalnum() and plain not in FUNCTION_WORDS and match.start() not in clitic_starts,
        )
        for match, plain in zip(matches, plains, strict=True)
    ]


@lru_cache(maxsize=1 << 14)
def split_name(name: str) -> tuple[str, ...]:
    """`UNITSSHIPPED`, `unitsShipped` and `units_shipped` have the same words."""
    return tuple(part for word in _HEADER_WORD.findall(name) for part in _split_compound(word.lower()))


def _split_compound(word: str) -> Sequence[str]:
    if len(word) < _MIN_COMPOUND_LENGTH or not word.isalpha() or is_word(word):
        return [word]
    # By prefix length: its split into the fewest dictionary words.
    splits: dict[int, list[str]] = {0: []}
    for end in range(2, min(len(word), 40) + 1):
        options = [
            [*parts, part]
            for start, parts in splits.items()
            if (part := word[start:end]) in _SHORT_WORDS or is_word(part)
        ]
        if options:
            splits[end] = min(options, key=lambda parts: (len(parts), -min(map(len, parts))))
    return splits.get(len(word), [word])


@lru_cache(maxsize=1 << 10)
def match_name(words: tuple[Word, ...], name: str) -> dict[int, MatchType]:
    """The words that mention a header or a table name, by index."""
    parts = split_name(name)
    stems, compact = [stem(part) for part in parts], "".join(parts)
    bare_stems = [stem(part) for part in split_name(re.sub(r"\s*[(\[].*|\?$", "", name))]
    # `Q1` and `CO2` are one word of a question, and two of a name.
    pairs = set(map("".join, pairwise(parts)))
    initials = "".join(word.plain[:1] or " " for word in words)
    matches = {}
    for index, word in enumerate(words):
        if word.is_content and (word.stem in stems or (word.plain in pairs and not word.plain.isdecimal())):
            matches[index] = MatchType.PARTIAL
        elif word.is_content and any(_is_variant(word.plain, part) for part in parts):
            matches[index] = MatchType.SIMILAR
    if 2 < len(compact) <= 4 and not is_word(compact) and (start := initials.find(compact)) >= 0:
        matches |= dict.fromkeys(range(start, start + len(compact)), MatchType.SIMILAR)
    indexes = [index for index, word in enumerate(words) if word.plain]
    for start in range(len(indexes)):
        if indexes[start] not in matches and not compact.startswith(words[indexes[start]].plain):
            continue
        for end in range(start + 1, min(start + len(parts) + 2, len(indexes)) + 1):
            phrase = [words[index] for index in indexes[start:end]]
            is_equal = [word.stem for word in phrase] in (stems, bare_stems)
            if (is_equal or "".join(word.plain for word in phrase) == compact) and any(w.is_content for w in phrase):
                matches |= dict.fromkeys(indexes[start:end], MatchType.EXACT)
    return matches


@lru_cache(maxsize=1 << 16)
def _is_variant(word: str, part: str) -> bool:
    if word[0] != part[0] or not part.isalpha():
        return False
    is_abbreviation = not is_word(part) and (is_abbreviation_of(part, word) or is_abbreviation_of(part, lemma(word)))
    return is_abbreviation or _share_prefix(word, part)


def _share_prefix(word: str, other: str) -> bool:
    length = Prefix.similarity(word, other)
    return word.isalpha() and length >= _MIN_PREFIX_LENGTH and length >= min(len(word), len(other)) - 2


def link_values(
    question: str, words: Sequence[Word], schema: Schema, cursor: Connection | None = None
) -> list[ValueMatch]:
    """The best matches of each text column. Without `cursor`, only held values are searched."""
    terms = [(index, part) for index, word in enumerate(words) for part in word.plain.split()]
    prefixes = {part[:_MIN_PREFIX_LENGTH] + r"\b" * (len(part) < _MIN_PREFIX_LENGTH) for _, part in terms} | {
        rf"{part[:-1]}\b" for _, part in terms if len(part) == _MIN_PREFIX_LENGTH and part.endswith("s")
    }
    prefixes -= {word[:_MIN_PREFIX_LENGTH] + r"\b" for word in FUNCTION_WORDS if len(word) < _MIN_PREFIX_LENGTH}
    # A function word is a value only on its own: `A`, `US`, `IT`.
    whole_values = "|".join(re.escape(part) for _, part in terms)
    escaped = "|".join(sorted(re.sub(r"([+.#])", r"\\\1", prefix) for prefix in prefixes)) or "(?!)"
    pattern = re.compile(rf"(?m)\b(?:{escaped})|^(?:{whole_values or '(?!)'})$")
    matches = []
    for column in schema.list_columns():
        if not column.is_text:
            continue
        candidates = dict(_find_candidates(column, pattern))
        if cursor and not column.is_complete:
            table, phrases = schema.tables[column.reference.table].stored, _list_phrases(question, words)
            found = search_values(cursor, table, column.reference.column, phrases)
            candidates |= zip(found, plain_texts(found), strict=True)
        scored = [
            _match_value(column.reference, text, spelling, words, terms)
            for text, plain in candidates.items()
            for spelling in list_spellings(text, plain)
        ]
        ranked = sorted(filter(None, scored), key=lambda match: (match.type, -len(match.word_indexes), -match.coverage))
        matches += _drop_dominated(ranked)[:_MAX_MATCHES_PER_COLUMN]
    return matches


def _list_phrases(question: str, words: Sequence[Word]) -> list[str]:
    return [
        question[first.start : last.end].lower()
        for start, first in enumerate(words)
        for last in words[start : start + MAX_PHRASE_WORD_COUNT]
    ]


def _find_candidates(column: ColumnSchema, pattern: re.Pattern[str]) -> Iterator[tuple[str, str]]:
    """The values with the most words that begin like a word of the question."""
    text, line, offset = column.search_text, 0, 0
    hit_counts: dict[int, int] = {}
    for hit in pattern.finditer(text):
        line += text.count("\n", offset, hit.start())
        offset = hit.start()
        hit_counts[line] = hit_counts.get(line, 0) + 1
    plains = column.plain_values
    lines = sorted(hit_counts, key=lambda line: -hit_counts[line] / (plains[line].count(" ") + 1))
    return ((column.values[line], plains[line]) for line in lines[:_MAX_CANDIDATES_PER_COLUMN])


def _match_value(
    column: ColumnRef, text: str, plain: str, words: Sequence[Word], terms: Sequence[tuple[int, str]]
) -> ValueMatch | None:
    parts = plain.split()
    singulars = [_remove_plural(part) for part in parts]
    question_singulars = [_remove_plural(part) for _, part in terms]
    for start in (index for index, singular in enumerate(question_singulars) if singular == singulars[0]):
        if question_singulars[start : start + len(parts)] == singulars:
            indexes = tuple(dict.fromkeys(index for index, _ in terms[start : start + len(parts)]))
            if any(words[index].is_content or (index and words[index].text[0].isupper()) for index in indexes):
                return ValueMatch(column, text, MatchType.EXACT, indexes, 1)
    content = [(index, part) for index, part in terms if words[index].is_content]
    same = {index: part for index, part in content if _remove_plural(part) in singulars}
    similar = {index: part for index, part in content if any(_share_prefix(part, other) for other in parts)}
    if not (matched := same or similar):
        return None
    coverage = min(1, len(set((same | similar).values())) / len(parts))
    return ValueMatch(column, text, MatchType.PARTIAL if same else MatchType.SIMILAR, tuple(matched), coverage)


@lru_cache(maxsize=1 << 16)
def _remove_plural(word: str) -> str:
    return word if len(word) < _MIN_PREFIX_LENGTH or not word.endswith("s") else re.sub("(?<!s)s$", "", lemma(word))


def _drop_dominated(ranked: list[ValueMatch]) -> list[ValueMatch]:
    """An exact name shuts out the values that only share some of its words."""
    kept: list[ValueMatch] = []
    for match in ranked:
        better = (set(other.word_indexes) for other in kept if other.type == MatchType.EXACT)
        is_dominated = match.type != MatchType.EXACT and any(indexes >= set(match.word_indexes) for indexes in better)
        if not is_dominated and all(other.text != match.text for other in kept):
            kept.append(match)
    return kept
