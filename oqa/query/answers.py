"""From solutions to answers: one for each thing, in its best spelling, best supported first."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from math import log
from typing import Any

from oqa.kbs.schema import Kind
from oqa.kbs.text import fold_plain_texts, plain_texts
from oqa.kbs.values import canonicalize_value, format_total, typed_value
from oqa.logic.model import Aggregate, Variable
from oqa.query.bindings import Sort
from oqa.query.catalogue import Part
from oqa.query.cells import parse_cell
from oqa.query.compiler import SAMPLE_SIZE
from oqa.query.evidence import Edge, Evidence
from oqa.query.literals import Literals
from oqa.query.solutions import Solution, Solutions
from oqa.result_data import Answer, Proof
from oqa.serialization import Value

FURTHER_PROOFS = 3
RUNNER_UP_COUNT = 3
# What agreement takes off the cost of an answer's best proof, for each doubling or so.
SOURCES_BONUS = 0.2
PROOFS_BONUS = 0.05


@dataclass
class _Candidate:
    entity: int | None
    # All that were found, and the few that are shown.
    solutions: list[Solution]
    shown: list[Solution]
    text: str = ""
    value: float | None = None
    is_row: bool = False
    is_mediator: bool = False
    spelling_merit: tuple[object, ...] = ()
    curated_sources: set[str] = field(default_factory=set)


def answers_of(
    solutions: Solutions, target: Variable, literals: Literals, head: str, places: int
) -> tuple[list[tuple[Answer, Value]], list[Answer], Evidence]:
    """Return the answers with their typed values, and the runners-up, which rank beyond `places` unless it is 0."""
    column, sort = solutions.compiled.outputs[target]
    parts = literals.catalogue.parts
    grouped: dict[Any, list[Solution]] = defaultdict(list)
    runners_up: dict[Any, list[Solution]] = defaultdict(list)
    for solution in solutions.best_first:
        binding = solution.row[column]
        if not places or solution.merit_order[0] <= places:
            grouped[binding].append(solution)
        elif binding not in grouped and (binding in runners_up or len(runners_up) < RUNNER_UP_COUNT):
            runners_up[binding].append(solution)
    candidates = {
        binding: _Candidate(binding if sort == Sort.THING else None, group, varied(group, parts))
        for binding, group in (grouped | runners_up).items()
    }
    evidence = Evidence(
        literals,
        (edge for candidate in candidates.values() for solution in candidate.shown for edge in solution.edges),
        (literals.name_terms[binding] for binding in candidates if binding in literals.name_terms),
    )
    for binding, candidate in candidates.items():
        if sort == Sort.THING:
            _spell(candidate, evidence, literals)
        elif sort == Sort.TOTAL:
            kind = candidate.shown[0].row[f"{column}_kind"]
            candidate.text, candidate.value = format_total(binding, kind), binding
        else:
            relations = (evidence.relations[abs(edge["relation"])] for edge in candidate.shown[0].edges)
            candidate.text = next((one.text for one in relations if one.words == binding), binding)

    distinct = [candidates[binding] for binding in grouped if not candidates[binding].is_mediator]
    if sort == Sort.THING and len(distinct) > 1:
        distinct = [*_merged_names(distinct), *_merged_values(distinct)]
    distinct.sort(key=lambda candidate: _support_order(candidate, parts))
    traces = solutions.compiled.traces
    totals = {trace.clause.result: f"{trace.column}_count" for trace in traces if isinstance(trace.clause, Aggregate)}

    def build_answer(candidate: _Candidate) -> Answer:
        row = candidate.shown[0].row
        return Answer(
            candidate.text,
            evidence.facts(edge for solution in varied(candidate.shown, parts) for edge in solution.edges),
            Proof(f"{head} = {candidate.text}", premises=evidence.premises(row, traces)),
            candidate.entity,
            row_count=row[totals[target]] if target in totals else None,
            is_sample=any(row[count_column] > SAMPLE_SIZE for count_column in totals.values()),
        )

    return (
        [(build_answer(one), parse_cell(one.text, one.value is not None)) for one in distinct],
        [build_answer(candidates[binding]) for binding in runners_up if not candidates[binding].is_mediator],
        evidence,
    )


def varied(solutions: list[Solution], parts: Mapping[int, Part]) -> list[Solution]:
    """The best proof, then those that bring another source to some clause."""
    if len(solutions) == 1:
        return solutions
    chosen: list[Solution] = []
    seen: set[tuple[int, str]] = set()
    for solution in solutions:
        sources = {(position, parts[edge["part"]].source) for position, edge in enumerate(solution.edges)}
        if not chosen or not sources <= seen:
            chosen.append(solution)
            seen |= sources
            if len(chosen) > FURTHER_PROOFS:
                break
    return chosen


def _support_order(candidate: _Candidate, parts: Mapping[int, Part]) -> tuple[object, ...]:
    place, cost = candidate.solutions[0].merit_order
    if len(candidate.solutions) > 1:
        sources = {tuple(parts[edge["part"]].source for edge in one.edges) for one in candidate.solutions}
        cost -= SOURCES_BONUS * log(len(sources)) + PROOFS_BONUS * log(len(candidate.solutions))
    return place, round(cost, 6), candidate.value or 0, candidate.text.casefold(), candidate.entity or 0


def _mentions(candidate: _Candidate) -> Iterator[tuple[int, Edge, bool]]:
    """The terms of the candidate in its evidence, and whether each edge leads to it."""
    for solution in candidate.shown:
        for edge in solution.edges:
            if edge["other"] == candidate.entity:
                yield edge["other_term"], edge, True
            elif edge["node"] == candidate.entity:
                yield edge["node_term"], edge, False


def _spell(candidate: _Candidate, evidence: Evidence, literals: Literals) -> None:
    spellings: Counter[tuple[bool, str]] = Counter()
    for term, edge, leads_to_it in _mentions(candidate):
        text, id, part = evidence.texts[term], evidence.ids[term], literals.catalogue.parts[edge["part"]]
        if leads_to_it and edge["value"] is not None:
            candidate.value = edge["value"]
            candidate.text = (
                canonicalize_value(text, Kind.NUMBER) if edge["kind"] == Kind.NUMBER else text.replace(" ", "T")
            )
            return
        if text != id:
            spellings[not part.extracted, text] += 1
        candidate.is_row |= id is not None and part.is_table
        candidate.is_mediator = not spellings
        if not part.extracted:
            candidate.curated_sources.add(part.source)
    if spellings:
        candidate.spelling_merit, candidate.text = max(
            ((curated, uses, not text.islower(), -len(text)), text) for (curated, text), uses in spellings.items()
        )
    elif not candidate.is_mediator:
        # It was given in the query, and no fact of its proof mentions it.
        given = sorted(entity.name for entity in literals.pinned if entity.number == candidate.entity)
        candidate.text = given[0] if given else evidence.texts[literals.name_terms[candidate.entity or 0]]


def _merged_names(candidates: list[_Candidate]) -> Iterator[_Candidate]:
    named = [candidate for candidate in candidates if candidate.value is None]
    by_key: dict[str, list[_Candidate]] = defaultdict(list)
    for candidate, key in zip(named, fold_plain_texts(plain_texts([one.text for one in named])), strict=True):
        alike = by_key[key or candidate.text]
        if twin := next((other for other in alike if _is_same_answer(candidate, other)), None):
            _absorb(twin, candidate)
            if candidate.spelling_merit > twin.spelling_merit:
                twin.text, twin.spelling_merit = candidate.text, candidate.spelling_merit
        else:
            alike.append(candidate)
    return (candidate for alike in by_key.values() for candidate in alike)


def _is_same_answer(one: _Candidate, other: _Candidate) -> bool:
    """Their names have the same key. Within a curated source, `Alien` is still not `Aliens`."""
    if one.is_row and other.is_row:
        return False
    return one.text == other.text or one.curated_sources.isdisjoint(other.curated_sources)


def _merged_values(candidates: list[_Candidate]) -> Iterator[_Candidate]:
    """Equal values are one answer, and a year or a month joins a fuller date that lies within it."""
    by_text: dict[str, _Candidate] = {}
    for candidate in sorted((one for one in candidates if one.value is not None), key=lambda one: -len(one.text)):
        if twin := by_text.get(candidate.text):
            _absorb(twin, candidate)
            continue
        by_text[candidate.text] = candidate
        if (typed := typed_value(candidate.text)) and typed[0] == Kind.DATE:
            sign = candidate.text.startswith("-")
            for coarser in (str(int(candidate.text[: 4 + sign])), *(candidate.text[: end + sign] for end in (7, 10))):
                by_text.setdefault(coarser, candidate)
        yield candidate


def _absorb(kept: _Candidate, twin: _Candidate) -> None:
    kept.solutions = sorted(kept.solutions + twin.solutions, key=lambda solution: solution.merit_order)
    kept.shown = kept.shown + twin.shown
    kept.is_row |= twin.is_row
    kept.curated_sources |= twin.curated_sources
