"""Pairs of mentions that stand near each other, with the words that join them. Needs no parser."""

import re
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

import polars as pl

from oqa.etl.extraction.dates import DATE, MONTHS, iso_date
from oqa.etl.extraction.documents import Partition
from oqa.etl.extraction.passages import passages
from oqa.etl.extraction.phrases import word_set
from oqa.etl.extraction.references import is_fuller_name, surname, title_name
from oqa.kbs.text import ARTICLES, PREPOSITIONS

_FUNCTION_WORDS = (
    ARTICLES
    | PREPOSITIONS
    | word_set(
        "and or but if when while although however he she it they his her its their this that these those who which "
        "is are was were be been has have had not also there since"
    )
)
_TITLES = word_set("sir dame dr mr mrs ms professor")
_CAPITAL = "[A-ZÀ-ÖØ-ÞĀ-Ž]"
_NAME_WORD = rf"(?:{_CAPITAL}\.|(?!(?:{'|'.join(MONTHS)}) \d){_CAPITAL}[\w-]*(?:['’]{_CAPITAL}\w+)?)"
_PARTICLE = "(?:of|the|de|da|di|du|del|la|le|van|von|der|den|bin|ibn|al)"
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])(?<![ (][A-Za-z]\.)(?<!\b[DMSJ][rt]\.)(?<!Mrs\.) (?=[\"A-Z])")
_TOKEN = re.compile(r"\w+|[^\w\s]")
_DASH = re.compile("[–—]")
_DOUBT = re.compile(r"\b(?:[Ii]f|[Uu]nless|[Ww]hether|might|could|would|may|denied|false|not true)\b|\?$")
_LONGEST_GAP_TOKENS = 8
_LONGEST_GAP_CHARACTERS = 60

OCCURRENCE_COLUMNS = {
    "arg1": pl.String,
    "arg2": pl.String,
    "context": pl.String,
    "sentence": pl.String,
    "line": pl.Int64,
}


class Shape(Enum):
    """What an argument looks like."""

    YEAR = re.compile(r"(?<![\w.,])(?:1\d{3}|20\d\d)(?!\w|[.,]\d)")
    NUMBER = re.compile(r"(?<![\w.,])\d+(?:,\d{3})*(?:\.\d+)?(?!\w)")
    DATE = re.compile(rf"\b\d{{4}}-\d\d-\d\d\b|(?=\d\d?\D|[A-Z]){DATE.pattern}")
    NAME = re.compile(rf"(?<![\w-]){_NAME_WORD}(?: (?:{_PARTICLE} ){{0,2}}{_NAME_WORD})*")
    WORD = re.compile(r"[^\W\d][\w-]*")


def shape_of(examples: list[str]) -> Shape:
    """The narrowest shape that fits most of the examples."""
    for shape in (Shape.YEAR, Shape.NUMBER, Shape.DATE):
        if 2 * sum(shape.value.fullmatch(example) is not None for example in examples) > len(examples):
            return shape
    return Shape.NAME if 2 * sum(example[0].isupper() for example in examples) > len(examples) else Shape.WORD


def standard_spelling(text: str, shape: Shape) -> str:
    if shape is Shape.NUMBER:
        return text.replace(",", "")
    return (shape is Shape.DATE and iso_date(text)) or text


class _Mention(NamedTuple):
    start: int
    end: int
    text: str


def occurrences(partition: Partition, shapes: tuple[Shape, Shape]) -> pl.DataFrame:
    rows = []
    for document in partition.documents:
        title = title_name(document.title)
        for passage in passages(document):
            if not shapes[1].value.search(passage.written):
                continue
            for sentence in _SENTENCE_BREAK.split(passage.written):
                seconds = list(_mentions(sentence, shapes[1], title))
                if seconds and not _DOUBT.search(sentence):
                    rows += [
                        (first.text, second.text, context, sentence, passage.line)
                        for first in _mentions(sentence, shapes[0], title)
                        for second in seconds
                        if (context := _context(sentence, first, second))
                    ]
    return pl.DataFrame(rows, schema=OCCURRENCE_COLUMNS, orient="row")


def _mentions(sentence: str, shape: Shape, title: str | None) -> Iterator[_Mention]:
    for match in shape.value.finditer(sentence):
        words = match[0].split(" ")
        while words and (words[0].lower() in _FUNCTION_WORDS or (shape is Shape.NAME and words[0].lower() in _TITLES)):
            del words[0]
        if text := " ".join(words):
            start = match.end() - len(text)
            if shape is Shape.NAME and title and (text == surname(title) or is_fuller_name(text, title)):
                text = title
            yield _Mention(start, match.end(), standard_spelling(text, shape))


def _context(sentence: str, first: _Mention, second: _Mention) -> str | None:
    """`ARG1 ( MONTH NUMBER , ARG2 -`: what stands between the two, and the next token if it is punctuation."""
    left, right = sorted((first, second))
    if not 0 < right.start - left.end <= _LONGEST_GAP_CHARACTERS or first.text == second.text:
        return None
    gap = _TOKEN.findall(sentence, left.end, right.start)
    if len(gap) > _LONGEST_GAP_TOKENS or not gap:
        return None
    following = sentence[right.end : right.end + 2].strip()[:1]
    # After words, what follows adds nothing. After bare punctuation, it tells `(1815-` from `(1815)`.
    worded = any(token.islower() for token in gap)
    ending = [] if worded or following.isalnum() else [following]
    labels = ("ARG1", "ARG2") if left is first else ("ARG2", "ARG1")
    return _DASH.sub("-", " ".join([labels[0], *map(_generalised, gap), labels[1], *ending]))


def _generalised(token: str) -> str:
    if token[0].isdigit():
        return "YEAR" if len(token) == 4 else "NUMBER"
    return "MONTH" if token in MONTHS else "NAME" if token[0].isupper() else token
