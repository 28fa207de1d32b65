import pytest

from oqa.etl.load import load_paths
from oqa.kbs.store import Store


class Loader:
    """A store in a folder of its own."""

    def __init__(self, folder, name="facts.duckdb"):
        self.folder = folder
        self.store = Store(folder / name)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def load(self, name, content=None, **options):
        path = self.folder / name if content is None else self.write(name, content)
        return load_paths(self.store, [path], progress=False, **options)

    def rows(self, columns="arg1, rel, arg2", where="true"):
        with self.store.read() as cursor:
            return cursor.execute(f"SELECT {columns} FROM triples WHERE {where} ORDER BY ALL").fetchall()

    def facts(self):
        return set(self.rows())

    def another(self, name):
        return Loader(self.folder, f"{name}.duckdb")


@pytest.fixture
def kb(tmp_path):
    return Loader(tmp_path)
