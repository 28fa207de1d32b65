import pytest

from oqa.etl.load import load_paths
from oqa.kbs.store import Store


class Desk:
    """A folder of table files and a store."""

    def __init__(self, folder):
        self.folder = folder
        self.store = Store(folder / "kb.duckdb")
        self.reports = []

    def save(self, name, content):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        if content is not None:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, files, **options):
        """The facts that the files give in an empty store."""
        self.store.close()
        self.store.path.unlink(missing_ok=True)
        self.reports = self.load(files, **{"format": "table"} | options).files
        with self.store.read() as cursor:
            select = "SELECT *, arg2_kind = 'thing' AS arg2_is_text FROM triples ORDER BY file, line, rel, arg2"
            return cursor.sql(select).pl()

    def triples(self, files, **options):
        return set(self.read(files, **options).select("arg1", "rel", "arg2").rows())

    def links(self, files, **options):
        return set(self.read(files, **options).drop_nulls("arg2_id").select("arg1", "rel", "arg2").rows())

    @property
    def notes(self):
        return "\n".join(note for report in self.reports for note in report.notes)

    def load(self, files, **options):
        return load_paths(self.store, [self.save(*file) for file in files.items()], progress=False, **options)

    def stored(self):
        with self.store.read() as cursor:
            return cursor.execute("SELECT arg1, rel, arg2, arg1_id, arg2_id FROM triples ORDER BY ALL").fetchall()


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)
