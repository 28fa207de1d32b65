import random

import pytest
from xopen import xopen

from oqa.etl.formats import FORMATS
from oqa.etl.options import FORMAT_NAMES
from oqa.kbs.errors import OqaError

TEA = "arg1\trel\targ2\nAda\tlikes\ttea\n"


def test_the_listed_formats_are_those_that_load():
    assert sorted(FORMAT_NAMES) == sorted(format.name for format in FORMATS)


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_an_archive_loads_whole_or_not_at_all(kb, suffix):
    name = f"facts.tsv.{suffix}"
    with xopen(kb.folder / name, "w", compresslevel=1, threads=0) as file:
        file.write(TEA + "".join(f"Bo\tnoted\t{'x' * 100}{i}\n" for i in range(3000)))
    assert kb.load(name).facts == 3001
    with pytest.raises(OqaError, match="cut short"):
        kb.load(name, (kb.folder / name).read_bytes()[:-9])
    assert kb.rows("source, count(*)", "true GROUP BY source") == [("facts", 3001)]


def test_a_file_that_a_browser_unpacked_but_did_not_rename(kb):
    assert kb.load("facts.tsv.gz", TEA).facts == 1


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv", "", "empty"),
        ("a.nt", " \n\n", "empty"),
        ("a.nt", "# only a comment\n", "no facts"),
        ("a.tsv", "arg1\trel\targ2\n", "no facts"),
        ("a.tsv", "arg1\trel\targ2\nAda\tlikes\n", "line 2"),
        ("a.csv", random.Random(1).randbytes(5000), "binary"),
        ("a.zip", b"PK\x03\x04" + bytes(99), "unpack"),
        ("a.parquet", b"PAR1\x15" + bytes(99), "Parquet"),
        ("a.tsv", TEA.encode("utf-16")[:-1], "not valid utf-16"),
        ("a.txt", "id\t1\ttemplate1\twho is $y\ttemplate2\twho $y\n", "oqa rules import"),
        ("a.tsv", "book.author.works\tbook.work.author\n", "schema"),
        ("a.dat", "one\ntwo\n", "--format"),
        ("missing.tsv", None, "does not exist"),
    ],
)
def test_a_file_without_facts_is_an_error_that_changes_nothing(kb, name, content, message):
    with pytest.raises(OqaError, match=message) as error:
        kb.load(name, content)
    assert name in str(error.value)
    assert "\n" not in str(error.value)
    assert not kb.store.exists()


def test_unknown_format_lists_the_known(kb):
    with pytest.raises(OqaError, match="turtle"):
        kb.load("a.tsv", TEA, format="yaml")


def test_sources_of_a_folder(kb):
    kb.load("first.tsv", TEA)
    kb.write("people/deep/a.tsv", TEA + "\n")
    kb.write("people/b.txt", "arg1\tAda\trel\tlikes\targ2\tjam\tnamespace\tdiary\n")
    for name in ("README.md", ".hidden.tsv", ".git/x.tsv", "~$lock.xlsx", "empty.tsv"):
        kb.write(name, "" if name == "empty.tsv" else TEA)
    report = kb.load(".")
    assert kb.rows("source") == [("diary",), ("first",), ("people",)]
    assert ["empty.tsv" in note for note in report.notes] == [True]
    with pytest.raises(OqaError, match="empty"):
        kb.load(".", strict=True)
    kb.load(".", source="all")
    assert kb.rows("source") == [("all",)] * 3


def test_the_store_is_not_loaded_into_itself(kb):
    kb.load("a.tsv", TEA)
    with pytest.raises(OqaError, match="store itself"):
        kb.load("facts.duckdb")
    assert len(kb.rows()) == 1


def test_one_bad_file_keeps_the_others_out(kb):
    kb.load("old.tsv", TEA)
    kb.write("new/a.tsv", TEA)
    kb.write("new/b.tsv", TEA + "broken\n")
    with pytest.raises(OqaError, match=r"b\.tsv:3"):
        kb.load("new", strict=True)
    assert kb.rows("source") == [("old",)]


def test_the_closing_count(kb):
    report = kb.load("a.tsv", TEA + "broken\n" * 12)
    assert report.summary == "Loaded 1 fact from 1 file: 13 rows read, 1 kept, 12 skipped."
    assert report.warnings[0].startswith(f"skipped {kb.folder / 'a.tsv'}:3: expected")
    assert report.warnings[-1].startswith("skipped 2 more")
