"""Generates the spans of a question that may be names, and looks them up in the name index."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import compress
from string import ascii_lowercase
from typing import Literal

import numpy as np

from oqa.index.arrays import Array, Rows, is_in_sorted, select_rows, sort_unique
from oqa.index.graph import FactGraph
from oqa.kbs.text import ARTICLES, exact_hash, fold_plain_texts, text_hash
from oqa.language.question import Question
from oqa.language.tokens import Token, get_first_index, get_word, make_span_mask
from oqa.language.words import POSSESSIVE

NameMatchType = Literal["whole", "derived", "partial", "corrected"]

MAX_NAME_TOKENS = 16
_MIN_CORRECTED_LETTERS = 5
# Suffixes of demonyms, each with the possible suffixes of the place name.
_DEMONYM_SUFFIXES = {
    "ese": ("", "a", "al"),
    "ian": ("", "a", "y", "e", "o"),
    "an": ("", "o", "y", "e"),
    "n": ("",),
    "ish": ("", "ey", "en", "and", "land"),
    "i": ("",),
}
# The backspace marks a clitic that attaches to the previous token.
_CLITIC_TEXTS = {POSSESSIVE: "\bs", "n't": "\bnt", "'m": "\bm", "'d": "\bd", "'": "\b"}


@dataclass(frozen=True, slots=True)
class NameSpan:
    """`tokens[start:end]`, to be looked up as the normalized `text`."""

    start: int
    end: int
    text: str
    match_type: NameMatchType = "whole"

    @property
    def mask(self) -> int:
        return make_span_mask(self.start, self.end)


# A span with its rows of the `names` table.
NameMatch = tuple[NameSpan, Rows]


def _join_words(tokens: tuple[Token, ...]) -> str:
    words = (_CLITIC_TEXTS.get(token.text.lower().replace("’", "'"), token.word) for token in tokens)
    return " ".join(words).replace(" \b", "")


def generate_name_spans(question: Question) -> Iterator[NameSpan]:
    tokens = question.tokens
    for start, token in enumerate(tokens):
        if token.word == POSSESSIVE:
            continue
        for end in range(start + 1, min(start + MAX_NAME_TOKENS, len(tokens)) + 1):
            span = tokens[start:end]
            has_content = any(each.weight == 1 or each.is_capitalized for each in span)
            # A function word after an article is a name: `the Who`.
            if has_content or len(span) > 2 or (len(span) == 1 and get_word(tokens, start - 1) == "the"):
                yield NameSpan(start, end, _join_words(span))
            # Skip a middle name.
            if len(span) == 3 and all(each.weight == 1 and not each.in_dictionary for each in span[1:]):
                yield NameSpan(start, end, _join_words(span[::2]), "derived")
        yield from (NameSpan(start, start + 1, form, "derived") for form in _derive_word_forms(token))
    for comparison in question.comparisons:
        if comparison.is_bare_value and not comparison.lacks_year:
            start, end = get_first_index(comparison.mask), comparison.mask.bit_length()
            if (text := comparison.bounds[0][1].replace("-", " ").strip()) != _join_words(tokens[start:end]):
                yield NameSpan(start, end, text)


def _derive_word_forms(token: Token) -> list[str]:
    if token.weight < 1 or len(token.word) < 4:
        return []
    word = token.word.removesuffix("s") if token.word.endswith(("ans", "is")) else token.word
    forms = {
        word.removesuffix(suffix) + replacement
        for suffix, replacements in _DEMONYM_SUFFIXES.items()
        for replacement in replacements
        if word.endswith(suffix) and len(word) > len(suffix) + 2
    }
    if token.in_dictionary and not token.is_capitalized:
        root = token.lemma.removesuffix("e")
        forms |= {token.lemma, root + "ed", root + "ing"} - {token.word.removesuffix("s")}
    return sorted(forms - {token.word})


def generate_corrected_spans(
    graph: FactGraph, question: Question, token_index: int, allows_single_word: bool
) -> Iterator[NameSpan]:
    """Yield spans of up to three tokens, with one edit in the token at `token_index`. Digits are never edited."""
    tokens = question.tokens
    word = tokens[token_index].word
    spans = [
        (start, end)
        for start in range(max(0, token_index - 2), token_index + 1)
        for end in range(token_index + 1, min(start + 3, len(tokens)) + 1)
        if tokens[start].weight == tokens[end - 1].weight == 1
        and sum(len(token.word) for token in tokens[start:end]) >= _MIN_CORRECTED_LETTERS
        and (allows_single_word or end - start > 1)
    ]
    if not word.isalpha() or not spans:
        return
    edits = _list_single_edits(word)
    keys = _hash_name_keys(edits)
    filter_edits = cache(lambda table: list(compress(edits, table.may_contain(keys).tolist())))
    for start, end in spans:
        prefix, suffix = _join_words(tokens[start:token_index]), _join_words(tokens[token_index + 1 : end])
        for edit in filter_edits(graph.index.words if end - start > 1 else graph.index.names):
            yield NameSpan(start, end, f"{prefix} {edit} {suffix}".strip(), "corrected")


def _list_single_edits(word: str) -> list[str]:
    splits = [(word[:index], word[index:]) for index in range(len(word) + 1)]
    edits = {left + right[1:] for left, right in splits} | {left + right[1::-1] + right[2:] for left, right in splits}
    edits |= {left + letter + right[skip:] for left, right in splits for letter in ascii_lowercase for skip in (0, 1)}
    return sorted(edits)


def _hash_name_keys(texts: list[str]) -> Array:
    return np.array([text_hash(key) for key in fold_plain_texts(texts)], np.int64)


def look_up_names(graph: FactGraph, spans: list[NameSpan]) -> Iterator[NameMatch]:
    """Each row gains the column `is_exact`, which is false if the name matches only after folding."""
    names, keys = graph.index.names, _hash_name_keys([span.text for span in spans])
    rows = graph.get_rows(names, sort_unique(keys[names.may_contain(keys)]))
    starts, ends = rows["key"].searchsorted(keys, "left"), rows["key"].searchsorted(keys, "right")
    for index in np.flatnonzero(ends > starts).tolist():
        span, span_rows = spans[index], select_rows(rows, slice(starts[index], ends[index]))
        span_rows["is_exact"] = span_rows["exact"] == exact_hash(span.text)
        # A span includes a leading article only if the name has it.
        if span.text.partition(" ")[0] in ARTICLES or span.match_type == "corrected":
            span_rows = select_rows(span_rows, span_rows["is_exact"])
        if len(span_rows["key"]):
            yield span, span_rows


class WordIndex:
    """The multi-word names that contain each of the tokens at `token_indexes`."""

    def __init__(self, graph: FactGraph, question: Question, token_indexes: list[int]) -> None:
        self._keys = {index: _hash_name_keys(question.tokens[index].word.split()).tolist() for index in token_indexes}
        all_keys = sort_unique(np.array([key for keys in self._keys.values() for key in keys], np.int64))
        self._rows = graph.get_rows(graph.index.words, all_keys)

    def has_token(self, index: int) -> bool:
        return index in self._keys and all(len(self._get_rows(key)["word"]) for key in self._keys[index])

    def find_names(self, token_indexes: list[int]) -> Rows:
        """Return the last word's rows of the names that contain all the tokens."""
        postings = [self._get_rows(key) for index in token_indexes for key in self._keys[index]]
        if len(postings) == 1:
            return postings[0]
        # Start from the shortest posting list, so that only it is sorted.
        shortest, *others = sorted((rows["term"] for rows in postings), key=len)
        shared_terms = np.sort(shortest)
        for terms in others:
            shared_terms = np.sort(terms[is_in_sorted(terms, shared_terms)])
        return select_rows(postings[-1], is_in_sorted(postings[-1]["term"], shared_terms))

    def _get_rows(self, key: int) -> Rows:
        column = self._rows["word"]
        return select_rows(self._rows, slice(column.searchsorted(key, "left"), column.searchsorted(key, "right")))
