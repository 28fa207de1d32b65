import pyarrow as pa
import pytest

from oqa.etl.export import export
from oqa.kbs.errors import OqaError
from oqa.kbs.triples import FileFacts
from oqa.kbs.writer import write_facts

AWKWARD = [
    'say "hi"',
    "tab\there",
    "two\nlines\r",
    " padded ",
    "=1+1",
    "'=1",
    "-5",
    "100%: a/b \\n",
    "日本語",
    "1,5",
    "null",
]
KEPT = "arg1, rel, arg2, source, arg1_id, rel_id, arg2_id, arg2_kind, extracted"


@pytest.fixture
def filled(kb):
    def file(name, *rows):
        names = dict.fromkeys(name for row in rows for name in row)
        batch = pa.RecordBatch.from_pydict({name: [row.get(name) for row in rows] for name in names})
        return FileFacts(name, name, [batch])

    fact = {"arg1": "Ada", "rel": "wrote"}
    texts = file("texts", *({"arg1": text, "rel": f"{text} by", "arg2": text} for text in AWKWARD))
    details = file(
        "details",
        {**fact, "arg2": "1984", "arg2_is_text": True},
        {**fact, "arg2": "1984"},
        {**fact, "arg2": "Reef", "arg1_id": "/m/01", "rel_id": "/a/b/c", "arg2_id": "row:1"},
        {**fact, "arg2": "_:1", "arg2_id": "_:1"},
        {
            **fact,
            "rel": "/a/b/c",
            "arg2": "it",
            "extracted": True,
            "confidence": 0.3,
            "count": 4,
            "context": "She did.",
        },
    )
    write_facts(kb.store, [texts, details])
    return kb


@pytest.mark.parametrize("name", ["out.parquet", "out.tsv", "out.tsv.gz", "out.nt"])
def test_an_export_loads_back_with_the_same_facts(filled, name):
    assert export(filled.store, filled.folder / name).facts == len(AWKWARD) + 5
    copy = filled.another("copy")
    copy.load(name, strict=True)
    columns = KEPT if name.endswith(".nt") else f"{KEPT}, confidence, count, context"
    assert copy.rows(columns) == filled.rows(columns)


def test_a_spreadsheet_finds_no_formula(filled):
    export(filled.store, filled.folder / "out.tsv", sources=["texts"])
    cells = (filled.folder / "out.tsv").read_text().replace("\n", "\t").split("\t")
    assert "'=1+1" in cells
    assert "-5" in cells
    assert not [cell for cell in cells if cell.startswith("=") or cell == "details"]


def test_blank_nodes_of_different_files_stay_apart(kb):
    for name in "ab":
        kb.load(f"{name}.nt", f'<x:{name}> <x:job> _:1 .\n_:1 <x:at> "{name} corp" .\n')
    export(kb.store, kb.folder / "out.tsv")
    copy = kb.another("copy")
    copy.load("out.tsv", source="both")
    assert copy.rows("count(DISTINCT arg2_entity)", "arg2_kind = 'mediator'") == [(2,)]


def test_nothing_is_overwritten_unasked(filled):
    mine = filled.write("mine.tsv", "precious")
    (filled.folder / "link.tsv").symlink_to(filled.store.path)
    for path, options, message in [
        (mine, {}, "--overwrite"),
        (mine, {"overwrite": True, "sources": ["nope"]}, "no source"),
        (filled.store.path, {"overwrite": True, "format": "tsv"}, "store itself"),
        (filled.folder / "link.tsv", {"overwrite": True}, "store itself"),
        (filled.folder / "out.docx", {}, "--format"),
        (filled.folder / "no" / "out.tsv", {}, "cannot write"),
    ]:
        with pytest.raises(OqaError, match=message):
            export(filled.store, path, **options)
    assert mine.read_text() == "precious"
    export(filled.store, mine, overwrite=True)
    assert mine.read_text().startswith("arg1\trel\targ2\tsource")
