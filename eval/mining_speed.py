"""Times each miner against a plain way to get the same counts. Each function returns the seconds of its timed part.

python eval/mining_speed.py STORE CLUSTER_FILE...
"""

import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from pathlib import Path

import duckdb
import polars as pl

from oqa.kbs.shuffle import Workspace, workspace
from oqa.kbs.store import Store
from oqa.paraphrase.clusters import read_clusters
from oqa.paraphrase.counting import MAX_TEMPLATES_A_FILLER, count_template_pairs
from oqa.paraphrase.merging import QUESTIONS, merge_clusters
from oqa.paraphrase.mining import MAX_SLOT_WORDS, SIMILARITY
from oqa.paraphrase.slots import MAX_TEMPLATE_WORDS
from oqa.paraphrase.wording import FUNCTION_WORDS, QUESTION_WORDS, SLOT
from oqa.rewrite.mining import find_rewrites

MIN_SHARED = 3
MIN_COUNT = 2

Clock = Callable[[], float]

SELF_JOIN = f"""
SELECT a.rel, b.rel, false, count(*) FROM facts a JOIN facts b ON a.arg1 = b.arg1 AND a.arg2 = b.arg2 AND a.rel != b.rel
GROUP BY ALL HAVING count(*) >= {MIN_SHARED}
UNION ALL
SELECT a.rel, b.rel, true, count(*) FROM facts a JOIN facts b ON a.arg1 = b.arg2 AND a.arg2 = b.arg1
GROUP BY ALL HAVING count(*) >= {MIN_SHARED}
"""


def rewrites_peer(store_path: str | Path, clock: Clock = time.perf_counter) -> float:
    """A DuckDB self-join on the strings, which are put in a table in memory beforehand."""
    with Store(store_path).read() as cursor:
        triples = cursor.sql("SELECT arg1, rel, arg2 FROM triples").to_arrow_table()
    with duckdb.connect() as connection:
        connection.from_arrow(triples).create("facts")
        del triples
        start = clock()
        connection.sql(SELF_JOIN).to_arrow_table()
        return clock() - start


def rewrites_product(store_path: str | Path, clock: Clock = time.perf_counter) -> float:
    """From opening the store's file to scored rules. Like the peer, it saves nothing."""
    start = clock()
    with Store(store_path).read() as cursor:
        find_rewrites(cursor, min_shared=MIN_SHARED)
    return clock() - start


def templates_peer(files: Sequence[str | Path], clock: Clock = time.perf_counter) -> float:
    with workspace(None, None, None, progress=False) as space:
        clusters = merged_clusters(space, merge_clusters(read_clusters(files), space, SIMILARITY).partitions)
    start = clock()
    count_with_counter(clusters, MIN_COUNT)
    return clock() - start


def templates_product(files: Sequence[str | Path], clock: Clock = time.perf_counter) -> float:
    with workspace(None, None, None, progress=False) as space:
        partitions = merge_clusters(read_clusters(files), space, SIMILARITY).partitions
        start = clock()
        count_template_pairs(space, partitions, MIN_COUNT, MAX_SLOT_WORDS)
        return clock() - start


def merged_clusters(space: Workspace, partitions: int) -> list[list[str]]:
    parts = (space.read(QUESTIONS, partition) for partition in range(partitions))
    questions = pl.concat(part for part in parts if part is not None).unique()
    return questions.group_by("cluster").agg("question").collect()["question"].to_list()


def count_with_counter(clusters: Iterable[list[str]], min_count: int) -> set[tuple[str, str, int, int, int]]:
    """The rows of `count_template_pairs`, which the tests check against these."""
    pair_counts: Counter[tuple[str, str]] = Counter()
    template_counts: Counter[str] = Counter()
    first_fillers: dict[tuple[str, str], str] = {}
    varied = set()
    for cluster in clusters:
        pairs, templates = set(), set()
        for filler, filled in templates_by_filler(cluster).items():
            if 2 <= len(filled) <= MAX_TEMPLATES_A_FILLER:
                templates.update(filled)
                for pair in combinations(sorted(filled), 2):
                    pairs.add(pair)
                    if first_fillers.setdefault(pair, filler) != filler:
                        varied.add(pair)
        pair_counts.update(pairs)
        template_counts.update(templates)
    return {
        (*pair, count, template_counts[pair[0]], template_counts[pair[1]])
        for pair, count in pair_counts.items()
        if count >= min_count and (min_count == 1 or pair in varied)
    }


def templates_by_filler(cluster: list[str]) -> dict[str, list[str]]:
    templates = defaultdict(list)
    for words in map(str.split, cluster):
        for length in range(max(1, len(words) - MAX_TEMPLATE_WORDS), min(MAX_SLOT_WORDS, len(words) - 1) + 1):
            for start in range(len(words) - length + 1):
                filler = words[start : start + length]
                if filler[0] in FUNCTION_WORDS or filler[-1] in FUNCTION_WORDS or not QUESTION_WORDS.isdisjoint(filler):
                    continue
                templates[" ".join(filler)].append(" ".join([*words[:start], SLOT, *words[start + length :]]))
    return templates


def main(store_path: str, *files: str) -> None:
    for name, peer, product in (
        ("rewrites", rewrites_peer(store_path), rewrites_product(store_path)),
        ("templates", templates_peer(files), templates_product(files)),
    ):
        print(f"{name}: peer {peer:.2f} s, OQA {product:.2f} s, {peer / product:.1f} times as fast")


if __name__ == "__main__":
    main(*sys.argv[1:])
