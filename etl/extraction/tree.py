"""spaCy's dependency parse as plain objects, which rules can walk many times faster than spaCy's own tokens."""

import re
from bisect import insort
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import find_spec
from operator import attrgetter
from typing import TYPE_CHECKING, Any, cast

from oqa.kbs.errors import OqaError

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

PIPELINE = "en_core_web_sm"
BATCH_SIZE = 32
# Split at its hyphen, `co-wrote` is parsed as three verbs.
_PREFIXED_WORD = re.compile(r"(?:[Cc]o|[Rr]e|[Dd]e|[Pp]re|[Nn]on|[Ee]x|[Uu]n)-[a-z]+")


class Word:
    """`tag` is a Penn Treebank tag, and `dep` the label of the arc from `head`. A root is its own head."""

    __slots__ = ("children", "dep", "end", "head", "index", "is_quoted", "lower", "start", "tag", "text")

    def __init__(self, index: int, text: str, start: int, tag: str, dep: str) -> None:
        self.index, self.text, self.lower, self.tag, self.dep = index, text, text.lower(), tag, dep
        self.start, self.end = start, start + len(text)
        self.head = self
        self.is_quoted = False
        self.children: list[Word] = []

    def child(self, *deps: str) -> Word | None:
        for child in self.children:
            if child.dep in deps:
                return child
        return None

    def all(self, *deps: str) -> list[Word]:
        return [child for child in self.children if child.dep in deps]

    def has(self, words: frozenset[str]) -> bool:
        return any(child.lower in words for child in self.children)

    def move(self, head: Word, dep: str) -> None:
        self.head.children.remove(self)
        insort(head.children, self, key=attrgetter("index"))
        self.head, self.dep = head, dep

    def subtree(self) -> list[Word]:
        words = [self]
        for word in words:
            words += word.children
        return words


def require_pipeline() -> None:
    if find_spec(PIPELINE) is None:
        raise OqaError(
            f"extraction needs spaCy's English pipeline; install it with: python -m spacy download {PIPELINE}"
        )


@cache
def load_parser() -> Language:
    require_pipeline()
    import spacy

    # The rules read only tags and arcs. Entities and lemmas would double the time.
    parser = spacy.load(PIPELINE, exclude=["ner", "lemmatizer", "attribute_ruler", "senter"])
    cast("Any", parser.tokenizer).token_match = _PREFIXED_WORD.fullmatch
    return parser


def parse(texts: Iterable[str], one_sentence_each: bool = False) -> Iterator[list[list[Word]]]:
    """The sentences of each text."""
    parser = load_parser()
    docs = map(parser.make_doc, texts)
    return map(_sentences, parser.pipe(map(_unsplit, docs) if one_sentence_each else docs, batch_size=BATCH_SIZE))


def _unsplit(doc: Doc) -> Doc:
    for token in doc[1:]:
        token.is_sent_start = False
    return doc


@cache
def _label(code: int) -> str:
    return load_parser().vocab.strings[code]


def _sentences(doc: Doc) -> list[list[Word]]:
    strings = doc.vocab.strings
    table = doc.to_array(["ORTH", "IDX", "TAG", "DEP", "HEAD", "SENT_START"])
    words = [
        Word(index, strings[text], start, _label(tag), _label(dep))
        for index, (text, start, tag, dep) in enumerate(table[:, :4].tolist())
    ]
    sentences: list[list[Word]] = []
    for word, (to_head, starts_sentence) in zip(words, table[:, 4:].astype("int64").tolist(), strict=True):
        if to_head:
            word.head = words[word.index + to_head]
            word.head.children.append(word)
        if starts_sentence == 1 or not sentences:
            sentences.append([])
        sentences[-1].append(word)
    return sentences
