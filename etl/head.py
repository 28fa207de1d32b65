"""The start of a file, from which its format is recognised."""

import json
import re
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from oqa.etl.files import open_bytes, plain_name
from oqa.etl.options import LoadOptions
from oqa.etl.tables.formats.detection import JSON_SUFFIXES, WORKBOOK_SUFFIXES, detect_container
from oqa.etl.tables.grid import Grid, read_grids

HEAD_BYTES = 1 << 18
HEAD_LINES = 1000
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", *JSON_SUFFIXES, *WORKBOOK_SUFFIXES)


class Head:
    def __init__(self, path: Path, options: LoadOptions) -> None:
        self.path, self.options = path, options
        self.name = plain_name(path)
        self.suffix = self.name.suffix.lower()
        with open_bytes(path) as stream:
            self.data = stream.read(HEAD_BYTES)
            self.is_whole = not stream.read(1)
        self.container = detect_container(self.data[:64], self.suffix)

    @cached_property
    def text(self) -> str:
        return self.data.decode("utf-8-sig", "replace")

    @cached_property
    def lines(self) -> list[str]:
        """The first lines that are not blank."""
        lines = self.text.split("\n")
        complete = lines if self.is_whole or len(lines) == 1 else lines[:-1]
        return [line.rstrip("\r") for line in complete if line.strip()][:HEAD_LINES]

    @cached_property
    def tab_rows(self) -> list[list[str]]:
        return [line.split("\t") for line in self.lines]

    @cached_property
    def json_rows(self) -> list[Any]:
        """Empty unless this is JSON Lines."""
        rows = []
        for line in self.lines[:100]:
            try:
                rows.append(json.loads(line) if line.lstrip()[0] in "{[" else None)
            except ValueError, RecursionError:
                rows.append(None)
        rows = [row for row in rows if row is not None]
        return rows if 2 * len(rows) >= len(self.lines[:100]) else []

    @cached_property
    def is_parquet(self) -> bool:
        return self.container == "parquet"

    @property
    def is_database(self) -> bool:
        return self.container in ("sqlite", "duckdb")

    @property
    def is_archive(self) -> bool:
        is_zip = self.data.startswith(b"PK\x03\x04") and self.suffix not in (*WORKBOOK_SUFFIXES, ".docx", ".pptx")
        return is_zip or self.data[257:262] == b"ustar"

    @property
    def is_binary(self) -> bool:
        """Other than the binary formats that load. A literal may hold a few control characters."""
        if self.is_parquet or self.suffix in WORKBOOK_SUFFIXES or self.options.encoding != LoadOptions.encoding:
            return False
        start = self.text[:4000]
        odd = len(re.findall("[\0-\x08\x0e-\x1f]", start))
        return start.startswith("%PDF") or (odd > len(start) / 25 and self.suffix != ".nt")

    @cached_property
    def is_tabular(self) -> bool:
        """Whether the name says so, or the lines are evenly divided; commas in prose are not."""
        if self.is_parquet or self.suffix in _TABLE_SUFFIXES or self.json_rows:
            return True
        lines = self.lines[:100]
        for separator in "\t,;|":
            counts = Counter(re.sub('"[^"]*"|, ', "", line).count(separator) for line in lines)
            if any(count and 4 * times >= 3 * len(lines) for count, times in counts.items()):
                return len(lines) > 1 or separator == "\t"
        return False

    @cached_property
    def grids(self) -> list[Grid]:
        is_untyped = self.is_tabular and not (self.is_database or self.is_parquet)
        return read_grids(self.path, self.options, HEAD_LINES) if is_untyped else []

    def mostly(self, fits: Callable[[list[str]], object]) -> bool:
        """Whether at least half of the tab-separated rows fit: a few bad lines do not hide a format."""
        rows = self.tab_rows[:100]
        return bool(rows) and 2 * sum(bool(fits(row)) for row in rows) >= len(rows)
