import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import duckdb
import pytest

from oqa.kbs.errors import OqaError
from oqa.kbs.store import Store
from oqa.kbs.triples import FileFacts

ADD_WEIGHTS = "INSERT INTO oqa.weights SELECT md5(range::VARCHAR), range FROM range({})"


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "it's oqa.duckdb")
    add_weights(store, 1)
    return store


def add_weights(store, count):
    with store.write() as connection:
        connection.execute(ADD_WEIGHTS.format(count))


def weights(store):
    with store.read() as cursor:
        return cursor.execute("SELECT count(*) FROM oqa.weights").fetchone()[0]


def python(store, code):
    return [sys.executable, "-c", f"from oqa.kbs.store import Store\nstore = Store({str(store.path)!r})\n{code}"]


@contextmanager
def paused(store, code):
    """Another process, which has run up to its `input()`, and is killed on leaving."""
    with subprocess.Popen(python(store, code), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield process
        finally:
            process.kill()


def writing(rows):
    return f"with store.write() as c:\n c.execute({ADD_WEIGHTS.format(rows)!r}); print('ready', flush=True); input()"


def test_files_that_are_no_store_are_refused_and_left_alone(tmp_path):
    with pytest.raises(OqaError, match="no store at"):
        weights(Store(tmp_path / "missing"))
    with pytest.raises(OqaError, match="folder does not exist"):
        add_weights(Store(tmp_path / "missing" / "store"), 1)
    (tmp_path / "notes.csv").write_text("a,b\n1,2\n")
    duckdb.connect(tmp_path / "other.duckdb").execute("CREATE TABLE t (a INTEGER)").close()
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for path in before:
        for use in (weights, lambda store: add_weights(store, 1)):
            with pytest.raises(OqaError, match="not an OQA store"):
                use(Store(path))
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_newer_store_is_refused(store):
    with store.write() as connection:
        connection.execute("UPDATE oqa.meta SET value = '99' WHERE name = 'format_version'")
    for use in (weights, lambda store: add_weights(store, 1)):
        with pytest.raises(OqaError, match=r"newer version of oqa .* upgrade"):
            use(store)


def test_a_reader_can_reach_no_other_file(store, tmp_path):
    (tmp_path / "other.csv").write_text("a\n1\n")
    for sql in [
        f"FROM read_csv('{tmp_path}/other.csv')",
        f"COPY triples TO '{tmp_path}/out.csv'",
        f"ATTACH '{tmp_path}/new.duckdb'",
        "SET enable_external_access = true",
        "DELETE FROM oqa.weights",
    ]:
        with store.read() as cursor, pytest.raises(duckdb.Error, match=r"disabled|locked|read-only"):
            cursor.execute(sql)


def test_a_process_reads_its_own_writes(store):
    revision = store.revision
    assert store.revision == revision
    add_weights(Store(store.path), 2)
    assert (weights(store), store.revision != revision) == (3, True)
    with store.read() as outer, store.read() as inner:
        assert outer is inner
        with pytest.raises(OqaError, match="finish reading"):
            add_weights(store, 1)


def test_busy_readers_yield_to_writers_here_and_elsewhere(store):
    done = threading.Event()

    def keep_reading():
        while not done.is_set():
            with store.read():
                weights(store)
                time.sleep(0.02)

    with ThreadPoolExecutor() as pool:
        readers = [pool.submit(keep_reading) for _ in range(3)]
        try:
            add_weights(store, 1)
            subprocess.run(python(store, f"with store.write() as c: c.execute({ADD_WEIGHTS.format(1)!r})"), check=True)
        finally:
            done.set()
    assert [reader.exception() for reader in readers] == [None] * 3
    assert weights(store) == 3


def test_an_idle_reader_lets_go_for_any_client(store, monkeypatch):
    monkeypatch.setattr("oqa.kbs.store.IDLE_SECONDS", 0.05)
    weights(store)
    time.sleep(0.2)
    subprocess.run(python(store, "import duckdb; duckdb.connect(store.path).close()"), check=True)


@pytest.mark.parametrize("is_new", [False, True])
def test_a_conflict_names_the_process_and_a_killed_write_changes_nothing(store, monkeypatch, is_new):
    monkeypatch.setattr("oqa.kbs.transaction.WAIT_SECONDS", 0.1)
    if is_new:
        store.path.unlink()
    with paused(store, writing(200_000)) as process:
        locked = rf"locked by .*PID {process.pid}.*: wait"
        with pytest.raises(OqaError, match=locked):
            add_weights(store, 1)
        with pytest.raises(OqaError, match="no store" if is_new else locked):
            weights(store)
    assert store.exists() != is_new
    add_weights(store, 1)
    assert weights(store) == (1 if is_new else 2)
    assert list(store.path.parent.iterdir()) == [store.path]


def test_a_failed_load_changes_nothing(kb):
    def damaged():
        yield from kb.file("s", [("x", "r", "y")]).batches
        raise OqaError("damaged")

    with pytest.raises(OqaError, match="damaged"):
        kb.load(FileFacts("s.tsv", "s", damaged()))
    assert list(kb.store.path.parent.iterdir()) == []
    kb.load(kb.file("s", [("a", "r", "b")]))
    with pytest.raises(OqaError, match="damaged"):
        kb.load(FileFacts("s.tsv", "s", damaged()))
    assert kb.triples() == [("a", "r", "b", "s")]


def test_a_full_disk_changes_nothing(store):
    code = (
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000,) * 2)\n"
        f"with store.write() as c: c.execute({ADD_WEIGHTS.format(300_000)!r})"
    )
    failed = subprocess.run(python(store, code), capture_output=True, text=True)
    assert "OqaError: No room on the disk" in failed.stderr.splitlines()[-1]
    assert weights(store) == 1


@pytest.mark.parametrize("limit", ["lots", "5", "1MB", "1GB'; DROP"])
def test_a_bad_memory_limit_is_refused(tmp_path, limit):
    with pytest.raises(OqaError, match="memory limit"), Store(tmp_path / "store").write(limit):
        pass
