"""Builds the rewrites that ship with the package."""

from pathlib import Path

import polars as pl

from oqa.kbs.decency import is_decent
from oqa.kbs.rules import write_index
from oqa.kbs.store import Store
from oqa.rewrite.mining import find_rewrites
from oqa.rewrite.rules import REWRITES_FILE

MIN_SHARED = 2
MOST_A_RELATION = 20
# A longer relation is a piece of someone's sentence, and no question is worded like it.
MOST_WORDS = 6


def write_default_rewrites(folder: Path, store: Store) -> int:
    """Mines the store without changing it. Returns how many rules it wrote."""
    with store.read() as cursor:
        rules = find_rewrites(cursor, min_shared=MIN_SHARED)
    best = (
        rules.filter(is_decent("rel1", "rel2"), pl.col("rel1").str.count_matches(" ") < MOST_WORDS)
        .sort("confidence", "rel2", "inverted", descending=[True, False, False])
        .group_by("rel1")
        .head(MOST_A_RELATION)
        .select("rel1", "rel2", pl.col("inverted").cast(pl.Int8), "confidence")
    )
    write_index(folder / REWRITES_FILE, best.iter_rows())
    return best.height
