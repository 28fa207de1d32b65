"""Office Open XML workbooks, with their number formats, merged ranges and formulas."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from functools import cache, cached_property
from typing import IO, Any

import openpyxl
from openpyxl.styles.numbers import BUILTIN_FORMATS, BUILTIN_FORMATS_MAX_SIZE
from openpyxl.utils import get_column_letter, range_boundaries

# The public read-only API pads each row to the sheet's width, and gives a formula or its cached value but not both.
from openpyxl.worksheet._reader import FORMULA_TAG, VALUE_TAG, WorkSheetParser

from oqa.etl.report import FileReport
from oqa.etl.tables.formats.cell_formats import format_cell
from oqa.etl.tables.formats.worksheet import MergedRange, SparseRow, collect_sheet
from oqa.etl.tables.layout.sheet import Sheet
from oqa.kbs.errors import OqaError

_MERGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+[0-9]+:[A-Z]+[0-9]+)""")
# A formula whose cached value is neither empty nor the placeholder 0 that file generators write.
_COMPUTED_FORMULA = re.compile(rb"(?:</(?:\w+:)?f>|<(?:\w+:)?f [^<>]*/>)\s*<(?:\w+:)?v>(?!0?<)")
_AGGREGATE = re.compile(r"(?i)(?:SUM\(|AVERAGE\(|SUBTOTAL\(\d+, ?)\$?([A-Z]+)\$?(\d+):\$?\1\$?(\d+)\)")
_SCAN_BYTES = 1 << 22


class _CellParser(WorkSheetParser):  # type: ignore[misc]
    def parse_cell(self, element: Any) -> dict[str, Any]:
        cell: dict[str, Any] = super().parse_cell(element)
        if (formula := element.find(FORMULA_TAG)) is not None:
            cell["formula"] = formula.text or ""
            # Excel caches an empty string as an empty value of type `str`.
            cell["is_empty_text"] = element.get("t") == "str" and element.find(VALUE_TAG) is not None
        return cell


class _Evaluator:
    """Computes the formulas that the file has no result for."""

    def __init__(self, content: bytes, report: FileReport) -> None:
        self._content, self._report = content, report

    @cached_property
    def _workbook(self) -> Any:
        import formualizer

        workbook = formualizer.Workbook.from_bytes(self._content)
        workbook.set_temporal_egress("serial")
        workbook.evaluate_all()
        self._report.note("formulas without a saved result were computed")
        return workbook

    def evaluate_cell(self, sheet_name: str, line: int, column: int) -> object:
        try:
            value = self._workbook.get_value(sheet_name, line, column)
            if not isinstance(value, dict):
                return value
            # A spreadsheet would show these errors too, and they mean that the cell has no value.
            if (cause := value.get("kind")) in ("Div", "Na", "Num", "Value"):
                return None
        except Exception as error:
            cause = " ".join(str(error).split())
        raise OqaError(
            f"{self._report.path}: the formula in {sheet_name}!{get_column_letter(column)}{line} has no saved result "
            f"and cannot be computed ({cause} error); open the workbook in a spreadsheet program and save it"
        )


def read_xlsx_sheets(content: bytes, report: FileReport, row_limit: int | None) -> Iterator[Sheet]:
    evaluator = _Evaluator(content, report)
    with (
        warnings.catch_warnings(action="ignore"),
        closing(openpyxl.load_workbook(io.BytesIO(content), read_only=True, keep_links=False)) as workbook,
    ):
        for worksheet in workbook.worksheets:
            if worksheet.sheet_state != "visible":
                report.note(f"the hidden sheet {worksheet.title!r} was left out")
                continue
            with worksheet._get_source() as source:
                merges, is_computed = _scan_sheet(source)
            sheet = Sheet(worksheet.title)
            with worksheet._get_source() as source:
                rows = _read_rows(workbook, worksheet, source, sheet, None if row_limit else evaluator, is_computed)
                collect_sheet(sheet, rows, merges, report, row_limit)
            yield sheet


def _scan_sheet(source: IO[bytes]) -> tuple[list[MergedRange], bool]:
    """Return the merged ranges, which follow the cells in the file, and whether any formula has been computed."""
    references: set[bytes] = set()
    is_computed, overlap = False, b""
    while block := source.read(_SCAN_BYTES):
        block = overlap + block
        references.update(_MERGE.findall(block))
        is_computed = is_computed or bool(re.search(b"[<:]f[ >]", block) and _COMPUTED_FORMULA.search(block[:-2]))
        overlap = block[-200:]
    bounds = (range_boundaries(reference.decode()) for reference in sorted(references))
    merges = [MergedRange(range(top, bottom + 1), range(left - 1, right)) for left, top, right, bottom in bounds]
    return merges, is_computed


def _read_rows(
    workbook: Any, worksheet: Any, source: IO[bytes], sheet: Sheet, evaluator: _Evaluator | None, is_computed: bool
) -> Iterator[SparseRow]:
    @cache
    def get_number_format(style_id: int) -> str:
        format_id = workbook._cell_styles[style_id].numFmtId if style_id < len(workbook._cell_styles) else 0
        if format_id >= BUILTIN_FORMATS_MAX_SIZE:
            return str(workbook._number_formats[format_id - BUILTIN_FORMATS_MAX_SIZE])
        # Ids 27 to 36 and 50 to 58 are East Asian date formats, which the library does not list.
        return str(BUILTIN_FORMATS.get(format_id, "yyyy-mm-dd" if 27 <= format_id <= 58 else "General"))

    for line, parsed in _CellParser(source, worksheet._shared_strings, data_only=True).parse():
        cells = {}
        for cell in parsed:
            value = cell["value"]
            if "formula" in cell:
                is_missing = value in (None, 0) if not is_computed else value is None and not cell["is_empty_text"]
                if is_missing and evaluator:
                    value = evaluator.evaluate_cell(worksheet.title, line, cell["column"])
                if _is_column_aggregate(cell["formula"], line, cell["column"]):
                    sheet.aggregate_lines.append(line)
            if (text := format_cell(value, get_number_format(cell["style_id"] or 0), workbook.epoch)) is not None:
                cells[cell["column"] - 1] = text
        yield line, cells


def _is_column_aggregate(formula: str, line: int, column: int) -> bool:
    """Whether `formula` totals several cells above it in its own column."""
    match = _AGGREGATE.fullmatch(formula)
    return bool(match and match[1] == get_column_letter(column) and int(match[2]) < int(match[3]) < line)
