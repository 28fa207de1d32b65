"""Comparisons, ranks, totals and their proofs."""

import pytest

from oqa.kbs.errors import OqaError
from oqa.logic.syntax import MAX_CLAUSES
from oqa.query.compiler import SAMPLE_SIZE
from oqa.query.solutions import SMALL_QUERY_ROWS

FILES = {
    "shop": """
        Ann; is a; customer
        Bob; is a; customer
        Cat; is a; customer
        o1; placed by; Ann
        o2; placed by; Ann
        o3; placed by; Bob
        o4; placed by; Bob
        o5; placed by; Bob
        o1; total; 10
        o2; total; 10
        o3; total; 9
        o4; total; 100
        o4; total; 90
        o5; total; unpaid
        o1; date; 1990
        o2; date; 1990-06-15
        o3; date; 1990-12-31T23:59:00
        o4; date; 1991-01-01
        o5; date; 1989-12
    """,
    "copy": "o1; total; 10.0\no1; placed by; Ann",
}


@pytest.fixture(scope="module")
def facts(make_facts):
    return make_facts(FILES)


@pytest.mark.parametrize(
    ("test", "orders"),
    [
        ("> 1990", "o4"),
        (">= 1990", "o1 o2 o3 o4"),
        ("= 1990", "o1 o2 o3"),
        ("!= 1990", "o4 o5"),
        ("<= 1990", "o1 o2 o3 o5"),
        ("< 1990", "o5"),
        ("> 1990-06", "o3 o4"),
        ("= 1990-06", "o2"),
        ("= 1990-12-31", "o3"),
        ("= 1990-12-31T23:59:00", "o3"),
        ("< 1990-06-15", "o5"),
        (">= 1990-01-01", "o1 o2 o3 o4"),
        ("<= 1990-12-31", "o1 o2 o3 o5"),
        ("> ?e (o1, date, ?e)", "o4"),
        ("= ?e (o2, date, ?e)", "o1 o2"),
    ],
)
def test_a_year_or_month_stands_for_its_span(facts, test, orders):
    assert facts.set(f"?o: (?o, date, ?d) ?d {test}") == set(orders.split())


@pytest.mark.parametrize(
    ("query", "answers"),
    [
        ("?o: (?o, total, ?v) ?v < 10", "o3"),
        ("?o: (?o, total, ?v) max 2 ?v", "o4 o1 o2"),
        ("?v: (?o, total, ?v) max 9 ?v", "100 10 9"),
        ("?o: (?o, date, ?d) max 3 ?d", "o4 o3 o2"),
        ("?o: (?o, date, ?d) min 3rd ?d", "o2"),
        ("?o: (?o, date, ?d) min 6th ?d", ""),
        ("?v: (o4, total, ?v) min 2 ?v", "90 100"),
        ("?o: (?o, total, ?v) max ?v (?o, placed by, Ann)", ""),
        ("?o: (?o, total, ?v) (?o, placed by, Ann) max ?v", "o1 o2"),
        ("?c: (?c, is a, customer) ?n = count(?o: (?o, placed by, ?c)) min 3 ?n", "Cat Ann Bob"),
        ("?n: ?n = count(?o: (?o, placed by, ?c)) (?c, is a, customer) min ?n", "0"),
        ("?c: (?c, is a, customer) ?s = sum(?v: (?o, placed by, ?c) (?o, total, ?v)) min ?s", "Ann"),
        ("?o: (?o, total, ?v) ?a = avg(?w: (?p, total, ?w)) ?v > ?a", "o4"),
        ("?c: not { (?o, placed by, ?c) } (?c, is a, customer)", "Cat"),
        ("?o: (?o, placed by, Bob) { (?o, total, 9) } or { (?o, date, ?d) ?d < 1990 }", "o3 o5"),
        ("?o: ?o = o2 | o3 (?o, total, ?v) min ?v", "o3"),
        ("?o: ?o = o2 | o5 not { (?o, placed by, Bob) }", "o2"),
        ("count(?o): (?o, placed by, Ann)", "2"),
        ("count(?o): (?o, placed by, Cat)", "0"),
        ("sum(?v): (?o, placed by, Ann) (?o, total, ?v)", "20"),
        ("sum(?v): (o1 | o2, total, ?v)", "20"),
        ("avg(?v): (o3 | o2 | o5, total, ?v)", "9.5"),
        ("sum(?v): (o5, total, ?v)", ""),
    ],
)
def test_answers_in_order(facts, query, answers):
    assert facts.texts(query) == answers.split()


def test_counts_and_negations_say_that_they_are_over_the_loaded_facts(facts):
    [count, negation] = facts.run("count(?c): (?c, is a, customer) not { (?o, placed by, ?c) }").notes
    assert count.startswith("The count is over the loaded facts")
    assert negation.startswith("The negation is over the loaded facts")
    assert facts.run("?c: (?c, is a, customer)").notes == ()


def outline(proof):
    return [proof.step, *map(str, proof.facts), *map(outline, proof.premises)]


def test_the_proof_follows_the_clauses_as_written(facts):
    [answer] = facts.run(
        "?c: ?n = count(?o: (?o, placed by, ?c) (?o, total, 9 | 90)) "
        "{ (?c, is a, customer) } or { (?c, total, 1) } max ?n"
    ).answers
    assert outline(answer.proof) == [
        "?c = Bob",
        [
            "?n = count(?o: (?o, placed by, ?c) (?o, total, 9 | 90)) is 2",
            ["(?o, placed by, ?c)", "(o3, placed by, Bob)"],
            ["(?o, total, 9 | 90)", "(o3, total, 9)"],
            ["(?o, placed by, ?c)", "(o4, placed by, Bob)"],
            ["(?o, total, 9 | 90)", "(o4, total, 90)"],
        ],
        ["{ (?c, is a, customer) } or { (?c, total, 1) }", ["(?c, is a, customer)", "(Bob, is a, customer)"]],
        ["max ?n"],
    ]
    assert len(answer.evidence) == 5


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("?x: (?o, total, ?v)", r"Nothing binds \?x"),
        ("?o: (?o, total, ?v) ?w > 1", r"Nothing binds \?w"),
        ("?o: max ?v (?o, total, ?v)", r"Nothing binds \?v"),
        ("?o: not { (?o, total, 9) }", r"Nothing binds \?o"),
        ("?o: { (?o, total, 9) } or { (?p, total, 10) }", r"Nothing binds \?o"),
        ("count(?x): (?o, total, ?v)", r"Nothing binds \?x"),
        ("?o: (?o, ?r, ?v) (?r, total, ?w)", "both a relation and an argument"),
        ("?n: (o1, total, ?n) ?n = count(?o: (?o, total, 9))", "its own variable"),
        ("?o: ?o = o1 | o2 ?n = count(?c: (?o, placed by, ?c)) ?n = Ann", "use two variables|its own variable"),
    ],
)
def test_a_query_that_makes_no_sense_is_refused(facts, query, message):
    with pytest.raises(OqaError, match=message):
        facts.run(query)


def test_the_most_clauses_do_not_multiply_repeated_facts(facts):
    assert facts.set("?o: " + "(?o, placed by, Ann) " * MAX_CLAUSES) == {"o1", "o2"}


def test_answers_through_a_hub_are_complete_and_their_evidence_is_bounded(make_facts):
    size = SMALL_QUERY_ROWS + 100
    facts = make_facts({"a": "\n".join(f"m{n}; in; hub\nm{n}; has; t{n // 2}" for n in range(size))})
    result = facts.run("?t: (m0 | m1, in, ?h) (?m, in, ?h) (?m, has, ?t)")
    assert sorted(result.texts) == sorted(f"t{n}" for n in range(size // 2))
    assert {len(answer.evidence) for answer in result.answers[2:]} <= {2, 3}
    assert result == facts.run("?t: (m0 | m1, in, ?h) (?m, in, ?h) (?m, has, ?t)")
    [count] = facts.run("count(?m): (?m, in, hub)").answers
    assert (count.text, len(count.evidence)) == (str(size), SAMPLE_SIZE)
