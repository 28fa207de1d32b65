import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oqa.kbs.errors import OqaError
from oqa.language import words
from oqa.language.question import parse_question


@pytest.mark.parametrize(
    ("text", "bounds"),
    [
        ("over 2 million", ((">", "2000000"),)),
        ("at least $1,500.50", ((">=", "1500.5"),)),
        ("no more than 40k", (("<=", "40000"),)),
        ("fewer than three", (("<", "3"),)),
        ("colder than -5", (("<", "-5"),)),
        ("95 or more", ((">=", "95"),)),
        ("before March 3rd, 2024", (("<", "2024-03-03"),)),
        ("since 3 March 2024", ((">=", "2024-03-03"),)),
        ("between 1990 and 1995", ((">=", "1990"), ("<=", "1995"))),
        ("in the 1980s", ((">=", "1980"), ("<=", "1989"))),
        ("after the 19th century", ((">", "1900"),)),
    ],
)
def test_bounds(text, bounds):
    assert parse_question(f"which are {text}").comparisons[0].bounds == bounds


@pytest.mark.parametrize(
    ("text", "is_max_on_numbers", "is_max_on_dates"),
    [("oldest", True, False), ("youngest", False, True), ("most recent", False, True), ("least old", False, True)],
)
def test_age_superlatives_invert_on_dates(text, is_max_on_numbers, is_max_on_dates):
    degree = parse_question(f"which is the {text}").superlatives[0].degree
    assert (degree.prefers_maximum(False), degree.prefers_maximum(True)) == (is_max_on_numbers, is_max_on_dates)


@pytest.mark.parametrize(
    ("text", "expected_type", "focus"),
    [
        ("Which red wines are dry?", "thing", "red wines"),
        ("The wine was made in which year?", "time", "year"),
        ("What is Ann's phone number?", "thing", "phone number"),
        ("How many wines are dry?", "quantity", "wines"),
        ("Is the wine dry?", "truth", ""),
        ("Can you tell me who made it?", "person", "made"),
    ],
)
def test_expected_type_and_focus(text, expected_type, focus):
    question = parse_question(text)
    assert (question.expected_type, question.quote_tokens(question.focus)) == (expected_type, focus)


@pytest.mark.parametrize("text", ["", " ?! ", "why " * 101, "x" * 1001])
def test_rejects_empty_or_oversized_question(text):
    with pytest.raises(OqaError):
        parse_question(text)


PIECES = sorted(words.FUNCTION_WORDS | words.NEGATIONS | words.SHARING_WORDS | set(words.BOUNDS)) + 6 * [
    *("most", "highest", "more", "older than", "how many", "total", "average", "between", "second", "or", "grandson"),
    *("Sales", "Ines Varga", "employees", "salary", "manager", "start date", "remote", "department", "Mei's"),
    *(
        "2019",
        "3",
        "1e999",
        "2019-13",
        "March 2019",
        "99999999999999999999",
        "%_';--",
        "日本",
        "\x1b[0m",
        "ǅ",
        "²",
        "ﬁ",
    ),
]


@settings(max_examples=250, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), min_size=1, max_size=9))
def test_random_question_query_reproduces_result(company, pieces):
    (result,) = company.ask_many([" ".join(pieces)], min_confidence=0, explain=True)
    if result.status == "error":
        assert "no words" in result.reason
    elif result.query:
        assert sorted(company.query(result.query).texts) == sorted(result.texts)


@pytest.mark.parametrize(
    ("text", "has_comparison"),
    [("Who looks after Rex?", False), ("What is named after Ada?", False), ("Who joined after Ada?", True)],
)
def test_after_in_phrasal_verb_is_not_comparison(text, has_comparison):
    assert bool(parse_question(text).comparisons) == has_comparison
