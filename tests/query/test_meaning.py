"""What literals match, and which answers are one."""

import subprocess
import sys
from itertools import count

import pytest

import oqa
from oqa.kbs.errors import OqaError
from oqa.kbs.text import words_hash

FILES = {
    "types": """
        lychee; is a; tropical fruit; 9
        mango; is a; sweet tropical fruit
        apple; instance of; fruits
        star-fruit; type; fruit from asia
        sweetness; is a; fruit characteristic
        sunshine; is a; tropical fruit characteristic
        kale; is a; vegetable
        pith; part of; tropical fruit
        core; part of; fruits
    """,
    "web.text": """
        Lychees; are a very good source of; vitamin C
        starfruits; source of; vitamin C
        kale; provides a source of; vitamin C
        apples; are not a source of; vitamin C
        Ada Quill; married; Tom Reed
        Ada Quill; do not marry; Sam Hale
        Ada Quill; never married; Joe Lark
        ada quill; wrote; the salt roads
        Ada Quill; born on; 1943
    """,
    "curated": """
        Ada Quill; writes; The Salt Road
        Ada Quill; born on; 1943-02-25
        Ada Quill; height; 170.0
        Ada Quill; alias; The Quiet One
        Ada Quill; alias; Virginia
        Virginia; capital; Richmond
        West Virginia; capital; Charleston
        North Dakota; capital; Bismarck
        South Dakota; capital; Pierre
        Alien; year; 1979
        Aliens; year; 1986
        Sue Weaver; starred in; Alien
        Sue Weaver; starred in; Aliens
        Sue Weaver; grade; A
        Sue Weaver; grade; A-
        Sue Weaver; wrote; 1984
        Oslo; low; -5
        Oslo; founded; 1040
        Rome; low; 5
        O'Neil's 100% "_" shop; sells; ');DROP TABLE oqa.edges;--
    """,
    "ids": """
        Gil Harris@/m/1; job@/people/job; singer
        Gil Harris@/m/1; birth_date; 1943-02-25
        Gil Harris@/m/2; job@/people/job; sailor
        Gil Harris@/m/2; birthDate; 1862-02-11
        Gil Harris@/m/1; role; _:1@_:1
        _:1@_:1; band; The Moths@/m/3
    """,
    "staff.table": """
        Kim Lee@row:1; team; Sales
        Kim Lee@row:2; team; Sales
    """,
}


@pytest.fixture(scope="module")
def facts(make_facts):
    return make_facts(FILES)


@pytest.mark.parametrize(
    ("query", "answers"),
    [
        # Polarity
        ("?x: (Ada Quill, marry, ?x)", ["Tom Reed"]),
        ("?x: (Ada Quill, didn't marry, ?x)", ["Joe Lark", "Sam Hale"]),
        # Stems
        ("?x: (Oslo, founded, ?x)", ["1040"]),
        ("?x: (Oslo, found, ?x)", ["1040"]),
        ("?x: (Oslo, was founding, ?x)", ["1040"]),
        ("?x: (Sue Weaver, has written, ?x)", ["1984"]),
        # Types
        ("?x: (?x, is a, fruit)", ["apple", "lychee", "mango", "star-fruit"]),
        ("?x: (?x, kind of, tropical fruits)", ["lychee", "mango"]),
        ('?x: (?x, "is a", "fruit")', ["apple"]),
        ("?x: (tropical fruit, ^is a, ?x)", ["lychee", "mango"]),
        ("?x: (?x, is a | part of, fruit)", ["apple", "core", "lychee", "mango", "star-fruit"]),
        ("?x: (?x, is a, fruit) (?x, source of, vitamin c)", ["lychee", "star-fruit"]),
        # Names
        ("?x: (virginia, capital, ?x)", ["Richmond"]),
        ("?x: (dakota, capital, ?x)", ["Bismarck", "Pierre"]),
        ("?x: (alien, year, ?x)", ["1979"]),
        ("?x: (Aliens, year, ?x)", ["1986"]),
        ("?x: (the quiet one, height, ?x)", ["170"]),
        ("?x: (Virginia, height, ?x)", []),
        ("?x: (?x, alias, the quiet one)", ["Ada Quill"]),
        ("?x: (?x, alias, Virginia)", ["Ada Quill"]),
        # Ids
        ("?x: (Gil Harris, job, ?x)", ["sailor", "singer"]),
        ("?x: (</m/2>, </people/job>, ?x)", ["sailor"]),
        ('?d: (?x, job, singer) (?x, "Birth Date", ?d)', ["1943-02-25"]),
        ("?x: (Gil Harris, role, ?x)", []),
        ("?x: (?x, band, ?y)", []),
        ("?x: (Gil Harris, role, ?m) (?m, band, ?x)", ["The Moths"]),
        # Values
        ("?x: (?x, height, 170)", ["Ada Quill"]),
        ("?x: (?x, low, -5)", ["Oslo"]),
        ("?x: (?x, birth date, 1943)", ["Gil Harris"]),
        ("?x: (?x, birth date, 1943-02)", ["Gil Harris"]),
        ("?x: (?x, birth date, 1943-02-24)", []),
        ("?x: (1984, ^wrote, ?x)", ["Sue Weaver"]),
        # Equal answers
        ("?x: (Ada Quill, write, ?x)", ["The Salt Road"]),
        ("?x: (Ada Quill, born on, ?x)", ["1943-02-25"]),
        ("?x: (Sue Weaver, starred in, ?x)", ["Alien", "Aliens"]),
        ("?x: (Sue Weaver, grade, ?x)", ["A", "A-"]),
        ("?x: (?x, job, ?y)", ["Gil Harris"]),
        ("?x: (?x, team, Sales)", ["Kim Lee", "Kim Lee"]),
        # Relation variables
        ("?r: (Ada Quill, ?r, Tom Reed)", ["married"]),
        ("?y: (Virginia, ?r, Richmond) (West Virginia, ?r, ?y)", ["Charleston"]),
        ("?y: (Sue Weaver, ?r, ?y) ?r != grade | starred in", ["1984"]),
        ("?y: ?r = starred in (Sue Weaver, ?r, ?y)", ["Alien", "Aliens"]),
        # Text stays text
        ('?x: ("O\'Neil\'s 100% \\"_\\" shop", sells, ?x)', ["');DROP TABLE oqa.edges;--"]),
    ],
)
def test_answers(facts, query, answers):
    result = facts.run(query)
    assert sorted(result.texts) == answers
    assert (result.status, result.confidence) == ("answered" if answers else "none", 1.0)


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("?x: (Atlantis, capital, ?x)", "No entity matches Atlantis."),
        ('?x: ("Dakota", capital, ?x)', 'No entity matches "Dakota".'),
        ("?x: (1066, capital, ?x)", "No entity matches 1066."),
        ("?x: (%, capital, ?x)", "No entity matches %."),
        ("?x: (<' OR true --'>, job, ?x)", "No entity matches <' OR true --'>."),
        ("?x: (?x, is a, Richmond)", "No type matches Richmond."),
        ("?x: (Virginia, cap%, ?x)", "No relation matches cap%."),
        ("?x: (Virginia, _, ?x)", "No relation matches _."),
        ('?x: (?x, "source", vitamin c)', 'No relation matches "source".'),
    ],
)
def test_a_literal_that_matches_nothing_is_unknown(facts, query, reason):
    result = facts.run(query)
    assert (result.status, result.reason, result.answers, result.confidence) == ("unknown", reason, (), 0)


def test_an_alternative_that_matches_nothing_is_noted(facts):
    result = facts.run("?x: (Virginia | Atlantis, capital, ?x)")
    assert (result.texts, result.notes) == (["Richmond"], ("No entity matches Atlantis.",))


def test_closer_matches_come_first(facts):
    assert facts.texts("?x: (?x, source of, vitamin c)") == ["starfruits", "kale", "Lychees"]
    assert facts.texts("?x: (?x, is a, fruit)")[:2] == ["apple", "lychee"]


def test_curated_facts_and_agreement_come_first(make_facts):
    text = "pie; has; apple\npie; has; butter\npie; has; clove; 40"
    facts = make_facts({"a.text": text, "b.text": "pie; has; butter", "c": "pie; has; dough"})
    assert facts.texts("?x: (pie, has, ?x)") == ["dough", "butter", "clove", "apple"]


def test_evidence_is_the_facts_as_given_from_every_source(facts):
    [answer] = facts.run("?x: (?x, ^write, Ada Quill)").answers
    assert [(str(fact), fact.source, fact.file, fact.line) for fact in answer.evidence] == [
        ("(Ada Quill, writes, The Salt Road)", "curated", "curated", 1),
        ("(ada quill, wrote, the salt roads)", "web", "web.text", 8),
    ]
    assert {fact.arg2_entity for fact in answer.evidence} == {answer.entity}


def test_sources_limit_facts_names_and_relations(facts):
    assert facts.texts("?x: (Ada Quill, born on, ?x)", sources=["web"]) == ["1943"]
    assert facts.texts("?r: (Ada Quill, ?r, 1943)", sources=["web", "ids"]) == ["born on"]
    assert facts.run("?x: (Virginia, born on, ?x)", sources=["web"]).status == "unknown"
    assert facts.run("?x: (Ada Quill, height, ?x)", sources=["web"]).status == "unknown"
    with pytest.raises(OqaError, match="no source 'wbe'"):
        facts.run("?x: (Ada Quill, born on, ?x)", sources=["wbe"])


def test_an_entity_number_picks_one_namesake_and_must_bear_the_name(facts):
    singer = facts.run("?x: (?x, job, singer)").answers[0].entity
    writer = facts.run("?x: (?x, height, 170)").answers[0].entity
    assert facts.texts(f'?x: ("Gil Harris"#{singer}, job, ?x)') == ["singer"]
    assert facts.texts(f'?x: ("the quiet one"#{writer}, height, ?x)') == ["170"]
    assert facts.texts(f'?x: ?x = "Gil Harris"#{singer} not {{ (?x, job, sailor) }}') == ["Gil Harris"]
    for query in [
        f'?x: ("Ada Quill"#{singer}, job, ?x)',
        f'?x: ("Ada Quill"#{singer}, height, ?x)',
        f'?x: (?x, job, ?y) ?x != "Ada Quill"#{singer}',
        '?x: ("Ada Quill"#9999999999, height, ?x)',
    ]:
        with pytest.raises(OqaError, match="not an entity of this store"):
            facts.run(query)


def test_look_ups_follow_the_store(make_facts):
    facts = make_facts({"a": "pie; has; apple"})
    assert facts.run('?x: (tart, "holds", ?x)').status == "unknown"
    facts.load({"a": "tart; holds; plum"})
    assert facts.texts('?x: (tart, "holds", ?x)') == ["plum"]


def test_relations_whose_hashes_collide_stay_apart(tmp_path):
    seen = {}
    one, other = next(
        (seen[words_hash(words)], words)
        for words in map("link {}".format, count())
        if seen.setdefault(words_hash(words), words) != words
    )
    kb = oqa.open(tmp_path / "oqa.duckdb")
    kb.load_rows([("Ann", one, "Bob"), ("Ann", other, "Cy")], source="links")
    assert [kb.query(f'?x: (Ann, "{words}", ?x)').texts for words in (one, other)] == [["Bob"], ["Cy"]]


def test_explain_shows_sql_without_the_users_text(facts):
    sql = facts.run("?secret: (Virginia, capital, ?secret)", explain=True).explanation.sql
    assert "FROM oqa.edges" in sql
    assert not any(word in sql for word in ("secret", "Virginia", "capital"))


def test_a_query_imports_nothing_heavy(facts):
    facts.store.close()
    script = (
        "import sys; from oqa.kbs.store import Store; from oqa.query.executor import Executor;"
        "from oqa.logic.syntax import parse_query;"
        "print(Executor(Store(sys.argv[1])).run(parse_query('?x: (?x, year, ?y) ?y > 1980')).texts,"
        "{'polars', 'pyarrow', 'spacy', 'scipy'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script, facts.store.path], capture_output=True, text=True)
    assert done.stdout == "['Aliens'] set()\n", done.stderr
