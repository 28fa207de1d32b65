"""Turns a right answer, a chosen query or a wrong answer into a stored correction."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from oqa.customization.corrections import Correction, save_correction
from oqa.customization.patterns import find_slots
from oqa.customization.search import ExpectedAnswer, is_relative_to_today
from oqa.interactive.engine import InteractiveEngine
from oqa.kbs.errors import OqaError
from oqa.kbs.sources import list_sources
from oqa.learning.scoring import normalize_row
from oqa.logic.model import LogicalForm
from oqa.logic.printing import format_query
from oqa.logic.syntax import parse_query
from oqa.query.executor import Executor
from oqa.results import Result


class Draft(NamedTuple):
    """A correction without its id, and the sources that it depends on."""

    correction: Correction
    sources: set[str]


class Corrector:
    def __init__(self, engine: InteractiveEngine) -> None:
        self._engine, self._store, self._executor = engine, engine.store, Executor(engine.store)

    def add_correction(
        self, question: str, answers: Sequence[str], query: str | None, wrong_answers: Sequence[str]
    ) -> Correction:
        if not question.strip() or not all(normalize_row([text]) for text in (*answers, *wrong_answers)):
            raise OqaError("the question or an answer is blank: give the text of each")
        if sum(map(bool, (answers, query, wrong_answers))) != 1:
            raise OqaError("give exactly one of: the right answers, a query, or the wrong answers")
        with self._store.read():
            if wrong_answers:
                draft: Draft | None = self.draft_rejection(question, wrong_answers)
            elif query:
                draft = self._draft_correction(question, parse_query(query))
            else:
                draft = self.find_correction(question, ExpectedAnswer(list(zip(answers))))
                # One line may hold a list.
                if (
                    not draft
                    and len(items := [text for text in answers[0].split(",") if text.strip()]) > len(answers) == 1
                ):
                    draft = self.find_correction(question, ExpectedAnswer(list(zip(items))))
        if not draft:
            raise OqaError(
                f"found no query for the question that gives {'; '.join(answers)!r}: check that the store has the "
                "answer with this spelling and that the list is complete, or give the query with --query"
            )
        return save_correction(self._store, *draft)

    def find_correction(self, question: str, expected: ExpectedAnswer) -> Draft | None:
        result = self._engine.answer_question(question, min_confidence=0)
        known_forms = []
        for query in filter(None, (result.query, *(each.query for each in result.alternatives))):
            with suppress(OqaError):
                known_forms.append(parse_query(query))
        form = self._engine.create_form_search(question).find_form(expected, known_forms)
        return self._draft_correction(question, form) if form else None

    def _draft_correction(self, question: str, form: LogicalForm) -> Draft:
        result = self._executor.run(form)
        if result.status == "unknown":
            raise OqaError(f"the query has no result: {result.reason}")
        correction = Correction(
            0,
            question,
            query=format_query(form),
            interpretation=result.interpretation,
            slots=tuple(find_slots(self._store, question, form)),
            valid_on=date.today().isoformat() if is_relative_to_today(question, form) else None,
        )
        return Draft(correction, self._list_cited_sources(result))

    def draft_rejection(self, question: str, wrong_answers: Sequence[str]) -> Draft:
        sources = self._list_cited_sources(self._engine.answer_question(question, min_confidence=0))
        return Draft(Correction(0, question, wrong_answers=tuple(wrong_answers)), sources)

    def _list_cited_sources(self, result: Result) -> set[str]:
        cited = {fact.source for answer in result.answers for fact in answer.evidence}
        return cited or {source.name for source in list_sources(self._store)}
