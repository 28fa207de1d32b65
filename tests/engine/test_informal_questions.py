import pytest

import oqa

LOCKERS = """Locker #,Bldg,Member Name,Mo. Fee,Bal Due,Start Dt,Paid?,No. Keys,Wrnty (yrs)
A1,North Hall,Dante Whitlock,1150,0,2024-03-15,Y,2,1
A2,North Hall,Luisa Ortega,1525,310,2024-08-01,N,1,3
B1,South Hall,Idris Monroe,1580,0,2024-03-20,Y,3,3
B2,South Hall,Pavel Drozd,2050,75,2024-06-14,N,1,5
B3,South Hall,Keiko Sato,1900,0,2024-11-02,Y,4,2
"""
WORKS = [
    ("Salt Tide", "is a", "painting"),
    ("Blue Door", "is a", "painting"),
    ("Two Herons", "is a", "sculpture"),
    ("Salt Tide", "acquired on", "2019-04-02"),
    ("Blue Door", "acquired on", "2021-01-12"),
    ("Two Herons", "acquired on", "2019-09-30"),
]
PACKAGES = [
    ("webloom", "depends on", "fetchkin"),
    ("webloom", "depends on", "yamlet"),
    ("fetchkin", "depends on", "tlsmith"),
    ("yamlet", "depends on", "tlsmith"),
    *((name, "downloads", str(count)) for name, count in [("webloom", 5), ("fetchkin", 40), ("tlsmith", 90)]),
]
TOWNS = [
    (name, relation, value)
    for name, kind, place, people, density in [
        ("Norland", "county", "Albia", "900000", "40"),
        ("Sudland", "county", "Albia", "700000", "95"),
        ("Eastwick", "town", "Norland", "30000", "800"),
        ("Overby", "town", "Norland", "12000", "500"),
        ("Westby", "town", "Sudland", "85000", "990"),
    ]
    for relation, value in (("is a", kind), ("located in", place), ("population", people), ("density", density))
]


@pytest.fixture(scope="module")
def stores(tmp_path_factory, company):
    directory = tmp_path_factory.mktemp("everyday")
    (directory / "lockers.csv").write_text(LOCKERS)
    stores_by_name = {
        name: oqa.open(directory / f"{name}.duckdb") for name in ("lockers", "works", "packages", "towns")
    }
    stores_by_name["lockers"].load(directory / "lockers.csv")
    stores_by_name["works"].load_rows(WORKS, source="works")
    stores_by_name["packages"].load_rows(PACKAGES, source="packages")
    stores_by_name["towns"].load_rows(TOWNS, source="towns")
    return stores_by_name | {"company": company}


@pytest.mark.parametrize(
    ("store", "question", "answers"),
    [
        ("lockers", "What is the warranty on B2?", {"5"}),
        ("lockers", "How many keys does B3 have?", {"4"}),
        ("lockers", "What is Dante's start date?", {"2024-03-15"}),
        ("lockers", "Which lockers have no balance due?", {"A1", "B1", "B3"}),
        ("lockers", "Which lockers still have a balance due?", {"A2", "B2"}),
        ("lockers", "Which lockers are unpaid?", {"A2", "B2"}),
        ("lockers", "Which lockers started in March?", {"A1", "B1"}),
        ("lockers", "Which lockers started before June 15th?", {"A1", "B1", "B2"}),
        ("lockers", "Who has more than 2 keys?", {"Idris Monroe", "Keiko Sato"}),
        ("lockers", "Who pays a higher fee, Luisa Ortega or Keiko Sato?", {"Keiko Sato"}),
        ("company", "no. of employees in Research", {"3"}),
        ("company", "What is the highest salary?", {"97000"}),
        ("company", "Who earns over 90 grand?", {"Ines Varga", "Mei Lindqvist"}),
        ("towns", "what is the most populous town in norland", {"Eastwick"}),
        ("towns", "how many people live in norland", {"900000"}),
        ("towns", "which county has the largest population density", {"Sudland"}),
        ("works", "What was acquired in 2019?", {"Salt Tide", "Two Herons"}),
        ("packages", "How many depend on webloom?", {"0"}),
        ("packages", "What has more downloads than fetchkin?", {"tlsmith"}),
    ],
)
def test_answers(stores, store, question, answers):
    assert set(stores[store].ask(question).texts) == answers


@pytest.mark.parametrize(
    "question",
    [
        "Which employees are vegetarian?",
        "Which employees have resigned?",
        "Why is Ines Varga remote?",
        "What is the salary of Tomas Brandt?",
        "Which department has the biggest kitchen?",
    ],
)
def test_abstains_on_unsupported_condition_or_name(company, question):
    assert company.ask(question).status == "unknown"


@pytest.mark.parametrize("question", ["What is Ines Varga's agency?", "Who has a budget over 2m?"])
def test_dictionary_word_is_not_matched_as_abbreviation(tmp_path, question):
    (tmp_path / "people.csv").write_text("name,age,budget\nInes Varga,41,3000000\nTomas Oduya,29,900\n")
    kb = oqa.open(tmp_path / "people.duckdb")
    kb.load(tmp_path / "people.csv")
    assert kb.ask(question).status == "unknown"


@pytest.mark.parametrize("question", ["Average salary per department", "number of employees by department"])
def test_grouped_question_returns_one_row_per_group(company, question):
    result = company.ask(question)
    index = [column.name for column in result.columns].index("department")
    assert {row[index] for row in result.rows} == set(company.sql("SELECT department FROM employees")["department"])


def test_month_without_year_requires_unique_year(stores, company):
    assert "2024" in stores["lockers"].ask("Which lockers started in August?").notes[0]
    assert company.ask("Who started before June?").status == "unknown"
