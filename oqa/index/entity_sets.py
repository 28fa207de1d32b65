"""Sets of entities and of edges, as arrays."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from oqa.index.arrays import Array, Rows, find_run_starts, is_in_sorted
from oqa.index.relations import RelationPath
from oqa.kbs.schema import VALUE_KINDS, Kind


@dataclass(frozen=True, eq=False)
class EntitySet:
    """Distinct entities, sorted by id. `support` is the total weight of the facts that lead to each."""

    ids: Array
    terms: Array
    kinds: Array
    values: Array
    support: Array

    @classmethod
    def from_ids(cls, ids: Array, terms: Array, kind: Kind = Kind.THING, value: float = np.nan) -> EntitySet:
        size = len(ids)
        return cls(ids.astype(np.int32), terms, np.full(size, int(kind)), np.full(size, value), np.ones(size))

    @classmethod
    def concatenate(cls, sets: list[EntitySet]) -> EntitySet:
        """The result is neither distinct nor sorted."""
        return cls(*(np.concatenate([getattr(entities, field.name) for entities in sets]) for field in fields(cls)))

    def __len__(self) -> int:
        return len(self.ids)

    def select(self, selector: Array) -> EntitySet:
        return EntitySet(
            self.ids[selector],
            self.terms[selector],
            self.kinds[selector],
            self.values[selector],
            self.support[selector],
        )

    def sample(self, size: int) -> EntitySet:
        """Return a deterministic, evenly spaced sample of at least `size` entities."""
        return self if len(self) <= size else self.select(np.arange(0, len(self), len(self) // size))

    def is_in(self, other: EntitySet) -> Array:
        return is_in_sorted(self.ids, other.ids)

    def count_shared(self, other: EntitySet) -> int:
        smaller, larger = sorted((self, other), key=len)
        return int(smaller.is_in(larger).sum())

    def union(self, other: EntitySet) -> EntitySet:
        combined = EntitySet.concatenate([self, other])
        return combined.select(np.unique(combined.ids, return_index=True)[1])

    @cached_property
    def fingerprint(self) -> bytes:
        return self.ids.tobytes()

    @cached_property
    def kind(self) -> Kind:
        """The most frequent kind."""
        return Kind(int(self.kinds[0] if len(self) == 1 else np.bincount(self.kinds, minlength=1).argmax()))

    @cached_property
    def measure_kind(self) -> Kind:
        """Like `kind`, but numbers that are mixed with dates count as years."""
        return Kind.DATE if self.kind == Kind.NUMBER and (self.kinds == int(Kind.DATE)).any() else self.kind

    @property
    def are_values(self) -> bool:
        return self.kind in VALUE_KINDS

    @cached_property
    def are_in_year_range(self) -> bool:
        numbers = self.values[self.kinds == int(Kind.NUMBER)]
        return bool(((numbers >= 1000) & (numbers <= 2100) & (numbers % 1 == 0)).all())


class EdgeSet:
    """The edges of one relation from a set of entities, sorted by target."""

    def __init__(self, rows: Rows, start: int = 0, end: int | None = None) -> None:
        self._rows, self._range = rows, slice(start, end)

    def __getitem__(self, column: str) -> Array:
        return self._rows[column][self._range]

    @property
    def kind(self) -> int:
        """The kind of the first target, as a cheap estimate for all."""
        return int(self._rows["kind"][self._range.start])

    @property
    def size(self) -> int:
        return len(self["other"])

    @cached_property
    def targets(self) -> EntitySet:
        ids = self["other"]
        targets = EntitySet(ids, self["other_term"], self["kind"], self["value"], self["weight"])
        if len(ids) == 1 or len(starts := find_run_starts(ids)) == len(ids):
            return targets
        support = np.add.reduceat(targets.support, starts)
        return EntitySet(ids[starts], targets.terms[starts], targets.kinds[starts], targets.values[starts], support)

    @cached_property
    def pairs(self) -> tuple[Array, Array, Array]:
        """The source id, target id and target value of each distinct edge."""
        return self["node"][self._is_new_pair], self["other"][self._is_new_pair], self["value"][self._is_new_pair]

    @property
    def multiplicities(self) -> Array:
        """For each of `pairs`, the number of times that the source's list contains the target."""
        multiplicities: Array = self["multiplicity"][self._is_new_pair]
        return multiplicities

    @cached_property
    def _is_new_pair(self) -> Array:
        sources, targets = self["node"], self["other"]
        return np.concatenate([[True], (targets[1:] != targets[:-1]) | (sources[1:] != sources[:-1])])


Neighborhood = dict[RelationPath, EdgeSet]
