import gzip
import random
import signal
import struct
import subprocess
import sys

import duckdb
import pytest

from oqa import Example, OqaError
from oqa.kbs import transaction
from oqa.kbs.erasure import mark_data_removed

KILLED_DROP = """
import os, pathlib, signal, sys
from oqa.cli import main
from oqa.kbs import transaction

def kill(*arguments):
    os.kill(os.getpid(), signal.SIGKILL)

replace = pathlib.Path.replace
match sys.argv.pop():
    case "after-commit": transaction.rewrite_store = kill
    case "before-rename": pathlib.Path.replace = kill
    case "after-rename": pathlib.Path.replace = lambda *arguments: kill(replace(*arguments))
main()
"""


def read_store_bytes(kb):
    kb.store.close()
    paths = [*kb.path.parent.glob("oqa.duckdb*"), *kb.path.parent.glob("oqa.duckdb*/**/*")]
    return b"".join(path.read_bytes() for path in paths if path.is_file()).lower()


@pytest.fixture
def filled_kb(kb):
    kb.load_rows([(f"Bolt {index}", "is a", "fastener") for index in range(500)], source="public")
    # Names that sort first and last also appear in the minimum and maximum statistics.
    kb.load_rows([("Zzquimby", "zzailment", "zzmeasles"), ("Aaquimby", "zzailment", "zzmumps")], source="private")
    kb.load_rows([("Lychee", "colour", "red")], source="later")
    assert b"zzmeasles" in read_store_bytes(kb)
    return kb


def assert_erased(kb):
    content = read_store_bytes(kb)
    assert not [word for word in (b"quimby", b"zzailm", b"zzmeas", b"zzmumps") if word in content]
    assert [path.name for path in kb.path.parent.glob("oqa.duckdb*")] == ["oqa.duckdb"]
    assert kb.query("?x: (Lychee, colour, ?x)").texts == ["red"]


def test_drop_erases_text(filled_kb):
    filled_kb.drop("private")
    assert_erased(filled_kb)
    filled_kb.store.close()
    with duckdb.connect(filled_kb.path, read_only=True) as client:
        assert client.sql("SELECT count(*) FROM triples").fetchall() == [(501,)]


def test_reload_erases_text_and_mined_rewrites(filled_kb):
    filled_kb.load_rows([("Cy", "zzailment", "flu"), ("Cy", "suffers", "flu")], source="private")
    assert filled_kb.mine_rewrites(min_shared=1) and len(filled_kb.sql("FROM rewrites"))
    filled_kb.load_rows([("Cy", "suffers", "flu")], source="private")
    assert_erased(filled_kb)


def test_table_reload_and_drop_erase_cells_and_headers(filled_kb, write_file):
    filled_kb.drop("private")
    filled_kb.load(write_file("staff.csv", "id,name,zzailment\n1,Zzquimby,zzmeasles\n2,Bo,flu\n"))
    filled_kb.load(write_file("visits.csv", "visit,staff_id\nFirst,1\nSecond,2\n"))
    assert b"zzmeasles" in read_store_bytes(filled_kb)
    filled_kb.load(write_file("staff.csv", "id,name,zzailment\n1,Zzquimby,none\n2,Bo,flu\n"))
    assert b"zzmeas" not in read_store_bytes(filled_kb)
    filled_kb.drop("staff")
    assert_erased(filled_kb)
    assert filled_kb.sql("SELECT visit FROM visits").rows() == [("First",), ("Second",)]


def test_drop_erases_trained_features(filled_kb):
    answers = {"What troubles Zzquimby?": "zzmeasles", "What troubles Aaquimby?": "zzmumps"}
    filled_kb.load_rows([(name, "trouble", "none") for name in ("Zzquimby", "Aaquimby")], source="decoy")
    filled_kb.train([Example(question, question, (answer,)) for question, answer in answers.items()], fit_weights=True)

    def read_model():
        return gzip.decompress(filled_kb.sql("SELECT content FROM oqa.models").item())

    assert b"zzailment" in read_model()
    filled_kb.drop("decoy")
    assert b"zzailment" in read_model()
    filled_kb.drop("private")
    assert b"zzail" not in read_model()
    assert_erased(filled_kb)
    assert filled_kb.ask("What is the colour of Lychee?").texts == ["red"]


def test_erasure_keeps_catalog_and_row_order(filled_kb):
    values = random.Random(0).sample(range(10**6), 50_000)
    with filled_kb.store.write() as connection:
        connection.execute(
            """CREATE TABLE draft (n INTEGER, note VARCHAR USING COMPRESSION uncompressed, x DOUBLE, m INT AS (n + 1));
            INSERT INTO draft VALUES (-1, 'zzmeasles', 98765.4321)"""
        )
        connection.execute("INSERT INTO draft SELECT unnest(?), 'kept', 1", [values])
    with filled_kb.store.write() as connection:
        connection.execute("""ALTER TABLE draft RENAME TO "my table"; CREATE VIEW v AS FROM "my table" """)
    catalog = "SELECT sql FROM duckdb_tables() UNION SELECT sql FROM duckdb_views() ORDER BY 1"
    expected_catalog = filled_kb.sql(catalog).rows()
    with filled_kb.store.write() as connection:
        connection.execute('DELETE FROM "my table" WHERE n < 0')
        mark_data_removed(connection)
    filled_kb.drop("private")
    assert_erased(filled_kb)
    assert struct.pack("d", 98765.4321).lower() not in read_store_bytes(filled_kb)
    assert filled_kb.sql(catalog).rows() == expected_catalog
    assert filled_kb.sql('SELECT m - 1 FROM "my table" ORDER BY rowid').to_series().to_list() == values


@pytest.mark.parametrize("stage", ["after-commit", "before-rename", "after-rename"])
def test_next_command_completes_killed_erasure(oqa, filled_kb, stage):
    command = [sys.executable, "-c", KILLED_DROP, "drop", "private", stage]
    assert subprocess.run(command, cwd=oqa.folder, env=oqa.env).returncode == -signal.SIGKILL
    assert {source.name for source in filled_kb.sources()} == {"public", "later"}
    assert b"zzmeas" not in read_store_bytes(filled_kb)
    filled_kb.load_rows([("Kale", "colour", "green")], source="last")
    assert_erased(filled_kb)


def test_failed_erasure_is_reported_and_retried(filled_kb, monkeypatch):
    def raise_disk_full(*arguments):
        raise duckdb.IOException("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(transaction, "rewrite_store", raise_disk_full)
        with pytest.raises(OqaError, match="saved, but the deleted data is not yet erased"):
            filled_kb.drop("private")
        assert len(filled_kb.sources()) == 2
    filled_kb.load_rows([("Kale", "colour", "green")], source="last")
    assert_erased(filled_kb)


def test_concurrent_reloads_lose_no_write(oqa, filled_kb):
    script = """if True:
        import sys, oqa
        for index in range(4):
            oqa.open().load_rows([("Ada", "step", f"step {index}")], source=sys.argv[1])
            oqa.open().load_rows([("Ada", "did", "it")], source=f"{sys.argv[1]}{index}")
    """
    processes = [subprocess.Popen([sys.executable, "-c", script, name], cwd=oqa.folder, env=oqa.env) for name in "ab"]
    assert [process.wait() for process in processes] == [0, 0]
    assert len(filled_kb.sources()) == 3 + 2 * 5
    assert filled_kb.sql("SELECT arg2 FROM triples WHERE rel = 'step'").rows() == [("step 3",)] * 2
