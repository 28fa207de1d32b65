"""Each case is a few rows, and says which of their arg1 are one entity. All cases share a store for each load order."""

import pytest

from oqa.kbs.text import name_key

SOURCES = {"ids": False, "keys": False, "mine": False, "yours": False, "text": True, "web": True}

# Rows are (entity label, source, arg1, its id, arg2).
CASES = {
    "one id under two spellings": [(1, "ids", "Bombay", "/m/01", "a"), (1, "keys", "Mumbai", "/m/01", "b")],
    "namesakes of one scheme": [(1, "ids", "Ann Lee", "/m/02", "c"), (2, "keys", "Ann Lee", "/g/02", "c")],
    "a unique full name across schemes": [(1, "ids", "Bo Ek", "/m/03", "d"), (1, "keys", "Bo Ek", "/en/bo", "e")],
    "one word across schemes": [(1, "ids", "Mercury", "/m/04", "f"), (2, "keys", "Mercury", "/en/mercury", "g")],
    "a shared fact picks the namesake": [
        (1, "ids", "Cy Fox", "/m/05", "1901-02-03"),
        (2, "ids", "Cy Fox", "/m/06", "1950-06-07"),
        (2, "keys", "Cy Fox", "/en/cy", "1950-06-07"),
    ],
    "a fact of both namesakes picks neither": [
        (1, "ids", "Di Gray", "/m/07", "poet"),
        (2, "ids", "Di Gray", "/m/08", "poet"),
        (3, "keys", "Di Gray", "/en/di", "poet"),
    ],
    "one id of a scheme for an entity": [
        (1, "ids", "Echo", "/m/09", "h"),
        (1, "ids", "Echo", "/m/09", "i"),
        (1, "ids", "Echo", "/m/09", "j"),
        (1, "keys", "Echo", "/en/echo", "h"),
        (1, "keys", "Echo", "/en/echo", "i"),
        (2, "keys", "Echo", "/en/echo_2", "j"),
    ],
    "a sequel with the same cast": [(1, "ids", "Raptor", "/m/10", "k"), (2, "keys", "Raptors", "/en/raptors", "k")],
    "path-like ids": [(1, "ids", "New Dale", "/state/nd", "l"), (2, "keys", "New Dale", "/city/nd", "l")],
    "rows of tables": [(1, "mine", "Flo Hay", "row:a/1", "m"), (2, "yours", "Flo Hay", "row:b/1", "m")],
    "hosts of IRIs": [
        (1, "ids", "Gus Ive", "http://a.example/1", "n"),
        (1, "keys", "Gus Ive", "https://b.example/1", "o"),
    ],
    "blank nodes of two files": [(1, "ids", "_:1", "_:1", "p"), (2, "keys", "_:1", "_:1", "p")],
    "serial numbers of two sources": [(1, "mine", "Hal", "17", "q"), (2, "yours", "Bolt", "17", "q")],
    "a serial number with its name": [(1, "mine", "Ida", "18", "r"), (1, "yours", "Ida", "18", "s")],
    "strings of a curated source": [
        (1, "mine", "Ghost", None, "t"),
        (2, "mine", "Ghosts", None, "t"),
        (3, "mine", "Jo Kay", None, "t"),
        (4, "mine", "jo kay", None, "t"),
    ],
    "the same spelling before more facts": [
        (1, "ids", "Titan", "/m/11", "u"),
        (2, "ids", "Titans", "/m/12", "v"),
        (2, "ids", "Titans", "/m/12", "w"),
        (1, "mine", "Titan", None, "x"),
    ],
    "the namesake with most facts": [
        (1, "ids", "Avon", "/m/13", "y"),
        (2, "ids", "Avon", "/m/14", "z"),
        (2, "ids", "Avon", "/m/14", "aa"),
        (2, "mine", "avon", None, "ab"),
        (2, "text", "Avon", None, "ac"),
    ],
    "two strings never on one entity": [
        (1, "ids", "Kit Low", "/m/15", "ad"),
        (1, "mine", "Kit Low", None, "ae"),
        (2, "mine", "kit low", None, "af"),
    ],
    "extracted plurals": [
        (1, "text", "Quinces", None, "ag"),
        (1, "web", "quince", None, "ah"),
        (1, "web", "the quinces", None, "ai"),
        (1, "ids", "Quince", "/m/16", "aj"),
    ],
    "hyphens between sources": [(1, "mine", "star-fruit", None, "ak"), (1, "yours", "starfruits", None, "al")],
    "irregular endings": [(1, "text", "cookies", None, "am"), (1, "mine", "cookie", None, "an")],
    "names with one key": [(1, "text", "Marie", None, "ao"), (2, "mine", "Mary", None, "ap")],
    "a surname is no plural": [(1, "text", "Lu Adam", None, "aq"), (2, "ids", "Lu Adams", "/m/17", "ar")],
    "an extractor's guess": [(1, "text", "Tucson", "/m/18", "as"), (2, "ids", "Tucson Toros", "/m/18", "at")],
    "an extractor's ids split nothing": [(1, "text", "sleet", "/m/19", "au"), (1, "web", "sleet", None, "av")],
    "names without letters": [(1, "text", "?", None, "aw"), (2, "text", "!", None, "aw"), (1, "web", "?", None, "aw")],
    "numbers": [
        (1, "mine", "592647.0", None, "ax"),
        (1, "text", "592647", None, "ay"),
        (2, "mine", "-592647", None, "ax"),
    ],
    "a title that spells a number": [(1, "ids", "300", "/m/20", "az"), (2, "mine", "300", None, "az")],
}


@pytest.fixture(scope="module", params=["together", "forwards", "backwards"])
def entities(request, new_kb):
    kb = new_kb()
    rows = [(case, *row) for case, case_rows in CASES.items() for row in case_rows]
    files = [
        kb.file(
            source,
            [
                {"arg1": arg1, "rel": "has", "arg2": arg2, "arg1_id": id_, "line": line}
                for line, (_, _, row_source, arg1, id_, arg2) in enumerate(rows)
                if row_source == source
            ],
            extracted=extracted,
        )
        for source, extracted in SOURCES.items()
    ]
    if request.param == "together":
        kb.load(*files)
    else:
        for file in files if request.param == "forwards" else reversed(files):
            kb.load(file)
    by_case = {case: [] for case in CASES}
    for line, entity in kb.rows("SELECT line, arg1_entity FROM triples ORDER BY line"):
        by_case[rows[line][0]].append(entity)
    return by_case


def partition(labels):
    return [labels.index(label) for label in labels]


@pytest.mark.parametrize("case", CASES)
def test_rows_are_linked_in_any_load_order(entities, case):
    assert partition(entities[case]) == partition([row[0] for row in CASES[case]])


@pytest.mark.parametrize("mediated_first", [True, False])
def test_facts_are_shared_through_mediators(kb, mediated_first):
    direct = kb.file("a", [("Heat", "stars", "Al Ray", "/m/1", "/m/2"), ("Heat", "is a", "quantity", "/m/3")])
    mediated = kb.file("b", [("Heat", "role", "_:1", "/en/heat", "_:1"), ("_:1", "actor", "Al Ray", "_:1", "/en/al")])
    for file in (mediated, direct) if mediated_first else (direct, mediated):
        kb.load(file)
    assert sorted(kb.rows("SELECT ids FROM entities WHERE name = 'Heat'")) == [(["/en/heat", "/m/1"],), (["/m/3"],)]


def test_an_extractors_id_chooses_among_full_namesakes(kb):
    people = [("Al Ray", "is", "a", "/m/1"), ("Al Ray", "is", "b", "/m/1"), ("Al Ray", "is", "c", "/m/2")]
    kb.load(kb.file("a", people), kb.file("b", [("Al Ray", "sang", "d", "/m/2")], extracted=True))
    assert kb.rows("SELECT sources FROM entities WHERE '/m/2' IN ids") == [(["a", "b"],)]


def test_namesakes_get_adjacent_numbers(kb):
    kb.load(kb.file("a", [(f"Name {i % 7}", "is", "thing", f"/m/{i}") for i in range(50)]))
    keys = [name_key(name) for (name,) in kb.rows("SELECT name FROM entities ORDER BY entity")]
    assert keys == sorted(keys, key=keys.index)
    assert kb.rows("SELECT min(entity), max(entity) FROM entities") == [(1, 51)]


def test_names_that_come_up_once_are_numbered_in_the_order_of_their_file(kb):
    names = ["Oak", "Ash", "Yew", "Ash", "Elm", "Fir"]
    kb.load(kb.file("a", [(name, "height", "5", f"/m/{i}") for i, name in enumerate(names)]))
    numbered = [name for (name,) in kb.rows("SELECT name FROM entities ORDER BY entity")]
    assert numbered == ["Ash", "Ash", "Oak", "Yew", "Elm", "Fir"]
