"""Blocks of plain text, hard-wrapped or not, and of JSON Lines records that hold such text."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from oqa.etl.documents.blocks import ITEM_MARKER, Block, parse_item
from oqa.etl.documents.detection import TEXT_FIELDS, normalize_fields
from oqa.etl.files import open_text

_BLANK_LINE = re.compile(r"\n[ \t\f]*+\n")
_ITEM_START = re.compile(rf"\n[ \t]*+(?={ITEM_MARKER})")
_UNDERLINED_HEADING = re.compile(r"(?:[=~^*-]{3,}\n)?(.+)\n[ \t]*([=~^*-])\2{2,}[ \t]*(?:\n|$)")
_NUMBERED_HEADING = re.compile(r"\d+((?:\.\d+)*)\.? ")
_MAX_HEADING_LENGTH = 60
# A longer line is a whole paragraph, not the result of wrapping.
_MAX_WRAP_WIDTH = 160
_CHUNK_CHARACTERS = 1 << 22


def read_text_blocks(path: Path, encoding: str, on_progress: Callable[[int], object]) -> Iterator[Block]:
    line, remainder = 1, ""
    with open_text(path, encoding, on_progress) as stream:
        while chunk := stream.read(_CHUNK_CHARACTERS):
            text = remainder + chunk
            end = text.rfind("\n\n") + 1 if len(chunk) == _CHUNK_CHARACTERS else 0
            text, remainder = (text[:end], text[end:]) if end else (text, "")
            yield from parse_text_blocks(text, line)
            line += text.count("\n")
    yield from parse_text_blocks(remainder, line)


def parse_text_blocks(text: str, line: int, line_step: int = 1) -> Iterator[Block]:
    """`line_step` is 0 for the text of a record, all of which is on one line of its file."""
    for raw in _BLANK_LINE.split(text):
        if stripped := raw.strip():
            start = line + raw.count("\n", 0, raw.index(stripped[0])) if line_step else line
            if "\n" in stripped:
                yield from _parse_lines(stripped, start, line_step)
            elif raw.lstrip("\n")[0] not in " \t" and _is_heading(stripped):
                numbering = _NUMBERED_HEADING.match(stripped)
                yield Block("heading", stripped, start, level=3 + (numbering[1].count(".") if numbering else 0))
            else:
                yield parse_item(stripped, start)
        if line_step:
            line += raw.count("\n") + 2


def _is_heading(text: str) -> bool:
    is_label = len(text) <= _MAX_HEADING_LENGTH and text[-1] not in ".:;,!\"'”" and ": " not in text
    return is_label and _NUMBERED_HEADING.sub("", text, 1)[:1].isupper()


def _parse_lines(text: str, line: int, line_step: int) -> Iterator[Block]:
    first_width = text.index("\n")
    if text[first_width + 1] in "=~^*-" or text[0] in "=~^":  # noqa: SIM102
        if match := _UNDERLINED_HEADING.match(text):
            yield Block("heading", match[1], line, level=1 if match[2] == "=" else 2)
            yield from parse_text_blocks(text[match.end() :], line + line_step * match[0].count("\n"), line_step)
            return
    if len(text) > _MAX_WRAP_WIDTH * (text.count("\n") + 1) or first_width > _MAX_WRAP_WIDTH:
        for index, paragraph in enumerate(text.split("\n")):
            yield from parse_text_blocks(paragraph, line + line_step * index, line_step)
        return
    for piece in _ITEM_START.split(text):
        yield parse_item(piece, line)
        if line_step:
            line += piece.count("\n") + 1


def parse_record(line: str) -> tuple[str | None, str]:
    """Return the title and the text. The message of a `ValueError` continues the words `line N`."""
    try:
        fields = normalize_fields(json.loads(line))
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(
            f"is not JSON ({getattr(error, 'msg', 'too deeply nested')}); write one object a line"
        ) from None
    name = next((name for name in TEXT_FIELDS if name in fields), None)
    if name is None or not isinstance(fields[name], str | None):
        raise ValueError('has no "text" field; add one, or use `oqa load` for triples and tables')
    title = _replace_surrogates(fields["title"]) if isinstance(fields.get("title"), str) else None
    text = _replace_surrogates(fields[name] or "")
    return title, text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _replace_surrogates(text: str) -> str:
    # JSON can escape half of a surrogate pair, which UTF-8 cannot hold.
    return text.encode(errors="replace").decode()
