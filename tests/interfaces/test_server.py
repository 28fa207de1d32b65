import json
import shutil
import signal
from http.client import HTTPConnection
from urllib.parse import quote, urlsplit

import pytest

from oqa.learning.examples import read_examples


@pytest.fixture(scope="module")
def address(module_oqa, pantry_file):
    shutil.copy(pantry_file, module_oqa.folder / "oqa.duckdb")
    with module_oqa.start("serve", "--port", 0) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.send_signal(signal.SIGINT)
        assert "Traceback" not in server.communicate(timeout=30)[1]


def fetch(address, path, body=None, method=None, **headers):
    connection = HTTPConnection(urlsplit(address).netloc)
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    connection.request(method or ("POST" if body else "GET"), path, body, named)
    response = connection.getresponse()
    return response.status, json.loads(response.read())


def answers(address, question):
    return [answer["text"] for answer in fetch(address, f"/api/ask?q={quote(question)}")[1]["answers"]]


def test_idle_server_lets_a_load_through_and_sees_it(address, module_oqa):
    assert address.startswith("http://127.0.0.1:")
    assert answers(address, "What is the colour of Quince?") == []
    (module_oqa.folder / "more.tsv").write_text("arg1\trel\targ2\nQuince\tcolour\tyellow\n")
    module_oqa("load", "more.tsv")
    assert answers(address, "What is the colour of Quince?") == ["yellow"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "cross-site"},
    ],
)
def test_other_sites_are_refused(address, headers):
    assert fetch(address, "/api/sources", **headers)[0] == 403


@pytest.mark.parametrize(
    ("path", "body", "kind"),
    [
        ("/api/ask?q=why&min_confidence=nan", None, ""),
        ("/api/ask?q=why&source=absent", None, ""),
        ("/api/entities/1?limit=-1", None, ""),
        ("/api/feedback", '{"question": "why", "answers": []}', "text/plain"),
        ("/api/feedback", '{"question": "why", "answers": [1]}', "application/json"),
        ("/api/feedback", '{"question": "why", "answers": [" "]}', "application/json"),
        ("/api/evidence?q=why&index=5", None, ""),
        ("/api/terms", '{"name": "x"}', "application/json"),
        ("/api/feedback", '{"question"', "application/json"),
    ],
)
def test_a_bad_request_gets_its_reason(address, path, body, kind):
    status, reply = fetch(address, path, body, Content_Type=kind)
    assert status == 400
    assert reply["reason"]


def test_a_port_in_use_names_the_option(address, module_oqa):
    assert "--port" in module_oqa("serve", "--port", urlsplit(address).port, status=2).stderr


def test_repeated_mark_is_saved_once_and_undone(address, module_oqa):
    mark = json.dumps({"question": "What is the patch of Lychee?", "answers": ["red"]})
    first, second = (fetch(address, "/api/feedback", mark, Content_Type="application/json")[1] for _ in range(2))
    assert (second["correction"], fetch(address, "/api/corrections")[1]) == (None, [first["correction"]])
    assert answers(address, "What is the patch of Guava?") == ["green"]
    path = module_oqa.folder / first["file"]
    assert [example.answers for example in read_examples(path)] == [("red",)]
    assert fetch(address, f"/api/corrections/{first['correction']['id']}", method="DELETE")[0] == 200
    assert (path.read_text(), fetch(address, "/api/corrections")[1]) == ("", [])


@pytest.mark.parametrize(
    ("name", "headers", "expected_status", "reason"),
    [
        ("../up.csv", {}, 400, "not a file name"),
        ("credentials.csv", {}, 400, "may hold credentials"),
        ("up.csv", {"Content_Type": "text/plain"}, 400, "Content-Type"),
        ("up.csv", {"Content_Length": "200000001"}, 400, "at most"),
        ("up.csv", {"Origin": "http://other.example"}, 403, "own page"),
    ],
)
def test_upload_is_refused(address, module_oqa, name, headers, expected_status, reason):
    expected_sources = fetch(address, "/api/sources")
    headers = {"Content_Type": "application/octet-stream"} | headers
    status, reply = fetch(address, f"/api/files?name={quote(name)}", "name,size\nAda,1\n", **headers)
    assert (status, reason in reply["reason"]) == (expected_status, True)
    assert fetch(address, "/api/sources") == expected_sources
    assert not list(module_oqa.folder.rglob("*.csv"))


def test_upload_replaces_file_of_same_name(address, module_oqa):
    for weight in ("3", "5"):
        body = f"arg1\trel\targ2\nAnvil\tweight\t{weight}\n"
        assert fetch(address, "/api/files?name=tools.tsv", body, Content_Type="application/octet-stream")[0] == 200
    assert answers(address, "What is the weight of Anvil?") == ["5"]
    assert not list(module_oqa.folder.rglob("tools.tsv"))
