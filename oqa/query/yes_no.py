"""`whether:` queries. Facts that are missing never make a `no`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from oqa.logic.model import Clause, Comparison, Not, Operator, Pattern, Rank, Value, Variable
from oqa.logic.scopes import bound_by, mentioned, walk
from oqa.query.answers import varied
from oqa.query.catalogue import Part
from oqa.query.containment import Containment
from oqa.query.evidence import Edge, Evidence
from oqa.query.literals import Literals, Things
from oqa.query.patterns import ground
from oqa.query.solutions import Solution, Solutions, solve
from oqa.result_data import Answer, Proof

# A relation is single-valued if nearly all of a sample of its subjects have one value.
SINGLE_VALUED_SHARE = 0.9
SAMPLED_FACTS = 20_000
FEWEST_SUBJECTS = 5
# Read backwards, almost any relation looks single-valued in a few facts.
FEWEST_OBJECTS = 30
MOST_VALUES_COMPARED = 50

_OPPOSITES: dict[Operator, Operator] = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "!=", "!=": "="}
_HELD = Variable("held value")


@dataclass(frozen=True)
class Verdict:
    """`word` is None when the facts do not settle it."""

    word: str | None
    solutions: Solutions
    because: str = ""
    links: Sequence[Edge] = ()

    def answers(self, literals: Literals) -> tuple[list[Answer], Evidence]:
        shown = varied(self.solutions.best_first, literals.catalogue.parts) if self.word else []
        edges = [*(edge for solution in shown for edge in solution.edges), *self.links]
        evidence = Evidence(literals, edges)
        if self.word is None:
            return [], evidence
        premises = evidence.premises(shown[0].row, self.solutions.compiled.traces)
        if self.because:
            premises += (Proof(self.because, evidence.facts(self.links)),)
        return [Answer(self.word, evidence.facts(edges), Proof(self.word, premises=premises))], evidence


class _Held(NamedTuple):
    """What the facts hold in the place of what was asked."""

    solution: Solution
    entity: int
    is_value: bool
    # Signed so that it leads from the subject to what is held.
    relation: int
    part: Part
    rivals: Collection[int]


def decide(clauses: Sequence[Clause], literals: Literals) -> Verdict:
    asked = solve(clauses, [], literals)
    if asked.best_first:
        return Verdict("yes", asked)
    *given, last = clauses
    for opposite in _opposites(given, last):
        if (contrary := solve([*given, *opposite], [], literals)).best_first:
            return Verdict("no", contrary)
    *given, pattern = _with_equal_in_place(given, last)
    verdict = _by_other_values(given, pattern, literals) if isinstance(pattern, Pattern) else None
    # Lying within a thing is not being the same thing.
    asks_sameness = isinstance(last, Comparison) and isinstance(last.right, Variable)
    return Verdict(None, asked) if verdict is None or (asks_sameness and verdict.word == "yes") else verdict


def _opposites(given: list[Clause], last: Clause) -> list[tuple[Clause, ...]]:
    """Clauses whose solution shows that the last one is false."""
    match last:
        case Not(clauses):
            return [clauses]
        # Unless a rank has picked the one thing, another may be missing, or lie within the one asked about.
        case Comparison(_, "=", tuple()) if not _has_rank(given):
            return []
        case Comparison(left, "=", Variable() as right) if not _has_rank(given):
            return [(Comparison(left, "<", right),), (Comparison(left, ">", right),)]
        case Comparison(left, operator, right):
            return [(Comparison(left, _OPPOSITES[operator], right),)]
    return []


def _with_equal_in_place(given: list[Clause], last: Clause) -> list[Clause]:
    """`(Ada, team, ?x) ?x = Sales` asks the same as `(Ada, team, Sales)`."""
    if isinstance(last, Comparison) and last.operator == "=" and not isinstance(last.right, Value):
        users = [clause for clause in given if last.left in mentioned([clause])]
        if len(users) == 1 and isinstance(user := users[0], Pattern) and not _has_rank(given):
            arg1, arg2 = (last.right if end == last.left else end for end in (user.arg1, user.arg2))
            return [*(clause for clause in given if clause != user), Pattern(arg1, user.rel, arg2)]
    return [*given, last]


def _has_rank(clauses: Sequence[Clause]) -> bool:
    return any(isinstance(clause, Rank) for clause in walk(clauses))


def _by_other_values(given: list[Clause], last: Pattern, literals: Literals) -> Verdict | None:
    """Looks at what else the facts' arg1 has, and failing that at who else has their arg2."""
    grounded = ground(last, literals)
    if isinstance(grounded.rel, Variable) or grounded.rel.is_a or not mentioned([last]) <= bound_by(given):
        return None
    sides = [(replace(last, arg2=_HELD), grounded.arg2), (replace(last, arg1=_HELD), grounded.arg1)]
    for holding, asked in sides[:: -1 if grounded.rel.is_inverse else 1]:
        if verdict := _by_other_value(given, holding, asked, literals):
            return verdict
    return None


def _by_other_value(
    given: list[Clause], holding: Pattern, asked: Variable | Things, literals: Literals
) -> Verdict | None:
    wanted = mentioned([holding]) | ({asked} if isinstance(asked, Variable) else set())
    solutions = solve([*given, holding], sorted(wanted, key=str), literals)
    helds = [_held(solution, solutions, asked, literals) for solution in solutions.best_first[:MOST_VALUES_COMPARED]]
    containment = Containment(literals)
    containment.trace(held.entity for held in helds if held.relation > 0 and not held.is_value)
    for held in helds:
        if held.relation > 0 and not held.is_value and (chain := containment.chain(held.entity, held.rivals)):
            return Verdict(
                "yes", replace(solutions, best_first=[held.solution]), "it lies within what was asked", chain
            )

    def differs(held: _Held) -> bool:
        if held.is_value:
            return bool(values)
        return containment.are_apart(held.entity, held.rivals, held.relation, held.part.is_table)

    values = asked.values if isinstance(asked, Things) else []
    conclusive = [held.solution for held in helds if _is_the_only_value(held, literals)]
    if not conclusive:
        return None
    # A subject that has no value, or one such as a bare year that is not known to differ from a day in it.
    doubts: list[list[Clause]] = [[Not((holding,))]] if mentioned([holding]) != {_HELD} else []
    if any(held.is_value for held in helds):
        doubts += [[holding, Not((Comparison(_HELD, "!=", Value(text)),))] for text in values]
    ruled_out = (
        len(helds) == len(solutions.best_first)
        and all(map(differs, helds))
        and not any(solve([*given, *doubt], [], literals).best_first for doubt in doubts)
    )
    return Verdict("no" if ruled_out else None, replace(solutions, best_first=conclusive), "there is only one value")


def _held(solution: Solution, solutions: Solutions, asked: Variable | Things, literals: Literals) -> _Held:
    row, outputs = solution.row, solutions.compiled.outputs
    edge, entity = row[solutions.compiled.traces[-1].column], row[outputs[_HELD][0]]
    leads_to_it = edge["other"] == entity
    return _Held(
        solution,
        entity,
        leads_to_it and edge["value"] is not None,
        edge["relation"] if leads_to_it else -edge["relation"],
        literals.catalogue.parts[edge["part"]],
        [row[outputs[asked][0]]] if isinstance(asked, Variable) else asked.closeness,
    )


def _is_the_only_value(held: _Held, literals: Literals) -> bool:
    def is_single_valued() -> bool:
        sample = f"SELECT node, other FROM oqa.edges WHERE relation = {held.relation} LIMIT {SAMPLED_FACTS}"
        [(subjects, single)] = literals.cursor.execute(
            "SELECT count(*), count(*) FILTER (others = 1) "
            f"FROM (SELECT count(DISTINCT other) AS others FROM ({sample}) GROUP BY node)"
        ).fetchall()
        fewest = FEWEST_SUBJECTS if held.relation > 0 else FEWEST_OBJECTS
        return bool(subjects >= fewest and single >= SINGLE_VALUED_SHARE * subjects)

    if held.part.is_table and held.relation > 0:
        return True
    return not held.part.extracted and literals.catalogue.remembered(("single", held.relation), is_single_valued)
