"""Variants of a training question, which make tidy databases and full sentences more like what users bring."""

import random
import re
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from oqa.kbs.text import plain
from oqa.parser.neural.grammar import Action, CellValue, ColumnRef, Span, TableRef
from oqa.parser.neural.inputs import list_names
from oqa.parser.neural.linking import MatchType, ValueMatch, link_values, match_name, split_name, split_words
from oqa.parser.neural.schema import ColumnSchema, Schema, TableSchema

type Reference = TableRef | ColumnRef

_SYNONYMS_PATH = Path(__file__).parents[1] / "data" / "header_synonyms.txt"
_REQUEST = re.compile(
    r"(?i)^(?:please )?(?:(?:what|which) (?:is|are|was|were)|show(?: me)?|list|find|give(?: me)?|return|tell me) "
    r"(?:all )?"
)
_ANONYMOUS_TABLE_NAMES = ("data", "export", "Sheet1", "table", "report", "Book1", "list", "download", "records")
_JOIN_KEYWORDS = frozenset({"has", "has_where", "follow", "with", "via", "show_all"})
_MAX_UNUSED_TABLE_COUNT = 5
_MAX_FLAT_COLUMN_COUNT = 40
_RECENT_SCHEMA_COUNT = 20
# Above the id of any table of a training store.
_UNRELATED_TABLE_ID = 1000


@dataclass(frozen=True)
class Variant:
    """`names` has the tables and columns on offer, in their order, with the text that stands for each."""

    question: str
    programs: list[list[Action]]
    schema: Schema
    matches: list[ValueMatch]
    names: Mapping[Reference, str]

    @property
    def references(self) -> set[Reference]:
        return {action for program in self.programs for action in program if isinstance(action, TableRef | ColumnRef)}


def create_variant(question: str, programs: list[list[Action]], schema: Schema) -> Variant:
    return Variant(question, programs, schema, link_values(question, split_words(question), schema), list_names(schema))


@cache
def load_header_synonyms() -> dict[str, list[str]]:
    pairs = (line.split(": ") for line in _SYNONYMS_PATH.read_text(encoding="utf-8").splitlines() if ": " in line)
    return {word: synonyms.split(", ") for word, synonyms in pairs}


class Augmenter:
    def __init__(self, seed: int = 0) -> None:
        self._rng = random.Random(seed)
        self._recent_schemas = deque[Schema](maxlen=_RECENT_SCHEMA_COUNT)

    def sample_variant(self, variant: Variant) -> Variant:
        """Steps that link the question again come first, since they reset `names`."""
        if variant.schema not in self._recent_schemas:
            self._recent_schemas.append(variant.schema)
        steps = (
            (0.2, self._shorten_question),
            (0.4, _capitalize_values),
            (0.2, _flatten_tables),
            (0.015, self._replace_schema),
            (0.05, _remove_value),
            (0.1, self._add_unrelated_tables),
            (1.0, self._sample_schema),
            (0.055, self._remove_column),
            (0.15, self._anonymize_table),
            (0.35, self._substitute_synonyms),
            (0.12, self._abbreviate_headers),
            (0.1, _join_header_words),
        )
        for rate, step in steps:
            variant = step(variant) if self._rng.random() < rate else variant
        return variant

    def _shorten_question(self, variant: Variant) -> Variant:
        question = re.sub(r"\b[Tt]he ", "", _REQUEST.sub("", variant.question)).rstrip(" ?.")
        return create_variant(
            question.lower() if self._rng.random() < 0.7 else question, variant.programs, variant.schema
        )

    def _replace_schema(self, variant: Variant) -> Variant:
        """Another store cannot answer, if it has none of the columns that the question needs."""
        schema = self._rng.choice(self._recent_schemas)
        headers = tuple(split_words(" ".join(variant.names[each] for each in variant.references)))
        if not headers or any(match_name(headers, name) for name in list_names(schema).values()):
            return variant
        return create_variant(variant.question, [["unknown"]], schema)

    def _add_unrelated_tables(self, variant: Variant) -> Variant:
        other = self._rng.choice(self._recent_schemas)
        if not variant.references or other is variant.schema:
            return variant
        tables = dict(variant.schema.tables)
        for table_id, table in enumerate(list(other.tables.values())[:2], _UNRELATED_TABLE_ID):
            tables[table_id] = _build_table(table, table_id, table.columns)
        return create_variant(variant.question, variant.programs, Schema(tables))

    def _sample_schema(self, variant: Variant) -> Variant:
        """Some of the tables in a new order, with their columns perhaps shuffled."""
        rng, used = self._rng, sorted({reference.table for reference in variant.references})
        unused = [table for table in variant.schema.tables if table not in used]
        kept_count = rng.randint(0, _MAX_UNUSED_TABLE_COUNT) if used else len(unused)
        tables = [*used, *rng.sample(unused, min(len(unused), kept_count))]
        references: list[Reference] = []
        for table in rng.sample(tables, len(tables)):
            columns = [column.reference for column in variant.schema.tables[table].columns]
            references += [TableRef(table), *(rng.sample(columns, len(columns)) if rng.random() < 0.25 else columns)]
        return replace(variant, names={reference: variant.names[reference] for reference in references})

    def _remove_column(self, variant: Variant) -> Variant:
        """One that every program uses, and that neither a key nor the row's name can replace."""
        candidates = [
            column
            for column in variant.programs[0]
            if isinstance(column, ColumnRef)
            and all(column in program for program in variant.programs)
            and column.column
            not in (*(table := variant.schema.tables[column.table].stored).naming_columns, table.id_column)
            and not any(column.column in key.columns for key in table.foreign_keys)
        ]
        if not candidates:
            return variant
        header = variant.names[self._rng.choice(candidates)].lower()
        names = {
            reference: name
            for reference, name in variant.names.items()
            if name.lower() != header or isinstance(reference, TableRef)
        }
        return replace(variant, programs=[["unknown"]], names=names)

    def _anonymize_table(self, variant: Variant) -> Variant:
        table, *others = (each for each in variant.names if isinstance(each, TableRef))
        if others:
            return variant
        return replace(variant, names={**variant.names, table: self._rng.choice(_ANONYMOUS_TABLE_NAMES)})

    def _substitute_synonyms(self, variant: Variant) -> Variant:
        synonyms = load_header_synonyms()
        words = sorted({word for name in variant.names.values() for word in split_name(name)})
        chosen = {word: self._rng.choice(synonyms[word]) for word in words if word in synonyms}
        return _replace_words(variant, {word: chosen[word] for word in chosen if self._rng.random() < 0.5})

    def _abbreviate_headers(self, variant: Variant) -> Variant:
        rng = self._rng
        words = sorted({word for name in variant.names.values() for word in split_name(name)})
        abbreviations = {
            word: word[: rng.randint(3, 5)] if rng.random() < 0.6 else (word[0] + re.sub("[aeiou]", "", word[1:]))[:6]
            for word in words
            if len(word) >= 6 and word.isalpha() and rng.random() < 0.6
        }
        return _replace_words(variant, abbreviations)


def _replace_words(variant: Variant, replacements: Mapping[str, str]) -> Variant:
    names = {
        reference: " ".join(replacements.get(word, word) for word in split_name(name)) or name
        for reference, name in variant.names.items()
    }
    return replace(variant, names=names)


def _join_header_words(variant: Variant) -> Variant:
    names = {
        reference: "".join(split_name(name)).upper() or name if isinstance(reference, ColumnRef) else name
        for reference, name in variant.names.items()
    }
    return replace(variant, names=names)


def _capitalize_values(variant: Variant) -> Variant:
    question = variant.question
    if not question.islower():
        return variant
    for match in variant.matches:
        if len(match.text) == len(match.text.lower()):
            question = re.sub(rf"\b{re.escape(match.text.lower())}\b", lambda _, text=match.text: text, question)
    return replace(variant, question=question[:1].upper() + question[1:])


def _build_table(table: TableSchema, table_id: int, columns: list[ColumnSchema]) -> TableSchema:
    """A table with no keys to others. Its first columns must be those of `table`."""
    stored = replace(
        table.stored, id=table_id, columns=tuple(each.stored for each in columns), foreign_keys=(), extends=None
    )
    return TableSchema(stored, [replace(each, reference=ColumnRef(table_id, i)) for i, each in enumerate(columns)])


def _flatten_tables(variant: Variant) -> Variant:
    """One export, in which each row of the query's table repeats the columns of the rows that it refers to."""
    program, tables = variant.programs[0], variant.schema.tables
    roots = {action.table for action in program if isinstance(action, TableRef)}
    if len(variant.programs) > 1 or len(roots) != 1 or not _JOIN_KEYWORDS.isdisjoint(program):
        return variant
    joined = [root := roots.pop()]
    for table_id in joined:
        targets = dict.fromkeys(key.target_table for key in tables[table_id].stored.foreign_keys)
        joined += [target for target in targets if target not in joined and target in tables]
    originals = [column for table_id in joined for column in tables[table_id].columns]
    indexes = {column.reference: index for index, column in enumerate(originals)}
    is_covered = all(action in indexes for action in program if isinstance(action, ColumnRef))
    if len(joined) == 1 or not is_covered or len(originals) > _MAX_FLAT_COLUMN_COUNT:
        return variant
    columns = [each if each.reference.table == root else _prefix_header(each, tables) for each in originals]
    flat_program = [ColumnRef(root, indexes[each]) if isinstance(each, ColumnRef) else each for each in program]
    return create_variant(variant.question, [flat_program], Schema({root: _build_table(tables[root], root, columns)}))


def _prefix_header(column: ColumnSchema, tables: Mapping[int, TableSchema]) -> ColumnSchema:
    noun, header = tables[column.reference.table].stored.types[0], column.stored.header
    header = header if noun in plain(header) else f"{noun} {header}"
    return replace(column, stored=replace(column.stored, header=header), is_unique=False)


def _remove_value(variant: Variant) -> Variant:
    """A value that the table lacks must be copied from the question, and not replaced by one that it has."""
    question, (program, *others) = variant.question, variant.programs
    used = (each for each in variant.matches if each.type == MatchType.EXACT and CellValue(each.text) in program)
    if others or not (match := next(used, None)):
        return variant
    words, removed = split_words(question), plain(match.text)
    span = Span(question[words[match.word_indexes[0]].start : words[match.word_indexes[-1]].end])
    affected = {each.column for each in variant.matches if plain(each.text) == removed}
    tables = {
        table_id: TableSchema(
            table.stored,
            [
                replace(column, values=[value for value in column.values if plain(value) != removed])
                if column.reference in affected
                else column
                for column in table.columns
            ],
        )
        for table_id, table in variant.schema.tables.items()
    }
    copying_program = [span if each == CellValue(match.text) else each for each in program]
    return create_variant(question, [copying_program], Schema(tables))
