"""Merges clusters that hold nearly the same questions, so that a repeat is not taken for new evidence."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from datasketch import MinHash, MinHashLSH
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from oqa.kbs.shuffle import Workspace, stacked
from oqa.paraphrase.clusters import in_template_words

QUESTIONS = "questions"

_PERMUTATIONS = 64
# A false candidate is cheap, since each is checked exactly.
_ERROR_WEIGHTS = (0.1, 0.9)
_BYTES_PER_QUESTION = 4000
_BYTES_OF_BUCKETS_PER_QUESTION = 800
_MOST_QUESTIONS_A_CHUNK = 150_000


@dataclass(frozen=True)
class MergedClusters:
    """Rows of (cluster, question) lie in the workspace under `QUESTIONS`, each cluster in one partition."""

    partitions: int
    read: int
    left: int


def merge_clusters(clusters: Iterable[list[str]], space: Workspace, similarity: float) -> MergedClusters:
    firsts: list[int] = []
    read = questions = 0
    for chunk in _chunks(clusters, min(_MOST_QUESTIONS_A_CHUNK, space.rows_that_fit(_BYTES_PER_QUESTION))):
        rows = pl.DataFrame({"question": chunk}).with_row_index("cluster", read).explode("question")
        space.write("read", len(firsts), 0, rows)
        firsts.append(read)
        read, questions = read + len(chunk), questions + rows.height
    chunks, partitions = len(firsts), space.partition_count(questions, _BYTES_OF_BUCKETS_PER_QUESTION)
    lsh = MinHashLSH(min(similarity, 0.95), _PERMUTATIONS, _ERROR_WEIGHTS)
    space.run(partial(_sketch, space, partitions, lsh.b, lsh.r), chunks, "reading questions")
    links = stacked(space.run(partial(_link, space, similarity), partitions, "finding duplicates"))
    repeats = 0
    if links is not None:
        roots = _roots(links)
        repeats = roots.height
        space.write("roots", 0, 0, roots)
    space.run(partial(_regroup, space, firsts), chunks, "merging duplicates")
    return MergedClusters(chunks, read, read - repeats)


def _chunks(clusters: Iterable[list[str]], most_questions: int) -> Iterator[list[list[str]]]:
    chunk: list[list[str]] = []
    questions = 0
    for cluster in clusters:
        chunk.append(cluster)
        questions += len(cluster)
        if questions >= most_questions:
            yield chunk
            chunk, questions = [], 0
    if chunk:
        yield chunk


def _sketch(space: Workspace, partitions: int, bands: int, band_size: int, chunk: int) -> None:
    read = space.read("read", chunk)
    if read is None or (questions := in_template_words(read.collect())).is_empty():
        return
    space.write("normal", chunk, 0, questions)
    clusters = questions.group_by("cluster").agg(members=pl.col("question").hash())
    sizes = clusters["members"].list.len().to_numpy().astype(np.int64)
    members, starts = clusters["members"].explode().to_numpy(), np.cumsum(sizes) - sizes
    # datasketch's permutations, applied to all clusters at once: its own objects take one cluster at a time.
    permutations = MinHash(bands * band_size, scheme="affine64").permutations.T.reshape(bands, band_size, 2)
    buckets = []
    for band in permutations:
        minima = pl.DataFrame([np.minimum.reduceat(members * scale + shift, starts) for scale, shift in band])
        buckets.append(clusters.with_columns(bucket=minima.hash_rows()))
    space.scatter("buckets", partitions, chunk, pl.concat(buckets), "bucket")


def _link(space: Workspace, similarity: float, partition: int) -> pl.DataFrame | None:
    """Compares each cluster with the first and the previous one in its bucket, so a crowded bucket stays linear."""
    buckets = space.read("buckets", partition)
    if buckets is None:
        return None
    crowded = buckets.filter(pl.col("bucket").is_duplicated()).sort("bucket", "cluster").collect()
    row = pl.int_range(pl.len())
    opens = pl.col("bucket").is_first_distinct()
    mates = (pl.when(opens).then(row).forward_fill(), row - 1 + opens)
    candidates = pl.concat(
        crowded.select("cluster", "members", pl.col("cluster", "members").gather(mate).name.suffix("2"))
        for mate in mates
    ).filter(pl.col("cluster") != pl.col("cluster2"))
    members = pl.col("members").list
    jaccard = members.set_intersection("members2").list.len() / members.set_union("members2").list.len()
    return candidates.unique(["cluster", "cluster2"]).filter(jaccard >= similarity).select("cluster", "cluster2")


def _roots(links: pl.DataFrame) -> pl.DataFrame:
    """Each cluster that is linked to an earlier one, with the earliest of its component."""
    clusters, ends = np.unique(links.to_numpy().T.ravel(), return_inverse=True)
    graph = coo_array((np.ones(links.height, bool), tuple(ends.reshape(2, -1))), shape=(len(clusters),) * 2)
    components = pl.DataFrame({"cluster": clusters, "component": connected_components(graph, directed=False)[1]})
    roots = components.select("cluster", root=pl.col("cluster").min().over("component"))
    return roots.filter(pl.col("cluster") != pl.col("root"))


def _regroup(space: Workspace, firsts: list[int], chunk: int) -> None:
    """A repeat moves to the chunk of its earliest copy. All other clusters stay where they are."""
    questions, roots = space.read("normal", chunk), space.read("roots", 0)
    if questions is None:
        return
    if roots is not None:
        joined = questions.join(roots, on="cluster", how="left")
        questions = joined.select("question", cluster=pl.coalesce("root", "cluster"))
    rows = questions.unique().collect()
    homes = np.searchsorted(firsts, rows["cluster"].to_numpy(), side="right") - 1
    space.send(QUESTIONS, chunk, rows, pl.lit(pl.Series(homes)))
