"""CSV and its variants. Well-formed blocks go through polars' parser, and the others through the csv module."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import polars as pl

from oqa.etl.files import open_text
from oqa.etl.tables.layout.sheet import TOP_ROW_COUNT, Sheet
from oqa.etl.tables.limits import check_column_count
from oqa.etl.tables.raw import NUMBER_MARK, RowWriter
from oqa.kbs.errors import OqaError
from oqa.kbs.tables.data import LINE_COLUMN

BLOCK_CHARACTERS = 1 << 22

_SEPARATORS = "\t,;|"
_MAX_CELL_LINES = 1_000


def read_delimited_sheet(path: Path, encoding: str, row_limit: int | None = None) -> Sheet:
    with open_text(path, encoding) as text:
        top = list(islice(text, TOP_ROW_COUNT))
        if top and "\0" in top[0]:
            raise OqaError(f"{path} is not {encoding} text; save it as CSV in UTF-8, or pass --encoding")
        separator = _detect_separator(top)
        sheet = Sheet(decimal="." if separator == "," else None)
        sheet.field_counts = _count_fields(top, separator)
        check_column_count(path, max(sheet.field_counts.values()))
        block = "".join(top) + ("".join(islice(text, row_limit)) if row_limit else _read_block(text))
        first_line = 1
        while block:
            block = _complete_quoted_cell(block, text).replace(NUMBER_MARK, "")
            width = max(sheet.column_count, *sheet.field_counts.values(), 1)
            if batch := _parse_regular_block(block, separator, width, first_line):
                sheet.append(batch[0])
                first_line += batch[1]
            else:
                first_line += _parse_irregular_block(path, block, text, separator, first_line, sheet)
            check_column_count(path, sheet.column_count)
            block = "" if row_limit else _read_block(text)
    return sheet


def _read_block(text: TextIO) -> str:
    return text.read(BLOCK_CHARACTERS) + text.readline()


def _complete_quoted_cell(block: str, text: TextIO) -> str:
    lines = [block]
    quote_count = block.count('"')
    while quote_count % 2 and len(lines) < _MAX_CELL_LINES and (line := text.readline()):
        lines.append(line)
        quote_count += line.count('"')
    return "".join(lines)


def _count_fields(top: list[str], separator: str) -> dict[int, int]:
    """By the line on which each row starts. An overlong line is counted only in part."""
    reader = csv.reader((line[:100_000] for line in top), delimiter=separator, skipinitialspace=True)
    counts, line = {}, 1
    try:
        for row in reader:
            counts[line], line = len(row), reader.line_num + 1
    except csv.Error:
        pass
    return counts or {1: 1}


def _detect_separator(top: list[str]) -> str:
    def measure_regularity(separator: str) -> tuple[int, int]:
        widths = Counter(width for width in _count_fields(top, separator).values() if width > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    if top and (declared := re.fullmatch(r"sep=([\t,;|])\s*", top[0])):
        return declared[1]
    best = max(_SEPARATORS, key=measure_regularity)
    return best if measure_regularity(best)[0] else ","


def _parse_regular_block(block: str, separator: str, width: int, first_line: int) -> tuple[pl.DataFrame, int] | None:
    """Return the rows and the line count, or None if a quote is misplaced or a row has over `width` fields."""
    has_quotes = '"' in block
    if has_quotes:
        cell = f'(?:"(?:[^"]|"")*"|[^"\n{separator}]*)'
        if not pl.Series([block]).str.contains(f"^{cell}(?:[\n{separator}]{cell})*$").item():
            return None
    # A header of our own fixes the width, whatever the block's first line holds.
    content = f"{separator.join(map(str, range(width)))}\n{block}".encode()
    try:
        cells = pl.read_csv(
            content,
            separator=separator,
            quote_char='"' if has_quotes else None,
            infer_schema=False,
            null_values="" if has_quotes else None,
        )
    except pl.exceptions.PolarsError:
        return None
    line_count = block.count("\n") + (not block.endswith("\n"))
    lines = pl.int_range(first_line, first_line + cells.height, dtype=pl.Int64, eager=True)
    if cells.height != line_count:
        breaks = cells.select(pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))).to_series()
        lines += breaks.cum_sum() - breaks
    return cells.insert_column(0, lines.alias(LINE_COLUMN)), line_count


def _parse_irregular_block(path: Path, block: str, text: TextIO, separator: str, first_line: int, sheet: Sheet) -> int:
    """Return the line count. A quoted cell may continue from `block` into `text`."""
    lines = io.StringIO(block).readlines()
    rows: list[tuple[int, list[str]]] = []
    # Tab-separated files often have no quoting: there a misplaced quote is an ordinary character.
    source: Iterator[str] = iter(lines) if separator == "\t" else chain(lines, text)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
    line_count = 0
    try:
        while line_count < len(lines):
            rows.append((line_count, next(reader)))
            line_count = reader.line_num
    except csv.Error as error:
        if separator != "\t":
            raise OqaError(
                f"{path}:{first_line + line_count}: a quote is not closed where its cell ends ({error}); "
                "close it, or double it"
            ) from error
        rows, line_count = list(enumerate(line.removesuffix("\n").split("\t") for line in lines)), len(lines)
    writer = RowWriter(sheet)
    for offset, row in rows:
        check_column_count(path, len(row))
        writer.add_row(first_line + offset, [cell or None for cell in row])
    writer.flush_rows()
    return line_count
