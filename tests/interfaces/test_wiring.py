"""Options that the manual's examples leave out reach the library."""

from importlib.util import find_spec

import pytest


def test_table_options(oqa):
    (oqa.folder / "crates.csv").write_bytes("code;label;weight;sent\nA1;Café;1,250;01/02/2024\n".encode("cp1252"))
    oqa("load", "crates.csv", "--key", "label", "--decimal", ",", "--date-order", "dmy", "--encoding", "cp1252")
    values = {row["rel"]: row["arg2"] for row in oqa.json("sql", "FROM triples WHERE arg1 = 'Café'")}
    assert (float(values["weight"]), values["sent"]) == (1.25, "2024-02-01")


def test_rules_travel_through_a_file(oqa, pantry):
    pantry.rules.add("tint", "colour")
    oqa("rules", "export", "rewrites", "rules.tsv")
    oqa("rules", "forget", "tint", "colour")
    assert "tint" not in str(pantry.sql("FROM rewrites").rows())
    oqa("rules", "import", "rewrites", "rules.tsv")
    assert "tint" in str(pantry.sql("FROM rewrites").rows())


def test_grow_stores_new_pairs(oqa):
    years = {"Ada Norrish": 1901, "Ben Okafor": 1912, "Cleo Marsh": 1923, "Dev Anand": 1934, "Eli Strand": 1945}
    (oqa.folder / "lives.txt").write_text("".join(f"{name} was born in {year}.\n\n" for name, year in years.items()))
    (oqa.folder / "seeds.tsv").write_text("".join(f"{name}\t{year}\n" for name, year in list(years.items())[:4]))
    oqa("grow", "lives.txt", "--seeds", "seeds.tsv", "--relation", "was born in")
    assert oqa("query", "?y: (Eli Strand, born in, ?y)").stdout.splitlines()[1] == "1945"


@pytest.mark.skipif(not find_spec("en_core_web_sm"), reason="needs spaCy's English pipeline")
def test_extract_tsv_prints_four_columns_and_stores_nothing(oqa):
    (oqa.folder / "lines.txt").write_text("Ada Norrish founded the Harbour Society .\n")
    printed = oqa("extract", "lines.txt", "--tsv", "--sentence-per-line").stdout
    assert printed.split("\t")[:3] == ["Ada Norrish founded the Harbour Society .", "founded", "Ada Norrish"]
    assert printed.count("\t") == 3
    assert not (oqa.folder / "oqa.duckdb").exists()
