"""Partial and complete derivations."""

from dataclasses import dataclass
from typing import Any

from oqa.index.arrays import Array
from oqa.index.entity_sets import EdgeSet, EntitySet
from oqa.index.relations import RelationPath
from oqa.language.tokens import get_first_index, get_last_index
from oqa.linking.mentions import EntityMention
from oqa.linking.set_expressions import EntityLiteral, SetExpression, build_logical_form
from oqa.logic.model import Function, LogicalForm
from oqa.weights import FeatureVector

NO_FEATURES = FeatureVector({})


@dataclass(frozen=True, eq=False)
class Derivation:
    """A set expression with its denotation, and the tokens that it covers.

    If no entity qualifies, `is_empty` is set and `denotation` holds similar entities, so that later rules still apply.
    """

    expression: SetExpression
    denotation: EntitySet
    covered_tokens: int
    score: float
    # One vector for each applied rule.
    features: tuple[FeatureVector, ...]
    # The tokens that describe this set, and not an intermediate one.
    head_tokens: int = 0
    topic: EntityMention | None = None
    is_empty: bool = False
    path: tuple[RelationPath, ...] = ()
    # The relations and type words that an uncovered token may repeat without penalty.
    repeatable_terms: tuple[RelationPath | str, ...] = ()
    # The last join: its edges, its alignment score, and features that count only while it is the last.
    edges: EdgeSet | None = None
    alignment_score: float = 0.0
    last_join_features: FeatureVector = NO_FEATURES
    last_join_score: float = 0.0
    # The number of consecutive final joins that cover no token.
    floating_count: int = 0
    is_temporal: bool = False
    is_typed: bool = False
    is_ranked: bool = False
    # Whether this set or an intermediate one is ranked.
    has_ranking: bool = False
    is_boolean: bool = False
    uses_external: bool = False
    # The relation whose subjects it starts from, if it starts from no name or type.
    implicit_relation: RelationPath | None = None
    notes: tuple[str, ...] = ()

    def replace(self, **changes: Any) -> Derivation:
        """`dataclasses.replace`, several times faster because it bypasses `__init__`."""
        assert changes.keys() <= self.__dict__.keys(), changes
        copy = object.__new__(Derivation)
        copy.__dict__.update(self.__dict__, **changes)
        return copy

    def restrict(self, is_kept: Array) -> Derivation:
        if is_kept.any():
            return self.replace(denotation=self.denotation.select(is_kept))
        return self.replace(is_empty=True)

    def merge_operand(self, operand: Derivation) -> Derivation:
        """Add the coverage, score and features of the second operand of a binary rule."""
        return self.replace(
            covered_tokens=self.covered_tokens | operand.covered_tokens,
            score=self.score + operand.score,
            features=self.features + operand.features,
            repeatable_terms=self.repeatable_terms + operand.repeatable_terms,
            uses_external=self.uses_external or operand.uses_external,
            notes=self.notes + operand.notes,
        )

    @property
    def total_score(self) -> float:
        return self.score + self.last_join_score

    @property
    def covered_range(self) -> tuple[int, int]:
        mask = self.covered_tokens
        return (get_first_index(mask), get_last_index(mask) + 1) if mask else (0, 0)

    @property
    def topic_tokens(self) -> int:
        return self.topic.mask if self.topic else 0

    @property
    def last_label(self) -> str:
        return self.path[-1].label if self.path else ""

    @property
    def is_literal(self) -> bool:
        return isinstance(self.expression, EntityLiteral)

    @property
    def can_use_external(self) -> bool:
        """Only after a step in the closed-world sources: any other derivation is left to the open-world search."""
        return bool(self.covered_tokens) and not (self.is_literal or self.is_empty or self.floating_count)

    def is_reversed_by(self, relation: RelationPath) -> bool:
        return bool(self.path) and relation.steps == self.path[-1].reversed_steps

    @property
    def state_key(self) -> tuple[object, ...]:
        """Derivations with equal keys have the same extensions, so the beam keeps only the best."""
        flags = self.is_empty, self.is_ranked, self.is_boolean
        return self.covered_tokens, self.head_tokens, self.denotation.fingerprint, flags, self.path[-1:]


@dataclass(frozen=True, slots=True, eq=False)
class RootDerivation:
    """A derivation of the whole question. `value` is the result of the aggregate `function`."""

    child: Derivation
    score: float
    root_features: FeatureVector
    uncovered_tokens: int
    function: Function | None = None
    value: float | None = None

    @property
    def features(self) -> tuple[FeatureVector, ...]:
        return (*self.child.features, self.child.last_join_features, self.root_features)

    def has_feature(self, name: str) -> bool:
        return any(vector.dense.get(name) for vector in self.features)

    def build_form(self) -> LogicalForm:
        return build_logical_form(self.child.expression, self.function, self.child.is_boolean)

    @property
    def is_entity_list(self) -> bool:
        return not (self.function or self.child.is_empty or self.child.is_boolean)

    @property
    def result_key(self) -> object:
        """Equal for derivations that give the same answers."""
        child = self.child
        if child.is_boolean:
            return "whether", child.is_empty
        return self.value if self.function else None if child.is_empty else child.denotation.fingerprint
