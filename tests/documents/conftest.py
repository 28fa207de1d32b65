import pytest

import oqa


@pytest.fixture
def kb(tmp_path):
    return oqa.open(tmp_path / "store.duckdb")


@pytest.fixture
def write_file(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file
