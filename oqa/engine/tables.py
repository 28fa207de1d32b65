"""Answers from the store's tables, by the neural parser and the grounded search together."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import replace
from datetime import date

from oqa.display.values import format_value
from oqa.engine.abstention import describe_low_confidence
from oqa.engine.grounded_result import GroundedResult
from oqa.kbs.connections import Connection
from oqa.kbs.tables.facts import is_large_table
from oqa.kbs.text import stem
from oqa.language.words import FUNCTION_WORDS
from oqa.logic.printing import format_query
from oqa.parser.neural.candidates import Candidate, Parse, TableParser
from oqa.parser.neural.schema import read_schema
from oqa.query.executor import Executor
from oqa.ranking.confidence import DEFAULT_MIN_CONFIDENCE
from oqa.ranking.model import Model, read_stored_model
from oqa.ranking.program_vetoes import drops_self_join
from oqa.ranking.table_options import GroundedOutcome, list_options
from oqa.ranking.table_ranker import DEFAULT_MIN_TABLE_CONFIDENCE, RankedOption, load_table_ranker
from oqa.result_data import Alternative, Explanation, FeatureContribution
from oqa.results import Result
from oqa.similarity.encoder import Encoder
from oqa.similarity.scorer import Similarity

# Below this confidence, the grounded search's result is not worth executing.
MIN_GROUNDED_CONFIDENCE = 0.05

# After `oqa train`, the right program may be one that the network finds unlikely.
ADAPTED_BREADTH = 2

_ALTERNATIVE_COUNT, _ALTERNATIVE_ROW_COUNT = 3, 5

# Takes the sources to search, and the least confidence at which to answer.
type GroundedSearch = Callable[[tuple[str, ...], float], GroundedResult]


class TableAnswerer:
    """For one revision of a store and one choice of sources."""

    def __init__(self, executor: Executor, encoder: Encoder, similarity: Similarity, sources: tuple[str, ...]) -> None:
        self._executor, self._similarity, self._sources = executor, similarity, sources
        with executor.store.read() as cursor:
            self.parser = TableParser(read_schema(cursor, sources), executor, encoder.tokenize, sources)
            stored_model = read_stored_model(cursor)
            self._adapted_stems = _read_adapted_stems(cursor, stored_model)
            others = cursor.execute("SELECT DISTINCT source FROM oqa.parts WHERE layout != 'table'").fetchall()
        self._adapted_weights = stored_model.table_weights if stored_model else {}
        # A model of an earlier release has adapted only the search.
        self._has_search_model = stored_model is not None and not self._adapted_weights
        self._has_other_facts = any(source in sources or not sources for (source,) in others)
        tables = [table.stored for table in self.parser.schema.tables.values()]
        segments = [segment for table in tables for segment in table.segments]
        self._table_paths = {segment.path for segment in segments}
        table_sources = {segment.source for segment in segments if segment.source in sources or not sources}
        self._table_sources = tuple(sorted(table_sources)) if self._has_other_facts else sources
        # The search reads a large table's facts whole, which takes many seconds.
        self._skips_search = any(map(is_large_table, tables))

    def ask(self, question: str, search: GroundedSearch, threshold: float | None, explain: bool) -> Result:
        min_confidence = DEFAULT_MIN_TABLE_CONFIDENCE if threshold is None else threshold
        parse = self.parser.parse_question(question, date.today(), ADAPTED_BREADTH if self._adapted_weights else 1)
        ranked, grounded = self.rank_results(parse, search, self._adapted_weights, min_confidence)
        confidence = ranked[0].confidence if ranked else 0.0
        is_adapted = self._has_search_model or any(word.stem in self._adapted_stems for word in parse.mentions.words)
        trusts_search = is_adapted or (grounded is not None and _needs_longer_chain(ranked))
        if preferred := self._find_preferred_result(search, trusts_search, confidence, min_confidence, threshold):
            return preferred
        if not ranked or confidence < min_confidence:
            rejected = grounded and search(self._sources, 2.0)
            return _build_abstention(question, parse, ranked, rejected, min_confidence, explain)
        best, alternatives = ranked[0].option, _list_alternatives(ranked[1:], grounded, 1 - confidence)
        if grounded and best.is_grounded and not (best.candidate and _is_ordered_list(best.candidate)):
            return replace(grounded, confidence=confidence, alternatives=alternatives or grounded.alternatives)
        assert best.candidate
        result = self._executor.run(best.candidate.form, self._sources, explain)
        explanation = result.explanation and _explain_option(ranked[0], parse, result.explanation.sql)
        return replace(
            result, question=question, confidence=confidence, alternatives=alternatives, explanation=explanation
        )

    def with_parser(self, parser: TableParser) -> TableAnswerer:
        """Return a copy that answers by `parser` alone, whose schema has columns that the search does not know."""
        answerer = copy(self)
        answerer.parser, answerer._skips_search = parser, True
        answerer._has_search_model = answerer._has_other_facts = False
        answerer._adapted_stems = set()
        return answerer

    def rank_results(
        self,
        parse: Parse,
        search: GroundedSearch,
        adapted_weights: Mapping[str, float],
        min_confidence: float = MIN_GROUNDED_CONFIDENCE,
    ) -> tuple[list[RankedOption], GroundedResult | None]:
        """Only the tables' sources are searched, so that other data does not change the ranking."""
        least = min(MIN_GROUNDED_CONFIDENCE, min_confidence)
        grounded = None if self._skips_search else search(self._table_sources, least)
        options = list_options(parse, summarize_search(grounded) if grounded else None, self._similarity)
        return load_table_ranker().rank_options(options, adapted_weights), grounded

    def _find_preferred_result(
        self,
        search: GroundedSearch,
        trusts_search: bool,
        confidence: float,
        min_confidence: float,
        threshold: float | None,
    ) -> Result | None:
        """The search keeps its own confidence where it knows more: other facts, or as `trusts_search` says."""
        is_answered = confidence >= min_confidence
        if not (trusts_search or self._has_other_facts) or (self._skips_search and is_answered):
            return None
        own_threshold = DEFAULT_MIN_CONFIDENCE if threshold is None else threshold
        result = search(self._sources, max(own_threshold, confidence if is_answered else 0.0))
        files = {fact.file for answer in result.answers[:10] for fact in answer.evidence}
        is_unrelated = bool(files) and files.isdisjoint(self._table_paths)
        if result.status == "unknown" or (is_unrelated and is_answered and confidence >= DEFAULT_MIN_TABLE_CONFIDENCE):
            return None
        return result if trusts_search or not files <= self._table_paths else None


def _read_adapted_stems(cursor: Connection, model: Model | None) -> set[str]:
    """The words to which the user's rules or training give a meaning that only the search knows."""
    rows = cursor.execute(
        """SELECT rel1 || ' ' || rel2 FROM oqa.rewrites WHERE origin = 'user'
        UNION ALL SELECT template1 || ' ' || template2 FROM oqa.templates WHERE origin = 'user'"""
    ).fetchall()
    words = [word for (text,) in rows for word in text.split()]
    words += [threshold.word for threshold in model.lexicon.thresholds] if model else []
    aligned_stems = {word_stem for word_stem, _ in model.lexicon.alignments} if model else set()
    return {stem(word) for word in words if word not in FUNCTION_WORDS} | aligned_stems


def _needs_longer_chain(ranked: list[RankedOption]) -> bool:
    """A program cannot join onward from a key to its own table, as in `the budget of the manager's department`."""
    drops = [each.signals[drops_self_join.__name__] for each in ranked if each.option.candidate]
    return bool(drops) and all(drops)


def _build_abstention(
    question: str,
    parse: Parse,
    ranked: list[RankedOption],
    grounded: GroundedResult | None,
    min_confidence: float,
    explain: bool,
) -> Result:
    result = Result(
        question,
        "unknown",
        confidence=ranked[0].confidence if ranked else 0.0,
        alternatives=_list_alternatives(ranked, grounded, 1.0),
        explanation=grounded.explanation if grounded else None,
    )
    if explain and ranked and ranked[0].option.candidate:
        result = replace(result, explanation=_explain_option(ranked[0], parse, ""))
    if grounded and grounded.reports_gap:
        return replace(result, reason=grounded.reason)
    if parse.missing_value:
        return replace(result, reason=f"No such entity: {parse.missing_value}")
    if parse.unknown_probability > 0.5 or not ranked:
        return replace(result, reason="No such relation: the tables do not seem to hold what the question asks for.")
    return replace(result, reason=describe_low_confidence(result.confidence, min_confidence))


def summarize_search(grounded: GroundedResult) -> GroundedOutcome:
    """A placeholder such as `row 7` answers no question."""
    if grounded.is_placeholder:
        return GroundedOutcome(0.0, reports_gap=grounded.reports_gap)
    return GroundedOutcome(grounded.confidence, grounded.columns, grounded.rows, grounded.reports_gap)


def _is_ordered_list(candidate: Candidate) -> bool:
    return bool(candidate.form.order_by) and len(candidate.rows) > 1


def _list_alternatives(
    ranked: list[RankedOption], grounded: Result | None, max_confidence: float
) -> tuple[Alternative, ...]:
    alternatives = []
    for entry in ranked[:_ALTERNATIVE_COUNT]:
        confidence = min(entry.confidence, max_confidence)
        if candidate := entry.option.candidate:
            texts = (", ".join(map(format_value, row)) for row in candidate.rows[:_ALTERNATIVE_ROW_COUNT])
            alternatives.append(Alternative(format_query(candidate.form), confidence, tuple(texts)))
        elif grounded and grounded.query:
            alternatives.append(Alternative(grounded.query, confidence, tuple(grounded.texts[:_ALTERNATIVE_ROW_COUNT])))
        elif grounded:
            alternatives += [replace(each, confidence=confidence) for each in grounded.alternatives[:1]]
    return tuple(alternatives)


def _explain_option(entry: RankedOption, parse: Parse, sql: str) -> Explanation:
    candidate, ranker = entry.option.candidate, load_table_ranker()
    assert candidate
    shares = [
        FeatureContribution(name, value, ranker.coefficients.get(name, 0.0)) for name, value in entry.signals.items()
    ]
    remainder = entry.log_odds - sum(share.points for share in shares)
    shares.append(FeatureContribution("hidden layer and training", remainder, 1.0))
    mentions = parse.mentions
    steps = [
        ("link", f'"{" ".join(mentions.words[index].text for index in match.word_indexes)}" may be {match.text}')
        for match in mentions.value_matches[:_ALTERNATIVE_COUNT]
    ]
    steps.append(("parse", f"the learned parser gives this result probability {candidate.probability:.2f}"))
    steps.append(("ground", format_query(candidate.form)))
    return Explanation(tuple(steps), sql, entry.log_odds, tuple(shares))
