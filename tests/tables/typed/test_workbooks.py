import zipfile
from datetime import date, time, timedelta
from decimal import Decimal

import openpyxl
import pytest
import xlsxwriter
import xlwt

from oqa.kbs.errors import OqaError

FORMATTED_CELLS = [
    (0.075, "0.0%", "%", Decimal("7.5")),
    (1.125, "General", None, Decimal("1.125")),
    (0.1 + 0.2, "0.00", None, Decimal("0.3")),
    (1.5e-10, "0.00E+00", None, 1.5e-10),
    (90, "[$€-2] #,##0", "EUR", 90),
    (90, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\)', "USD", 90),
    (90, '0.0 "kg"', "kg", 90),
    (501, "00000", None, "00501"),
    (21340001, "00000\\-0000", None, "02134-0001"),
    (45322, "dd/mm/yyyy", None, date(2024, 1, 31)),
    (0.375, "h:mm AM/PM", None, time(9)),
    (1.25, "[h]:mm", None, timedelta(hours=30)),
    (62.5 / 86_400, "mm:ss.0", None, timedelta(seconds=62.5)),
]


def write_xlsx(path, sheets):
    workbook = openpyxl.Workbook()
    for name, rows in sheets.items():
        worksheet = workbook.create_sheet(name)
        for row in rows:
            worksheet.append(row)
    workbook.save(path)


@pytest.mark.parametrize("name", ["items.xlsx", "items.xls"])
def test_number_formats_give_the_type_and_unit(read_file, tmp_path, name):
    is_xlsx = name.endswith("x")
    workbook = xlsxwriter.Workbook(tmp_path / name) if is_xlsx else xlwt.Workbook()
    sheet = workbook.add_worksheet() if is_xlsx else workbook.add_sheet("Items")
    for index, (value, code, *_) in enumerate(FORMATTED_CELLS):
        sheet.write(0, index, f"field{index}")
        style = workbook.add_format({"num_format": code}) if is_xlsx else xlwt.easyxf(num_format_str=code)
        sheet.write(1, index, value, style)
    workbook.close() if is_xlsx else workbook.save(tmp_path / name)
    [table] = read_file(name)
    actual = [(column.unit, value) for column, value in zip(table.data.columns, table.rows[0], strict=True)]
    assert actual == [cell[2:] for cell in FORMATTED_CELLS]


def test_merged_cells_fill_their_range(read_file, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "staff.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.merge_range("A1:B1", "Staff list")
        sheet.write_row("A2", ["team", "name"])
        sheet.merge_range("A3:A4", "Sales")
        sheet.write_column("B3", ["Ann", "Bo", "Cy"])
    assert read_file("staff.xlsx")[0].rows == [("Sales", "Ann"), ("Sales", "Bo"), (None, "Cy")]


def test_formulas_without_results_are_computed(read_file, tmp_path):
    rows = [["name", "price", "double"], ["Lamp", 10, "=B2*2"], ["Desk", 7, "=B3*2"], [None, None, "=SUM(C2:C3)"]]
    write_xlsx(tmp_path / "empty.xlsx", {"Items": rows})
    # This library caches 0 as the result of every formula.
    with xlsxwriter.Workbook(tmp_path / "zero.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for index, row in enumerate(rows):
            sheet.write_row(index, 0, row)
    for name in ("empty.xlsx", "zero.xlsx"):
        assert read_file(name)[0].rows == [("Lamp", 10, 20), ("Desk", 7, 14)]


def test_unknown_function_names_its_cell(read_file, tmp_path):
    write_xlsx(tmp_path / "items.xlsx", {"Items": [["name", "price"], ["Lamp", "=MYMACRO(1)"]]})
    with pytest.raises(OqaError, match="Items!B2 has no saved result"):
        read_file("items.xlsx")


def test_sheets_settle_the_date_order_together(read_file, tmp_path):
    sheets = {"Jan": [["name", "due"], ["Ann", "01/02/2024"]], "Feb": [["name", "due"], ["Bo", "02/25/2024"]]}
    write_xlsx(tmp_path / "bills.xlsx", sheets)
    assert read_file("bills.xlsx")[0].get_values("due") == [date(2024, 1, 2)]


def test_distant_cell_is_reported(read_file, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "staff.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row("A1", ["name", "pay"])
        sheet.write_row("A2", ["Ann", 1])
        sheet.write("XFD1048576", "stray")
    [table] = read_file("staff.xlsx")
    assert table.rows == [("Ann", 1)]
    assert "beyond column 2,000" in table.report.notes[0]


def test_expanding_sheet_is_refused(read_file, tmp_path, monkeypatch):
    monkeypatch.setattr("oqa.etl.tables.formats.worksheet.MAX_SHEET_CHARACTERS", 10_000)
    write_xlsx(tmp_path / "notes.xlsx", {"Items": [["name", "text"], *[["Ann", "x" * 1000]] * 20]})
    with pytest.raises(OqaError, match="exceeds the limit"):
        read_file("notes.xlsx")


def test_open_document_types_and_spans(read_file, tmp_path):
    def format_text(text, attributes=""):
        return f'<table:table-cell office:value-type="string" {attributes}><text:p>{text}</text:p></table:table-cell>'

    figures = (
        '<table:table-cell office:value-type="percentage" office:value="0.15"/>'
        '<table:table-cell office:value-type="currency" office:currency="EUR" office:value="1.125"/>'
        '<table:table-cell office:value-type="time" office:time-value="PT09H05M00S"/>'
        '<table:table-cell office:value-type="date" office:date-value="2024-01-31"/>'
        '<table:table-cell table:number-columns-repeated="16000"/>'
    )
    rows = [
        "".join(map(format_text, ["team", "share", "price", "start", "due"])),
        format_text("Field<text:s/>Sales", 'table:number-rows-spanned="2"') + figures,
        f"<table:covered-table-cell/>{figures}",
    ]
    namespaces = (f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "teams.ods", "w") as archive:
        table = f'<table:table table:name="Teams">{body}</table:table>'
        archive.writestr("content.xml", f"<office:document {' '.join(namespaces)}>{table}</office:document>")
    expected = ("Field Sales", 15, Decimal("1.125"), time(9, 5), date(2024, 1, 31))
    assert read_file("teams.ods")[0].rows == [expected] * 2
