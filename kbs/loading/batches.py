"""A reader's batches as frames. Columns that a batch leaves out are added last, when they cost nothing."""

from collections.abc import Iterator

import polars as pl
import pyarrow as pa

from oqa.kbs.errors import OqaError
from oqa.kbs.triples import TRIPLE_SCHEMA, FileFacts

_COLUMNS = pl.DataFrame(TRIPLE_SCHEMA.empty_table()).schema
_OPTIONAL_TEXTS = ("arg1_id", "rel_id", "arg2_id", "unit", "context")


def checked_rows(batch: pa.RecordBatch, file: FileFacts) -> pl.DataFrame:
    rows = pl.DataFrame(batch)
    if any(rows[name].has_nulls() for name in ("arg1", "rel", "arg2")):
        raise OqaError(f"{file.path} has a fact without arg1, rel or arg2: fill it in or remove it.")
    rows = rows.cast({name: _COLUMNS[name] for name in rows.columns})
    blank = [name for name in _OPTIONAL_TEXTS if name in rows.columns and (rows[name] == "").any()]
    return rows.with_columns(pl.when(pl.col(name) != "").then(name) for name in blank)


def by_part(rows: pl.DataFrame, file: FileFacts) -> Iterator[tuple[str, bool, pl.DataFrame]]:
    """Each source, whether it is extracted, and its rows."""
    given = [name for name in ("source", "extracted") if name in rows.columns]
    mixed = any(rows[name].ne_missing(rows[name].head(1)).any() for name in given)
    for part_rows in rows.partition_by(given) if mixed else [rows]:
        first = part_rows.row(0, named=True)
        yield first.get("source") or file.source, bool(first.get("extracted")), part_rows.drop(given)


def with_all_columns(frames: list[pl.DataFrame]) -> pl.DataFrame:
    rows = pl.concat(frames, how="diagonal")
    return rows.with_columns(pl.lit(None, dtype).alias(name) for name, dtype in _COLUMNS.items() if name not in rows)
