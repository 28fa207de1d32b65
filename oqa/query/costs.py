"""How weak a fact is as a match for a pattern. A proof costs the sum of its facts."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from oqa.query.sql import one_of

# Beside 1 - closeness, for the relation and for each literal argument.
EXTRACTED_COST = 0.3
DOUBT_COST = 0.2
RARITY_COST = 0.1


@dataclass(frozen=True)
class Costs:
    """For columns of the edges, the cost of each number that a literal allows there."""

    by_column: dict[str, Mapping[int, float]] = field(default_factory=dict)

    def of(self, edge: Mapping[str, Any]) -> float:
        confidence = edge["confidence"]
        cost: float = RARITY_COST / max(edge["count"] or 1, 1)
        if confidence is not None:
            cost += DOUBT_COST * (1 - confidence)
        for column, costs in self.by_column.items():
            cost += costs.get(edge[column], 0)
        return cost

    def estimate(self) -> str:
        """SQL that is close enough for choosing which proofs to keep."""
        terms = [f"{DOUBT_COST}e0 * (1 - coalesce(e.confidence, 1))"]
        for column, costs in self.by_column.items():
            levels = defaultdict(list)
            for number, cost in costs.items():
                levels[round(cost, 1)].append(number)
            if levels:
                *rarer, commonest = sorted(levels, key=lambda cost: (len(levels[cost]), cost))
                cases = "".join(f"WHEN {one_of(f'e.{column}', levels[cost])} THEN {cost}e0 " for cost in rarer)
                terms += [f"CASE {cases}ELSE {commonest}e0 END"] if rarer else [f"{commonest}e0"] if commonest else []
        return " + ".join(terms)
