"""The operators of the algebra and their results, through the API."""

import re
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest

import oqa
from oqa.display.values import format_value
from oqa.kbs.errors import OqaError
from oqa.logic.functions import SIGNATURES
from oqa.logic.syntax import parse_query
from oqa.query.executor import Executor
from oqa.query.relational import execution, paths, schema
from oqa.query.relational.functions import COMPILERS

DATA_DIRECTORY = Path(__file__).parent / "data"
CASES = re.findall(r"^([^#\n].*)\n(.*)\n", (DATA_DIRECTORY / "operators.txt").read_text(encoding="utf-8"), re.MULTILINE)


@pytest.fixture(scope="module")
def kb(tmp_path_factory):
    kb = oqa.open(tmp_path_factory.mktemp("algebra") / "store.duckdb")
    kb.load([DATA_DIRECTORY / "orders.csv", DATA_DIRECTORY / "customers.csv"], source="shop")
    kb.load(DATA_DIRECTORY / "atlas.tsv", source="atlas")
    return kb


@pytest.fixture
def load_files(tmp_path):
    def load(files):
        kb = oqa.open(tmp_path / "store.duckdb")
        for name, content in files.items():
            (tmp_path / name).write_text(content, encoding="utf-8")
        kb.load([tmp_path / name for name in files])
        return kb

    return load


def format_rows(rows):
    return " | ".join(", ".join(map(format_value, row)).rstrip().replace("  ", " ") for row in rows)


@pytest.mark.parametrize(("query", "expected"), CASES)
def test_operator_gives_expected_rows(kb, query, expected):
    result = kb.query(query)
    assert format_rows(result.rows) == expected
    assert len(result.answers) == len(result.rows)
    assert all(answer.evidence for answer in result.answers)
    assert Executor(kb.store).fetch_rows(parse_query(result.query)) == (result.columns, result.rows)
    for answer in result.answers:
        if answer.rows_query:
            assert len(kb.query(answer.rows_query).rows) == answer.row_count, answer.rows_query


def test_every_function_has_a_compiler():
    assert COMPILERS.keys() == SIGNATURES.keys()


def test_columns_and_rows_are_typed(kb):
    result = kb.query("?o.region, sum(?o.amount), context max(?o.placed) as latest: ?o in orders limit 1")
    assert [(column.name, column.type, column.requested) for column in result.columns] == [
        ("region", "text", True),
        ("total amount", "number", True),
        ("latest", "date", False),
    ]
    assert result.rows == (("North", Decimal("320.2"), date(2024, 6, 30)),)
    assert result.texts == ["North, 320.2"]


def test_tuple_queries_have_typed_rows(kb):
    assert kb.query("?d: (Norland, founded on, ?d)").rows == ((date(1905, 6, 7),),)
    assert kb.query("sum(?p): (?n, population, ?p)").rows == ((1900,),)
    assert kb.query("whether: (Sudia, continent, Auster)").rows == ((True,),)


def test_evidence_has_file_and_line(kb):
    [answer] = kb.query("?o.customer.country.population: ?o in orders ?o.amount = 450").answers
    assert [(Path(fact.file).name, fact.line, fact.arg2) for fact in answer.evidence] == [
        ("orders.csv", 4, "2"),
        ("orders.csv", 4, "450"),
        ("customers.csv", 3, "Sudia"),
        ("atlas.tsv", 7, "900"),
    ]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (
            "?c, context ?c.height_cm: ?c in customers order by ?c.height_cm desc limit 1",
            ["Ada Quill, 170", "Cy Tarn, 165"],
        ),
        ("?o.product: ?o in orders order by count(?o) desc limit 1 with ties", ["Desk", "Chair"]),
        ("?n: (?n, founded on, ?d) min ?d", ["Estmark", "Sudia"]),
    ],
)
def test_ranking_has_runners_up(kb, query, expected):
    [answer] = kb.query(query).answers
    assert [runner_up.text for runner_up in answer.runners_up][:2] == expected
    assert all(runner_up.evidence for runner_up in answer.runners_up)


@pytest.mark.parametrize(
    "query", ["count(?i): ?i in items", "count(?i): (?i, size, ?s)", "count(?x): (?x, likes, tea)"]
)
def test_evidence_of_aggregate_is_marked_as_sample(load_files, query):
    kb = load_files(
        {
            "items.csv": "name,size\n" + "".join(f"item {index},3\n" for index in range(12)),
            "tastes.tsv": "arg1\trel\targ2\n" + "".join(f"person {index}\tlikes\ttea\n" for index in range(12)),
        }
    )
    [answer] = kb.query(query).answers
    assert (answer.text, answer.row_count, answer.is_sample, len(answer.evidence)) == ("12", 12, True, 10)
    assert len(kb.query(answer.rows_query).rows) == 12


def test_evidence_limit_keeps_all_rows(kb, monkeypatch):
    monkeypatch.setattr(execution, "MAX_EVIDENCE_LOCATIONS", 2)
    result = kb.query("?o.product: ?o in orders")
    assert [(bool(answer.evidence), answer.is_sample) for answer in result.answers] == [(True, False)] * 2 + [
        (False, True)
    ] * 4


@pytest.mark.parametrize(
    "query",
    [
        "?r, sum(?a): (?o, region, ?r) (?o, amount, ?a)",
        "sum(?a): (?o, is a, order) (?o, amount, ?a) (?o, product, Lamp)",
    ],
)
def test_patterns_on_one_table_compile_to_one_scan(kb, query):
    result = kb.query(query, explain=True)
    assert result.rows[0][-1] in (Decimal("320.2"), Decimal("270.4"))
    assert "oqa.edges" not in result.explanation.sql
    assert result.explanation.sql.count('main."orders"') == 1


def test_source_filter_applies_to_tables_and_paths(kb):
    assert kb.query("?c.country.population: ?c in customers", sources="shop").status == "unknown"
    with pytest.raises(OqaError, match="selected sources have no table orders"):
        kb.query("count(?o): ?o in orders", sources="atlas")


def test_lists_durations_and_times(load_files):
    kb = load_files(
        {
            "runs.json": '[{"name": "Ann", "laps": [5, 5, 7], "start": "09:30:00", "time": "PT1H30M"},'
            ' {"name": "Bob", "laps": [2], "start": "14:00:00", "time": "PT45M"}]'
        }
    )
    assert kb.query("?r, sum(?r.laps): ?r in runs").texts == ["Ann, 17", "Bob, 2"]
    assert kb.query("sum(?r.time), max(hour(?r.start)): ?r in runs").texts == ["2:15:00, 14"]
    assert kb.query('?r: ?r in runs ?r.time > 50 "min" ?r.start < 10:00').texts == ["Ann"]


@pytest.mark.parametrize(
    "query",
    [
        "sum(?p.price): ?p in prices",
        "?p: ?p in prices order by ?p.price limit 1",
        "max(number(?p.price)): ?p in prices",
    ],
)
def test_mixed_currencies_are_not_summed_or_ranked(load_files, query):
    with pytest.raises(OqaError, match="mixes the units EUR, USD"):
        load_files({"prices.csv": "name,price\nLamp,$10\nDesk,€20\nRug,$5\n"}).query(query)


def test_text_is_never_sql(load_files):
    kb = load_files({"notes.csv": 'name,"a""; --",body\nAnn,1,x\') OR 1=1 --\nBob,2,y\n'})
    assert kb.query('?n."a\\"; --": ?n in notes ?n.body = "x\') or 1=1 --"').rows == ((1,),)
    assert kb.query('?n: ?n in notes ?n.body contains "\\u0000"').status == "none"


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("sum(?o.note): ?o in orders", r"convert it with number\(\?o.note\)"),
        ("sum(?n.language): (?n, is a, nation)", "has type text where a number is expected"),
        ("?o.amout: ?o in orders", "no column amout: choose from amount"),
        ("?o.segment: ?o in orders", "no column segment"),
        ("?o: ?o in ordrs", "no table ordrs: choose from orders"),
        ("?c.name: ?o in orders", r"Nothing binds \?c"),
        ("?o.region, count(?o): ?o in orders order by ?o.placed", "add it to group by"),
        ("?o: ?o in orders sum(?o.amount) > 1", "move it to having"),
        ("?o: ?o in orders ?o.amount = { ?p.amount: ?p in orders }", "several rows"),
        ("?o: ?o in orders ?o.placed > 2024-13", "is not a date"),
        ('?c: ?c in customers ?c.height_cm > 2 "kg"', "Cannot convert"),
        ("?o: ?o in orders ?o.amount", "where a condition is expected"),
        ("?o, ?o.note: ?o in orders union { ?c: ?c in customers }", "the same, nonzero number"),
        ("?o: ?o in orders limit 1 with ties", "add order by"),
    ],
)
def test_error_names_the_remedy(kb, query, message):
    with pytest.raises(OqaError, match=message):
        kb.query(query)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (
            '?o.region, sum(?o.amount): ?o in orders ?o.product = "Lamp" order by sum(?o.amount) desc limit 3',
            "Total amount for each region, over orders where product is Lamp; "
            "sorted by total amount, highest first; only the first 3",
        ),
        (
            "?c.name: ?c in customers not { ?o in orders ?o.customer = ?c ?o.placed >= 2024-03 }",
            "The customer's name, over customers where there are no orders where "
            "(the order's customer is the customer and the order's placed is no earlier than 2024-03)",
        ),
        (
            "?n: (?n, is a, nation) (?n, population, ?p) max ?p",
            "The nation, over nations where the population of the nation is the highest",
        ),
        ("?k: (Sudia, continent, ?k)", "The continent of Sudia"),
        (
            "sum(?p): (?n, population, ?p) not { (?n, language, Common) }",
            "Total population of N, where no fact says that the language of N is Common",
        ),
    ],
)
def test_interpretation_states_every_condition(kb, query, expected):
    assert kb.query(query).interpretation == expected


def test_durations_of_a_graph_are_summed(load_files):
    kb = load_files({"songs.tsv": "arg1\trel\targ2\nIntro\tlength\tPT2M\nFinale\tlength\tPT3M30S\n"})
    assert kb.query("sum(?d), count(?s): (?s, length, ?d)").texts == ["0:05:30, 2"]


def test_large_table_plan_gives_the_same_rows(kb, monkeypatch):
    expected = [kb.query(query).rows for query, _ in CASES if " limit " in query or "sum(" in query]
    monkeypatch.setattr(paths, "LARGE_TABLE_ROWS", 1)
    monkeypatch.setattr(schema, "LARGE_TABLE_ROWS", 1)
    assert [kb.query(query).rows for query, _ in CASES if " limit " in query or "sum(" in query] == expected


def test_group_has_its_first_spelling(load_files):
    kb = load_files({"visits.csv": "city,days\nBristol,1\nBRISTOL,2\nOslo,4\n"})
    assert kb.query("?v.city, sum(?v.days): ?v in visits").texts == ["Bristol, 3", "Oslo, 4"]
