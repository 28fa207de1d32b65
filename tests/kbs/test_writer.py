import random
import weakref

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

from oqa.kbs import writer
from oqa.kbs.errors import OqaError
from oqa.kbs.loading.arrays import factorize
from oqa.kbs.loading.staging import Staging
from oqa.kbs.lookup import entities_named, facts_of, search_entities
from oqa.kbs.schema import PART_TABLES, Kind, Role
from oqa.kbs.sources import Source, list_sources
from oqa.kbs.text import exact_hash, name_key, text_hash
from oqa.kbs.triples import FileFacts
from oqa.kbs.values import typed_value


def key(text):
    return text_hash(name_key(text))


def test_a_fact_keeps_all_that_was_given(kb):
    fact = {
        "arg1": "O'Neil\n%_\0",
        "rel": "birthPlace",
        "arg2": "'; DROP TABLE x; --",
        "arg1_id": "/m/1",
        "rel_id": "p:1",
        "arg2_id": "/m/2",
        "source": "own",
        "confidence": 0.5,
        "count": 3,
        "line": 2**33,
        "context": "A sentence.",
    }
    assert kb.load(kb.file("a", [fact, ("x", "y", "z")])) == {"own": 1, "a": 1}
    assert kb.rows(f"SELECT {', '.join(fact)}, file FROM triples WHERE source = 'own'") == [(*fact.values(), "a.tsv")]


def test_loading_a_file_again_replaces_only_its_facts(kb):
    kb.load(kb.file("s", [("a", "r", "b")], path="one"), kb.file("s", [("a", "r", "c")], path="two"))
    kb.load(kb.file("t", [("a", "r", "d")], path="one"))
    assert kb.triples() == [("a", "r", "c", "s"), ("a", "r", "d", "t")]
    assert list_sources(kb.store) == [Source("s", 1, 1, ("two",), False), Source("t", 1, 1, ("one",), False)]


def test_dropping_a_source_leaves_no_row_of_it(kb):
    def tables():
        return {table: kb.rows(f"FROM oqa.{table}") for table in (*PART_TABLES, "rewrites")}

    kb.load(kb.file("kept", [("Red Oak", "is a", "tall tree", "/m/1")]))
    before = tables()
    dropped = kb.file("gone", [("red oak", "alias", "Quercus rubra"), ("Red Oak", "height", "28", "/m/1")])
    kb.load(dropped)
    with kb.store.write() as connection:
        connection.execute("INSERT INTO oqa.rewrites VALUES ('is a', 'height', false, 2, 0.5, 'mined')")
    assert all(rows != before[table] for table, rows in tables().items() if table != "cell_terms")
    assert writer.drop_source(kb.store, "gone") == 2
    assert tables() == before
    with pytest.raises(OqaError, match="no source 'gone': choose from 'kept'"):
        writer.drop_source(kb.store, "gone")


def test_values_are_typed_as_everywhere_else(kb):
    texts = ["5", "5.0", "-0.25", "1e+21", "007", "1943-02-25", "1943-02", "-0044-03-15", "2020-01-02T03:04:05Z", "5\n"]
    rows = [("a", "r", text) for text in texts]
    kb.load(kb.file("s", [*rows, {"arg1": "a", "rel": "code", "arg2": "5", "arg2_is_text": True}]))
    edges = "FROM oqa.edges e JOIN oqa.terms ON term = other_term JOIN oqa.relations r USING (relation)"
    stored = {text: typed for text, *typed in kb.rows(f"SELECT terms.text, kind, value {edges} WHERE r.text = 'r'")}
    assert stored == {text: list(typed_value(text) or (Kind.THING, None)) for text in texts}
    assert kb.rows(f"SELECT kind, value {edges} WHERE r.text = 'code'") == [(Kind.THING, None)]
    [five] = [match.entity for match in entities_named(kb.store, "5.0")]
    assert sorted(fact.arg2 for fact in facts_of(kb.store, five)) == ["5", "5.0"]


def test_names_cover_aliases_and_types_but_not_mediators(kb):
    rows = [
        ("Lime", "also known as", "Green Lemon"),
        ("Lime", "instance of", "tropical fruits"),
        ("Kiwi", "is a", "tropical fruits"),
        ("Kiwi", "sale", "_:1", None, "_:1"),
    ]
    kb.load(kb.file("s", rows))
    assert set(kb.rows("SELECT key, exact, role, facts, text FROM oqa.names JOIN oqa.terms USING (term)")) == {
        (key(name), exact_hash(name), role, 2, text or name)
        for name, role, text in [
            ("Lime", Role.NAME, None),
            ("Kiwi", Role.NAME, None),
            ("Green Lemon", Role.ALIAS, None),
            ("tropical fruits", Role.NAME, None),
            ("tropical fruits", Role.TYPE, None),
            ("fruits", Role.TYPE_HEAD, "tropical fruits"),
        ]
    }
    assert set(kb.rows("SELECT word, role, position, length FROM oqa.words")) == {
        (key("green"), Role.ALIAS, 0, 2),
        (key("lemon"), Role.ALIAS, 1, 2),
        (key("tropical"), Role.NAME, 0, 2),
        (key("fruit"), Role.NAME, 1, 2),
    }
    assert kb.rows("SELECT count(*) FROM oqa.edges GROUP BY relation > 0 ORDER BY 1") == [(3,), (4,)]


def test_entities_are_found_by_key_and_by_words(kb):
    rows = [
        ("Dale", "in", "x", "/m/1"),
        ("West Dale", "near", "Dale", "/m/2", "/m/1"),
        ("The Old West Dale", "in", "x", "/m/3"),
        ("Vale", "alias", "Dales", "/m/4"),
    ]
    kb.load(kb.file("s", rows, confidence=0.9))
    dale, vale = entities_named(kb.store, "the dale")
    assert (dale.name, dale.is_alias, dale.facts, vale.name, vale.is_alias) == ("Dale", False, 2, "Dales", True)
    assert [match.name for match in search_entities(kb.store, "dale")][1:] == [
        "Dales",
        "West Dale",
        "The Old West Dale",
    ]
    assert [match.name for match in search_entities(kb.store, "dale old")] == ["The Old West Dale"]
    assert search_entities(kb.store, "nowhere") == search_entities(kb.store, "") == facts_of(kb.store, 10**12) == []
    facts = [(fact.arg1, fact.rel, fact.arg2, fact.confidence) for fact in facts_of(kb.store, dale.entity)]
    assert facts == [("Dale", "in", "x", 0.9), ("West Dale", "near", "Dale", 0.9)]
    assert len(facts_of(kb.store, dale.entity, limit=1)) == 1


@pytest.mark.parametrize("bytes_per_fact", [1_000_000, 10_000_000], ids=["several helpings", "several chunks"])
def test_a_load_in_pieces_equals_a_load_in_one(new_kb, monkeypatch, bytes_per_fact):
    generator = random.Random(1)

    def argument():
        number = generator.randrange(40)
        choices = [(f"Some Name {number % 9}", f"/m/{number}"), (f"odd word {number}", None), (f"_:{number}",) * 2]
        return generator.choice([*choices, (str(number), None)])

    rows = []
    for line in range(600):
        (arg1, id1), (arg2, id2) = argument(), argument()
        row = {"arg1": arg1, "arg2": arg2, "arg1_id": id1, "arg2_id": id2, "line": line, "context": f"c{line % 5}"}
        rows.append(row | {"rel": generator.choice(["is a", "r", "s"]), "source": generator.choice("ab")})
    whole, chunked = new_kb(), new_kb()
    whole.load(whole.file("s", rows))
    monkeypatch.setattr("oqa.kbs.loading.load._BYTES_PER_FACT", bytes_per_fact)
    monkeypatch.setattr("oqa.kbs.loading.staging._SAMPLED_EVERY", 20)
    monkeypatch.setattr("oqa.kbs.loading.staging._BYTES_PER_MERGED_ROW", 10_000_000)
    chunked.load(chunked.file("s", rows))

    assert chunked.rows("SELECT count(*) FROM oqa.terms") > whole.rows("SELECT count(*) FROM oqa.terms")
    for sql in [
        "SELECT * EXCLUDE (arg1_entity, arg2_entity) FROM triples ORDER BY line",
        "SELECT list(line ORDER BY line) FROM oqa.edges GROUP BY node ORDER BY 1",
        "SELECT key, exact, role, part, facts FROM oqa.names ORDER BY ALL",
        "SELECT word, role, part, facts, position, length FROM oqa.words ORDER BY ALL",
        "SELECT part, text, facts FROM oqa.relations ORDER BY ALL",
        "FROM oqa.parts",
    ]:
        assert chunked.rows(sql) == whole.rows(sql), sql
    for kb in (whole, chunked):
        for table, column in {"edges": "node", "names": "key", "words": "word", "ids": "hash", "terms": "term"}.items():
            values = kb.rows(f"SELECT {column} FROM oqa.{table}")
            assert values == sorted(values)


@pytest.mark.parametrize("size", [0, 1, 4, 1000])
def test_hashes_that_differ_only_in_their_last_bits_stay_apart(size):
    generator = np.random.default_rng(size)
    hashes = generator.integers(8, size=size) << 60 | generator.integers(5, size=size)
    distinct = list(dict.fromkeys(hashes.tolist()))
    codes, firsts = factorize(hashes)
    assert codes.tolist() == list(map(distinct.index, hashes.tolist()))
    assert firsts.tolist() == list(map(hashes.tolist().index, distinct))


def test_batches_may_be_bare_or_empty(kb):
    bare = pa.record_batch({"arg1": ["a"], "rel": ["r"], "arg2": ["b"]})
    assert kb.load(FileFacts("f", "s", [bare.slice(0, 0), bare]), FileFacts("g", "t", [])) == {"s": 1}
    with pytest.raises(OqaError, match="without arg1, rel or arg2"):
        kb.load(kb.file("s", [("a", None, "b")]))


def test_written_rows_are_freed_before_the_load_ends(kb, monkeypatch, tmp_path):
    lent, to_arrow = [], pl.DataFrame.to_arrow

    def remembered(frame, **options):
        lent.append(weakref.ref(table := to_arrow(frame, **options)))
        return table

    monkeypatch.setattr(pl.DataFrame, "to_arrow", remembered)
    with kb.store.write() as connection:
        staging = Staging(connection, tmp_path, 1 << 20)
        staging.add("terms", pl.DataFrame({"term": [1], "text": ["a"]}), only_chunk=True)
        assert staging.query("FROM oqa.terms SEMI JOIN wanted USING (term)", wanted=pl.DataFrame({"term": [1]})).height
        assert [table() for table in lent] == [None, None]
