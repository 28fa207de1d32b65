import pytest

import oqa


@pytest.mark.parametrize("min_confidence", [None, 0.0])
@pytest.mark.parametrize(
    ("question", "expected_cause"),
    [
        ("What is the salary of Ines Varga?", None),
        ("What is the salary of Zorblax Quint?", "missing_entity"),
        ("What is the phone number of Ines Varga?", "missing_relation"),
        ("Average salary per department", "unsupported_grouping"),
    ],
)
def test_abstention_cause(company, question, expected_cause, min_confidence):
    result = oqa.open(company.path, without=["parser"]).ask(question, min_confidence=min_confidence)
    assert result.abstention_cause == expected_cause


def test_only_generated_row_names_are_placeholders(tmp_path):
    (tmp_path / "bookings.csv").write_text("seat,price\nrow 12,30\nrow 12,45\nrow 15,20\nrow 15,20\n")
    kb = oqa.open(tmp_path / "bookings.duckdb", without=["parser"])
    kb.load(tmp_path / "bookings.csv")
    row = kb.ask("Which booking has the highest price?", min_confidence=0)
    assert (row.texts, row.is_placeholder) == (["row 2"], True)
    cell = kb.ask("What is the seat of the booking with the highest price?", min_confidence=0)
    assert (cell.texts, cell.is_placeholder) == (["row 12"], False)
