import pytest

from oqa.cli.batch import read_batch
from oqa.etl.extraction.documents import read_lines
from oqa.learning.examples import read_examples

LINE = '{"question": "Who is Zoë?", "answers": ["Ada"]}'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_byte_order_mark_selects_encoding(tmp_path, encoding):
    path = tmp_path / "questions.jsonl"
    path.write_bytes(f"\ufeff{LINE}\r\n{LINE}\r\n".encode(encoding))
    assert list(read_lines(path)) == [(1, f"{LINE}\n"), (2, f"{LINE}\n")]
    assert [line.question for line in read_batch(path)] == ["Who is Zoë?"] * 2
    assert [example.question for example in read_examples(path)] == ["Who is Zoë?"] * 2


def test_batch_skips_markdown_fences(tmp_path):
    path = tmp_path / "questions.jsonl"
    path.write_text(f"```jsonl\n{LINE}\n```\n", encoding="utf-8")
    assert [(line.id, line.fault) for line in read_batch(path)] == [(2, None)]
