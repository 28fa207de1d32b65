import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import duckdb
import polars as pl
import pytest

from oqa.kbs.tables.data import DeclaredKey

UUID = "123e4567-e89b-12d3-a456-426614174000"
STAFF = [{"name": "Ann", "pay": 10}, {"name": "Bo", "pay": 20}]


def test_json_number_ignores_the_decimal_comma_of_other_cells(read_file):
    content = '[{"weight": 1.125, "price": "1,50 €"}, {"weight": 12345678901234567890, "price": 2.125}]'
    [table] = read_file("items.json", content)
    assert table.rows == [(Decimal("1.125"), Decimal("1.5")), (12345678901234567890, Decimal("2.125"))]


@pytest.mark.parametrize(
    "document",
    [
        {"Ann": {"pay": 10}, "Bo": {"pay": 20}},
        {"staff": {"Ann": {"pay": 10}, "Bo": {"pay": 20}}},
        {"response": {"staff": STAFF}},
        {"name": ["Ann", "Bo"], "pay": [10, 20]},
        {"name": {"0": "Ann", "1": "Bo"}, "pay": {"0": 10, "1": 20}},
        [["name", "pay"], ["Ann", 10], ["Bo", 20]],
        {"columns": ["name", "pay"], "data": [["Ann", 10], ["Bo", 20]]},
    ],
)
def test_json_shapes_give_the_same_rows(read_file, document):
    [table] = read_file("staff.json", json.dumps(document))
    assert table.rows == [("Ann", 10), ("Bo", 20)]


def test_parent_fields_are_kept(read_file):
    company, staff = read_file("company.json", json.dumps({"name": "Acme", "founded": 1999, "staff": STAFF}))
    assert (company.rows, staff.rows) == ([("Acme", 1999)], [("Ann", 10, "Acme"), ("Bo", 20, "Acme")])
    assert staff.data.foreign_keys == (DeclaredKey(("company",), "company", ("name",)),)


def test_envelope_is_not_a_record(read_file):
    staff, metadata = read_file("staff.json", json.dumps({"count": 2, "results": STAFF}))
    assert (staff.data.name, len(staff.rows), metadata.data.name, metadata.rows) == (None, 2, "metadata", [(2,)])


@pytest.mark.parametrize("name", ["orders.jsonl", "orders.parquet"])
def test_child_rows_keep_their_parent_across_batches(read_file, tmp_path, small_batches, name):
    orders = [{"town": "Ely", "items": [{"size": index, "tags": [1, 1]}] * (index % 3)} for index in range(200)]
    frame = pl.DataFrame(orders, infer_schema_length=None)
    (frame.write_parquet if name.endswith("parquet") else frame.write_ndjson)(tmp_path / name)
    parents, items = read_file(name)
    assert parents.get_values("order_id") == list(range(1, 201))
    assert items.rows == [(index, [1, 1], index + 1) for index in range(200) for _ in range(index % 3)]


def test_parquet_types_load_or_are_reported(read_file, tmp_path):
    duckdb.connect().execute(f"""COPY (SELECT '{UUID}'::UUID AS id, '\\xFF\\x00'::BLOB AS hash,
        repeat('\\xFF', 99)::BLOB AS photo, INTERVAL '1 day 1.5 seconds' AS wait, 0.1::FLOAT AS share, '1.10' AS tag,
        TIMESTAMPTZ '2024-03-05 09:00:00+01' AS seen, MAP {{'red': 1, 'blue': 2}} AS stock
        ) TO '{tmp_path}/items.parquet'""")
    items, stock = read_file("items.parquet")
    assert items.rows == [(UUID, "ff00", timedelta(1, 1.5), 0.1, "1.10", datetime(2024, 3, 5, 8, tzinfo=UTC))]
    assert stock.rows == [("red", 1, UUID), ("blue", 2, UUID)]
    assert items.report.notes == ["the binary column 'photo' was left out"]
