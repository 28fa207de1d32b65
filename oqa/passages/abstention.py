"""The result when neither the passages nor the facts answer."""

from typing import TYPE_CHECKING

from oqa.result_data import Fact
from oqa.results import Result

if TYPE_CHECKING:
    from oqa.passages.merging import MergedCandidate

_REASON = "The documents do not seem to say"
# Below this, the reason why a query failed says less than that the documents are silent.
_MIN_DIAGNOSED_CONFIDENCE = 0.1


def build_abstention(
    candidates: list[MergedCandidate], facts: Result, threshold: float, nearest_passages: tuple[Fact, ...]
) -> Result:
    """`facts` is the result without passages."""
    confidence = candidates[0].confidence if candidates else facts.confidence
    if not candidates:
        reason = facts.reason or f"{_REASON}: no passage matches the question."
    elif facts.reason and candidates[0].is_query and confidence >= _MIN_DIAGNOSED_CONFIDENCE:
        reason = facts.reason
    else:
        reason = f"{_REASON}: the best answer has {int(100 * confidence) / 100:.2f}, and {threshold:g} is needed."
    return Result(facts.question, "unknown", confidence=confidence, reason=reason, passages=nearest_passages)


def is_about_passages(result: Result) -> bool:
    return (result.reason or "").startswith(_REASON)
