"""`kill -9` at the worst moment: every change is made, and nothing is committed."""

import json
import signal
import subprocess
import sys

import pytest

PAUSED_CLI = """
import sys
from contextlib import contextmanager

from oqa.cli import main
from oqa.kbs import transaction

real = transaction.transaction

@contextmanager
def pausing(*arguments):
    with real(*arguments) as connection:
        yield connection
        print("about to commit", flush=True)
        sys.stdin.read()

transaction.transaction = pausing
main()
"""


def contents(kb):
    tables = kb.sql("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'oqa'")["table_name"]
    return {table: kb.sql(f"FROM oqa.{table} ORDER BY ALL").rows() for table in tables}


def kill_before_commit(oqa, *arguments):
    command = [sys.executable, "-c", PAUSED_CLI, *arguments]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=oqa.folder, env=oqa.env, text=True, **pipes) as process:
        try:
            assert process.stdout.readline() == "about to commit\n"
        finally:
            process.kill()
        assert process.wait() == -signal.SIGKILL


@pytest.fixture
def files(oqa):
    (oqa.folder / "more.tsv").write_text("arg1\trel\targ2\nQuince\tcolour\tyellow\n")
    pairs = [
        {"question": f"What shade is {name}?", "answers": [hue]}
        for name, hue in (("Lychee", "red"), ("Guava", "green"))
    ]
    (oqa.folder / "pairs.jsonl").write_text("\n".join(map(json.dumps, pairs)))
    names = ("lychee", "guava", "kale", "quince")
    (oqa.folder / "clusters.txt").write_text("".join(f"q:what shade is {n}?\tq:what colour is {n}?\n" for n in names))


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    "command",
    [
        "load more.tsv",
        "drop notes",
        "mine rewrites --min-shared 1",
        "mine paraphrases clusters.txt",
        "train pairs.jsonl --fit-weights",
    ],
)
def test_a_killed_write_changes_nothing_and_blocks_nothing(oqa, pantry, command):
    pantry.load_rows([("Lychee", "hue", "red"), ("Guava", "hue", "green")], source="hues")
    before = contents(pantry)
    kill_before_commit(oqa, *command.split())
    assert contents(pantry) == before
    pantry.drop("hues")
    assert [path.name for path in oqa.folder.glob("oqa.duckdb*")] == ["oqa.duckdb"]


@pytest.mark.usefixtures("files")
def test_a_killed_first_load_leaves_no_store(oqa):
    kill_before_commit(oqa, "load", "more.tsv")
    assert not (oqa.folder / "oqa.duckdb").exists()
    oqa("load", "more.tsv")
    assert [(source["name"], source["facts"]) for source in oqa.json("sources")] == [("more", 1)]
