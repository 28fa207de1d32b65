"""A store, shared by the threads of a process and let go of when another process needs it."""

import atexit
import os
import shutil
import stat
import threading
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from uuid import uuid4

from oqa.kbs import transaction
from oqa.kbs.connections import Connection, MigrationRequiredError, StoreLockedError, open_for_reading, use_store
from oqa.kbs.erasure import is_erasure_pending
from oqa.kbs.errors import OqaError
from oqa.kbs.permissions import get_mode

IDLE_SECONDS = 1.0


class Store:
    def __init__(self, path: str | os.PathLike[str], inputs: Collection[Path] = ()) -> None:
        self.path = Path(os.path.realpath(Path(path).expanduser()))
        self._inputs = inputs

    def __repr__(self) -> str:
        return f"Store({str(self.path)!r})"

    def exists(self) -> bool:
        return transaction.is_present(self.path)

    def with_inputs(self, inputs: Iterable[str | os.PathLike[str]]) -> Store:
        """Return the same store, whose writes first make it no more readable than the files `inputs`."""
        return Store(self.path, [*self._inputs, *map(Path, inputs)])

    def read(self) -> AbstractContextManager[Connection]:
        """This thread's read-only cursor. The store does not change until the outermost block ends."""
        return self._file.read()

    def write(self, memory_limit: str | None = None, *, large: bool = False) -> AbstractContextManager[Connection]:
        """One transaction, which creates the store if need be. `large` suits tens of millions of rows."""
        return self._file.write(memory_limit, large, self._inputs)

    @property
    def revision(self) -> str:
        """Changes with every write."""
        with self.read():
            return self._file.revision

    def close(self) -> None:
        """Lets go of the file now rather than when idle. The store stays usable."""
        self._file.close_if_unused()

    @property
    def _file(self) -> _SharedFile:
        return _FILES.get(self.path) or _FILES.setdefault(self.path, _SharedFile(self.path))


class _SharedFile:
    """File locks belong to a process, so all its `Store`s of one path take turns here."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.revision = ""
        self._request = transaction.request_file(path)
        self._changed = threading.Condition()
        self._connection: Connection | None = None
        self._inode: int | None = None
        self._spare_cursors: list[Connection] = []
        self._cursors: dict[int, Connection] = {}
        self._depths: dict[int, int] = {}
        self._last_read = 0.0
        self._openings = 0
        self._has_resumed_erasure = False
        self._private_directory: TemporaryDirectory[str] | None = None
        self._writer: int | None = None
        self._writing: Connection | None = None

    @contextmanager
    def read(self) -> Iterator[Connection]:
        thread = threading.get_ident()
        if self._writer == thread and self._writing:
            yield self._writing
            return
        with self._changed:
            if thread not in self._cursors:
                self._cursors[thread] = self._take_cursor()
            self._depths[thread] = self._depths.get(thread, 0) + 1
        try:
            yield self._cursors[thread]
        finally:
            with self._changed:
                self._depths[thread] -= 1
                if not self._depths[thread]:
                    del self._depths[thread]
                    self._spare_cursors.append(self._cursors.pop(thread))
                    self._last_read = time.monotonic()
                    self._changed.notify_all()

    @contextmanager
    def write(self, memory_limit: str | None, large: bool, inputs: Collection[Path]) -> Iterator[Connection]:
        thread = threading.get_ident()
        if self._writer == thread and self._writing:
            yield self._writing
            return
        with self._changed:
            if thread in self._cursors:
                raise StoreLockedError(f"{self.path} is still being read by this thread: finish reading, then write.")
            self._changed.wait_for(lambda: self._writer is None)
            self._writer = thread
        try:
            with self._changed:
                if not self._changed.wait_for(lambda: not self._cursors, transaction.WAIT_SECONDS):
                    raise StoreLockedError(f"{self.path} is being read by another thread: retry when it has finished.")
                self.close_if_unused()
            with transaction.transaction(self.path, memory_limit, large, inputs) as self._writing:
                self.revision = f"writing {time.time_ns()}"
                yield self._writing
        finally:
            with self._changed:
                self._writer = self._writing = None
                self._changed.notify_all()

    def close_if_unused(self) -> None:
        with self._changed:
            if self._connection and not self._cursors:
                for cursor in self._spare_cursors:
                    cursor.close()
                self._spare_cursors.clear()
                self._connection.close()
                self._connection = None

    def remove_private_directory(self) -> None:
        if self._private_directory:
            self._private_directory.cleanup()

    def _take_cursor(self) -> Connection:
        while self._writer is not None or transaction.is_fresh(self._request):
            self.close_if_unused()
            self._changed.wait(transaction.POLL_SECONDS)
        if self._inode != transaction.get_inode(self.path):
            self.close_if_unused()
        if self._connection is None:
            if not transaction.is_present(self.path):
                raise OqaError(
                    f"There is no store at {self.path}: make one with `oqa load`, or name another with --db."
                )
            self._connection, self.revision = transaction.when_unlocked(self.path, self._open_current_format)
            self._openings += 1
            threading.Thread(target=self._close_when_idle, args=[self._openings], daemon=True).start()
        return self._spare_cursors.pop() if self._spare_cursors else use_store(self._connection.cursor())

    def _open_current_format(self) -> tuple[Connection, str]:
        is_writable = os.access(self.path, os.W_OK) and os.access(self.path.parent, os.W_OK)
        try:
            connection, revision = self._open(self.path)
        except MigrationRequiredError:
            path = self.path if is_writable else self._copy_to_temporary_directory()
            with transaction.transaction(path, None, False):
                pass
            return self._open(path)
        if not is_writable or self._has_resumed_erasure or not is_erasure_pending(connection):
            return connection, revision
        connection.close()
        # One attempt in each process: a full disk or another client's lock must not prevent reading.
        self._has_resumed_erasure = True
        with suppress(OqaError):
            transaction.resume_erasure(self.path)
        return self._open(self.path)

    def _open(self, path: Path) -> tuple[Connection, str]:
        # Read first, so that a file replaced during the call is reopened by the next read.
        self._inode = transaction.get_inode(self.path)
        # DuckDB creates spill files with the default mode.
        parent = Path(gettempdir()) if get_mode(self.path) & stat.S_IROTH else self._get_private_directory()
        return open_for_reading(path, parent / f"oqa-{uuid4().hex}")

    def _get_private_directory(self) -> Path:
        self._private_directory = self._private_directory or TemporaryDirectory(prefix="oqa-")
        return Path(self._private_directory.name)

    def _copy_to_temporary_directory(self) -> Path:
        """A read-only store in an older format is migrated as a private copy."""
        directory = self._get_private_directory()
        for file in filter(Path.exists, (self.path, self.path.with_name(f"{self.path.name}.wal"))):
            shutil.copyfile(file, directory / file.name)
        return directory / self.path.name

    def _close_when_idle(self, opening: int) -> None:
        # It holds no reference to the connection: a daemon thread that frees one at exit aborts the process.
        while self._connection is not None and self._openings == opening:
            time.sleep(IDLE_SECONDS / 5)
            with self._changed:
                if time.monotonic() - self._last_read > IDLE_SECONDS or transaction.is_fresh(self._request):
                    self.close_if_unused()


_FILES: dict[Path, _SharedFile] = {}


@atexit.register
def _close_all() -> None:
    # Else a daemon thread could be closing one while the interpreter shuts down.
    for file in list(_FILES.values()):
        file.close_if_unused()
        file.remove_private_directory()
