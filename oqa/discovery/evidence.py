"""All the evidence of one answer, page by page."""

from dataclasses import dataclass, replace
from typing import Any

from oqa.kbs.errors import OqaError
from oqa.logic.model import (
    Call,
    Comparison,
    Entity,
    Filter,
    Limit,
    LogicalForm,
    Output,
    Pattern,
    SortKey,
    Text,
    Variable,
)
from oqa.logic.scopes import bound_by
from oqa.logic.syntax import parse_query
from oqa.logic.traversal import find_variables, is_grouped, iter_nodes
from oqa.query.entity_queries import is_entity_query
from oqa.query.executor import Executor
from oqa.result_data import Fact, ResultData


@dataclass(frozen=True)
class EvidencePage:
    """Each item of `rows` is the facts of one row or proof. `next_offset` is None on the last page."""

    rows: tuple[tuple[Fact, ...], ...]
    next_offset: int | None

    def to_dict(self) -> dict[str, Any]:
        return {"rows": [[fact.to_dict() for fact in row] for row in self.rows], "next_offset": self.next_offset}


def read_evidence_page(
    executor: Executor, result: ResultData, index: int, sources: tuple[str, ...], offset: int, limit: int
) -> EvidencePage:
    if not 0 <= index < len(result.answers):
        raise OqaError(f"there is no answer with index {index}: the result has {len(result.answers)}")
    if offset < 0 or limit < 1:
        raise OqaError("offset must be at least 0, and limit at least 1")
    answer = result.answers[index]
    if form := _build_bindings_form(result, index):
        # Without an order, pages of a graph query could overlap.
        order = tuple(SortKey(output.expression) for output in form.head) if _has_patterns(form) else ()
        page = executor.run(replace(form, order_by=order, limit=Limit(limit + 1, offset)), sources)
        rows = [each.evidence for each in page.answers]
    elif answer.is_sample and not answer.evidence and result.query:
        form = parse_query(result.query)
        position = index + (form.limit.offset if form.limit else 0)
        rows = [each.evidence for each in executor.run(replace(form, limit=Limit(1, position)), sources).answers][
            offset:
        ]
    else:
        rows = [(fact,) for fact in answer.evidence[offset : offset + limit + 1]]
    return EvidencePage(tuple(rows[:limit]), offset + limit if len(rows) > limit else None)


def _has_patterns(form: LogicalForm) -> bool:
    return any(isinstance(node, Pattern) for node in iter_nodes(form.clauses))


def _build_bindings_form(result: ResultData, index: int) -> LogicalForm | None:
    """Return the form with one row for each binding behind the answer, if there may be more than its evidence cites."""
    answer = result.answers[index]
    if answer.rows_query:
        return parse_query(answer.rows_query)
    form = parse_query(result.query) if result.query else None
    if not form or not form.head or form.set_operations or is_grouped(form):
        return None
    clauses = form.clauses
    if is_entity_query(form) and answer.entity and isinstance(target := form.head[0].expression, Variable):
        clauses += (Comparison(target, "=", (Entity(answer.entity, answer.text),)),)
    elif form.is_distinct and all(isinstance(cell, str) for cell in result.rows[index]):
        cells = zip(form.head, result.rows[index], strict=True)
        clauses += tuple(Filter(Call("=", (output.expression, Text(str(cell))))) for output, cell in cells)
    else:
        return None
    bound = bound_by(form.clauses)
    return LogicalForm(tuple(Output(each) for each in find_variables(form.clauses) if each in bound), clauses)
