import csv
import io
import json
import pickle
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import polars as pl
import pytest

from oqa import Answer, Example, Fact, Result, ResultColumn
from oqa.cli.asking import Printer
from oqa.display.values import format_value
from oqa.learning.scoring import grade_result
from oqa.serialization import dump_json

COLUMNS = (ResultColumn("region", "text"), ResultColumn("average", "number", is_computed=True))
ROWS = (("North", 211000 / 3), ("日本", -70), ("=<b>\x1b", None))


def build_result(columns=COLUMNS, rows=ROWS, **answer_fields):
    answers = tuple(Answer(format_value(list(row)), **answer_fields) for row in rows)
    return Result("q", "answered", answers, 1.0, "q", interpretation="Average by region", columns=columns, rows=rows)


@pytest.mark.parametrize(
    ("value", "unit", "expected"),
    [
        (211000 / 3, None, "70333.33"),
        (100 / 3, "%", "33.33333%"),
        (0.1 + 0.2, None, "0.3"),
        (-1234567.125, "$", "-$1234567.125"),
        (1e-10 / 3, "m", "3.333333e-11 m"),
        (1e300, None, "1e+300"),
        (-0.0, None, "0"),
        (2.0**53, None, "9007199254740992"),
        (10**30 + 1, None, "1" + "0" * 29 + "1"),
        (Decimal("12345678901234567890.123456789012"), None, "12345678901234567890.123456789012"),
        (timedelta(milliseconds=-250), None, "-0:00:00.25"),
        (timedelta(days=3), None, "3 days"),
        (True, None, "yes"),
    ],
)
def test_format_value(value, unit, expected):
    assert format_value(value, unit) == expected


def test_stored_float_is_not_rounded():
    assert format_value(3.141592653589793, is_computed=False) == "3.141592653589793"


def test_json_rows_are_exact():
    number = Decimal("12345678901234567890.125")
    row = (number, 1 / 3, datetime(2024, 3, 1, 9, tzinfo=UTC), time(9, 30), -timedelta(1, 90.5), [date(2024, 3, 1)])
    result = pickle.loads(pickle.dumps(build_result(COLUMNS[:1] * len(row), (row,))))
    expected = [number, Decimal(repr(1 / 3)), "2024-03-01T09:00:00+00:00", "09:30:00", "-P1DT1M30.5S", ["2024-03-01"]]
    assert json.loads(dump_json(result.to_dict()), parse_float=Decimal)["rows"] == [expected]
    assert json.loads(json.dumps(result.to_dict()))["rows"][0][0] == float(number)


def test_terminal_aligns_table():
    assert str(build_result()).splitlines() == [
        "Interpretation: Average by region",
        "region     average",
        "────────  ────────",
        "North     70333.33",
        "日本           -70",
        "=<b>\\x1b",
        "3 rows, confidence 1.00",
    ]


def test_one_requested_column_shows_sample_and_runners_up():
    result = build_result(
        (COLUMNS[0], ResultColumn("total", "number", requested=False)),
        (("North", 3),),
        evidence=(Fact("order 1", "region", "North", "orders"),),
        row_count=1200,
        rows_query="?x: (?x, region, North)",
        is_sample=True,
        runners_up=(Answer("South"),),
    )
    assert str(result).splitlines()[1] == result.texts[0]
    for output in (str(result), result._repr_html_()):
        for expected in ("Covers 1,200 rows; the evidence is a sample.", "(?x, region, North)", "South"):
            assert expected in output
    assert result.to_dict()["answers"][0]["runners_up"][0]["text"] == "South"


def test_notebook_table_escapes_cells():
    html = build_result()._repr_html_()
    assert "=&lt;b&gt;" in html
    assert ">70333.33<" in html


def test_csv_has_full_precision(capsys):
    Printer(as_json=False, as_csv=True, show_all=False).show(build_result())
    expected = [["region", "average"], ["North", repr(211000 / 3)], ["日本", "-70"], ["'=<b>\x1b", ""]]
    assert list(csv.reader(io.StringIO(capsys.readouterr().out))) == expected


@pytest.mark.usefixtures("pantry")
def test_batch_csv_has_one_record_for_each_answer(oqa):
    questions = "What fruits are a source of vitamin C?\nWho is Zed Quill?\n"
    records = csv.DictReader(io.StringIO(oqa("ask", "--batch", "-", "--csv", input=questions).stdout))
    expected = [("1", "answered", "Guava"), ("1", "answered", "Lychee"), ("2", "unknown", "")]
    assert sorted((record["id"], record["status"], record["answer"]) for record in records) == expected


@pytest.mark.parametrize(
    ("column_type", "values", "dtype"),
    [
        ("number", [1, 2.5, None], pl.Float64),
        ("number", [1, Decimal("2.5"), Decimal("0.125")], pl.Decimal),
        ("number", [1, 10**25], pl.Int128),
        ("date", [date(2024, 3, 1), None], pl.Date),
        ("duration", [], pl.Duration),
        ("text", [["a", "b"], []], pl.List),
    ],
)
def test_to_polars_keeps_values(column_type, values, dtype):
    frame = build_result((ResultColumn("a", column_type),) * 2, tuple(zip(values, values, strict=True))).to_polars()
    assert (frame.columns, frame.dtypes[0], frame["a"].to_list()) == (["a", "a_"], dtype, values)


def test_to_polars_makes_text_of_mixed_date_precisions():
    frame = build_result((ResultColumn("a", "date"),), ((date(2024, 3, 1),), ("1990-05",))).to_polars()
    assert frame["a"].to_list() == ["2024-03-01", "1990-05"]


@pytest.mark.parametrize(
    ("rows", "ordered", "expected"),
    [
        ([["North", "March 1, 2024", "$70,333.33"], ["South", None, 70]], True, True),
        ([[70, "south"], ["2024-03-01", "North", 70333.334]], False, True),
        ([[70, "south"], ["2024-03-01", "North", 70333.334]], True, False),
        ([["South", 70]], False, False),
        ([], False, False),
    ],
)
def test_rows_are_graded_on_requested_columns(rows, ordered, expected):
    columns = (*COLUMNS, ResultColumn("day", "date"), ResultColumn("rank", "number", requested=False))
    result = build_result(columns, (("North", 211000 / 3, date(2024, 3, 1), 1), ("South", 70, None, 2)))
    assert grade_result(Example("1", "q", rows=rows, ordered=ordered), result) == (expected, float(expected))


def test_train_and_evaluate_accept_rows(pantry, tmp_path):
    rows = {"What shade is Lychee?": [["red"]], "What fruits are a source of vitamin C?": [["Guava"], ["Lychee"]]}
    path = tmp_path / "pairs.jsonl"
    path.write_text("\n".join(json.dumps({"question": question, "rows": rows[question]}) for question in rows))
    assert pantry.train(path).reachable == 2
    incorrect = Example("3", "What is the colour of Guava?", rows=[])
    [figures] = pantry.evaluate([path, incorrect], min_confidence=0)
    assert (figures["exact"], figures["wrong"]) == (66.7, 33.3)
