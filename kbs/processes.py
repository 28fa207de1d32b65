"""Worker processes that any script can start, and that never outlive it."""

import gc
import os
import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

_WORKER_SETTINGS = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1") | {
    # Else a worker is taken to leak, and restarted, as soon as it has warmed up.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"
}


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def collect_seldom() -> None:
    """For a process that is all ours. Python's default spends a tenth of the time walking long-lived tables."""
    gc.set_threshold(50_000, 20, 20)


@contextmanager
def process_pool(workers: int) -> Iterator[Executor]:
    """Work that is still running when the block ends is abandoned."""
    # A fork would inherit the locks of DuckDB's threads, and the standard spawn would run the user's script again.
    from loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(workers, initializer=_serve, initargs=(os.getpid(),), env=_WORKER_SETTINGS)
    try:
        yield pool
    finally:
        # No waiting: the collector may end an abandoned batch from the very thread that would be waited for.
        pool.shutdown(wait=False, kill_workers=True)


def _serve(parent: int) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=end_with_parent, daemon=True).start()
