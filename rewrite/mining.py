"""Turns shared argument pairs into rewrites with a directional confidence."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
from duckdb import DuckDBPyConnection

from oqa.kbs.connections import READER_MEMORY, memory_bytes
from oqa.kbs.errors import OqaError
from oqa.kbs.rule_tables import no_rules, replace_mined
from oqa.kbs.rules import MINED, REWRITES, MiningReport
from oqa.kbs.shuffle import workspace
from oqa.kbs.store import Store
from oqa.rewrite.counting import SharedPairs, count_shared_pairs

MIN_CONFIDENCE = 0.01
MAX_RELATIONS = 100

# Pairs assumed to disagree, so that 2 of 2 is weaker than 200 of 250.
SMOOTHING = 10
# Of the shared pairs, those put down to chance.
DISCOUNT = 0.75
# Whether rel2 implies rel1 matters more than whether rel1 implies rel2.
SUPPORT_WEIGHT = 0.55


def mine_rewrites(
    store: Store,
    *,
    min_shared: int | None = None,
    min_confidence: float = MIN_CONFIDENCE,
    max_relations: int = MAX_RELATIONS,
    memory_limit: str | None = None,
    scheduler: str | None = None,
    work_dir: str | Path | None = None,
    progress: bool = False,
) -> MiningReport:
    """Replaces the store's mined rewrites, and keeps all others."""
    with store.read() as cursor, _small_cache(cursor, memory_limit):
        facts = _fact_count(cursor)
        min_shared = default_min_shared(facts) if min_shared is None else min_shared
        rules = find_rewrites(
            cursor,
            min_shared=min_shared,
            min_confidence=min_confidence,
            max_relations=max_relations,
            memory_limit=memory_limit,
            scheduler=scheduler,
            work_dir=work_dir,
            progress=progress,
        )
    with store.write(memory_limit) as connection:
        replace_mined(connection, REWRITES, rules)
    return MiningReport(REWRITES.name, rules.height, f"{facts:,} facts, each with {min_shared} or more shared pairs")


def find_rewrites(
    cursor: DuckDBPyConnection,
    *,
    min_shared: int,
    min_confidence: float = MIN_CONFIDENCE,
    max_relations: int = MAX_RELATIONS,
    memory_limit: str | None = None,
    scheduler: str | None = None,
    work_dir: str | Path | None = None,
    progress: bool = False,
) -> pl.DataFrame:
    """Rows for `oqa.rewrites`."""
    if min_shared < 1 or max_relations < 2 or not 0 <= min_confidence <= 1:
        raise OqaError("give --min-shared 1 or more, --max-relations 2 or more, and --min-confidence from 0 to 1")
    with workspace(memory_limit, scheduler, work_dir, progress) as space:
        counts = count_shared_pairs(cursor, _fact_count(cursor), space, min_shared, max_relations)
    if counts is None:
        return no_rules(REWRITES)
    return _scored(counts).filter(pl.col("confidence") >= min_confidence).sort(REWRITES.key)


def default_min_shared(facts: int) -> int:
    """Chance overlaps grow with the store: 2 pairs for a small one, 3 at 4 million facts, 10 at a billion."""
    return max(2, round(float(facts**0.25) / 17))


def confidence(shared: pl.Expr, pairs1: pl.Expr, pairs2: pl.Expr) -> pl.Expr:
    """A weighted geometric mean of P(rel1 | rel2), which sinks a vague rel2, and P(rel2 | rel1), a rare one."""
    support, reach = ((shared - DISCOUNT) / (pairs + SMOOTHING) for pairs in (pairs2, pairs1))
    return (support.pow(SUPPORT_WEIGHT) * reach.pow(1 - SUPPORT_WEIGHT)).round(4)


@contextmanager
def _small_cache(cursor: DuckDBPyConnection, memory_limit: str | None) -> Iterator[None]:
    """Else DuckDB would keep every block of a scan that reads each only once."""
    if not memory_limit:
        yield
        return
    cursor.execute(f"SET memory_limit = '{memory_bytes(memory_limit) // 4}B'")
    try:
        yield
    finally:
        cursor.execute(f"SET memory_limit = '{READER_MEMORY}'")


def _fact_count(cursor: DuckDBPyConnection) -> int:
    return int(cursor.execute("SELECT coalesce(sum(facts), 0) FROM oqa.parts").fetchall()[0][0])


def _scored(counts: SharedPairs) -> pl.DataFrame:
    # A pair counts against a rule only if the other relation's source knows it: most pairs are in one source alone.
    def of(side: str, column: str) -> pl.Expr:
        return pl.lit(counts.relations[column]).gather(pl.col(side))

    return (
        counts.shared.filter(of("rel1", "negated") == of("rel2", "negated"))
        .with_columns(home1=of("rel1", "home"), home2=of("rel2", "home"))
        .join(counts.known.rename({"rel": "rel1", "home": "home2", "pairs": "pairs1"}), on=["rel1", "home2"])
        .join(counts.known.rename({"rel": "rel2", "home": "home1", "pairs": "pairs2"}), on=["rel2", "home1"])
        .select(
            rel1=of("rel1", "key"),
            rel2=of("rel2", "key"),
            inverted="inverted",
            shared="shared",
            confidence=confidence(pl.col("shared"), pl.col("pairs1"), pl.col("pairs2")),
            origin=pl.lit(MINED),
        )
    )
