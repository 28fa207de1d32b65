"""The rows that need generated input: a store of 100 million triples, and growth at ten times the size."""

import shutil
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from speed import work
from speed.harness import Run, Side, compare, disk_bytes, figure, isolated, verdict
from speed.inputs import Bench

GROWTH = 10
# Sorting costs a little more than linear time.
GROWTH_ALLOWED = 1.3 * GROWTH
ANSWERS_KEPT = 0.95


def large_store(bench: Bench) -> None:
    with TemporaryDirectory(dir=bench.scratch) as folder:
        store, run = _load_surrounded(bench, Path(folder), bench.triples)
        facts = isolated(work.count_facts, store).value
        large, usual = f"OQA at {facts:,}", f"OQA at {bench.facts:,}"
        compare(
            "Load the large store",
            "µs a triple",
            Side(large, 1e6 * run.value / facts, run.peak_bytes),
            Side(usual, 1e6 * bench.our_load.value / bench.facts, bench.our_load.peak_bytes),
            within=2,
        )
        figure(Side("file", disk_bytes(store) / facts), "bytes a triple")
        verdict(f"{run.value:.0f} s, peak {run.peak_bytes / 1e9:.2f} GB; target under 8 GB", run.peak_bytes < 8e9)

        sides = []
        for name, path in ((large, store), (usual, bench.store)):
            asked = isolated(work.question_milliseconds, path, bench.few_questions)
            sides.append(Side(name, median(asked.value), asked.peak_bytes))
        compare("Warm question on the large store, median", "ms", *sides, within=2)
        _check_answers(bench, store)

        added, fresh = isolated(work.add_thousand, store), isolated(work.add_thousand, Path(folder) / "empty.duckdb")
        compare("Add 1,000 triples", "s", added.side(large), fresh.side("OQA on an empty store"), within=3)


def _check_answers(bench: Bench, store: Path) -> None:
    before, after = (isolated(work.first_answers, path, bench.questions).value for path in (bench.store, store))
    answered = [row for row in zip(bench.questions, before, after, strict=True) if row[1]]
    changed = [row for row in answered if row[1] != row[2]]
    print("Real questions on the large store")
    for question, was, now in changed[:5]:
        print(f"  {question!r}: {was!r} became {now!r}")
    kept = len(answered) - len(changed)
    verdict(
        f"{kept} of {len(answered)} keep their first answer; target {ANSWERS_KEPT:.0%}",
        bool(answered) and kept >= ANSWERS_KEPT * len(answered),
    )


def growth(bench: Bench) -> None:
    with TemporaryDirectory(dir=bench.scratch) as name:
        folder = Path(name)
        large, run = _load_surrounded(bench, folder, GROWTH * bench.facts)
        _compare_growth("Load", run, bench.our_load)
        usual = Path(shutil.copy(bench.store, folder))
        limit = bench.memory_limit
        _compare_growth("Mine rewrites", *(isolated(work.mine_rewrites, store, limit) for store in (large, usual)))
        more = isolated(
            work.call, "speed.generate", "write_clusters", bench.clusters, folder / "clusters", GROWTH
        ).value
        runs = (isolated(work.mine_paraphrases, usual, paths, limit) for paths in (more, bench.clusters))
        _compare_growth("Mine paraphrases", *runs)


def _compare_growth(title: str, large: Run, usual: Run) -> None:
    sides = large.side(f"{GROWTH} times the input"), usual.side("the usual input")
    compare(f"{title}: growth", "s", *sides, within=GROWTH_ALLOWED)
    memory = large.peak_bytes / usual.peak_bytes
    verdict(f"{memory:.2f}× the memory; target within {GROWTH}×", memory <= GROWTH)


def _load_surrounded(bench: Bench, folder: Path, triples: int) -> tuple[Path, Run]:
    generated, store = folder / "generated", folder / "large.duckdb"
    isolated(work.call, "speed.generate", "write_triples", bench.store, generated, triples - bench.facts)
    run = isolated(work.load, store, [bench.kb, generated], bench.memory_limit)
    shutil.rmtree(generated)
    return store, run
