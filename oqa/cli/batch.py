"""The file of `oqa ask --batch`."""

import gzip
import io
import json
import re
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oqa.kbs.decoding import decode_stream
from oqa.kbs.errors import OqaError

_CODE_FENCE = re.compile(r"```\w*")
_NOT_TEXT = re.compile("[\x00\udc80-\udcff]")


@dataclass(frozen=True)
class Line:
    id: object
    question: str
    fault: str | None = None


def read_batch(path: Path) -> list[Line]:
    """A line that cannot be read is kept with its fault. Empty lines and Markdown fences are counted and skipped."""
    content = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
    try:
        content = gzip.decompress(content) if path.suffix == ".gz" else content
    except (OSError, EOFError, zlib.error) as error:
        raise OqaError(f"{path} is cut short or is not gzip; get the whole file") from error
    try:
        document = decode_stream(io.BufferedReader(io.BytesIO(content)), "surrogateescape").read()
    except UnicodeDecodeError as error:
        raise OqaError(f"{path} is not valid {error.encoding} text; save it as UTF-8") from error
    # Concatenated files have a byte order mark at the start of a line.
    texts = (line.removeprefix("\ufeff").strip() for line in document.split("\n"))
    lines = [(number, text) for number, text in enumerate(texts, 1) if text and not _CODE_FENCE.fullmatch(text)]
    if not lines:
        raise OqaError(f"{path} holds no questions; write one on each line")
    if isinstance(_json(document), list | dict) and (len(lines) > 1 or lines[0][1].startswith("[")):
        raise OqaError(f"{path} is one JSON document; write one object on each line (JSON Lines)")
    # Among JSON lines, other text is a fault rather than a question.
    braced = sum(text.startswith("{") for _, text in lines)
    all_json = isinstance(_json(lines[0][1]), dict) or 2 * braced > len(lines)
    return [_line(number, text, all_json) for number, text in lines]


def _line(number: int, text: str, all_json: bool) -> Line:
    text = text.rstrip("\0")
    if _NOT_TEXT.search(text):
        return Line(number, "", f"line {number} is not UTF-8 text; save the file as UTF-8")
    if not all_json and not text.startswith("{"):
        return Line(number, text)
    if not isinstance(record := _json(text), dict):
        return Line(number, text, f'line {number} is not a JSON object; write {{"id": ..., "question": ...}}')
    id, question = record.get("id", number), record.get("question")
    if not isinstance(question, str) or not question.strip():
        return Line(id, "", f'line {number} has no text under "question"')
    return Line(id, question)


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError, RecursionError:
        return None
