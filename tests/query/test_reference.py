"""Random queries on random stores, against nested loops over the triples."""

import operator
import random
from itertools import count

import pytest

from oqa.kbs.values import number_text
from oqa.logic.model import (
    Aggregate,
    Comparison,
    Exact,
    Inverse,
    Not,
    Or,
    Pattern,
    Rank,
    Value,
    Variable,
    build_form,
)
from oqa.logic.printing import format_query
from oqa.logic.syntax import parse_query
from oqa.logic.traversal import iter_nodes
from oqa.query import solutions

QUERIES_PER_STORE = 60
THINGS = ["ant", "bee", "cod", "doe", "elk", "fox", "gnu", "hen"]
LINKS = ["likes", "fears", "feeds"]
AMOUNTS = ["age", "mass"]
OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}


def random_triples(rng):
    links = [(thing, rel, rng.choice(THINGS)) for thing in THINGS for rel in LINKS for _ in range(rng.randrange(4))]
    amounts = [
        (thing, rel, rng.choice([-3, 0, 2, 2.5, 9, 10, 100]))
        for thing in THINGS
        for rel in AMOUNTS
        for _ in range(rng.choice([0, 1, 1, 2]))
    ]
    return [*links, *amounts, *((thing, "is a", "animal") for thing in THINGS)]


class Queries:
    """Writes clauses in an order in which they can run, with fresh names for local variables."""

    def __init__(self, rng):
        self.rng = rng
        self.serial = count()

    def query(self):
        things, numbers = [], []
        clauses = self.clauses(things, numbers, depth=0)
        function = self.rng.choice([None, None, None, "count", "sum", "avg"]) if numbers else None
        target = self.rng.choice(numbers if function in ("sum", "avg") else things * 2 + numbers)
        return build_form(target, clauses, function)

    def fresh(self, variables):
        variables.append(Variable(f"v{next(self.serial)}"))
        return variables[-1]

    def names(self):
        return tuple(map(Exact, self.rng.sample(THINGS, self.rng.choice([1, 1, 2, 3]))))

    def link(self, one, other):
        relations = [Exact(name) for name in self.rng.sample(LINKS, self.rng.choice([1, 1, 2]))]
        rel = tuple(Inverse(relation) if self.rng.random() < 0.3 else relation for relation in relations)
        return Pattern(one, rel, other) if self.rng.random() < 0.5 else Pattern(other, rel, one)

    def amount(self, things, numbers):
        thing, rel, value = self.rng.choice(things), Exact(self.rng.choice(AMOUNTS)), self.fresh(numbers)
        return Pattern(thing, (rel,), value) if self.rng.random() < 0.7 else Pattern(value, (Inverse(rel),), thing)

    def clauses(self, things, numbers, depth, first=None):
        rng, known = self.rng, list(things)
        start = rng.choice(known) if known and rng.random() < 0.8 else self.names()
        if not known and not first and rng.random() < 0.2:
            clauses = [Comparison(self.fresh(things), "=", start)]
        elif not known and rng.random() < 0.2:
            clauses = [self.link(self.fresh(things), first or self.fresh(things))]
        else:
            clauses = [self.link(start, first or self.fresh(things))]
        things += [first] * bool(first)
        for _ in range(rng.randrange(2 if depth else 5)):
            clauses += self.further(things, numbers, depth)
        return tuple(clauses)

    def further(self, things, numbers, depth):
        rng, thing = self.rng, self.rng.choice(things)
        match rng.randrange(10 if depth < 2 else 6):
            case 0:
                return [self.link(thing, self.fresh(things))]
            case 1:
                return [self.link(thing, rng.choice([*things, self.names()]))]
            case 2:
                return [Comparison(thing, rng.choice(["=", "!=", "!="]), rng.choice([*things, self.names()]))]
            case 3:
                amount = self.amount(things, numbers)
                right = rng.choice([*numbers[:-1], Value(rng.choice(["0", "2.5", "10"]))])
                return [amount, Comparison(numbers[-1], rng.choice(list(OPERATORS)), right)]
            case 4 | 5:
                return [self.amount(things, numbers), self.rank(numbers[-1])][: rng.choice([1, 2, 2])]
            case 6:
                return [Not(self.clauses(list(things), list(numbers), depth + 1))]
            case 7:
                shared = Variable(f"v{next(self.serial)}")
                branches = [self.clauses(list(things), list(numbers), depth + 1, shared) for _ in range(2)]
                things.append(shared)
                return [Or(tuple(branches))]
        function, inner = rng.choice(["count", "count", "sum", "avg"]), list(things)
        clauses, over = self.clauses(inner, [], depth + 1), inner[-1]
        if function != "count":
            clauses += (self.amount(inner[len(things) :], []),)
            over = clauses[-1].arg1 if isinstance(clauses[-1].rel[0], Inverse) else clauses[-1].arg2
        total = Aggregate(self.fresh(numbers), function, over, clauses)
        return [total, self.rank(total.result)][: rng.choice([1, 2])]

    def rank(self, by):
        return Rank(by, self.rng.random() < 0.5, self.rng.choice([1, 1, 2, 3]), self.rng.random() < 0.3)


def variables_in(node):
    if isinstance(node, Variable):
        return {node}
    children = node if isinstance(node, tuple) else vars(node).values() if hasattr(node, "__dict__") else ()
    return set().union(*map(variables_in, children))


def reference(clauses, triples, outer):
    """A binding maps a variable to its value, and (variable, "of") to the thing that has the value."""
    bindings = [outer]
    for clause in clauses:
        if isinstance(clause, Rank):
            bindings = ranked(clause, bindings)
        else:
            found = (new for binding in bindings for new in extended(clause, triples, binding))
            bindings = list({frozenset(binding.items()): binding for binding in found}.values())
    return bindings


def extended(clause, triples, binding):
    match clause:
        case Pattern(arg1, rel, arg2):
            for subject, name, value in triples:
                for one, other, spelling in ((arg1, arg2, Exact(name)), (arg2, arg1, Inverse(Exact(name)))):
                    new = dict(binding)
                    if spelling in rel and unify(one, subject, new) and unify(other, value, new):
                        yield new | ({(other, "of"): subject} if name in AMOUNTS else {})
        case Comparison(left, sign, tuple() as names):
            for name in [binding[left]] if left in binding else THINGS:
                if (Exact(name) in names) == (sign == "="):
                    yield binding | {left: name}
        case Comparison(left, sign, right):
            if OPERATORS[sign](binding[left], float(right.text) if isinstance(right, Value) else binding[right]):
                yield binding
        case Not(clauses):
            if not reference(clauses, triples, binding):
                yield binding
        case Or(branches):
            shared = set.intersection(*map(variables_in, branches))
            for branch in branches:
                for found in reference(branch, triples, binding):
                    yield binding | {variable: found[variable] for variable in shared}
        case Aggregate(result, function, over, clauses):
            found = reference(clauses, triples, binding)
            values = [value for _, value in {(one.get((over, "of")), one[over]) for one in found}]
            owner = frozenset((variable, binding[variable]) for variable in variables_in(clauses) & binding.keys())
            if function == "count":
                yield binding | {result: len(set(values)), (result, "of"): owner}
            elif values:
                total = float(number_text(sum(values) / (len(values) if function == "avg" else 1)))
                yield binding | {result: total, (result, "of"): owner}


def unify(argument, value, binding):
    if isinstance(argument, Variable):
        return binding.setdefault(argument, value) == value
    return Exact(value) in argument


def ranked(rank, bindings):
    scores = [(binding[rank.by, "of"], binding[rank.by] * (1 if rank.highest else -1)) for binding in bindings]
    best = {thing: max(score for other, score in scores if other == thing) for thing, _ in scores}
    winners = sorted(best.values(), reverse=True)[rank.places - 1 if rank.only_last else 0 : rank.places]
    return [
        one for one, (thing, score) in zip(bindings, scores, strict=True) if score == best[thing] and score in winners
    ]


def expected_answers(query, triples):
    target, clauses = query.head[0].expression, query.clauses
    if not isinstance(target, Variable):
        target, clauses = Variable("total"), (Aggregate(Variable("total"), target.function, target.argument, clauses),)
    values = {binding[target] for binding in reference(clauses, triples, {})}
    return sorted(value if isinstance(value, str) else number_text(value) for value in values)


@pytest.mark.parametrize("seed", range(3))
def test_answers_equal_those_of_nested_loops(make_facts, monkeypatch, seed):
    rng = random.Random(seed)
    triples = random_triples(rng)
    files = {"all": triples, "some": rng.sample(triples, len(triples) // 2)}
    facts = make_facts({path: "\n".join("; ".join(map(str, row)) for row in rows) for path, rows in files.items()})
    loaded = {tuple(map(str, triple)) for triple in triples}
    # So that some small queries overflow, and run again with pruning.
    monkeypatch.setattr(solutions, "SMALL_QUERY_ROWS", 12)
    answered = 0
    for _ in range(QUERIES_PER_STORE):
        query = Queries(rng).query()
        assert parse_query(format_query(query)) == query
        result = facts.executor.run(query)
        assert sorted(result.texts) == expected_answers(query, triples), format_query(query)
        assert result.status == ("answered" if result.answers else "none")
        assert {(fact.arg1, fact.rel, fact.arg2) for answer in result.answers for fact in answer.evidence} <= loaded
        literals = {node.text for node in iter_nodes(query) if isinstance(node, Exact | Value)}
        assert {text for text in literals if text not in result.interpretation.lower()} == set(), result.query
        answered += bool(result.answers)
    assert answered > QUERIES_PER_STORE / 3
