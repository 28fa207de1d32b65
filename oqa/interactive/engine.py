"""Answers a question by a correction, or else by the parsers with the user's terms."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING, NamedTuple

from oqa.customization.corrections import list_rejections, match_corrections
from oqa.customization.terms import substitute_synonyms
from oqa.description import Term
from oqa.engine.engine import Engine
from oqa.interactive.introductions import (
    build_overview_result,
    find_subjects,
    is_overview_question,
    list_entity_facts,
    parse_name_question,
)
from oqa.interactive.readings import describe_alternatives
from oqa.interactive.snapshot import StoreSnapshot, refresh_snapshot
from oqa.kbs.errors import OqaError
from oqa.kbs.text import plain
from oqa.logic.model import LogicalForm
from oqa.logic.syntax import parse_query
from oqa.passages.abstention import is_about_passages
from oqa.results import Description, Result

if TYPE_CHECKING:
    from oqa.customization.search import FormSearch
    from oqa.customization.virtual_columns import VirtualColumn
    from oqa.engine.tables import TableAnswerer

# Of a correction's query, for other names than those of the corrected question.
GENERALIZED_CONFIDENCE = 0.9


class _ResolvedQuestion(NamedTuple):
    """`text` has the synonyms substituted. `answerer` is set if there are `columns`, for measures and filters."""

    text: str
    synonyms: Sequence[Term]
    columns: Sequence[VirtualColumn] = ()
    answerer: TableAnswerer | None = None


class InteractiveEngine(Engine):
    _snapshot: StoreSnapshot | None = None

    @property
    def snapshot(self) -> StoreSnapshot:
        snapshot = self._snapshot = refresh_snapshot(self._snapshot, self.store)
        return snapshot

    def ask(
        self, question: str, sources: Sequence[str] = (), min_confidence: float | None = None, explain: bool = False
    ) -> Result:
        with self.store.read():
            result = self.answer_question(question, sources, min_confidence, explain)
            # The vocabulary lacks the words of passages, so it explains only a failure of the facts.
            if result.status == "unknown" and not (result.correction_id or is_about_passages(result)):
                from oqa.discovery.unknown import add_suggestions

                result = add_suggestions(result, self.snapshot.vocabulary, self._encoder)
            if sources and result.status != "answered":
                result = self._note_excluded_sources(result, sources, min_confidence)
            return describe_alternatives(result)

    def answer_question(
        self, question: str, sources: Sequence[str] = (), min_confidence: float | None = None, explain: bool = False
    ) -> Result:
        """As `ask`, without suggestions. Call it inside `store.read()`."""
        result = self._apply_corrections(question, sources, min_confidence, explain)
        if not result and is_overview_question(question):
            return build_overview_result(question, self.add_examples(self.snapshot.describe_store(sources), sources))
        result = result or self._add_description(
            self._apply_terms(question, sources, min_confidence, explain), sources, explain
        )
        for rejection in list_rejections(self.snapshot.corrections, question):
            if result.answers and set(map(plain, result.texts)) == set(map(plain, rejection.wrong_answers)):
                reason = f"The best reading gives an answer that correction {rejection.id} marks as wrong."
                return Result(
                    question, "unknown", alternatives=result.alternatives, reason=reason, correction_id=rejection.id
                )
        return result

    def add_examples(self, description: Description, sources: Sequence[str] = ()) -> Description:
        from oqa.discovery.examples import select_examples

        with self.store.read():
            snapshot, key = self.snapshot, (description.name, frozenset(sources))
            if key not in snapshot.examples:
                snapshot.examples[key] = select_examples(
                    self.store,
                    description,
                    lambda question: self.answer_question(question, sources),
                    lambda query: self._executor.run(parse_query(query), sources),
                )
            return replace(description, example_questions=snapshot.examples[key])

    def parse_table_question(self, question: str) -> list[LogicalForm]:
        """Return the forms that give the accepted answer, if there is one."""
        with self.store.read():
            return self._list_accepted_forms(self._resolve_terms(question, ()), (), None)[1]

    def create_form_search(self, question: str) -> FormSearch:
        from oqa.customization.search import FormSearch

        resolved = self._resolve_terms(question, ())
        answerer = resolved.answerer or self.get_table_answerer(())
        return FormSearch(self._executor, self.semantic_parser, answerer.parser if answerer else None, resolved.text)

    def _apply_corrections(
        self, question: str, sources: Sequence[str], min_confidence: float | None, explain: bool
    ) -> Result | None:
        for correction, form in match_corrections(self.store, self.snapshot.corrections, question):
            confidence = 1.0 if correction.is_about(question) else GENERALIZED_CONFIDENCE
            # A reload may have removed a column of the query, or `sources` may exclude its table.
            with suppress(OqaError):
                result = self._executor.run(form, sources, explain)
                # In open sources, a missing fact about another name is no evidence that there is none.
                is_gap = result.status == "none" and confidence < 1 and self._has_open_sources(sources)
                if result.status != "unknown" and not is_gap and confidence >= (min_confidence or 0):
                    notes = (f'Follows correction {correction.id}, of "{correction.question}"', *result.notes)
                    return replace(
                        result, question=question, confidence=confidence, notes=notes, correction_id=correction.id
                    )
        return None

    def _resolve_terms(self, question: str, sources: Sequence[str]) -> _ResolvedQuestion:
        terms = self.snapshot.terms
        question, synonyms = substitute_synonyms(self.store, question, terms)
        formulas = [term for term in terms if term.kind != "synonym"]
        if not formulas or not (answerer := self.get_table_answerer(sources)):
            return _ResolvedQuestion(question, synonyms)
        from oqa.customization.virtual_columns import VirtualColumnParser, find_virtual_columns

        schema = answerer.parser.schema
        question, columns = find_virtual_columns(self.store, question, formulas, schema)
        if not columns:
            return _ResolvedQuestion(question, synonyms)
        parser = VirtualColumnParser(schema, columns, self._executor, self._encoder.tokenize, sources)
        return _ResolvedQuestion(question, synonyms, columns, answerer.with_parser(parser))

    def _ask_parsers(
        self, question: _ResolvedQuestion, sources: Sequence[str], min_confidence: float | None, explain: bool
    ) -> Result:
        if not question.answerer:
            return super().ask(question.text, sources, min_confidence, explain)
        search = self.start_search(question.text, explain)
        return question.answerer.ask(question.text, search, min_confidence, explain)

    def _list_accepted_forms(
        self, question: _ResolvedQuestion, sources: Sequence[str], min_confidence: float | None
    ) -> tuple[float, list[LogicalForm]]:
        """Return the answer's confidence, and its form followed by the table parser's forms with the same result."""
        from oqa.parser.neural.candidates import compute_result_key

        result = self._ask_parsers(question, sources, min_confidence, False)
        if not result.query or not (answerer := question.answerer or self.get_table_answerer(sources)):
            return 0.0, []
        key = compute_result_key(result.columns, result.rows)
        candidates = answerer.parser.parse_question(question.text, date.today(), 2).candidates
        return result.confidence, [parse_query(result.query), *(each.form for each in candidates if each.key == key)]

    def _apply_terms(
        self, question: str, sources: Sequence[str], min_confidence: float | None, explain: bool
    ) -> Result:
        resolved = self._resolve_terms(question, sources)
        result = self._ask_parsers(resolved, sources, min_confidence, explain)
        if result.status == "unknown" and resolved.columns:
            result = self._apply_filter_afterwards(resolved, sources, min_confidence, explain) or result
        labels = [f'"{term.name}" means {term.target}' for term in resolved.synonyms]
        labels += [f'"{column.term.name}" as defined' for column in resolved.columns]
        if labels and result.interpretation:
            result = replace(result, interpretation=f"{result.interpretation} ({'; '.join(labels)})")
        return replace(result, question=question)

    def _apply_filter_afterwards(
        self, question: _ResolvedQuestion, sources: Sequence[str], min_confidence: float | None, explain: bool
    ) -> Result | None:
        """Parse the question without a filter's modifier, which is easier, and add the filter to its form."""
        from oqa.customization.virtual_columns import remove_filter_modifier, restrict_form

        for column in question.columns:
            if text := remove_filter_modifier(question.text, column):
                confidence, forms = self._list_accepted_forms(
                    self._resolve_terms(text, sources), sources, min_confidence
                )
                for form in filter(None, (restrict_form(form, column) for form in forms)):
                    return replace(self._executor.run(form, sources, explain), confidence=confidence)
        return None

    def _add_description(self, result: Result, sources: Sequence[str], explain: bool) -> Result:
        if not (parsed := parse_name_question(result.question)):
            return result
        name, is_request = parsed
        summarizer = self.snapshot.summarizer
        if not (subjects := find_subjects(self.store, name, sources)):
            is_needed = (is_request or (result.status == "unknown" and " of " not in name)) and not sources
            description = summarizer.describe_name(name, with_entities=False) if is_needed else None
            if description and is_request:
                return build_overview_result(result.question, self.add_examples(description))
            return replace(result, description=description)
        # In open sources a name has thousands of facts, and `Who is X?` asks for a profession or a type.
        # `What is a lychee?` asks for a type too, and an answer without a query is a definition from a document.
        is_defined = result.status == "answered" and (not result.query or plain(name).startswith(("a ", "an ")))
        if not is_request and (is_defined or self._has_open_sources(sources)):
            entities = () if sources else (summarizer.summarize_entity(subjects[0].name, subjects[0].entity),)
            return replace(result, description=Description(name, entities=entities) if entities else None)
        return list_entity_facts(self._executor, result.question, subjects, sources, explain)

    def _has_open_sources(self, sources: Sequence[str]) -> bool:
        return "open" in self.semantic_parser.get_catalog(tuple(sorted(sources))).scopes

    def _note_excluded_sources(self, result: Result, sources: Sequence[str], min_confidence: float | None) -> Result:
        unfiltered = self.answer_question(result.question, (), min_confidence)
        cited = {fact.source for answer in unfiltered.answers for fact in answer.evidence}
        if not (excluded := sorted(cited - set(sources))):
            return result
        note = f"The source filter hides an answer: also select {', '.join(excluded)}."
        return replace(result, notes=(*result.notes, note))
