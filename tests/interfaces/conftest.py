import shutil

import pytest

import oqa as library

MARKUP = "<img src=x onerror=\"document.title='ran'\"><b>bold</b>"
FACTS = {
    "kinds": [
        ("Lychee", "is a", "fruit"),
        ("Guava", "is a", "fruit"),
        ("Kale", "is a", "vegetable"),
        *((f"Bolt {number:02}", "is a", "fastener") for number in range(45)),
    ],
    "notes": [
        ("Lychee", "source of", "vitamin C"),
        ("Guava", "source of", "vitamin C"),
        ("Kale", "source of", "vitamin C"),
        ("Lychee", "colour", "red"),
        ("Guava", "colour", "green"),
        ("Beacon", "label", "red\x1b[31m\x07\x9b\u202ealert"),
        ("Banner", "label", MARKUP),
        ("Receipt", "label", "100% _sure_, o'clock; DROP TABLE triples"),
    ],
}


@pytest.fixture(scope="session")
def pantry_file(tmp_path_factory):
    kb = library.open(tmp_path_factory.mktemp("pantry") / "pantry.duckdb")
    for source, rows in FACTS.items():
        kb.load_rows(rows, source=source)
    return kb.path


@pytest.fixture
def pantry(pantry_file, tmp_path):
    """A copy of the store, where the `oqa` fixture finds it by default."""
    return library.open(shutil.copy(pantry_file, tmp_path / "oqa.duckdb"))
