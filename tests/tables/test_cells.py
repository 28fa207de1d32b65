import csv
import datetime
import io
import random

import pytest

from oqa.kbs.errors import OqaError


def column_file(header, cells, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("name", header), *((f"r{i}", c) for i, c in enumerate(cells))])
    return {"things.csv": text.getvalue()}


def read_column(desk, header, cells, separator=",", **options):
    return desk.read(column_file(header, cells, separator), **options).filter(rel=header)["arg2"].to_list()


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("price", ["$1,200.50", "$3", "-$4.10", "($5.00)"], ["1200.5", "3", "-4.1", "-5"]),
        ("price", ["1.200,50 €", "3,5 €"], ["1200.5", "3.5"]),
        ("price", ["1 200,5", "1'000", "12"], ["1200.5", "1000", "12"]),
        ("price", ["1,23,456", "1,000"], ["123456", "1000"]),
        ("price", ["$1.2M", "$950k", "$2bn", "$3m"], ["1200000", "950000", "2000000000", "3000000"]),
        ("views", ["1.5m", "950k"], ["1500000", "950000"]),
        ("depth", ["1.5 m", "2 m", "50 cm"], ["1.5", "2", "0.5"]),
        ("disk", ["512 GB", "256 GB", "2 TB"], ["512", "256", "2000"]),
        ("share", ["15%", "7.5 %"], ["15", "7.5"]),
        ("share", ["15%", "0.2"], ["15%", "0.2"]),
        ("price", ["$5", "€5"], ["$5", "€5"]),
        ("mass", ["1.5E+3", "2e-2"], ["1500", "0.02"]),
        ("count", ["4", "N/A", "-", "none", "5"], ["4", "5"]),
        ("region", ["NA", "EU", "None", "n/a"], ["NA", "EU", "None"]),
        ("seat", ["12B", "14A", "3K"], ["12B", "14A", "3K"]),
        ("version", ["1.10", "1.2"], ["1.10", "1.2"]),
        ("gateway", ["192.168.100.200", "172.116.100.101"], ["192.168.100.200", "172.116.100.101"]),
        ("release", ["1.2.24", "3.1.10"], ["1.2.24", "3.1.10"]),
        ("due", ["01/02/2024", "13/02/2024"], ["2024-02-01", "2024-02-13"]),
        ("due", ["1/2/24", "2/13/24"], ["2024-01-02", "2024-02-13"]),
        ("due", ["01.02.2024", "03.04.2024"], ["2024-02-01", "2024-04-03"]),
        ("due", ["March 5th, 2024", "05-Mar-24", "Tue, 5 Mar 2024", "2024/3/5"], ["2024-03-05"] * 4),
        ("due", ["March 2024", "2024-04", "05/2024"], ["2024-03", "2024-04", "2024-05"]),
        ("due", ["2024-03-05 00:00:00"], ["2024-03-05"]),
        ("due", ["3/15/2024 12:05 AM", "3/15/2024 1:30 pm"], ["2024-03-15T00:05:00", "2024-03-15T13:30:00"]),
        ("start date", ["45322", "45323"], ["2024-01-31", "2024-02-01"]),
        ("sales to date", ["45322", "45323"], ["45322", "45323"]),
        ("paid", ["TRUE", "false", "Y"], ["yes", "no", "yes"]),
        ("is_open", ["1", "0"], ["yes", "no"]),
        ("children", ["1", "0"], ["1", "0"]),
        ("status", ["On Hold", "on  hold", "ON HOLD", "Done"], ["On Hold"] * 3 + ["Done"]),
        ("tags", ["red|blue", "Red | green|"], ["Red", "blue", "Red", "green"]),
        ("skills", ["SQL, Go", "Go, C, SQL", "C"], ["Go", "SQL", "C", "Go", "SQL", "C"]),
        ("authors", ["Lee, Ann", "Lee, Bo"], ["Lee, Ann", "Lee, Bo"]),
        ("notes", ["late; call first"], ["late; call first"]),
    ],
)
def test_cells_get_one_spelling(desk, header, cells, expected):
    assert read_column(desk, header, cells) == expected


@pytest.mark.parametrize(("header", "cells"), [("zip", ["94105", "10001"]), ("locker", ["007", "120"])])
def test_codes_stay_text(desk, header, cells):
    facts = desk.read(column_file(header, cells)).filter(rel=header)
    assert facts.select("arg2", "arg2_is_text").rows() == [(cell, True) for cell in cells]


def test_ambiguity_names_the_line_and_the_option_that_settles_it(desk):
    with pytest.raises(OqaError, match=r"things.csv:3: '01/02/2024' under 'due'.*--date-order"):
        read_column(desk, "due", ["01/01/2024", "01/02/2024"])
    assert read_column(desk, "due", ["01/02/2024"], date_order="mdy") == ["2024-01-02"]
    with pytest.raises(OqaError, match=r"things.csv:2: '1.234' under 'mass'.*--decimal"):
        read_column(desk, "mass", ["1.234", "12"], ";")
    assert read_column(desk, "mass", ["1.234"], ";", decimal=",") == ["1234"]
    with pytest.raises(OqaError, match="not written the same way"):
        read_column(desk, "due", ["13/01/2024", "01/13/2024"])


def test_other_columns_settle_an_ambiguous_one(desk):
    facts = desk.triples({"parts.csv": "name;mass;price;made;sold\nbolt;1.234;2,5;01/02/2024;25/02/2024\n"})
    assert {("bolt", "mass", "1234"), ("bolt", "made", "2024-02-01")} <= facts


def test_a_cell_that_is_no_number_is_kept_and_reported(desk):
    assert read_column(desk, "mass", ["1.50", "2", "3", "about 4"]) == ["1.5", "2", "3", "about 4"]
    assert "'about 4'" in desk.notes


@pytest.mark.parametrize(("thousands", "point"), [(",", "."), (".", ","), (" ", ","), ("", ".")])
def test_random_numbers_survive_each_spelling(desk, thousands, point):
    rng = random.Random(1)
    numbers = [rng.randrange(-(10 ** rng.randrange(1, 12)), 10 ** rng.randrange(1, 12)) / 100 for _ in range(300)]
    cells = [f"{number:,.2f}".translate({ord(","): thousands, ord("."): point}) for number in numbers]
    assert [float(text) for text in read_column(desk, "amount", cells, ";")] == numbers


@pytest.mark.parametrize("pattern", ["%d/%m/%Y", "%m-%d-%Y", "%d.%m.%y", "%B %d, %Y", "%d %b %Y"])
def test_random_dates_survive_each_spelling(desk, pattern):
    rng = random.Random(2)
    days = [datetime.date(1970, 1, 1) + datetime.timedelta(rng.randrange(30_000)) for _ in range(200)]
    assert read_column(desk, "seen", [day.strftime(pattern) for day in days]) == [str(day) for day in days]
