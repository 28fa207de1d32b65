"""A generated order export in OQA and in DuckDB itself."""

import sys
from pathlib import Path
from statistics import median

import duckdb

from speed.harness import OQA, Side, command_seconds, compare, disk_bytes, in_turn, isolated, middles, seconds
from speed.inputs import Bench

ROW_COUNT = 1_000_000
GROUPED_QUERY = "?o.country, sum(?o.total): ?o in orders"
GROUPED_SQL = "SELECT country, sum(total) FROM orders GROUP BY country"
QUESTIONS = ("total by country", "How many orders were returned in 2023?", "top 5 products by quantity")


def generate_orders(bench: Bench, row_count: int) -> Path:
    path = bench.scratch / f"{row_count}-rows" / "orders.csv"
    if not path.exists():
        path.parent.mkdir()
        command_seconds(sys.executable, bench.data.parent / "cases" / "generate_orders.py", row_count, path)
    return path


def time_load(csv_path: Path) -> float:
    csv_path.with_suffix(".oqa").unlink(missing_ok=True)
    return command_seconds(OQA, "load", csv_path, "--db", csv_path.with_suffix(".oqa"))


def time_duckdb_load(csv_path: Path) -> float:
    def load_table() -> None:
        with duckdb.connect(csv_path.with_suffix(".db")) as connection:
            connection.execute("CREATE TABLE orders AS FROM read_csv(?)", [str(csv_path)])

    csv_path.with_suffix(".db").unlink(missing_ok=True)
    return seconds(load_table)


def time_query(csv_path: Path) -> float:
    import oqa

    kb = oqa.open(csv_path.with_suffix(".oqa"))
    return 1000 * median(seconds(kb.query, GROUPED_QUERY) for _ in range(31))


def time_duckdb_query(csv_path: Path) -> float:
    with duckdb.connect(csv_path.with_suffix(".db"), read_only=True) as connection:
        return 1000 * median(seconds(lambda: connection.execute(GROUPED_SQL).fetchall()) for _ in range(31))


def time_questions(csv_path: Path) -> float:
    import oqa

    kb = oqa.open(csv_path.with_suffix(".oqa"))
    return 1000 * median(seconds(kb.ask, question) for question in QUESTIONS * 5)


def compare_table(bench: Bench) -> None:
    path, small_path = generate_orders(bench, ROW_COUNT), generate_orders(bench, 1000)
    loads = in_turn(3, {"oqa load": (time_load, path), "CREATE TABLE AS": (time_duckdb_load, path)})
    compare(f"Load a table of {ROW_COUNT:,} rows", "s", *middles(loads), within=4)
    sizes = (Side(name, disk_bytes(path.with_suffix(end)) / 1e6) for name, end in (("OQA", ".oqa"), ("DuckDB", ".db")))
    compare("Store size", "MB", *sizes, within=3)
    queries = in_turn(3, {"kb.query": (time_query, path), "SQL": (time_duckdb_query, path)})
    compare("Grouped total, warm", "ms", *middles(queries), within=2)
    time_load(small_path)
    sides = {f"{ROW_COUNT:,} rows": path, "1,000 rows": small_path}
    compare(
        "Warm question", "ms", *(isolated(time_questions, each).side(name) for name, each in sides.items()), within=3
    )


def compare_table_growth(bench: Bench) -> None:
    row_counts = (10 * ROW_COUNT, ROW_COUNT)
    sides = [isolated(time_load, generate_orders(bench, count)).side(f"{count:,} rows") for count in row_counts]
    compare("Load ten times the rows", "s", *sides, within=12)
