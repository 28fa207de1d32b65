"""Finds the form that gives a corrected answer."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from itertools import chain, compress, islice
from typing import TYPE_CHECKING

from oqa.customization.patterns import find_slots, list_unmentioned_literals, tokenize_question
from oqa.customization.variants import iter_edited_forms, iter_path_forms
from oqa.display.values import format_value
from oqa.kbs.errors import OqaError
from oqa.kbs.tables.catalog import read_catalog
from oqa.kbs.tables.facts import is_large_table
from oqa.kbs.text import relation_words, stem
from oqa.language.question import parse_question
from oqa.language.words import FUNCTION_WORDS
from oqa.learning.scoring import compare_rows, normalize_row
from oqa.logic.model import (
    AggregateCall,
    AttributePath,
    Call,
    Comparison,
    Exact,
    Keywords,
    Limit,
    LogicalForm,
    Pattern,
    Scan,
    Value,
)
from oqa.logic.traversal import iter_nodes
from oqa.query.executor import Executor
from oqa.ranking.previews import preview_answers
from oqa.ranking.semantic_parser import SemanticParser
from oqa.result_data import ResultColumn, Row

if TYPE_CHECKING:
    from oqa.parser.neural.candidates import TableParser

PARSER_BREADTH = 5
SEARCH_BREADTH = 3
MAX_DERIVATION_COUNT = 400
MAX_EDITED_FORM_COUNT = 4
# For each generator: how many forms are executed, and how many with the right result are compared.
MAX_EXECUTION_COUNT = 200
MAX_MATCH_COUNT = 3

# Relative to a gain of 1 for each word of the question that names a column or a relation of the form.
_UNMENTIONED_NAME_COST = 2.0
_EXTRACTED_COST = 2.0
_SLOT_GAIN = 3.0
_NODE_COST = 0.4
_RANK_COST = 0.15
_DISORDER_COST = 0.5

_RELATIVE_PERIOD = re.compile(r"(?i)\b(?:today|yesterday|tomorrow|now|ago|old|overdue|this|last|next|past|ytd)\b")


@dataclass(frozen=True)
class ExpectedAnswer:
    """`rows` of one text each also match a result of several columns whose cells they join."""

    rows: Sequence[Sequence[object]]
    is_ordered: bool = False

    @property
    def max_row_count(self) -> int:
        """A result may repeat its rows, but a much longer one is not worth fetching or comparing."""
        return 5 * len(self.rows) + 50

    def matches(self, columns: Sequence[ResultColumn], rows: Sequence[Row]) -> bool:
        if len(rows) > self.max_row_count:
            return False
        is_requested = [column.requested for column in columns]
        cells = [list(compress(row, is_requested)) for row in rows]
        return compare_rows(self.rows, cells, self.is_ordered) or compare_rows(
            self.rows, ([format_value(list(row))] for row in cells), self.is_ordered
        )


def is_relative_to_today(question: str, form: LogicalForm) -> bool:
    years = [
        node.text[:4] for node in iter_nodes(form) if isinstance(node, Value) and re.match(r"\d{4}(?:-|$)", node.text)
    ]
    return bool(_RELATIVE_PERIOD.search(question)) and any(year not in question for year in years)


class FormSearch:
    def __init__(
        self, executor: Executor, grounded: SemanticParser, table_parser: TableParser | None, question: str
    ) -> None:
        """`question` has the user's synonyms substituted."""
        self._question = question
        self._executor, self._store = executor, executor.store
        self._grounded, self._table_parser = grounded, table_parser

    def find_form(self, expected: ExpectedAnswer, known_forms: Sequence[LogicalForm]) -> LogicalForm | None:
        """`known_forms` are the readings on offer. A form may give the answer by chance, so the best-anchored wins."""
        with self._store.read() as cursor:
            catalog = read_catalog(cursor)
        # Searching the graph reads a large table's facts whole, which takes minutes.
        has_large_table = any(map(is_large_table, catalog.values()))
        breadth = 1 if has_large_table else PARSER_BREADTH
        candidates = (
            self._table_parser.parse_question(self._question, date.today(), breadth).candidates
            if self._table_parser
            else []
        )
        table_forms = [*filter(_has_scan, known_forms), *(candidate.form for candidate in candidates)]
        edited = list(dict.fromkeys(table_forms))[:MAX_EDITED_FORM_COUNT]
        generators: list[Iterable[LogicalForm]] = [
            known_forms,
            [each.form for each in candidates if expected.matches(each.columns, each.rows)],
            () if has_large_table else self._iter_grounded_forms(self._question, expected),
            () if has_large_table else iter_path_forms(self._store, self._question, str(expected.rows[0][0])),
            chain.from_iterable(iter_edited_forms(form, catalog) for form in edited),
        ]
        seen: set[LogicalForm] = set()
        matches = [
            match
            for forms in generators
            for match in islice(self._filter_matching(forms, expected, seen), MAX_MATCH_COUNT)
        ]
        costs = {
            form: self._compute_cost(form) + _RANK_COST * rank + _DISORDER_COST * (not is_ordered)
            for rank, (form, is_ordered) in enumerate(matches)
        }
        return min(costs, key=costs.__getitem__, default=None)

    def _compute_cost(self, form: LogicalForm) -> float:
        """Low for a small form that uses the names and columns of the question, and no other name."""
        slots = find_slots(self._store, self._question, form)
        unmentioned = list_unmentioned_literals(self._question, form, slots)
        nodes = list(iter_nodes(form))
        names = [name for node in nodes if isinstance(node, AttributePath) for name in node.names]
        names += [node.text for node in nodes if isinstance(node, Exact | Keywords)]
        names += [node.source for node in nodes if isinstance(node, Scan) and isinstance(node.source, str)]
        used_stems = {stem(word) for name in names for word in relation_words(name).split()}
        words = set(tokenize_question(self._question)) - FUNCTION_WORDS
        return (
            _UNMENTIONED_NAME_COST * len(unmentioned)
            + _EXTRACTED_COST * self._uses_extracted_relation(form)
            - _SLOT_GAIN * sum(bool(slot.written) for slot in slots)
            - sum(stem(word) in used_stems for word in words)
            + _NODE_COST * sum(isinstance(node, Scan | Pattern | Call | Comparison | AggregateCall) for node in nodes)
        )

    def _uses_extracted_relation(self, form: LogicalForm) -> bool:
        """Such a relation is known for few other names."""
        relations = [node.rel for node in iter_nodes(form) if isinstance(node, Pattern)]
        words = {relation_words(node.text) for node in iter_nodes(relations) if isinstance(node, Exact)}
        with self._store.read() as cursor:
            select = "FROM oqa.relations JOIN oqa.parts USING (part) WHERE words = ? AND NOT extracted LIMIT 1"
            return not all(cursor.execute(select, [each]).fetchall() for each in words)

    def _filter_matching(
        self, forms: Iterable[LogicalForm], expected: ExpectedAnswer, seen: set[LogicalForm]
    ) -> Iterator[tuple[LogicalForm, bool]]:
        """Yield each form with the expected rows, and whether they are in the order given."""
        for form in islice((form for form in forms if form not in seen), MAX_EXECUTION_COUNT):
            seen.add(form)
            with suppress(OqaError):
                is_bounded = form.limit or not form.head or not _has_scan(form)
                bounded = form if is_bounded else replace(form, limit=Limit(expected.max_row_count + 1))
                if expected.matches(*(table := self._executor.fetch_rows(bounded))):
                    yield form, replace(expected, is_ordered=True).matches(*table)

    def _iter_grounded_forms(self, question: str, expected: ExpectedAnswer) -> Iterator[LogicalForm]:
        """Only the derivations whose previewed first answer is expected."""
        expected_rows = set(map(normalize_row, expected.rows))
        for search in self._grounded.parse_question(parse_question(question), breadth=SEARCH_BREADTH):
            for derivation in search.derivations[:MAX_DERIVATION_COUNT]:
                if normalize_row(preview_answers(self._grounded.index, derivation, 1)) in expected_rows:
                    yield derivation.build_form()


def _has_scan(form: LogicalForm) -> bool:
    return any(isinstance(node, Scan) for node in iter_nodes(form))
