import gzip
import json
import os
import pty
import re
import select
import signal

import pytest

from oqa import OqaError
from oqa.cli.batch import read_batch

FRUIT = "?x: (?x, is a, fruit) (?x, source of, vitamin c)"
COLOUR = "What is the colour of Lychee?"
pytestmark = pytest.mark.usefixtures("pantry")


def read_until(terminal, text):
    seen = b""
    while text.encode() not in seen:
        seen += os.read(terminal, 4096)
    return seen.decode()


def test_json_follows_the_contract_and_its_query_gives_the_same_answers(oqa):
    asked = oqa.json("ask", "What fruits are a source of vitamin C?")
    assert {"id", "question", "status", "confidence", "query", "answers", "alternatives", "reason"} <= set(asked)
    assert asked["status"] == "answered"
    evidence = {answer["text"]: answer["evidence"] for answer in asked["answers"]}
    assert {(fact["arg1"], fact["rel"], fact["arg2"], fact["source"]) for fact in evidence["Lychee"]} == {
        ("Lychee", "is a", "fruit", "kinds"),
        ("Lychee", "source of", "vitamin C", "notes"),
    }
    assert {answer["text"] for answer in oqa.json("query", asked["query"])["answers"]} == {"Lychee", "Guava"}


def test_exit_status_tells_unknown_from_none(oqa):
    assert oqa("ask", "What is the colour of Zorblax?", status=1).stdout.startswith("Unknown: ")
    assert oqa("query", "?x: (?x, is a, vegetable) (?x, colour, red)").stdout.splitlines()[1].startswith("None: ")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["query", "?x: (?x, is a"], "column"),
        (["query", FRUIT, "--source", "knids"], "notes"),
        (["query", FRUIT, "--db", "absent.duckdb"], "absent.duckdb"),
        (["ask", COLOUR, "--min-confidence", "nan"], "0 to 1"),
        (["ask", "--batch", "absent.txt"], "absent.txt"),
        (["ask", "why " * 20_000], "long"),
        (["drop", "kinds", "--db", ""], "empty"),
        (["drop", "absent"], "absent"),
        (["lod"], "lod"),
        (["sql", "SELECT '\udcff'"], "UTF-8"),
    ],
)
def test_an_error_is_one_line_and_status_2(oqa, arguments, cause):
    done = oqa(*arguments, status=2)
    assert done.stdout == ""
    assert len(done.stderr.splitlines()) == 1
    assert cause in done.stderr
    assert not (oqa.folder / "absent.duckdb").exists()


def test_long_lists_are_cut_with_a_count(oqa):
    query = "?x: (?x, is a, fastener)"
    cut, whole = oqa("query", query).stdout, oqa("query", query, "--all").stdout
    assert len(re.findall("(?m)^Bolt", cut)) == 20
    assert "… and 25 more (--all" in cut
    assert len(re.findall("(?m)^Bolt", whole)) == 45


def test_control_characters_are_shown_not_sent(oqa):
    shown = oqa("query", "?x: (Beacon, label, ?x)", "--explain").stdout
    assert shown.splitlines()[1].startswith(r"red\x1b[31m\x07\x9b\u202ealert")
    assert not re.search("[\x1b\x07\x9b\u202e]", shown)


def test_batch_keeps_ids_and_order_around_bad_lines(oqa):
    lines = [
        json.dumps({"id": "a", "question": COLOUR}),
        '{"id": "b", "quest',
        "",
        json.dumps({"id": "c"}),
        json.dumps({"id": "d", "question": "why " * 20_000}),
        json.dumps({"question": "What is the colour of Guava?"}),
    ]
    (oqa.folder / "batch.jsonl.gz").write_bytes(gzip.compress("\r\n".join(lines).encode("utf-8-sig") + b"\n\xff\n"))
    printed = oqa("ask", "--batch", "batch.jsonl.gz", "--json", status=2).stdout.splitlines()
    assert [(row["id"], row["status"], [a["text"] for a in row["answers"]]) for row in map(json.loads, printed)] == [
        ("a", "answered", ["red"]),
        (2, "error", []),
        ("c", "error", []),
        ("d", "error", []),
        (6, "answered", ["green"]),
        (7, "error", []),
    ]


def test_json_in_another_shape_is_never_taken_for_questions(tmp_path):
    path, record = tmp_path / "batch.json", {"id": "a", "question": COLOUR}
    for document in (json.dumps([record]), json.dumps([record], indent=1), json.dumps(record, indent=1)):
        path.write_text(document)
        with pytest.raises(OqaError, match="JSON Lines"):
            read_batch(path)
    path.write_text("// exported\n" + 2 * (json.dumps(record) + "\n"))
    assert [bool(line.fault) for line in read_batch(path)] == [True, False, False]


def test_an_unknown_answer_does_not_fail_a_batch(oqa):
    printed = oqa("ask", "--batch", "-", "--json", input=f"Who is Zorblax?\n{COLOUR}\n").stdout.splitlines()
    assert [(row["id"], row["status"]) for row in map(json.loads, printed)] == [(1, "unknown"), (2, "answered")]


def test_starter_kb_serves_only_when_no_store_is_named(oqa):
    (oqa.folder / "oqa.duckdb").unlink()
    done = oqa("ask", "What is the capital of Kenya?")
    assert done.stdout.startswith("Interpretation: The capital of Kenya\nNairobi\n")
    assert "starter KB" in done.stderr
    assert not (oqa.folder / "oqa.duckdb").exists()
    assert "absent.duckdb" in oqa("ask", COLOUR, env={"OQA_DB": "absent.duckdb"}, status=2).stderr


def test_prompt_has_colour_survives_ctrl_c_and_keeps_history(oqa):
    terminal, device = pty.openpty()
    oqa.env = {name: value for name, value in oqa.env.items() if name != "NO_COLOR"} | {"TERM": "xterm"}
    with oqa.start("ask", stdin=device, stdout=device) as prompt:
        os.close(device)
        try:
            read_until(terminal, "ask> ")
            os.write(terminal, b"half a quest")
            read_until(terminal, "quest")
            while "ask> " not in read_until_quiet(terminal):
                prompt.send_signal(signal.SIGINT)
            os.write(terminal, f"{COLOUR}\nquit\n".encode())
            assert re.search(r"\x1b\[32m.*red", read_until(terminal, "confidence"))
            assert prompt.wait(60) == 0
        finally:
            prompt.kill()
        assert "Traceback" not in prompt.stderr.read()
    os.close(terminal)
    assert "Lychee" in (oqa.folder / ".config/oqa/ask-history").read_text()


def read_until_quiet(terminal):
    return os.read(terminal, 4096).decode() if select.select([terminal], [], [], 0.2)[0] else ""


def test_asking_imports_no_heavy_library(oqa):
    imports = oqa("ask", COLOUR, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    loaded = {line.split("|")[-1].strip() for line in imports.splitlines()}
    assert "duckdb" in loaded
    assert not loaded & {"polars", "pyarrow", "spacy", "scipy", "datasketch", "pandas", "starlette"}


def test_completion_offers_commands_and_sources(oqa):
    def complete(line):
        env = {"_OQA_COMPLETE": "bash_complete", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        return oqa(env=env).stdout.split()

    assert complete("oqa qu") == ["plain,query"]
    assert complete("oqa drop ki") == ["plain,kinds"]
