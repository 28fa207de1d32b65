import datetime
import json

import polars as pl
import pytest

from oqa.etl import head, reading
from oqa.etl.load import load_rows
from oqa.etl.options import MAX_FIELD_LENGTH
from oqa.etl.readers import quoted
from oqa.kbs.errors import OqaError

ROWS = [("Ada", "works at", "Acme"), ("Bo", "works at", "Initech"), ("Acme", "based in", "Oslo")]
FACTS = set(ROWS)


def lines(rows, separator="\t", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


@pytest.fixture
def as_if_large(monkeypatch):
    monkeypatch.setattr(head, "HEAD_BYTES", 90)
    monkeypatch.setattr(reading, "BLOCK_BYTES", 40)
    monkeypatch.setattr(quoted, "BLOCK_BYTES", 400)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", lines([("arg1", "rel", "arg2"), *ROWS])),
        ("a.txt", lines(ROWS)),
        ("a.txt", lines(ROWS, "|")),
        ("a.csv", lines(ROWS, ",")),
        ("a.csv", lines([("Source", "Relation", "Target"), *ROWS], ",")),
        ("a.csv", "\ufeff" + lines([("SUBJECT", "Predicate", "object"), *ROWS], ";", "\r\n")),
        ("a.csv", "Who works where\n\n" + lines([("head", "relation", "tail"), *ROWS], ", ") + ",,\n"),
        ("a.tsv", "\ufeff\r\n" + lines([("head", "relation", "tail"), *ROWS], " \t ", "\r\n\r\n")),
        ("a.tsv", lines([("head", "tail", "relation"), *((a, b, r) for a, r, b in ROWS)])),
        ("a.tsv", lines([f'"{cell}"' for cell in row] for row in [("s", "p", "o"), *ROWS])),
        ("a.tsv", lines(ROWS, end="\r")),
        ("a.tsv", lines([("Staff", "", ""), ("who", "what", "where"), ("head", "relation", "tail"), *ROWS])),
        ("a.tsv", lines([("arg1", "rel", "arg2"), ROWS[0], ("arg1", "rel", "arg2"), *ROWS[1:]])),
        ("a.jsonl", lines([json.dumps({"Subject": a, "predicate": r, "object": b})] for a, r, b in ROWS)),
        ("a.jsonl", lines([json.dumps(row)] for row in ROWS)),
        ("a.json", json.dumps([{"head": a, "relation": r, "tail": b} for a, r, b in ROWS])),
        ("a.json", json.dumps([{"head": a, "relation": r, "tail": b} for a, r, b in ROWS], indent=2)),
    ],
)
def test_ways_to_save_the_same_triples(kb, name, content):
    report = kb.load(name, content, strict=True)
    assert kb.facts() == FACTS
    assert (report.kept, report.facts) == (3, 3)


def test_parquet_keeps_typed_objects(kb):
    frame = pl.DataFrame({"Subject": ["Ada"], "Predicate": ["born on"], "Object": [datetime.date(1815, 12, 10)]})
    frame.write_parquet(kb.folder / "a.parquet")
    kb.load("a.parquet")
    assert kb.rows("arg2, arg2_kind") == [("1815-12-10", "date")]


@pytest.mark.parametrize(
    "content",
    [
        "name,age,city\nAda,36,Oslo\nBo,41,Oslo\n",
        "person\trole\tteam\nAda\tengineer\tCore\nBo\tengineer\tWeb\n",
        "Part,Material,Shelf\nBolt,steel,A1\nGasket,rubber,B2\n",
        "server,status,owner\nweb1,in_use,Ada\nweb2,in_use,Bo\n",
        "subject,teacher,room\nMaths,Ada,12\nArt,Bo,14\n",
    ],
)
def test_three_columns_under_a_header_are_a_table(kb, content):
    assert kb.load("things.csv", content).files[0].format == "table"


@pytest.mark.parametrize(
    "content",
    [
        "Ada\tlikes\ttea\n",
        "ada\tknows\tbo\ncy\tlikes\ttea\n",
        "ada\tfriend\tbo\nbo\tdrink\ttea\n",
        "Norway\tcapital\tOslo\nAda\temployer\tAcme\n",
        "ada\tborn_in\toslo\nbo\tworks_at\tacme\n",
        "ada\tage\t36\nada\theight\t170\nbo\tage\t41\n",
        "Norway\tpopulation\t5500000\nNorway\tarea\t385207\n",
    ],
)
def test_a_first_row_that_is_a_fact_is_kept(kb, content):
    kb.load("a.tsv", content)
    assert kb.facts() == {tuple(line.split("\t")) for line in content.splitlines()}


def test_an_unclear_first_row_is_pointed_out(kb):
    assert "--format triples" in str(kb.load("a.tsv", "quince\tcolour\tyellow\nmedlar\tsize\tsmall\n"))
    assert "--format triples" not in str(kb.load("b.tsv", "fruit\tcolour\tweight\nmedlar\tbrown\t20\n"))


def test_format_overrides_the_guess(kb):
    kb.load("a.csv", "name,age,city\nAda,36,Oslo\n", format="triples")
    assert kb.facts() == {("name", "age", "city"), ("Ada", "36", "Oslo")}


def test_quotes_are_text_unless_a_spreadsheet_wrote_them(kb):
    kb.load("a.tsv", 'arg1\trel\targ2\n"Lanterns"\tis a\tsong\n"Big Al\tplays\t12" singles\n')
    kb.load("b.tsv", 'arg1\trel\targ2\n"Tide"\tis a\tsong\n')
    kb.load("c.tsv", 'arg1\trel\targ2\n"Lee, Ann"\tsings\t"The ""Reef"""\n')
    assert kb.facts() == {
        ('"Lanterns"', "is a", "song"),
        ('"Big Al', "plays", '12" singles'),
        ('"Tide"', "is a", "song"),
        ("Lee, Ann", "sings", 'The "Reef"'),
    }


def test_optional_columns(kb):
    kb.load("a.csv", "subject,predicate,object,confidence,count,source\nAda,likes,tea,0.5,3,her diary\n")
    assert kb.rows("source, confidence, count, context, line") == [("a", 0.5, 3, "her diary", 2)]


def test_numbers_and_dates_as_spreadsheets_write_them(kb):
    rows = "s;p;o\nAda;height;1,70\nBo;height;2\nAda;born;25/02/1990\nBo;born;01/03/1985\nAda;pay;41.000\n"
    kb.load("a.csv", rows + "Bo;pay;1.200,50\n")
    values = {(a, r): v for a, r, v in kb.rows("arg1, rel, arg2_value")}
    assert values == pytest.approx(
        {
            ("Ada", "height"): 1.7,
            ("Bo", "height"): 2,
            ("Ada", "born"): 1990.0225,
            ("Bo", "born"): 1985.0301,
            ("Ada", "pay"): 41000,
            ("Bo", "pay"): 1200.5,
        },
        rel=1e-12,
    )


def test_an_ambiguous_date_asks_for_its_order(kb):
    with pytest.raises(OqaError, match=r"a\.csv:2.*--date-order"):
        kb.load("a.csv", "s,p,o\nAda,born,01/02/1990\n")
    kb.load("a.csv", date_order="mdy")
    assert kb.facts() == {("Ada", "born", "1990-01-02")}


@pytest.mark.parametrize("separator", ["\t", ","])
@pytest.mark.parametrize("is_large", [False, True])
def test_malformed_lines_are_reported_by_number(kb, request, separator, is_large):
    if is_large:
        request.getfixturevalue("as_if_large")
    rows = [("arg1", "rel", "arg2"), *ROWS, (), ("short", "row"), *ROWS * 3, ("a", "b", "c", "d"), ("x", "", "z")]
    report = kb.load("a.csv", lines([*rows, ROWS[0], ("alone",)], separator))
    assert sorted(line.line for line in report.skipped_lines) == [6, 16, 17, 19]
    assert (report.read, report.kept, report.skipped) == (17, 13, 4)
    assert [line for (line,) in kb.rows("line")] == [2, 3, 4, *range(7, 16), 18]
    with pytest.raises(OqaError, match=r"a\.csv:(6|16|19): .*--strict"):
        kb.load("a.csv", strict=True)


def test_a_large_csv_counts_the_lines_inside_its_cells(kb, as_if_large):
    content = lines([("s", "p", "o"), *ROWS * 2, ("Ada", "wrote", '"one\ntwo, ""three"""'), *ROWS * 3, ("x",)], ",")
    assert [line.line for line in kb.load("a.csv", content).skipped_lines] == [19]
    assert kb.facts() == {*FACTS, ("Ada", "wrote", 'one\ntwo, "three"')}


def test_an_unclosed_quote_swallows_no_rows(kb, as_if_large):
    with pytest.raises(OqaError, match="quote"):
        kb.load("a.csv", lines([("s", "p", "o"), *ROWS * 2, ("Ada", "wrote", '"one'), *ROWS], ","))


def test_bytes_that_are_not_utf8_are_never_guessed_at(kb):
    content = lines([*ROWS, ("Zoë", "works at", "Acme")]).encode("cp1252")
    assert [(line.line, "UTF-8" in line.reason) for line in kb.load("a.tsv", content).skipped_lines] == [(4, True)]
    kb.load("a.tsv", encoding="cp1252")
    assert ("Zoë", "works at", "Acme") in kb.facts()


def test_field_length_limit(kb):
    report = kb.load("a.tsv", lines([*ROWS, *(("Ada", "wrote", "é" * (MAX_FIELD_LENGTH + n)) for n in (0, 1))]))
    assert report.facts == 4
    assert [(line.line, "100,000" in line.reason) for line in report.skipped_lines] == [(5, True)]


def test_json_lines_with_lists_numbers_and_bad_lines(kb):
    content = '{"s":"Ada","p":"likes","o":["tea","jam"]}\n{"s":"Ada","p":"id","o":12345678901234567890}\n{"s":\n'
    assert [line.line for line in kb.load("a.jsonl", content).skipped_lines] == [3]
    assert kb.facts() == {("Ada", "likes", "tea"), ("Ada", "likes", "jam"), ("Ada", "id", "12345678901234567890")}


def test_extracted_or_curated(kb):
    kb.load("mine.tsv", lines(ROWS * 100))
    kb.load("phrases.tsv", lines((f"a{i}", f"came {i} times to", "b") for i in range(300)))
    kb.load("reverb-sample.tsv", lines(ROWS))
    assert kb.rows("DISTINCT source, extracted") == [("mine", False), ("phrases", True), ("reverb-sample", True)]


@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        (list(row) for row in ROWS),
        [{"head": a, "relation": r, "tail": b} for a, r, b in ROWS],
        pl.DataFrame(ROWS, orient="row"),
        pl.DataFrame(ROWS, ["subject", "predicate", "object"], orient="row").to_arrow(),
    ],
)
def test_load_rows_replaces_its_source(kb, rows):
    load_rows(kb.store, [("Ada", "age", 36)], source="mine")
    assert kb.facts() == {("Ada", "age", "36")}
    load_rows(kb.store, rows, source="mine")
    assert kb.facts() == FACTS


@pytest.mark.parametrize("wrap", [list, pl.DataFrame])
def test_load_rows_of_a_wide_table(kb, wrap):
    load_rows(kb.store, wrap([{"name": "Ada", "age": 36}, {"name": "Bo", "age": 41}]), source="pilots")
    assert {("Ada", "age", "36"), ("Bo", "is a", "pilot")} <= kb.facts()


@pytest.mark.parametrize("rows", [[], [("a", "b")], "abc", 5, pl.DataFrame()])
def test_rows_without_facts_are_refused(kb, rows):
    with pytest.raises(OqaError):
        load_rows(kb.store, rows, source="mine")
