import datetime
import gzip
import json

import polars as pl
import pytest
import xlsxwriter

from oqa.kbs.errors import OqaError

CLEAN = "name,price,added\nLamp,1200.5,2024-01-18\nDesk,3,2023-11-02\nMat,4,2022-05-06\n"
RECORDS = [
    {"name": "Lamp", "price": 1200.5, "added": datetime.date(2024, 1, 18)},
    {"name": "Desk", "price": 3.0, "added": datetime.date(2023, 11, 2)},
    {"name": "Mat", "price": 4.0, "added": datetime.date(2022, 5, 6)},
]
FACTS = {
    (record["name"], rel, value)
    for record in RECORDS
    for rel, value in (("is a", "product"), ("price", f"{record['price']:g}"), ("added", str(record["added"])))
}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("products.csv", CLEAN),
        ("Products export 2024-03 (2).csv", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        ("products.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)),
        ("products.tsv", CLEAN.replace(",", "\t")),
        ("products.csv", "sep=;\n" + CLEAN.replace(",", ";").replace("1200.5", "1.200,50")),
        ("products.csv", "Stock list\nPrinted,today\n\n" + CLEAN + ",,\nTotal,1207.5,\n\nSource: the shop\n"),
        ("products.csv", "".join(f",{line},\n\n" for line in CLEAN.splitlines())),
        ("products.csv", CLEAN.replace("Desk", "name,price,added\nDesk")),
        ("products.csv", CLEAN.replace("added\n", "added\n,EUR,\n")),
        ("products.jsonl", "".join(json.dumps(record, default=str) + "\n" for record in RECORDS)),
        ("products.json", json.dumps(RECORDS, default=str, indent=2)),
        ("data.json", json.dumps({"products": RECORDS}, default=str)),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_facts(desk, name, content):
    assert desk.triples({name: content}) == FACTS


def test_parquet(desk):
    pl.DataFrame(RECORDS).write_parquet(desk.folder / "products.parquet")
    assert desk.triples({"products.parquet": None}) == FACTS


def test_each_sheet_is_a_table_and_sheets_join(desk):
    with xlsxwriter.Workbook(desk.folder / "shop.xlsx") as workbook:
        workbook.add_worksheet("Read me").write_column(0, 0, ["About", "Made in March"])
        pl.DataFrame(RECORDS).write_excel(workbook, "Products", position="B3")
        pl.DataFrame({"order no": [7], "product": ["lamp"]}).write_excel(workbook, "Orders")
    facts = desk.read({"shop.xlsx": None})
    orders = {("7", "is a", "order"), ("7", "order no", "7"), ("7", "product", "Lamp")}
    assert set(facts.select("arg1", "rel", "arg2").rows()) == FACTS | orders
    assert set(facts.filter(arg1="Lamp")["line"]) == {4}


def test_nested_objects_become_columns_and_arrays_become_linked_rows(desk):
    record = {"name": "Ann", "home": {"town": "Ely"}, "pets": [{"name": "Rex", "age": 3}, {"name": "Tom", "age": 9}]}
    pl.DataFrame([record]).write_parquet(desk.folder / "people.parquet")
    expected = {("Ann", "home.town", "Ely"), ("Rex", "age", "3"), ("Tom", "age", "9"), ("Tom", "is a", "pet")}
    for files in ({"people.json": json.dumps([record])}, {"people.parquet": None}):
        assert desk.triples(files) >= expected
        assert desk.links(files) == {("Rex", "person", "Ann"), ("Tom", "person", "Ann")}


def test_duplicate_headers_share_a_relation(desk):
    assert {("Ann", "tag", "a"), ("Ann", "tag", "b")} <= desk.triples({"t.csv": "name,tag,tag\nAnn,a,b\n"})


def test_a_row_that_is_only_named_total_is_kept(desk):
    assert ("Total", "staff", "9") in desk.triples({"firms.csv": "name,staff\nAcme,4\nTotal,9\nZenith,2\n"})


def test_a_long_row_is_skipped_with_its_line(desk):
    facts = desk.triples({"people.csv": 'name,age\n"Ann\nLee",30\nRay, Bo,41\nCy,5\n'})
    assert {fact[0] for fact in facts} == {"Ann Lee", "Cy"}
    assert [skipped.line for skipped in desk.reports[0].skipped_lines] == [4]


def test_a_quote_in_a_tab_separated_file_is_a_character(desk):
    assert ('"Big" Al', "age", "3") in desk.triples({"people.tsv": 'name\tage\n"Big" Al\t3\n'})


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "name,age\n", "no rows"),
        ("t.csv", "", "is empty"),
        ("t.csv", 'name,age\n"Ann,3\nBo,4\n', r"t.csv:2: a quote"),
        ("t.csv", "name,age\nZoë,3\n".encode("cp1252"), "--encoding"),
        ("t.xlsx", "not a workbook", "save it again"),
        ("t.parquet", "PAR1", "Parquet"),
        ("t.json", '[\n\n{"a": 1,}]', "t.json:3"),
    ],
)
def test_an_unreadable_file_gets_a_message(desk, name, content, message):
    with pytest.raises(OqaError, match=message):
        desk.read({name: content})


def test_a_named_encoding_is_used(desk):
    assert ("Zoë", "age", "3") in desk.triples({"t.csv": "name,age\nZoë,3\n".encode("cp1252")}, encoding="cp1252")


@pytest.mark.parametrize(
    ("name", "content", "row", "types"),
    [
        ("data.csv", "id,Product,price\n1,Lamp,3\n2,Desk,4\n", "Lamp", {"product"}),
        ("staff.csv", "dept,employee_name\nOps,Ann\nOps,Bo\n", "Ann", {"staff", "employee"}),
        ("users.csv", "Title,First Name,Surname\nDr,Ann,Lee\nMr,Bo,Ray\n", "Ann Lee", {"user"}),
        ("orders.csv", "order_id,customer_name\n7,Ann\n8,Bo\n", "7", {"order"}),
        ("orders.csv", "id,customer,total\n7,Ann,3\n8,Bo,4\n", "7", {"order"}),
        ("categories.csv", "code,label\nA1,Tools\nA2,Toys\n", "Tools", {"category"}),
        ("sales.csv", "region,amount\nNorth,3\nNorth,4\nSouth,5\n", "row 1", {"sale"}),
        (
            "customers.csv",
            "CustomerID,CompanyName,ContactTitle\nVN,Vins,Owner\nTM,Toms,Chef\n",
            "Vins",
            {"customer", "company"},
        ),
        ("cars.csv", "make,model,year\nKia,Rio,2020\nKia,Rio,2021\n", "Kia Rio", {"car"}),
        ("stocks.csv", "Symbol,Company\nACM,Acme\nZEN,Zenith\n", "Acme", {"stock", "company"}),
        ("marks.csv", "pupil_id,test_id,grade\n1,1,A\n1,2,B\n2,1,C\n", "row 1", {"mark"}),
        ("readings.csv", "date,level\n2024-01-01,3\n2024-01-02,3\n", "2024-01-01", {"reading"}),
        ("budget.csv", "team,2024\nOps,300\nLab,450\n", "Ops", {"budget", "team"}),
    ],
)
def test_rows_get_a_name_and_types(desk, name, content, row, types):
    facts = desk.read({name: content}).filter(rel="is a", line=2)
    assert (set(facts["arg1"]), set(facts["arg2"])) == ({row}, types)


def test_key_overrides_the_naming_column(desk):
    files = {"people.csv": "name,login\nAnn,al\n", "teams.csv": "name,login\nOps,op\n"}
    assert {fact[0] for fact in desk.triples(files, key="Login")} == {"al", "op"}
    assert {fact[0] for fact in desk.triples(files, key="people=login")} == {"al", "Ops"}
    with pytest.raises(OqaError, match=r"--key nick matches no column.*name, login"):
        desk.read(files, key="nick")


def test_namesakes_stay_apart_within_and_across_files(desk):
    content = "name,age\nAnn,3\nAnn,4\n"
    assert desk.read({"a/people.csv": content, "b/people.csv": content + "\n"})["arg1_id"].n_unique() == 4


def test_the_report_names_the_columns_that_make_a_name(desk):
    desk.read({"users.csv": "Title,First Name,Surname\nDr,Ann,Lee\nMr,Bo,Ray\n"})
    assert "named by 'First Name' and 'Surname' (" in desk.notes
