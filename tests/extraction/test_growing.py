import pytest

import oqa as api
from oqa.etl.extraction.growing import read_seeds

SEEDS = [("Anna Lind", "1901"), ("Boris Falk", "1912"), ("Clara Voss", "1923")]
TEXT = """
Anna Lind (born 3 May 1901) was a potter. Boris Falk (born 17 June 1912) was a baker.

Clara Voss (born 1 March 1923) was a judge. Dario Neri (born 9 July 1934) was a pilot.

Anna Lind was born in 1901. Dario Neri was born in 1934. Boris Falk was born in 1912. Edda Roth was born in 1945.

Dario Neri came into the world in 1934. Edda Roth came into the world in 1945. Finn Aas came into the world in 1956.

Anna Lind retired in 1966. Gina Moor retired in 1977.

Hugo Berg was not born in 1950. If Ida Holt was born in 1960, she lied.
"""


@pytest.fixture
def text(tmp_path):
    (tmp_path / "people.txt").write_text(TEXT)
    return tmp_path / "people.txt"


def test_finds_new_pairs_best_supported_first_and_learns_contexts_from_them(text):
    pairs = api.grow_pairs(text, SEEDS)
    assert [(pair.arg1, pair.arg2, pair.support) for pair in pairs] == [
        ("Dario Neri", "1934", 3),
        ("Edda Roth", "1945", 2),
        ("Finn Aas", "1956", 1),
    ]
    assert pairs[0].confidence > pairs[1].confidence > pairs[2].confidence
    assert (pairs[2].sentence, pairs[2].line) == ("Finn Aas came into the world in 1956.", 8)


@pytest.mark.parametrize(
    ("sentences", "seeds", "grown"),
    [
        (
            "Acme, owned by Anna Lind, grew. Bolt, owned by Boris Falk, shrank. Seaco, owned by Clara Voss, closed.",
            [("Anna Lind", "Acme"), ("Boris Falk", "Bolt")],
            ("Clara Voss", "Seaco"),
        ),
        (
            "Anna plays the cello. Boris plays the flute. Clara plays the oboe. Dario sold the piano.",
            [("Anna", "cello"), ("Boris", "flute")],
            ("Clara", "oboe"),
        ),
        (
            "Acme opened on 3 May 1901. Bolt opened on June 17, 1912. Seaco opened on 1 March 1923.",
            [("Acme", "1901-05-03"), ("Bolt", "17 June 1912")],
            ("Seaco", "1923-03-01"),
        ),
        (
            "Acme employs 1,200 people. Bolt employs 35 people. Seaco employs 12,500 people.",
            [("Acme", "1200"), ("Bolt", "35")],
            ("Seaco", "12500"),
        ),
    ],
)
def test_arguments_take_the_shape_of_the_seeds(tmp_path, sentences, seeds, grown):
    (tmp_path / "a.txt").write_text(sentences)
    assert [(pair.arg1, pair.arg2) for pair in api.grow_pairs(tmp_path / "a.txt", seeds)] == [grown]


def test_seeds_that_the_text_lacks_are_an_error(text):
    with pytest.raises(api.OqaError, match="no wording joins"):
        api.grow_pairs(text, [("Zed Young", "1801"), ("Yan Xu", "1802")])


@pytest.mark.parametrize("delimiter", ["\t", ",", ", ", ";"])
def test_seed_files_may_use_any_usual_delimiter(tmp_path, delimiter):
    (tmp_path / "seeds").write_text("".join(delimiter.join(seed) + "\r\n\r\n" for seed in SEEDS), "utf-8-sig")
    assert read_seeds(tmp_path / "seeds") == SEEDS


def test_grown_pairs_replace_those_grown_before(tmp_path, text):
    store = api.open(tmp_path / "oqa.duckdb")
    store.grow(text, relation="was born in", seeds=SEEDS)
    store.grow(text, relation="was born in", seeds=SEEDS, limit=1)
    with store.store.read() as cursor:
        rows = cursor.execute("SELECT arg1, rel, arg2, source, count FROM triples").fetchall()
    assert rows == [("Dario Neri", "was born in", "1934", "grown", 3)]
