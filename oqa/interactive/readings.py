"""The other readings of a question: in English, and as a choice."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from oqa.kbs.errors import OqaError
from oqa.logic.english import describe_form
from oqa.logic.syntax import parse_query
from oqa.query.executor import Executor
from oqa.result_data import Alternative
from oqa.results import Result

MIN_CLOSE_CONFIDENCE = 0.15
_PREVIEW_ANSWER_COUNT = 5


def describe_alternatives(result: Result) -> Result:
    alternatives, offered = [], {result.interpretation}
    for each in result.alternatives:
        interpretation = None
        # The grounded search may build a query that is larger than the syntax allows.
        with suppress(OqaError):
            interpretation = describe_form(parse_query(each.query))
        is_close = each.confidence >= MIN_CLOSE_CONFIDENCE and interpretation not in {None, *offered}
        offered.add(interpretation)
        alternatives.append(replace(each, interpretation=interpretation, is_close=is_close))
    return replace(result, alternatives=tuple(alternatives))


def pick_reading(executor: Executor, result: Result, number: int, sources: Sequence[str], explain: bool) -> Result:
    """Execute alternative `number`, counted from 1. The reading that it replaces takes its place in the list."""
    if not 1 <= number <= len(result.alternatives):
        raise OqaError(f"there is no reading {number}: this question has {len(result.alternatives)} other readings")
    alternatives = list(result.alternatives)
    chosen = alternatives[number - 1]
    if result.query:
        texts = tuple(result.texts[:_PREVIEW_ANSWER_COUNT])
        alternatives[number - 1] = Alternative(result.query, result.confidence, texts, result.interpretation, True)
    else:
        alternatives[number - 1] = replace(chosen, is_close=False)
    picked = executor.run(parse_query(chosen.query), sources, explain)
    return replace(picked, question=result.question, confidence=chosen.confidence, alternatives=tuple(alternatives))
