"""Answers from a store that has passages, and perhaps facts."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

from oqa.kbs.passages.catalog import PASSAGE_LAYOUT, find_passage_parts
from oqa.kbs.passages.index import PassageIndex
from oqa.kbs.store import Store
from oqa.passages.abstention import build_abstention
from oqa.passages.candidates import PassageAnalysis, analyze_passages, list_candidates, load_calibration
from oqa.passages.evidence import cite_candidate, explain_candidate, list_nearest_passages
from oqa.passages.merging import MergedCandidate, QueryCandidate, QueryOrigin, find_supported_answer, merge_candidates
from oqa.passages.models import PassageModels
from oqa.result_data import Alternative, Answer, ResultColumn
from oqa.results import Result

DEFAULT_MIN_PASSAGE_CONFIDENCE = 0.5
# A passage that lowers the confidence of a query's result by less than this does not cause an abstention.
_TOLERANCE = 0.05
_ALTERNATIVE_COUNT, _ALTERNATIVE_ROW_COUNT = 3, 5

# Answers from the facts alone, at this threshold or else the default one.
type FactAnswerer = Callable[[float | None], Result]


class PassageAnswerer:
    """For one revision of a store and one choice of sources, which must have passages."""

    def __init__(self, store: Store, models: PassageModels, sources: Sequence[str]) -> None:
        self._store, self._models = store, models
        with store.read() as cursor:
            self.index = PassageIndex(cursor, find_passage_parts(cursor, sources))
            rows = cursor.execute("SELECT source, layout, path FROM oqa.parts").fetchall()
        parts = [(layout, path) for source, layout, path in rows if source in sources or not sources]
        self._document_paths = {path for layout, path in parts if layout == PASSAGE_LAYOUT}
        self._table_paths = {path for layout, path in parts if layout == "table"}
        self._fact_paths = {path for layout, path in parts if layout != PASSAGE_LAYOUT}
        # A question is often asked again at once, with a lower threshold or for its explanation.
        self._get_cached_analysis = lru_cache(maxsize=1)(self._analyze_passages)

    def ask(self, question: str, ask_facts: FactAnswerer, min_confidence: float | None, explain: bool) -> Result:
        analysis = self._get_cached_analysis(question)
        calibration = load_calibration()
        passages = list_candidates(analysis, calibration)
        accepted = guess = ask_facts(min_confidence) if self._fact_paths else Result(question, "unknown")
        if accepted.status == "unknown" and accepted.confidence and passages:
            guess = ask_facts(0.0)
        query = self.describe_result(guess)
        merged = merge_candidates(analysis, passages, query, calibration)
        threshold = DEFAULT_MIN_PASSAGE_CONFIDENCE if min_confidence is None else min_confidence

        def is_accepted(candidate: MergedCandidate) -> bool:
            """A query's result has a threshold of its own, which only an equal span can overrule."""
            if candidate.is_query and accepted.status != "unknown" and min_confidence is None:
                return candidate.confidence >= min(threshold, accepted.confidence) - _TOLERANCE
            is_eligible = candidate.passage is not None or accepted.status != "unknown"
            return is_eligible and candidate.confidence >= threshold

        best = next(filter(is_accepted, merged), None)
        if best is None:
            result = build_abstention(merged, accepted, threshold, list_nearest_passages(analysis))
        elif best.is_query and query:
            result = _add_passage_evidence(guess, query, best)
        else:
            result = _build_passage_result(question, best)
        # An alternative is a query that the user can run instead, so other spans are not listed.
        alternatives = [
            Alternative(guess.query, each.confidence, tuple(guess.texts[:_ALTERNATIVE_ROW_COUNT]))
            for each in merged
            if each.is_query and each is not best and guess.query
        ]
        alternatives += guess.alternatives
        shown = best or next(iter(merged), None)
        explanation = explain_candidate(analysis, shown, calibration, guess.explanation) if explain and shown else None
        return replace(result, alternatives=tuple(alternatives[:_ALTERNATIVE_COUNT]), explanation=explanation)

    def _analyze_passages(self, question: str) -> PassageAnalysis:
        with self._store.read() as cursor:
            return analyze_passages(cursor, self.index, self._models, question)

    def describe_result(self, result: Result) -> QueryCandidate | None:
        if result.status == "unknown":
            return None
        facts = [fact for answer in result.answers[:10] for fact in answer.evidence]
        # A result without evidence, such as a count of 0, may come from any source.
        paths = {fact.file for fact in facts} or self._fact_paths
        origin: QueryOrigin = "table" if paths <= self._table_paths else "graph"
        origin = "document" if paths <= self._document_paths else origin
        return QueryCandidate(
            result.texts, result.confidence, origin, tuple(filter(None, (each.context for each in facts)))
        )


def _build_passage_result(question: str, best: MergedCandidate) -> Result:
    assert best.passage
    text = best.passage.text
    answers, columns = (Answer(text, cite_candidate(best.passage)),), (ResultColumn("answer", "text"),)
    return Result(question, "answered", answers, best.confidence, columns=columns, rows=((text,),))


def _add_passage_evidence(result: Result, query: QueryCandidate, best: MergedCandidate) -> Result:
    answers = list(result.answers)
    if best.passage and (index := find_supported_answer(best.passage, query)) is not None:
        answers[index] = replace(answers[index], evidence=(*answers[index].evidence, *cite_candidate(best.passage)))
    return replace(result, answers=tuple(answers), confidence=best.confidence)
