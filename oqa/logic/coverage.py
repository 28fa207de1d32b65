"""The form that lists the rows that an aggregate covers."""

from collections.abc import Sequence

from oqa.logic.model import Clause, Expression, Inverse, LogicalForm, Output, Pattern, Scan, Variable
from oqa.logic.scopes import bound_by
from oqa.logic.traversal import find_aggregates, find_free_variables, find_variables, iter_nodes


def build_rows_form(form: LogicalForm) -> LogicalForm:
    """Return one row for each binding that the aggregates of `form` take."""
    head: list[Expression] = []
    for call in find_aggregates((form.head, form.having, form.order_by)):
        variables = find_free_variables((call.argument, call.grain)) or _list_bound_variables(form.clauses)
        if call.argument is not None and not (call.function == "count" and isinstance(call.argument, Variable)):
            head += [owner for variable in variables for owner in _find_owners(variable, form.clauses)]
        head += [*variables, *filter(None, [call.argument])]
    return LogicalForm(tuple(map(Output, dict.fromkeys(head))), form.clauses)


def _list_bound_variables(clauses: Sequence[Clause]) -> list[Variable]:
    bound = bound_by(clauses)
    return [variable for variable in find_variables(clauses) if variable in bound]


def _find_owners(variable: Variable, clauses: Sequence[Clause]) -> list[Variable]:
    """Return the subject of the first pattern that has `variable` as its value, if it is bound in `clauses`."""
    if any(isinstance(clause, Scan) and clause.variable == variable for clause in clauses):
        return []
    for pattern in iter_nodes(clauses):
        if isinstance(pattern, Pattern):
            is_inverse = isinstance(pattern.rel, tuple) and isinstance(pattern.rel[0], Inverse)
            subject, value = (pattern.arg1, pattern.arg2)[:: -1 if is_inverse else 1]
            if value == variable and isinstance(subject, Variable) and subject in bound_by(clauses):
                return [subject]
    return []
