import dataclasses
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

import oqa


def test_frames_and_tuples_load_and_drop(tmp_path):
    kb = oqa.open(tmp_path / "new.duckdb")
    kb.load_rows([("Oslo", "twinned with", "Tartu")], source="twins")
    kb.load_rows(pl.DataFrame({"name": ["Oslo", "Tartu"], "founded": [1040, 1030]}), source="towns")
    assert kb.query("?y: (Oslo, twinned with, ?t) (?t, founded, ?y)").texts == ["1030"]
    kb.drop("towns")
    assert [source.name for source in kb.sources()] == ["twins"]


def test_sql_takes_parameters_and_outlives_the_connection(pantry):
    frame = pantry.sql("SELECT arg1 FROM triples WHERE arg2 = ? ORDER BY arg1", ["fruit"])
    assert frame["arg1"].to_list() == ["Guava", "Lychee"]


def test_one_source_may_be_a_plain_string(pantry):
    assert pantry.query("?y: (Kale, ?r, ?y)", sources="kinds").texts == ["vegetable"]


def test_an_answer_leads_to_its_facts(pantry):
    (vitamin,) = pantry.query("?x: (Kale, source of, ?x)").answers
    assert sorted(map(str, pantry.facts(vitamin.entity))) == [
        f"({name}, source of, vitamin C)" for name in ("Guava", "Kale", "Lychee")
    ]


def test_results_are_frozen_and_stay_text_in_a_notebook(pantry):
    result = pantry.query("?x: (Banner, label, ?x)")
    assert "&lt;img" in result._repr_html_()
    assert "<img" not in result._repr_html_()
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.status = "none"


def test_notes_are_shown_with_or_without_answers():
    for status, answers in (("answered", (oqa.Answer("4"),)), ("none", ()), ("unknown", ())):
        result = oqa.Result("q", status, answers, notes=("Read Lichee as Lychee.",))
        assert "Read Lichee as Lychee." in str(result)
        assert "Read Lichee as Lychee." in result._repr_html_()


def test_threads_share_a_store_while_one_loads(pantry):
    def work(turn):
        if turn == 20:
            pantry.load_rows([("Plum", "colour", "purple")], source="late")
        if turn % 5 == 0:
            assert pantry.sql("SELECT count(*) FROM triples WHERE source = 'kinds'").item() == 48
        return pantry.ask(f"What is the colour of {('Lychee', 'Guava')[turn % 2]}?").texts

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(work, range(40))) == [["red"], ["green"]] * 20
    assert pantry.ask("What is the colour of Plum?").texts == ["purple"]


@pytest.mark.parametrize("target", ["oqa.duckdb", "precious.tsv"])
def test_exporting_rules_keeps_existing_files(pantry, tmp_path, target):
    (tmp_path / "precious.tsv").write_text("mine")
    before = (tmp_path / target).read_bytes()
    with pytest.raises(oqa.OqaError):
        pantry.rules.export("rewrites", tmp_path / target, overwrite=target == "oqa.duckdb")
    assert (tmp_path / target).read_bytes() == before


def test_work_that_outgrows_a_readers_memory_gets_more(tmp_path, monkeypatch):
    kb = oqa.open(tmp_path / "oqa.duckdb")
    kb.load_rows([(f"Parcel {n}", "sent to", f"Town {n % 7}") for n in range(50_000)], source="parcels")
    monkeypatch.setattr("oqa.kbs.connections.READER_MEMORY", "4MB")
    for work, expected in (
        (lambda: kb.query("?t: (?a, sent to, ?t) ?n = count(?p: (?p, sent to, ?t)) min ?n").texts, ["Town 6"]),
        (lambda: kb.export(tmp_path / "parcels.tsv").facts, 50_000),
        (lambda: kb.sql("SELECT count(DISTINCT arg1) FROM triples").item(), 50_000),
    ):
        kb.store.close()
        assert work() == expected
