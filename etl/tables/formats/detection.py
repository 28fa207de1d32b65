"""Which table format a file has."""

from typing import Literal

type Container = Literal["sqlite", "duckdb", "parquet", "workbook", "json", "delimited"]

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")


def detect_container(start: bytes, suffix: str) -> Container:
    """`start` is the file's first bytes, decompressed, and `suffix` is in lower case."""
    if start.startswith(b"SQLite format 3\0"):
        return "sqlite"
    if start[8:12] == b"DUCK" and b"\0" in start[12:20]:
        return "duckdb"
    if start.startswith(b"PAR1\x15") or suffix == ".parquet":
        return "parquet"
    if suffix in WORKBOOK_SUFFIXES:
        return "workbook"
    return "json" if suffix in JSON_SUFFIXES or start.lstrip(b"\xef\xbb\xbf \r\n").startswith(b'{"') else "delimited"
