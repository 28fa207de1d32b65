import random

import numpy as np
import pytest

from oqa.similarity.encoder import Encoder
from oqa.similarity.scorer import RelationText, Similarity
from oqa.similarity.weights import DATA

FITTING = """wrote~author earns~salary cost~price cheapest~price tallest~height heavier~weight oldest~age old~birth
born~dob qty~quantity boss~manager hired~start people~population staff~employees biggest~size salery~salary
sofa~couch baptized~baptism bred~breeder songwriter~written bookseller~sold novelist~wrote Wrote~AUTHOR"""
RIVALS = """height~weight email~phone salary~age birth~death author~publisher father~mother born~died tall~weight
employer~employee county~country wife~husband buyer~seller bought~sold won~lost red~blue cat~dog monday~tuesday
import~export age~page grandmother~mother password~word isbn~publisher gpu~cpu in~inch does~dose the~name"""


@pytest.fixture(scope="module")
def encoder():
    return Encoder()


@pytest.fixture(scope="module")
def similarity(encoder):
    return Similarity(encoder)


def affinity(similarity, pair):
    asked, named = pair.split("~")
    return similarity.affinity([asked], [named])[0, 0]


def best(similarity, pattern, relations):
    return relations[(similarity.relations(relations).learned @ similarity.patterns([pattern]).learned[0]).argmax()]


@pytest.mark.parametrize("pair", FITTING.split())
def test_words_that_fit(similarity, pair):
    assert affinity(similarity, pair) > 0.6


@pytest.mark.parametrize("pair", RIVALS.split())
def test_related_words_that_differ(similarity, pair):
    assert affinity(similarity, pair) < 0.2


def test_the_word_itself_beats_a_synonym_which_beats_a_kindred_verb(similarity):
    itself, synonym, kindred = (affinity(similarity, pair) for pair in ("costs~cost", "cost~price", "bought~obtained"))
    assert itself == 1 > synonym > kindred > 0.2


def test_a_pair_scores_the_same_in_any_company(similarity):
    chance = random.Random(0)
    words = [*(FITTING + " " + RIVALS).replace("~", " ").split(), "", "x9", "größe", "東京", "q" * 300, "building"]
    for _ in range(10):
        asked, named = chance.choices(words, k=4), chance.choices(words, k=12)
        matrix = similarity.affinity(asked, named)
        assert ((matrix >= 0) & (matrix <= 1)).all()
        assert np.allclose(matrix, [[similarity.affinity([a], [b])[0, 0] for b in named] for a in asked], atol=1e-4)


def test_empty_input(similarity):
    assert similarity.affinity([], ["age"]).shape == (0, 1)
    assert similarity.affinity(["age"], []).shape == (1, 0)
    assert similarity.relations([]).learned.shape == (0, 384)
    assert np.isfinite(similarity.patterns([""]).learned @ similarity.relations([RelationText("", "/")]).learned.T)


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("authors", "person"),
        ("podcaster", "person"),
        ("warehouse", "place"),
        ("dob", "time"),
        ("salary", "quantity"),
        ("company", "organisation"),
        ("colour", None),
    ],
)
def test_noun_classes(similarity, word, expected):
    likely = [name for name, share in similarity.noun_class(word).items() if share > 0.5]
    assert likely == ([expected] if expected else [])


@pytest.mark.parametrize(
    ("pattern", "words", "inverse"),
    [
        ("who embroidered _", "embroiderer", False),
        ("what did _ embroider", "embroiderer", True),
        ("who embroidered _", "embroidered", True),
        ("what did _ embroider", "embroidered", False),
        ("who embroidered _", "embroidered by", False),
        ("what did _ embroider", "embroidered by", True),
        ("when was _ unveiled", "unveiling date", False),
    ],
)
def test_relation_and_direction_outside_the_written_examples(similarity, pattern, words, inverse):
    relations = [RelationText(name, None, way) for name in (words, "height", "stone") for way in (False, True)]
    assert best(similarity, pattern, relations) == RelationText(words, None, inverse)


def test_a_property_path_tells_apart_relations_of_the_same_words(similarity):
    relations = [RelationText("genre", path) for path in ("/music/album/genre", "/book/book/genre")]
    assert best(similarity, "what kind of music is on the album _", relations) == relations[0]
    assert best(similarity, "what kind of book is _", relations) == relations[1]


def test_plain_vectors_are_the_encoders(similarity, encoder):
    assert np.array_equal(similarity.relations([RelationText("unit price")]).plain, encoder.encode(["unit price"]))
    assert np.array_equal(similarity.patterns(["who is _ s boss"]).plain, encoder.encode(["who is _ boss"]))


def test_the_shipped_weights_stay_small():
    assert sum(path.stat().st_size for path in DATA.iterdir()) <= 5_000_000
