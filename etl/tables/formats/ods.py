"""OpenDocument spreadsheets, whose cells state their type, currency and span."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import groupby
from operator import itemgetter
from typing import IO
from xml.etree.ElementTree import Element, iterparse

from oqa.etl.report import FileReport
from oqa.etl.tables.formats.cell_formats import format_cell
from oqa.etl.tables.formats.worksheet import SparseRow, collect_sheet
from oqa.etl.tables.layout.sheet import Sheet
from oqa.etl.tables.limits import MAX_COLUMN_COUNT
from oqa.etl.tables.raw import mark_number
from oqa.kbs.errors import OqaError
from oqa.kbs.values import format_decimal, parse_duration

_OFFICE, _STYLE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "style", "table", "text")
)
_MAX_LINE = 1 << 20


def read_ods_sheets(content: IO[bytes], report: FileReport, row_limit: int | None) -> Iterator[Sheet]:
    """`content` is the archive's content.xml."""
    for name, elements in groupby(_iterate_row_elements(content, report), itemgetter(0)):
        yield collect_sheet(Sheet(name), _read_rows(map(itemgetter(1), elements), report), (), report, row_limit)


def _iterate_row_elements(content: IO[bytes], report: FileReport) -> Iterator[tuple[str, Element]]:
    hidden_styles: set[str | None] = set()
    name = None
    for event, element in iterparse(content, ("start", "end")):
        if event == "start" and element.tag == f"{_TABLE}table":
            name = element.get(f"{_TABLE}name", "")
            if element.get(f"{_TABLE}style-name") in hidden_styles:
                report.note(f"the hidden sheet {name!r} was left out")
                name = None
        elif event == "end" and element.tag == f"{_STYLE}style":
            if any(child.get(f"{_TABLE}display") == "false" for child in element):
                hidden_styles.add(element.get(f"{_STYLE}name"))
        elif event == "end" and element.tag == f"{_TABLE}table-row":
            if name is not None:
                yield name, element
            element.clear()


def _read_rows(elements: Iterator[Element], report: FileReport) -> Iterator[SparseRow]:
    line = 1
    # By column index: the value of a merged range, and the line after it.
    spans: dict[int, tuple[str, int]] = {}
    for row in elements:
        cells: dict[int, str] = {}
        index = 0
        for cell in row:
            stop = index + int(cell.get(f"{_TABLE}number-columns-repeated", 1))
            if cell.tag == f"{_TABLE}table-cell" and (value := _read_cell(cell, line, report)):
                span_stop = max(stop, index + int(cell.get(f"{_TABLE}number-columns-spanned", 1)))
                indexes = range(index, span_stop)[: MAX_COLUMN_COUNT + 1]
                cells |= dict.fromkeys(indexes, value)
                if (height := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                    spans |= dict.fromkeys(indexes, (value, line + height))
            index = stop
        next_line = line + int(row.get(f"{_TABLE}number-rows-repeated", 1))
        for repeated_line in range(line, min(next_line, _MAX_LINE + 1)) if cells else ():
            yield repeated_line, {i: value for i, (value, end) in spans.items() if repeated_line < end} | cells
        line = next_line


def _read_cell(cell: Element, line: int, report: FileReport) -> str | None:
    value_type, number = cell.get(f"{_OFFICE}value-type"), cell.get(f"{_OFFICE}value")
    text = "\n".join(map(_read_text, cell.iterfind(f"{_TEXT}p")))
    if number is not None and value_type == "percentage":
        return mark_number(format_decimal(Decimal(number).scaleb(2)), "%")
    if number is not None and value_type in ("float", "currency"):
        is_code = re.fullmatch("0[0-9]+", text)
        return text if is_code else mark_number(format_decimal(Decimal(number)), cell.get(f"{_OFFICE}currency", ""))
    if (duration := cell.get(f"{_OFFICE}time-value")) and (seconds := parse_duration(duration)) is not None:
        return format_cell(float(seconds / 86_400), "h:mm")
    if value_type is None and not text and cell.get(f"{_TABLE}formula"):
        raise OqaError(
            f"{report.path}:{line}: a formula has no saved result; open the file in a spreadsheet program and save it"
        )
    return cell.get(f"{_OFFICE}date-value") or cell.get(f"{_OFFICE}boolean-value") or text


def _read_text(element: Element) -> str:
    if element.tag in (f"{_TEXT}s", f"{_TEXT}tab", f"{_TEXT}line-break"):
        return " "
    return (element.text or "") + "".join(_read_text(child) + (child.tail or "") for child in element)
