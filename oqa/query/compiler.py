"""Clauses to one SQL statement, whose rows are bindings with their proofs."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from itertools import count

from oqa.kbs.errors import OqaError
from oqa.kbs.schema import Kind
from oqa.kbs.values import is_long_number
from oqa.logic.model import Aggregate, Clause, Comparison, Entity, Exact, Not, Or, Pattern, Rank, Value, Variable
from oqa.logic.scopes import bound_by, measured, mentioned, running_order, unbound, walk
from oqa.query.bindings import START, Columns, Sort, Step, Trace
from oqa.query.comparisons import Measure, compare_measures, compare_to_text
from oqa.query.literals import Literals
from oqa.query.patterns import PatternScan, ground
from oqa.query.sql import Statement, integers, listed, one_of

PROOFS_KEPT = 3
# Beyond this many proofs in all, each answer keeps only its best.
PROOFS_FETCHED = 2000
SAMPLE_SIZE = 10

# Fifteen digits, or all integer digits, so that the order of addition never breaks a tie.
_ROUNDED = "printf(if(abs({0}) < 1e15, '%.15g', '%.0f'), {0})"
_TOTALS = {
    "count": "count(*)",
    "sum": _ROUNDED.format("fsum(amount * repeats)"),
    "avg": _ROUNDED.format("fsum(amount * repeats) / sum(repeats)"),
}


# A rank clause, and how many bindings beyond its places it also keeps.
type RunnersUp = tuple[Rank, int]


@dataclass(frozen=True)
class Compiled:
    sql: str
    parameters: list[object]
    traces: tuple[Trace, ...]
    # The column and the sort of each variable that was asked for.
    outputs: dict[Variable, tuple[str, Sort]]


def compile_clauses(
    clauses: Sequence[Clause], wanted: Sequence[Variable], literals: Literals, prune: bool, runners_up: RunnersUp | None
) -> Compiled:
    """With `prune`, only the best few proofs of each binding of `wanted` are kept."""
    compiler = GraphCompiler(clauses, literals, prune, Statement(), measured(clauses))
    compiler.runners_up = runners_up
    step, traces = compiler.pipeline(clauses, START, set(wanted))
    for variable in wanted:
        if variable not in step.variables:
            raise unbound(variable)
    if prune:
        step = compiler.prune(step, set(wanted))
        select = f"SELECT * FROM {step.name} QUALIFY nth = 1 OR count(*) OVER () <= {PROOFS_FETCHED}"
        compiler.statement.add("fetched", select)
    outputs = {variable: (compiler.columns.identity(variable), step.variables[variable]) for variable in wanted}
    return Compiled(compiler.statement.text(), compiler.statement.parameters, traces, outputs)


class GraphCompiler:
    def __init__(
        self,
        clauses: Sequence[Clause],
        literals: Literals,
        prunes: bool,
        statement: Statement,
        measured_variables: Set[Variable],
    ) -> None:
        self.literals, self.prunes = literals, prunes
        self.statement = statement
        self.runners_up: RunnersUp | None = None
        self.columns = Columns(measured_variables)
        self.serial = count(1)
        patterns = [clause for clause in walk(clauses) if isinstance(clause, Pattern)]
        self.relation_variables = {pattern.rel for pattern in patterns if isinstance(pattern.rel, Variable)}
        literals.expect(patterns)
        self.grounded = {pattern: ground(pattern, literals) for pattern in patterns}

    def pipeline(self, clauses: Sequence[Clause], start: Step, kept: Set[Variable]) -> tuple[Step, tuple[Trace, ...]]:
        """`start` holds the bindings of the outer variables, each of which has ranks of its own."""
        order = list(running_order(clauses, start.variables.keys(), lambda one: self.grounded[one].is_anchored))
        step, traces = start, {}
        for position, index in enumerate(order):
            clause = clauses[index]
            live = mentioned(clauses[later] for later in order[position + 1 :]) | kept | start.variables.keys()
            if self.prunes and step.repetition > 1 and isinstance(clause, Pattern | Or):
                step = self.prune(step, live | mentioned([clause]))
            traces[index] = Trace(clause)
            match clause:
                case Pattern():
                    scan = PatternScan(step, self.literals, self.columns, self.statement)
                    traces[index] = Trace(clause, f"fact{next(self.serial)}", costs=scan.costs)
                    step = scan.step(self.grounded[clause], live, traces[index].column, with_cost=self.prunes)
                case Comparison():
                    step = self.compare(clause, step)
                case Not():
                    step = self.exclude(clause, step)
                case Or():
                    step, traces[index] = self.unite(clause, step, live)
                case Aggregate():
                    step, traces[index] = self.total(clause, step)
                case Rank():
                    step = self.rank(clause, step, self.columns.identities(start.variables))
        return step, tuple(traces[index] for index in range(len(clauses)))

    def prune(self, step: Step, live: Set[Variable]) -> Step:
        variables = {variable: sort for variable, sort in step.variables.items() if variable in live}
        order = listed([*["place"] * step.ranked, "cost", _tie_break(step)])
        window = f"({_partition(self.columns.of(variables))}ORDER BY {order})"
        select = (
            f"SELECT {listed([*self.columns.carried(step, live), 'cost'])}, row_number() OVER {window} AS nth\n"
            f"  FROM {step.name} QUALIFY nth <= {PROOFS_KEPT}"
        )
        return replace(step, name=self.statement.add("best_proofs", select), variables=variables, repetition=0)

    def compare(self, clause: Comparison, step: Step) -> Step:
        left, operator, right = clause.left, clause.operator, clause.right
        identity, measure = self.columns.identity(left), self.columns.measure(left)
        if isinstance(right, Value):
            if operator in ("=", "!=") and is_long_number(right.text) and step.variables[left] == Sort.THING:
                is_equal = one_of(identity, {match.entity for match in self.literals.named(Exact(right.text))})
                is_equal += f" AND {compare_to_text(measure, '=', right.text, self.statement)}"
                return self.filter(step, f"{'NOT ' * (operator == '!=')}({is_equal})")
            return self.filter(step, compare_to_text(measure, operator, right.text, self.statement))
        if isinstance(right, Variable):
            condition = compare_measures(measure, operator, self.columns.measure(right))
            sorts = {step.variables[left], step.variables[right]}
            if operator in ("=", "!=") and sorts in ({Sort.THING}, {Sort.RELATION}):
                condition = f"coalesce({condition}, {identity} {operator} {self.columns.identity(right)})"
            return self.filter(step, condition)
        if operator not in ("=", "!="):
            raise OqaError(f"Things are only equal or not: compare ?{left.name} {operator} a number or a date.")
        if left in self.relation_variables:
            words = self.literals.relations(tuple(one for one in right if not isinstance(one, Entity))).words
            sort, members = Sort.RELATION, self.statement.parameter(sorted(words))
            is_member = f"list_contains({members}, {identity})"
        else:
            entities = self.literals.things(right).closeness
            sort, members, is_member = Sort.THING, integers(entities), one_of(identity, entities)
        step.require(left, sort)
        if left in step.variables:
            return self.filter(step, f"{'NOT ' * (operator == '!=')}({is_member})")
        selected = listed([f"{self.named(step)}.*", *self.columns.bind(left, "member")])
        select = f"SELECT {selected} FROM {self.named(step)}, unnest({members}) AS listed(member)"
        return replace(step, name=self.statement.add("given", select), variables=step.variables | {left: sort})

    def filter(self, step: Step, condition: str) -> Step:
        return replace(step, name=self.statement.add("filter", f"SELECT * FROM {self.named(step)} WHERE {condition}"))

    def exclude(self, clause: Not, step: Step) -> Step:
        outer = self.outer(clause, step)
        matches, _ = self.pipeline(clause.clauses, outer, set())
        keys = self.columns.identities(outer.variables)
        if not keys:
            return self.filter(step, f"NOT EXISTS (FROM {matches.name})")
        select = f"SELECT * FROM {step.name} ANTI JOIN {matches.name} USING ({listed(keys)})"
        return replace(step, name=self.statement.add("without", select))

    def unite(self, clause: Or, step: Step, live: Set[Variable]) -> tuple[Step, Trace]:
        outer, column = self.outer(clause, step), f"branch{next(self.serial)}"
        keys = self.columns.identities(outer.variables)
        fresh = sorted((bound_by([clause]) & live) - step.variables.keys(), key=str)
        branches = [self.pipeline(branch, outer, set(fresh)) for branch in clause.branches]
        selects, variables, proof_columns = [], dict(step.variables), [column]
        for number, (branch, _) in enumerate(branches):
            for variable in fresh:
                branch.require(variable, variables.setdefault(variable, branch.variables[variable]))
            selected = [*keys, *self.columns.of(fresh), *branch.proof_columns, f"{number} AS {column}", "cost"]
            selects.append(f"SELECT {listed(selected)} FROM {branch.name}")
            proof_columns += branch.proof_columns
        name = self.statement.add("either", "\n  UNION ALL BY NAME ".join(selects))
        if step.name:
            selected = [*self.columns.carried(step, step.variables.keys()), *self.columns.of(fresh), *proof_columns]
            select = f"SELECT {listed(selected)}, earlier.cost + later.cost AS cost FROM {_join(step.name, name, keys)}"
            name = self.statement.add("joined", select)
        united = Step(name, variables, (*step.proof_columns, *proof_columns), step.ranked, step.repetition + 2)
        return united, Trace(clause, column, tuple(traces for _, traces in branches))

    def total(self, clause: Aggregate, step: Step) -> tuple[Step, Trace]:
        if clause.result in step.variables or clause.result in mentioned(clause.clauses) | {clause.over}:
            raise OqaError(f"?{clause.result.name} is already in use; give this {clause.function} its own variable.")
        outer, column = self.outer(clause, step), f"sample{next(self.serial)}"
        keys = self.columns.identities(outer.variables)
        inner, traces = self.pipeline(clause.clauses, outer, {clause.over})
        if clause.over not in inner.variables:
            raise unbound(clause.over, f" within its {clause.function}")

        value, kind = self.columns.measure(clause.over)
        counts = clause.function == "count"
        amount = self.columns.identity(clause.over) if counts else value
        proof = f"struct_pack({listed([*inner.proof_columns, 'cost'])})"
        selected = [*keys, f"{amount} AS amount", f"max({Kind.NUMBER if counts else kind}) AS amount_kind"]
        selected += [] if counts else [f"max({self.build_repeat_count(inner, clause.over)}) AS repeats"]
        items = self.statement.add(
            "items",
            f"SELECT {listed(selected)}, arg_min({proof}, (cost, {_tie_break(inner)})) AS proof\n"
            f"  FROM {inner.name} WHERE {'true' if counts else f'{kind} IN ({Kind.NUMBER}, {Kind.DURATION})'}\n"
            f"  GROUP BY {listed([*keys, 'amount', *([] if counts else [self.columns.owner(clause.over)])])}",
        )
        totals = self.statement.add(
            clause.function,
            f"SELECT {listed([*keys, f'{_TOTALS[clause.function]}::DOUBLE AS total'])}, "
            "count(*) AS item_count, max(amount_kind) AS total_kind, "
            f"arg_min(proof, hash(proof), {SAMPLE_SIZE}) AS {column}\n"
            f"  FROM {items} GROUP BY {listed(keys) or '()'} HAVING min(amount_kind) = max(amount_kind)",
        )
        total = "coalesce(total, 0)"
        measure = Measure(total, f"coalesce(total_kind, {Kind.NUMBER})")
        bound = self.columns.bind(clause.result, total, measure, listed(keys) or "0")
        join = _join(self.named(step), totals, keys, "LEFT " * counts)
        sample = [column, f"{total} AS {column}_total", f"coalesce(item_count, 0) AS {column}_count"]
        select = f"SELECT earlier.*, {listed([*bound, *sample])} FROM {join}"
        totalled = replace(
            step,
            name=self.statement.add("totalled", select),
            variables=step.variables | {clause.result: Sort.TOTAL},
            proof_columns=(*step.proof_columns, column, f"{column}_total", f"{column}_count"),
        )
        return totalled, Trace(clause, column, (traces,))

    def build_repeat_count(self, step: Step, variable: Variable) -> str:
        """SQL for how often a list holds the value. In other parts a fact's `count` is a number of mentions."""
        parts = {number for number, part in self.literals.catalogue.parts.items() if part.counts_repeats}
        identity = self.columns.identity(variable)
        counts = [
            f"if({edge}.other = {identity} AND {one_of(f'{edge}.part', parts)}, {edge}.count, 1)"
            for edge in step.proof_columns
            if edge.startswith("fact")
        ]
        return f"greatest({listed(['1', *counts])})"

    def rank(self, clause: Rank, step: Step, keys: list[str]) -> Step:
        """A thing with several values competes with its best one."""
        value, things = self.columns.measure(clause.by).value, [*keys, self.columns.owner(clause.by)]
        bests = self.statement.add(
            "best_values",
            f"SELECT {listed(things)}, {'max' if clause.highest else 'min'}({value}) AS best\n"
            f"  FROM {step.name} WHERE {value} IS NOT NULL GROUP BY {listed(things)}",
        )
        window = f"({_partition(keys)}ORDER BY best{' DESC' * clause.highest})"
        reaches_last = f" AND count(*) OVER {window} >= {clause.places}" * clause.only_last
        is_kept = f"place <= {clause.places}{reaches_last}"
        if self.runners_up and self.runners_up[0] is clause:
            position = f"row_number() OVER (ORDER BY best{' DESC' * clause.highest}, {listed(things)})"
            is_kept += f" OR place > {clause.places} AND {position} <= {clause.places + self.runners_up[1]}"
        places = self.statement.add("places", f"SELECT *, rank() OVER {window} AS place FROM {bests} QUALIFY {is_kept}")
        select = (
            f"SELECT earlier.*{' EXCLUDE (place)' * step.ranked}, later.place "
            f"FROM {_join(self.named(step), places, things)} WHERE {value} = best"
        )
        return replace(step, name=self.statement.add("ranked", select), ranked=True)

    def outer(self, clause: Not | Or | Aggregate, step: Step) -> Step:
        """The distinct bindings of the variables that a nested clause shares with the clauses before it."""
        inside = mentioned([clause])
        variables = {variable: sort for variable, sort in step.variables.items() if variable in inside}
        if not variables:
            return START
        selected = [
            column
            for variable in variables
            for column in self.columns.bind(variable, self.columns.identity(variable), self.columns.measure(variable))
        ]
        select = f"SELECT DISTINCT {listed(selected)}, 0e0 AS cost FROM {step.name}"
        return Step(self.statement.add("outer", select), variables)

    def named(self, step: Step) -> str:
        if step.name:
            return step.name
        self.statement.steps.setdefault("start", "SELECT 0e0 AS cost")
        return "start"


def _join(earlier: str, later: str, keys: Sequence[str], kind: str = "") -> str:
    condition = f"USING ({listed(keys)})" if keys else "ON true"
    return f"{earlier} earlier {kind}JOIN {later} later {condition}"


def _partition(columns: Sequence[str]) -> str:
    return f"PARTITION BY {listed(columns)} " if columns else ""


def _tie_break(step: Step) -> str:
    """Picks the same proofs among equals on every run, however the threads share the rows."""
    return f"hash({listed(step.proof_columns) or 'cost'})"
