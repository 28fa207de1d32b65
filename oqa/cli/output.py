"""Data goes to standard output, everything else to standard error."""

import csv
import io
import os
import sys
from collections.abc import Iterable

from oqa.display.tables import format_csv_cell
from oqa.display.text import printable
from oqa.kbs.formulas import escape_formula
from oqa.serialization import dump_json

DONE, UNKNOWN, ERROR = 0, 1, 2


def say(report: object) -> None:
    for line in str(report).split("\n"):
        print(printable(line))


def warn(message: str) -> None:
    print(printable(message), file=sys.stderr)


def say_json(value: object) -> None:
    print(dump_json(value))


def write_csv_rows(rows: Iterable[Iterable[object]]) -> None:
    """Values have their JSON form. Only a terminal gets control characters as escape codes."""
    _use_utf8_unless_terminal()
    is_terminal = sys.stdout.isatty()
    writer = csv.writer(sys.stdout)
    for row in rows:
        cells = map(format_csv_cell, row)
        writer.writerow(map(printable, cells) if is_terminal else cells)


def write_tsv_rows(rows: Iterable[Iterable[str]]) -> None:
    _use_utf8_unless_terminal()
    for row in rows:
        print(*(escape_formula(printable(field)) for field in row), sep="\t")


def _use_utf8_unless_terminal() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
