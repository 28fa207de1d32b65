"""Answers a question that uses a measure or a filter.

The table parser sees each as one more column of its table. The executor expands that column into its definition.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from oqa.customization.definitions import ROW, get_term_table
from oqa.customization.terms import Span, find_phrase
from oqa.description import Term
from oqa.display.values import format_value
from oqa.kbs.errors import OqaError
from oqa.kbs.store import Store
from oqa.kbs.tables.model import StoredColumn, StoredTable
from oqa.kbs.text import ARTICLES, name_key
from oqa.language.words import NEGATIONS
from oqa.logic.english import name_columns
from oqa.logic.model import (
    AggregateCall,
    AttributePath,
    Boolean,
    Call,
    Expression,
    Filter,
    Limit,
    LogicalForm,
    Scan,
    Variable,
)
from oqa.logic.naming import make_plural
from oqa.logic.syntax import parse_query
from oqa.logic.traversal import is_grouped, iter_nodes, transform_nodes
from oqa.parser.neural.candidates import Parse, TableParser
from oqa.parser.neural.grammar import ColumnRef
from oqa.parser.neural.inputs import Tokenize
from oqa.parser.neural.schema import MAX_HELD_VALUE_COUNT, ColumnSchema, Schema, TableSchema
from oqa.query.executor import Executor
from oqa.result_data import ResultColumn, Row

_BREADTH = 2
_MIN_TOTAL_PROBABILITY = 0.25
_DIRECT_NEGATION = re.compile(r"(?i)\b(?:(?:is|are|was|were)(?: not|n['’]t)(?: an?)? |non-?)$")
_CONTRAST = re.compile(r"(?i)\b(?:share|percent(?:age)?|proportion|fraction|ratio|only|than|versus|vs|and|or)\b|%")
_NEGATION = re.compile(rf"(?i)\b(?:{'|'.join(sorted(NEGATIONS))}|other than)\b|n['’]t\b")


@dataclass(frozen=True)
class VirtualColumn:
    """`name` is the term without its table's noun: `active` for `active customer`.

    `is_negated` is None if the question has a negation whose scope is unknown.
    `is_summed` is true for an additive measure, such as revenue, in a question that does not mention its rows.
    """

    term: Term
    name: str
    table: StoredTable
    form: LogicalForm
    is_negated: bool | None
    is_summed: bool


def find_virtual_columns(
    store: Store, question: str, terms: Sequence[Term], schema: Schema
) -> tuple[str, list[VirtualColumn]]:
    """Also return the question, in which a filter that stands for its rows gains their noun: `whale customers`."""
    columns = []
    for term in terms:
        form = parse_query(term.target)
        if table := get_term_table(form, {number: each.stored for number, each in schema.tables.items()}):
            nouns = {name_key(noun) for noun in (table.name, *table.types)} | ARTICLES
            words = term.name.split()
            name = " ".join(word for word in words if term.kind == "measure" or name_key(word) not in nouns)
            if name and (spans := find_phrase(store, question, name)):
                is_negated = None if _NEGATION.search(question) else False
                is_negated = (
                    True if len(spans) == 1 and _DIRECT_NEGATION.search(question[: spans[0][0]]) else is_negated
                )
                is_summed = _is_additive(form) and nouns.isdisjoint(set(map(name_key, question.split())) - ARTICLES)
                columns.append(VirtualColumn(term, name, table, form, is_negated, is_summed))
                if term.kind == "filter" and name == term.name:
                    question = _add_row_noun(question, spans, name, table)
    return question, columns


def _is_additive(form: LogicalForm) -> bool:
    """A sum, difference or product of columns. A ratio or a rescaled column is not."""
    expression = form.head[0].expression
    paths = {node for node in iter_nodes(expression) if isinstance(node, AttributePath)}
    return isinstance(expression, Call) and expression.function in ("+", "-", "*") and len(paths) > 1


def _add_implied_sum(form: LogicalForm, column: VirtualColumn) -> LogicalForm:
    """The revenue of a region is that of all its rows, not that of each."""
    paths = [node for node in iter_nodes((form.head, form.order_by)) if isinstance(node, AttributePath)]
    measure = next((path for path in paths if path.names == (column.name,)), None)
    if not measure or not column.is_summed or is_grouped(form) or form.set_operations:
        return form
    table = column.table
    key_columns = (table.columns[index] for index in (*table.naming_columns, table.id_column) if index is not None)
    row_keys = {measure.variable, *(AttributePath(measure.variable, (each.name,)) for each in key_columns)}
    other_keys = [key for key in form.order_by if key.expression != measure]
    if other_keys or any(output.expression in row_keys for output in form.head):
        return form
    head, order_by = transform_nodes(
        (form.head, form.order_by), lambda node: AggregateCall("sum", node) if node == measure else None
    )
    return replace(form, head=head, order_by=order_by, is_distinct=False)


def remove_filter_modifier(question: str, column: VirtualColumn) -> str | None:
    """Return `list the customers` for `list the active customers`. None unless the filter only restricts that noun."""
    noun = column.table.types[0]
    modifier = rf"(?i)\b{re.escape(column.name)} (?=(?:{re.escape(make_plural(noun))}|{re.escape(noun)})\b)"
    remainder, count = re.subn(modifier, "", question)
    is_restrictive = column.term.kind == "filter" and column.is_negated is False and not _CONTRAST.search(question)
    return remainder if is_restrictive and count == 1 else None


def restrict_form(form: LogicalForm, column: VirtualColumn) -> LogicalForm | None:
    """Add the filter to the form's scan of its table. None unless there is just one, at the top level."""
    scans = [node for node in iter_nodes(form) if isinstance(node, Scan) and node.source == column.table.name]
    if not form.head or len(scans) != 1 or scans[0] not in form.clauses:
        return None
    condition = _bind_row(column.form.head[0].expression, scans[0].variable, ())
    return replace(form, clauses=(*form.clauses, Filter(condition)))


def _add_row_noun(question: str, spans: Sequence[Span], name: str, table: StoredTable) -> str:
    for start, end in reversed(spans):
        if question[start:end].casefold() == make_plural(name).casefold():
            question = f"{question[:start]}{name} {make_plural(table.types[0])}{question[end:]}"
    return question


def _extend_schema(schema: Schema, columns: Sequence[VirtualColumn], executor: Executor) -> Schema:
    tables = dict(schema.tables)
    for column in columns:
        table = tables[column.table.id]
        [output], rows = executor.fetch_rows(replace(column.form, limit=Limit(MAX_HELD_VALUE_COUNT)))
        values = dict.fromkeys(format_value(cell, is_computed=False) for (cell,) in rows if cell is not None)
        stored = StoredColumn(column.name, column.name, output.type, "", unit=output.unit)
        reference = ColumnRef(column.table.id, len(table.columns))
        added = ColumnSchema(reference, stored, list(values), len(rows) < MAX_HELD_VALUE_COUNT, False)
        tables[column.table.id] = TableSchema(
            replace(table.stored, columns=(*table.stored.columns, stored)), [*table.columns, added]
        )
    return replace(schema, tables=tables)


class VirtualColumnParser(TableParser):
    """Its candidates use every one of `columns`, and have them expanded."""

    def __init__(
        self,
        schema: Schema,
        columns: Sequence[VirtualColumn],
        executor: Executor,
        tokenize: Tokenize,
        sources: Sequence[str],
    ) -> None:
        self._expander = _ExpandingExecutor(executor, columns)
        super().__init__(_extend_schema(schema, columns, executor), self._expander, tokenize, sources)

    def parse_question(self, question: str, today: date, breadth: int = 1) -> Parse:
        parse = super().parse_question(question, today, max(breadth, _BREADTH))
        # The probability of the refused programs goes to the others.
        total = parse.unknown_probability + sum(candidate.probability for candidate in parse.candidates)
        for candidate in parse.candidates:
            candidate.probability /= max(total, _MIN_TOTAL_PROBABILITY)
            candidate.form = self._expander.expand_form(candidate.form)
        return parse


class _ExpandingExecutor(Executor):
    def __init__(self, executor: Executor, columns: Sequence[VirtualColumn]) -> None:
        super().__init__(executor.store)
        self._executor, self._columns = executor, {column.name: column for column in columns}

    def fetch_rows(
        self, form: LogicalForm, sources: Collection[str] = ()
    ) -> tuple[tuple[ResultColumn, ...], tuple[Row, ...]]:
        self._check_usage(form)
        return self._executor.fetch_rows(self.expand_form(form), sources)

    def expand_form(self, form: LogicalForm) -> LogicalForm:
        for column in self._columns.values():
            form = _add_implied_sum(form, column)
        expanded: LogicalForm = transform_nodes(form, self._expand_node)
        head = (
            new if new == old else replace(new, name=name)
            for old, new, name in zip(form.head, expanded.head, name_columns(form), strict=True)
        )
        return replace(expanded, head=tuple(head))

    def _check_usage(self, form: LogicalForm) -> None:
        """Refuse a form that leaves a term out, or that negates a filter which the question does not negate."""
        nodes = list(iter_nodes(form))
        if not {node.names[-1] for node in nodes if isinstance(node, AttributePath)} >= self._columns.keys():
            raise OqaError("the form does not use every term of the question")
        for node in nodes:
            match node:
                case Call(operator, (AttributePath(_, (*_, name)), operand)) if name in self._columns:
                    column = self._columns[name]
                    if column.term.kind == "measure":
                        continue
                    if not isinstance(operand, Boolean):
                        raise OqaError(f"the filter {name!r} is compared with a value")
                    is_negated = operand.value != (operator == "=")
                    if column.is_negated not in (None, is_negated):
                        raise OqaError(f"the filter {name!r} has the wrong polarity")

    def _expand_node(self, node: Any) -> Expression | None:
        match node:
            case Call("=" | "!=" as operator, (AttributePath() as path, Boolean(value))) if (
                condition := self._expand_node(path)
            ):
                return condition if value == (operator == "=") else Call("not", (condition,))
            case AttributePath(variable, (*steps, name)) if name in self._columns:
                return _bind_row(self._columns[name].form.head[0].expression, variable, tuple(steps))
        return None


def _bind_row(expression: Expression, variable: Variable, steps: tuple[str, ...]) -> Expression:
    """Replace `ROW`, and rename the definition's other variables so that they capture none of the form's."""

    def rewrite(node: Any) -> Expression | None:
        if isinstance(node, AttributePath) and node.variable == ROW:
            return AttributePath(variable, steps + node.names)
        if node == ROW:
            return AttributePath(variable, steps) if steps else variable
        return Variable(f"{node.name}_") if isinstance(node, Variable) else None

    bound: Expression = transform_nodes(expression, rewrite)
    return bound
