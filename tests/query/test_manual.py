import re
from pathlib import Path

import pytest

import oqa
from oqa.logic.expression_syntax import MAX_OPERATIONS
from oqa.logic.functions import FUNCTION_NAMES
from oqa.logic.syntax import MAX_CHARACTERS, MAX_CLAUSES, MAX_DEPTH

PAGE = (Path(__file__).parents[2] / "docs" / "query-language.md").read_text(encoding="utf-8")
TABLE_PAGE = (Path(__file__).parents[2] / "docs" / "table-queries.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def facts(make_facts):
    [lines] = re.findall(r"```csv\narg1,rel,arg2\n(.*?)```", PAGE, re.DOTALL)
    return make_facts({"orchard": lines.replace(",", "; ")})


@pytest.mark.parametrize(("query", "answers"), re.findall(r"(.*)\n=> (.*)", PAGE))
def test_example(facts, query, answers):
    result = facts.run(query)
    assert (", ".join(result.texts) or result.status) == answers


def test_the_limits_are_those_of_the_parser():
    limits = re.findall(r"\| ([\d,]+) \|", PAGE.partition("## Limits")[2])
    assert limits == [f"{limit:,}" for limit in (MAX_CHARACTERS, MAX_CLAUSES, MAX_DEPTH, MAX_OPERATIONS)]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    directory = tmp_path_factory.mktemp("shop")
    for name, content in re.findall(r"`(\w+\.csv)`:\n\n```csv\n(.*?)```", TABLE_PAGE, re.DOTALL):
        (directory / name).write_text(content, encoding="utf-8")
    kb = oqa.open(directory / "store.duckdb")
    kb.load(sorted(directory.glob("*.csv")))
    return kb


@pytest.mark.parametrize(("query", "answers"), re.findall(r"(.*)\n=> (.*)", TABLE_PAGE))
def test_table_example(shop, query, answers):
    assert " | ".join(shop.query(query).texts) == answers


def test_every_function_is_documented():
    assert [name for name in FUNCTION_NAMES if f"`{name}" not in TABLE_PAGE] == []
