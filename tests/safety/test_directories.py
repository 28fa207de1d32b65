import duckdb
import pytest

import oqa as library
from oqa.etl.extraction.documents import text_files
from oqa.etl.inputs import find_inputs


def list_inputs(directory):
    messages = []
    inputs = find_inputs([directory], directory / "oqa.duckdb", messages.append)
    return sorted(file.path.relative_to(directory).as_posix() for file in inputs), messages


@pytest.mark.parametrize(
    "name",
    [
        "credentials.json",
        "config/client_secret_123.apps.json",
        "Chrome Passwords.csv",
        "ada_accessKeys.csv",
        "secrets/db.csv",
        "token.json",
        "server.pem",
        "node_modules/left-pad/data.csv",
        "lib/site-packages/a.csv",
        "package-lock.json",
        "oqa.feedback.jsonl",
    ],
)
def test_skipped_file_is_reported_and_loads_by_name(kb, write_file, tmp_path, name):
    write_file("data.tsv")
    path = write_file(name)
    report = kb.load(tmp_path)
    assert [file.path.name for file in report.files] == ["data.tsv"]
    [warning] = report.warnings
    assert name.split("/")[0] in warning
    assert [file.path for file in find_inputs([path], kb.path, print)] == [path]


def test_ordinary_names_are_not_skipped(write_file, tmp_path):
    names = ["keys.csv", "secret_santa.csv", "secretaries.csv", "tokens.csv", "vendor/prices.csv"]
    for name in names:
        write_file(name)
    assert list_inputs(tmp_path) == (names, [])


def test_content_identifies_credentials_environments_and_stores(write_file, tmp_path):
    write_file("project-4711.json", '{"type": "service_account", "private_key": "placeholder"}')
    write_file("py314/pyvenv.cfg")
    library.open(tmp_path / "old.db").load_rows([("Ada", "likes", "tea")], source="old")
    with duckdb.connect(tmp_path / "sales.duckdb") as connection:
        connection.execute("CREATE TABLE sales AS SELECT 1 AS amount")
    names, messages = list_inputs(tmp_path)
    assert (names, len(messages)) == (["sales.duckdb"], 3)


def test_links_stay_inside_directory(write_file, tmp_path):
    outside = write_file("outside/a.tsv")
    root = write_file("root/b.tsv").parent
    (root / "directory").symlink_to(outside.parent)
    (root / "file.tsv").symlink_to(outside)
    (root / "alias.tsv").symlink_to(write_file("root/secrets/c.tsv"))
    (root / "cycle").symlink_to(root)
    (root / "copy.tsv").symlink_to(root / "b.tsv")
    names, messages = list_inputs(root)
    assert (names, len(messages)) == (["b.tsv"], 4)


def test_parent_and_nested_gitignore_files_apply(write_file, tmp_path):
    write_file(".gitignore", "*.tsv\n")
    write_file("repo/.git/HEAD")
    write_file("repo/.gitignore", "*.csv\n/data/build/\n!\n")
    write_file("repo/data/sub/.gitignore", "!keep.csv\n/local.tsv\n")
    for name in ("a.csv", "a.tsv", "build/a.tsv", "sub/keep.csv", "sub/local.tsv", "sub/deep/local.tsv"):
        write_file(f"repo/data/{name}")
    names, messages = list_inputs(tmp_path / "repo/data")
    assert (names, len(messages)) == (["a.tsv", "sub/deep/local.tsv", "sub/keep.csv"], 3)


@pytest.mark.parametrize(
    ("name", "pattern"), [(".gitignore", "data/"), (".gitignore", "data/*"), ("data/.gitignore", "*")]
)
def test_ignored_directory_loads_by_name(write_file, tmp_path, name, pattern):
    write_file(name, pattern)
    write_file("data/a.tsv")
    assert list_inputs(tmp_path / "data") == (["a.tsv"], [])


def test_directory_of_only_skipped_files_is_an_error(kb, write_file, tmp_path):
    write_file(".gitignore", "a.tsv")
    write_file("a.tsv")
    with pytest.raises(library.OqaError, match=r"a\.tsv is listed in \.gitignore"):
        kb.load(tmp_path)


@pytest.mark.parametrize("argument", [".", "lake/sales", "lake/sales/year=2024"])
def test_hive_partitions_take_source_from_table_directory(write_file, tmp_path, argument):
    write_file("lake/sales/year=2024/region=North/part-0.csv")
    assert [file.source for file in find_inputs([tmp_path / argument], tmp_path / "x", print)] == ["sales"]


def test_extraction_skips_same_files(write_file, tmp_path, caplog):
    expected = write_file("notes.txt")
    write_file("passwords.txt")
    write_file("node_modules/a/README.md")
    assert text_files([tmp_path]) == [expected]
    assert len(caplog.messages) == 2
