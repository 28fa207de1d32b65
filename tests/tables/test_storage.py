"""Tables as typed DuckDB tables: names, combination, declared joins, and the fact views of large tables."""

import random
from datetime import date
from decimal import Decimal

import duckdb
import polars as pl
import pytest

import oqa
from oqa.kbs.tables import facts, profiles, views

STAFF = "name,salary,hired\nAnn Lee,$10.50,2020-01-02\nBo Ek,$20.00,2021-03-04\n"
FACT_COLUMNS = "arg1, rel, arg2, source, count, arg1_id, arg2_id, file, line, context, arg2_kind, arg2_value"


@pytest.fixture
def kb(desk):
    return oqa.open(desk.store.path)


def list_tables(kb):
    return sorted(kb.sql("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'main'")["table_name"])


def test_any_client_sees_a_typed_table_under_its_own_name(desk, kb):
    desk.load({"staff.csv": STAFF})
    desk.store.close()
    with duckdb.connect(kb.path, read_only=True) as connection:
        assert connection.sql("SELECT sum(salary), min(hired) FROM staff").fetchall() == [
            (Decimal("30.5"), date(2020, 1, 2))
        ]


def test_name_collisions_are_resolved_reported_and_stable(desk, kb):
    report = desk.load({"sources.csv": STAFF, "a/staff.csv": "name,age\nCy,3\n", "b/Staff.csv": "name,age\nDi,4\n"})
    assert list_tables(kb) == ["Staff_2", "sources_2", "staff"]
    assert "in SQL the table is 'sources_2'" in "\n".join(report.notes)
    desk.load({"b/Staff.csv": "name,age\nDi,5\n", "a/staff.csv": None})
    assert kb.sql("FROM staff_2").rows() == [("Di", 5)]


def test_headers_and_file_names_stay_text_in_sql(desk, kb):
    desk.load({"a\"b'; DROP.csv": 'name,rowid,"x""y",Name\nAnn,7,1,Z\nBo,8,2,Y\n'})
    assert kb.sql('FROM "a""b\'; DROP"').columns == ["name", "rowid_2", 'x"y', "Name_2"]
    assert kb.query("?v: (Bo, rowid, ?v)").texts == ["8"]


def test_monthly_files_form_one_table_through_loads_reloads_and_drops(desk, kb):
    desk.load({"sales_feb.csv": "product,amount\nLamp,5.5\nDesk,30\n"})
    desk.load({"sales_jan.csv": "product,amount\nLamp,1\n"})
    assert kb.sql("FROM sales").rows() == [("Lamp", 1, "jan"), ("Lamp", 5.5, "feb"), ("Desk", 30, "feb")]
    desk.load({"sales_jan.csv": "product,amount\nLamp,2\nRug,4\n"})
    assert kb.query("sum(?a): (?s, amount, ?a) (?s, month, jan)").texts == ["6"]
    kb.drop("sales_feb")
    assert kb.sql("FROM sales_jan").rows() == [("Lamp", 2), ("Rug", 4)]
    assert list_tables(kb) == ["sales_jan"]


def test_tables_of_different_things_stay_apart(desk, kb):
    desk.load({"customers.csv": "id,name\n1,Ann\n", "suppliers.csv": "id,name\n1,Bo\n"})
    assert list_tables(kb) == ["customers", "suppliers"]


def test_hive_partitions_form_one_table(desk, kb):
    for region in ("North", "South%20East"):
        directory = desk.folder / "sales" / "year=2024" / f"region={region}"
        directory.mkdir(parents=True)
        pl.DataFrame({"amount": [10, 20]}).write_parquet(directory / "part-0.parquet")
    kb.load(desk.folder / "sales")
    totals = kb.sql("SELECT year, region, sum(amount)::INTEGER FROM sales GROUP BY ALL ORDER BY ALL").rows()
    assert totals == [(2024, "North", 30), (2024, "South East", 30)]


def test_declared_join_outlasts_reloads(desk, kb):
    files = {"people.csv": "code,name\n1,Ann\n2,Bo\n", "tasks.csv": "title,who\nPaint,2\nSweep,2\n"}
    assert desk.links(files) == set()
    desk.load(files, join="tasks.who=people.code")
    desk.load({"tasks.csv": "title,who\nPaint,1\n"})
    desk.load({"people.csv": "code,name\n1,Anna\n"})
    assert kb.query('?p: (Paint, "who", ?p)').texts == ["Anna"]
    with pytest.raises(oqa.OqaError, match=r"'tasks\.whom' matches no column.*tasks\.who"):
        desk.load({"people.csv": None}, join="tasks.whom=people.code")


@pytest.mark.parametrize("is_edited", [False, True])
@pytest.mark.parametrize("name", ["staff.csv", "facts.tsv"])
def test_moved_file_replaces_its_facts(desk, kb, name, is_edited):
    content = STAFF if name == "staff.csv" else "arg1\trel\targ2\nAnn Lee\tsalary\t10.5\nBo Ek\tsalary\t20\n"
    desk.load({f"d1/{name}": content})
    (desk.folder / "d1").rename(desk.folder / "d2")
    added_line = "Cy Oz,$1,2022-01-01\n" if name == "staff.csv" else "Cy Oz\tsalary\t1\n"
    desk.load({f"d2/{name}": content + added_line * is_edited})
    assert kb.sql("SELECT sum(arg2_value) FROM triples WHERE rel = 'salary'").item() == 30.5 + is_edited


def test_copies_count_once_and_different_files_of_one_name_both_stay(desk, kb):
    desk.load({"d1/staff.csv": STAFF, "d1/staff copy.csv": STAFF})
    desk.load({"backup/old.csv": STAFF})
    desk.load({"d2/staff.csv": "name,salary,hired\nCy Oz,$1,2022-01-01\n"})
    (desk.folder / "d2/staff.csv").unlink()
    desk.load({"d3/staff.csv": "name,salary,hired\nDi Yu,$2,2022-01-01\n"})
    assert kb.query("sum(?s): (?p, salary, ?s)").texts == ["33.5"]


def generate_files(seed):
    rng = random.Random(seed)
    names = [f"{first} {last}" for first in ("Ann", "Bo", "Cy") for last in ("Lee", "Ek", "Oz")]
    customers = [
        f"{i},{name},{rng.choice(['Ely', 'Ayr', ''])},{rng.choice(['a;b', 'a;a', 'c'])}" for i, name in enumerate(names)
    ]
    orders = [
        f"ORD-{i},{rng.randrange(10)},{rng.choice([*names, 'Walk In'])},"
        f"{rng.choice(['on request', *(f'${rng.randrange(900) / 4:.2f}' for _ in range(9))])},"
        f"2024-01-{rng.randrange(10, 29)} 09:{rng.randrange(10, 60)},{rng.choice(['yes', 'no'])}" + "\n" * (i == 7)
        for i in range(40)
    ]
    return {
        "customers.csv": "\n".join(["id,name,town,tags", *customers]),
        "orders_jan.csv": "\n".join(["order_id,customer_id,recipient,total,placed,paid", *orders[:25]]),
        "orders_feb.csv": "\n".join(["order_id,customer_id,recipient,total,placed,paid", *orders[25:]]),
        "refunds.csv": "refund_id,order_id,amount\nR1,ORD-3,1\nR2,ORD-3,2\n",
        "gifts.csv": "customer_id,order_id\n" + "".join(f"{i % 3},ORD-{i % 5}\n" for i in range(20)),
    }


@pytest.mark.parametrize(("seed", "max_cell_count"), [(0, 10), (1, 100)])
def test_views_of_large_tables_give_the_indexed_facts(desk, monkeypatch, seed, max_cell_count):
    paths = [desk.save(name, content) for name, content in generate_files(seed).items()]
    indexed, virtual = oqa.open(desk.folder / "indexed.duckdb"), oqa.open(desk.folder / "oqa.duckdb")
    fact_count = indexed.load(paths).facts
    monkeypatch.setattr(facts, "MAX_INDEXED_CELL_COUNT", max_cell_count)
    monkeypatch.setattr(views, "MAX_INDEXED_VALUE_COUNT", 12)
    monkeypatch.setattr(profiles, "SAMPLE_ROW_COUNT", 30)
    assert virtual.load(paths).facts == fact_count
    virtual.load(paths[0])
    assert virtual.sql("SELECT count(*) FROM oqa.stored_edges").item() < fact_count
    for select in (f"SELECT {FACT_COLUMNS} FROM triples", "SELECT rel, source, facts FROM relations", "FROM sources"):
        assert virtual.sql(f"{select} ORDER BY ALL").rows() == indexed.sql(f"{select} ORDER BY ALL").rows()
    for query in (
        "?t: (?r, amount, 2) (?r, order_id, ?o) (?o, total, ?t)",
        '?o: (?o, "customer", ?c) (?c, town, Ely) (?o, paid, yes)',
        "count(?t): (?o, total, ?t)",
        "?n: (ORD-7, recipient, ?n)",
    ):
        assert sorted(virtual.query(query).texts) == sorted(indexed.query(query).texts) != []
    question = "Who is the recipient of ORD-7?"
    assert virtual.ask(question).texts == indexed.ask(question).texts != []
    virtual.store.close()
    with duckdb.connect(virtual.path, read_only=True) as connection:
        assert connection.sql("SELECT count(*) FROM triples").fetchall() == [(fact_count,)]
    for source in virtual.sources():
        virtual.drop(source.name)
    assert list_tables(virtual) == []
    assert virtual.sql("SELECT count(*) FROM oqa.edges").item() == 0
