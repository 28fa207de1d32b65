"""Forms that the parsers may not propose: one-step edits of a table form, and short paths to the answer."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from oqa.customization.patterns import tokenize_question
from oqa.kbs.lookup import Match, StoredFact, entities_named, facts_of
from oqa.kbs.store import Store
from oqa.kbs.tables.catalog import Catalog
from oqa.language.words import FUNCTION_WORDS
from oqa.logic.model import (
    AggregateCall,
    AggregateFunction,
    Argument,
    AttributePath,
    Call,
    Entity,
    Exact,
    Filter,
    LogicalForm,
    Output,
    Pattern,
    Scan,
    SortKey,
    Variable,
    build_form,
)
from oqa.logic.traversal import iter_nodes, transform_nodes

MAX_NAME_TOKEN_COUNT = 6
MAX_NAMESAKE_COUNT = 3
MAX_FACT_COUNT = 1000

_AGGREGATES: tuple[AggregateFunction, ...] = ("sum", "avg", "count", "max", "min", "median")
_NEAR_OPERATORS = {
    ">": (">=", "<"),
    ">=": (">", "<="),
    "<": ("<=", ">"),
    "<=": ("<", ">="),
    "=": ("!=", ">=", "contains"),
}
_ANSWER, _MIDDLE = Variable("x"), Variable("a")


def iter_edited_forms(form: LogicalForm, catalog: Catalog) -> Iterator[LogicalForm]:
    """Change one column, aggregate, comparison or sort direction, or remove one output or filter."""
    nodes = list(dict.fromkeys(iter_nodes(form)))
    tables = {table.name: table for table in catalog.values()}
    rows = {node.variable: tables[node.source] for node in nodes if isinstance(node, Scan) and node.source in tables}

    def list_paths(variable: Variable) -> list[AttributePath]:
        table = rows[variable]
        names: list[tuple[str, ...]] = [(column.name,) for column in table.columns]
        for key in table.foreign_keys:
            names += [(key.relation, each.name) for each in catalog[key.target_table].columns if key.relation]
        return [AttributePath(variable, each) for each in names]

    def list_replacements(node: Any) -> Sequence[object]:
        match node:
            case Output(Variable() as variable) | Output(AttributePath(variable)) if variable in rows:
                return [Output(variable), *map(Output, list_paths(variable))]
            case AttributePath(variable) if variable in rows:
                return list_paths(variable)
            case AggregateCall(argument=Variable() as variable) if variable in rows:
                paths = list_paths(variable)
                return [
                    each for path in paths for each in (AggregateCall("sum", path), AggregateCall("count", path, True))
                ]
            case AggregateCall(argument=argument) if argument:
                calls = [replace(node, function=function, is_distinct=False) for function in _AGGREGATES]
                return [*calls, replace(node, function="count", is_distinct=True)]
            case Call(function):
                return [replace(node, function=each) for each in _NEAR_OPERATORS.get(function, ())]
            case SortKey(expression, is_descending):
                return [SortKey(expression, not is_descending)]
        return ()

    for node in nodes:
        for replacement in list_replacements(node):
            yield _substitute_node(form, node, replacement)
    for output in form.head if len(form.head) > 1 else ():
        yield replace(form, head=tuple(each for each in form.head if each != output))
    for clause in (clause for clause in form.clauses if isinstance(clause, Filter)):
        yield replace(form, clauses=tuple(each for each in form.clauses if each != clause))


def _substitute_node(form: LogicalForm, old: object, new: object) -> LogicalForm:
    edited: LogicalForm = transform_nodes(form, lambda node: new if node == old else None)
    return edited


def iter_path_forms(store: Store, question: str, answer: str) -> Iterator[LogicalForm]:
    """Paths of one or two relations from a name in `question` to `answer`, then counts of its neighbors."""
    topics = [(match, _list_steps(store, match.entity)) for match in _find_named_entities(store, question)]
    targets = {
        each.entity: _list_steps(store, each.entity) for each in entities_named(store, answer, MAX_NAMESAKE_COUNT)
    }
    for topic, steps in topics:
        start = (Entity(topic.entity, topic.name),)
        for fact, is_forward in (step for entity in targets for step in steps.get(entity, ())):
            yield build_form(_ANSWER, (_build_pattern(start, fact, is_forward, _ANSWER),))
    for (topic, steps), last_steps in product(topics, targets.values()):
        start = (Entity(topic.entity, topic.name),)
        for middle in (entity for entity in steps if entity in last_steps):
            for (first, is_forward), (second, is_backward) in product(steps[middle], last_steps[middle]):
                patterns = (
                    _build_pattern(start, first, is_forward, _MIDDLE),
                    _build_pattern(_MIDDLE, second, not is_backward, _ANSWER),
                )
                yield build_form(_ANSWER, patterns)
    for topic, steps in topics if answer.isdecimal() else ():
        for fact, is_forward in (step for each in steps.values() for step in each):
            pattern = _build_pattern((Entity(topic.entity, topic.name),), fact, is_forward, _ANSWER)
            yield build_form(_ANSWER, (pattern,), "count")


def _find_named_entities(store: Store, question: str) -> list[Match]:
    """Longer names first."""
    tokens = tokenize_question(question)
    spans = (
        tokens[start : start + length]
        for length in range(MAX_NAME_TOKEN_COUNT, 0, -1)
        for start in range(len(tokens) - length + 1)
    )
    texts = dict.fromkeys(" ".join(span) for span in spans if not FUNCTION_WORDS & {span[0], span[-1]})
    return [match for text in texts for match in entities_named(store, text, MAX_NAMESAKE_COUNT)]


def _list_steps(store: Store, entity: int) -> dict[int, list[tuple[StoredFact, bool]]]:
    """By neighbor: each fact that leads to it, and whether `entity` is its arg1."""
    steps: dict[int, list[tuple[StoredFact, bool]]] = {}
    for fact in facts_of(store, entity, MAX_FACT_COUNT):
        is_forward = fact.arg1_entity == entity
        steps.setdefault(fact.arg2_entity if is_forward else fact.arg1_entity, []).append((fact, is_forward))
    return steps


def _build_pattern(start: Argument, fact: StoredFact, is_forward: bool, end: Variable) -> Pattern:
    return Pattern(start, (Exact(fact.rel),), end) if is_forward else Pattern(end, (Exact(fact.rel),), start)
