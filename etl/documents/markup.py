"""Blocks of HTML, and of Markdown and docx, which their libraries convert to HTML."""

import io
import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from lxml import etree
from markdown_it import MarkdownIt

from oqa.etl.documents.blocks import Block, BlockDocument, UnreadableDocumentError

type Element = Any

_FRONT_MATTER = re.compile(r"\A(---|\+\+\+)[ \t]*\n(?=[\w-]+ *[:=]).*?\n\1[ \t]*\n", re.DOTALL)
_FRONT_MATTER_TITLE = re.compile(r"""^title *[:=] *["']?(.+?)["']?[ \t]*$""", re.MULTILINE)
_HEADING_ANCHOR = re.compile(r"\s*(?:\{#[\w-]+\}|[¶§🔗])\s*$")
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden")
_SKIPPED_TAGS = frozenset("head script style template noscript nav svg iframe select button del s strike".split())  # noqa: SIM905
_BLOCK_TAGS = frozenset(
    "address article aside blockquote body caption dd details div dl dt fieldset figcaption figure footer form header "  # noqa: SIM905
    "hr main p section summary table td th tr".split()
)
_HEADING_LEVELS = {f"h{level}": level for level in range(1, 7)}
_MAX_CELL_SPAN = 50
_MAX_DOCX_XML_BYTES = 1 << 26
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"


def parse_html(text: str, path: Path) -> BlockDocument:
    root = _parse_tree(text, path)
    main = root.findall(".//main")
    blocks = _BlockCollector(lambda element: element.sourceline).collect_blocks(main[0] if len(main) == 1 else root)
    return BlockDocument(root.findtext("head/title"), blocks)


def parse_markdown(text: str, path: Path) -> BlockDocument:
    title = None
    if front_matter := _FRONT_MATTER.match(text):
        title = (match := _FRONT_MATTER_TITLE.search(front_matter[0])) and match[1]
        text = "\n" * front_matter[0].count("\n") + text[front_matter.end() :]
    markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    tokens = markdown.parse(text)
    for token in tokens:
        if token.map and token.type == "html_block":
            token.content = f'<span data-line="{token.map[0] + 1}"></span>{token.content}'
        elif token.map:
            token.attrSet("data-line", token.map[0] + 1)
    root = _parse_tree(markdown.renderer.render(tokens, markdown.options, {}), path)
    collector = _BlockCollector(lambda element: _get_integer(element, "data-line", 0) or None)
    return BlockDocument(title, collector.collect_blocks(root))


def parse_docx(content: bytes, path: Path) -> BlockDocument:
    import mammoth

    if content.startswith(_OLE_SIGNATURE):
        raise UnreadableDocumentError(f"{path} is encrypted or in the old .doc format; save it as .docx, unprotected")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            xml_bytes = sum(each.file_size for each in archive.infolist() if each.filename.endswith((".xml", ".rels")))
        if xml_bytes > _MAX_DOCX_XML_BYTES:
            raise UnreadableDocumentError(f"{path} has over {_MAX_DOCX_XML_BYTES >> 20} MB of XML; split it")
        style_map = "p[style-name='Title'] => h1.title:fresh\np[style-name^='toc'] => !\n" + "\n".join(
            f"p[style-name^='List {style}'] => {tag} > li:fresh" for style, tag in (("Bullet", "ul"), ("Number", "ol"))
        )
        html = mammoth.convert_to_html(io.BytesIO(content), style_map=style_map, convert_image=lambda image: []).value
    except UnreadableDocumentError:
        raise
    # The library raises whatever exception a damaged file happens to cause.
    except Exception as error:
        raise UnreadableDocumentError(f"{path} is damaged or is not a docx file; save it again as .docx") from error
    root = _parse_tree(html, path)
    title = next(("".join(each.itertext()) for each in root.iterfind(".//h1[@class='title']")), None)
    return BlockDocument(title, _BlockCollector(lambda element: None).collect_blocks(root))


def _parse_tree(html: str, path: Path) -> Element:
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
    root = etree.fromstring(html.encode(), parser) if html.strip() else None
    if errors := parser.error_log.filter_from_fatals():
        raise UnreadableDocumentError(f"{path} exceeds a limit of the HTML parser ({errors[0].message.strip()})")
    return etree.Element("html") if root is None else root


def _get_integer(element: Element, attribute: str, default: int) -> int:
    value = element.get(attribute, "")
    return int(value) if value.isdecimal() and len(value) < 10 else default


def _is_skipped(element: Element) -> bool:
    if element.tag in _SKIPPED_TAGS or element.get("role") == "navigation" or element.get("hidden") is not None:
        return True
    return bool(_HIDDEN_STYLE.search(element.get("style", "")))


class _BlockCollector:
    def __init__(self, get_line: Callable[[Element], int | None]) -> None:
        self._get_line = get_line
        self._blocks: list[Block] = []
        self._texts: list[str] = []
        self._line: int | None = None
        self._start_line: int | None = None
        # The next number of each open list, or None for bullets.
        self._list_numbers: list[int | None] = []
        self._marker = ""

    def collect_blocks(self, element: Element) -> list[Block]:
        self._visit_children(element)
        self._flush_text()
        return self._blocks

    def _visit_children(self, element: Element) -> None:
        self._add_text(element.text)
        for child in element:
            if not _is_skipped(child):
                self._visit_element(child)
            self._add_text(child.tail)

    def _visit_element(self, element: Element) -> None:
        tag = element.tag
        self._line = self._get_line(element) or self._line
        if tag == "br":
            self._add_text("\n")
        elif tag in _HEADING_LEVELS or tag == "pre":
            self._flush_text()
            self._visit_children(element)
            self._flush_text("code" if tag == "pre" else "heading", _HEADING_LEVELS.get(tag, 0))
        elif tag in ("ul", "ol"):
            self._flush_text()
            self._list_numbers.append(_get_integer(element, "start", 1) if tag == "ol" else None)
            self._visit_children(element)
            self._flush_text()
            self._list_numbers.pop()
        elif tag == "table" and (rows := self._read_table_rows(element)):
            self._flush_text()
            self._blocks.append(Block("table", element.findtext("caption") or "", self._line, rows=rows))
        elif tag in _BLOCK_TAGS or tag == "li":
            self._flush_text()
            if tag == "li" and self._list_numbers:
                number = self._list_numbers[-1]
                self._marker, self._list_numbers[-1] = ("-", None) if number is None else (f"{number}.", number + 1)
            self._visit_children(element)
            self._flush_text()
        else:
            self._visit_children(element)

    def _add_text(self, text: str | None) -> None:
        if text and (self._texts or not text.isspace()):
            if not self._texts:
                self._start_line = self._line
            self._texts.append(text)

    def _flush_text(self, kind: Literal["heading", "code"] | None = None, level: int = 0) -> None:
        text, self._texts = "".join(self._texts).strip(), []
        if text and kind == "heading":
            self._blocks.append(Block(kind, _HEADING_ANCHOR.sub("", text), self._start_line, level=level))
        elif text and kind:
            self._blocks.append(Block(kind, text, self._start_line))
        elif text and self._list_numbers:
            depth = len(self._list_numbers) - 1
            self._blocks.append(Block("item", text, self._start_line, level=depth, marker=self._marker))
            self._marker = ""
        elif text:
            self._blocks.append(Block("paragraph", text, self._start_line))

    def _read_table_rows(self, table: Element) -> list[tuple[int, list[str]]]:
        """Return no rows for a table that only lays out the page. A merged cell is repeated in each position."""
        if table.get("role") == "presentation" or table.xpath(".//table | .//h1 | .//h2"):
            return []
        rows: list[tuple[int, list[str]]] = []
        # By column index: the text of a cell that spans rows, and the index of the row after it.
        spanning: dict[int, tuple[str, int]] = {}
        for row_index, row in enumerate(row for row in table.iter("tr") if not _is_skipped(row)):
            cells = {index: text for index, (text, stop) in spanning.items() if row_index < stop}
            index = 0
            for cell in row.iterchildren("td", "th"):
                blocks = [] if _is_skipped(cell) else _BlockCollector(self._get_line).collect_blocks(cell)
                text = " ".join(word for block in blocks for word in block.text.split())
                for _ in range(min(_get_integer(cell, "colspan", 1), _MAX_CELL_SPAN) or 1):
                    while index in cells:
                        index += 1
                    cells[index] = text
                    spanning[index] = text, row_index + min(_get_integer(cell, "rowspan", 1), _MAX_CELL_SPAN)
            if any(cells.values()):
                line = max(self._get_line(row) or 0, rows[-1][0] + 1 if rows else 1)
                rows.append((line, [cells.get(index, "") for index in range(max(cells) + 1)]))
        return rows if len(rows) > 1 and max(len(cells) for _, cells in rows) > 1 else []
