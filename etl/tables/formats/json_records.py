"""JSON and JSON Lines as tables. A nested object becomes columns, and an array of objects a child table."""

import json
import re
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path
from typing import Any

from oqa.etl.files import open_text
from oqa.etl.tables.formats.nesting import RecordTable, link_tables
from oqa.etl.tables.layout.regions import find_single_table
from oqa.etl.tables.layout.sheet import Sheet
from oqa.etl.tables.raw import LIST_MARK, NUMBER_MARK, RawTable, RowWriter
from oqa.kbs.errors import OqaError
from oqa.kbs.tables.words import ID_WORDS, NAME_WORDS, header_words, type_of_name

# Numbers keep their digits, so that none is rounded.
_DECODER = json.JSONDecoder(
    parse_float=NUMBER_MARK.__add__, parse_int=NUMBER_MARK.__add__, parse_constant=lambda _: None
)
_PAYLOAD_NAMES = frozenset({"data", "results", "records", "rows", "value", "values", "hits", "entries", "features"})


class _Flattener:
    def __init__(self, table: RecordTable) -> None:
        self._table = table
        self._writer = RowWriter(table.spool)
        self._children: dict[str, _Flattener] = {}

    def add_record(self, line: int, record: dict[str, Any], parent_index: int | None = None) -> None:
        row: list[str | None] = [None] * (len(self._table.indexes) + 1)
        row[0] = None if parent_index is None else str(parent_index)
        for key, value in record.items():
            self._add_value(line, row, key, value)
        self._writer.add_row(line, row)
        self._table.row_count += 1

    def _add_value(self, line: int, row: list[str | None], header: str, value: object) -> None:
        if isinstance(value, str | bool):
            cell = value if isinstance(value, str) else str(value).lower()
            index = self._table.indexes.get(header) or self._table.add_column(header)
            if index == len(row):
                row.append(cell)
            else:
                row[index] = cell if row[index] is None else f"{row[index]}{LIST_MARK}{cell}"
        elif isinstance(value, dict) and _is_keyed(value) and all(re.search("[0-9]", key) for key in value):
            self._add_value(line, row, header, _list_keyed_records(value))
        elif isinstance(value, dict):
            for key, item in value.items():
                self._add_value(line, row, f"{header}.{key}", item)
        elif isinstance(value, list):
            for item in value:
                if isinstance(item, dict):
                    if header not in self._children:
                        self._children[header] = _Flattener(self._table.add_child(header))
                    self._children[header].add_record(line, item, self._table.row_count)
                else:
                    self._add_value(line, row, header, item)

    def flush_rows(self) -> None:
        self._writer.flush_rows()
        for child in self._children.values():
            child.flush_rows()


def read_json_tables(path: Path, encoding: str, row_limit: int | None = None) -> list[RawTable]:
    try:
        with open_text(path, encoding) as text:
            lines = ((number, line) for number, line in enumerate(text, 1) if line.strip())
            top = list(islice(lines, 20))
            if not top:
                return []
            if len(top) > 1 and 2 * sum(bool(re.fullmatch(r"\{.*\}\s*", line)) for _, line in top) >= len(top):
                records = ((number, _parse_line(line)) for number, line in islice(chain(top, lines), row_limit))
                return _build_tables(path, None, records, set())
            by_number = dict(top)
            document = _DECODER.decode("".join(by_number.get(i + 1, "\n") for i in range(top[-1][0])) + text.read())
        arrays = _find_arrays(path, document)
        used_names = {name for name in arrays if name}
        return [
            table
            for name, array in arrays.items()
            for table in _build_array_tables(path, name, array[:row_limit], used_names)
        ]
    except json.JSONDecodeError as error:
        raise OqaError(f"{path}:{error.lineno}: not valid JSON ({error.msg}); correct it or export it again") from error
    except RecursionError as error:
        raise OqaError(f"{path} is nested too deeply; export it as an array of flat records") from error


def _parse_line(line: str) -> object:
    try:
        return _DECODER.decode(line)
    except json.JSONDecodeError:
        return None


def _is_keyed(value: object) -> bool:
    """Whether `value` is an object of similar records, such as `{"ann": {"age": 3}, "bo": {"age": 4}}`."""
    if not (isinstance(value, dict) and value and all(isinstance(item, dict) for item in value.values())):
        return False
    first, *others = islice(value.values(), 50)
    return 2 * sum(not first.keys().isdisjoint(other) for other in others) >= len(others)


def _list_keyed_records(records: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
    header = "key" if any("id" in record for record in records.values()) else "id"
    if all(str(record.get("id")).removeprefix(NUMBER_MARK) == key for key, record in records.items()):
        return list(records.values())
    return [{header: key} | record for key, record in records.items()]


def _get_records(value: Any) -> list[Any] | None:
    if _is_keyed(value) and len(value) > 1:
        return _list_keyed_records(value)
    return value if value and isinstance(value, list) and isinstance(value[0], dict) else None


def _find_arrays(path: Path, document: Any) -> dict[str | None, list[Any]]:
    """Return the records of each top-level table, by name."""
    if not isinstance(document, dict):
        return {None: document if isinstance(document, list) else [document]}
    if records := _list_indexed_columns(document) or _get_records(document):
        return {None: records}
    values = list(document.values())
    if len(values) == 1 and isinstance(values[0], dict) and not _get_records(values[0]):
        [(key, inner)] = document.items()
        return {name or key: records for name, records in _find_arrays(path, inner).items()}
    arrays: dict[str | None, list[Any]] = {key: found for key, v in document.items() if (found := _get_records(v))}
    if not arrays:
        return {None: _list_column_records(document) or [document]}
    fields = {key: value for key, value in document.items() if key not in arrays and value not in (None, [], {})}
    file_type = type_of_name(path.name.partition(".")[0])
    payloads = [key for key in arrays if key in _PAYLOAD_NAMES or (file_type and type_of_name(key or "") == file_type)]
    if not payloads and any((ID_WORDS | NAME_WORDS).intersection(header_words(key)[-1:]) for key in fields):
        return {None: [document | {str(key): records for key, records in arrays.items()}]}
    # The fields of an envelope describe the export, and must not count as one of its records.
    if len(payloads) == 1 and payloads[0] in _PAYLOAD_NAMES:
        arrays[None] = arrays.pop(payloads[0])
    return arrays | ({"metadata": [fields]} if fields and "metadata" not in arrays else {})


def _list_indexed_columns(document: dict[str, Any]) -> list[Any] | None:
    """Read a data frame that was saved as `{column: {row index: value}}`."""
    if not _is_keyed(document) or len(document) < 2:
        return None
    indexes = list(next(iter(document.values())))
    if "0" not in indexes or not all(map(str.isdigit, indexes)):
        return None
    return [{header: cells.get(index) for header, cells in document.items()} for index in indexes]


def _list_column_records(document: dict[str, Any]) -> list[Any] | None:
    """Read a data frame that was saved by column, or as `columns` and `data`."""
    columns, rows = document.get("columns"), document.get("data", document.get("rows"))
    if isinstance(columns, list) and isinstance(rows, list) and all(isinstance(row, list) for row in rows):
        return [columns, *rows]
    lengths = {len(value) if isinstance(value, list) else 0 for value in document.values()}
    if len(document) > 1 and len(lengths) == 1 and lengths != {0}:
        return [dict(zip(document, row, strict=True)) for row in zip(*document.values(), strict=True)]
    return None


def _build_array_tables(path: Path, name: str | None, array: list[Any], used_names: set[str]) -> list[RawTable]:
    if not (array and all(isinstance(row, list) and any(row) for row in array)):
        return _build_tables(path, name, enumerate(array, 1), used_names)
    sheet = Sheet(name)
    writer = RowWriter(sheet)
    for line, row in enumerate(array, 1):
        writer.add_row(line, [cell if isinstance(cell, str | None) else _format_nested(cell) for cell in row])
    writer.flush_rows()
    return [find_single_table(sheet)] if sheet.row_count else []


def _format_nested(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\\u0001", "")


def _build_tables(
    path: Path, name: str | None, records: Iterable[tuple[int, object]], used_names: set[str]
) -> list[RawTable]:
    table = RecordTable(path)
    flattener = _Flattener(table)
    malformed_lines = []
    for line, record in records:
        if isinstance(record, dict):
            flattener.add_record(line, record)
        else:
            malformed_lines.append((line, "not a JSON object"))
    flattener.flush_rows()
    return list(link_tables(table, RawTable(name, [], table.spool, malformed_lines=malformed_lines), used_names))
