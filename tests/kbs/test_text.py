import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oqa.kbs.loading.terms import name_keys
from oqa.kbs.text import exact_hash, name_key, plain, plain_texts, relation_key, relation_words, text_hash

seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)
ascii_texts = st.text("aeisyTh 19.'_-+#\n\t\0,", max_size=12) | st.text(st.characters(codec="ascii"), max_size=8)
texts = ascii_texts | st.text(st.characters(codec="utf-8"), max_size=8)
words = st.from_regex(r"[b-r]{3,8}[dgkmnprt]", fullmatch=True)


@seeded
@given(st.lists(texts, max_size=6))
def test_loading_and_asking_give_the_same_keys(names):
    expected = [(plain(name), text_hash(name_key(name)), exact_hash(name)) for name in names]
    assert name_keys(pl.Series(names, dtype=pl.String)).rows() == expected


@seeded
@given(ascii_texts)
def test_a_text_is_normalised_alike_whatever_its_neighbours(text):
    assert plain_texts([text, "Ω"])[0] == plain(text) == plain(plain(text))


@seeded
@given(words, words)
def test_a_key_ignores_case_articles_hyphens_and_plurals(first, second):
    spellings = [f"The {first.title()}-{second.upper()}S", f"a {first}  {second}.", first + second]
    assert {name_key(spelling) for spelling in spellings} == {first + second}


@seeded
@given(words, words)
def test_relations_are_the_same_words_however_joined(first, second):
    spellings = [first + second.title(), f"{first}_{second}", f"{first} {second}".title()]
    assert {relation_words(spelling) for spelling in spellings} == {f"{first} {second}"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [("Dr. O’Neil", "dr oneil"), ("3.5 v1. .5", "3.5 v1 5"), ("C++/C#", "c++ c#"), ("Açaí", "acai")],
)
def test_plain_text(text, expected):
    assert plain(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"), [("was invented by", "invent by"), ("doesn't marry", "not marry"), ("Instance Of", "is a")]
)
def test_relation_keys(text, expected):
    assert relation_key(text) == expected
