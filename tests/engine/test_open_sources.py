"""Questions to open-world sources: Freebase and extracted facts."""

import shutil

import pytest

import oqa

CURATED = [
    ("Otis Vance", "/people/person/place_of_birth", "Eastwick", "/m/01", "/m/10"),
    ("Otis Vance", "/people/person/date_of_birth", "1943-02-25", "/m/01", ""),
    ("Otis Vance", "/people/person/spouse_s./people/marriage/spouse", "Lena Roake", "/m/01", "/m/03"),
    ("Otis Vance", "/common/topic/alias", "The Quiet Fiddler", "/m/01", ""),
    *(("Otis Vance", "/music/artist/album", f"Session {n}", "/m/01", f"/m/a{n}") for n in range(20)),
    ("Otis Vance", "/people/person/date_of_birth", "1767-06-19", "/m/02", ""),
    ("Zélie Brontë", "/people/person/place_of_birth", "Westby", "/m/04", "/m/11"),
    ("Norland", "/location/country/currency_used", "Norland crown", "/m/12", "/m/13"),
    ("Norland", "/location/country/official_language", "Norlish", "/m/12", "/m/14"),
    ("Eastwick", "/topic_server/population_number", "59264", "/m/10", ""),
    ("Harbour Lights", "/film/film/starring", "_:1", "/m/20", "_:1"),
    ("_:1", "/film/performance/actor", "Lena Roake", "_:1", "/m/03"),
]
EXTRACTED = [
    ("Star-fruits", "are a good source of", "vitamin C"),
    ("the guava", "is an excellent source of", "Vitamin C"),
    ("owls", "hunt", "voles"),
    ("Broccoli", "is a source of", "vitamin C"),
    ("Dates", "are not a source of", "vitamin C"),
    *((fruit, "is a", "tropical fruit") for fruit in ("starfruit", "guava", "date")),
]


@pytest.fixture(scope="module")
def kb(tmp_path_factory):
    directory = tmp_path_factory.mktemp("open")
    for name, header, rows in (
        ("freebase", ("arg1", "rel", "arg2", "arg1_id", "arg2_id"), CURATED),
        ("openie", ("arg1", "rel", "arg2"), EXTRACTED),
    ):
        (directory / f"{name}.tsv").write_text(
            "".join("\t".join(row) + "\n" for row in (header, *rows)), encoding="utf-8"
        )
    store = oqa.open(directory / "open.duckdb")
    store.load([directory / "freebase.tsv", directory / "openie.tsv"])
    return store


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("When was Otis Vance born?", "1943-02-25"),
        ("where was otis vance born", "Eastwick"),
        ("where was vance born", "Eastwick"),
        ("Where was the Quiet Fiddler born?", "Eastwick"),
        ("where was zelie bronte born", "Westby"),
        ("Who did Otis Vance marry?", "Lena Roake"),
        ("what money do they use in norland?", "Norland crown"),
        ("How many people live in Eastwick?", "59264"),
        ("Who starred in Harbour Lights?", "Lena Roake"),
        ("What is the population of the place of birth of Otis Vance?", "59264"),
    ],
)
def test_first_answer(kb, question, expected):
    result = kb.ask(question, explain=True)
    assert result.texts == [expected], result
    assert any("open sources" in text for _, text in result.explanation.steps)


def test_type_filter_unites_paraphrases_and_excludes_negation(kb):
    result = kb.ask("What fruits are a source of vitamin C?")
    assert sorted(text.lower().replace("-", "").removeprefix("the ").rstrip("s") for text in result.texts) == [
        "guava",
        "starfruit",
    ]


@pytest.mark.parametrize("question", ["Where was Zorblax Vance born?", "What is the shoe size of Otis Vance?"])
def test_abstains(kb, question):
    assert kb.ask(question).status == "unknown"


def test_explain_shows_the_template_and_the_rewrite(kb):
    stages = {stage for stage, _ in kb.ask("Who did Otis Vance marry?", explain=True).explanation.steps}
    assert {"paraphrase", "rewrite"} <= stages


def test_ablation_removes_its_features(kb):
    def features(store):
        return {
            contribution.feature
            for contribution in store.ask(
                "Who did Otis Vance marry?", min_confidence=0, explain=True
            ).explanation.shares
        }

    assert {"rewrite", "similarity"} <= features(kb)
    assert not {"rewrite", "similarity"} & features(oqa.open(kb.path, without=["rewrites", "similarity"]))


def test_verb_direction_is_enforced(kb):
    assert kb.ask("What do owls hunt?").texts == ["voles"]
    assert kb.ask("What hunts voles?").texts == ["owls"]
    assert kb.ask("What do voles hunt?").status == "unknown"
    assert kb.ask("What hunts owls?").status == "unknown"


def test_extracted_relation_without_words(tmp_path):
    facts = tmp_path / "notes.tsv"
    facts.write_text("arg1\trel\targ2\textracted\nowls\t%\tnight\ttrue\nowls\thunt\tvoles\ttrue\n")
    notes = oqa.open(tmp_path / "notes.duckdb")
    assert notes.load(facts).facts == 2
    assert notes.ask("What do owls hunt?").texts == ["voles"]


@pytest.fixture(scope="module")
def with_table(kb, tmp_path_factory):
    directory = tmp_path_factory.mktemp("mixed")
    table = "name,town,country\nAcme Tools,Eastwick,Norland\nBorel Pumps,Westby,Sudland\n"
    (directory / "suppliers.csv").write_text(table)
    kb.store.close()
    mixed = oqa.open(shutil.copy(kb.path, directory))
    mixed.load(directory / "suppliers.csv")
    return mixed


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Which suppliers are in Norland?", ["Acme Tools"]),
        ("What currency is used in the country of Acme Tools?", ["Norland crown"]),
        ("What is the population of the town of Acme Tools?", ["59264"]),
        ("what money do they use in norland?", ["Norland crown"]),
    ],
)
def test_mixed_store_answers_from_both_source_kinds(with_table, question, expected):
    assert with_table.ask(question).texts == expected


@pytest.mark.parametrize(
    "question", ["What is the population of the town of Borel Pumps?", "How many fruits does Borel Pumps sell?"]
)
def test_missing_open_world_fact_is_unknown_in_mixed_store(with_table, question):
    assert with_table.ask(question).status == "unknown"
