"""The sentences and lists of a passage."""

import re
from dataclasses import dataclass

_ITEM_MARKER = re.compile(r" *(?:-|\d+[.)]|\(?[a-z]\)) | {2,}")
_SENTENCE_END = re.compile(r"[.!?][\"”’')\]]* +(?=[\"“(\[]?[A-Z0-9$£€])")
_ABBREVIATION = re.compile(
    r"(?:^|[ (.])(?:[A-Za-z]|Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr|No|Inc|Ltd|Co|Corp|Gen|Gov|Rev|Fig|Vol|vs|approx|ca|al)$"
)


@dataclass(frozen=True)
class Sentence:
    """Ranges are character offsets in the passage."""

    extent: range
    # For a list item: the sentence that introduces the list. Empty otherwise.
    lead: range = range(0)
    # For a list item or the sentence that introduces a list: that sentence and all items. Empty otherwise.
    whole_list: range = range(0)

    @property
    def context(self) -> range:
        """An item means little without its introduction, and a step without the others, so a list is kept whole."""
        return self.whole_list or self.extent


def split_sentences(text: str) -> list[Sentence]:
    """A list item is one sentence. So is a question or a label together with the sentence that follows it."""
    sentences: list[Sentence] = []
    items: list[range] = []
    for line in re.finditer(r".+", text):
        if marker := _ITEM_MARKER.match(line[0]):
            items.append(range(line.start() + marker.end(), line.end()))
            continue
        _add_list(sentences, items, text)
        items, start = [], line.start()
        ends = [each.end() for each in _SENTENCE_END.finditer(text, start, line.end()) if _is_boundary(text, each)]
        for end in [*ends, line.end()]:
            extent = range(start, start + len(text[start:end].rstrip()))
            if sentences and not sentences[-1].whole_list and text[sentences[-1].extent.stop - 1] in "?:":
                extent = range(sentences.pop().extent.start, extent.stop)
            sentences.append(Sentence(extent))
            start = end
    _add_list(sentences, items, text)
    return sentences


def _is_boundary(text: str, match: re.Match[str]) -> bool:
    return match[0][0] != "." or not _ABBREVIATION.search(text[max(match.start() - 8, 0) : match.start()])


def _add_list(sentences: list[Sentence], items: list[range], text: str) -> None:
    if not items:
        return
    line_start = text.rfind("\n", 0, items[0].start) + 1
    lead = sentences.pop().extent if sentences else range(0)
    whole_list = range(lead.start if lead else line_start, items[-1].stop)
    if lead:
        sentences.append(Sentence(lead, whole_list=whole_list))
    sentences += [Sentence(item, lead, whole_list) for item in items]
