import pytest

import oqa

COMPANY = [
    ("How much does Mei Lindqvist earn?", ["97000"]),
    ("karim dufresne salary", ["72000"]),
    ("When did Paula start?", ["2019-11-30"]),
    ("Who is Karim Dufresne's manager?", ["Mei Lindqvist"]),
    ("Who is the manager of Karim Dufresne's manager?", ["Ines Varga"]),
    ("What is the budget of the department of the manager of Paula Achterberg?", ["400000"]),
    ("Which employees are in Sales or Support?", ["Ines Varga", "Tomas Oduya", "Paula Achterberg"]),
    ("Which employees are not in Research?", ["Ines Varga", "Tomas Oduya", "Paula Achterberg"]),
    ("Which employees in Research are remote?", ["Karim Dufresne"]),
    ("Which department has no employees?", ["Legal"]),
    ("Who is in the same department as Ines Varga?", ["Tomas Oduya"]),
    ("How many employees are in Research?", ["3"]),
    ("How many employees are in Legal?", ["0"]),
    ("What is the total salary of the employees in Sales?", ["149000"]),
    ("What is the average salary in Research?", ["59500"]),
    ("Who has the lowest salary?", ["Noor Castellan"]),
    ("What is the highest salary?", ["97000"]),
    ("Which department has the most employees?", ["Research"]),
    ("Which department is on the lowest floor?", ["Sales", "Support"]),
    ("Which two employees have the highest salary?", ["Mei Lindqvist", "Ines Varga"]),
    ("Who has the second highest salary?", ["Ines Varga"]),
    ("Which departments have a budget over 2 million?", ["Research"]),
    ("Who earns less than 10,000?", ["Noor Castellan"]),
    ("Who earns more than Karim Dufresne?", ["Ines Varga", "Mei Lindqvist"]),
    ("Which employees started before 2019?", ["Ines Varga", "Mei Lindqvist"]),
    ("Who started in 2019?", ["Karim Dufresne", "Paula Achterberg"]),
    ("Who started after June 2019?", ["Tomas Oduya", "Noor Castellan", "Paula Achterberg"]),
    ("Is Tomas Oduya in Sales?", ["yes"]),
    ("Is Tomas Oduya in Research?", ["no"]),
    ("Is Tomas Oduya remote?", ["yes"]),
    ("Does Ines Varga earn more than Mei Lindqvist?", ["no"]),
]
BOOKS = [
    ("Who wrote Salt Roads?", ["Ada Quill", "Ben Marsh"]),
    ("what did ada quill write", ["Salt Roads", "Night Tide"]),
    ("Who published the books that share a writer with Salt Roads?", ["Larch House", "Oak Leaf"]),
    ("Which books were written by Ada Quill but not published by Heron Press?", ["Night Tide"]),
    ("Who is Ada Quill's mother?", ["Rosa Quill"]),
    ("Who is Ada Quill's grandfather?", ["Otto Quill"]),
    ("What is the profession of the spouse of Ada Quill's father?", ["surgeon"]),
    ("Was Ada Quill born in Norland?", ["yes"]),
]
CASES = [("company", *case) for case in COMPANY] + [("books", *case) for case in BOOKS]


@pytest.mark.parametrize(("store", "question", "expected"), CASES)
def test_answer_and_its_query_agree(request, store, question, expected):
    kb = request.getfixturevalue(store)
    result = kb.ask(question)
    assert sorted(result.texts) == sorted(expected), result
    assert sorted(kb.query(result.query).texts) == sorted(expected)
    assert expected == ["0"] or all(answer.evidence for answer in result.answers)


def test_empty_result_has_status_none(company):
    assert company.ask("Which employees earn more than 500,000?").status == "none"


def test_count_has_loaded_facts_note(company):
    assert "loaded facts" in " ".join(company.ask("How many employees are in Research?").notes)


@pytest.mark.parametrize(
    ("question", "reason"),
    [
        ("What is the salary of Zorblax Quint?", "No such entity"),
        ("What is the salary of Zorblax Varga?", "No such entity"),
        ("what is the salary of ines zorblax", "No such entity"),
        ("What is Ines Varga's shoe size?", "No such relation"),
        ("What is the phone number of Ines Varga?", "No such relation"),
        ("How tall is Ines Varga?", "No such relation"),
    ],
)
def test_abstention_reason(company, question, reason):
    result = company.ask(question)
    assert (result.status, result.answers) == ("unknown", ())
    assert result.reason.startswith(reason)


def test_unknown_name_suggests_nearest_names(company):
    assert "Ines Varga" in company.ask("What is the salary of Zorblax Varga?").reason


def test_zero_threshold_returns_best_derivation(company):
    assert company.ask("How tall is Ines Varga?", min_confidence=0).answers


def test_typo_is_corrected_with_note(company):
    result = company.ask("What is the salary of Mei Lindqvsit?")
    assert result.texts == ["97000"]
    assert 'Read "Mei Lindqvsit" as "Mei Lindqvist".' in result.notes


def test_ambiguous_typo_is_not_corrected(tmp_path):
    kb = oqa.open(tmp_path / "twins.duckdb")
    kb.load_rows([("Zendara", "colour", "red"), ("Zendora", "colour", "blue")], source="paint")
    assert kb.ask("What is the colour of Zendura?").status == "unknown"


def test_user_synonym_applies_until_removed(tmp_path):
    kb = oqa.open(tmp_path / "pets.duckdb")
    kb.load_rows([("Biscuit", "keeper", "Ada Quill"), ("Biscuit", "vet", "Ben Marsh")], source="pets")
    assert kb.ask("Who is the flumph of Biscuit?").status == "unknown"
    kb.rules.add("flumph", "vet")
    assert kb.ask("Who is the flumph of Biscuit?").texts == ["Ben Marsh"]
    kb.rules.forget("flumph", "vet")
    assert kb.ask("Who is the flumph of Biscuit?").status == "unknown"


def test_feature_contributions_sum_to_score(company):
    explanation = company.ask("Who has the lowest salary?", explain=True).explanation
    assert sum(contribution.value * contribution.weight for contribution in explanation.shares) == pytest.approx(
        explanation.score
    )
    assert "SELECT" in explanation.sql
    assert {"parse", "ground", "score", "merge"} <= {stage for stage, _ in explanation.steps}


def test_result_is_independent_of_cache_state(company):
    questions = [question for question, _ in COMPANY[::3]]
    warm = [company.ask(question) for question in questions]
    assert [oqa.open(company.path).ask(question) for question in questions] == warm


def test_sources_argument_restricts_facts(company):
    assert company.ask("What is the budget of Legal?", sources=["employees"]).status == "unknown"


def test_superlative_over_groups_uses_sum(tmp_path):
    table = tmp_path / "hives.csv"
    table.write_text("hive,keeper,frames\nAmber,Rita,8\nBirch,Rita,9\nClover,Owen,12\nDahlia,Owen,2\nElder,Rita,7\n")
    kb = oqa.open(tmp_path / "hives.duckdb")
    kb.load(table)
    assert kb.ask("Which keeper has the most frames?").texts == ["Rita"]
    assert kb.ask("Which hive has the most frames?").texts == ["Clover"]
    assert kb.ask("Who is the keeper of the hive with the most frames?", min_confidence=0.5).texts == ["Owen"]


@pytest.mark.parametrize("crop", ["honey", "gold", "salt"])
def test_superlative_of_noun_adjective_homograph_uses_sum(tmp_path, crop):
    table = tmp_path / "yields.csv"
    table.write_text(f"plot,farm,{crop} kg\nA1,Ashby,8\nB2,Ashby,9\nC3,Oxley,12\nD4,Oxley,2\nE5,Ashby,7\n")
    kb = oqa.open(tmp_path / "yields.duckdb")
    kb.load(table)
    assert kb.ask(f"Which farm produced the most {crop}?").texts == ["Ashby"]
    assert kb.ask(f"Which farm has the least {crop}?").texts == ["Oxley"]
    assert kb.ask(f"Which plot produced the most {crop}?").texts == ["C3"]


def test_verb_object_is_not_linked_as_filter(tmp_path):
    kb = oqa.open(tmp_path / "plays.duckdb")
    writers = {"Salt Roads": "Ada Quill", "Night Tide": "Ada Quill", "Iron Garden": "Ben Marsh"}
    tags = {"Salt Roads": "comedy", "Night Tide": "sea", "Iron Garden": "story", "Paper Moons": "story"}
    rows = [(play, "written by", name) for play, name in writers.items()]
    kb.load_rows(rows + [(play, "has tag", tag) for play, tag in tags.items()], source="plays")
    question = "What did Ada Quill write the story for?"
    assert sorted(kb.ask(question, min_confidence=0).texts) == ["Night Tide", "Salt Roads"]
    assert kb.ask("Which comedy did Ben Marsh write?").texts == []


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Who does Mei Lindqvist manage?", {"Karim Dufresne", "Noor Castellan"}),
        ("Hi, I'm planning a lunch, so who is in Sales at the moment?", {"Ines Varga", "Tomas Oduya"}),
    ],
)
def test_search_gives_the_best_result_where_the_network_is_unsure(company, question, expected):
    assert set(company.ask(question, min_confidence=0).texts) == expected
