"""The visible sheets of a workbook in any format, which its content identifies."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any

import xlrd
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from oqa.etl.files import open_bytes
from oqa.etl.report import FileReport
from oqa.etl.tables.formats.cell_formats import format_cell
from oqa.etl.tables.formats.ods import read_ods_sheets
from oqa.etl.tables.formats.worksheet import MergedRange, SparseRow, collect_sheet, is_notes_sheet
from oqa.etl.tables.formats.xlsx import read_xlsx_sheets
from oqa.etl.tables.layout.sheet import Sheet
from oqa.etl.tables.limits import MAX_SHARED_STRING_BYTES
from oqa.kbs.errors import OqaError


def read_workbook_sheets(report: FileReport, row_limit: int | None = None) -> list[Sheet]:
    with open_bytes(report.path) as stream:
        content = stream.read()
    try:
        sheets = list(_read_sheets(content, report, row_limit))
    except OqaError:
        raise
    # The libraries raise whatever exception a damaged file happens to cause.
    except Exception as error:
        raise OqaError(
            f"{report.path} is damaged, locked by a password or not a workbook; save it again as .xlsx"
        ) from error
    return [sheet for sheet in sheets if sheet.row_count and not (len(sheets) > 1 and is_notes_sheet(sheet))]


def _read_sheets(content: bytes, report: FileReport, row_limit: int | None) -> Iterator[Sheet]:
    if not content.startswith(b"PK"):
        yield from _read_xls_sheets(content, report, row_limit)
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if any("sharedStrings" in m.filename and m.file_size > MAX_SHARED_STRING_BYTES for m in archive.infolist()):
            raise OqaError(f"{report.path} has over {MAX_SHARED_STRING_BYTES >> 20} MB of text; save it as CSV")
        if "content.xml" in archive.namelist():
            yield from read_ods_sheets(archive.open("content.xml"), report, row_limit)
        elif "xl/workbook.bin" in archive.namelist():
            yield from _read_xlsb_sheets(content, report, row_limit)
        else:
            yield from read_xlsx_sheets(content, report, row_limit)


def _read_xls_sheets(content: bytes, report: FileReport, row_limit: int | None) -> Iterator[Sheet]:
    book = xlrd.open_workbook(file_contents=content, formatting_info=True, ragged_rows=True, logfile=io.StringIO())
    epoch = MAC_EPOCH if book.datemode else WINDOWS_EPOCH

    def read_cell(cell: Any) -> str | None:
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return None
        number_format = book.format_map.get(book.xf_list[cell.xf_index].format_key)
        value = bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value
        default = "yyyy-mm-dd" if cell.ctype == xlrd.XL_CELL_DATE else "General"
        return format_cell(value, (number_format and number_format.format_str) or default, epoch)

    for worksheet in book.sheets():
        if worksheet.visibility:
            report.note(f"the hidden sheet {worksheet.name!r} was left out")
            continue
        rows = (_build_sparse_row(line, map(read_cell, row)) for line, row in enumerate(worksheet.get_rows(), 1))
        merges = [
            MergedRange(range(top + 1, bottom + 1), range(left, right))
            for top, bottom, left, right in worksheet.merged_cells
        ]
        yield collect_sheet(Sheet(worksheet.name), rows, merges, report, row_limit)


def _read_xlsb_sheets(content: bytes, report: FileReport, row_limit: int | None) -> Iterator[Sheet]:
    report.note("percentage, currency and merged cells are not recognised in .xlsb; save it as .xlsx if it has any")
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    for metadata in workbook.sheets_metadata:
        if metadata.typ == SheetTypeEnum.WorkSheet and metadata.visible == SheetVisibleEnum.Visible:
            values = workbook.get_sheet_by_name(metadata.name).to_python(skip_empty_area=False, nrows=row_limit)
            rows = (_build_sparse_row(line, map(format_cell, row)) for line, row in enumerate(values, 1))
            yield collect_sheet(Sheet(metadata.name), rows, (), report, row_limit)


def _build_sparse_row(line: int, cells: Iterator[str | None]) -> SparseRow:
    return line, {index: cell for index, cell in enumerate(cells) if cell}
