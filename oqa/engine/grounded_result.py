"""The grounded search's result, with diagnostics for the code that combines it with other generators."""

from dataclasses import dataclass
from typing import Literal

from oqa.results import Result

AbstentionCause = Literal["missing_entity", "missing_relation", "unsupported_grouping", "low_confidence"]


@dataclass(frozen=True, repr=False)
class GroundedResult(Result):
    # Why the best derivation is rejected. Also set on an answer whose confidence is below the default threshold.
    abstention_cause: AbstentionCause | None = None
    # Whether the first answer is the generated name of a table row, such as `row 7`.
    is_placeholder: bool = False

    @property
    def reports_gap(self) -> bool:
        """Whether the question names an entity or a relation that the store lacks."""
        return self.abstention_cause in ("missing_entity", "missing_relation")
