"""The trained parameters of the grounded search, and their serialization."""

import gzip
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from pathlib import Path

import orjson

from oqa.index.sources import WORLDS, World
from oqa.kbs.connections import Connection
from oqa.linking.learned_lexicon import LearnedLexicon, Threshold
from oqa.ranking.answer_order import INITIAL_ANSWER_WEIGHTS
from oqa.ranking.hidden_layer import HiddenLayer
from oqa.ranking.model_migration import MODEL_VERSION, migrate_model
from oqa.weights import Weights

DEFAULT_MODEL_PATH = Path(__file__).parents[1] / "data" / "model.json.gz"
STORED_MODEL_NAME = "model"


@dataclass(frozen=True)
class Model:
    """Each kind of source has its own weights and confidence model."""

    weights: dict[World, Weights] = field(default_factory=lambda: {world: Weights() for world in WORLDS})
    calibration: dict[World, dict[str, float]] = field(default_factory=dict)
    lexicon: LearnedLexicon = field(default_factory=LearnedLexicon)
    answer_weights: dict[str, float] = field(default_factory=lambda: dict(INITIAL_ANSWER_WEIGHTS))
    hidden_layers: dict[World, HiddenLayer] = field(default_factory=lambda: {world: HiddenLayer() for world in WORLDS})
    # What `oqa train` adds to the log-odds of table results, by sparse feature.
    table_weights: dict[str, float] = field(default_factory=dict)

    def replace_world(self, world: World, other: Model) -> Model:
        """Return a copy with the parameters that `other` has for `world`."""
        return replace(
            self,
            weights=self.weights | {world: other.weights[world]},
            calibration=self.calibration | {world: other.calibration[world]},
            hidden_layers=self.hidden_layers | {world: other.hidden_layers[world]},
            answer_weights=other.answer_weights if world == "open" else self.answer_weights,
        )

    def to_bytes(self) -> bytes:
        """The keys are part of the store format: `oqa.kbs.derived` also reads them."""
        content = {
            "version": MODEL_VERSION,
            "weights": {world: asdict(weights) for world, weights in self.weights.items()},
            "calibration": self.calibration,
            "interplay": {world: layer.to_dict() for world, layer in self.hidden_layers.items()},
            "answer_weights": self.answer_weights,
            "table_weights": self.table_weights,
            "thresholds": [asdict(threshold) for threshold in self.lexicon.thresholds],
            "glosses": sorted(self.lexicon.alignments),
        }
        return gzip.compress(orjson.dumps(content, option=orjson.OPT_SORT_KEYS | orjson.OPT_SERIALIZE_NUMPY), mtime=0)

    @classmethod
    def from_bytes(cls, compressed: bytes) -> Model:
        content = migrate_model(orjson.loads(gzip.decompress(compressed)))
        # A feature that the stored model lacks keeps its initial weight.
        weights = {
            world: Weights(Weights.from_flat(stored["dense"]).dense, stored["crossed"])
            for world, stored in content["weights"].items()
        }
        thresholds = tuple(Threshold(**stored) for stored in content["thresholds"])
        lexicon = LearnedLexicon(thresholds, frozenset(map(tuple, content["glosses"])))
        hidden_layers = {world: HiddenLayer.from_dict(stored) for world, stored in content["interplay"].items()}
        table_weights = content.get("table_weights", {})
        return cls(weights, content["calibration"], lexicon, content["answer_weights"], hidden_layers, table_weights)


@cache
def load_default_model() -> Model:
    return Model.from_bytes(DEFAULT_MODEL_PATH.read_bytes())


def read_stored_model(cursor: Connection) -> Model | None:
    """Return the model that `oqa train` has saved in the store."""
    rows = cursor.execute(f"SELECT content FROM oqa.models WHERE name = '{STORED_MODEL_NAME}'").fetchall()
    return Model.from_bytes(rows[0][0]) if rows else None
