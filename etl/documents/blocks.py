"""The structure that every document reader produces."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from oqa.kbs.errors import OqaError

# Matches the marker of a list item in plain text or PDF. U+F0B7 and U+F0A7 are Word's bullets in symbol fonts.
ITEM_MARKER = r"(?:[*•◦▪●○■‣·+–\-\uf0b7\uf0a7]|\d{1,2}[.)]|\(?[a-z]\))[ \t]+"
_ITEM_MARKER = re.compile(ITEM_MARKER)


class UnreadableDocumentError(OqaError):
    """A document that is encrypted, scanned, damaged, too large or without text."""


@dataclass(slots=True)
class Block:
    """`text` may contain any white space. For a table it is the caption."""

    kind: Literal["heading", "paragraph", "item", "code", "table"]
    text: str
    line: int | None = None
    page: int | None = None
    # Of a heading, from 1; or the nesting depth of an item, from 0.
    level: int = 0
    # Of an item: `-` or a number such as `3.`. Empty for a further paragraph of the same item.
    marker: str = ""
    # Of a table: the line and the cells of each row.
    rows: Sequence[tuple[int, list[str]]] = ()


@dataclass(frozen=True)
class BlockDocument:
    title: str | None
    blocks: Iterable[Block]


def parse_item(text: str, line: int | None, page: int | None = None) -> Block:
    """Return an item if `text` starts with a list marker, else a paragraph."""
    if match := _ITEM_MARKER.match(text):
        marker = match[0].rstrip()
        return Block("item", text[match.end() :], line, page, marker=marker if len(marker) > 1 else "-")
    return Block("paragraph", text, line, page)
