import itertools
import socket
import subprocess
import sys
from functools import partial

import pytest

from oqa.kbs import partitions
from oqa.kbs.errors import OqaError
from oqa.kbs.partitions import map_partitions, stream_partitions
from oqa.kbs.permissions import replace_atomically
from oqa.paraphrase.mining import mine_paraphrases
from oqa.rewrite.mining import mine_rewrites


@pytest.mark.parametrize("processes", [False, True])
def test_outcomes_keep_their_order(processes):
    assert map_partitions(abs, range(-30, 0), workers=2, processes=processes) == list(range(30, 0, -1))


def test_workers_end_when_their_parent_is_killed():
    script = """
import os, signal, time
from oqa.kbs.partitions import stream_partitions
for _ in stream_partitions(time.sleep, [0, 90, 90], workers=2, processes=True):
    os.kill(os.getpid(), signal.SIGKILL)
"""
    # The workers share the parent's output, which ends only when they all have.
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60).returncode == -9


def test_partitions_are_read_only_a_little_ahead():
    numbers = itertools.count()
    assert next(stream_partitions(str, numbers, workers=2)) == "0"
    assert next(numbers) < 20


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "rows").write_text("old")
    with pytest.raises(ZeroDivisionError), replace_atomically(path) as draft:
        draft.write_text("half")
        raise ZeroDivisionError
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_cluster_that_cannot_work_is_reported(cluster, monkeypatch):
    monkeypatch.setattr(partitions, "_CLUSTER_PATIENCE_SECONDS", 0.3)
    with pytest.raises(OqaError, match="no workers"):
        map_partitions(abs, [1], cluster.scheduler_address)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(OqaError, match="no Dask scheduler"):
            map_partitions(abs, [1], f"tcp://127.0.0.1:{deaf.getsockname()[1]}")


@pytest.mark.parametrize(("table", "memory"), [("rewrites", 40_000), ("templates", 800_000)])
def test_dask_gives_the_local_rules_though_a_worker_is_killed(kb, losing_a_worker, set_memory, table, memory):
    kb.load(facts=kb.random_facts(5, 600))
    clusters = kb.cluster_file(kb.random_clusters(5, 100))
    mine = partial(mine_rewrites, kb.store) if table == "rewrites" else partial(mine_paraphrases, kb.store, [clusters])
    set_memory(memory)
    mine()
    local = kb.sql(f"FROM oqa.{table}")
    with losing_a_worker(dies_after="oqa.kbs.shuffle.Workspace.write") as scheduler:
        mine(scheduler=scheduler, work_dir=kb.folder)
    assert len(local) > 20
    assert kb.sql(f"FROM oqa.{table}") == local
    assert not list(kb.folder.glob("oqa-*"))
