"""The size limits of a table."""

from pathlib import Path

from oqa.kbs.errors import OqaError

MAX_COLUMN_COUNT = 2_000
# Longer binary values are images or documents, and are left out. Shorter ones are ids or hashes.
MAX_BINARY_BYTES = 64
# A small workbook can expand without bound, through shared strings and repeated cells.
MAX_SHEET_CHARACTERS = 400_000_000
MAX_SHEET_CELL_COUNT = 50_000_000
MAX_SHARED_STRING_BYTES = 1 << 29
_BATCH_CELL_COUNT = 600_000


def check_column_count(path: Path, column_count: int) -> None:
    if column_count > MAX_COLUMN_COUNT:
        raise OqaError(
            f"{path} has {column_count:,} columns, over the limit of {MAX_COLUMN_COUNT:,}; "
            "split it, or save one value a row"
        )


def compute_batch_size(column_count: int) -> int:
    """The row count of a batch."""
    return _BATCH_CELL_COUNT // max(column_count, 6)
