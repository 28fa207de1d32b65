"""Which document format a file has."""

from pathlib import Path
from typing import Any, Literal

from oqa.etl.files import plain_name

type DocumentFormat = Literal["markdown", "html", "pdf", "docx", "records", "text"]

TEXT_FIELDS = ("text", "content", "contents", "body")
FORMATS_BY_SUFFIX: dict[str, DocumentFormat] = {
    **dict.fromkeys((".md", ".markdown", ".mdx"), "markdown"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".jsonl", ".ndjson"), "records"),
    **dict.fromkeys((".txt", ".text", ".rst"), "text"),
    ".pdf": "pdf",
    ".docx": "docx",
}
_METADATA_FIELDS = frozenset({"id", "_id", "url", "source", "metadata"})
_MIN_UNTITLED_LENGTH = 1000


def detect_document_format(path: Path, start: bytes = b"") -> DocumentFormat | None:
    """`start` is the file's first bytes, decompressed."""
    if start.startswith(b"%PDF-"):
        return "pdf"
    if start.lstrip(b"\xef\xbb\xbf \r\n")[:14].lower().startswith((b"<!doctype html", b"<html")):
        return "html"
    return FORMATS_BY_SUFFIX.get(plain_name(path).suffix.lower())


def normalize_fields(record: Any) -> dict[str, Any]:
    return {name.strip().lower(): value for name, value in record.items()} if isinstance(record, dict) else {}


def is_document_record(record: Any) -> bool:
    """A JSON object with other fields than a title, a text and metadata is a table row, unless its text is long."""
    fields = normalize_fields(record)
    texts = [fields[name] or "" for name in TEXT_FIELDS if isinstance(fields.get(name, 0), str | None)]
    if len(texts) != 1:
        return False
    if "title" in fields and len(fields.keys() - _METADATA_FIELDS) == 2:
        return True
    return len(fields) <= 4 and len(texts[0]) > _MIN_UNTITLED_LENGTH
