"""The fixture store was written by the release with format 2, and the JSON file records what that release read."""

import json
import lzma
import os
import signal
import subprocess
import sys
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import duckdb
import pytest

import oqa as library
from oqa.kbs.schema import FORMAT_VERSION

FIXTURES = Path(__file__).parent / "fixtures"
EXPECTED = json.loads((FIXTURES / "format-2.json").read_text(encoding="utf-8"))

PAUSED_MIGRATION = """
import sys
import oqa
from oqa.kbs import migrations

migrate_store = migrations.migrate_store

def migrate_and_pause(*arguments):
    migrate_store(*arguments)
    print("migrated", flush=True)
    sys.stdin.read()

migrations.migrate_store = migrate_and_pause
oqa.open(sys.argv[1]).sources()
"""


@pytest.fixture
def store_path(tmp_path):
    path = tmp_path / "oqa.duckdb"
    path.write_bytes(lzma.decompress((FIXTURES / "format-2.duckdb.xz").read_bytes()))
    return path


def read_format_version(path):
    with duckdb.connect(path, read_only=True) as connection:
        return int(connection.sql("SELECT value FROM oqa.oqa.meta WHERE name = 'format_version'").fetchall()[0][0])


def assert_views_are_unchanged(kb):
    for view, expected_rows in EXPECTED["views"].items():
        rows = json.loads(json.dumps(kb.sql(f"FROM {view} ORDER BY ALL").rows()))
        assert rows == expected_rows, view
    assert [list(kb.sql("SELECT count(*), round(sum(weight), 6) FROM weights").row(0))] == EXPECTED["weights"]


def test_released_store_keeps_facts_rules_and_training(store_path):
    kb = library.open(store_path)
    assert_views_are_unchanged(kb)
    assert set(kb.sql("SELECT origin FROM rewrites")["origin"]) == {"mined", "user", "veto"}
    assert set(kb.sql("SELECT origin FROM templates")["origin"]) == {"mined", "user"}
    kb.store.close()
    assert read_format_version(store_path) == FORMAT_VERSION


def test_released_store_gives_the_same_answers(oqa, store_path):
    output = oqa("ask", "--batch", "-", "--json", input="\n".join(EXPECTED["answers"])).stdout
    results = map(json.loads, output.splitlines())
    answers = {result["question"]: [answer["text"] for answer in result["answers"]] for result in results}
    assert answers == EXPECTED["answers"]


def test_new_table_joins_a_released_table_without_its_file(oqa, store_path):
    (oqa.folder / "visits.csv").write_text("visit_id,customer_id,minutes\n7,2,30\n8,3,45\n9,3,10\n")
    oqa("load", "visits.csv")
    kb = library.open(store_path)
    assert kb.query('?c: (?v, minutes, 30) (?v, "customer", ?c)').texts == ["Birch Cycles"]
    kb.drop("customers")
    assert kb.query("sum(?t): (?o, total, ?t)").texts == ["2320.75"]


def test_killed_migration_leaves_the_old_format_intact(store_path):
    command = [sys.executable, "-c", PAUSED_MIGRATION, store_path]
    with subprocess.Popen(command, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == "migrated\n"
        finally:
            process.kill()
        assert process.wait() == -signal.SIGKILL
    assert read_format_version(store_path) == 2
    assert_views_are_unchanged(library.open(store_path))


def test_read_only_store_is_migrated_as_a_copy(store_path, monkeypatch):
    content = store_path.read_bytes()
    # Permission bits do not restrict root.
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    assert_views_are_unchanged(library.open(store_path))
    assert store_path.read_bytes() == content


@pytest.mark.parametrize("command", [["sources"], ["drop", "orders"], ["rules", "add", "hue", "colour"]])
def test_store_of_a_newer_release_is_refused(oqa, store_path, command):
    with duckdb.connect(store_path) as connection:
        connection.execute(f"UPDATE oqa.oqa.meta SET value = '{FORMAT_VERSION + 1}' WHERE name = 'format_version'")
    message = oqa(*command, status=2).stderr
    assert "newer version" in message
    assert "upgrade oqa" in message
    assert read_format_version(store_path) == FORMAT_VERSION + 1


def test_released_tables_become_typed_tables_with_their_keys(store_path):
    kb = library.open(store_path)
    assert kb.sql("SELECT sum(total), max(placed) FROM orders").rows() == [
        (Decimal("2320.75"), datetime(2024, 3, 10, 8, 15))
    ]
    assert kb.sql("SELECT tags, active, zip FROM customers LIMIT 1").rows() == [(["bread", "cakes"], True, "01100")]
    rows = kb.query("?o.customer.country.capital, count(?o): ?o in orders").rows
    assert sorted(rows) == [("Lisbon", 4), ("Tallinn", 1)]
