"""CSV with quoting, too large to read whole."""

import re
from collections.abc import Iterator

import polars as pl
import pyarrow as pa
from pyarrow import csv

from oqa.etl.readers.columns import Columns
from oqa.etl.reading import Reading
from oqa.kbs.errors import OqaError
from oqa.kbs.formulas import FORMULA_START

BLOCK_BYTES = 1 << 22

_QUOTED_CELL = re.compile(r'"(?<![^\t\n]")((?:[^"]|"")*)"(?=\t|\r?$)', re.MULTILINE)


def is_quoted(tab_separated: str) -> bool:
    """Spreadsheets quote only whole cells, and for a reason; elsewhere `"Heroes"` keeps its quotes."""
    cells = _QUOTED_CELL.findall(tab_separated)
    lines = _QUOTED_CELL.sub("\0", tab_separated).split("\n")
    if not cells or any('"' in line for line in lines[:-1]):
        return False
    return lines[0].count("\0") > 1 or all(re.search('[",\t\n]', cell) for cell in cells)


def quoted_rows(reading: Reading, columns: Columns, separator: str) -> Iterator[pl.DataFrame]:
    """As `Reading.rows`."""
    cells = pl.exclude("line")
    text = cells.str.replace(f"^'({FORMULA_START})", "${1}") if columns.is_export else cells.str.strip_chars()
    swallowed_row = pl.any_horizontal(cells.str.contains(f"\n[^\n]*[{separator}][^\n]*[{separator}]"))
    for rows in _numbered_rows(reading, columns.width, separator):
        rows = rows.with_columns(text.replace("", None))
        rows = rows.filter(pl.any_horizontal(cells.is_not_null()), pl.col("line") > int(columns.has_header))
        if not columns.is_export and len(unclosed := rows.filter(swallowed_row)):
            raise OqaError(f"{reading.report.path}:{unclosed['line'][0]}: a quote is not closed; close or double it")
        reading.report.read += len(rows)
        yield rows


def _numbered_rows(reading: Reading, width: int, separator: str) -> Iterator[pl.DataFrame]:
    """Arrow numbers rows, and only the uneven ones; lines also count the breaks inside cells."""
    report = reading.report
    uneven: list[int] = []

    def set_aside(row: csv.InvalidRow) -> str:
        if row.text.count("\n") and row.text.count('"') % 2:
            return "error"
        uneven.append(row.number)
        return "skip"

    def skip(line: int) -> None:
        report.read += 1
        report.skip(line, f"not {width} fields")

    names = [str(index) for index in range(width)]
    last_row = breaks_before = 0
    try:
        with reading.open() as stream:
            for batch in csv.open_csv(
                stream,
                csv.ReadOptions(use_threads=False, block_size=BLOCK_BYTES, column_names=names, encoding="utf-8-sig"),
                csv.ParseOptions(
                    delimiter=separator,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=set_aside,
                ),
                csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
            ):
                if not len(rows := pl.DataFrame(batch)):
                    continue
                numbers = pl.int_range(last_row + 1, last_row + len(rows) + len(uneven) + 1, eager=True)
                numbers = numbers.filter(~numbers.is_in(uneven)).head(len(rows))
                last_row = numbers[-1]
                breaks = rows.select(pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))).to_series()
                breaks_so_far = breaks.cum_sum() - breaks + breaks_before
                passed = [number for number in uneven if number < last_row]
                del uneven[: len(passed)]
                for number in passed:
                    skip(number + breaks_so_far[numbers.search_sorted(number)])
                breaks_before += int(breaks.sum())
                yield rows.with_columns(line=numbers + breaks_so_far)
    except UnicodeError as error:
        raise OqaError(f"{report.path} is not UTF-8 text; save it as UTF-8, or pass --encoding") from error
    except pa.ArrowInvalid as error:
        raise OqaError(f"{report.path} has a quote that is not closed, after row {last_row}; close it") from error
    for number in uneven:
        skip(number + breaks_before)
