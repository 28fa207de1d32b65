"""Ranks the options for a question about tables by a perceptron, and calibrates the confidence of each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import orjson

from oqa.logistic import compute_linear_score, compute_log_odds, compute_probability
from oqa.parser.neural.decoding import MODEL_DIRECTORY
from oqa.ranking.confidence import DEFAULT_MIN_CONFIDENCE
from oqa.ranking.hidden_layer import HiddenLayer
from oqa.ranking.program_features import Features
from oqa.ranking.program_vetoes import STRICT_VETOES, VETOES
from oqa.ranking.table_options import Option

RANKER_PATH = MODEL_DIRECTORY / "ranker.json"

# Higher than for graphs, since a table's owner is better served by no answer than by a doubtful figure.
DEFAULT_MIN_TABLE_CONFIDENCE = 0.7

_MAX_VETOED_LOG_ODDS = -1.0


class RankedOption(NamedTuple):
    option: Option
    # The inputs of the calibration.
    signals: Features
    log_odds: float

    @property
    def confidence(self) -> float:
        return compute_probability(self.log_odds)


@dataclass(frozen=True)
class TableRanker:
    """`weights` are the perceptron's. `coefficients` and `hidden_layer` turn signals into log-odds of being right."""

    weights: Mapping[str, float]
    coefficients: Mapping[str, float]
    hidden_layer: HiddenLayer

    def rank_options(self, options: Sequence[Option], adapted_weights: Mapping[str, float]) -> list[RankedOption]:
        """Best first. `adapted_weights` are those that `oqa train` has learned, in log-odds."""
        ranked = []
        for option, signals in zip(options, compute_signals(options, self.weights), strict=True):
            log_odds = compute_linear_score(self.coefficients, signals) + self.hidden_layer.compute_log_odds(signals)
            if is_vetoed(option):
                log_odds = min(log_odds, _MAX_VETOED_LOG_ODDS + log_odds / 100)
            ranked.append(
                RankedOption(option, signals, log_odds + compute_linear_score(adapted_weights, option.crosses))
            )
        return sorted(ranked, key=lambda each: -each.log_odds)

    def to_bytes(self) -> bytes:
        content = vars(self) | {"hidden_layer": self.hidden_layer.to_dict()}
        return orjson.dumps(content, option=orjson.OPT_SORT_KEYS)


@cache
def load_table_ranker() -> TableRanker:
    content = orjson.loads(RANKER_PATH.read_bytes())
    return TableRanker(content["weights"], content["coefficients"], HiddenLayer.from_dict(content["hidden_layer"]))


def compute_signals(options: Sequence[Option], weights: Mapping[str, float]) -> list[Features]:
    """Each option's dense features, with its standing under the perceptron's `weights`."""
    scores = np.array([compute_linear_score(weights, option.features | option.crosses) for option in options])
    shares = np.exp(scores - np.logaddexp.reduce(scores))
    return [
        option.features
        | {
            "perceptron_share": share,
            "perceptron_log_odds": compute_log_odds(share) / 4,
            "perceptron_cross_score": compute_linear_score(weights, option.crosses) / 4,
            "is_perceptron_best": float(share == shares.max()),
            "is_only_option": float(len(options) == 1),
        }
        for option, share in zip(options, shares.tolist(), strict=True)
    ]


def is_vetoed(option: Option) -> bool:
    """Most vetoes are lifted if the grounded search, which accounts for every word, has the same result."""
    is_confirmed = option.features.get("agreeing_confidence", 0.0) >= DEFAULT_MIN_CONFIDENCE
    return any(option.features.get(veto.__name__) for veto in (STRICT_VETOES if is_confirmed else VETOES))
