"""The rows of a SQL statement as a table, CSV or JSON."""

import io
import shutil
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from itertools import chain
from typing import Any

from duckdb import DuckDBPyRelation

from oqa.cli.output import say, write_csv_rows
from oqa.display.tables import make_names_unique
from oqa.serialization import dump_json, serialize_value

TABLE_ROWS = 60
UNLIMITED = 1_000_000_000


def print_table(relation: DuckDBPyRelation, show_all: bool) -> None:
    if relation.columns == ["explain_key", "explain_value"]:
        say("\n".join(plan for _, plan in relation.fetchall()))
        return
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() and not show_all else UNLIMITED
    with redirect_stdout(io.StringIO()) as drawn:
        relation.show(max_rows=UNLIMITED if show_all else TABLE_ROWS, max_width=width)
    table = drawn.getvalue().rstrip()
    say(table)
    if "shown)" in table.rpartition("┘")[2]:
        say("  --all shows everything")


def print_csv(relation: DuckDBPyRelation) -> None:
    write_csv_rows(chain([relation.columns], _rows(relation)))


def print_json(relation: DuckDBPyRelation) -> None:
    names = make_names_unique(relation.columns)
    opening = "["
    for row in _rows(relation):
        sys.stdout.write(opening + dump_json(dict(zip(names, serialize_value(row), strict=True))))
        opening = ",\n "
    print("[]" if opening == "[" else "]")


def _rows(relation: DuckDBPyRelation) -> Iterator[list[Any]]:
    # Run before anything is printed, so that a failure leaves no half of a result.
    rows = relation.materialize()
    # Python would print a FLOAT 0.93 as 0.9300000071525574.
    narrow = [str(kind) == "FLOAT" for kind in rows.types]
    return (
        [float(f"{value:.7g}") if short and value else value for value, short in zip(row, narrow, strict=True)]
        for row in rows.iter_rows()
    )
