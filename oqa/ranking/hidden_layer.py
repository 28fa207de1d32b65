"""The non-linear term of a confidence model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class HiddenLayer:
    """One ReLU layer. `input_weights` maps a feature name to its weight for each unit."""

    input_weights: dict[str, list[float]] = field(default_factory=dict)
    output_weights: list[float] = field(default_factory=list)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> HiddenLayer:
        return cls(stored["inward"], stored["outward"])

    def to_dict(self) -> dict[str, Any]:
        """The keys are part of the stored model format."""
        return {"inward": self.input_weights, "outward": self.output_weights}

    def compute_log_odds(self, features: Mapping[str, float]) -> float:
        names = [name for name, value in features.items() if value and name in self.input_weights]
        if not names:
            return 0.0
        values = np.array([features[name] for name in names], float)
        activations = np.maximum(values @ [self.input_weights[name] for name in names], 0)
        return float(activations @ self.output_weights)
