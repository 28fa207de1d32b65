"""Typed columns from Arrow: Parquet files, data frames and DuckDB tables."""

import uuid
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl
import pyarrow as pa
from pyarrow import compute, parquet

from oqa.etl.files import open_bytes
from oqa.etl.report import FileReport
from oqa.etl.tables.formats.nesting import PARENT_INDEX, RecordTable, link_tables
from oqa.etl.tables.limits import MAX_BINARY_BYTES, check_column_count, compute_batch_size
from oqa.etl.tables.raw import LIST_MARK, RawTable
from oqa.etl.tables.spool import BatchSpool
from oqa.kbs.errors import OqaError
from oqa.kbs.tables.data import LINE_COLUMN

_MAX_DECIMAL_PRECISION = 38
_DAYS_PER_MONTH = 30


def read_parquet_tables(report: FileReport) -> list[RawTable]:
    template = RawTable(None, [], BatchSpool(), strings="stated")
    return build_arrow_tables(read_parquet_batches(report), template, report, set())


def read_parquet_batches(report: FileReport, batch_size: int | None = None) -> Iterator[pa.RecordBatch]:
    try:
        with open_bytes(report.path) as stream:
            file = parquet.ParquetFile(stream, pre_buffer=False, arrow_extensions_enabled=True)
            check_column_count(report.path, len(file.schema_arrow))
            # Arrow exposes Parquet's INTERVAL only as its 12 bytes.
            intervals = {column.path for column in file.schema if column.converted_type == "INTERVAL"}
            for batch in file.iter_batches(batch_size or compute_batch_size(len(file.schema)), use_threads=False):
                for index, name in enumerate(batch.schema.names):
                    if name in intervals:
                        batch = batch.set_column(index, name, _decode_intervals(batch.column(index)))
                yield batch
    except (pa.ArrowException, OSError) as error:
        cause = " ".join(str(error).split())
        raise OqaError(f"{report.path} is not a whole Parquet file ({cause}); save or copy it again") from error


def _decode_intervals(array: pa.Array) -> pa.Array:
    fields = (value and np.frombuffer(value, "<u4").tolist() for value in array.to_pylist())
    return pa.array(
        [field and (field[0], field[1], field[2] * 10**6) for field in fields], pa.month_day_nano_interval()
    )


def read_frame_raw_tables(frame: pl.DataFrame, report: FileReport) -> list[RawTable]:
    objects = (column for column in frame if column.dtype == pl.Object)
    frame = frame.with_columns(pl.Series(c.name, [v and str(v) for v in c.to_list()], pl.String) for c in objects)
    frame = frame.with_columns(pl.col(pl.Int128, pl.UInt128).cast(pl.Decimal(_MAX_DECIMAL_PRECISION, 0)))
    batches = frame.to_arrow().to_batches(compute_batch_size(frame.width))
    # A frame has no file name to fall back on.
    records = build_arrow_tables(batches, RawTable(report.source, [], BatchSpool()), report, set())
    return [replace(records[0], name=None)] if len(records) == 1 else records


def build_arrow_tables(
    batches: Iterable[pa.RecordBatch], template: RawTable, report: FileReport, used_names: set[str]
) -> list[RawTable]:
    table = RecordTable(report.path)
    flattener = _Flattener(report, is_verbatim=template.strings == "verbatim")
    for batch in batches:
        lines = pl.int_range(table.row_count + 1, table.row_count + 1 + batch.num_rows, eager=True)
        flattener.add_rows(table, zip(batch.schema.names, batch.columns, strict=True), lines, None)
    flattener.drop_long_binaries()
    return list(link_tables(table, template, used_names))


class _Flattener:
    """A struct becomes columns, and a list of structs or a map becomes a child table."""

    def __init__(self, report: FileReport, is_verbatim: bool) -> None:
        self._report, self._is_verbatim = report, is_verbatim
        self._long_binaries: set[tuple[RecordTable, str]] = set()

    def add_rows(
        self, table: RecordTable, columns: Iterable[tuple[str, pa.Array]], lines: pl.Series, parents: pl.Series | None
    ) -> None:
        batch = {LINE_COLUMN: lines} if parents is None else {LINE_COLUMN: lines, str(PARENT_INDEX): parents}
        for name, array in columns:
            for header, values in self._flatten_array(table, name, array, lines):
                while str(table.indexes.get(header)) in batch:
                    header += " 2"
                batch[str(table.add_column(header))], table.dtypes[header] = values, values.dtype
        table.spool.append(pl.DataFrame(batch))
        table.row_count += len(lines)

    def drop_long_binaries(self) -> None:
        for table, header in self._long_binaries:
            table.indexes.pop(header, None)
            self._report.note(f"the binary column {header!r} was left out")

    def _flatten_array(
        self, table: RecordTable, header: str, array: pa.Array, lines: pl.Series
    ) -> Iterator[tuple[str, pl.Series]]:
        if pa.types.is_struct(array.type):
            for field, member in zip(array.type, array.flatten(), strict=True):
                yield from self._flatten_array(table, f"{header}.{field.name}", member, lines)
            return
        items, rows = array, None
        while hasattr(items.type, "value_field") or pa.types.is_map(items.type):
            if pa.types.is_map(items.type):
                items = items.cast(pa.list_(pa.struct([items.type.key_field, items.type.item_field])))
            lengths = compute.list_value_length(items).fill_null(0).to_numpy()
            rows = np.repeat(np.arange(len(items)) if rows is None else rows, lengths)
            items = compute.list_flatten(items)
        if rows is None:
            yield header, self._convert_scalars(table, header, array)
        elif pa.types.is_struct(items.type):
            members = zip((field.name for field in items.type), items.flatten(), strict=True)
            self.add_rows(table.add_child(header), members, lines.gather(rows), pl.Series(rows) + table.row_count)
        else:
            values = self._convert_scalars(table, header, items)
            grouped = pl.DataFrame({"row": rows, "item": values}).drop_nulls().group_by("row").agg("item")
            all_rows = pl.DataFrame({"row": np.arange(len(array))})
            lists = all_rows.join(grouped, on="row", how="left", maintain_order="left")["item"]
            if values.dtype == pl.String and not self._is_verbatim:
                # The trailing mark keeps a cell with one item a list.
                lists = lists.list.join(LIST_MARK) + LIST_MARK
            yield header, lists

    def _convert_scalars(self, table: RecordTable, header: str, array: pa.Array) -> pl.Series:
        kind = array.type
        if isinstance(kind, pa.BaseExtensionType):
            if kind.extension_name != "arrow.uuid":
                return self._convert_scalars(table, header, array.storage)
            return pl.Series([v and str(uuid.UUID(bytes=v)) for v in array.storage.to_pylist()], dtype=pl.String)
        if pa.types.is_dictionary(kind):
            return self._convert_scalars(table, header, array.dictionary_decode())
        if pa.types.is_interval(kind):
            return self._convert_intervals(header, array)
        if pa.types.is_decimal(kind) and kind.precision > _MAX_DECIMAL_PRECISION:
            return pl.Series(array.cast(pa.string())).cast(pl.Float64)
        if pa.types.is_nested(kind):
            return pl.Series([None if value is None else str(value) for value in array.to_pylist()], dtype=pl.String)
        values = pl.Series(
            array.cast(pa.decimal128(kind.precision, kind.scale)) if pa.types.is_decimal(kind) else array
        )
        if values.dtype == pl.Binary:
            return self._convert_binaries(table, header, values)
        if values.dtype.is_float():
            # Through its shortest spelling, the float32 0.1 stays 0.1.
            return (values if values.dtype == pl.Float64 else values.cast(pl.String).cast(pl.Float64)).fill_nan(None)
        if isinstance(values.dtype, pl.Datetime) and values.dtype.time_zone:
            return values.dt.convert_time_zone("UTC")
        return values.cast(pl.String) if values.dtype == pl.Null else values

    def _convert_intervals(self, header: str, array: pa.Array) -> pl.Series:
        intervals = array.to_pylist()
        if any(interval and interval.months for interval in intervals):
            self._report.note(f"each month in the intervals under {header!r} was read as {_DAYS_PER_MONTH} days")
        durations = [
            value and timedelta(value.months * _DAYS_PER_MONTH + value.days, microseconds=value.nanoseconds // 1000)
            for value in intervals
        ]
        return pl.Series(durations, dtype=pl.Duration("us"))

    def _convert_binaries(self, table: RecordTable, header: str, values: pl.Series) -> pl.Series:
        """Some writers store text as binary. Other short values are spelled in hexadecimal."""

        def decode_value(value: bytes) -> str | None:
            text = value.decode(errors="replace")
            if text.isprintable() and "\ufffd" not in text:
                return text
            if len(value) <= MAX_BINARY_BYTES:
                return value.hex()
            self._long_binaries.add((table, header))
            return None

        return pl.Series([None if value is None else decode_value(value) for value in values], dtype=pl.String)
