import gzip
import json
import random
import zipfile

import docx
import pytest
from fpdf import FPDF
from PIL import Image

from oqa import OqaError
from oqa.etl.documents.chunking import MAX_PASSAGE_LENGTH

PARAGRAPH = (
    "Every employee gets 27 days of paid leave a year, and may carry five of them over into the next calendar year."
)
LIST = "To book a trip:\n1. Ask your manager.\n2. Send the form to Finance."
ROWS = [("City", "Limit"), ("Oslo", "180"), ("Lima", "95")]
TABLE = "City: Oslo; Limit: 180\nCity: Lima; Limit: 95"
EXPECTED = [("Handbook > Leave", PARAGRAPH), ("Handbook > Travel", LIST), ("Handbook > Hotels", TABLE)]

MARKDOWN = f"""---
layout: page
---
# Handbook

## Leave

{PARAGRAPH.replace("27 days", "**27 days** ~~20 days~~").replace("year, ", "[year](http://x.example),\n")}
<!-- draft: 99 days -->

## Travel

To book a trip:

1. Ask your manager.
1. Send the form to Finance.

## Hotels

| City | Limit |
|---|--:|
| Oslo | 180 |
| Lima | 95 |
"""
HTML = f"""<!DOCTYPE html><html><head><title>Handbook</title><style>p {{color: red}}</style></head>
<body><nav><a href="/">Home</a></nav><script>let days = 99</script>
<h2>Leave</h2><div hidden>99 days</div>
<div>{PARAGRAPH.replace("27 days", "<b>27</b>&nbsp;days")}</div>
<h2>Travel<a href="#travel">¶</a></h2>
<p>To book a trip:<ol><li>Ask your manager.<li><p>Send the form to Finance.</ol>
<h2>Hotels</h2>
<table><tr><th>City<th>Limit
<tr><td>Oslo<td>180
<tr><td>Lima<td>95</table>
"""


def get_passages(kb, columns="heading, text"):
    return kb.sql(f"SELECT {columns} FROM passages ORDER BY passage").rows()


def write_docx(path):
    document = docx.Document()
    document.add_heading("Handbook", 0)
    document.add_heading("Leave", 2)
    document.add_paragraph(PARAGRAPH)
    document.add_heading("Travel", 2)
    document.add_paragraph("To book a trip:")
    for line in LIST.split("\n")[1:]:
        document.add_paragraph(line[3:], style="List Number")
    document.add_heading("Hotels", 2)
    table = document.add_table(0, 2)
    for row in ROWS:
        for cell, text in zip(table.add_row().cells, row, strict=True):
            cell.text = text
    document.save(path)


class FooterPdf(FPDF):
    def footer(self):
        self.set_y(-15)
        self.set_font("Helvetica", size=8)
        self.cell(text=f"Confidential, page {self.page_no()}")

    def write_text(self, text, size=12):
        self.set_font("Helvetica", size=size)
        self.multi_cell(0, 6, text, new_x="LMARGIN", align="L")
        self.ln(6)


def write_pdf(path, password=None):
    pdf = FooterPdf()
    pdf.add_page()
    for text, size in [("Handbook", 24), ("Leave", 16), (PARAGRAPH, 12), ("Travel", 16), (LIST, 12)]:
        pdf.write_text(text, size)
    pdf.add_page()
    pdf.write_text("Hotels", 16)
    pdf.set_font("Helvetica", size=12)
    with pdf.table(ROWS):
        pass
    if password:
        pdf.set_encryption(owner_password=password, user_password=password)
    pdf.output(path)


def write_scanned_pdf(path):
    Image.new("L", (200, 280), 230).save(path)


@pytest.mark.parametrize(
    ("name", "write", "locations"),
    [
        ("handbook.md", lambda path: path.write_text(MARKDOWN), [(8, None), (14, None), (23, None)]),
        ("handbook.html", lambda path: path.write_text(HTML), [(4, None), (6, None), (9, None)]),
        ("handbook.docx", write_docx, [(None, None)] * 3),
        ("handbook.pdf", write_pdf, [(None, 1), (None, 1), (None, 2)]),
    ],
)
def test_each_format_gives_passages_locations_and_a_typed_table(kb, tmp_path, name, write, locations):
    write(tmp_path / name)
    assert kb.load(tmp_path / name).passages == 3
    assert get_passages(kb) == EXPECTED
    assert get_passages(kb, "line, page") == locations
    assert kb.sql('SELECT sum("Limit")::INT FROM handbook').item() == 275


@pytest.mark.parametrize("encode", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-16")])
def test_plain_text_is_unwrapped(kb, write_file, encode):
    wrapped = PARAGRAPH.replace("year, ", "year,\n  ")
    kb.load(write_file("a.txt", encode(f"Handbook\n========\n\nLeave\n\n\n{wrapped}\n\nTravel\n\n{LIST}\n")))
    assert get_passages(kb, "heading, line, text") == [
        ("a > Handbook > Leave", 7, PARAGRAPH),
        ("a > Handbook > Travel", 12, LIST),
    ]


def test_json_lines_keep_title_and_line_and_skip_malformed_lines(kb, write_file):
    lines = [json.dumps({"title": title, "text": f"{title} is a port."}) for title in ("Oslo", "Lima", "Cork")]
    report = kb.load(write_file("ports.jsonl.gz", gzip.compress("\n".join([*lines[:2], "{", lines[2]]).encode())))
    assert get_passages(kb, "heading, line") == [("Oslo", 1), ("Lima", 2), ("Cork", 4)]
    assert [line.line for line in report.skipped_lines] == [3]


def test_json_lines_with_other_fields_are_a_table(kb, write_file):
    kb.load(write_file("tickets.jsonl", '{"title": "Crash", "text": "It crashed.", "hours": 3}\n'))
    assert kb.sql("SELECT hours FROM tickets").item() == 3
    assert get_passages(kb) == []


def test_every_passage_of_a_long_list_repeats_its_introduction(kb, write_file):
    items = [f"- Item number {number} is covered in full" for number in range(100)]
    kb.load(write_file("a.md", "Read this first. The plan covers:\n\n" + "\n".join(items)))
    passages = [text.split("\n") for (text,) in get_passages(kb, "text")]
    assert len(passages) > 2
    assert all(lines[0].endswith("The plan covers:") for lines in passages)
    assert [line for lines in passages for line in lines[1:]] == items


@pytest.mark.parametrize("suffix", [".md", ".txt"])
def test_no_word_is_lost_and_no_passage_is_too_long(kb, write_file, suffix):
    generator = random.Random(1)
    words = [f"{generator.choice(['Word', 'word'])}{number}" for number in range(20_000)]
    separators = generator.choices([" ", ". ", "\n", "\n\n", "\n- ", "\n\n# "], [900, 60, 30, 3, 3, 1], k=len(words))
    kb.load(write_file(f"a{suffix}", "".join(map("".join, zip(words, separators, strict=True)))))
    passages = get_passages(kb)
    assert {word.strip(".") for row in passages for word in " ".join(row).split()} >= set(words)
    assert max(len(text) for _, text in passages) <= MAX_PASSAGE_LENGTH + 301


def test_merged_cells_keep_their_columns(kb, write_file):
    rows = "<tr><th>City<th>Country<th>Rate<tr><td>Oslo<td rowspan=2>Norway<td>3<tr><td>Bergen<td>4"
    kb.load(write_file("rates.html", f"<table>{rows}</table>"))
    assert kb.sql("FROM rates").rows() == [("Oslo", "Norway", 3), ("Bergen", "Norway", 4)]


def write_docx_bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", b" " * ((1 << 26) + 1))


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("a.pdf", write_scanned_pdf, "is scanned"),
        ("a.pdf", lambda path: write_pdf(path, password="secret"), "is encrypted"),
        ("a.pdf", lambda path: path.write_bytes(b"%PDF-1.7\ntruncated"), "is damaged"),
        ("a.docx", lambda path: path.write_bytes(b"PK\x03\x04 truncated"), "is damaged"),
        ("a.docx", lambda path: path.write_bytes(b"\xd0\xcf\x11\xe0" + bytes(99)), "is encrypted"),
        ("a.docx", write_docx_bomb, "MB of XML"),
        ("a.html", lambda path: path.write_text("<script>start()</script>"), "has no text"),
        ("a.html", lambda path: path.write_text("<div>" * 5000 + "deep"), "exceeds a limit"),
        ("a.txt", lambda path: path.write_bytes((PARAGRAPH + "\n\n").encode() * 40_000 + b"caf\xe9"), "--encoding"),
    ],
)
def test_unreadable_document_is_refused_by_name_and_skipped_in_a_directory(kb, write_file, name, write, cause):
    directory = write_file("docs/b.md", PARAGRAPH).parent
    write(directory / name)
    with pytest.raises(OqaError, match=cause):
        kb.load(directory / name)
    [warning] = kb.load(directory).warnings
    assert cause in warning
    assert get_passages(kb, "text") == [(PARAGRAPH,)]


def test_readme_loads_among_documents_only_and_source_code_never(kb, write_file):
    write_file("data/README.md", PARAGRAPH)
    write_file("data/clean.py", "for row in rows: print(row if row else None)  # print each of the rows\n")
    directory = write_file("data/staff.csv", "name,age\nAda,36\n").parent
    assert kb.load(directory).passages == 0
    write_file("data/travel.md", LIST)
    assert kb.load(directory).passages == 2
