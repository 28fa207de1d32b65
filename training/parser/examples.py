"""Turns questions with programs into the network's training examples, with augmented variants."""

import re
from collections.abc import Iterator
from typing import Any

from oqa.kbs.text import plain
from oqa.parser.neural.decoding import MAX_ACTION_COUNT, MAX_SPAN_WORD_COUNT, SYMBOLS, get_action_index
from oqa.parser.neural.grammar import KEYWORDS, START, Action, CellValue, ColumnRef, TableRef, advance_stack
from oqa.parser.neural.inputs import (
    FEATURE_COUNT,
    RELATION_COUNT,
    InputBuilder,
    ParserInput,
    Relation,
    Tokenize,
)
from oqa.parser.neural.linking import Word, split_words
from oqa.parser.neural.schema import Schema
from training.parser.augmentation import Augmenter, Variant, create_variant

type Example = dict[str, Any]

CONSTANTS = {
    "vocabulary_size": 30522,
    "separator": 102,
    "feature_count": FEATURE_COUNT,
    "relation_count": RELATION_COUNT,
    "keyword_count": len(KEYWORDS),
    "symbol_count": len(SYMBOLS),
    "max_action_count": MAX_ACTION_COUNT,
    **{relation.name.lower(): relation for relation in Relation},
}


class ExampleBuilder:
    def __init__(self, tokenize: Tokenize) -> None:
        self._tokenize, self._augmenter = tokenize, Augmenter()

    def build_variants(self, question: str, programs: list[list[Action]], schema: Schema, count: int) -> list[Example]:
        """The first variant is the question as it was asked. Empty if no program can be expressed."""
        original = create_variant(question, programs, schema)
        if not (first := self._encode_variant(original, is_augmented=False)):
            return []
        variants = (self._augmenter.sample_variant(original) for _ in range(count - 1))
        return [first, *filter(None, (self._encode_variant(each, is_augmented=True) for each in variants))]

    def _encode_variant(self, variant: Variant, *, is_augmented: bool) -> Example | None:
        words = split_words(variant.question)
        builder = InputBuilder(words, variant.schema, variant.matches, self._tokenize, variant.names)
        parser_input = builder.build_input(variant.references if is_augmented else ())
        encoded = [
            each for program in variant.programs if (each := encode_program(program, variant.question, parser_input))
        ]
        fields = {
            name: getattr(parser_input, name) for name in ("token_ids", "token_items", "features", "parents", "links")
        }
        return fields | {"programs": encoded} if encoded else None


def encode_program(
    program: list[Action], question: str, parser_input: ParserInput
) -> tuple[list[int], list[int]] | None:
    """The index of each action, and the symbol that it derives. None if the input lacks an operand."""
    indexes, symbols, stack = [], [], START
    for position, action in enumerate(program):
        columns = [each for each in program[:position] if isinstance(each, ColumnRef)]
        if not (found := _encode_action(action, columns[-1] if columns else None, question, parser_input)):
            return None
        indexes += found
        symbols += [SYMBOLS.index(stack[0]), len(SYMBOLS) - 1][: len(found)]
        stack = advance_stack(stack, action)
    return (indexes, symbols) if len(indexes) <= MAX_ACTION_COUNT else None


def _encode_action(action: Action, column: ColumnRef | None, question: str, parser_input: ParserInput) -> list[int]:
    items = parser_input.items
    if isinstance(action, str):
        return [KEYWORDS.index(action)]
    if isinstance(action, TableRef | ColumnRef):
        return [get_action_index(items.index(action))] if action in items else []
    values = [
        index
        for index, item in enumerate(items)
        if isinstance(item, CellValue) and plain(item.text) == plain(action.text)
    ]
    own_values = [index for index in values if items[parser_input.parents[index]] == column]
    if own_values or (values and isinstance(action, CellValue)):
        return [get_action_index((own_values or values)[0])]
    return next(_find_spans(action.text, question, [item for item in items if isinstance(item, Word)]), [])


def _find_spans(text: str, question: str, words: list[Word]) -> Iterator[list[int]]:
    for start, first in enumerate(words):
        for end in range(start, min(start + MAX_SPAN_WORD_COUNT, len(words))):
            if question[first.start : words[end].end].lower() == text.lower():
                yield [get_action_index(start), get_action_index(end, is_span_end=True)]
    # The span is part of a word, as `5` is of `5kg`.
    for index, word in enumerate(words):
        if re.fullmatch(rf"{re.escape(text)}[a-z]{{1,4}}", word.text, re.IGNORECASE):
            yield [get_action_index(index), get_action_index(index, is_span_end=True)]
