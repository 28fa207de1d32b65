"""The text cells of a small file, for telling triples from tables and for reading triples that have a layout."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from oqa.etl.options import LoadOptions
from oqa.etl.report import FileReport
from oqa.etl.tables.raw import NUMBER_MARK, RawTable
from oqa.etl.tables.reading import read_plain_tables
from oqa.kbs.tables.data import LINE_COLUMN


@dataclass(frozen=True)
class Grid:
    table: RawTable
    # Stripped text, or null if empty.
    rows: pl.DataFrame
    lines: pl.Series

    @property
    def header(self) -> list[str]:
        return self.table.headers

    @property
    def header_line(self) -> int:
        return self.table.header_line


def read_grids(path: Path, options: LoadOptions, row_limit: int | None = None) -> list[Grid]:
    """One grid for each sheet that holds anything. With `row_limit`, about that many rows of each are read."""
    return [_collect_grid(table) for table in read_plain_tables(FileReport(path, ""), options, row_limit)]


def _collect_grid(table: RawTable) -> Grid:
    schema = {LINE_COLUMN: pl.Int64} | dict.fromkeys(map(str, range(len(table.headers))), pl.String)
    cells = pl.concat([pl.DataFrame(schema=schema), *table.read_batches()], how="vertical_relaxed")
    text = pl.exclude(LINE_COLUMN).str.replace_all(NUMBER_MARK, "", literal=True).str.strip_chars()
    return Grid(table, cells.select(text.replace("", None)), cells[LINE_COLUMN])
