"""The encoder's input: the question, and as much of the schema as fits, as items with their relations."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import chain
from typing import get_args

from oqa.kbs.tables.model import ColumnKind
from oqa.language.abbreviations import is_word
from oqa.parser.neural.grammar import CellValue, ColumnRef, TableRef
from oqa.parser.neural.linking import ValueMatch, Word, match_name, split_name
from oqa.parser.neural.retrieval import find_unrelated_tables
from oqa.parser.neural.schema import ColumnSchema, Schema, TableSchema

MAX_TOKEN_COUNT = 300
MAX_WORD_COUNT = 60
FEATURE_COUNT = 32

# Sample values are added only up to here, since they cost more time than they are worth in a large schema.
_MAX_TOKEN_COUNT_WITH_SAMPLES = 190
_MAX_PIECES = 8
_MAX_SAMPLE_PIECES = 5
_MAX_CATEGORY_COUNT = 6
_START, _SEPARATOR, _COMMA, _COLON = 101, 102, 1010, 1024
_KINDS = get_args(ColumnKind.__value__)
# MiniLM splits these into single characters, and knows the words far better.
_SYMBOL_WORDS = {"!=": "not", ">=": "at least", "<=": "at most"}
_NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?")

type Tokenize = Callable[[str], list[int]]
type Item = Word | TableRef | ColumnRef | CellValue


class Feature(IntEnum):
    """Bits of an item's features. A column's kind takes the bits from `FIRST_KIND`."""

    WORD = 0
    TABLE = 1
    COLUMN = 2
    VALUE = 3
    DIGIT = 4
    CAPITALIZED = 5
    UNKNOWN_WORD = 6
    ID = 7
    NAME = 8
    FOREIGN_KEY = 9
    UNIQUE = 10
    LIST = 11
    UNIT = 12
    NUMERIC_TEXT = 13
    YEARS = 14
    CATEGORICAL = 15
    FIRST_KIND = 16


class Relation(IntEnum):
    """From the first item of a pair to the second. Each `_EXACT` is followed by its other `MatchType`s."""

    NONE = 0
    NAME_EXACT = 1
    VALUE_EXACT = 4
    COLUMN_VALUE_EXACT = 7
    NUMBER_IN_COLUMN = 10
    NUMBER_IN_RANGE = 11
    MEMBER = 12
    SIBLING = 13
    FOREIGN_KEY = 14
    TABLE_LINK = 15
    NEXT_WORD = 16


RELATION_COUNT = max(Relation) + 1


@dataclass
class ParserInput:
    """The first items are the question's words. `parents` and `links` give the relations between items."""

    items: list[Item] = field(default_factory=list)
    features: list[int] = field(default_factory=list)
    # A value's column, a column's table, else -1.
    parents: list[int] = field(default_factory=list)
    links: list[tuple[int, int, int]] = field(default_factory=list)
    token_ids: list[int] = field(default_factory=lambda: [_START])
    # The item of each token, or -1.
    token_items: list[int] = field(default_factory=lambda: [-1])

    def add_item(self, item: Item, features: int, parent: int, prefix: Sequence[int], pieces: Sequence[int]) -> int:
        index = len(self.items)
        self.items.append(item)
        self.features.append(features)
        self.parents.append(parent)
        self.token_ids += [*prefix, *pieces]
        self.token_items += [-1] * len(prefix) + [index] * len(pieces)
        return index


class InputBuilder:
    def __init__(
        self,
        words: Sequence[Word],
        schema: Schema,
        matches: Sequence[ValueMatch],
        tokenize: Tokenize,
        names: Mapping[TableRef | ColumnRef, str],
    ) -> None:
        """`names` has the tables and columns on offer, in their order, with the text that stands for each."""
        self._words, self._schema, self._tokenize, self._names = tuple(words[:MAX_WORD_COUNT]), schema, tokenize, names
        self.name_matches = {reference: match_name(self._words, name) for reference, name in names.items()}
        self._matches: dict[ColumnRef, list[ValueMatch]] = {}
        for match in matches:
            if match.column in names and max(match.word_indexes) < MAX_WORD_COUNT:
                self._matches.setdefault(match.column, []).append(match)

    def build_input(self, required: Collection[TableRef | ColumnRef] = ()) -> ParserInput:
        """`required` is for training, where the items of the target program must be present."""
        result = ParserInput()
        for index, word in enumerate(self._words):
            result.add_item(
                word, _describe_word(word, index), -1, (), self._get_pieces(_SYMBOL_WORDS.get(word.text, word.text))
            )
        selected, token_count = self._select_schema(len(result.token_ids), required)
        values = self._select_values(selected, token_count)
        indexes: dict[TableRef | ColumnRef, int] = {}
        for reference in (reference for reference in self._names if reference in selected):
            table, pieces = self._schema.tables[reference.table], self._get_name_pieces(reference)
            if isinstance(reference, TableRef):
                indexes[reference] = result.add_item(reference, 1 << Feature.TABLE, -1, [_SEPARATOR], pieces)
            else:
                features = _describe_column(table, self._schema.get_column(reference))
                parent = indexes[TableRef(reference.table)]
                indexes[reference] = result.add_item(reference, features, parent, [_COMMA], pieces)
                self._add_values(result, reference, values.get(reference, []))
            matches = self.name_matches[reference].items()
            result.links += [(word, indexes[reference], Relation.NAME_EXACT + type_) for word, type_ in matches]
        self._add_keys(result, indexes)
        return result

    def _get_pieces(self, text: str, limit: int = _MAX_PIECES) -> list[int]:
        return self._tokenize(text[:100])[:limit] or [_COLON]

    def _get_name_pieces(self, reference: TableRef | ColumnRef) -> list[int]:
        return self._get_pieces(" ".join(split_name(self._names[reference])))

    def _get_value_pieces(self, text: str, is_matched: bool) -> list[int]:
        return self._get_pieces(text, _MAX_PIECES if is_matched else _MAX_SAMPLE_PIECES)

    def _score_mention(self, reference: TableRef | ColumnRef) -> float:
        names = [3 - type_ for type_ in self.name_matches[reference].values()]
        matches = self._matches.get(reference, ()) if isinstance(reference, ColumnRef) else ()
        return max(names, default=0) + max(((3 - each.type) * each.coverage for each in matches), default=0)

    def _select_schema(
        self, token_count: int, required: Collection[TableRef | ColumnRef]
    ) -> tuple[set[TableRef | ColumnRef], int]:
        """Mentioned tables and their neighbors come first; within them, mentioned columns, names and keys."""
        scores = {reference: self._score_mention(reference) for reference in self._names}
        table_scores = dict.fromkeys(self._schema.tables, 0.0)
        for reference, score in scores.items():
            weighted = score * (1.5 if isinstance(reference, TableRef) else 1)
            table_scores[reference.table] = max(table_scores[reference.table], weighted) + 0.05 * weighted
        own_scores = dict(table_scores)
        for table in self._schema.tables.values():
            for key in (key for key in table.stored.foreign_keys if key.target_table in own_scores):
                for near, far in ((table.stored.id, key.target_table), (key.target_table, table.stored.id)):
                    table_scores[near] = max(table_scores[near], 0.6 * own_scores[far])

        def get_priority(reference: TableRef | ColumnRef) -> float:
            is_name = isinstance(reference, ColumnRef) and (
                reference.column in self._schema.tables[reference.table].stored.naming_columns
            )
            return 100 * (reference in required) + table_scores[reference.table] + scores[reference] + is_name

        value_matches = chain.from_iterable(self._matches.values())
        unrelated = find_unrelated_tables(self._schema, self.name_matches, value_matches)
        unrelated -= {reference.table for reference in required}
        selected: set[TableRef | ColumnRef] = set()
        for reference in sorted(
            (each for each in self._names if each.table not in unrelated), key=get_priority, reverse=True
        ):
            added = {reference, TableRef(reference.table)} - selected
            cost = sum(1 + len(self._get_name_pieces(each)) for each in added)
            if isinstance(reference, ColumnRef):
                cost += sum(1 + len(self._get_value_pieces(text, True)) for text in self._list_matched(reference))
            if token_count + cost <= MAX_TOKEN_COUNT:
                selected |= added
                token_count += cost
        return selected, token_count

    def _list_matched(self, reference: ColumnRef) -> list[str]:
        return [match.text for match in self._matches.get(reference, ())]

    def _select_values(self, selected: set[TableRef | ColumnRef], token_count: int) -> dict[ColumnRef, list[str]]:
        """Matched values, then whole small categories, which a question may name in other words, then samples."""
        columns = [
            self._schema.get_column(each) for each in self._names if isinstance(each, ColumnRef) and each in selected
        ]
        values = {column.reference: self._list_matched(column.reference) for column in columns}
        categories = [column for column in columns if column.is_text and _is_categorical(column)]
        categories.sort(key=lambda column: (len(column.values), -self._score_mention(column.reference)))
        additions = [
            (column, column.values, MAX_TOKEN_COUNT if len(column.values) <= 3 else 0) for column in categories
        ]
        additions += [(column, column.values[:1], 0) for column in columns if column.is_text]
        for column, texts, limit in additions:
            present = values[column.reference]
            new_texts = [text for text in texts if text not in present and (len(texts) > 1 or not present)]
            cost = sum(1 + len(self._get_value_pieces(text, False)) for text in new_texts)
            if token_count + cost <= max(limit, _MAX_TOKEN_COUNT_WITH_SAMPLES):
                present += new_texts
                token_count += cost
        return values

    def _add_values(self, result: ParserInput, reference: ColumnRef, texts: list[str]) -> None:
        column, column_index = self._schema.get_column(reference), len(result.items) - 1
        matches = {match.text: match for match in self._matches.get(reference, ())}
        for text in texts:
            pieces = self._get_value_pieces(text, text in matches)
            index = result.add_item(CellValue(text), 1 << Feature.VALUE, column_index, [_COLON], pieces)
            if match := matches.get(text):
                result.links += [(word, index, Relation.VALUE_EXACT + match.type) for word in match.word_indexes]
        for match in reversed(matches.values()):
            result.links += [
                (word, column_index, Relation.COLUMN_VALUE_EXACT + match.type) for word in match.word_indexes
            ]
        for index, word in enumerate(self._words):
            if _NUMBER.fullmatch(word.text) and (bounds := column.number_range):
                digits = word.text.replace(",", "")
                if digits in column.lower_case_values:
                    result.links.append((index, column_index, Relation.NUMBER_IN_COLUMN))
                elif bounds[0] <= float(digits) <= bounds[1]:
                    result.links.append((index, column_index, Relation.NUMBER_IN_RANGE))

    def _add_keys(self, result: ParserInput, indexes: Mapping[TableRef | ColumnRef, int]) -> None:
        for table in (table.stored for table in self._schema.tables.values()):
            for key in table.join_keys:
                columns = ColumnRef(table.id, key.columns[0]), ColumnRef(key.target_table, key.target_columns[0])
                tables = TableRef(table.id), TableRef(key.target_table)
                for (source, target), relation in ((columns, Relation.FOREIGN_KEY), (tables, Relation.TABLE_LINK)):
                    if source in indexes and target in indexes:
                        result.links.append((indexes[source], indexes[target], relation))


def list_names(schema: Schema) -> dict[TableRef | ColumnRef, str]:
    names: dict[TableRef | ColumnRef, str] = {}
    for table_id, table in schema.tables.items():
        names[TableRef(table_id)] = table.stored.name
        names |= {column.reference: column.stored.header for column in table.columns}
    return names


def _is_categorical(column: ColumnSchema) -> bool:
    return column.is_complete and not column.is_unique and len(column.values) <= _MAX_CATEGORY_COUNT


def _pack_features(flags: Mapping[int, object]) -> int:
    return sum(1 << feature for feature, flag in flags.items() if flag)


def _describe_word(word: Word, index: int) -> int:
    return _pack_features(
        {
            Feature.WORD: True,
            Feature.DIGIT: word.text[0].isdigit(),
            Feature.CAPITALIZED: index and word.text[0].isupper(),
            Feature.UNKNOWN_WORD: word.is_content and word.plain.isalpha() and not is_word(word.plain),
        }
    )


def _describe_column(table: TableSchema, column: ColumnSchema) -> int:
    index, stored = column.reference.column, column.stored
    return _pack_features(
        {
            Feature.COLUMN: True,
            Feature.ID: index == table.stored.id_column,
            Feature.NAME: index in table.stored.naming_columns,
            Feature.FOREIGN_KEY: any(index in key.columns for key in table.stored.foreign_keys),
            Feature.UNIQUE: column.is_unique,
            Feature.LIST: stored.is_list,
            Feature.UNIT: stored.unit,
            Feature.NUMERIC_TEXT: column.is_numeric_text,
            Feature.YEARS: column.holds_years,
            Feature.CATEGORICAL: _is_categorical(column),
            Feature.FIRST_KIND + _KINDS.index(stored.kind): True,
        }
    )
