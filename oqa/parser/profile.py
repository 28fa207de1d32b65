"""The configuration of a search. `oqa.ranking.profiles` has one instance for each kind of source."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from oqa.index.entity_sets import EdgeSet, Neighborhood
from oqa.index.relations import RelationPath
from oqa.index.sources import World
from oqa.linking.alignment import Alignment
from oqa.linking.linked_question import QuestionLinker
from oqa.logic.model import Function
from oqa.parser.derivation import Derivation, RootDerivation
from oqa.weights import CrossFeature, DenseFeatures, FeatureVector

if TYPE_CHECKING:
    from oqa.parser.context import SearchContext


class JoinCandidate(NamedTuple):
    """`edges` is None if only peers of the entities have the relation."""

    parent: Derivation
    relation: RelationPath
    alignment: Alignment
    edges: EdgeSet | None


class RootCandidate(NamedTuple):
    """`is_lookup` is true if a stored number answers a count or sum question."""

    child: Derivation
    function: Function | None
    is_lookup: bool


type LeafRule = Callable[[SearchContext], Iterable[Derivation]]
type UnaryRule = Callable[[SearchContext, Derivation], Iterable[Derivation]]
# The last argument holds the candidates for the second operand.
type BinaryRule = Callable[[SearchContext, Derivation, list[Derivation]], Iterable[Derivation]]


@dataclass(frozen=True)
class Grammar:
    leaf_rules: tuple[LeafRule, ...]
    unary_rules: tuple[UnaryRule, ...]
    binary_rules: tuple[BinaryRule, ...]
    # Applied in stages to every new derivation before pruning. A stage also sees the output of earlier stages.
    modifier_stages: tuple[tuple[UnaryRule, ...], ...]


@dataclass(frozen=True)
class BeamConfig:
    """Counts are multiplied by the search's breadth, as are the margins, which are score differences."""

    max_leaves: int
    width: int
    max_roots_per_level: int
    max_levels: int
    # How far a derivation may trail the best of its level, and the best complete one.
    level_margin: float
    pruning_margin: float
    max_joins_per_derivation: int
    max_operands: int
    # A ranking scores early but cannot be filtered later, so it may get its own `level_margin`.
    separates_rankings: bool
    prune_leaves: Callable[[SearchContext, list[Derivation]], list[Derivation]]
    select_relations: Callable[[SearchContext, Derivation, Neighborhood], list[RelationPath]]
    is_extensible: Callable[[SearchContext, Derivation], bool]


@dataclass(frozen=True)
class RankingConfig:
    join_extractors: tuple[Callable[[SearchContext, JoinCandidate], FeatureVector], ...]
    answer_extractors: tuple[Callable[[SearchContext, RootCandidate], FeatureVector], ...]
    # Takes the covered tokens. Also returns the uncovered ones.
    extract_coverage: Callable[[SearchContext, Derivation, int], tuple[FeatureVector, int]]
    rerank: Callable[[SearchContext, list[RootDerivation]], list[RootDerivation]]
    # Each caps the confidence of a derivation that answers a different question.
    vetoes: tuple[Callable[[SearchContext, RootDerivation], bool], ...]
    softmax_temperature: float
    # The features that the confidence model ignores.
    uncalibrated_features: frozenset[str]


@dataclass(frozen=True)
class SearchProfile:
    world: World
    link_question: QuestionLinker
    grammar: Grammar
    beam: BeamConfig
    ranking: RankingConfig
    max_path_length: int
    # Whether one relation holds the whole answer, so that an empty or partial result is meaningful.
    assumes_complete: bool
    # Whether a relation or attribute that the question does not name may be used after the first join.
    allows_floating: bool
    # Larger sets are not joined, and not measured.
    max_join_size: float
    max_set_size: float
    # In a list of names, each must have over this fraction of its namesakes' facts.
    min_coordinated_share: float


def merge_vectors(dense: DenseFeatures, vectors: Iterable[FeatureVector]) -> FeatureVector:
    """Update `dense` with the dense features of `vectors`, and concatenate their cross features."""
    crosses: list[CrossFeature] = []
    for vector in vectors:
        dense |= vector.dense
        crosses += vector.crosses
    return FeatureVector(dense, tuple(crosses))
