import pytest

import oqa

STAFF = """name,department,manager,salary,start date,remote
Ines Varga,Sales,,91000,2016-04-11,no
Tomas Oduya,Sales,Ines Varga,58000,2021-09-01,yes
Mei Lindqvist,Research,Ines Varga,97000,2015-01-19,no
Karim Dufresne,Research,Mei Lindqvist,72000,2019-06-03,yes
Noor Castellan,Research,Mei Lindqvist,9500,2023-02-27,no
Paula Achterberg,Support,Tomas Oduya,58000,2019-11-30,yes
"""
DEPARTMENTS = """department,floor,budget
Sales,1,400000
Research,3,2500000
Support,1,90000
Legal,2,120000
"""
BOOKS = [
    ("Salt Roads", "written by", "Ada Quill"),
    ("Salt Roads", "written by", "Ben Marsh"),
    ("Night Tide", "written by", "Ada Quill"),
    ("Iron Garden", "written by", "Ben Marsh"),
    ("Paper Moons", "written by", "Cleo Finch"),
    ("Salt Roads", "published by", "Heron Press"),
    ("Night Tide", "published by", "Larch House"),
    ("Iron Garden", "published by", "Oak Leaf"),
    ("Paper Moons", "published by", "Heron Press"),
    ("Ada Quill", "parent", "Hugh Quill"),
    ("Ada Quill", "parent", "Rosa Quill"),
    ("Hugh Quill", "parent", "Otto Quill"),
    ("Hugh Quill", "gender", "male"),
    ("Otto Quill", "gender", "male"),
    ("Rosa Quill", "gender", "female"),
    ("Hugh Quill", "spouse", "Rosa Quill"),
    ("Rosa Quill", "profession", "surgeon"),
    ("Hugh Quill", "profession", "baker"),
    ("Ada Quill", "born in", "Eastwick"),
    ("Eastwick", "located in", "Norland"),
    ("Ben Marsh", "born in", "Westby"),
    ("Westby", "located in", "Sudland"),
]


@pytest.fixture(scope="session")
def company(tmp_path_factory):
    directory = tmp_path_factory.mktemp("company")
    (directory / "employees.csv").write_text(STAFF)
    (directory / "departments.csv").write_text(DEPARTMENTS)
    kb = oqa.open(directory / "company.duckdb")
    kb.load([directory / "employees.csv", directory / "departments.csv"])
    return kb


@pytest.fixture(scope="session")
def books(tmp_path_factory):
    kb = oqa.open(tmp_path_factory.mktemp("books") / "books.duckdb")
    kb.load_rows(BOOKS, source="books")
    return kb
