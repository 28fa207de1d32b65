import random
from datetime import UTC, datetime, time, timedelta, timezone
from decimal import Decimal

import pyarrow as pa
import pytest

import oqa
from oqa.kbs.schema import Kind
from oqa.kbs.store import Store
from oqa.kbs.triples import TRIPLE_SCHEMA, FileFacts
from oqa.kbs.units import convert_value, find_header_unit, find_unit, find_unit_candidates
from oqa.kbs.values import (
    canonicalize_value,
    format_duration,
    format_time,
    format_timestamp,
    parse_duration,
    typed_value,
)
from oqa.kbs.writer import write_facts


@pytest.fixture
def load_facts(tmp_path):
    def load(*facts, layout="triples"):
        records = [dict(zip(("arg1", "rel", "arg2", "count", "unit"), fact, strict=False)) for fact in facts]
        store = Store(tmp_path / "values.duckdb")
        write_facts(store, [FileFacts("f", "f", [pa.RecordBatch.from_pylist(records, TRIPLE_SCHEMA)], layout)])
        return oqa.open(store.path)

    return load


def get_answers(kb, query):
    return sorted(answer.text for answer in kb.query(query).answers)


@pytest.mark.parametrize(
    ("text", "canonical"),
    [
        ("1895.50", "1895.5"),
        ("-0", "0"),
        ("1e+15", "1000000000000000"),
        ("0.00000000015000000", "1.5e-10"),
        ("12345678901234567890123456789012345", "12345678901234567890123456789012345"),
        ("2024-03-05 09:00", "2024-03-05T09:00:00"),
        ("2024-03-01T23:00:00-05:00", "2024-03-02T04:00:00Z"),
        ("2024-12-31T24:00:00Z", "2025-01-01"),
        ("-0044-03-15T23:30:00-01:00", "-0044-03-16T00:30:00Z"),
        ("09:05:00.250", "09:05:00.25"),
        ("PT90M", "PT1H30M"),
        ("-PT51H0.50S", "-P2DT3H0.5S"),
    ],
)
def test_canonical_spelling_keeps_the_value(text, canonical):
    assert canonicalize_value(text, typed_value(text)[0]) == canonical
    assert typed_value(text) == typed_value(canonical)


@pytest.mark.parametrize("text", ["007", "1e5", "9e+999", "25:00:00", "3:16", "P", "PT", "P17", "P1DT"])
def test_other_text_is_not_a_value(text):
    assert typed_value(text) is None


def test_formatted_values_parse_in_their_own_order():
    generator = random.Random(1)
    instants = []
    for _ in range(300):
        seconds = Decimal(generator.randrange(-(10**10), 10**10)).scaleb(-generator.randrange(7))
        assert parse_duration(format_duration(seconds)) == seconds
        zone = timezone(timedelta(minutes=30 * generator.randrange(-24, 25)))
        elapsed = timedelta(milliseconds=10 * generator.randrange(10**8))
        instants.append((datetime(2023, 12, 25, tzinfo=UTC) + elapsed).astimezone(zone))
    assert sorted(instants) == sorted(instants, key=lambda instant: typed_value(format_timestamp(instant)))
    assert typed_value(format_time(time(9, 5, 0, 250_000))) == (Kind.TIME, 32700.25)


@pytest.mark.parametrize(
    ("value", "source", "target", "expected"),
    [
        ("1", "KM", "metres", "1000"),
        ("500", "feet", "m", "152.4"),
        ("2", "MW", "mW", "2e9"),
        ("1", "m", "ft", "3.28083989501312"),
        ("212", "°F", "°C", "100"),
        ("5", "euros", "€", "5"),
    ],
)
def test_units_convert(value, source, target, expected):
    assert convert_value(Decimal(value), find_unit(source), find_unit(target)) == Decimal(expected)


def test_ambiguous_and_incompatible_units():
    assert find_unit("mw") is find_unit("M") is None
    assert [unit.symbol for unit in find_unit_candidates("pounds")] == ["lb", "GBP"]
    with pytest.raises(ValueError, match="cannot convert EUR"):
        convert_value(Decimal(1), find_unit("€"), find_unit("$"))


@pytest.mark.parametrize(
    ("header", "symbol"),
    [
        ("Length (m)", "m"),
        ("weightKg", "kg"),
        ("height in metres", "m"),
        ("price_eur", "EUR"),
        ("speed km/h", "km/h"),
        ("Sq Ft", "sq ft"),
        ("rent per sq ft", None),
        ("check in", None),
        ("W", None),
        ("birth year", None),
        ("price per kg", None),
    ],
)
def test_header_unit(header, symbol):
    assert getattr(find_header_unit(header), "symbol", None) == symbol


def test_times_durations_and_instants_compare_by_value(load_facts):
    kb = load_facts(
        *[("A", "start", "09:05:00"), ("A", "lap", "PT1H30M"), ("A", "seen", "2024-03-01T23:00:00-05:00")],
        *[("B", "start", "10:00:00.5"), ("B", "lap", "PT50M0.25S"), ("B", "seen", "2024-03-02T01:00:00.5Z")],
    )
    assert get_answers(kb, "?x : (?x, start, ?v) ?v > 10:00:00") == ["B"]
    assert get_answers(kb, "?x : (?x, lap, PT90M)") == ["A"]
    assert get_answers(kb, "?x : (?x, lap, ?v) ?v > 10") == []
    assert get_answers(kb, "?x : (?x, seen, ?v) min ?v") == ["B"]
    assert get_answers(kb, "?x : (?x, seen, ?v) ?v > 2024-03-02T01:00:00Z") == ["A", "B"]
    assert get_answers(kb, "?t : ?t = sum(?v : (?x, lap, ?v))") == ["PT2H20M0.25S"]


def test_long_integers_stay_distinct_and_exact(load_facts):
    kb = load_facts(("A", "id", "9007199254740993"), ("B", "id", "9007199254740992"), ("C", "id", "5"))
    assert get_answers(kb, "?v : (?x, id, ?v)") == ["5", "9007199254740992", "9007199254740993"]
    assert get_answers(kb, "?x : (?x, id, 9007199254740993)") == ["A"]
    assert get_answers(kb, "?x : (?x, id, ?v) ?v = 9007199254740992") == ["B"]
    assert get_answers(kb, "?x : (?x, id, ?v) ?v > 1000000000000000") == ["A", "B"]


def test_sum_keeps_the_sixteenth_digit(load_facts):
    kb = load_facts(("A", "debt", "1234567890123456"), ("B", "debt", "1"))
    assert get_answers(kb, "?t : ?t = sum(?v : (?x, debt, ?v))") == ["1234567890123457"]


@pytest.mark.parametrize(("layout", "total", "average"), [("table", "24", "8"), ("triples", "14", "7")])
def test_only_tables_weight_totals_by_count(load_facts, layout, total, average):
    kb = load_facts(("A", "score", "10", 2), ("A", "score", "4"), layout=layout)
    assert get_answers(kb, "?t : ?t = sum(?v : (A, score, ?v))") == [total]
    assert get_answers(kb, "?t : ?t = avg(?v : (?x, score, ?v))") == [average]


def test_each_unit_of_a_relation_is_stored(load_facts, tmp_path):
    load_facts(("A", "size", "1", None, "m"), ("B", "size", "2", None, "kg"), ("C", "size", "3", None, "m"))
    with Store(tmp_path / "values.duckdb").read() as cursor:
        assert cursor.execute("SELECT unit, facts FROM oqa.relations ORDER BY 1").fetchall() == [("kg", 1), ("m", 2)]
