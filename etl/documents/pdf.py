"""Blocks of a PDF, inferred from the position and size of its text."""

import io
import logging
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

import pdfplumber
from pdfminer.layout import LTChar, LTTextBox, LTTextLine
from pdfminer.pdfdocument import PDFEncryptionError

from oqa.etl.documents.blocks import ITEM_MARKER, Block, BlockDocument, UnreadableDocumentError, parse_item
from oqa.etl.report import FileReport

_LAYOUT_PARAMETERS = {"char_margin": 2.0, "line_margin": 0.7, "all_texts": True}
_ITEM_START = re.compile(ITEM_MARKER)
_WRAPPED_WORD = re.compile(r"(?<=[a-z])-\n(?=[a-z])")
# A glyph without a Unicode mapping. At the start of a line it is a bullet.
_UNMAPPED_GLYPH = re.compile(r"\(cid:\d+\)")
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})
_PAGE_NUMBER = re.compile(r"(?i)[-– ]*(?:page )?\d+(?: ?(?:of|/) ?\d+)?[-– ]*")
# Of the page height, at the top and at the bottom.
_MARGIN_SHARE = 0.1
_MAX_HEADING_LENGTH = 100


@dataclass(frozen=True)
class _TextLine:
    text: str
    page: int
    # Identifies the lines that the layout analysis grouped, within a page.
    box: int
    font_size: float
    is_bold: bool
    is_in_margin: bool
    # Whether the line ends well before the right edge of its box.
    is_short: bool


def parse_pdf(content: bytes, report: FileReport) -> BlockDocument:
    # pdfminer logs every irregularity of a file to standard error.
    logging.getLogger("pdfminer").setLevel(logging.CRITICAL)
    elements: list[_TextLine | Block] = []
    scanned_pages = []
    try:
        with pdfplumber.open(io.BytesIO(content), laparams=_LAYOUT_PARAMETERS) as pdf:
            for page in pdf.pages:
                page_elements = list(_read_page(page))
                if page.images and all(isinstance(each, _TextLine) and each.is_in_margin for each in page_elements):
                    scanned_pages.append(page.page_number)
                else:
                    elements += page_elements
                page.close()
    # The library raises whatever exception a damaged file happens to cause.
    except Exception as error:
        raise UnreadableDocumentError(_describe_error(report.path, error)) from error
    if scanned_pages and not elements:
        raise UnreadableDocumentError(f"{report.path} is scanned and has no text layer; add one with OCR software")
    if scanned_pages:
        listed = ", ".join(map(str, scanned_pages[:10])) + ", ..." * (len(scanned_pages) > 10)
        report.note(f"left out as scanned, with no text layer: page {listed}")
    return BlockDocument(None, _join_continuations(_build_blocks(_remove_running_lines(elements))))


def _describe_error(path: Path, error: Exception) -> str:
    if any(isinstance(cause, PDFEncryptionError) for cause in (error, *error.args)):
        return f"{path} is encrypted; save a copy without the password"
    return f"{path} is damaged or is not a PDF; download or export it again"


def _read_page(page: Any) -> Iterator[_TextLine | Block]:
    """Yield lines in reading order. A ruled table takes the position of its first line."""
    tables = {}
    for table in page.find_tables():
        rows = [[" ".join((cell or "").translate(_LIGATURES).split()) for cell in row] for row in table.extract()]
        if sum(sum(map(bool, row)) > 1 for row in rows) > 1:
            tables[table.bbox] = Block("table", "", page=page.page_number, rows=list(enumerate(filter(any, rows), 1)))
    pending_tables = dict(tables)
    for box_index, box in enumerate(_find_text_boxes(page.layout)):
        for line in box:
            x, y = (line.x0 + line.x1) / 2 + page.bbox[0], page.bbox[3] - (line.y0 + line.y1) / 2
            if bounds := next((each for each in tables if each[0] < x < each[2] and each[1] < y < each[3]), None):
                yield from filter(None, [pending_tables.pop(bounds, None)])
            elif text := _get_line_text(line):
                characters = [each for each in line if isinstance(each, LTChar) and not each.get_text().isspace()]
                yield _TextLine(
                    text,
                    page.page_number,
                    box_index,
                    font_size=round(characters[len(characters) // 2].size, 1),
                    is_bold=all("bold" in str(each.fontname).lower() for each in characters),
                    is_in_margin=not _MARGIN_SHARE < (line.y0 + line.y1) / 2 / page.height < 1 - _MARGIN_SHARE,
                    is_short=line.x1 < box.x1 - 0.2 * box.width,
                )


def _find_text_boxes(container: Any) -> Iterator[LTTextBox]:
    for element in container:
        if isinstance(element, LTTextBox):
            yield element
        elif hasattr(element, "__iter__") and not isinstance(element, LTTextLine):
            yield from _find_text_boxes(element)


def _get_line_text(line: LTTextLine) -> str:
    text = line.get_text().strip().translate(_LIGATURES)
    is_item = len(_UNMAPPED_GLYPH.findall(text)) == 1 and text.startswith("(cid:")
    text = _UNMAPPED_GLYPH.sub("", text).strip()
    return f"- {text}" if is_item and text else text


def _remove_running_lines(elements: list[_TextLine | Block]) -> list[_TextLine | Block]:
    """Remove page numbers, and the headers and footers that recur on half of the pages."""

    def mask_digits(line: _TextLine) -> tuple[str, float]:
        return re.sub(r"\d+", "0", line.text), line.font_size

    margin_lines = [each for each in elements if isinstance(each, _TextLine) and each.is_in_margin]
    page_counts = Counter(key for key, _ in {(mask_digits(line), line.page) for line in margin_lines})
    min_page_count = max(2, len({each.page for each in elements}) // 2)
    running = {
        line
        for line in margin_lines
        if page_counts[mask_digits(line)] >= min_page_count or _PAGE_NUMBER.fullmatch(line.text)
    }
    return [each for each in elements if not (isinstance(each, _TextLine) and each in running)]


def _build_blocks(elements: list[_TextLine | Block]) -> Iterator[Block]:
    lengths_by_size: Counter[float] = Counter()
    for each in elements:
        if isinstance(each, _TextLine):
            lengths_by_size[each.font_size] += len(each.text)
    body_size = max(lengths_by_size, key=lengths_by_size.__getitem__, default=0.0)
    heading_sizes = sorted((size for size in lengths_by_size if size > 1.1 * body_size), reverse=True)

    def get_style(element: _TextLine | Block) -> object:
        if isinstance(element, Block):
            return id(element)
        return element.page, element.box, element.font_size, element.is_bold

    for _, group in groupby(elements, get_style):
        first, *rest = group
        if isinstance(first, Block):
            yield first
            continue
        lines = [each for each in (first, *rest) if isinstance(each, _TextLine)]
        text = " ".join(line.text for line in lines)
        if len(text) <= _MAX_HEADING_LENGTH and first.font_size in heading_sizes:
            yield Block("heading", text, page=first.page, level=heading_sizes.index(first.font_size) + 1)
        elif len(text) <= _MAX_HEADING_LENGTH and first.is_bold and text[-1] not in ".:!":
            yield Block("heading", text, page=first.page, level=len(heading_sizes) + 1)
        else:
            yield from (parse_item(_WRAPPED_WORD.sub("", each), None, first.page) for each in _split_paragraphs(lines))


def _split_paragraphs(lines: list[_TextLine]) -> list[str]:
    paragraphs = [lines[0].text]
    for previous, line in pairwise(lines):
        if _ITEM_START.match(line.text) or (previous.is_short and previous.text[-1] in ".:!?"):
            paragraphs.append(line.text)
        else:
            paragraphs[-1] += f"\n{line.text}"
    return paragraphs


def _join_continuations(blocks: Iterator[Block]) -> list[Block]:
    """Join a sentence or a table that continues in the next column or on the next page."""
    joined: list[Block] = []
    for block in blocks:
        previous = joined[-1] if joined else Block("heading", "")
        if block.kind == previous.kind == "table" and _is_table_continuation(previous, block):
            rows = block.rows[1:] if block.rows[0][1] == previous.rows[0][1] else block.rows
            previous.rows = list(enumerate((cells for _, cells in (*previous.rows, *rows)), 1))
        elif (
            block.kind == "paragraph"
            and previous.kind in ("paragraph", "item")
            and block.text[0].islower()
            and not previous.text.endswith((".", ":", "!", "?"))
        ):
            previous.text += f"\n{block.text}"
        else:
            joined.append(block)
    return joined


def _is_table_continuation(previous: Block, block: Block) -> bool:
    return block.page != previous.page and len(block.rows[0][1]) == len(previous.rows[0][1])
