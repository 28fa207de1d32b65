import json
import random
from datetime import date, timedelta

import pytest

import oqa
from oqa.etl.export import export
from oqa.etl.readers.statements import WIKIDATA
from oqa.etl.readers.wikidata_dates import format_time_value
from oqa.kbs.errors import OqaError

PREFIXES = """
@prefix : <http://example.org/> . @prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> . @prefix dt: <http://dbpedia.org/datatype/> .
@prefix qudt: <http://qudt.org/vocab/unit/> . @prefix cdt: <https://w3id.org/cdt/> .
"""
JULIAN = f"{WIKIDATA}Q1985786"


def get_units(kb):
    with kb.store.read() as cursor:
        return cursor.execute("SELECT text, unit FROM oqa.relations WHERE unit IS NOT NULL ORDER BY ALL").fetchall()


def make_snak(kind, value):
    return {"snaktype": "value", "datavalue": {"type": kind, "value": value}}


def make_entity(id, label, **claims):
    return json.dumps({"id": id, "labels": {"en": {"value": label}}, "claims": claims}) + "\n"


def test_lists_and_containers_give_one_fact_for_each_item(kb):
    content = """
    :Soup :has ( :Leek ( :Salt "water" ) ) ; :lacks () .
    :Salad :has [ a rdf:Bag ; rdf:_1 :Kale ; rdf:_2 :Apple ] .
    :Menu a rdf:Seq ; :season "autumn" ; rdf:_1 :Soup . :Cafe :serves :Menu .
    :Loop :has _:a . _:a rdf:first :Knot ; rdf:rest _:a .
    """
    kb.load("a.ttl", PREFIXES + content)
    assert kb.rows() == [
        ("Cafe", "serves", "Menu"),
        ("Loop", "has", "Knot"),
        ("Menu", "member", "Soup"),
        ("Menu", "season", "autumn"),
        ("Salad", "has", "Apple"),
        ("Salad", "has", "Kale"),
        ("Soup", "has", "Leek"),
        ("Soup", "has", "Salt"),
        ("Soup", "has", "water"),
    ]


def test_repeated_list_items_count_in_sums(kb):
    kb.load("a.ttl", PREFIXES + ":Ana :score ( 10 5 10 ) .")
    result = oqa.open(kb.store.path).query("?t : ?t = sum(?v : (Ana, score, ?v))")
    assert [answer.text for answer in result.answers] == ["25"]


def test_the_datatype_decides_the_kind(kb):
    content = """
    :A :a "1.10"^^:release ; :b "00123" ; :c "12"^^xsd:token ; :d "2024-01"^^xsd:integer ; :version "2.10" ;
       :e "09:05:00"^^xsd:time ; :f "PT50M"^^xsd:dayTimeDuration ; :g "9.5" ; :zip 75001 .
    """
    kb.load("a.ttl", PREFIXES + content)
    assert kb.rows("rel, arg2, arg2_kind") == [
        ("a", "1.10", "thing"),
        ("b", "00123", "thing"),
        ("c", "12", "thing"),
        ("d", "2024-01", "thing"),
        ("e", "09:05:00", "time"),
        ("f", "PT50M", "duration"),
        ("g", "9.5", "number"),
        ("version", "2.10", "thing"),
        ("zip", "75001", "number"),
    ]


def test_a_property_has_one_unit_across_files(kb):
    kb.write("kb/a.ttl", PREFIXES + ':A :height "300.0"^^dt:metre . :B :height "500"^^dt:foot .')
    kb.write("kb/b.ttl", PREFIXES + ':C :height "0.5"^^qudt:KiloM . :D :height "300 cm"^^cdt:ucum .')
    kb.load("kb")
    assert kb.rows("arg1, arg2_value") == [("A", 300), ("B", 152.4), ("C", 500), ("D", 3)]
    assert get_units(kb) == [("height", "m")] * 2


def test_mixed_currencies_are_text(kb):
    report = kb.load("a.ttl", PREFIXES + ':A :price "10"^^dt:usDollar . :B :price "9.5"^^dt:euro . :C :price 7 .')
    assert kb.rows("arg2, arg2_kind") == [("10 USD", "thing"), ("7", "thing"), ("9.5 EUR", "thing")]
    assert any("do not convert" in note for note in report.notes)


@pytest.mark.parametrize("context", ["https://schema.org", "http://schema.org/", ["https://schema.org/", {"x": "y:"}]])
def test_schema_org_context_is_built_in(kb, context):
    authors = {"@list": [{"type": "Person", "name": "Una Voss"}]}
    book = {"@type": "Book", "@context": context, "name": "Salt Maps", "author": authors, "url": "https://schema.org"}
    kb.load("book.json", "\ufeff" + json.dumps(book))
    assert kb.rows() == [
        ("Salt Maps", "author", "Una Voss"),
        ("Salt Maps", "is a", "book"),
        ("Salt Maps", "url", "https://schema.org"),
        ("Una Voss", "is a", "person"),
    ]


def test_another_remote_context_is_refused(kb):
    with pytest.raises(OqaError, match=r"remote context 'contexts/own\.jsonld' is not fetched"):
        kb.load("a.jsonld", json.dumps({"@context": "contexts/own.jsonld", "name": "A"}))


def test_relative_iris_are_distinct_and_hold_no_path(kb, tmp_path):
    kb.write("private/one/card.ttl", '<#me> <#age> 30 ; <x:knows> <../two/card.ttl#me> ; <x:name> "Ann" .')
    kb.write("private/two/card.ttl", '<#me> <#age> 40 ; <x:name> "Bo" .')
    kb.load("private")
    assert kb.rows() == [("Ann", "age", "30"), ("Ann", "knows", "Bo"), ("Bo", "age", "40")]
    exported = export(kb.store, tmp_path / "facts.tsv").path.read_text()
    assert "private" not in exported
    assert tmp_path.name not in exported


@pytest.mark.parametrize(
    ("time", "precision", "calendar", "expected"),
    [
        ("+1300-00-00", 7, None, "13th century"),
        ("+2001-00-00", 7, None, "21st century"),
        ("-0450-00-00", 7, None, "5th century BC"),
        ("+1500-00-00", 6, None, "2nd millennium"),
        ("+1955-01-01", 8, None, "1950s"),
        ("-13798000000-00-00", 3, None, "about 13798000000 BC"),
        ("-0044-03-15", 9, JULIAN, "-44"),
        ("-0044-03-15", 11, None, "-0044-03-15"),
        ("-0044-03-15", 11, JULIAN, "-0044-03-13"),
        ("+0001-01-01", 11, JULIAN, "-0001-12-30"),
        ("+1642-12-25", 11, JULIAN, "1643-01-04"),
        ("+1700-02-29", 11, JULIAN, "1700-03-11"),
        ("+1642-12-01", 10, JULIAN, "1642-12"),
    ],
)
def test_wikidata_time(time, precision, calendar, expected):
    value = {"time": f"{time}T00:00:00Z", "precision": precision, "calendarmodel": calendar}
    assert format_time_value(value)[0] == expected


def test_julian_dates_of_the_twentieth_century_lag_by_13_days():
    generator = random.Random(2)
    for _ in range(200):
        day = date(1900, 3, 1) + timedelta(generator.randrange(70_000))
        value = {"time": f"+{day}T00:00:00Z", "precision": 11, "calendarmodel": JULIAN}
        assert format_time_value(value)[0] == str(day + timedelta(13))


def test_wikidata_rdf_counts_a_year_zero(kb):
    literal = '"-0043-03-13T00:00:00Z"^^<http://www.w3.org/2001/XMLSchema#dateTime>'
    kb.load("a.nt", f"<{WIKIDATA}Q1> <http://www.wikidata.org/prop/direct/P570> {literal} .\n")
    assert kb.rows("arg2") == [("-0044-03-13",)]


def test_wikidata_units_and_ended_statements(kb):
    def make_height(amount, unit):
        return [{"mainsnak": make_snak("quantity", {"amount": amount, "unit": WIKIDATA + unit})}]

    def make_owner(name, rank, end_year=None):
        end = make_snak("time", {"time": f"+{end_year}-00-00T00:00:00Z", "precision": 9})
        return {"mainsnak": make_snak("string", name), "rank": rank, "qualifiers": {"P582": [end]} if end_year else []}

    owners = [
        make_owner("Old", "normal", 1999),
        make_owner("Now", "preferred", 9000),
        make_owner("Outranked", "normal"),
        make_owner("Wrong", "deprecated", 1990),
    ]
    entities = [
        make_entity("Q1", "Alder", P1=make_height("+300", "Q11573"), P2=owners),
        make_entity("Q2", "Birch", P1=make_height("+500", "Q9")),
        *(make_entity(*names) for names in (("Q9", "foot"), ("P1", "height"), ("P2", "owner"))),
    ]
    kb.load("dump.json", "".join(entities))
    assert kb.rows(where="rel != 'alias'") == [
        ("Alder", "former owner", "Old"),
        ("Alder", "height", "300"),
        ("Alder", "owner", "Now"),
        ("Birch", "height", "152.4"),
    ]
    assert get_units(kb) == [("height", "m")]


def test_nell_names_come_from_literal_strings_beside_huge_fields(kb):
    header = ["Entity", "Relation", "Value", "Iteration of Promotion", *["other"] * 9]
    rows = [
        ("concept:company:at_t", "concept:city:s_o_paulo", '"AT&T" ', '"Sampa" "São Paulo" ', "AT&T", "Sampa"),
        ("concept:product:n95", "concept:movie:agent_007", "", "", "N95", "Agent 007"),
    ]
    lines = [[row[0], "concept:in", row[1], "7", "0.9", "MBL", *row[2:], "", "", "y" * 300_000] for row in rows]
    report = kb.load("nell.csv", "".join("\t".join(line) + "\n" for line in [header, *lines]))
    assert not report.skipped_lines
    assert kb.rows(where="rel = 'in'") == [("AT&T", "in", "São Paulo"), ("N95", "in", "Agent 007")]


def test_indented_wikidata_document(kb):
    entity = json.loads(make_entity("Q1", "Alder", P2=[{"mainsnak": make_snak("string", "tall")}]))
    kb.load("Q1.json", json.dumps({"entities": {"Q1": entity}}, indent=2))
    assert kb.rows() == [("Alder", "P2", "tall")]
