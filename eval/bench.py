"""OQA and its peers side by side, from the same files, each in a process of its own."""

import argparse
import os
import platform
import sys
from pathlib import Path
from statistics import quantiles
from tempfile import TemporaryDirectory

from speed import scale, tables, work
from speed.features import features
from speed.harness import OQA, Side, compare, disk_bytes, in_turn, isolated, middles, pooled
from speed.inputs import Bench

SEARCH_PEER = "tantivy with the encoder"


def load(bench: Bench) -> None:
    runs = {"OQA": bench.our_load, "tantivy": bench.tantivy_load, "pyoxigraph": bench.oxigraph_load}
    ours, *peers = (run.side(name) for name, run in runs.items())
    peers.sort(key=lambda side: side.amount)
    rates = ", ".join(f"{side.name} {bench.facts / side.amount:,.0f}" for side in (ours, *peers))
    compare(f"Load {bench.facts:,} triples (a second: {rates})", "s", ours, *peers, faster=2)


def size(bench: Bench) -> None:
    paths = {"OQA": bench.store, "pyoxigraph": bench.oxigraph, "tantivy": bench.tantivy}
    sides = (Side(name, disk_bytes(path) / bench.facts) for name, path in paths.items())
    compare("Store size", "bytes a triple", *sides, faster=2)


def question(bench: Bench) -> None:
    paths = {"OQA": bench.store, SEARCH_PEER: bench.tantivy}
    runs = in_turn(3, {name: (work.question_milliseconds, path, bench.few_questions) for name, path in paths.items()})
    ours, peer = middles(runs)
    compare("Warm question, median", "ms", ours, peer, faster=2)
    tail = quantiles(pooled(runs["OQA"]), n=20)[-1]
    compare("Slow questions", "ms", Side("our p95", tail), Side("our median", ours.amount), within=4)


def batch(bench: Bench) -> None:
    paths = {"OQA": bench.store, SEARCH_PEER: bench.tantivy}
    sides = (isolated(work.batch_seconds, path, bench.questions).side(name) for name, path in paths.items())
    compare(f"Batch of {bench.batch_size:,} different questions", "s", *sides, faster=5)


def shell(bench: Bench) -> None:
    asks = [[OQA, "ask", "--db", bench.store, text] for text in bench.questions[:10]]
    imports = [[sys.executable, "-c", "import duckdb, numpy, onnxruntime"]] * len(asks)
    commands = {"oqa ask": asks, "importing duckdb, numpy and onnxruntime": imports}
    runs = in_turn(3, {name: (work.commands_seconds, lines) for name, lines in commands.items()})
    compare("From the shell, median", "s", *middles(runs), within=3)


def rewrites(bench: Bench) -> None:
    timers = {"OQA": "rewrites_product", "a DuckDB self-join": "rewrites_peer"}
    runs = in_turn(5, {name: (work.call, "mining_speed", timer, bench.store) for name, timer in timers.items()})
    compare("Mine rewrites, median", "s", *middles(runs), faster=2)


def templates(bench: Bench) -> None:
    timers = {"OQA": "templates_product", "collections.Counter": "templates_peer"}
    sides = (isolated(work.call, "mining_speed", timer, bench.clusters).side(name) for name, timer in timers.items())
    compare("Count templates, after merging duplicates", "s", *sides, faster=5)


ROWS = {row.__name__: row for row in (load, size, question, batch, shell, rewrites, templates, features)}
ROWS["table"] = tables.compare_table
LONG_ROWS = {"large": scale.large_store, "growth": scale.growth, "table-growth": tables.compare_table_growth}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder with kb/, questions/ and paraphrases/")
    parser.add_argument(
        "--only", nargs="+", choices=[*ROWS, *LONG_ROWS], default=list(ROWS), help="default: all but the long ones"
    )
    parser.add_argument("--triples", type=int, default=100_000_000, help="the size of the large store")
    parser.add_argument("--batch-size", type=int, default=1000)
    parser.add_argument("--memory-limit", help="for loading and mining, such as 4GB")
    parser.add_argument("--scratch", type=Path, help="where to put the stores, which are deleted afterwards")
    given = parser.parse_args()
    if not (given.data / "kb").is_dir():
        parser.error(f"{given.data} holds no kb/ folder; name the data folder with DATA= or --data")
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    with TemporaryDirectory(prefix="oqa-bench-", dir=given.scratch) as scratch:
        bench = Bench(given.data, Path(scratch), given.batch_size, given.triples, given.memory_limit)
        for name in given.only:
            (ROWS | LONG_ROWS)[name](bench)


if __name__ == "__main__":
    main()
