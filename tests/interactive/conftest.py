import shutil

import pytest

import oqa as library

FILES = {
    "staff.csv": """name,department,manager,office,salary,height (cm)
Ines Varga,Sales,,Lisbon,91000,170
Tomas Oduya,Sales,Ines Varga,Lisbon,58000,182
Grace Kim,Research,,Tallinn,97000,165
Karim Dufresne,Research,Grace Kim,Tallinn,72000,177
Paula Achterberg,Research,Grace Kim,Porto,69000,168
Noor Castellan,Support,Ines Varga,Porto,47000,
""",
    "customers.csv": "customer_id,name,city,status\n1,Alder,Leeds,open\n2,Birch,York,open\n3,Cedar,Leeds,closed\n"
    "4,Turnover Ltd,Bath,closed\n",
    "orders.csv": "order_id,customer_id,region,price,quantity,order_date\n"
    + "".join(
        f"A{index},{index % 3 + 1},{'North' if index < 45 else 'South'},{10 + index},{index % 4 + 1},"
        f"2024-{index % 6 + 1:02}-15\n"
        for index in range(60)
    ),
    "places.tsv": "arg1\trel\targ2\nLisbon\tcountry\tPortugal\nPorto\tcountry\tPortugal\nTallinn\tcountry\tEstonia\n"
    "a line without fields\n",
}


@pytest.fixture(scope="session")
def input_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("inputs")
    for name, text in FILES.items():
        (directory / name).write_text(text)
    return directory


@pytest.fixture(scope="session")
def shared_kb(input_directory, tmp_path_factory):
    """For tests that do not write."""
    kb = library.open(tmp_path_factory.mktemp("store") / "company.duckdb")
    kb.load(input_directory)
    return kb


@pytest.fixture
def kb(shared_kb, tmp_path):
    """A copy, where the `oqa` fixture finds it by default."""
    return library.open(shutil.copy(shared_kb.path, tmp_path / "oqa.duckdb"))
