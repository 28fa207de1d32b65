"""What templates and rewrites share: their origins, their tables, and the index that questions look them up in."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from duckdb import DuckDBPyConnection

MINED, IMPORTED, USER, VETO = "mined", "imported", "user", "veto"
ORIGINS = (MINED, IMPORTED, USER, VETO)
# The origin of a rule that ships with the package. No store holds it.
DEFAULT = "default"

# Keeps start-up short when millions of rules were mined or imported. The weakest are left out.
MOST_RULES_IN_USE = 250_000


@dataclass(frozen=True)
class RuleTable:
    name: str
    sides: tuple[str, str]
    # The columns that tell one rule from another.
    key: tuple[str, ...]
    strength: str
    columns: dict[str, str]


TEMPLATES = RuleTable(
    "templates",
    sides=("template1", "template2"),
    key=("template1", "template2"),
    strength="score",
    columns={
        "template1": "VARCHAR",
        "template2": "VARCHAR",
        "count": "BIGINT",
        "pmi": "DOUBLE",
        "score": "DOUBLE",
        "origin": "VARCHAR",
    },
)
REWRITES = RuleTable(
    "rewrites",
    sides=("rel1", "rel2"),
    key=("rel1", "rel2", "inverted"),
    strength="confidence",
    columns={
        "rel1": "VARCHAR",
        "rel2": "VARCHAR",
        "inverted": "BOOLEAN",
        "shared": "BIGINT",
        "confidence": "DOUBLE",
        "origin": "VARCHAR",
    },
)


@dataclass(frozen=True)
class MiningReport:
    table: str
    rules: int
    evidence: str

    def __str__(self) -> str:
        return f"mined {self.rules:,} rule{'s' * (self.rules != 1)} into oqa.{self.table} from {self.evidence}"


class LineIndex:
    """Tab-separated lines, found by their first field. Only the lines asked for are ever parsed."""

    def __init__(self, lines: Iterable[str] = ()) -> None:
        self._lines = sorted(lines)

    def rows(self, key: str) -> list[list[str]]:
        """The other fields of each line that starts with this one."""
        start = bisect_left(self._lines, key + "\t")
        end = bisect_left(self._lines, key + "\n", start)
        return [line.split("\t")[1:] for line in self._lines[start:end]]


@cache
def shipped_index(path: Path) -> LineIndex:
    return LineIndex(path.read_text(encoding="utf-8").splitlines())


def write_index(path: Path, rows: Iterable[tuple[object, ...]]) -> None:
    """Writes a file for `shipped_index`, sorted so that loading need not move a line."""
    lines = ("\t".join(f"{field:.3g}" if isinstance(field, float) else str(field) for field in row) for row in rows)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in sorted(lines)), encoding="utf-8", newline="\n")


def stored_lines(cursor: DuckDBPyConnection, fields: str, rows: str) -> list[str]:
    # One long string crosses into Python far faster than many rows.
    [(text,)] = cursor.execute(f"SELECT string_agg(concat_ws(chr(9), {fields}), chr(10)) FROM ({rows})").fetchall()
    return text.split("\n") if text else []


def rules_in_use(cursor: DuckDBPyConnection, table: RuleTable) -> str:
    """SQL for the rows that questions may use."""
    rows = f"FROM oqa.{table.name} WHERE origin != '{VETO}'"
    [(count,)] = cursor.execute(f"SELECT count(*) FROM oqa.{table.name}").fetchall()
    if count <= MOST_RULES_IN_USE:
        return rows
    return f"{rows} ORDER BY origin = '{USER}' DESC, {table.strength} DESC, {table.sides[0]} LIMIT {MOST_RULES_IN_USE}"


def vetoed_pairs(cursor: DuckDBPyConnection, table: RuleTable) -> frozenset[tuple[str, str]]:
    """A veto holds both ways."""
    pairs = cursor.execute(f"SELECT {', '.join(table.sides)} FROM oqa.{table.name} WHERE origin = '{VETO}'").fetchall()
    return frozenset(pair for first, second in pairs for pair in ((first, second), (second, first)))
