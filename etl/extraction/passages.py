"""Running prose out of blocks of text: lines unwrapped, and brackets set aside for the parser's sake."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from oqa.etl.extraction.documents import Document

_BULLET = re.compile(r"(?:[*•+–-]|\d{1,2}[.)])\s+")
_OPEN_ENDING = re.compile(r"(?:,|\b(?:an?|the|of|in|on|at|by|to|for|from|with|and|or|is|was))$")
_SENTENCE_END = re.compile(r"[.!?](?:[\"'”’)\]]*)(?:\s|$)")
_COLUMNS = re.compile(r"\w(?: {3,}|\t)\w")
_LOWER_CASE_WORD = re.compile(r" [a-z]{2}")
_ASIDE = re.compile(r" ?(?:(?<!\w)\(((?:[^()]|\([^()]*\))*)\)|\[[^\[\]]*\])")
# The parser's memory grows with the length of what it is given at once.
_CUT = re.compile(r".{1,5000}(?:$|[.!?] )|.{1,5000} |.{1,5000}", re.MULTILINE)
# The parser takes the `C.` of `vitamin C.` for an initial, and runs on into the next sentence.
_LONE_LETTER = re.compile(r" [A-Z]\. ")
_LETTER_AT_END = re.compile(
    r"(?i:vitamin|type|group|class|plan|grade|appendix|series|section|category|phase|model|war) [A-Z]\.(?= [A-Z])"
    r"| [A-Z]\.(?= (?:The|This|These|It|Its|They|He|She|In) )"
)
# Colour codes, soft hyphens and the like would make one name into two.
_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x1f\x7f\xad\u200b\ufeff]")
_NARROWEST_WRAP = 40


@dataclass(frozen=True)
class Passage:
    line: int
    written: str
    # What the parser sees.
    text: str
    # Where in `text` a bracket was taken out, how long it was, and what it held.
    asides: list[tuple[int, int, str]]

    def as_written(self, start: int, end: int) -> str:
        before = sum(length for at, length, _ in self.asides if at <= start)
        through = sum(length for at, length, _ in self.asides if at <= end)
        return self.written[start + before : end + through].strip()


def passages(document: Document, sentence_per_line: bool = False) -> Iterator[Passage]:
    for line, block in document.blocks:
        for offset, paragraph in [(0, block)] if sentence_per_line else _paragraphs(block):
            text = " ".join(paragraph.split())
            if not sentence_per_line:
                text = unicodedata.normalize("NFC", text if text.isprintable() else _INVISIBLE.sub("", text))
                text = _LETTER_AT_END.sub("\\g<0>\n", text) if _LONE_LETTER.search(text) else text
            for piece in map(str.strip, _CUT.findall(text)):
                if sentence_per_line or _LOWER_CASE_WORD.search(piece):
                    yield _set_asides_apart(line if document.is_record else line + offset, piece)


def _paragraphs(block: str) -> Iterator[tuple[int, str]]:
    """Joins the lines that were only wrapped, and leaves out the rows of tables."""
    lines = block.rstrip().split("\n")
    width = max(map(len, lines))
    wrapped = width >= _NARROWEST_WRAP and _SENTENCE_END.search(block) is not None
    start, paragraph, full = 0, "", False
    for number, written in enumerate(lines):
        line = written.strip()
        bullet = _BULLET.match(line)
        runs_on = full or line[:1].islower() or _OPEN_ENDING.search(paragraph[-6:])
        # A wrapped line may happen to start with a dash or a number.
        if (
            paragraph
            and runs_on
            and not (bullet and (line[0] in "*•" or not full or _BULLET.match(lines[start].strip())))
        ):
            paragraph += " " + line
        else:
            if paragraph:
                yield start, paragraph
            start, paragraph = number, line[bullet.end() :] if bullet else line
            if _COLUMNS.search(line) and not _SENTENCE_END.search(line):
                paragraph = ""
        full = wrapped and len(written) >= 0.7 * width
    if paragraph:
        yield start, paragraph


def _set_asides_apart(line: int, written: str) -> Passage:
    asides: list[tuple[int, int, str]] = []
    removed = 0

    def take_out(match: re.Match[str]) -> str:
        nonlocal removed
        inside = (match[1] or "").strip()
        if inside.lower() in ("not", "never", "no", "allegedly", "possibly"):
            return match[0]
        asides.append((match.start() - removed, len(match[0]), inside))
        removed += len(match[0])
        return ""

    return Passage(line, written, _ASIDE.sub(take_out, written), asides)
