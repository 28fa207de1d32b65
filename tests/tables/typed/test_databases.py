import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import duckdb
import pytest

from oqa.kbs.errors import OqaError
from oqa.kbs.tables.data import DeclaredKey

SCHEMA = """
CREATE TABLE rooms (site TEXT, num INTEGER, label TEXT, rent DECIMAL(8, 2), opened DATE, spare TEXT,
                    PRIMARY KEY (site, num));
CREATE TABLE "odd ""desks" (id INTEGER PRIMARY KEY, site TEXT, room INTEGER,
                            FOREIGN KEY (site, room) REFERENCES rooms (site, num));
CREATE VIEW everything AS SELECT * FROM rooms;
INSERT INTO rooms VALUES ('N/A', 1, ' a; b ', 10.1, '2024-01-31', NULL), ('n/a', 2, '007', 3, NULL, NULL);
"""


def write_sqlite(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def write_duckdb(path, script):
    with duckdb.connect(path) as connection:
        connection.execute(script)


@pytest.mark.parametrize("write_database", [write_sqlite, write_duckdb])
def test_database_keeps_its_cells_types_and_keys(read_file, desk, tmp_path, write_database):
    write_database(tmp_path / "office.bin", SCHEMA)
    content = (tmp_path / "office.bin").read_bytes()
    tables = {table.data.name: table for table in read_file("office.bin")}
    rooms, desks = tables["rooms"], tables['odd "desks']
    assert rooms.rows == [
        ("N/A", 1, " a; b ", Decimal("10.1"), date(2024, 1, 31), None),
        ("n/a", 2, "007", 3, None, None),
    ]
    assert (rooms.data.primary_key, rooms.data.is_declared) == (("site", "num"), True)
    assert (desks.rows, [column.kind for column in desks.data.columns]) == ([], ["number", "text", "number"])
    assert desks.data.foreign_keys == (DeclaredKey(("site", "room"), "rooms", ("site", "num")),)
    assert desk.load({"office.bin": None}).files[0].kept == 2
    assert (tmp_path / "office.bin").read_bytes() == content


@pytest.mark.parametrize(
    ("declared_type", "literals", "values", "overrides"),
    [
        ("INTEGER", "1), ('nil'), (''", [1, None, None], [None, "nil", None]),
        ("", "9007199254740993), (0.5", [2.0**53, 0.5], ["9007199254740993", None]),
        ("DATE", "'2024-01-31'), ('2024-02-30'), ('2024-01-31'", [date(2024, 1, 31), None, date(2024, 1, 31)], None),
        ("DATETIME", "'2024-01-31 09:05'), ('2024-02-01'", [datetime(2024, 1, 31, 9, 5), datetime(2024, 2, 1)], None),
        ("DATETIME", "'2024-01-31 09:05:00+01:00'", [datetime(2024, 1, 31, 8, 5, tzinfo=UTC)], None),
        ("TIME", "'09:05'", [time(9, 5)], None),
        ("BOOLEAN", "1), (0", [True, False], None),
        ("BLOB", "x'ff00'", ["ff00"], None),
    ],
)
def test_sqlite_dynamic_typing_loses_nothing(read_file, tmp_path, declared_type, literals, values, overrides):
    write_sqlite(tmp_path / "a.db", f"CREATE TABLE t (v {declared_type}); INSERT INTO t VALUES ({literals})")
    [table] = read_file("a.db")
    assert table.get_values("v") == values
    assert overrides is None or table.get_overrides("v") == overrides


def test_sqlite_in_wal_mode_gets_no_side_files(read_file, tmp_path):
    write_sqlite(tmp_path / "a.db", "PRAGMA journal_mode = WAL; CREATE TABLE t (v INT); INSERT INTO t VALUES (1)")
    assert read_file("a.db")[0].rows == [(1,)]
    assert [path.name for path in tmp_path.iterdir()] == ["a.db"]


def test_duckdb_types_without_a_polars_equivalent(read_file, tmp_path):
    columns = """INTERVAL 90 MINUTE AS a, 12345678901234567890123::HUGEINT AS b, 'x'::ENUM('x') AS c, ['p', 'p'] AS d,
        '101'::BIT AS e, {'f': 1} AS g, [[1], [2]] AS h, '{"k": 1}'::JSON AS i, [7, 8]::INT[2] AS j"""
    write_duckdb(tmp_path / "a.db", f"CREATE TABLE t AS SELECT {columns}")
    expected = (timedelta(minutes=90), 12345678901234567890123, "x", ["p", "p"], "101", 1, [1, 2], '{"k": 1}', [7, 8])
    assert read_file("a.db")[0].rows == [expected]


def test_store_is_refused(read_file, desk):
    desk.load({"people.csv": "name,age\nAnn,3\n"})
    desk.store.close()
    with pytest.raises(OqaError, match="is an OQA store"):
        read_file("copy.db", desk.store.path.read_bytes())


@pytest.mark.parametrize("write_database", [write_sqlite, write_duckdb])
def test_truncated_database_gets_a_message(read_file, tmp_path, write_database):
    write_database(tmp_path / "a.db", SCHEMA)
    with pytest.raises(OqaError, match="cannot read"):
        read_file("b.db", (tmp_path / "a.db").read_bytes()[:5000])
