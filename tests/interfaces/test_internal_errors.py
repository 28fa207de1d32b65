"""An internal error affects only the question that raised it."""

import json
import signal
import subprocess
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

import oqa as library
from oqa.engine import engine

QUESTIONS = ["What is the colour of Lychee?", "fail", "What is the colour of Guava?"]
FAULTY_CLI = """
from oqa.engine import engine
from oqa.cli import main

parse_question = engine.parse_question
engine.parse_question = lambda question: [][0] if question == "fail" else parse_question(question)
main()
"""


def start_faulty_cli(oqa, *arguments):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    environment = {name: value for name, value in oqa.env.items() if name != "OQA_DEBUG"}
    command = [sys.executable, "-c", FAULTY_CLI, *arguments]
    return subprocess.Popen(command, cwd=oqa.folder, env=environment, text=True, **pipes)


def test_ask_many_continues(pantry, monkeypatch):
    parse_question = engine.parse_question
    monkeypatch.setattr(engine, "parse_question", lambda text: 1 / 0 if text == "fail" else parse_question(text))
    results = list(pantry.ask_many(QUESTIONS))
    assert [result.status for result in results] == ["answered", "error", "answered"]
    assert "ZeroDivisionError" in results[1].reason


@pytest.mark.parametrize("arguments", [["--batch", "-"], []], ids=["batch", "prompt"])
def test_cli_continues(oqa, pantry, arguments):
    with start_faulty_cli(oqa, "ask", "--json", *arguments) as process:
        output, errors = process.communicate("\n".join(QUESTIONS))
    assert [json.loads(line)["status"] for line in output.splitlines()] == ["answered", "error", "answered"]
    assert "Traceback" not in errors
    assert process.returncode == 2


def test_server_reports_the_error_as_json(oqa, pantry):
    with start_faulty_cli(oqa, "serve", "--port", "0") as server:
        try:
            address = server.stdout.readline().split()[-1].rstrip("/")
            with pytest.raises(HTTPError) as response:
                urlopen(f"{address}/api/ask?q=fail")
            result = json.load(response.value)
        finally:
            server.send_signal(signal.SIGINT)
    assert result["status"] == "error"
    assert "IndexError" in result["reason"]


def test_bare_number_compared_with_a_quantity(tmp_path):
    kb = library.open(tmp_path / "oqa.duckdb")
    kb.load(Path(__file__).parents[2] / "docs/examples/staff.csv")
    assert kb.ask("Is 97000 over 5 kg?").status in ("answered", "unknown")
