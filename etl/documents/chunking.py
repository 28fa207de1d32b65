"""Groups blocks into passages. In a passage, each paragraph, list item and table row is one line."""

import re
from collections.abc import Callable, Iterable, Iterator

from oqa.etl.documents.blocks import Block
from oqa.kbs.passages.catalog import HEADING_SEPARATOR

# The line, page, heading path and text.
type PassageRow = tuple[int | None, int | None, str, str]

# In characters. With its heading and a question, a passage then fits the input of the reader.
MAX_PASSAGE_LENGTH = 1200
# A shorter paragraph, such as a label or the question of a FAQ, stays with the next.
_MIN_PASSAGE_LENGTH = 100
_MAX_TABLE_PASSAGE_LENGTH = 600
_MAX_LEAD_LENGTH = 300
_MAX_HEADING_LENGTH = 160
_SENTENCE_END = re.compile(r"(?<=[a-z0-9)\]]{2}[.!?])[\"”')]? (?=[A-Z\"“])")
_CONTROL_CHARACTERS = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x1f\x7f\xad\u200b\ufeff]")


def build_passages(
    title: str, blocks: Iterable[Block], on_table: Callable[[Block, str], object]
) -> Iterator[PassageRow]:
    """`on_table` receives each table with its caption or else its nearest heading."""
    headings = [(0, normalize_space(title)[:_MAX_HEADING_LENGTH])]
    path = headings[0][1]
    # The open passage. `lead` is the sentence that introduces a list or a table, and starts each of its passages.
    text, lead, start = "", "", Block("heading", "")
    previous = Block("heading", "")
    for block in blocks:
        kind = "paragraph" if block.kind == "heading" and len(block.text) > _MAX_HEADING_LENGTH else block.kind
        if kind == "heading":
            if text:
                yield start.line, start.page, path, text
            # A heading with nothing below it may be content, such as an entry of a list without markers.
            elif previous.kind == "heading" and previous.text and previous.level >= block.level:
                yield previous.line, previous.page, path, headings[-1][1]
            while headings[-1][0] >= block.level:
                headings.pop()
            headings.append((block.level, normalize_space(block.text)))
            path, text, previous = _join_headings(headings), "", block
            continue
        if kind == "paragraph":
            lead = ""
        elif previous.kind in ("paragraph", "heading"):
            lead = _get_last_sentence(text)
        if kind == "table":
            on_table(block, normalize_space(block.text) or headings[-1][1])
        max_length = _MAX_TABLE_PASSAGE_LENGTH if kind == "table" else MAX_PASSAGE_LENGTH
        for origin, line in _format_lines(block):
            is_full = len(text) + len(line) >= max_length
            if text and (is_full or (kind == "paragraph" and len(text) >= _MIN_PASSAGE_LENGTH)) and text != lead:
                yield start.line, start.page, path, text
                text, start = lead, origin
            elif not text:
                start = origin
            text = f"{text}\n{line}" if text else line
        previous = block
    if text:
        yield start.line, start.page, path, text
    elif previous.kind == "heading" and previous.text:
        yield previous.line, previous.page, path, headings[-1][1]


def normalize_space(text: str) -> str:
    text = " ".join(text.split())
    return text if text.isprintable() else _CONTROL_CHARACTERS.sub("", text)


def _join_headings(headings: list[tuple[int, str]]) -> str:
    """A heading that differs from an earlier one only in case, as from the file name, replaces it."""
    return HEADING_SEPARATOR.join({text.casefold(): text for _, text in headings if text}.values())


def _get_last_sentence(text: str) -> str:
    sentence = _SENTENCE_END.split(text[text.rfind("\n") + 1 :][-2 * _MAX_LEAD_LENGTH :])[-1]
    return sentence if len(sentence) <= _MAX_LEAD_LENGTH else ""


def _format_lines(block: Block) -> list[tuple[Block, str]]:
    """Return each line with the block that gives its location."""
    if block.kind == "table":
        return [
            (Block("table", "", block.line and line, block.page), piece)
            for line, text in _format_rows(block)
            for piece in split_text(normalize_space(text))
        ]
    if block.kind == "code":
        return [(block, piece) for line in block.text.split("\n") for piece in split_text(normalize_space(line))]
    text = normalize_space(block.text)
    if block.kind == "item" and text:
        text = f"{'  ' * block.level}{block.marker or ' '} {text}"
    return [(block, text)] if 0 < len(text) <= MAX_PASSAGE_LENGTH else [(block, each) for each in split_text(text)]


def _format_rows(table: Block) -> Iterator[tuple[int, str]]:
    """Each cell is labelled with its header, so that a row can be read alone."""
    (first_line, headers), *rows = table.rows
    if len(headers) == 2 and any(character.isdigit() for character in headers[1]):
        # A list of keys and values, without a header row.
        yield from ((line, ": ".join(cells)) for line, cells in [(first_line, headers), *rows])
        return
    for line, cells in rows:
        labels = [*headers, *[""] * (len(cells) - len(headers))]
        fields = (f"{label}: {cell}" if label else cell for label, cell in zip(labels, cells, strict=False) if cell)
        yield line, "; ".join(dict.fromkeys(fields))


def split_text(text: str, max_length: int = MAX_PASSAGE_LENGTH) -> Iterator[str]:
    """Yield pieces of similar length, cut at a sentence boundary if there is one, else at a space."""
    start = 0
    while (remaining := len(text) - start) > max_length:
        target = start + remaining // -(-remaining // max_length)
        earliest = target - max_length // 3
        ends = [match.end() for match in _SENTENCE_END.finditer(text, earliest, start + max_length)]
        end = min(ends, key=lambda end: abs(end - target), default=text.rfind(" ", earliest, target) + 1 or target)
        yield text[start:end].rstrip()
        start = end
    if start < len(text):
        yield text[start:]
