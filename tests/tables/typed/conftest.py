from dataclasses import dataclass

import polars as pl
import pytest

from oqa.etl.options import LoadOptions
from oqa.etl.report import FileReport
from oqa.etl.tables.reading import read_tables
from oqa.kbs.tables.data import TableData


@dataclass
class TypedTable:
    data: TableData
    frame: pl.DataFrame
    report: FileReport

    @property
    def headers(self):
        return [column.header for column in self.data.columns]

    @property
    def rows(self):
        return self.frame.select(map(str, range(len(self.headers)))).rows()

    def get_column(self, header):
        return self.data.columns[self.headers.index(header)]

    def get_values(self, header):
        return self.frame[str(self.headers.index(header))].to_list()

    def get_overrides(self, header):
        return self.frame[f"{self.headers.index(header)}_text"].to_list()


@pytest.fixture
def read_file(tmp_path):
    """Read `tmp_path / name`, and check each batch against the schema that the reader declares."""

    def read(name, content=None, **options):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        report, tables = FileReport(path, "test"), []
        for table in read_tables(report, LoadOptions(**options)):
            schema = {"line": pl.Int64}
            for index, column in enumerate(table.columns):
                schema[str(index)] = column.dtype
                if column.has_overrides:
                    schema[f"{index}_text"] = pl.List(pl.String) if column.dtype.is_nested() else pl.String
            tables.append(TypedTable(table, pl.concat([pl.DataFrame(schema=schema), *table.batches]), report))
        return tables

    return read


@pytest.fixture
def small_batches(monkeypatch):
    """Send small files down the paths of large ones."""
    monkeypatch.setattr("oqa.etl.tables.formats.delimited.BLOCK_CHARACTERS", 500)
    monkeypatch.setattr("oqa.etl.tables.limits._BATCH_CELL_COUNT", 300)
    monkeypatch.setattr("oqa.etl.tables.spool.MEMORY_BYTES", 1000)
    monkeypatch.setattr("oqa.etl.tables.inference.profile.MAX_DISTINCT_COUNT", 2)
