import pytest

from oqa.kbs.errors import OqaError

STAFF = "name,team,pay\nAnn,Sales,100\nBo,Sales,200\n"
STAFF_ROWS = [("Ann", "Sales", 100), ("Bo", "Sales", 200)]


@pytest.mark.parametrize(
    "totals", ["Total,,300", ",,300", "\n,,300", ",Sales Total,300\n,Grand Total,300", "Average,,150", "Total,,900"]
)
def test_total_rows_are_left_out(read_file, totals):
    [table] = read_file("staff.csv", f"{STAFF}{totals}\n")
    assert table.rows == STAFF_ROWS
    assert "left out" in table.report.notes[0]


def test_unlabelled_subtotals_are_left_out(read_file):
    [table] = read_file("staff.csv", f"{STAFF},,300\nCy,Lab,5\nDi,Lab,6\n,,11\n,,311\n")
    assert table.get_values("pay") == [100, 200, 5, 6]


def test_total_of_many_batches_is_left_out(read_file, small_batches):
    rows = "".join(f"r{index},{index}\n" for index in range(500))
    [table] = read_file("items.csv", f"name,size\n{rows}Total,{sum(range(500))}\n\nSource: the shop\n")
    assert table.get_values("size") == list(range(500))


@pytest.mark.parametrize(
    "row", ["Total,Energy,260", "Total,,150", "Total Recall,,250", ",,70", "\nCy,Lab,TBD\nDi,Lab,4"]
)
def test_data_rows_that_resemble_layout_are_kept(read_file, row):
    [table] = read_file("staff.csv", f"{STAFF}{row}\n")
    assert len(table.rows) == 2 + len(row.strip().splitlines())


@pytest.mark.parametrize("top", ["Store,2023,,2024,\n,", "Store,2023,2023,2024,2024\nStore,", ",2023,,2024,\nStore,"])
def test_two_header_rows_are_joined(read_file, top):
    [table] = read_file("stores.csv", f"{top}Sales,Cost,Sales,Cost\nFaro,1,2,3,4\nPorto,5,6,7,8\n")
    assert table.headers == ["Store", "2023 Sales", "2023 Cost", "2024 Sales", "2024 Cost"]
    assert table.rows == [("Faro", 1, 2, 3, 4), ("Porto", 5, 6, 7, 8)]


@pytest.mark.parametrize(
    ("second", "name", "rows"),
    [
        ("office,city,rent\nNorth,Oslo,5\n", "office", [("North", "Oslo", 5)]),
        ("Offices\noffice,city\nNorth,Oslo\n", "Offices", [("North", "Oslo")]),
        ("office,city,rent,floor\nNorth,Oslo,5,2\n", "office", [("North", "Oslo", 5, 2)]),
    ],
)
def test_second_table_below_a_gap(read_file, second, name, rows):
    first, other = read_file("staff.csv", f"{STAFF}\n{second}")
    assert (first.rows, other.data.name, other.rows) == (STAFF_ROWS, name, rows)


@pytest.mark.parametrize("groups", ["Person,Person,Money,Money", "Person,,Money,", "Person,,Money,Extra"])
def test_group_labels_above_unique_names_are_a_title(read_file, groups):
    [table] = read_file("staff.csv", f"{groups}\nname,team,pay,bonus\nAnn,Sales,1,2\nBo,Lab,3,4\n")
    assert (table.headers, len(table.rows)) == (["name", "team", "pay", "bonus"], 2)


def test_tables_side_by_side(read_file):
    first, other = read_file("staff.csv", "name,team,pay,,office,rent\nAnn,Sales,100,,North,5\nBo,Sales,200,,,\n")
    assert (first.rows, other.rows) == (STAFF_ROWS, [("North", 5)])


@pytest.mark.parametrize("content", ["Ann,Ely,30\nBo,Ayr,41\nCy,Ayr,5\n", "Ann,Sales,Ely\nBo,Sales,Ayr\nCy,Lab,Ely\n"])
def test_first_row_is_data_without_a_header(read_file, content):
    [table] = read_file("staff.csv", content)
    assert table.get_values("column 1") == ["Ann", "Bo", "Cy"]
    assert "no header row" in table.report.notes[0]


def test_units_row_sets_the_unit(read_file):
    [table] = read_file("parts.csv", "name,mass\n,kg\nBolt,1\nNut,2\n")
    assert (table.get_column("mass").unit, table.get_values("mass")) == ("kg", [1, 2])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("people.csv", "name,town\r\nZoë,Köln\r\n"),
        ("people.json", '[{"name": "Zoë", "town": "Köln"}]'),
        ("facts.tsv", "subject\tpredicate\tobject\nZoë\ttown\tKöln\n"),
    ],
)
def test_byte_order_mark_gives_the_encoding(desk, name, content, encoding):
    assert ("Zoë", "town", "Köln") in desk.triples({name: f"\ufeff{content}".encode(encoding)}, format=None)


def test_too_many_columns_are_refused(read_file):
    with pytest.raises(OqaError, match="2,001 columns"):
        read_file("wide.csv", ",".join(f"c{index}" for index in range(2001)) + "\n" + "1," * 2000 + "1\n")
