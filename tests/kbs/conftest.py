import itertools

import pyarrow as pa
import pytest

from oqa.kbs.store import Store
from oqa.kbs.triples import TRIPLE_SCHEMA, FileFacts
from oqa.kbs.writer import write_facts


class Kb:
    """A store, and short ways to fill and read it. A row is (arg1, rel, arg2[, arg1_id[, arg2_id]]) or a dict."""

    def __init__(self, path):
        self.store = Store(path)

    @staticmethod
    def file(source, rows, path=None, **shared):
        columns = ("arg1", "rel", "arg2", "arg1_id", "arg2_id")
        records = [shared | (row if isinstance(row, dict) else dict(zip(columns, row, strict=False))) for row in rows]
        return FileFacts(path or f"{source}.tsv", source, [pa.RecordBatch.from_pylist(records, TRIPLE_SCHEMA)])

    def load(self, *files):
        return write_facts(self.store, files)

    def rows(self, sql, *parameters):
        with self.store.read() as cursor:
            return cursor.execute(sql, parameters).fetchall()

    def triples(self):
        return sorted(self.rows("SELECT arg1, rel, arg2, source FROM triples"))


@pytest.fixture
def kb(tmp_path):
    return Kb(tmp_path / "oqa.duckdb")


@pytest.fixture(scope="module")
def new_kb(tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("stores"), itertools.count()
    return lambda: Kb(folder / f"{next(numbers)}.duckdb")
