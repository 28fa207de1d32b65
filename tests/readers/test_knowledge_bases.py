import pytest

from oqa.etl.readers.freebase import property_words


def tsv(*rows):
    return "".join(row.replace(" | ", "\t") + "\n" for row in rows)


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("/people/person/place_of_birth", "place of birth"),
        ("/film/film/starring./film/performance/actor", "starring actor"),
        ("/people/person/spouse_s./people/marriage/spouse", "spouse"),
        ("/people/person/education./education/education/institution", "education institution"),
        ("/film/director/film", "director film"),
        ("/film/film_subject/films", "subject films"),
        ("/film/actor/film./film/performance/film", "actor film"),
        ("/location/location/containedby", "contained by"),
        ("/film/film/cinematography", "cinematography"),
        ("www.freebase.com/book/author/works_written", "works written"),
        ("/common/topic/alias", "alias"),
        ("/common/topic/webpage./common/webpage/category", None),
    ],
)
def test_freebase_property_words(path, words):
    assert property_words(path) == words


def test_freebase_slice(kb):
    content = tsv(
        "arg1 | rel | arg2 | arg1_id | arg2_id",
        "Ada | /people/person/place_of_birth | Oslo | /m/01 | /m/02",
        "Ada | /type/object/type | /music/group_member | /m/01 | /music/group_member",
        "Ada | /type/object/type | /base/tea/topic | /m/01 | /base/tea/topic",
        "Ada | /type/object/key | ada | /m/01 | ",
        "Reef | type | /film/film | /en/reef | /film/film",
        "Reef | /film/film/starring | _:1 | /en/reef | _:1",
        "disk | type | /dev/sda |  | ",
        "Ada | birthPlace | Oslo | /m/01 | /m/02",
    )
    report = kb.load("slice.tsv", content)
    assert kb.rows("arg1, rel, arg2, rel_id") == [
        ("Ada", "birthPlace", "Oslo", None),
        ("Ada", "is a", "group member", "/type/object/type"),
        ("Ada", "place of birth", "Oslo", "/people/person/place_of_birth"),
        ("Reef", "is a", "film", None),
        ("Reef", "starring", "_:1", "/film/film/starring"),
        ("disk", "type", "/dev/sda", None),
    ]
    assert (report.read, report.kept, report.ignored) == (8, 6, 2)


def test_nell_slice(kb):
    content = tsv(
        "concept_sportsteam_st__olaf_otters | concept:teamplaysinleague | concept:sportsleague:north001",
        "concept:date:n2009 | concept:inverseofdatefounded | concept:sportsteam:st__olaf_otters",
        "concept:sportsteam:st__olaf_otters | concept:latitudelongitude | 59.9,10.7",
    )
    kb.load("slice.tsv", content)
    assert kb.rows() == [
        ("north", "is a", "sports league"),
        ("st olaf otters", "date founded", "2009"),
        ("st olaf otters", "is a", "sports team"),
        ("st olaf otters", "latitude longitude", "59.9,10.7"),
        ("st olaf otters", "team plays in league", "north"),
    ]
    assert kb.rows("DISTINCT extracted") == [(True,)]
    assert kb.rows("arg2_kind", "arg2 = '2009'") == [("number",)]


def test_nell_dump(kb):
    rest = " | x" * 8
    content = tsv(
        f"Entity | Relation | Value | Iteration | Probability{rest}",
        f"concept:company:acme | generalizations | concept:company | 9 | 0.5{rest}",
        f"concept:company:acme | generalizations | concept:retailstore | 9 | 1.0{rest}",
        f"concept:company:acme | candidate:concept:companyceo | concept:ceo:ada_lee | [1, 2] | [0.25, 0.75]{rest}",
        "concept:company:acme | generalizations",
    )
    assert [line.line for line in kb.load("beliefs.csv", content).skipped_lines] == [5]
    assert kb.rows("arg1, rel, arg2, confidence") == [
        ("acme", "company ceo", "ada lee", 0.75),
        ("acme", "is a", "company", 0.5),
        ("acme", "is a", "retail store", 1),
        ("ada lee", "is a", "ceo", None),
    ]


@pytest.mark.parametrize(
    "content",
    [
        tsv("fruit | quince | 30", "tree | quince | 10", "fruit | medlar | 4"),
        tsv(
            "arg1 | rel | arg2 | count",
            "quince | Instance Of | fruit | 30",
            "quince | Instance Of | tree | 10",
            "medlar | Instance Of | fruit | 4",
        ),
    ],
)
def test_probase_gives_the_probability_of_the_concept(kb, content):
    assert kb.load("data.txt", content).read == 3
    assert kb.rows("arg1, rel, arg2, confidence, count, extracted") == [
        ("medlar", "is a", "fruit", 1, 4, True),
        ("quince", "is a", "fruit", 0.75, 30, True),
        ("quince", "is a", "tree", 0.25, 10, True),
    ]


def test_records_of_2014(kb):
    content = tsv(
        "arg1 | Ada | rel | sang in | arg2 | Oslo | arg2_fbid_s | 0x1 | "
        "conf_f | 0.5 | num_extrs_i | 2 | namespace | reverb",
        "namespace | freebase | rel | Place of birth | arg1 | Ada | arg2 | Oslo",
        "arg1 | rel | rel | Instance Of | arg2 | word | freq_i | 1 | entityFrequency_i | 4 | namespace | probase",
        "arg1 | Ada | rel | sang",
    )
    assert [line.line for line in kb.load("kb.txt", content).skipped_lines] == [4]
    assert kb.rows("arg1, rel, source, arg2_id, confidence, count, extracted") == [
        ("Ada", "Place of birth", "freebase", None, None, None, False),
        ("Ada", "sang in", "reverb", "/m/0x1", 0.5, 2, True),
        ("rel", "is a", "probase", None, 0.25, 1, True),
    ]
    kb.load("kb.txt", source="old")
    assert kb.rows("DISTINCT source") == [("old",)]


def test_reverb(kb):
    dump = "7 | Ada | sang in | Oslo | ada | sing in | oslo | 3 | 0.5 | http://example.org/a|http://example.org/b"
    output = (
        "f | 1 | Bo | ran to | Oslo | 0 | 1 | 1 | 3 | 3 | 4 | 0.25 | Bo ran to Oslo . | NNP | B-NP O | bo | run | oslo"
    )
    kb.load("a.txt", tsv(dump))
    kb.load("b.txt", tsv(output))
    assert kb.rows("arg1, rel, arg2, confidence, count, context") == [
        ("Ada", "sang in", "Oslo", 0.5, 3, "http://example.org/a"),
        ("Bo", "ran to", "Oslo", 0.25, None, "Bo ran to Oslo ."),
    ]


def test_open_ie(kb):
    def extraction(relation, *objects, context=""):
        arguments = "; ".join(f"SimpleArgument({text},List([4, 9), {{9}}))" for text in objects)
        return f"0.5 | {context} | SimpleArgument(Ada,List(null)) | Relation({relation},List([1, 2))) | {arguments} | S"

    content = tsv(
        extraction("gave", "a talk ; a demo (live)", "in Oslo"),
        extraction("was born", "in Bergen", "on a Monday"),
        extraction("[is] head [of]", "Acme"),
        extraction("did not win", "the cup", "in May"),
        extraction("stole", "the cup", context="Context(Bo denied,List([0, 9)))"),
        extraction("leaves", "Acme", "if it is sold"),
        extraction("slept"),
    )
    assert kb.load("out.txt", content).ignored == 3
    assert set(kb.rows("rel, arg2")) == {
        ("gave", "a talk ; a demo (live)"),
        ("gave a talk ; a demo (live) in", "Oslo"),
        ("was born in", "Bergen"),
        ("was born on", "a Monday"),
        ("is head of", "Acme"),
        ("did not win", "the cup in May"),
    }


def test_conceptnet(kb):
    content = tsv(
        '/a/[1] | /r/UsedFor | /c/en/tea_pot/n | /c/en/brewing | {"surfaceText": "*[[a teapot]] is for [[brewing]]"}',
        "/a/[2] | /r/IsA | /c/en/tea | /c/en/drink/n/wn/food | {not json",
        "/a/[3] | /r/Synonym | /c/fr/thé | /c/en/tea | {}",
    )
    assert kb.load("assertions.csv", content).ignored == 1
    assert kb.rows("arg1, rel, arg2, context") == [
        ("tea", "is a", "drink", None),
        ("tea pot", "used for", "brewing", "a teapot is for brewing"),
    ]
