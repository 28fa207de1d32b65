"""A pattern as one scan of the edges, started from whichever end is known best."""

from collections.abc import Mapping, Set
from dataclasses import dataclass

from oqa.kbs.text import ALIAS
from oqa.logic.model import Argument, Pattern, Variable
from oqa.query.bindings import Columns, Sort, Step
from oqa.query.comparisons import Measure, compare_to_text
from oqa.query.costs import EXTRACTED_COST, Costs
from oqa.query.literals import Literals, Relations, Things
from oqa.query.sql import Statement, all_of, among, integers, listed, one_of

# Beyond these, checking the types of the candidates reads less than listing the members of the type.
LISTED_TYPES = 8
LISTED_MEMBERS = 20_000

_OTHER = Measure("e.value", "e.kind")


@dataclass(frozen=True)
class Grounded:
    """A pattern with its literals looked up."""

    arg1: Variable | Things
    rel: Variable | Relations
    arg2: Variable | Things
    # Edges that match only some of an end's entities, because only some alternatives of the relation are is-a.
    narrowings: tuple[tuple[int, set[int], set[int]], ...] = ()
    has_type: bool = False

    @property
    def is_anchored(self) -> bool:
        return not self.has_type and any(
            isinstance(end, Things) and end.can_start_scan for end in (self.arg1, self.arg2)
        )


def ground(pattern: Pattern, literals: Literals) -> Grounded:
    rel = pattern.rel if isinstance(pattern.rel, Variable) else literals.relations(pattern.rel)
    numbers = {1} if isinstance(rel, Variable) else set(rel.closeness)
    narrowings = []
    typed_ends = []

    def end(argument: Argument, sign: int) -> Variable | Things:
        """`sign` is that of the relations for which this end is the arg2 of the fact."""
        if isinstance(argument, Variable):
            return argument
        if isinstance(rel, Relations) and rel.words == {ALIAS} and all(number * sign > 0 for number in numbers):
            return literals.labels(argument)
        is_a = set() if isinstance(rel, Variable) else {number for number in rel.is_a if number * sign > 0}
        may_be_value = any(number * sign > 0 for number in numbers)
        things = literals.things(argument, names=is_a != numbers, types=bool(is_a), values=may_be_value)
        if is_a == numbers:
            typed_ends.append(sign)
        elif is_a:
            for group, look_up in ((is_a, literals.types), (numbers - is_a, literals.named)):
                entities = {match.entity for literal in argument for match in look_up(literal)}
                narrowings.append((sign, group, set(things.closeness) - entities))
        return things

    arg1, arg2 = end(pattern.arg1, -1), end(pattern.arg2, 1)
    both_literal = isinstance(arg1, Things) and isinstance(arg2, Things)
    return Grounded(arg1, rel, arg2, tuple(narrowings), bool(typed_ends) and not both_literal)


class PatternScan:
    def __init__(self, before: Step, literals: Literals, columns: Columns, statement: Statement) -> None:
        self.before, self.literals, self.columns, self.statement = before, literals, columns, statement
        self.tables = ["oqa.edges e", *filter(None, [before.name])]
        self.conditions: list[str] = []
        self.costs = Costs()
        self.bound: dict[Variable, str] = {variable: columns.identity(variable) for variable in before.variables}
        self.sorts = dict(before.variables)
        self.selected: dict[Variable, list[str]] = {}

    def step(self, pattern: Grounded, live: Set[Variable], edge_column: str, with_cost: bool) -> Step:
        sign = self._direction(pattern)
        node, other = (pattern.arg1, pattern.arg2)[::sign]
        scans_all = isinstance(node, Variable) and node not in self.bound
        # First, because filters run in order and this one passes the fewest rows.
        self._node(node)
        if isinstance(pattern.rel, Variable):
            self.tables.append(f"(SELECT relation * {sign} AS relation, words FROM oqa.relations) r")
            self.conditions.append("r.relation = e.relation")
            self._variable(pattern.rel, Sort.RELATION, "r.words")
            if self.literals.parts is not None:
                self.conditions.append(self.literals.in_parts)
        else:
            self._relations(pattern.rel, sign, scans_all)
        self._other(other, owner="e.node" if isinstance(node, Variable) else "e.node, coalesce(e.value, e.other)")
        for end_sign, relations, excluded in pattern.narrowings:
            signed, end = {number * sign for number in relations}, "e.other" if end_sign == sign else "e.node"
            self.conditions.append(f"NOT ({one_of('e.relation', signed)} AND {one_of(end, excluded)})")

        costs = [*["cost"] * bool(self.before.name), *([self.costs.estimate()] if with_cost else [])]
        selected = [
            *self.columns.carried(self.before, live),
            *(column for variable, columns in self.selected.items() if variable in live for column in columns),
            f"e AS {edge_column}",
            f"{' + '.join(costs) or 0} AS cost",
        ]
        select = f"SELECT {listed(selected)}\n  FROM {listed(self.tables)}\n  WHERE {all_of(self.conditions)}"
        kept = {variable: sort for variable, sort in self.sorts.items() if variable in live}
        return Step(
            self.statement.add("match", select),
            kept,
            (*self.before.proof_columns, edge_column),
            self.before.ranked,
            self.before.repetition + (1 if len(kept) == len(self.sorts) else 2),
        )

    def _direction(self, pattern: Grounded) -> int:
        """1 to scan from arg1, -1 from arg2. An edge holds only the value of the end that it leads to."""
        is_inverse = isinstance(pattern.rel, Relations) and pattern.rel.is_inverse

        def merit(end: Variable | Things, is_subject: bool) -> tuple[int, bool]:
            if isinstance(end, Variable):
                if end in self.bound:
                    return 2, is_subject
                return 0 if is_subject or end not in self.columns.measured else -1, is_subject
            if not end.can_start_scan:
                return -2, is_subject
            is_broad = pattern.has_type and (len(end.closeness) > LISTED_TYPES or end.facts > LISTED_MEMBERS)
            return 1 if is_broad else 3, is_subject

        return 1 if merit(pattern.arg1, not is_inverse) >= merit(pattern.arg2, is_inverse) else -1

    def _relations(self, relations: Relations, sign: int, scans_all: bool) -> None:
        merits = {
            number * sign: closeness - EXTRACTED_COST * (number in relations.extracted)
            for number, closeness in relations.closeness.items()
        }
        self.conditions.append((among if scans_all else one_of)("e.relation", merits))
        self._charge("relation", merits)

    def _node(self, end: Variable | Things) -> None:
        if isinstance(end, Variable):
            self._variable(end, Sort.THING, "e.node")
            return
        if len(end.closeness) == 1:
            self.conditions.append(among("e.node", end.closeness))
        else:
            # Unlike IN, a join tells DuckDB that few rows will come of it.
            self.tables.append(f"unnest({integers(end.closeness)}) AS anchors(anchor)")
            self.conditions.append("e.node = anchor")
        self._charge("node", end.closeness)

    def _other(self, end: Variable | Things, owner: str) -> None:
        if isinstance(end, Variable):
            self._variable(end, Sort.THING, "e.other", _OTHER, owner)
            return
        condition = one_of("e.other", end.closeness)
        if end.values:
            by_value = [compare_to_text(_OTHER, "=", text, self.statement) for text in end.values]
            # Names ignore signs, so the name `5` must not find -5.
            numbers = {entity.number for entity in self.literals.pinned} & end.closeness.keys()
            by_name = f"e.value IS NULL AND {condition}"
            condition = f"({' OR '.join([by_name, one_of('e.other', numbers), *by_value])})"
        self.conditions.append(condition)
        self._charge("other", end.closeness)

    def _variable(
        self, variable: Variable, sort: Sort, column: str, measure: Measure | None = None, owner: str = ""
    ) -> None:
        Step(None, self.sorts).require(variable, sort)
        if variable in self.bound:
            self.conditions.append(f"{column} = {self.bound[variable]}")
        else:
            self.bound[variable], self.sorts[variable] = column, sort
            self.selected[variable] = self.columns.bind(variable, column, measure, owner)

    def _charge(self, column: str, closeness: Mapping[int, float]) -> None:
        self.costs.by_column[column] = {number: 1 - one for number, one in closeness.items()}
