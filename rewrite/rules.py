"""Looks up the other ways in which a knowledge base may word a relation."""

from pathlib import Path
from typing import NamedTuple, Self

from duckdb import DuckDBPyConnection

from oqa.kbs.rules import DEFAULT, REWRITES, USER, LineIndex, rules_in_use, shipped_index, stored_lines, vetoed_pairs

DEFAULTS_FOLDER = Path(__file__).parent / "data"
REWRITES_FILE = "rewrites.tsv"


class Rewrite(NamedTuple):
    """A fact `(x, rel2, y)`, or `(y, rel2, x)` if inverted, supports `(x, rel1, y)` with this confidence."""

    rel2: str
    inverted: bool
    confidence: float
    origin: str


class Rewrites:
    def __init__(self, shipped: LineIndex, stored: LineIndex, vetoes: frozenset[tuple[str, str]]) -> None:
        self._shipped, self._stored, self._vetoes = shipped, stored, vetoes

    @classmethod
    def load(cls, cursor: DuckDBPyConnection, defaults: Path | None = DEFAULTS_FOLDER) -> Self:
        """The store's rules and those in the `defaults` folder, less the store's vetoes."""
        rest = "inverted::TINYINT, confidence, origin"
        lines = stored_lines(cursor, f"rel1, rel2, {rest}", rules_in_use(cursor, REWRITES))
        lines += stored_lines(cursor, f"rel2, rel1, {rest}", f"FROM oqa.rewrites WHERE origin = '{USER}'")
        shipped = shipped_index(defaults / REWRITES_FILE) if defaults else LineIndex()
        return cls(shipped, LineIndex(lines), vetoed_pairs(cursor, REWRITES))

    def of(self, relation_key: str) -> list[Rewrite]:
        """Best first. Where several origins give one rule, the most confident stands."""
        rows = self._stored.rows(relation_key) + [[*row, DEFAULT] for row in self._shipped.rows(relation_key)]
        found = (
            Rewrite(rel2, inverted == "1", float(confidence), origin) for rel2, inverted, confidence, origin in rows
        )
        best: dict[tuple[str, bool], Rewrite] = {}
        for rewrite in sorted(found, key=lambda rewrite: (-rewrite.confidence, rewrite.origin != USER)):
            if (relation_key, rewrite.rel2) not in self._vetoes:
                best.setdefault((rewrite.rel2, rewrite.inverted), rewrite)
        return list(best.values())
