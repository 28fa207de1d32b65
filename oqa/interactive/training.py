"""`oqa train`: fits weights where there are enough examples, and corrects those that are still answered wrongly."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

from oqa.customization.corrections import delete_training_corrections, save_correction
from oqa.customization.search import ExpectedAnswer
from oqa.display.text import counted
from oqa.interactive.correcting import Corrector, Draft
from oqa.interactive.engine import InteractiveEngine
from oqa.kbs.errors import OqaError
from oqa.kbs.store import Store
from oqa.learning.examples import Example
from oqa.learning.scoring import grade_result, normalize_row
from oqa.learning.training import TrainingReport
from oqa.results import Result

# Weights fitted to fewer questions move unrelated answers more than they help.
MIN_FITTED_QUESTION_COUNT = 20
# A threshold, such as that of `major`, is learned from this many questions that no query answers.
MIN_UNREACHABLE_COUNT = 2
# The errors on a larger training set are reported, but not memorized.
MAX_CORRECTED_QUESTION_COUNT = 200
MAX_LISTED_FAILURE_COUNT = 20


@dataclass(frozen=True)
class VerifiedTrainingReport(TrainingReport):
    has_fitted_weights: bool = True
    correction_count: int = 0
    failed_questions: tuple[str, ...] = ()

    def __str__(self) -> str:
        summary = f"Checked {counted(self.questions, 'question')}, and changed no weights."
        lines = [super().__str__() if self.has_fitted_weights else summary]
        if self.correction_count:
            lines.append(f"Stored {counted(self.correction_count, 'correction')}.")
        if failures := self.failed_questions:
            lines.append(f"Still not answered as given: {counted(len(failures), 'question')}.")
            lines += [f"  {' '.join(question.split())}" for question in failures[:MAX_LISTED_FAILURE_COUNT]]
            lines += ["  …"] * (len(failures) > MAX_LISTED_FAILURE_COUNT)
        return "\n".join(lines)


class TrainingRun:
    def __init__(self, engine: InteractiveEngine, store: Store, examples: Sequence[Example]) -> None:
        """`store` is the engine's, with the examples' files as its inputs."""
        self._engine, self._store, self._corrector = engine, store, Corrector(engine)
        # A question's last right answer overrides its other lines.
        latest: dict[str, Example] = {}
        for example in examples:
            if not _is_rejection(example) or example.question not in latest:
                latest[example.question] = example
        self._examples = list(latest.values())
        self._find_draft = cache(self._search_draft)

    def run(self, fit_weights: Callable[[], TrainingReport], always_fit: bool) -> VerifiedTrainingReport:
        question_count, report = len(self._examples), None
        if always_fit or not 0 < question_count < MIN_FITTED_QUESTION_COUNT:
            report = fit_weights()
            delete_training_corrections(self._store)
        failures = self._list_failures(self._examples)
        initial_accuracy = 1 - len(failures) / question_count
        if not report and (report := self._fit_for_unreachable(failures, fit_weights)):
            failures = self._list_failures(self._examples)
        correction_count = 0
        if question_count <= MAX_CORRECTED_QUESTION_COUNT:
            correction_count, failures = self._correct_failures(failures)
        if not report and len(failures) == question_count:
            raise OqaError(
                f"No reading gives the answers to any question, such as {failures[0].question!r}: check that the "
                "store has them, spelt the same."
            )
        return VerifiedTrainingReport(
            **vars(report or TrainingReport(question_count, question_count - len(failures), initial_accuracy, ())),
            has_fitted_weights=report is not None,
            correction_count=correction_count,
            failed_questions=tuple(example.question for example in failures),
        )

    def _fit_for_unreachable(
        self, failures: Sequence[Example], fit_weights: Callable[[], TrainingReport]
    ) -> TrainingReport | None:
        """Keep the new weights only if they answer a question that no correction can."""
        with self._store.read() as cursor:
            unreachable = [example for example in failures if not self._find_draft(example)]
            if len(unreachable) < MIN_UNREACHABLE_COUNT:
                return None
            previous = {table: cursor.execute(f"FROM oqa.{table}").fetchall() for table in ("models", "weights")}
        try:
            report = fit_weights()
        except OqaError:
            return None
        if len(self._list_failures(unreachable)) < len(unreachable):
            return report
        with self._store.write() as connection:
            for table, rows in previous.items():
                connection.execute(f"DELETE FROM oqa.{table}")
                if rows:
                    columns = list(map(list, zip(*rows, strict=True)))
                    connection.execute(f"INSERT INTO oqa.{table} SELECT unnest(?), unnest(?)", columns)
        return None

    def _correct_failures(self, failures: list[Example]) -> tuple[int, list[Example]]:
        """A correction's pattern may change the answer to another example, which is then corrected in turn."""
        saved_ids, attempted = set(), set[Example]()
        while pending := [example for example in failures if example not in attempted]:
            attempted.update(pending)
            with self._store.read():
                drafts = list(filter(None, map(self._find_draft, pending)))
            if drafts:
                with self._store.write():
                    for correction, sources in drafts:
                        saved_ids.add(save_correction(self._store, replace(correction, origin="training"), sources).id)
                failures = self._list_failures(self._examples)
        return len(saved_ids), failures

    def _list_failures(self, examples: Sequence[Example]) -> list[Example]:
        return [example for example in examples if not _is_satisfied(example, self._answer_question(example.question))]

    def _answer_question(self, question: str) -> Result:
        with self._store.read(), suppress(OqaError):
            return self._engine.answer_question(question)
        return Result(question, "unknown")

    def _search_draft(self, example: Example) -> Draft | None:
        if rows := example.rows or list(zip(example.answers or ())):
            with suppress(OqaError):
                return self._corrector.find_correction(example.question, ExpectedAnswer(rows, example.ordered))
            return None
        texts = self._answer_question(example.question).texts
        return self._corrector.draft_rejection(example.question, texts) if texts and not example.answer_regex else None


def _is_rejection(example: Example) -> bool:
    return example.answers is None and not example.answer_regex


def _is_satisfied(example: Example, result: Result) -> bool:
    if _is_rejection(example):
        given, rejected = ({normalize_row([text]) for text in each} for each in (result.texts, example.wrong_answers))
        return given != rejected
    rows = list(zip(example.answers or ()))
    is_same_table = example.rows is None and bool(rows) and ExpectedAnswer(rows).matches(result.columns, result.rows)
    return is_same_table or grade_result(example, result)[1] == 1
