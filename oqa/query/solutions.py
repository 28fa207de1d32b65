"""Runs compiled clauses."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from oqa.logic.model import Clause, Or, Pattern, Variable
from oqa.logic.scopes import mentioned, walk
from oqa.query.bindings import Trace
from oqa.query.compiler import Compiled, RunnersUp, compile_clauses
from oqa.query.evidence import Edge, Row, edges_of, load_order
from oqa.query.literals import Literals

# Pruning proofs costs more than the joins of a small query, so such a query is first tried without it.
# Two hops read each fact about once. A third could read a hub's facts once for every path that reaches it.
SMALL_QUERY_PATTERNS = 3
SMALL_QUERY_VARIABLES = 2
SMALL_QUERY_ROWS = 1000


class Solution(NamedTuple):
    # The place in the last rank, then the cost.
    merit_order: tuple[int, float]
    row: Row
    edges: list[Edge]


@dataclass(frozen=True)
class Solutions:
    compiled: Compiled
    best_first: list[Solution]


def solve(
    clauses: Sequence[Clause], wanted: Sequence[Variable], literals: Literals, runners_up: RunnersUp | None = None
) -> Solutions:
    patterns = [clause for clause in walk(clauses) if isinstance(clause, Pattern)]
    is_small = len(patterns) <= SMALL_QUERY_PATTERNS and len(mentioned(patterns)) <= SMALL_QUERY_VARIABLES
    for prune in (False, True) if is_small else (True,):
        compiled = compile_clauses(clauses, wanted, literals, prune, runners_up)
        result = literals.cursor.execute(compiled.sql, compiled.parameters)
        records = result.fetchall() if prune else result.fetchmany(SMALL_QUERY_ROWS)
        if len(records) < SMALL_QUERY_ROWS:
            break
    columns = [column[0] for column in result.description]
    solutions = []
    for record in records:
        row = dict(zip(columns, record, strict=True))
        merit_order = row.get("place", 0), round(_cost(row, compiled.traces), 6)
        solutions.append(Solution(merit_order, row, list(edges_of(row, compiled.traces))))
    return Solutions(compiled, sorted(solutions, key=lambda one: (one.merit_order, load_order(one.edges))))


def _cost(row: Row, traces: Sequence[Trace]) -> float:
    cost = 0.0
    for trace in traces:
        if trace.costs:
            cost += trace.costs.of(row[trace.column])
        elif isinstance(trace.clause, Or):
            cost += _cost(row, trace.branches[row[trace.column]])
    return cost
