from pathlib import Path

import pytest

from oqa.kbs import transaction
from oqa.kbs.permissions import get_mode
from oqa.server.feedback import Feedback


@pytest.mark.parametrize(("input_mode", "expected"), [(0o600, 0o600), (0o640, 0o640), (0o444, 0o644), (0o666, 0o644)])
@pytest.mark.parametrize("store_exists", [False, True])
def test_store_and_outputs_follow_input_mode(kb, write_file, tmp_path, input_mode, expected, store_exists):
    if store_exists:
        kb.load(write_file("public.tsv"))
    kb.load(write_file("in/staff.csv", "name,salary\nAda,1\nBo,2\n", input_mode).parent)
    kb.load(write_file("other.tsv"))
    kb.drop("other")
    kb.export(tmp_path / "out.nt.gz")
    kb.rules.export("rewrites", tmp_path / "rules.tsv")
    Feedback(kb.path).save_mark(kb, {"question": "Who?", "wrong_answers": ["Ada"]}, None)
    names = ("oqa.duckdb", "out.nt.gz", "rules.tsv", "oqa.feedback.jsonl")
    assert {name: get_mode(tmp_path / name) for name in names} == dict.fromkeys(names, expected)


def test_replaced_file_keeps_private_mode(kb, write_file):
    write_file("oqa.duckdb", "", 0o600)
    kb.load_rows([("Ada", "likes", "tea")], source="a")
    assert get_mode(kb.path) == 0o600
    kb.path.chmod(0o644)
    kb.export(facts := write_file("out.tsv", "", 0o600), overwrite=True)
    kb.rules.export("templates", rules := write_file("rules.parquet", "", 0o640), overwrite=True)
    assert (get_mode(facts), get_mode(rules)) == (0o600, 0o640)


def test_log_scratch_and_spill_directories_are_private(kb, write_file, monkeypatch):
    kb.load(write_file("public.tsv"))
    commit, modes = transaction._commit, {}

    def commit_and_record_modes(connection, path):
        commit(connection, path)
        modes.update({file.name: get_mode(file) for file in path.parent.glob("oqa.duckdb*")})

    monkeypatch.setattr(transaction, "_commit", commit_and_record_modes)
    kb.load(write_file("private.tsv", mode=0o600))
    assert modes == {"oqa.duckdb": 0o600, "oqa.duckdb.wal": 0o600, "oqa.duckdb.oqa-tmp": 0o700}
    assert get_mode(Path(kb.sql("SELECT current_setting('temp_directory')").item()).parent) == 0o700


def test_imported_rules_restrict_store(kb, write_file):
    kb.load(write_file("a.tsv"))
    kb.rules.load("rewrites", write_file("rules.tsv", "rel1\trel2\nlike\tenjoy\n", 0o600))
    assert get_mode(kb.path) == 0o600
