"""The triples of documents: parse, apply the rules, resolve references and spell the arguments."""

from collections.abc import Iterator
from typing import NamedTuple

from oqa.etl.extraction.asides import aside_facts
from oqa.etl.extraction.attribution import mark_quotations
from oqa.etl.extraction.clauses import clauses
from oqa.etl.extraction.dates import iso_date
from oqa.etl.extraction.documents import Document
from oqa.etl.extraction.nouns import noun_facts
from oqa.etl.extraction.passages import Passage, passages
from oqa.etl.extraction.phrases import Fact, is_name, phrase
from oqa.etl.extraction.references import References, surname
from oqa.etl.extraction.repairs import repair
from oqa.etl.extraction.tree import Word, parse
from oqa.etl.extraction.verbs import verb_facts
from oqa.kbs.text import ALIAS

# Beyond these a `sentence` is a list or a table, and its parse is noise.
LONGEST_SENTENCE_WORDS = 200
LONGEST_FIELD_CHARACTERS = 400
_LONG_SENTENCE_WORDS = 40


class Extraction(NamedTuple):
    sentence: str
    rel: str
    arg1: str
    arg2: str
    confidence: float
    line: int


def extract_documents(documents: list[Document], sentence_per_line: bool = False) -> Iterator[Extraction]:
    prose = [list(passages(document, sentence_per_line)) for document in documents]
    parses = parse((passage.text for found in prose for passage in found), sentence_per_line)
    for document, found in zip(documents, prose, strict=True):
        references = References(document)
        for passage in found:
            if not sentence_per_line:
                references.start_paragraph()
            elif document.title is None:
                # Such lines are often samples from many texts.
                references = References(Document(None, []))
            sentences = next(parses)
            mark_quotations(passage.text, sentences)
            for sentence in sentences:
                if len(sentence) <= LONGEST_SENTENCE_WORDS and not _is_question(sentence):
                    yield from _extractions(passage, sentence, references, sentence_per_line)


def _is_question(sentence: list[Word]) -> bool:
    return sentence[-1].text == "?" or (len(sentence) > 1 and sentence[-2].text == "?")


def _extractions(passage: Passage, sentence: list[Word], references: References, whole: bool) -> Iterator[Extraction]:
    repair(sentence)
    root = next(word for word in sentence if word.head is word)
    other_name = references.start_sentence(root)
    references.meet_people(sentence)
    facts = [fact for clause in clauses(sentence) for fact in verb_facts(clause)]
    if root.tag.startswith("VB") and not root.is_quoted:
        facts += noun_facts(sentence)
    if other_name:
        facts.append(Fact(other_name[0], ALIAS, other_name[1], 0.9))
    if passage.asides:
        facts += _bracketed_facts(passage, sentence, references)
    written = passage.written if whole else passage.as_written(sentence[0].start, sentence[-1].end)
    doubt = 0.1 * (len(sentence) > _LONG_SENTENCE_WORDS) + 0.15 * (sentence[-1].text[-1] not in ".!\"'”")
    seen = set()
    for arg1, rel, arg2, confidence in facts:
        if not (arg1 and arg2):
            continue
        first, second = _argument(arg1, sentence[-1], references), _argument(arg2, sentence[-1], references)
        fields = (rel, first, second)
        if first != second and fields not in seen and all(0 < len(f) <= LONGEST_FIELD_CHARACTERS for f in fields):
            seen.add(fields)
            yield Extraction(written, *fields, round(confidence - doubt, 2), passage.line)


def _argument(argument: list[Word] | str, last: Word, references: References) -> str:
    if isinstance(argument, str):
        return argument
    text = references.resolve(argument)
    if text[-3:-2] == " " and text[-1] == "." and argument[-1] is last:
        # The full stop of `rich in vitamin C.` is the sentence's.
        text = text[:-1]
    return (text[-1:].isdigit() and iso_date(text)) or text


def _bracketed_facts(passage: Passage, sentence: list[Word], references: References) -> Iterator[Fact]:
    for at, _, aside in passage.asides:
        if not (aside and sentence[0].start < at <= sentence[-1].end):
            continue
        word = next((word for word in reversed(sentence) if word.end <= at and word.text != ","), sentence[0])
        if word.dep in ("appos", "nummod") and word.text.isupper() and is_name(word.head):
            word = word.head
        if is_name(word) and word.dep not in ("compound", "nmod") and word.head.lower != "of":
            name = references.resolve(phrase(word))
            person = references.is_person(name) or (surname(name) is not None and _was_someone(word))
            yield from (Fact(name, rel, arg2, 0.85) for rel, arg2 in aside_facts(name, aside, person))


def _was_someone(name: Word) -> bool:
    """`Ada Lovelace was a writer`, where a war or a firm would have a `the`."""
    return name.dep == "nsubj" and name.head.lower == "was" and not name.child("det") and bool(name.head.child("attr"))
