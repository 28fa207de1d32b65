import json
import random

import pytest

import oqa as library
from oqa.customization.patterns import Slot, match_pattern

PATCH = "What is the patch of {}?"
CONTROL_QUESTIONS = ["What is the salary of Grace Kim?", "Who is the manager of Tomas Oduya?", PATCH.format("Alder")]


def ask_controls(kb):
    return [kb.ask(question).to_dict() for question in CONTROL_QUESTIONS]


def test_correction_applies_at_once_to_its_wording_only(kb):
    expected_controls, original = ask_controls(kb), kb.ask(PATCH.format("Karim Dufresne"))
    correction = kb.corrections.add(PATCH.format("Karim Dufresne"), "tallinn")
    result = library.open(kb.path).ask("what is the patch of karim dufresne")
    assert (result.texts, result.correction_id, result.confidence) == (["Tallinn"], correction.id, 1)
    assert result.answers[0].evidence[0].line == 5
    assert kb.ask(PATCH.format("Noor")).texts == ["Porto"]
    assert kb.ask(PATCH.format("Zed Quill")).status == "unknown"
    assert ask_controls(kb) == expected_controls
    assert kb.corrections.add(PATCH.format("Karim Dufresne"), "Tallinn") == correction
    assert kb.corrections.undo() == correction
    assert kb.ask(PATCH.format("Karim Dufresne")) == original
    with pytest.raises(library.OqaError, match="no correction"):
        kb.corrections.undo(correction.id)


@pytest.mark.parametrize(
    ("question", "answers", "other_question", "expected"),
    [
        (
            "Who are the minions of Grace Kim?",
            ["Karim Dufresne", "Paula Achterberg"],
            "Who are the minions of Ines Varga?",
            {"Tomas Oduya", "Noor Castellan"},
        ),
        ("Crew of Sales?", ["Ines Varga, Tomas Oduya"], "Crew of Support?", {"Noor Castellan"}),
        ("Whose taxes apply to Grace Kim?", ["Estonia"], "Whose taxes apply to Ines Varga?", {"Portugal"}),
        ("What is the total salary in Sales?", ["74,500"], "What is the total salary in Support?", {"47000"}),
        (
            "Who has a salary over 91000?",
            ["Ines Varga", "Grace Kim"],
            "Who has a salary over 97,000?",
            {"Grace Kim"},
        ),
    ],
)
def test_correction_generalizes(kb, question, answers, other_question, expected):
    correction = kb.corrections.add(question, answers)
    assert kb.ask(question).correction_id == correction.id
    assert set(kb.ask(other_question).texts) == expected


def test_correction_follows_reloaded_data(kb, input_directory, tmp_path):
    path = tmp_path / "staff.csv"
    header, *lines = (input_directory / "staff.csv").read_text().splitlines()
    path.write_text("\n".join([header, *lines, ""]))
    kb.load(path)
    kb.corrections.add(PATCH.format("Karim Dufresne"), "Tallinn")
    path.write_text("\n".join([header, *reversed(lines), ""]).replace("Tallinn", "Tartu"))
    kb.load(path)
    assert kb.ask(PATCH.format("Karim Dufresne")).texts == ["Tartu"]
    kb.drop("staff")
    assert kb.corrections.list() == ()
    assert b"Dufresne" not in kb.path.read_bytes()


def test_wrong_answer_is_withdrawn_until_corrected(kb):
    question = "What is the office of Grace Kim?"
    kb.corrections.add(question, wrong_answers="Tallinn")
    assert kb.ask(question).status == "unknown"
    assert kb.ask("What is the office of Karim Dufresne?").texts == ["Tallinn"]
    kb.corrections.add(question, query='?s.department: ?s in staff ?s.name = "Grace Kim"')
    assert kb.ask(question).texts == ["Research"]
    kb.corrections.undo()
    assert kb.ask(question).texts == ["Tallinn"]


def test_relative_period_is_valid_for_one_day(kb):
    query = "count(?o): ?o in orders ?o.order_date = 2024-03"
    assert kb.corrections.add("How many orders were there last month?", query=query).valid_on
    assert not kb.corrections.add("How many orders were there in March 2024?", query=query).valid_on


@pytest.mark.parametrize(
    ("answers", "message"), [("  ", "blank"), (["Porto", ""], "blank"), ([], "exactly one"), ("Atlantis", "no query")]
)
def test_invalid_correction_is_refused(shared_kb, answers, message):
    with pytest.raises(library.OqaError, match=message):
        shared_kb.corrections.add(PATCH.format("Grace Kim"), answers)
    assert shared_kb.corrections.list() == ()


def test_starter_kb_refuses_corrections():
    with pytest.raises(library.OqaError, match="starter KB"):
        library.starter().corrections.add("What is the capital of Kenya?", "Mombasa")


def test_training_keeps_corrections_and_names_failures(oqa, kb):
    expected_controls = ask_controls(kb)
    marks = [
        {"question": PATCH.format("Karim Dufresne"), "wrong_answers": ["Research"]},
        {"question": PATCH.format("Karim Dufresne"), "answers": ["Tallinn"]},
        {"question": "Who are the minions of Grace Kim?", "answers": ["Karim Dufresne", "Paula Achterberg"]},
        {"question": "Where was Grace Kim born?", "answers": ["Atlantis"]},
        {"question": "Where was Ines Varga born?", "answers": ["Lemuria"]},
    ]
    (oqa.folder / "marks.jsonl").write_text("".join(f"{json.dumps(mark)}\n" for mark in marks))
    assert oqa("train", "marks.jsonl").stdout.endswith(
        "2 questions.\n  Where was Grace Kim born?\n  Where was Ines Varga born?\n"
    )
    for mark in marks[1:3]:
        assert sorted(kb.ask(mark["question"]).texts) == mark["answers"]
    assert ask_controls(kb) == expected_controls


def test_pattern_recovers_any_fillers():
    generator = random.Random(0)
    slots = [Slot("Ada Quill", "ada quill", ["is a person"]), Slot("5", "5")]
    for _ in range(50):
        name = " ".join(generator.choices(["Bo", "Ève", "C++", "7", "x"], k=generator.randint(1, 4)))
        number = generator.randrange(10**7)
        fillers = match_pattern("Is Ada Quill (really) over 5?", slots, f"is {name} really over {number:,}")
        assert fillers == [name.lower().replace("è", "e"), str(number)]
        assert match_pattern("Is Ada Quill over 5?", slots, f"Is {name} under {number}?") is None
