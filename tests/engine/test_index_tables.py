import numpy as np
import pytest

import oqa
from oqa.index import tables
from oqa.index.graph import StoreIndex


@pytest.fixture(scope="module")
def kb(tmp_path_factory):
    rng, kb = np.random.default_rng(0), oqa.open(tmp_path_factory.mktemp("tables") / "oqa.duckdb")
    for source in ("first", "second"):
        numbers = rng.integers(300, size=(900, 2)).tolist()
        kb.load_rows([(f"Zoë {a}", f"knows {a % 3}", f"Émile {b}") for a, b in numbers], source=source)
    return kb


@pytest.mark.parametrize("mode", ["cached", "evicted", "loaded", "too large"])
@pytest.mark.parametrize(("name", "key"), [("edges", "node"), ("names", "key"), ("words", "word"), ("terms", "term")])
def test_rows_are_equal_in_every_cache_mode(kb, monkeypatch, mode, name, key):
    monkeypatch.setattr(tables, "_MIN_COST_BEFORE_LOADING", 0 if mode in ("loaded", "too large") else 1 << 60)
    monkeypatch.setattr(tables, "_MAX_CACHED_ROWS", 50 if mode == "evicted" else 1 << 60)
    monkeypatch.setattr(tables, "_MAX_ROWS_IN_MEMORY", 100 if mode == "too large" else 1 << 30)
    table, rng = getattr(StoreIndex(kb.store), name), np.random.default_rng(1)
    value_column = "text" if name == "terms" else "other_term" if name == "edges" else "term"
    stored = kb.sql(f"SELECT {key}, {value_column} FROM oqa.{name}").rows()
    present = {row[0] for row in stored}
    pool = np.array(sorted(present | {each + (1 << 40 if key in ("key", "word") else 10_000) for each in present}))
    for size in (0, 1, 1, 5, 5, 30, 400, 30):
        keys = np.sort(rng.choice(pool, size, replace=False))
        table.prefetch_keys(keys[::2].tolist())
        rows = table.get_rows(keys)
        assert rows[key].tolist() == sorted(rows[key].tolist())
        actual = sorted(zip(rows[key].tolist(), rows[value_column].tolist(), strict=True))
        assert actual == sorted(row for row in stored if row[0] in set(keys.tolist()))
        if isinstance(table, tables.HashedTable):
            possible_keys, stored_keys = (
                set(keys[table.may_contain(keys)].tolist()),
                present.intersection(keys.tolist()),
            )
            assert possible_keys == stored_keys if size == 400 else possible_keys >= stored_keys
    assert bool(table._all_rows) == (mode == "loaded")
