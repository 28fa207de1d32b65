import csv
import io
import random

import pytest

from oqa.kbs.errors import OqaError

HEADERS = ["id", "name", "", "#", "%", "order_id", "item", "items", "type", "date", "first name", "last name", "^a.*$"]
CELLS = [
    ["1", "2", "3", "007", ""],
    ["Ann", "ann", "Bo", "Total", "N/A", "'; --", "(", "|", "a|b", "a, b"],
    ["1,5", "$2", "3 kg", "1e400", "-", "1|2", "5%"],
    ["2024-01-31", "31/01/2024", "2024-13-45", "May 2024", "0000-00-00", "none"],
    ["yes", "no", ""],
]


@pytest.mark.parametrize("seed", range(15))
def test_any_tables_give_whole_facts_or_a_message(desk, seed):
    rng = random.Random(seed)
    files = {}
    for name in ("items.csv", "orders.csv", "data.csv"):
        kinds = rng.choices(CELLS, k=rng.randint(1, 5))
        rows = [rng.choices(HEADERS, k=len(kinds)), *([*map(rng.choice, kinds)] for _ in range(rng.randint(1, 6)))]
        text = io.StringIO()
        csv.writer(text).writerows(rows)
        files[name] = text.getvalue()
    try:
        facts = desk.read(files, decimal=",", date_order="dmy")
    except OqaError as error:
        assert any(name in str(error) for name in files) and "\n" not in str(error)
        return
    assert all(all(fact) for fact in facts.select("arg1", "rel", "arg2", "arg1_id").rows())
    names = dict(facts.select("arg1_id", "arg1").rows())
    assert len(names) == facts.select("arg1_id", "arg1").n_unique()
    assert all(names[row] == name for row, name in facts.drop_nulls("arg2_id").select("arg2_id", "arg2").rows())
