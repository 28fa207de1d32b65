"""Word meanings that training has learned for one store."""

from dataclasses import dataclass

from oqa.logic.model import Operator


@dataclass(frozen=True)
class Threshold:
    """A word that denotes a bound, such as `major` for a population over 150,000."""

    word: str
    attribute: str
    operator: Operator
    value: str


@dataclass(frozen=True)
class LearnedLexicon:
    """`alignments` pairs a stem with the label of a relation whose correct derivations left that stem uncovered."""

    thresholds: tuple[Threshold, ...] = ()
    alignments: frozenset[tuple[str, str]] = frozenset()
