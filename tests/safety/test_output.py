import csv
import io
import random

import polars as pl
import pytest

from oqa.kbs.formulas import escape_formula, escape_formula_cells

FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@A1", "\t=1", " =1", "-A1", "'=1"]
PLAIN_TEXTS = ["-5", "-1.5e-10", "-1,200.50", "-12%", "-", "a=b", "Zoë 日本"]


def test_piped_csv_escapes_formulas_and_is_utf8(oqa, kb):
    kb.load_rows([("Ada", "likes", "tea")], source="a")
    texts = ", ".join("'" + text.replace("'", "''") + "'" for text in FORMULAS + PLAIN_TEXTS if text.isascii())
    statement = f"""SELECT unnest([{texts}, 'Zo' || chr(235) || ' ' || chr(26085) || chr(26412)]) AS "=x", -7 AS n"""
    output = oqa("sql", statement, "--csv", env={"PYTHONIOENCODING": "latin-1"}).stdout
    expected = [f"'{text}" for text in FORMULAS] + PLAIN_TEXTS
    assert list(csv.reader(io.StringIO(output))) == [["'=x", "n"], *([text, "-7"] for text in expected)]


def test_frame_and_scalar_escaping_agree():
    generator = random.Random(0)
    texts = ["".join(generator.choices("=+-@'\" \t\r\n1.,e%a", k=generator.randint(0, 5))) for _ in range(3000)]
    assert escape_formula_cells(pl.DataFrame({"text": texts}))["text"].to_list() == list(map(escape_formula, texts))


@pytest.mark.parametrize("suffix", ["tsv", "nt"])
def test_export_has_no_local_path(kb, write_file, tmp_path, suffix):
    base = tmp_path.as_uri()
    triples = [f"<{base}/{name}/card.ttl#me> <{base}/v#knows> <{base}/> ." for name in "ab"]
    kb.load(write_file("old.nt", "\n".join(triples)))
    kb.load(write_file("in/card.ttl", "@prefix x: <http://x.test/> .\n<#me> x:wrote <> ; x:in <.> ."))
    kb.load(write_file("in/staff.csv", "name,salary\nAda,1\nAda,2\n"))
    kb.export(output := tmp_path / f"out.{suffix}")
    assert tmp_path.parent.name not in output.read_text()
    kb.load(output, source="copy")
    assert kb.sql("SELECT count(DISTINCT arg1_id) FROM triples WHERE source = 'copy' AND rel = 'knows'").item() == 2
