import shutil

import pytest

import oqa as library

TERMS = {
    "turnover": ("price", "synonym"),
    "the lab": ("Research", "synonym"),
    "revenue": ("price times quantity", "measure"),
    "active customer": ("status is open", "filter"),
    "bulk order": ("quantity >= 4 and city is Leeds", "filter"),
    "veteran": ("?s: ?s in staff ?s.salary > { avg(?t.salary): ?t in staff }", "filter"),
    "local customer": ("customers whose city is York", "filter"),
}
IN_LEEDS = "customer_id IN (1, 3)"


@pytest.fixture(scope="module")
def defined_kb(shared_kb, tmp_path_factory):
    kb = library.open(shutil.copy(shared_kb.path, tmp_path_factory.mktemp("terms") / "terms.duckdb"))
    assert {name: (definition, kb.terms.add(name, definition).kind) for name, (definition, _) in TERMS.items()} == TERMS
    return kb


@pytest.mark.parametrize(
    ("question", "statement"),
    [
        ("What is the average turnover?", "SELECT avg(price) FROM orders"),
        ("Who works in the lab?", "SELECT name FROM staff WHERE department = 'Research'"),
        ("What is the city of Turnover Ltd?", "SELECT 'Bath'"),
        ("What is the total revenue?", "SELECT sum(price * quantity) FROM orders"),
        ("What is the total revenue by region?", "SELECT region, sum(price * quantity) FROM orders GROUP BY 1"),
        ("Which region has the highest revenue?", "SELECT 'North'"),
        ("Which order has the highest revenue?", "SELECT arg_max(order_id, price * quantity) FROM orders"),
        ("How many active customers are there?", "SELECT 2"),
        ("Which customers are not active?", "SELECT name FROM customers WHERE status = 'closed'"),
        ("How many bulk orders are there?", f"SELECT count(*) FROM orders WHERE quantity >= 4 AND {IN_LEEDS}"),
        ("How many veterans are there?", "SELECT 2"),
        ("List the local customers", "SELECT 'Birch'"),
    ],
)
def test_question_uses_term(defined_kb, question, statement):
    result = defined_kb.ask(question)
    expected = defined_kb.sql(statement).rows()
    assert sorted(row[: len(expected[0])] for row in result.rows) == sorted(expected)
    assert set(defined_kb.query(result.query).rows) == set(result.rows)


def test_interpretation_shows_term_and_definition(defined_kb):
    interpretation = defined_kb.ask("What is the total revenue?").interpretation
    assert "price times quantity" in interpretation
    assert '"revenue"' in interpretation
    assert "revenue (measure): price times quantity" in str(defined_kb.describe(examples=False))


def test_batch_in_several_processes_uses_terms(defined_kb):
    results = defined_kb.ask_many(["How many active customers are there?"] * 2, processes=2)
    assert [result.texts for result in results] == [["2"], ["2"]]


@pytest.mark.parametrize(
    ("name", "definition", "message"),
    [
        ("", "price", "give a term"),
        ("margin", " ", "give a term"),
        ("salary", "price", "already names"),
        ("Sales", "price", "already names"),
        ("margin", "price minus cost", "'cost'"),
        ("margin", "price * region", "cannot interpret"),
        ("margin", "sum(price)", "leave the aggregate out"),
        ("margin", "price); DROP TABLE orders; --", "cannot interpret"),
    ],
)
def test_invalid_definition_is_refused(kb, name, definition, message):
    with pytest.raises(library.OqaError, match=message):
        kb.terms.add(name, definition)


def test_term_is_replaced_removed_and_dropped(oqa, kb):
    kb.terms.add("zzrevenue", "price")
    kb.terms.add("Zzrevenues", "price * quantity")
    kb.terms.add("pay", "salary")
    oqa("terms", "remove", "pay")
    assert [term["kind"] for term in oqa.json("terms", "list")] == ["measure"]
    kb.drop("orders")
    assert b"zrevenue" not in kb.path.read_bytes()
