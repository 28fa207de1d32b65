"""What each load skipped, kept in the store for `describe`."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from oqa.kbs.connections import Connection
from oqa.kbs.store import Store
from oqa.kbs.user_tables import delete_user_rows, insert_user_row, read_user_table

if TYPE_CHECKING:
    from oqa.etl.report import LoadReport


@dataclass(frozen=True)
class FileWarnings:
    skipped_row_count: int = 0
    warnings: tuple[str, ...] = ()


def read_load_warnings(cursor: Connection) -> dict[str, FileWarnings]:
    """By path."""
    rows = read_user_table(cursor, "load_reports")
    return {path: FileWarnings(count, tuple(warnings)) for path, _, count, warnings in rows}


def save_load_warnings(store: Store, report: LoadReport) -> LoadReport:
    """Write only if something changed, and return `report`. Files that were not loaded are listed with the first."""
    with store.read() as cursor:
        stored = read_load_warnings(cursor)
        hashes = dict(
            cursor.execute("SELECT path, content_hash FROM oqa.parts LEFT JOIN oqa.files USING (path)").fetchall()
        )
    changes = {}
    for index, file in enumerate(report.files):
        path = resolved if (resolved := str(file.path.resolve())) in hashes else str(file.path)
        # Every table gets a note on its keys, which a description shows anyway.
        file = replace(file, notes=[note for note in file.notes if " rows are named by " not in note])
        warnings = replace(report, files=(file,), passed_over=() if index else report.passed_over).warnings
        if (entry := FileWarnings(file.skipped, tuple(warnings))) != stored.get(path, FileWarnings()):
            changes[path] = entry
    if changes:
        with store.write() as connection:
            delete_user_rows(connection, "load_reports", "path IN (SELECT unnest(?))", list(changes))
            for path, entry in changes.items():
                row = [path, hashes.get(path), entry.skipped_row_count, list(entry.warnings)]
                insert_user_row(connection, "load_reports", row)
    return report
