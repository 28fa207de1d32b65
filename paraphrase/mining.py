"""Mines pairs of question templates from clusters of paraphrases."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from oqa.kbs.errors import OqaError
from oqa.kbs.rule_tables import no_rules, replace_mined
from oqa.kbs.rules import MINED, TEMPLATES, MiningReport
from oqa.kbs.shuffle import Workspace, workspace
from oqa.kbs.store import Store
from oqa.paraphrase.clusters import list_cluster_files, read_clusters
from oqa.paraphrase.counting import count_template_pairs
from oqa.paraphrase.merging import MergedClusters, merge_clusters
from oqa.paraphrase.substitutes import refresh_substitutes

MAX_SLOT_WORDS = 5
SIMILARITY = 0.8

# Clusters assumed to disagree, so that 2 of 2 is weaker than 20 of 25.
SMOOTHING = 5


def mine_paraphrases(
    store: Store,
    paths: Iterable[str | Path],
    *,
    min_count: int | None = None,
    max_slot_words: int = MAX_SLOT_WORDS,
    similarity: float = SIMILARITY,
    memory_limit: str | None = None,
    scheduler: str | None = None,
    work_dir: str | Path | None = None,
    progress: bool = False,
) -> MiningReport:
    """Replaces the store's mined templates, and keeps all others."""
    if (min_count is not None and min_count < 1) or not 1 <= max_slot_words <= 20 or not 0 < similarity <= 1:
        raise OqaError("give --min-count 1 or more, --max-slot-words 1 to 20, and --similarity above 0 and up to 1")
    files = list_cluster_files(paths)
    with workspace(memory_limit, scheduler, work_dir, progress) as space:
        clusters = merge_clusters(read_clusters(files), space, similarity)
        min_count = min_count or default_min_count(clusters.left)
        rules = find_templates(space, clusters, min_count, max_slot_words)
    with store.with_inputs(files).write(memory_limit) as connection:
        replace_mined(connection, TEMPLATES, rules)
        refresh_substitutes(connection)
    evidence = f"{clusters.read:,} clusters ({clusters.left:,} after merging), each seen in {min_count} or more"
    return MiningReport(TEMPLATES.name, rules.height, evidence)


def find_templates(
    space: Workspace, clusters: MergedClusters, min_count: int, max_slot_words: int = MAX_SLOT_WORDS
) -> pl.DataFrame:
    """Rows for `oqa.templates`, one for each pair."""
    pairs = count_template_pairs(space, clusters.partitions, min_count, max_slot_words)
    return no_rules(TEMPLATES) if pairs is None else scored_pairs(pairs, clusters.left)


def default_min_count(clusters: int) -> int:
    """1 for a list short enough to have been written with care, 2 at 250,000 clusters, 5 at 20 million."""
    return 1 if clusters < 1000 else max(2, round(float(clusters**0.25) / 13))


def score(both: pl.Expr, first: pl.Expr, second: pl.Expr) -> pl.Expr:
    """A smoothed cosine. Unlike PMI, it does not favour rare templates."""
    return (both / (first.sqrt() * second.sqrt() + SMOOTHING)).round(4)


def scored_pairs(pairs: pl.DataFrame, total: int) -> pl.DataFrame:
    both, first, second = (pl.col(name).cast(pl.Float64) for name in ("count", "count1", "count2"))
    return pairs.select(
        *TEMPLATES.sides,
        pl.col("count").cast(pl.Int64),
        pmi=(both * total / (first * second)).log().round(4),
        score=score(both, first, second),
        origin=pl.lit(MINED),
    ).sort(TEMPLATES.key)
