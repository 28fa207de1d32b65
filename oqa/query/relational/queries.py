"""Results of forms that are compiled as tables."""

from dataclasses import replace

from oqa.display.values import format_value
from oqa.kbs.errors import OqaError
from oqa.logic.model import Call, Comparison, Exists, Filter, Limit, LogicalForm, Not, Pattern, Value
from oqa.logic.traversal import find_aggregates, find_variables, iter_nodes
from oqa.query.entity_queries import NEGATION_NOTE, TRUTH_COLUMN, UNSETTLED, format_total_note
from oqa.query.literals import Literals
from oqa.query.relational.execution import Execution
from oqa.result_data import Explanation
from oqa.results import Result


def run_table_query(form: LogicalForm, literals: Literals, with_evidence: bool) -> Result:
    """Without evidence, the result has columns and rows but no answers."""
    if not form.head:
        return _run_whether(form, literals, with_evidence)
    return _build_result(Execution(form, literals, with_evidence))


def run_table_total(form: LogicalForm, literals: Literals, with_evidence: bool) -> Result | None:
    """Run `count(?x):`, `sum(?x):` or `avg(?x):` as one scan. None if its patterns are not all on one table's rows."""
    if not all(
        isinstance(clause, Pattern) or (isinstance(clause, Comparison) and isinstance(clause.right, Value))
        for clause in form.clauses
    ):
        return None
    try:
        execution = Execution(form, literals, with_evidence)
    except OqaError:
        # A tuple query has no type errors: a value of another kind does not match.
        return None
    [call] = find_aggregates(form.head)
    # Cells count by entity, which ignores accents and punctuation, so only rows are counted here.
    subjects = find_variables([clause.arg1 for clause in form.clauses if isinstance(clause, Pattern)])
    if (
        execution.compilation.reads_graph
        or len(execution.select.witnesses) > 1
        or (call.function == "count" and call.argument not in subjects)
    ):
        return None
    return _build_result(execution)


def _build_result(execution: Execution) -> Result:
    compilation = execution.compilation
    records, runners_up = execution.fetch_records()
    compilation.literals.check_pinned({})
    columns, rows = execution.decode_records(records)
    notes = dict(compilation.literals.notes)
    # A table is complete, whereas facts may be missing.
    nodes = list(iter_nodes(execution.form))
    if compilation.reads_graph or any(isinstance(node, Pattern) for node in nodes):
        totals = (call for call in find_aggregates(execution.form.head) if call.function in ("count", "sum", "avg"))
        notes |= dict.fromkeys(format_total_note(call.function) for call in totals)
        notes |= dict.fromkeys(NEGATION_NOTE for node in nodes if isinstance(node, Not))
    return Result(
        "",
        "answered" if rows else "none",
        execution.build_answers(columns, rows, records, runners_up) if compilation.with_evidence else (),
        notes=tuple(notes),
        explanation=Explanation(steps=(), sql=execution.sql),
        columns=columns,
        rows=rows,
    )


def _run_whether(form: LogicalForm, literals: Literals, with_evidence: bool) -> Result:
    form = replace(form, order_by=(), limit=Limit(1))
    execution = Execution(form, literals, with_evidence)
    result = _build_result(execution)
    is_true = bool(result.rows)
    if not is_true and (opposite := _build_opposite(form, is_complete=not execution.compilation.reads_graph)):
        result = _build_result(Execution(opposite, literals, with_evidence))
    if not result.rows:
        return replace(result, status="unknown", reason=UNSETTLED, notes=tuple(literals.notes), columns=(TRUTH_COLUMN,))
    text = format_value(is_true)
    answers = (
        replace(answer, text=text, proof=answer.proof and replace(answer.proof, step=text)) for answer in result.answers
    )
    return replace(result, answers=tuple(answers), columns=(TRUTH_COLUMN,), rows=((is_true,),))


def _build_opposite(form: LogicalForm, is_complete: bool) -> LogicalForm | None:
    """Return a form that has a row if `form`, which has none, is known to be false. A null never makes it false."""
    if form.having:
        return replace(form, having=Call("not", (form.having,)))
    *given, last = form.clauses
    match last:
        case Filter(condition):
            return replace(form, clauses=(*given, Filter(Call("not", (condition,)))))
        case Comparison(left, operator, right) if not isinstance(right, tuple):
            return replace(form, clauses=(*given, Filter(Call("not", (Call(operator, (left, right)),)))))
        case Not(clauses):
            return replace(form, clauses=(*given, Exists(clauses)))
    return replace(form, clauses=(*given, Not((last,)))) if is_complete else None
