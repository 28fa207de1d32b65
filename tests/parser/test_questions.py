"""Questions through the shipped network and ranker."""

import json

import pytest

import oqa as library
from oqa.kbs.tables import facts
from oqa.learning.examples import Example
from oqa.learning.scoring import grade_result
from oqa.learning.training import train


def get_requested_rows(result):
    return [
        tuple(cell for cell, column in zip(row, result.columns, strict=True) if column.requested) for row in result.rows
    ]


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("total amount by region", [("East", 60), ("North", 820), ("South", 1020)]),
        ("How many orders are there for each product?", [("Chair", 2), ("Desk", 3), ("Lamp", 3)]),
        ("Show the name and city of customers in Porto", [("Alder", "Porto"), ("Cedar", "Porto")]),
    ],
)
def test_question_gets_a_table_and_a_query_that_repeats_it(shop, question, expected):
    result = shop.ask(question, explain=True)
    assert sorted(get_requested_rows(result)) == expected
    assert shop.query(result.query).rows == result.rows
    assert result.interpretation
    assert all(answer.evidence for answer in result.answers)
    assert result.explanation.shares


@pytest.mark.parametrize(
    "question", ["What is the city of marion?", "total amount in the West region", "What is the phone number of Alder?"]
)
def test_question_about_something_absent_gets_no_answer(shop, question):
    assert shop.ask(question).status == "unknown"


def test_cli_prints_a_grouped_answer_as_csv(oqa, shop):
    lines = oqa("ask", "total amount by region", "--csv", "--db", shop.path).stdout.splitlines()
    assert sorted(lines[1:]) == ["East,60", "North,820", "South,1020"]
    assert (
        json.loads(oqa("ask", "total amount by region", "--json", "--db", shop.path).stdout)["columns"][0]["name"]
        == "region"
    )


def test_large_table_is_answered_without_the_search(shop, tmp_path, monkeypatch):
    monkeypatch.setattr(facts, "MAX_INDEXED_CELL_COUNT", 10)
    monkeypatch.delattr("oqa.ranking.semantic_parser.SemanticParser.parse_question")
    kb = library.open(tmp_path / "large.duckdb")
    kb.load(shop.path.parent / "orders.csv")
    assert kb.ask("How many orders are in the South region?").texts == ["4"]
    assert kb.ask("What is the phone number of A1?").status == "unknown"


def test_unrelated_table_changes_no_answer(shop, tmp_path):
    (tmp_path / "plants.csv").write_text("species,height,flowering\nFern,40,no\nPoppy,60,yes\n")
    kb = library.open(tmp_path / "mixed.duckdb")
    kb.load([shop.path.parent / "orders.csv", shop.path.parent / "customers.csv", tmp_path / "plants.csv"])
    for question in ("total amount by region", "average amount for each product", "Which customers are in Porto?"):
        expected = shop.ask(question)
        assert expected.status == "answered"
        assert sorted(kb.ask(question).rows) == sorted(expected.rows)


def test_training_teaches_the_parser_a_word_for_a_grouped_total(shop, tmp_path):
    kb = library.open(tmp_path / "trained.duckdb")
    kb.load(shop.path.parent / "orders.csv")

    def create_example(column):
        rows = kb.sql(f'SELECT {column}, sum("weight (kg)") FROM orders GROUP BY ALL').rows()
        return Example(column, f"tonnage for each {column}", rows=rows)

    held_out = create_example("product")
    assert not grade_result(held_out, kb.ask(held_out.question))[0]
    train(kb.store, [create_example("region")], progress=False)
    assert grade_result(held_out, kb.ask(held_out.question))[0]


def test_rule_about_another_word_changes_no_answer(shop, tmp_path, oqa):
    kb = library.open(tmp_path / "rules.duckdb")
    kb.load(shop.path.parent / "orders.csv")
    question = "How much did the total amount grow from 2023 to 2024?"
    expected = kb.ask(question)
    kb.store.close()
    oqa("rules", "add", "ware", "product", "--db", kb.path)
    assert kb.ask("What is the ware of A1?").texts == ["Lamp"]
    assert kb.ask(question).rows == expected.rows
