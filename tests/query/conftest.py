from itertools import count

import pyarrow as pa
import pytest

from oqa.kbs.store import Store
from oqa.kbs.triples import FileFacts
from oqa.kbs.writer import write_facts
from oqa.logic.syntax import parse_query
from oqa.query.executor import Executor


def file_facts(path, lines):
    """Lines are `arg1; rel; arg2`, where `text@id` gives an id and a fourth field a count.

    The source is the path up to its first dot. The endings `.text` and `.table` mark extracted facts and tables.
    """
    rows = []
    for number, line in enumerate(filter(None, map(str.strip, lines.splitlines())), 1):
        fields = line.split("; ")
        row = {"line": number, "extracted": path.endswith(".text"), "count": int(fields[3]) if fields[3:] else None}
        for name, field in zip(("arg1", "rel", "arg2"), fields, strict=False):
            row[name], _, row[f"{name}_id"] = field.partition("@")
        rows.append(row)
    layout = "table" if path.endswith(".table") else "triples"
    return FileFacts(path, path.partition(".")[0], [pa.RecordBatch.from_pylist(rows)], layout)


class Facts:
    def __init__(self, path, files):
        self.store = Store(path)
        self.executor = Executor(self.store)
        self.load(files)

    def load(self, files):
        write_facts(self.store, [file_facts(path, lines) for path, lines in files.items()])

    def run(self, text, **options):
        return self.executor.run(parse_query(text), **options)

    def texts(self, text, **options):
        return [answer.text for answer in self.run(text, **options).answers]

    def set(self, text, **options):
        return set(self.texts(text, **options))


@pytest.fixture(scope="module")
def make_facts(tmp_path_factory):
    folder, serial = tmp_path_factory.mktemp("query"), count()
    return lambda files: Facts(folder / f"{next(serial)}.duckdb", files)
