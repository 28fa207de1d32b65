import re
import shutil
from pathlib import Path

import duckdb
import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "sql.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def kb(new_kb):
    kb = new_kb()
    curated = [
        ("Lychee", "is a", "fruit", "/m/1"),
        ("Lychee", "weight", "20", "/m/1"),
        ("Lychee", "alias", "Litchi", "/m/1"),
        ("Lychee", "contains", "Vitamin C", "/m/1"),
    ]
    extracted = [("lychees", "are a source of", "vitamin C"), ("lychees", "weight", "25"), ("Açaí", "is", "dark")]
    kb.load(kb.file("garden", curated), kb.file("web", extracted, extracted=True))
    with kb.store.write() as connection:
        connection.execute("INSERT INTO oqa.rewrites VALUES ('contain', 'source of', false, 2, 0.5, 'mined')")
    return kb


@pytest.mark.parametrize("name", ["oqa.duckdb", "facts.db"])
def test_the_documented_sql_finds_rows_in_a_plain_client(kb, tmp_path, name):
    with duckdb.connect(shutil.copy(kb.store.path, tmp_path / name), read_only=True) as client:
        blocks = re.findall(r"```sql\n(.*?)```", PAGE, re.DOTALL)
        assert blocks
        for sql in blocks:
            assert client.execute(sql).fetchall(), sql
        views = dict(
            client.sql(
                "SELECT view_name, comment FROM duckdb_views() WHERE schema_name = 'main' AND NOT internal"
            ).fetchall()
        )
        assert len(views) == 8 and all(views.values())
        for view in views:
            documented = re.search(rf"^\| `{view}` \|.*\|(.*)\|$", PAGE, re.MULTILINE)[1]
            assert re.findall(r"`(\w+)`", documented) == client.sql(f"FROM {view}").columns


def test_an_entity_gathers_its_spellings(kb):
    assert kb.rows("SELECT * EXCLUDE entity FROM entities WHERE name = 'Lychee'") == [
        ("Lychee", 6, ["Lychee", "lychees"], ["Litchi"], ["/m/1"], ["garden", "web"])
    ]


def test_macros_match_words_names_aliases_and_ids(kb):
    assert kb.rows("SELECT arg1 FROM search('DARK acai')") == [("Açaí",)]
    assert kb.rows("FROM search('vita')") == []
    for name in ("lychee", "Litchi", "/m/1"):
        assert kb.rows("SELECT count(*) FROM facts_about(?)", name) == [(6,)]
    assert kb.rows("SELECT count(*) FROM facts_about('vitamin c')") == [(2,)]
