import csv
import io
import random
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pytest

from oqa.kbs.errors import OqaError


def format_csv(header, cells):
    text = io.StringIO()
    csv.writer(text).writerows([("name", header), *((f"r{index}", cell) for index, cell in enumerate(cells))])
    return text.getvalue()


def parse_decimals(text):
    return list(map(Decimal, text.split()))


@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize(
    ("header", "cells", "kind", "unit", "expected"),
    [
        ("debt", ["12345678901234567890", "51", "7"], "number", None, [12345678901234567890, 51, 7]),
        ("debt", ["9007199254740993", "51", "7"], "number", None, [9007199254740993, 51, 7]),
        ("card id", ["9007199254740993", "51", "7"], "code", None, ["9007199254740993", "51", "7"]),
        ("price", ["$0.10", "$1,200.20", "($3)"], "number", "USD", parse_decimals("0.1 1200.2 -3")),
        ("price (CAD)", ["$5", "6", "CAD 7"], "number", "CAD", [5, 6, 7]),
        ("price", ["$5", "$6", "$7", "$8", "€9"], "code", None, ["$5", "$6", "$7", "$8", "€9"]),
        ("level", ["1.5e-10", "2", "0.5"], "number", None, [1.5e-10, 2, 0.5]),
        ("power", ["500 mW", "2 W", "3 W", "1 MW"], "number", "W", parse_decimals("0.5 2 3 1000000")),
        ("length (m)", ["5", "2 km", "30 cm"], "number", "m", parse_decimals("5 2000 0.3")),
        ("weight_kg", ["5", "6", "7"], "number", "kg", [5, 6, 7]),
        ("heat", ["212 °F", "20 °C", "0 °C"], "number", "°C", [100, 20, 0]),
        ("fans", ["12K", "1.5M", "400", "2B"], "number", None, [12_000, 1_500_000, 400, 2_000_000_000]),
        ("revenue", ["1.5m", "2m"], "number", None, [1_500_000, 2_000_000]),
        ("price", ["10", "ask us"], "number", None, [10, None]),
        ("sent", ["5 Mar 2024 09:00 PST"], "instant", None, [datetime(2024, 3, 5, 17, tzinfo=UTC)]),
        ("era", ["1980s", "1990s", "2000s"], "text", None, ["1980s", "1990s", "2000s"]),
        ("share", ["15%", "7.5%", "0%"], "number", "%", parse_decimals("15 7.5 0")),
        ("salary", ["100", "900 (est.)", "300*", "4[a]", "~5"], "number", None, [100, 900, 300, 4, 5]),
        ("salary", ["100", "on request", "300"], "number", None, [100, None, 300]),
        ("scores", ["10;10;5", "7", ""], "number", None, [[10, 10, 5], [7], None]),
        ("start", ["9:05", "5:45 pm", "12am"], "time", None, [time(9, 5), time(17, 45), time(0)]),
        ("lap", ["1:02.25", "0:59", "1:00:00"], "duration", None, [timedelta(seconds=s) for s in (62.25, 59, 3600)]),
        ("hours", ["26:30", "1h 30m", "PT2H"], "duration", None, [timedelta(hours=h) for h in (26.5, 1.5, 2)]),
        ("born", ["25/03/61", "14/07/05"], "date", None, [date(1961, 3, 25), date(2005, 7, 14)]),
        ("expiry", ["25/03/61", "14/07/05"], "date", None, [date(2061, 3, 25), date(2005, 7, 14)]),
        (
            "seen",
            ["2024-03-05 09:00:00.25", "2024-03-05T10:30", "2024-03-06"],
            "timestamp",
            None,
            [datetime(2024, 3, 5, 9, 0, 0, 250_000), datetime(2024, 3, 5, 10, 30), datetime(2024, 3, 6)],
        ),
        (
            "opened",
            ["2024-03-05T09:00:00-08:00", "2024-03-05 12:00+0100", "2024-03-05T01:00:00Z"],
            "instant",
            None,
            [datetime(2024, 3, 5, hour, tzinfo=UTC) for hour in (17, 11, 1)],
        ),
    ],
)
def test_column_gets_exact_values(read_file, request, is_streamed, header, cells, kind, unit, expected):
    if is_streamed:
        request.getfixturevalue("small_batches")
    [table] = read_file("items.csv", format_csv(header, cells))
    assert (table.get_column(header).kind, table.get_column(header).unit) == (kind, unit)
    assert table.get_values(header) == expected


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2024-03", "2024-04-05", "2019", "2020-01-01", "soon"], ["2024-03", None, "2019", None, "soon"]),
        (["2024-03-05 09:00:00-08:00", "2024-03-05T01:00:00Z"], ["2024-03-05T09:00:00-08:00", None]),
        (["1.50|x|2", "3|4"], [["1.5", "x", "2"], None]),
    ],
)
def test_overrides_keep_what_the_value_cannot(read_file, cells, expected):
    assert read_file("items.csv", format_csv("value", cells))[0].get_overrides("value") == expected


def test_remark_moves_to_its_own_column(read_file):
    [table] = read_file("staff.csv", format_csv("salary", ["(100)", "900 (est.)", "none (left)", "5", "6"]))
    assert table.get_values("salary") == [-100, 900, None, 5, 6]
    assert table.get_values("salary remark") == [None, "est.", None, None, None]


@pytest.mark.parametrize("cells", [["1.200 €", "950 €"], ["1.200", "950"]])
def test_possible_thousands_dot_is_not_guessed(read_file, cells):
    with pytest.raises(OqaError, match="--decimal"):
        read_file("items.csv", format_csv("price", cells))
    assert read_file("items.csv", decimal=",")[0].get_values("price") == [1200, 950]


@pytest.mark.parametrize(
    ("last_cell", "kind", "expected"),
    [
        ("ask us", "number", None),
        ("0.125", "number", Decimal("0.125")),
        ("9" * 25, "number", int("9" * 25)),
        ("007", "code", "007"),
    ],
)
def test_last_row_decides_the_dtype(read_file, small_batches, last_cell, kind, expected):
    [table] = read_file("items.csv", format_csv("size", [*range(1000), last_cell]))
    assert (table.get_column("size").kind, table.get_values("size")[-1]) == (kind, expected)
    assert list(map(int, table.get_values("size")[:-1])) == list(range(1000))


def test_last_row_decides_the_date_order(read_file, small_batches):
    cells = [f"01/02/{1800 + index}" for index in range(300)] + ["01/13/2024"]
    assert read_file("items.csv", format_csv("due", cells))[0].get_values("due")[0] == date(1800, 1, 2)


@pytest.mark.parametrize("template", ["{:f}", "${:,f}", "{:,f} USD", "{:f} kg"])
def test_random_decimals_are_exact(read_file, small_batches, template):
    rng = random.Random(3)
    numbers = [Decimal(rng.randint(-(10**17), 10 ** rng.randint(1, 19))).scaleb(-rng.randint(0, 4)) for _ in range(200)]
    assert read_file("items.csv", format_csv("total", map(template.format, numbers)))[0].get_values("total") == numbers


@pytest.mark.parametrize("seed", range(4))
def test_random_cells_keep_their_text_and_lines(read_file, small_batches, seed):
    rng = random.Random(seed)
    cells = ["x" + "".join(rng.choices('ab,"\né', k=rng.randint(0, 6))) + f"y{index}" for index in range(200)]
    content = format_csv("note", cells) + 'r,5" disk\n' * (seed % 2)
    [table] = read_file("items.csv", content)
    assert table.get_values("note") == [" ".join(cell.split()) for cell in cells] + ['5" disk'] * (seed % 2)
    lines = content.split("\n")
    assert [lines[line - 1].split(",")[0] for line in table.frame["line"]] == table.get_values("name")
