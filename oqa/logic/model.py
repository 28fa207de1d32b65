"""`LogicalForm`: the one query type, shared by `ask`, `query`, training and the page."""

from dataclasses import dataclass
from typing import Literal

Function = Literal["count", "sum", "avg"]
AggregateFunction = Literal["count", "sum", "avg", "median", "min", "max", "mode"]
SetOperator = Literal["union", "intersect", "except"]
Operator = Literal["<", "<=", ">", ">=", "=", "!="]


@dataclass(frozen=True)
class Variable:
    name: str


@dataclass(frozen=True)
class Keywords:
    """`source of`: matches a field that has all these words."""

    text: str


@dataclass(frozen=True)
class Exact:
    """`"place of birth"`: a whole name, or a relation with just these words."""

    text: str


@dataclass(frozen=True)
class Entity:
    """`"George Harrison"#4711`: one entity of this store, by number."""

    number: int
    name: str


@dataclass(frozen=True)
class Identifier:
    """`</m/03bnv>`: whatever was loaded with this id."""

    id: str


@dataclass(frozen=True)
class Inverse:
    """`^"spouse"`: the relation read from arg2 to arg1."""

    relation: Keywords | Exact | Identifier


# Alternatives are written `a | b`.
Argument = Variable | tuple[Keywords | Exact | Entity | Identifier, ...]
Relation = Variable | tuple[Keywords | Exact | Identifier | Inverse, ...]


@dataclass(frozen=True)
class Pattern:
    """`(?x, source of, vitamin c)`"""

    arg1: Argument
    rel: Relation
    arg2: Argument


@dataclass(frozen=True)
class Value:
    """A number, an ISO date, a quarter or a time. Against dates, a year or a month stands for all of it."""

    text: str


@dataclass(frozen=True)
class Comparison:
    """`?v > 1990`, `?v < ?w`, `?x != "Heat"#12`. Things are only equal or not; `?x = a | b` also binds ?x."""

    left: Variable
    operator: Operator
    right: Value | Argument


@dataclass(frozen=True)
class Not:
    """`not { ... }`: keeps the bindings for which the loaded facts have no match."""

    clauses: tuple[Clause, ...]


@dataclass(frozen=True)
class Or:
    """`{ ... } or { ... }`"""

    branches: tuple[tuple[Clause, ...], ...]


@dataclass(frozen=True)
class Aggregate:
    """`?n = count(?r: ...)`, for each binding of the outer variables that the clauses use. A count may be 0."""

    result: Variable
    function: Function
    over: Variable
    clauses: tuple[Clause, ...]


@dataclass(frozen=True)
class Rank:
    """`max ?v`, `min 3 ?v`: keeps, with ties, the best bindings of all the clauses before it.

    `max 2nd ?v` (`only_last`) keeps just the second best.
    """

    by: Variable
    highest: bool
    places: int = 1
    only_last: bool = False


@dataclass(frozen=True)
class Exists:
    """`exists { ... }`: keeps the bindings that have a match, and binds nothing."""

    clauses: tuple[Clause, ...]


@dataclass(frozen=True)
class Scan:
    """`?o in orders` binds ?o to each row of a table, and `?g from { ... }` to each row of a subquery."""

    variable: Variable
    source: str | LogicalForm


@dataclass(frozen=True)
class Filter:
    """`?o.amount > 100`: keeps the bindings for which `condition` is true."""

    condition: Expression


Clause = Pattern | Comparison | Not | Or | Aggregate | Rank | Exists | Scan | Filter


@dataclass(frozen=True)
class AttributePath:
    """`?o.customer.city`: each name is a column, a foreign key or a relation. Null where a step has no value."""

    variable: Variable
    names: tuple[str, ...]


@dataclass(frozen=True)
class Text:
    """`"Lamp"` in an expression."""

    text: str


@dataclass(frozen=True)
class Boolean:
    value: bool


@dataclass(frozen=True)
class Quantity:
    """`2.5 "km"`: converted to the unit of the other operand."""

    number: str
    unit: str


@dataclass(frozen=True)
class Call:
    """An operator or a scalar function. `function` is a key of `oqa.logic.functions.SIGNATURES`."""

    function: str
    arguments: tuple[Expression, ...]


@dataclass(frozen=True)
class AggregateCall:
    """`sum(distinct ?o.amount per ?i where ...)`. `argument` is None for `count(*)`.

    It takes one value for each distinct binding of the variables in `argument` and in `grain`.
    """

    function: AggregateFunction
    argument: Expression | None
    is_distinct: bool = False
    grain: tuple[Variable, ...] = ()
    condition: Expression | None = None


@dataclass(frozen=True)
class Output:
    """A column of the result. One that is not `is_requested` is written `context ?e.salary`."""

    expression: Expression
    name: str | None = None
    is_requested: bool = True


@dataclass(frozen=True)
class SortKey:
    expression: Expression
    is_descending: bool = False


@dataclass(frozen=True)
class Limit:
    """`limit 1 offset 2 with ties`"""

    count: int
    offset: int = 0
    with_ties: bool = False


@dataclass(frozen=True)
class SetOperation:
    """`except { ... }`"""

    operator: SetOperator
    operand: LogicalForm


@dataclass(frozen=True)
class LogicalForm:
    """`head: clauses`, then the remaining fields in the order in which they are evaluated.

    An empty `head` is `whether:`, which tests `having` or else the last clause. If the form aggregates, the
    expressions of `head` that hold no aggregate are group keys, in addition to `group_by`.
    """

    head: tuple[Output, ...]
    clauses: tuple[Clause, ...]
    group_by: tuple[Expression, ...] = ()
    having: Expression | None = None
    is_distinct: bool = False
    set_operations: tuple[SetOperation, ...] = ()
    order_by: tuple[SortKey, ...] = ()
    limit: Limit | None = None


# A LogicalForm is a subquery: a scalar, or a set as the second argument of `in`.
Expression = Variable | AttributePath | Value | Text | Boolean | Quantity | Call | AggregateCall | LogicalForm


def build_form(target: Variable | None, clauses: tuple[Clause, ...], function: Function | None = None) -> LogicalForm:
    """Return `?target: clauses`, `function(?target): clauses` or, if `target` is None, `whether: clauses`."""
    if target is None:
        return LogicalForm((), clauses)
    return LogicalForm((Output(AggregateCall(function, target) if function else target),), clauses)
