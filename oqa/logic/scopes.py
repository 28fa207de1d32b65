"""Which variables a clause mentions and binds, and an order in which clauses can run."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Set

from oqa.kbs.errors import OqaError
from oqa.logic.model import Aggregate, Clause, Comparison, Exists, Not, Or, Pattern, Rank, Scan, Value, Variable
from oqa.logic.printing import format_clause


def walk(clauses: Iterable[Clause]) -> Iterator[Clause]:
    for clause in clauses:
        yield clause
        if isinstance(clause, Not | Exists | Aggregate):
            yield from walk(clause.clauses)
        elif isinstance(clause, Or):
            for branch in clause.branches:
                yield from walk(branch)


def mentioned(clauses: Iterable[Clause]) -> set[Variable]:
    return {field for clause in walk(clauses) for field in vars(clause).values() if isinstance(field, Variable)}


def bound_by(clauses: Iterable[Clause]) -> set[Variable]:
    bound: set[Variable] = set()
    for clause in clauses:
        match clause:
            case Pattern():
                bound |= mentioned([clause])
            case Comparison(variable, "=", tuple()) | Aggregate(variable) | Scan(variable):
                bound.add(variable)
            case Or(branches):
                bound |= set.intersection(*map(bound_by, branches))
    return bound


def measured(clauses: Iterable[Clause]) -> set[Variable]:
    """The variables whose values matter, and not only which entities they are."""
    variables: set[Variable] = set()
    for clause in walk(clauses):
        match clause:
            case Rank() | Comparison(right=Value() | Variable()):
                variables |= mentioned([clause])
            case Aggregate(result, function, over):
                variables |= {result} if function == "count" else {result, over}
    return variables


def running_order(
    clauses: Sequence[Clause], outer: Set[Variable], is_anchored: Callable[[Pattern], bool]
) -> Iterator[int]:
    """Indexes of the clauses. Only those between two ranks change places."""
    bound = set(outer)
    for waiting in _stages(clauses):
        visible = bound | bound_by(clauses[index] for index in waiting)
        while waiting:
            ready = [index for index in waiting if _needs(clauses[index], visible) <= bound]
            if not ready:
                stuck = clauses[waiting[0]]
                raise unbound(min(_needs(stuck, visible) - bound, key=str), f" before {format_clause(stuck)}")
            chosen = min(ready, key=lambda index: _growth(clauses[index], bound, is_anchored))
            waiting.remove(chosen)
            bound |= bound_by([clauses[chosen]])
            yield chosen


def unbound(variable: Variable, where: str = "") -> OqaError:
    name = format_clause(Pattern(variable, Variable("relation"), Variable("other")))
    return OqaError(
        f"Nothing binds ?{variable.name}{where}. Add a pattern such as {name}, "
        "outside any not, count, sum or avg, and in every branch of an or."
    )


def _stages(clauses: Sequence[Clause]) -> list[list[int]]:
    stages: list[list[int]] = [[]]
    for index, clause in enumerate(clauses):
        if isinstance(clause, Rank | Or) and any(isinstance(inner, Rank) for inner in walk([clause])):
            stages += [[index], []]
        else:
            stages[-1].append(index)
    return stages


def _needs(clause: Clause, visible: Set[Variable]) -> set[Variable]:
    needs = mentioned([clause]) - bound_by([clause])
    return needs & visible if isinstance(clause, Not | Or | Aggregate) else needs


def _growth(clause: Clause, bound: Set[Variable], is_anchored: Callable[[Pattern], bool]) -> int:
    """Filters first, then joins, then fresh starts from a name, and last of all scans and aggregates."""
    match clause:
        case Aggregate():
            return 6
        case Not():
            return 3
        case _ if bound and bound_by([clause]) <= bound:
            return 0 if isinstance(clause, Comparison) else 1
        case Pattern(arg1, _, arg2):
            return 2 if arg1 in bound or arg2 in bound else 4 if is_anchored(clause) else 5
        case Or(branches):
            return max(2, *(min(_growth(inner, bound, is_anchored) for inner in branch) for branch in branches))
    return 4
