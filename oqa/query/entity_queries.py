"""Forms of one column over tuple patterns. Their answers merge across spellings and are ordered by support."""

from dataclasses import replace
from itertools import count

from oqa.display.values import format_value
from oqa.logic.coverage import build_rows_form
from oqa.logic.english import name_columns
from oqa.logic.model import (
    Aggregate,
    AggregateCall,
    Clause,
    Exists,
    Filter,
    LogicalForm,
    Not,
    Rank,
    Scan,
    Variable,
    build_form,
)
from oqa.logic.printing import format_query
from oqa.logic.scopes import mentioned, walk
from oqa.logic.traversal import find_aggregates
from oqa.query.answers import RUNNER_UP_COUNT, answers_of
from oqa.query.bindings import Sort
from oqa.query.cells import infer_column_type
from oqa.query.compiler import Compiled
from oqa.query.literals import Literals
from oqa.query.solutions import solve
from oqa.query.yes_no import decide
from oqa.result_data import Explanation, ResultColumn, Row
from oqa.results import Result

TOTAL_NOTE = "The {function} is over the loaded facts."
UNSETTLED = "The loaded facts neither show this nor rule it out."
NEGATION_NOTE = "The negation is over the loaded facts: it holds where they say nothing."
TRUTH_COLUMN = ResultColumn("answer", "boolean")


def is_entity_query(form: LogicalForm) -> bool:
    """Whether `form` is `?x:`, `count(?x):`, `sum(?x):`, `avg(?x):` or `whether:` with only tuple clauses."""
    match form.head[0].expression if form.head else None:
        case Variable() | None as target:
            expected = build_form(target, form.clauses)
        case AggregateCall("count" | "sum" | "avg" as function, Variable() as target):
            expected = build_form(target, form.clauses, function)
        case _:
            return False
    has_table_clause = any(isinstance(clause, Scan | Filter | Exists) for clause in walk(form.clauses))
    return form == expected and bool(form.clauses) and not has_table_clause


def is_total(form: LogicalForm) -> bool:
    return bool(find_aggregates(form.head))


def format_total_note(function: str) -> str:
    return TOTAL_NOTE.format(function="average" if function == "avg" else function)


def run_entity_query(form: LogicalForm, literals: Literals) -> Result:
    if not form.head:
        return _run_whether(form, literals)
    target, clauses, head = _expand_total(form)
    ranks = [clause for clause in walk(clauses) if isinstance(clause, Rank)]
    last_rank = ranks[-1] if ranks and any(clause is ranks[-1] for clause in clauses) else None
    solutions = solve(clauses, [target], literals, (last_rank, RUNNER_UP_COUNT) if last_rank else None)
    answers, runners_up, evidence = answers_of(solutions, target, literals, head, last_rank.places if last_rank else 0)
    literals.check_pinned(evidence.names)
    is_computed = solutions.compiled.outputs[target][1] == Sort.TOTAL
    rows: tuple[Row, ...] = tuple((cell,) for _, cell in answers)
    items = [answer for answer, _ in answers]
    if items and is_computed and isinstance(rows[0][0], int | float):
        items = [replace(answer, text=format_value(cell)) for answer, cell in answers]
    if items and is_total(form):
        items[0] = replace(items[0], rows_query=format_query(build_rows_form(form)))
    if items and runners_up:
        items[-1] = replace(items[-1], runners_up=tuple(runners_up))
    column_type = infer_column_type(row[0] for row in rows)
    return Result(
        "",
        "answered" if items else "none",
        tuple(items),
        notes=(*literals.notes, *_list_notes(clauses)),
        explanation=_build_explanation(solutions.compiled),
        columns=(ResultColumn(name_columns(form)[0], column_type, is_computed=is_computed),),
        rows=rows,
    )


def _run_whether(form: LogicalForm, literals: Literals) -> Result:
    verdict = decide(form.clauses, literals)
    answers, evidence = verdict.answers(literals)
    literals.check_pinned(evidence.names)
    return Result(
        "",
        "answered" if answers else "unknown",
        tuple(answers),
        reason=None if answers else UNSETTLED,
        notes=(*literals.notes, *(_list_notes(form.clauses) if answers else ())),
        explanation=_build_explanation(verdict.solutions.compiled),
        columns=(TRUTH_COLUMN,),
        rows=tuple((verdict.word == "yes",) for _ in answers),
    )


def _expand_total(form: LogicalForm) -> tuple[Variable, tuple[Clause, ...], str]:
    """Return the target, the clauses and the head's text. `count(?x): ...` is short for `?n: ?n = count(?x: ...)`."""
    match form.head[0].expression:
        case AggregateCall("count" | "sum" | "avg" as function, Variable() as target):
            names = {variable.name for variable in mentioned(form.clauses) | {target}}
            total = Variable(next(name for primes in count() if (name := function + "_" * primes) not in names))
            return total, (Aggregate(total, function, target, form.clauses),), f"{function}(?{target.name})"
        case variable:
            assert isinstance(variable, Variable)
            return variable, form.clauses, f"?{variable.name}"


def _list_notes(clauses: tuple[Clause, ...]) -> list[str]:
    notes: dict[str, None] = {}
    for clause in walk(clauses):
        if isinstance(clause, Aggregate):
            notes[format_total_note(clause.function)] = None
        elif isinstance(clause, Not):
            notes[NEGATION_NOTE] = None
    return list(notes)


def _build_explanation(compiled: Compiled) -> Explanation:
    parameters = "".join(f"\n-- ${number} = {value!r}" for number, value in enumerate(compiled.parameters, 1))
    return Explanation(steps=(), sql=compiled.sql + parameters)
