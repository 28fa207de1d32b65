"""From the edges in result rows to facts and proof trees."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from oqa.kbs.values import number_text
from oqa.logic.model import Aggregate, Or, Pattern
from oqa.logic.printing import format_clause
from oqa.query.bindings import Trace
from oqa.query.literals import Literals
from oqa.query.sql import among
from oqa.result_data import Fact, Proof

Row = Mapping[str, Any]
# A row of oqa.edges.
Edge = Mapping[str, Any]


def edges_of(row: Row, traces: Sequence[Trace]) -> Iterator[Edge]:
    for trace in traces:
        if isinstance(trace.clause, Pattern):
            yield row[trace.column]
        elif isinstance(trace.clause, Or):
            yield from edges_of(row, trace.branches[row[trace.column]])
        elif isinstance(trace.clause, Aggregate):
            for item in _sample(row, trace):
                yield from edges_of(item, trace.branches[0])


class Evidence:
    """Reads in one statement all the text that these edges need."""

    def __init__(self, literals: Literals, edges: Iterable[Edge], other_terms: Iterable[int] = ()) -> None:
        self._parts = literals.catalogue.parts
        self._facts: dict[tuple[int, ...], Fact] = {}
        self._steps: dict[int, str] = {}
        ends, relations, terms = set(), set(), set(other_terms)
        for edge in edges:
            ends.add((edge["node"], edge["node_term"]))
            ends.add((edge["other"], edge["other_term"]))
            relations.add(abs(edge["relation"]))
            if edge["context"] is not None:
                terms.add(edge["context"])
        terms.update(term for _, term in ends)
        self.relations = literals.catalogue.numbered(literals.cursor, relations)
        select = f"SELECT term, text, id FROM oqa.terms WHERE {among('term', terms)}"
        rows = literals.cursor.execute(select).fetchall() if terms else []
        self.texts: dict[int, str] = {term: text for term, text, _ in rows}
        self.ids: dict[int, str | None] = {term: id for term, _, id in rows}
        self.names: dict[int, list[str]] = defaultdict(list)
        for entity, term in ends:
            self.names[entity].append(self.texts[term])

    def fact(self, edge: Edge) -> Fact:
        """The same object for the same fact, from whichever end it was read."""
        arg1, arg2, relation = edge["node_term"], edge["other_term"], edge["relation"]
        entity1, entity2 = edge["node"], edge["other"]
        if relation < 0:
            arg1, arg2, relation, entity1, entity2 = arg2, arg1, -relation, entity2, entity1
        key = (arg1, relation, arg2, edge["line"])
        if key not in self._facts:
            part, confidence = self._parts[edge["part"]], edge["confidence"]
            self._facts[key] = Fact(
                self.texts[arg1],
                self.relations[relation].text,
                self.texts[arg2],
                part.source,
                None if confidence is None else round(confidence, 6),
                edge["count"],
                part.path,
                edge["line"],
                self.texts.get(edge["context"]),
                entity1,
                entity2,
            )
        return self._facts[key]

    def facts(self, edges: Iterable[Edge]) -> tuple[Fact, ...]:
        return tuple({id(fact): fact for fact in map(self.fact, edges)}.values())

    def premises(self, row: Row, traces: Sequence[Trace]) -> tuple[Proof, ...]:
        return tuple(self._proof(row, trace) for trace in traces)

    def _proof(self, row: Row, trace: Trace) -> Proof:
        if id(trace) not in self._steps:
            self._steps[id(trace)] = format_clause(trace.clause)
        step = self._steps[id(trace)]
        match trace.clause:
            case Pattern():
                return Proof(step, (self.fact(row[trace.column]),))
            case Or():
                return Proof(step, premises=self.premises(row, trace.branches[row[trace.column]]))
            case Aggregate():
                items = [proof for item in _sample(row, trace) for proof in self.premises(item, trace.branches[0])]
                return Proof(f"{step} is {number_text(row[f'{trace.column}_total'])}", premises=tuple(items))
        return Proof(step)


def _sample(row: Row, trace: Trace) -> list[Row]:
    return sorted(row[trace.column] or (), key=lambda item: load_order(edges_of(item, trace.branches[0])))


def load_order(edges: Iterable[Edge]) -> list[tuple[int, ...]]:
    return [
        (edge["part"], edge["line"] or 0, edge["node_term"], edge["other_term"], edge["relation"]) for edge in edges
    ]
