"""Each reader, on generated facts and on damaged files."""

import csv
import io
import json
import random

import polars as pl
import pytest
from pyoxigraph import Literal

from oqa.etl import head, reading
from oqa.etl.formats import named_format
from oqa.etl.head import Head
from oqa.etl.options import LoadOptions
from oqa.etl.readers.graph import temporary_graph
from oqa.etl.reading import Reading
from oqa.etl.report import FileReport
from oqa.kbs.errors import OqaError

LABEL = "<http://www.w3.org/2000/01/rdf-schema#label>"


def quoted(*cells):
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(cells)
    return text.getvalue()


def wikidata(i, a, b):
    claim = {"mainsnak": {"datavalue": {"type": "string", "value": b}}}
    return json.dumps({"id": f"Q{i}", "labels": {"en": {"value": a}}, "claims": {"P1": [claim]}})


# The format, and the line that says that `a` is related to `b`.
LAYOUTS = {
    "tsv": ("triples", lambda i, a, b: f"{a}\tlikes\t{b}"),
    "csv": ("triples", lambda i, a, b: quoted(a, "likes", b)),
    "jsonl": ("triples", lambda i, a, b: json.dumps({"s": a, "p": "likes", "o": b})),
    "records": ("oqa2014", lambda i, a, b: f"arg1\t{a}\trel\tlikes\targ2\t{b}"),
    "probase": ("probase", lambda i, a, b: f"{b}\t{a}\t{i + 1}"),
    "reverb": ("reverb", lambda i, a, b: f"{i}\t{a}\tlikes\t{b}\ta\tlike\tb\t1\t0.5\thttp://example.org"),
    "reverb-cli": ("reverb-cli", lambda i, a, b: f"f\t{i}\t{a}\tlikes\t{b}" + "\t0" * 6 + "\t0.5" + "\tx" * 6),
    "openie": (
        "openie",
        lambda i, a, b: (
            f"0.5\t\tSimpleArgument({a},List(null))\tRelation(likes,List(null))\tSimpleArgument({b},List([1, 2)))\tS"
        ),
    ),
    "nell": ("nell", lambda i, a, b: f"{a}\tconcept:likes\t{b}\t1\t0.5" + "\tx" * 8),
    "conceptnet": ("conceptnet", lambda i, a, b: f"/a/{i}\t/r/IsA\t/c/en/{a}/n\t/c/en/{b}\t{{}}"),
    "nt": ("ntriples", lambda i, a, b: f"<x:{i}> <x:likes> {Literal(b)} .\n<x:{i}> {LABEL} {Literal(a)} ."),
    "ttl": ("turtle", lambda i, a, b: f"[] <x:likes> {Literal(b)} ; {LABEL} {Literal(a)} ."),
    "wikidata": ("wikidata", wikidata),
}


def read(path, name):
    format = named_format(name)
    report = FileReport(path, "test")
    frames = format.read(Reading(Head(path, LoadOptions(format=name)), report))
    if format.is_graph:
        with temporary_graph(None) as graph:
            frames = list(graph.facts(graph.add(frames, report), report))
    facts = [frame.select(pl.col("arg1", "rel", "arg2").cast(pl.String)) for frame in frames]
    return [row for frame in facts for row in frame.rows()], report


def generated(rng, layout):
    def text():
        return "q" + "".join(rng.choices("abé日🙂 \"'\\%;,()<>#$\x1b", k=rng.randrange(8))) + "z"

    pairs = [(text(), text()) for _ in range(20)]
    end = rng.choice(["\n", "\r\n", "\n\n"])
    content = end.join(LAYOUTS[layout][1](i, a, b) for i, (a, b) in enumerate(pairs))
    return pairs, (rng.choice(["", "\ufeff"]) + content + rng.choice(["", end])).encode()


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(head, "HEAD_BYTES", 300)
    monkeypatch.setattr(reading, "BLOCK_BYTES", 500)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_text_comes_through_unchanged(tmp_path, layout):
    for seed in range(3):
        pairs, content = generated(random.Random(seed), layout)
        (path := tmp_path / f"a.{layout}").write_bytes(content)
        facts, report = read(path, LAYOUTS[layout][0])
        assert [(a, b) for a, _, b in facts] == pairs
        assert report.kept == report.read


@pytest.mark.parametrize("layout", LAYOUTS)
def test_damage_is_reported_and_never_crashes(tmp_path, layout):
    for seed in range(6):
        rng = random.Random(seed)
        content = bytearray(generated(rng, layout)[1])
        for _ in range(5):
            start = rng.randrange(len(content))
            content[start : start + rng.randrange(9)] = rng.choice([b"", b"\t", b"\n", b'"', b"\xff", b"\0", b"\r"])
        (path := tmp_path / f"a.{layout}").write_bytes(content)
        try:
            facts, report = read(path, LAYOUTS[layout][0])
        except OqaError as error:
            assert path.name in str(error)
        else:
            assert all(all(fact) for fact in facts)
            assert 0 <= report.kept <= report.read
            assert len(facts) >= 8
