"""The columns of a step: its variables, the facts that prove each row, and the cost of that proof."""

from collections.abc import Iterable, Set
from dataclasses import dataclass
from enum import Enum

from oqa.kbs.errors import OqaError
from oqa.logic.model import Clause, Variable
from oqa.query.comparisons import Measure
from oqa.query.costs import Costs


class Sort(Enum):
    THING = "an argument"
    RELATION = "a relation"
    TOTAL = "a count, sum or avg"


@dataclass(frozen=True)
class Trace:
    """Where a row keeps the proof of one clause: a pattern's edge, the branch of an or, an aggregate's sample."""

    clause: Clause
    column: str = ""
    branches: tuple[tuple[Trace, ...], ...] = ()
    costs: Costs | None = None


@dataclass(frozen=True)
class Step:
    """Every step but the empty start has a column `cost`, which is lowest for the best proof."""

    name: str | None
    variables: dict[Variable, Sort]
    proof_columns: tuple[str, ...] = ()
    # Whether there is a column `place`, from the last rank.
    ranked: bool = False
    # How far proofs of the same binding may have multiplied since they were last pruned.
    repetition: int = 0

    def require(self, variable: Variable, sort: Sort) -> None:
        if (known := self.variables.get(variable, sort)) != sort:
            raise OqaError(f"?{variable.name} is both {known.value} and {sort.value}; use two variables.")


START = Step(None, {})


class Columns:
    """Variables are numbered, since their names are a user's text.

    A measured variable also has its value, its kind and its owner: a hash of the thing that has the value.
    """

    def __init__(self, measured: Set[Variable]) -> None:
        self.measured = measured
        self._names: dict[Variable, str] = {}

    def identity(self, variable: Variable) -> str:
        return self._names.setdefault(variable, f"v{len(self._names) + 1}")

    def identities(self, variables: Iterable[Variable]) -> list[str]:
        return sorted(map(self.identity, variables))

    def measure(self, variable: Variable) -> Measure:
        return Measure(f"{self.identity(variable)}_value", f"{self.identity(variable)}_kind")

    def owner(self, variable: Variable) -> str:
        return f"{self.identity(variable)}_owner"

    def of(self, variables: Iterable[Variable]) -> list[str]:
        return [
            column
            for variable in variables
            for column in (self.identity(variable), *self.measure(variable), self.owner(variable))[
                : 4 if variable in self.measured else 1
            ]
        ]

    def bind(self, variable: Variable, identity: str, measure: Measure | None = None, owner: str = "") -> list[str]:
        expressions = (identity, *(measure or ("NULL::DOUBLE", "NULL::TINYINT")), f"hash({owner or identity})")
        return [f"{expression} AS {name}" for expression, name in zip(expressions, self.of([variable]), strict=False)]

    def carried(self, step: Step, live: Set[Variable]) -> list[str]:
        """What the next step copies, apart from the cost."""
        variables = [variable for variable in step.variables if variable in live]
        return [*self.of(variables), *step.proof_columns, *["place"] * step.ranked]
