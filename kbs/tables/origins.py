"""What the path and the sheet name of a table say about it."""

import re
from collections.abc import Sequence
from pathlib import PurePath
from urllib.parse import unquote

from oqa.kbs.tables.model import Segment
from oqa.kbs.tables.words import MONTH_NUMBERS, type_of_name

COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")

_PARTITION = re.compile(r"([^=]+)=(.*)")
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_WORD = re.compile(r"[^\W\d_]+|\d+")
_NUMERIC_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)(?:[-_./]?(0[1-9]|1[0-2])(?:[-_./]?([0-3]\d))?)?(?!\d)")
_QUARTER = re.compile(r"(?i)(?<![a-z])q([1-4])(?!\d)")


def get_file_stem(path: str) -> str:
    """Rows that were loaded from memory have the path `<source>`."""
    if path.startswith("<") and path.endswith(">"):
        return path[1:-1]
    file = PurePath(path)
    return PurePath(file.stem).stem if file.suffix.lower() in COMPRESSION_SUFFIXES else file.stem


def parse_partitions(path: str) -> tuple[PurePath, dict[str, str | None]]:
    """The directory above any Hive partition directories (`region=North`), and their values."""
    directory, values = PurePath(path).parent, dict[str, str | None]()
    while partition := _PARTITION.fullmatch(directory.name):
        values[unquote(partition[1])] = None if partition[2] == _NULL_PARTITION else unquote(partition[2])
        directory = directory.parent
    return directory, dict(reversed(values.items()))


def find_periods(text: str) -> tuple[int, ...]:
    """The year, month, day and quarter that the text names last, with 0 for each unnamed. Empty if it names none."""
    dates = [[int(part or 0) for part in date] for date in _NUMERIC_DATE.findall(text)]
    year, month, day = dates[-1] if dates else (0, 0, 0)
    months = [MONTH_NUMBERS[word] for word in _WORD.findall(text.lower()) if word in MONTH_NUMBERS]
    quarters = _QUARTER.findall(text)
    period = (year, months[-1] if months else month, day, int(quarters[-1]) if quarters else 0)
    return period if any(period) else ()


def find_shared_words(names: Sequence[str]) -> str:
    """The words with which all names begin, or else end: `sales` of `sales_north` and `sales_south`."""
    matches = [list(_WORD.finditer(name)) for name in names]
    for step in (1, -1):
        shared = []
        for words in zip(*(each[::step] for each in matches), strict=False):
            if len({word[0].lower() for word in words}) > 1 or words[0][0].isdigit():
                break
            shared.append(words[0])
        if shared:
            return names[0][min(word.start() for word in shared) : max(word.end() for word in shared)]
    return ""


def get_origin_name(segment: Segment) -> str:
    """The sheet's name, unless it says nothing (`Sheet1`, `March`); else the name of the file or the data set."""
    root, partitions = parse_partitions(segment.path)
    if segment.sheet and type_of_name(segment.sheet):
        return segment.sheet
    return root.name if partitions else get_file_stem(segment.path)


def choose_table_name(segments: Sequence[Segment]) -> str:
    names = list(dict.fromkeys(map(get_origin_name, segments)))
    if len(names) == 1:
        return names[0]
    stems = list(dict.fromkeys(get_file_stem(segment.path) for segment in segments))
    shared = find_shared_words(names)
    if type_of_name(shared):
        return shared
    return stems[0] if len(stems) == 1 else PurePath(segments[0].path).parent.name or stems[0]
