"""Unrelated data changes no answer, whatever its amount, its file or its kind of source."""

import random

import pytest

import oqa
from oqa.index.sources import read_source_parts

# Has no types, so `books` and `writer` must be resolved by the relations alone.
GRAPH = [
    *(
        fact
        for title, author, publisher, pages in [
            ("Salt Roads", "Ada Quill", "Heron Press", "310"),
            ("Night Tide", "Ada Quill", "Larch House", "180"),
            ("Iron Garden", "Ben Marsh", "Oak Leaf", "455"),
            ("Paper Moons", "Cleo Finch", "Heron Press", "96"),
        ]
        for fact in ((title, "written by", author), (title, "published by", publisher), (title, "pages", pages))
    ),
    ("Salt Roads", "genre", "mystery"),
    ("Iron Garden", "genre", "mystery"),
    ("Night Tide", "genre", "romance"),
    ("Ada Quill", "born in", "Eastwick"),
    ("Ben Marsh", "born in", "Westby"),
    ("Eastwick", "located in", "Norland"),
    ("Westby", "located in", "Sudland"),
    ("Ada Quill", "age", "61"),
    ("Ben Marsh", "age", "47"),
]
GRAPH_ANSWERS = {
    "Who wrote Salt Roads?": ("answered", ["Ada Quill"]),
    "what did ada quill write": ("answered", ["Night Tide", "Salt Roads"]),
    "Which books were written by Ada Quill but not published by Heron Press?": ("answered", ["Night Tide"]),
    "Where was the writer of Iron Garden born?": ("answered", ["Westby"]),
    "How many books did Heron Press publish?": ("answered", ["2"]),
    "Was Ada Quill born in Norland?": ("answered", ["yes"]),
    "What has the genre mystery?": ("answered", ["Iron Garden", "Salt Roads"]),
    "What has the most pages?": ("answered", ["Iron Garden"]),
    "Who is the oldest?": ("answered", ["Ada Quill"]),
    "What is the shoe size of Ada Quill?": ("unknown", []),
}
STAFF = """name,department,salary,town
Ines Varga,Sales,91000,Eastwick
Tomas Oduya,Sales,58000,Westby
Mei Lindqvist,Research,97000,Eastwick
"""
TABLE_ANSWERS = {
    "How many employees are there?": ("answered", ["3"]),
    "Which employees are in Sales?": ("answered", ["Ines Varga", "Tomas Oduya"]),
    "Who has the highest salary?": ("answered", ["Mei Lindqvist"]),
    "What is the average salary?": ("answered", ["82000"]),
    "Which employees earn more than 500,000?": ("none", []),
}
MODIFIERS = ["valve", "boiler", "turbine", "pump", "filter", "rotor", "nozzle", "gasket", "piston", "cable"]
ATTRIBUTES = ["pressure", "colour", "voltage", "torque", "supplier", "diameter", "coating", "status"]


def make_unrelated_facts(relation_count, subjects=None):
    rng = random.Random(relation_count)
    for index in range(relation_count):
        relation = f"{rng.choice(MODIFIERS)} {rng.choice(ATTRIBUTES)} {index}"
        value = f"Lot {index}" if index % 2 else str(10_000 + index)
        yield rng.choice(subjects) if subjects else f"Machine {index % 70}", relation, value


def write_triples(path, rows, header=("arg1", "rel", "arg2")):
    path.write_text("".join("\t".join(row) + "\n" for row in (header, *rows)), encoding="utf-8")
    return path


def write_open_sources(directory):
    """They reuse the type, the relations and the common words of the user's data, for other entities."""
    curated = [
        fact
        for index in range(450)
        for fact in (
            (f"Person {index}", f"/people/person/property_{index}", "Mystery", f"/m/p{index}", "/m/0"),
            (f"Person {index}", "/people/person/salary", str(900_000 + index), f"/m/p{index}", ""),
        )
    ]
    extracted = [(noun, "is a", "employee") for noun in ("janitor", "cashier", "intern")]
    extracted += [("Hamlet", "was written by", "Shakespeare"), ("Atlas", "pages", "2000"), ("Noah", "age", "950")]
    return [
        write_triples(directory / "dump.tsv", curated, ("arg1", "rel", "arg2", "arg1_id", "arg2_id")),
        write_triples(directory / "openie.tsv", extracted),
    ]


def create_store(directory, *paths, without=()):
    kb = oqa.open(directory / "store.duckdb", without=without)
    for path in paths:
        kb.load(path)
    return kb


def ask_all(kb, questions):
    return {question: ((result := kb.ask(question)).status, sorted(result.texts)) for question in questions}


@pytest.mark.parametrize("relation_count", [0, 390, 410, 5000])
@pytest.mark.parametrize("is_same_file", [True, False], ids=["same file", "other source"])
def test_unrelated_relations_change_no_answer(tmp_path, relation_count, is_same_file):
    unrelated = list(make_unrelated_facts(relation_count))
    paths = [write_triples(tmp_path / "library.tsv", GRAPH + unrelated * is_same_file)]
    if unrelated and not is_same_file:
        paths.append(write_triples(tmp_path / "plant.tsv", unrelated))
    assert ask_all(create_store(tmp_path, *paths), GRAPH_ANSWERS) == GRAPH_ANSWERS


def test_unrelated_relation_named_like_a_question_word_changes_no_result(tmp_path):
    """All names are dictionary words in lower case, so none identifies the schema on its own."""
    crossings = {"amber": ["moor", "fen"], "silver": ["fen"], "copper": ["heath"]}
    facts = [(river, "traverses", region) for river, regions in crossings.items() for region in regions]
    facts += [(river, "is a", "river") for river in crossings]
    results = []
    for name, unrelated in (("alone", []), ("extended", [("Machine 1", "runs", "Lot 1")])):
        kb = oqa.open(tmp_path / f"{name}.duckdb")
        kb.load_rows(facts + unrelated, source="rivers")
        result = kb.ask("what rivers do not run through fen", min_confidence=0)
        results.append((result.texts, round(result.confidence, 3)))
    assert results[0] == results[1]
    assert results[0][0] == ["copper"]


def test_unrelated_relations_of_the_same_entities_change_no_answer(tmp_path):
    unrelated = make_unrelated_facts(2000, subjects=["Ada Quill", "Salt Roads", "Iron Garden"])
    kb = create_store(tmp_path, write_triples(tmp_path / "library.tsv", [*GRAPH, *unrelated]))
    assert ask_all(kb, GRAPH_ANSWERS) == GRAPH_ANSWERS


@pytest.mark.parametrize("without", [(), ("parser",)], ids=["default", "search only"])
def test_unrelated_tables_change_no_answer_from_a_graph(tmp_path, without):
    (tmp_path / "pumps.csv").write_text("pump,flow,vendor\nAlpha,30,Borel\nBeta,45,Borel\nGamma,12,Kessler\n")
    (tmp_path / "data.csv").write_text("code,qty,loc\nK1,4,shelf\nK2,9,crate\nK3,1,shelf\n")
    paths = [write_triples(tmp_path / "library.tsv", GRAPH), tmp_path / "pumps.csv", tmp_path / "data.csv"]
    assert ask_all(create_store(tmp_path, *paths, without=without), GRAPH_ANSWERS) == GRAPH_ANSWERS


def test_open_sources_change_no_answer_from_a_graph(tmp_path):
    kb = create_store(tmp_path, *write_open_sources(tmp_path), write_triples(tmp_path / "library.tsv", GRAPH))
    assert ask_all(kb, GRAPH_ANSWERS) == GRAPH_ANSWERS


@pytest.mark.parametrize("without", [(), ("parser",)], ids=["default", "search only"])
def test_open_sources_change_no_answer_from_a_table(tmp_path, without):
    (tmp_path / "employees.csv").write_text(STAFF)
    kb = create_store(tmp_path, *write_open_sources(tmp_path), tmp_path / "employees.csv", without=without)
    assert ask_all(kb, TABLE_ANSWERS) == TABLE_ANSWERS


def test_sources_are_classified_by_provenance(tmp_path):
    (tmp_path / "employees.csv").write_text(STAFF)
    (tmp_path / "slice.nt").write_text(
        "<http://dbpedia.org/resource/Overby> <http://dbpedia.org/ontology/area> <http://dbpedia.org/resource/A> .\n"
    )
    graph = write_triples(tmp_path / "plant.tsv", make_unrelated_facts(1000))
    kb = create_store(tmp_path, *write_open_sources(tmp_path), graph, tmp_path / "employees.csv", tmp_path / "slice.nt")
    with kb.store.read() as cursor:
        classes = {part.source: (part.world, part.is_complete) for part in read_source_parts(cursor)}
    assert classes == {
        "dump": ("open", False),
        "openie": ("open", False),
        "plant": ("closed", True),
        "employees": ("closed", True),
        "slice": ("closed", False),
    }


@pytest.mark.parametrize(("host", "expected_status"), [("example.org", "none"), ("dbpedia.org", "unknown")])
def test_missing_fact_is_none_only_in_a_complete_graph(tmp_path, host, expected_status):
    (tmp_path / "towns.ttl").write_text(
        f"@prefix : <http://{host}/resource/> .\n"
        ":Eastwick a :Town ; :mayor :Ada_Quill . :Overby a :Town ; :mayor :Ben_Marsh . :Westby a :Town ."
    )
    kb = create_store(tmp_path, tmp_path / "towns.ttl")
    assert kb.ask("Who is the mayor of Eastwick?").texts == ["Ada Quill"]
    assert kb.ask("Who is the mayor of Westby?").status == expected_status
