import gzip
import json
import random
import textwrap

import pytest

import oqa as api
from oqa.etl.extraction import documents, tree, workers
from oqa.etl.extraction.documents import read_partitions
from oqa.etl.extraction.passages import passages

BIOGRAPHY = "Ingrid Holm (born 3 May 1952) is an engineer. She founded Seaco in 1987. She did not found Bolt."


def prose(path):
    found = (document for partition in read_partitions([path]) for document in partition.documents)
    return [(passage.line, passage.written) for document in found for passage in passages(document)]


def stored(store, columns):
    with store.store.read() as cursor:
        return cursor.execute(f"SELECT {columns} FROM triples ORDER BY ALL").fetchall()


def test_wrapping_line_ends_and_a_byte_order_mark_change_nothing(tmp_path):
    chance = random.Random(3)
    text = " ".join([BIOGRAPHY] * 4)
    for width in chance.sample(range(50, 120), 20):
        wrapped = chance.choice(["\n", "\r\n"]).join(textwrap.wrap(text, width))
        (tmp_path / "a.txt").write_bytes(f"\n{wrapped}\n".encode(chance.choice(["utf-8", "utf-8-sig"])))
        assert prose(tmp_path / "a.txt") == [(2, text)]


def test_headings_list_items_and_table_rows_do_not_run_together(tmp_path):
    (tmp_path / "a.txt").write_text("Staff\nAnna works at Acme\n* Ben works at Bolt\nFounded by      Ingrid Holm\n")
    assert prose(tmp_path / "a.txt") == [(2, "Anna works at Acme"), (3, "Ben works at Bolt")]


def test_markdown_gives_only_its_prose(tmp_path):
    (tmp_path / "a.md").write_text(
        "---\ntags: a b\n---\n# Seaco\n\n**Seaco** is based in [Bergen](page.html).\n\n"
        "```\nHolm sold it.\n```\n\n- It makes ~~cars~~ ferries.\n\n| a | b |\n|---|---|\n| one is | two |\n"
    )
    assert prose(tmp_path / "a.md") == [(6, "Seaco is based in Bergen."), (12, "It makes ferries.")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b"", "no text"),
        ("a.txt", b"\x89PNG\r\n\x1a\n\0\0", "not UTF-8"),
        ("a.txt", "Zoë left.".encode("cp1252"), "not UTF-8"),
        ("a.jsonl", b'{"text": "Anna left."}\n{"text": ', "line 2 is not JSON"),
        ("a.jsonl", b'{"subject": "Anna"}', 'line 1 has no "text"'),
        ("a.txt.gz", gzip.compress(BIOGRAPHY.encode(), mtime=0)[:-12], "cut short"),
    ],
)
def test_bad_input_is_named_and_the_store_keeps_its_facts(tmp_path, pipeline, name, content, message):
    (tmp_path / name).write_text('{"text": "Holm founded Seaco."}' if name == "a.jsonl" else "Holm founded Seaco.")
    store = api.open(tmp_path / "oqa.duckdb")
    store.extract(tmp_path / name)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(api.OqaError, match=message):
        store.extract(tmp_path / name)
    assert stored(store, "arg1, rel, arg2") == [("Holm", "founded", "Seaco")]


def test_a_missing_pipeline_names_the_command(tmp_path, monkeypatch):
    monkeypatch.setattr(tree, "find_spec", lambda name: None)
    (tmp_path / "a.txt").write_text(BIOGRAPHY)
    with pytest.raises(api.OqaError, match="python -m spacy download en_core_web_sm"):
        list(api.extract_triples(tmp_path / "a.txt"))


def test_facts_keep_their_document_and_sentence_and_repeats_add_up(tmp_path, pipeline):
    folder = tmp_path / "notes"
    folder.mkdir()
    records = [{"text": "It was sold in 1990."}, {"title": "Ingrid Holm", "text": BIOGRAPHY}]
    records.append({"text": "Ingrid Holm founded Seaco."})
    (folder / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    (folder / "photo.png").write_bytes(b"\x89PNG")
    store = api.open(tmp_path / "oqa.duckdb")
    store.extract(folder)
    report = store.extract(folder)
    assert (report.facts, report.unresolved) == (5, 1)
    assert stored(store, "DISTINCT source, file, extracted") == [("notes", str(folder / "a.jsonl"), True)]
    assert stored(store, "rel, arg2, count, line, context") == [
        ("did not found", "Bolt", 1, 2, "She did not found Bolt."),
        ("founded", "Seaco", 2, 2, "She founded Seaco in 1987."),
        ("founded Seaco in", "1987", 1, 2, "She founded Seaco in 1987."),
        ("is a", "engineer", 1, 2, "Ingrid Holm (born 3 May 1952) is an engineer."),
        ("was born on", "1952-05-03", 1, 2, "Ingrid Holm (born 3 May 1952) is an engineer."),
    ]


def test_tsv_keeps_each_line_as_one_sentence(oqa, tmp_path, pipeline):
    (tmp_path / "a.txt").write_text("Holm founded Seaco ( a yard ) .\n\nShe owns Bolt .\n")
    printed = oqa("extract", "a.txt", "--tsv", "--sentence-per-line").stdout
    assert printed == "Holm founded Seaco ( a yard ) .\tfounded\tHolm\tSeaco\nShe owns Bolt .\towns\tShe\tBolt\n"
    assert not (tmp_path / "oqa.duckdb").exists()


def test_processes_and_a_failing_cluster_give_the_same_triples(tmp_path, pipeline, losing_a_worker, monkeypatch):
    path = tmp_path / "a.jsonl"
    path.write_text(
        "".join(json.dumps({"text": f"Holm founded Seaco in {year}."}) + "\n" for year in range(1950, 1990))
    )
    alone = list(api.extract_triples(path))
    assert len(alone) == 80
    for module in (documents, workers):
        monkeypatch.setattr(module, "PARTITION_CHARACTERS", 100)
    assert list(api.extract_triples(path)) == alone
    with losing_a_worker(dies_after="oqa.etl.extraction.corpus.extract_documents") as scheduler:
        assert list(api.extract_triples(path, scheduler=scheduler)) == alone


def test_invisible_characters_are_no_part_of_a_name(tmp_path):
    (tmp_path / "a.txt").write_text("\x1b[32mHolm\x1b[0m founded Sea\xadco\u200b.", "utf-8")
    assert prose(tmp_path / "a.txt") == [(1, "Holm founded Seaco.")]


def test_an_answer_shows_the_sentence_it_came_from(oqa, tmp_path, pipeline):
    (tmp_path / "holm.txt").write_text(BIOGRAPHY)
    oqa("extract", "holm.txt")
    printed = oqa("ask", "Who founded Seaco?").stdout
    assert printed.splitlines()[1] == "Ingrid Holm"
    assert "She founded Seaco in 1987." in printed
