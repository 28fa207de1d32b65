"""One all-or-nothing write to a store's file."""

import shutil
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import duckdb

from oqa.kbs.connections import (
    Connection,
    StoreLockedError,
    attach,
    get_row_group_option,
    memory_bytes,
    plain_write_errors,
    read_store_metadata,
)
from oqa.kbs.erasure import is_erasure_pending, rewrite_store
from oqa.kbs.errors import OqaError
from oqa.kbs.passages.catalog import create_passage_tables
from oqa.kbs.permissions import copy_permissions, create_restricted_file, get_mode, restrict_mode
from oqa.kbs.schema import FORMAT_VERSION, TABLES, TABLES_SINCE_FORMAT_3

WAIT_SECONDS = 6.0
POLL_SECONDS = 0.05
_REQUEST_LIFE_SECONDS = 1.0


def scratch_folder(path: Path) -> Path:
    """Exists only during a write. The next write clears whatever a killed one left."""
    return path.with_name(path.name + ".oqa-tmp")


def spill_folder(path: Path) -> Path:
    return scratch_folder(path) / "spill"


def request_file(path: Path) -> Path:
    """A writer keeps touching this while it waits, to ask readers to let go."""
    return scratch_folder(path) / "waiting"


def is_fresh(request: Path) -> bool:
    try:
        return abs(time.time() - request.stat().st_mtime) < _REQUEST_LIFE_SECONDS
    except OSError:
        return False


def is_present(path: Path) -> bool:
    return path.exists() and (path.is_dir() or path.stat().st_size > 0)


def get_inode(path: Path) -> int | None:
    """Changes when an erasure replaces the file."""
    try:
        return path.stat().st_ino
    except OSError:
        return None


def when_unlocked[T](path: Path, attempt: Callable[[], T]) -> T:
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        try:
            return attempt()
        except StoreLockedError as holder:
            if time.monotonic() > deadline:
                raise StoreLockedError(
                    f"{path} is locked by {holder}: wait for it to finish, or close it, and retry."
                ) from None
        time.sleep(POLL_SECONDS)


@contextmanager
def transaction(
    path: Path, memory_limit: str | None, large: bool, inputs: Collection[Path] = ()
) -> Iterator[Connection]:
    """The store becomes no more readable than `inputs` before any of their data is written."""
    limit = memory_bytes(memory_limit) if memory_limit else None
    with plain_write_errors(path), _locked(path, large) as (connection, draft):
        _restrict_store(path, draft, inputs)
        if limit:
            connection.execute(f"SET memory_limit = '{limit}B'")
        connection.begin()
        if draft:
            connection.execute(TABLES + TABLES_SINCE_FORMAT_3)
            connection.execute((Path(__file__).parent / "views.sql").read_text(encoding="utf-8"))
            create_passage_tables(connection)
            connection.execute(f"INSERT INTO oqa.meta VALUES ('format_version', '{FORMAT_VERSION}'), ('revision', '')")
        elif (format_version := read_store_metadata(connection, path)[0]) < FORMAT_VERSION:
            from oqa.kbs.migrations import migrate_store

            migrate_store(connection, format_version)
            # DuckDB cannot modify the rows of a table in the transaction that altered it.
            _commit(connection, path)
            connection.begin()
        yield connection
        connection.execute(f"UPDATE oqa.meta SET value = '{uuid4().hex}' WHERE name = 'revision'")
        needs_erasure = not draft and is_erasure_pending(connection)
        if needs_erasure:
            from oqa.kbs.derived import prune_derived_data

            prune_derived_data(connection)
        _commit(connection, draft or path)
        if draft:
            connection.execute("CHECKPOINT store")
            _log_of(path).unlink(missing_ok=True)
            draft.replace(path)
        elif not needs_erasure:
            # The commit is already safe in the log, even if there is no room to fold it in.
            with suppress(duckdb.Error):
                connection.execute("CHECKPOINT store")
        else:
            _erase_deleted_data(connection, path)


def resume_erasure(path: Path) -> None:
    """Complete the erasure that a killed or failed write left pending."""
    with plain_write_errors(path), _locked(path, False) as (connection, draft):
        if not draft and is_erasure_pending(connection):
            _erase_deleted_data(connection, path)


def _erase_deleted_data(connection: Connection, path: Path) -> None:
    try:
        rewrite_store(connection, path, spill_folder(path))
    except (duckdb.Error, OSError) as error:
        raise OqaError(
            f"the change to {path} is saved, but the deleted data is not yet erased ({str(error).splitlines()[0]}): "
            "provide disk space and memory for a copy of the store, and the next command erases it"
        ) from error


def _restrict_store(path: Path, draft: Path | None, inputs: Collection[Path]) -> None:
    try:
        if draft and path.exists():
            copy_permissions(path, draft)
        restrict_mode(draft or path, inputs)
    except PermissionError as error:
        raise OqaError(
            f"{path} is more readable than the input, and only its owner can change that: choose another --db"
        ) from error
    # Users who can read the store must see `request_file`. A directory that another user owns cannot be changed.
    with suppress(PermissionError):
        mode = get_mode(draft or path)
        scratch_folder(path).chmod(get_mode(scratch_folder(path)) & (0o7700 | mode | (mode & 0o044) >> 2))


def _commit(connection: Connection, path: Path) -> None:
    # DuckDB would create the write-ahead log with the default mode.
    create_restricted_file(_log_of(path), [path])
    connection.commit()


@contextmanager
def _locked(path: Path, large: bool) -> Iterator[tuple[Connection, Path | None]]:
    """A new store is built as a draft, which takes the store's name only when complete."""
    try:
        try:
            connection, draft = when_unlocked(path, lambda: _lock(path, large))
        finally:
            with suppress(OSError):
                request_file(path).unlink()
        try:
            shutil.rmtree(spill_folder(path), ignore_errors=True)
            spill_folder(path).mkdir(mode=0o700, parents=True)
            yield connection, draft
        finally:
            shutil.rmtree(spill_folder(path), ignore_errors=True)
            if draft:
                _remove(draft)
            connection.close()
    finally:
        with suppress(OSError):
            scratch_folder(path).rmdir()


def _lock(path: Path, large: bool) -> tuple[Connection, Path | None]:
    scratch_folder(path).mkdir(exist_ok=True)
    request_file(path).touch()
    options = get_row_group_option(large)
    if is_present(path):
        inode = get_inode(path)
        connection = attach(path, options, spill_folder(path))
        if inode == get_inode(path):
            return connection, None
        # The lock may be on a file that an erasure has just replaced, where a write would be lost.
        connection.close()
        return _lock(path, large)
    draft = scratch_folder(path) / "draft"
    left_over = draft.exists()
    try:
        connection = attach(draft, options, spill_folder(path))
    except OqaError as error:
        if isinstance(error, StoreLockedError):
            raise
        _remove(draft)
        if not left_over:
            raise
        return _lock(path, large)
    if left_over or is_present(path):
        _remove(draft)
        connection.close()
        return _lock(path, large)
    return connection, draft


def _log_of(path: Path) -> Path:
    return path.with_name(path.name + ".wal")


def _remove(draft: Path) -> None:
    _log_of(draft).unlink(missing_ok=True)
    draft.unlink(missing_ok=True)
