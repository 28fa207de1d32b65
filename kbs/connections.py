"""Opening a store's file, and DuckDB's faults in plain words."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Timer

import duckdb

from oqa.kbs.errors import OqaError
from oqa.kbs.schema import FORMAT_VERSION, OLDEST_FORMAT_VERSION

Connection = duckdb.DuckDBPyConnection

# A look-up reads whole row groups, so they are small. It also pays for each one that it skips, so they are few.
ROW_GROUP_SIZE = 16384
LARGE_ROW_GROUP_SIZE = 131072

# Left alone, DuckDB would cache a large store in most of the memory, once for each process.
READER_MEMORY = "2GB"

# The name of a row in oqa.meta: deleted data is still in the file.
ERASURE_PENDING = "erasure_pending"

_UNITS = {"k": 1, "m": 2, "g": 3, "t": 4}
_LEAST_MEMORY = 200 * 1000**2


class StoreLockedError(OqaError):
    """Another process has the file."""


class MigrationRequiredError(Exception):
    """The store has an older format version, which a write transaction upgrades."""


def memory_bytes(limit: str) -> int:
    size = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*([kmgt])(i?)b?\s*", limit.lower())
    if size is None:
        raise OqaError(f"The memory limit {limit!r} is not a size: write it like 500MB or 4GB.")
    count = int(float(size[1]) * (1024 if size[3] else 1000) ** _UNITS[size[2]])
    if count < _LEAST_MEMORY:
        raise OqaError(f"The memory limit {limit!r} is too small to work in: allow at least 200MB.")
    return count


def get_row_group_option(large: bool) -> str:
    return f"ROW_GROUP_SIZE {LARGE_ROW_GROUP_SIZE if large else ROW_GROUP_SIZE}"


def sql_text(text: object) -> str:
    """A literal, for the statements that take no parameters."""
    return "'" + str(text).replace("'", "''") + "'"


def use_store(connection: Connection) -> Connection:
    connection.execute("USE store; SET enable_progress_bar = false")
    return connection


def attach(path: Path, options: str, spill_folder: Path) -> Connection:
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            # Up to this many keys are looked up row group by row group; with more, DuckDB scans the table.
            "dynamic_or_filter_threshold": 4096,
            "temp_directory": str(spill_folder),
        }
    )
    try:
        # Under its own name, a file called oqa.duckdb would make the schema oqa ambiguous.
        connection.execute(f"ATTACH {sql_text(path)} AS store (TYPE duckdb, {options})")
    except duckdb.Error as error:
        connection.close()
        raise _opening_error(path, str(error)) from error
    return use_store(connection)


def open_for_reading(path: Path, spill_directory: Path) -> tuple[Connection, str]:
    """A connection that can reach no other file, and the store's revision."""
    connection = attach(path, "READ_ONLY", spill_directory)
    connection.execute(
        f"""SET memory_limit = '{READER_MEMORY}';
        SET enable_external_access = false;
        SET allowed_configs = ['enable_progress_bar', 'memory_limit', 'threads'];
        SET lock_configuration = true"""
    )
    format_version, revision = read_store_metadata(connection, path)
    if format_version < FORMAT_VERSION:
        connection.close()
        raise MigrationRequiredError
    return connection, revision


def is_store_file(path: Path) -> bool:
    """Whether a DuckDB file is an OQA store. False if it cannot be opened, which its reader then reports."""
    try:
        with attach(path, "READ_ONLY", Path(os.devnull)) as connection:
            return bool(connection.execute("FROM store.oqa.meta WHERE name = 'format_version'").fetchall())
    except OqaError, duckdb.Error:
        return False


def allow_all_memory(cursor: Connection) -> None:
    """For work that may be as large as the store. It lasts until the file is let go of."""
    cursor.execute("RESET memory_limit")


@contextmanager
def interrupt_after(cursor: Connection, timeout_seconds: float) -> Iterator[None]:
    timer = Timer(timeout_seconds, cursor.interrupt)
    timer.start()
    try:
        yield
    except duckdb.InterruptException as error:
        raise OqaError(f"the statement timed out after {timeout_seconds:g} seconds: add a filter or a limit") from error
    finally:
        timer.cancel()


def read_store_metadata(connection: Connection, path: Path) -> tuple[int, str]:
    """The format version and the revision. Closes the connection unless this release can use or migrate the store."""
    try:
        meta: dict[str, str] = dict(connection.execute("SELECT name, value FROM oqa.meta").fetchall())
        version, revision = int(meta["format_version"]), meta["revision"]
    except (duckdb.Error, KeyError, ValueError) as error:
        connection.close()
        raise _opening_error(path, str(error)) from error
    if not OLDEST_FORMAT_VERSION <= version <= FORMAT_VERSION:
        connection.close()
        age, remedy = ("a newer", "upgrade oqa") if version > FORMAT_VERSION else ("an older", "load into a new store")
        raise OqaError(f"{path} was made by {age} version of oqa (format {version}, not {FORMAT_VERSION}): {remedy}.")
    return version, revision


def _opening_error(path: Path, message: str) -> OqaError:
    if "Could not set lock" in message or "already open in" in message:
        holder = re.search(r"(?:held|open) in\s+(.*?\(PID \d+\))", message)
        return StoreLockedError(holder[1] if holder else "another process")
    if "already attached" in message:
        return StoreLockedError("another DuckDB connection of this process")
    if "newer version of DuckDB" in message:
        return OqaError(f"{path} was made by a newer version of DuckDB: upgrade oqa and duckdb.")
    if "Cannot open file" in message or _is_full(message):
        return OqaError(f"Cannot open {path} ({message.rpartition(': ')[2]}): mend that or choose another --db.")
    return OqaError(f"{path} is not an OQA store, or is damaged: name another file with --db.")


def _is_full(message: str) -> bool:
    causes = ("No space left", "quota exceeded", "File too large", "not enough space", "max_temp_directory_size")
    return any(cause in message for cause in causes)


@contextmanager
def plain_write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OqaError:
        raise
    except Exception as error:
        # DuckDB, polars and Python each have their own type for a full disk.
        if _is_full(str(error)):
            raise OqaError(f"No room on the disk for {path}, which is unchanged: free some space and retry.") from error
        if isinstance(error, duckdb.OutOfMemoryException | MemoryError):
            raise OqaError(f"Ran out of memory writing {path}, which is unchanged: adjust --memory-limit.") from error
        if isinstance(error, OSError) and str(error.filename).startswith(str(path)):
            cause = "its folder does not exist" if error.errno == errno.ENOENT else error.strerror
            raise OqaError(f"Cannot write {path} ({cause}): mend that or choose another --db.") from error
        raise
