import json

import pytest
from pyoxigraph import RdfFormat, parse, serialize

from oqa.etl.readers.literals import XSD, parse_literal
from oqa.kbs.errors import OqaError

TURTLE = """
@prefix : <http://example.org/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
:p1 a :TestPilot ; :worksFor :c1 ; :r7 :Caf%C3%A9_Nord ; :born "1990-02-25Z"^^xsd:date ; :height 1.70 ;
    :homepage <http://ada.example.org/cv> ; :motto "Up"@en, "Opp"@no ; :nickname "Ørn"@no .
:p1 rdfs:label "Ada på norsk"@no, "Ada Lee"@en ; skos:altLabel "Ace"@en .
:c1 rdfs:label "Acme" .
:r7 rdfs:label "eats at" .
"""
FACTS = {
    ("Ada Lee", "is a", "test pilot"),
    ("Ada Lee", "worksFor", "Acme"),
    ("Ada Lee", "eats at", "Café Nord"),
    ("Ada Lee", "born", "1990-02-25"),
    ("Ada Lee", "height", "1.7"),
    ("Ada Lee", "homepage", "http://ada.example.org/cv"),
    ("Ada Lee", "motto", "Up"),
    ("Ada Lee", "nickname", "Ørn"),
    ("Ada Lee", "alias", "Ace"),
}
LABEL = "<http://www.w3.org/2000/01/rdf-schema#label>"


@pytest.mark.parametrize(
    ("name", "syntax"),
    [("a.nt", "N_TRIPLES"), ("a.txt", "N_TRIPLES"), ("a.nq", "N_QUADS"), ("a.owl", "RDF_XML"), ("a.jsonld", "JSON_LD")],
)
def test_each_syntax_gives_the_same_facts(kb, name, syntax):
    kb.load(name, serialize(parse(TURTLE, RdfFormat.TURTLE), format=getattr(RdfFormat, syntax)), strict=True)
    assert kb.facts() == FACTS


def test_turtle_is_known_by_its_content(kb):
    kb.load("a.txt", "\ufeff" + TURTLE.replace("\n", "\r\n"), strict=True)
    assert kb.facts() == FACTS


def test_broken_turtle_names_its_line_and_loads_nothing(kb):
    with pytest.raises(OqaError, match=r"a\.ttl:11: not valid Turtle"):
        kb.load("a.ttl", TURTLE + ":c1 :owns ; .\n")
    assert not kb.store.exists()


def test_labels_may_be_in_another_file_and_blank_nodes_may_not(kb):
    kb.write("dump/facts.nt", '<x:p1> <x:knows> <x:p2> .\n<x:p1> <x:job> _:b .\n_:b <x:since> "2020" .\n')
    kb.write("dump/labels.nt", f'<x:p1> {LABEL} "Ada" .\n<x:p2> {LABEL} "Bo" .\n_:b {LABEL} "Other" .\n')
    kb.load("dump")
    assert kb.rows("arg1, rel, arg2, arg2_kind", "source = 'facts'") == [
        ("Ada", "job", "_:b", "mediator"),
        ("Ada", "knows", "Bo", "thing"),
        ("_:b", "since", "2020", "number"),
    ]


def test_bad_lines_are_skipped_and_relative_iris_pass_unless_strict(kb):
    content = '# note\n</a/b> <likes> "tea" .\n<x:a> <x:says> "\\x41" .\n\n<x:a> <x:likes> "jam" . # too\n<x:a> <x:b>\n'
    report = kb.load("a.nt", content)
    assert [line.line for line in report.skipped_lines] == [3, 6]
    assert kb.rows("arg2, line") == [("jam", 5), ("tea", 2)]
    with pytest.raises(OqaError, match=r"a\.nt:2"):
        kb.load("a.nt", strict=True)


@pytest.mark.parametrize(
    ("text", "datatype", "expected"),
    [
        ("+007", "integer", "7"),
        ("12345678901234567890", "integer", "12345678901234567890"),
        ("1.5E3", "double", "1500"),
        ("INF", "double", "INF"),
        ("0800", "gYear", "800"),
        ("1999-05:00", "gYear", "1999"),
        ("1999-05+01:00", "gYearMonth", "1999-05"),
        ("-0044-03-15", "date", "-0044-03-15"),
        ("2020-01-02T00:00:00Z", "dateTime", "2020-01-02"),
        ("2020-01-02T10:00:00+01:00", "dateTime", "2020-01-02T10:00:00+01:00"),
        ("2020-01-02T00:00:00+05:00", "dateTime", "2020-01-02T00:00:00+05:00"),
        ("2020-12-31T24:00:00Z", "dateTime", "2021-01-01"),
        ("2020-02-28T24:00:00-05:00", "dateTime", "2020-02-29T00:00:00-05:00"),
        ("24:00:00", "time", "00:00:00"),
        ("0.12345678901234567890", "decimal", "0.1234567890123456789"),
        ("1", "boolean", "true"),
        ("007", "token", "007"),
    ],
)
def test_typed_literals(text, datatype, expected):
    assert parse_literal(text, XSD + datatype)[0] == expected


def test_freebase_dump(kb):
    rows = [
        ("m.01", "people.person.spouse_s", "m.09"),
        ("m.09", "people.marriage.spouse", "m.02"),
        ("m.01", "type.object.type", "people.deceased_person"),
        ("m.01", "type.object.type", "common.topic"),
        ("m.01", "type.object.key", '"/en/ada"'),
        ("m.01", "common.topic.alias", '"Ace"@en'),
        ("m.01", "common.topic.alias", '"As"@fr'),
        ("m.01", "type.object.name", '"Adèle"@fr'),
        ("m.01", "type.object.name", '"Ada"@en'),
        ("m.02", "type.object.name", '"Bø"@no'),
    ]
    terms = [[t if t.startswith('"') else f"<http://rdf.freebase.com/ns/{t}>" for t in row] for row in rows]
    kb.load("dump.rdf", "".join("\t".join([*row, ".\n"]) for row in terms))
    assert kb.rows("arg1, rel, arg2, arg1_id") == [
        ("/m/09", "spouse", "Bø", "/m/09"),
        ("Ada", "alias", "Ace", "/m/01"),
        ("Ada", "is a", "deceased person", "/m/01"),
        ("Ada", "spouse", "/m/09", "/m/01"),
    ]


def test_wikidata_dump(kb):
    def claim(kind, value, rank="normal"):
        return {"rank": rank, "mainsnak": {"datavalue": {"type": kind, "value": value}}}

    def entity(id, label, **claims):
        return json.dumps({"id": id, "labels": {"en": {"value": label}}, "aliases": [], "claims": claims}) + ",\n"

    town = entity(
        "Q1",
        "Elvik",
        P31=[claim("wikibase-entityid", {"numeric-id": 2}), claim("wikibase-entityid", {"id": "Q3"}, "deprecated")],
        P5=[claim("quantity", {"amount": "+900"}), claim("quantity", {"amount": "+1200"}, "preferred")],
        P6=[claim("time", {"time": "+1850-01-01T00:00:00Z", "precision": 9}), {"mainsnak": {"snaktype": "novalue"}}],
        P7=[claim("string", "4021")],
    )
    report = kb.load("dump.json", "[\n" + town + entity("Q2", "town") + '{"id": "Q\n' + entity("P5", "population"))
    assert kb.rows("arg1, rel, arg2, arg2_kind") == [
        ("Elvik", "P6", "1850", "number"),
        ("Elvik", "P7", "4021", "thing"),
        ("Elvik", "is a", "town", "thing"),
        ("Elvik", "population", "1200", "number"),
    ]
    assert [line.line for line in report.skipped_lines] == [4]
    assert any("closing ]" in note for note in report.notes)


def test_a_title_names_a_work_but_not_a_person(kb):
    content = ':b1 :title "Reef" ; :by :e1, :bo . :e1 :title "Pilot" ; :lastName "Lee" . :bo :title "Cook" .'
    kb.load("a.ttl", "@prefix : <http://example.org/> .\n" + content)
    assert kb.rows(where="rel = 'by'") == [("Reef", "by", "bo"), ("Reef", "by", "e1")]
