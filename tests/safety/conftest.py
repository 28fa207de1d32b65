import os

import pytest

import oqa as library


@pytest.fixture(autouse=True)
def default_umask():
    previous = os.umask(0o022)
    yield
    os.umask(previous)


@pytest.fixture
def kb(tmp_path):
    return library.open(tmp_path / "oqa.duckdb")


@pytest.fixture
def write_file(tmp_path):
    """Writes a triples file unless `content` is given."""

    def write(name, content="arg1\trel\targ2\nAda\tlikes\ttea\n", mode=0o644):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content, encoding="utf-8")
        path.chmod(mode)
        return path

    return write
