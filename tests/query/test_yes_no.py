import pytest

FILES = {
    "people": """
        Ada; born in; Ashby
        Ben; born in; Brill
        Cy; born in; Crewe
        Di; born in; Northland
        Ed; born in; Eyam
        Flo; born in; Fenn
        Ada; born on; 1879-03-14
        Ben; born on; 1900
        Cy; born on; 1901-01-01
        Di; born on; 1902-01-01
        Ed; born on; 1903-01-01
        Ada; likes; tea
        Ada; likes; jam
        Ben; likes; tea
        Ben; likes; figs
        Cy; likes; jam
        Cy; likes; figs
        Di; likes; tea
        Ed; likes; tea
        Ed; owns; Rex
        Ada; owns; Tom
        Gus; is a; person
        Ashby; located in; Wold
        Northland; contains; Wold
        Brill; is part of; Southland
        Crewe; located in; Northland
        Northland; traded in; Southland
        Northland; is a; realm
        Southland; is a; realm
        Fenn; realm; Eastland
        Hal; born in; Eastland
    """,
    "web.text": "\n".join(f"{name}; works at; {name} Mill" for name in ["Ada", "Ben", "Cy", "Di", "Ed", "Flo"]),
    "staff.table": """
        Ivy@row:1; is a; staff
        Ivy@row:1; team; Sales
        Ivy@row:1; office; Ashby
        Ivy@row:1; pay; 50
        Ivy@row:1; boss; Jo@row:2
        Jo@row:2; team; Legal
        Jo@row:2; office; Eyam
        Jo@row:2; pay; 70
        Jo@row:2; boss; Kit@row:3
        Kit@row:3; pay; 60
    """,
}


@pytest.fixture(scope="module")
def facts(make_facts):
    return make_facts(FILES)


@pytest.mark.parametrize(
    ("clauses", "verdict"),
    [
        ("(Ada, likes, tea)", "yes"),
        ("(Ada, likes, figs)", None),
        ("(Di, likes, jam)", None),
        ("(Ada, likes, ?x)", "yes"),
        ("(Gus, likes, ?x)", None),
        ("(Gus, born in, Ashby)", None),
        # Too few facts, or only extracted ones, to call the relation single-valued.
        ("(Ada, owns, Rex)", None),
        ("(Ada, works at, Ben Mill)", None),
        # Containment
        ("(Ada, born in, Wold)", "yes"),
        ("(Northland, ^born in, Ada)", "yes"),
        ("(Ada, born in, ?x) ?x = Northland", "yes"),
        ("(Ashby, located in, Northland)", "yes"),
        ("(Crewe, located in, ?x) (Ada, born in, ?x)", "yes"),
        ("(Ada, born in, Brill)", "no"),
        ("(Ada, born in, Southland)", "no"),
        ("(Ada, born in, ?x) ?x = Crewe", "no"),
        ("(Di, born in, Ashby)", None),
        ("(Ed, born in, Northland)", None),
        ("(Flo, born in, Eastland)", None),
        ("(Ada, born in, tea)", None),
        # Values
        ("(Ada, born on, 1879)", "yes"),
        ("(Ada, born on, 1880)", "no"),
        ("(Ben, born on, 1900-05-05)", None),
        ("(Ada, born on, ?d) ?d < 1900", "yes"),
        ("(Ada, born on, ?d) ?d > 1900", "no"),
        ("(Ben, born on, ?d) ?d > 1900-05-05", None),
        ("(Gus, born on, ?d) ?d > 1900", None),
        ("(Ivy, pay, ?a) (Jo, pay, ?b) ?a > ?b", "no"),
        ("(Ivy, pay, ?a) (Jo, pay, ?b) ?a = ?b", "no"),
        ("?n = count(?x: (Ada, likes, ?x)) ?n > 2", "no"),
        ("(?x, pay, ?v) max ?v ?x = Jo", "yes"),
        ("(?x, pay, ?v) max ?v ?x = Ivy", "no"),
        # Tables
        ("(Ivy, team, Legal)", "no"),
        ("(Legal, ^team, Ivy)", "no"),
        ("(Ivy, pay, 70)", "no"),
        ("(Ivy, boss, Kit)", "no"),
        ("(Kit, team, Legal)", None),
        ("(Ivy, office, Northland)", "yes"),
        ("(Jo, office, Northland)", None),
        ("(Ivy, is a, person)", None),
        ("(Ivy, boss, ?b) (?b, team, Sales)", "no"),
        ("(?s, pay, ?v) ?v > 55 (?s, team, Sales)", None),
        ("(Ivy, team, ?a) (Jo, team, ?b) ?a = ?b", "no"),
        ("(Ada, born in, ?a) (Di, born in, ?b) ?a = ?b", None),
        # Negation
        ("not { (Ada, likes, figs) }", "yes"),
        ("not { (Ada, likes, tea) }", "no"),
    ],
)
def test_verdict(facts, clauses, verdict):
    result = facts.run(f"whether: {clauses}")
    assert result.texts == [verdict] * bool(verdict)
    assert (result.status, bool(result.reason)) == (("answered", False) if verdict else ("unknown", True))


def test_a_yes_by_containment_shows_the_chain_and_a_no_the_other_value(facts):
    def evidence(clauses):
        return [str(fact) for fact in facts.run(f"whether: {clauses}").answers[0].evidence]

    assert evidence("(Ada, born in, Northland)") == [
        "(Ada, born in, Ashby)",
        "(Ashby, located in, Wold)",
        "(Northland, contains, Wold)",
    ]
    assert evidence("(Ivy, team, Legal)") == ["(Ivy, team, Sales)"]
