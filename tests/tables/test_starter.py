import pytest

from oqa.kbs.errors import OqaError
from oqa.kbs.starter import starter_store
from oqa.logic.syntax import parse_query
from oqa.query.executor import Executor


def test_the_starter_is_built_once_and_joins_across_sources(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    store = starter_store()
    built = store.path.stat().st_mtime_ns
    assert starter_store().path.stat().st_mtime_ns == built
    assert list((tmp_path / "oqa").iterdir()) == [store.path]

    def answers(query):
        return {answer.text for answer in Executor(store).run(parse_query(query)).answers}

    assert answers("?x: (marie curie, born in, ?c) (?c, country, ?x)") == {"Poland"}
    assert answers("?x: (marie curie, discovered, ?e) (?e, symbol, ?x)") == {"Po", "Ra"}


def test_a_cache_that_cannot_be_written_gets_a_message(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    with pytest.raises(OqaError, match="XDG_CACHE_HOME"):
        starter_store()
