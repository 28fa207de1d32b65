import json
import random
from pathlib import Path

import numpy as np
import pytest

import oqa
from oqa.learning.calibration import fit_logistic_regression
from oqa.learning.examples import Example, read_examples
from oqa.learning.perceptron import Perceptron, Settings
from oqa.learning.scoring import compute_metrics


@pytest.fixture
def fleet(tmp_path):
    rng = random.Random(1)
    ships = [(f"Vessel {n}", f"Port {'ABCDEFGH'[n % 8]}x", rng.randrange(100, 900), f"Yard {n % 5}") for n in range(64)]
    rows = [
        fact
        for name, port, tons, yard in ships
        for fact in ((name, "is a", "ship"), (name, "port", port), (name, "tonnage", str(tons)), (name, "yrd", yard))
    ]
    kb = oqa.open(tmp_path / "fleet.duckdb")
    kb.load_rows(rows, source="fleet")
    return kb, ships


def test_learns_threshold_and_alignment_from_answers(fleet):
    kb, ships = fleet

    def list_major_ships(port):
        return tuple(name for name, home, tons, _ in ships if home == port and tons > 500)

    examples = [
        Example(p, f"Which major ships are in {p}?", list_major_ships(p)) for p in sorted({s[1] for s in ships})[:7]
    ]
    examples += [Example(name, f"Who christened {name}?", (yard,)) for name, _, _, yard in ships[:20]]
    assert kb.ask("Who christened Vessel 40?").texts != ["Yard 0"]
    report = kb.train(examples)
    assert report.reachable == len(examples)
    reopened = oqa.open(kb.path)
    assert sorted(reopened.ask("Which major ships are in Port Hx?").texts) == sorted(list_major_ships("Port Hx"))
    assert reopened.ask("Who christened Vessel 40?").texts == ["Yard 0"]
    assert reopened.ask("What is the tonnage of Zorblax?").status == "unknown"


def test_model_trained_by_release_0_1_0_gives_its_recorded_results(fleet):
    """The fixture is that release's model for `fleet`, without its open-world sparse weights."""
    kb, _ = fleet
    content = (Path(__file__).parent / "fixtures" / "model-0.1.0.json.gz").read_bytes()
    with kb.store.write() as connection:
        connection.execute("INSERT INTO oqa.models VALUES ('model', ?)", [content])
    for question, expected_texts, expected_confidence in [
        ("Which major ships are in Port Hx?", [f"Vessel {n}" for n in (23, 39, 47, 63, 7)], 0.947),
        ("Who christened Vessel 40?", ["Yard 0"], 0.805),
        ("What is the tonnage of Vessel 7?", ["879"], 0.728),
        ("What is the colour of Vessel 7?", [], 0.013),
    ]:
        result = kb.ask(question)
        assert (sorted(result.texts), result.confidence) == (
            expected_texts,
            pytest.approx(expected_confidence, abs=0.02),
        )


def test_training_on_unreachable_answers_saves_nothing(fleet):
    kb, _ = fleet
    with pytest.raises(oqa.OqaError, match="No reading"):
        kb.train([Example("1", "What is the port of Vessel 3?", ("Atlantis",))])
    assert kb.sql("SELECT count(*) FROM oqa.models").item() == 0


def test_perceptron_selects_latent_correct_derivation():
    perceptron = Perceptron({"a": 0.0, "b": 1.0, "c": 0.0}, Settings(0.5, 0.5, margin=1.0, epochs=20))
    # Either `a` or `c` gives the first answer, but only `a` gives the second.
    questions = [
        perceptron.candidates([{"a": 1}, {"b": 1}, {"c": 1}], rewards) for rewards in ([1.0, 0.0, 1.0], [1.0, 0.0, 0.0])
    ]
    weights = perceptron.fit(questions)
    assert weights["a"] > max(weights["b"], weights["c"]) + 0.5


def test_logistic_regression_recovers_coefficients():
    rng = np.random.default_rng(0)
    signal = rng.normal(size=4000)
    labels = rng.random(4000) < 1 / (1 + np.exp(1 - 2 * signal))
    fitted = fit_logistic_regression(
        [({"bias": 1.0, "x": x}, r) for x, r in zip(signal, labels, strict=True)], {"x": -3.0}, 1.0
    )
    assert (fitted["bias"], fitted["x"]) == pytest.approx((-1, 2), abs=0.15)


def test_accuracy_metrics():
    examples = [
        Example("1", "", ("The Café", "1,000"), answerable=True),
        Example("2", "", answer_regex=r"19\d\d"),
        Example("3", "", ()),
        Example("4", "", ("x",)),
    ]
    results = [
        oqa.Result("", "answered" if texts else "none", tuple(map(oqa.Answer, texts)))
        for texts in (["cafe", "1000.0", "other"], ["in 2001"], [], [])
    ]
    overall, answerable = compute_metrics(examples, results)
    assert overall == {
        "slice": "all",
        "questions": 4,
        "hits@1": 50.0,
        "mean_f1": 45.0,
        "exact": 25.0,
        "answered": 50.0,
        "precision": 50.0,
        "top_f1": 33.3,
        "wrong": 50.0,
    }
    assert (answerable["questions"], answerable["mean_f1"]) == (1, 80.0)


@pytest.mark.parametrize(
    "line",
    [
        "nonsense",
        "[]",
        '{"question": "q"}',
        '{"question": "q", "answer_regex": "("}',
        '{"question": "q", "answers": [[]]}',
    ],
)
def test_invalid_example_error_includes_line_number(tmp_path, line):
    path = tmp_path / "pairs.jsonl"
    path.write_text(json.dumps({"question": "q", "answers": [3]}) + "\n\n" + line)
    with pytest.raises(oqa.OqaError, match="line 3"):
        read_examples(path)
