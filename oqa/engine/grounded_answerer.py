"""Turns the grounded search's derivations into a result: executes the best, or abstains."""

from collections.abc import Sequence
from dataclasses import replace

from oqa.engine.abstention import diagnose_no_parse, diagnose_rejection
from oqa.engine.explanation import explain_prediction
from oqa.engine.grounded_result import GroundedResult
from oqa.index.row_names import is_generated_row_name
from oqa.language.question import Question
from oqa.linking.set_expressions import TopK
from oqa.logic.printing import format_query
from oqa.query.executor import Executor
from oqa.ranking.answer_order import rank_answers
from oqa.ranking.confidence import DEFAULT_MIN_CONFIDENCE, Prediction, select_prediction
from oqa.ranking.previews import preview_answers
from oqa.ranking.semantic_parser import SemanticParser
from oqa.result_data import Alternative, Answer
from oqa.results import Result

_MAX_ALTERNATIVES, _MAX_ALTERNATIVE_ANSWERS = 3, 5


class GroundedAnswerer:
    """Searches once, and then builds the result for any confidence threshold."""

    def __init__(self, parser: SemanticParser, executor: Executor, question: Question, sources: Sequence[str]) -> None:
        self._parser, self._executor, self._question, self._sources = parser, executor, question, sources
        self._searches = parser.parse_question(question, sources)
        self._prediction = select_prediction(self._searches, parser.model)

    def build_result(self, min_confidence: float, explain: bool) -> GroundedResult:
        text, prediction = self._question.text, self._prediction
        if prediction is None:
            cause, reason = diagnose_no_parse(self._searches, self._question)
            return GroundedResult(text, "unknown", reason=reason, abstention_cause=cause)
        if prediction.confidence < min_confidence:
            cause, reason = diagnose_rejection(prediction, min_confidence)
            return GroundedResult(
                text,
                "unknown",
                confidence=prediction.confidence,
                alternatives=self._list_alternatives(prediction, includes_best=True),
                reason=reason,
                explanation=explain_prediction(prediction, "") if explain else None,
                abstention_cause=cause,
            )
        result, is_below_default = self._execute(prediction, explain), prediction.confidence < DEFAULT_MIN_CONFIDENCE
        return GroundedResult(
            **vars(result),
            abstention_cause=diagnose_rejection(prediction, min_confidence).cause if is_below_default else None,
            is_placeholder=any(map(self._is_placeholder, result.answers[:1])),
        )

    def _execute(self, prediction: Prediction, explain: bool) -> Result:
        context, best = prediction.search.context, prediction.merged.best
        sources, notes = self._sources, best.child.notes
        # Open-world facts with the same type or relation must not be added to an answer from the user's own data.
        if context.scope.external_graph and not best.child.uses_external:
            sources = context.catalog.closed_sources
            notes += (f"Only these sources were queried: {', '.join(sources)}.",)
        result = self._executor.run(best.build_form(), sources, explain)
        order = self._order_answers(result.answers, prediction)
        return replace(
            result,
            question=self._question.text,
            answers=tuple(result.answers[index] for index in order),
            rows=result.rows and tuple(result.rows[index] for index in order),
            confidence=prediction.confidence,
            alternatives=self._list_alternatives(prediction, includes_best=False),
            notes=(*dict.fromkeys(notes), *result.notes),
            explanation=explain_prediction(prediction, result.explanation.sql) if result.explanation else None,
        )

    def _is_placeholder(self, answer: Answer) -> bool:
        with self._executor.store.read() as cursor:
            return answer.entity is not None and is_generated_row_name(cursor, answer.entity, answer.text)

    def _order_answers(self, answers: tuple[Answer, ...], prediction: Prediction) -> Sequence[int]:
        """A top-k result keeps its order. Answers beyond the ranked ones keep the executor's order."""
        best = prediction.merged.best
        if len(answers) < 2 or not best.is_entity_list or isinstance(best.child.expression, TopK):
            return range(len(answers))
        ids = best.child.denotation.ids
        ranked = rank_answers(prediction.search.context, prediction.merged, self._parser.model.answer_weights)
        ranks: dict[int | None, int] = {int(ids[index]): rank for rank, (index, _) in enumerate(ranked)}
        return sorted(range(len(answers)), key=lambda index: ranks.get(answers[index].entity, len(ranks)))

    def _list_alternatives(self, prediction: Prediction, includes_best: bool) -> tuple[Alternative, ...]:
        merged, confidence = prediction.merged, prediction.confidence
        # The alternatives share `1 - confidence`, but none exceeds its probability relative to the best.
        scale = min(confidence / merged.probability, (1 - confidence) / max(1 - merged.probability, 1e-9))
        roots = [(merged.best, confidence)] * includes_best
        roots += [(root, probability * scale) for root, probability in merged.alternatives]
        return tuple(
            Alternative(
                format_query(root.build_form()),
                root_confidence,
                tuple(preview_answers(self._parser.index, root, _MAX_ALTERNATIVE_ANSWERS)),
            )
            for root, root_confidence in roots[:_MAX_ALTERNATIVES]
        )
