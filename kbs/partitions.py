"""Runs one function over many partitions, on this machine's cores or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from tqdm import tqdm

from oqa.kbs.errors import OqaError
from oqa.kbs.processes import core_count, process_pool

Partition = TypeVar("Partition")
Outcome = TypeVar("Outcome")

_CLUSTER_PATIENCE_SECONDS = 10
_QUEUED_PER_WORKER = 4


def map_partitions[Partition, Outcome](
    function: Callable[[Partition], Outcome],
    partitions: Iterable[Partition],
    scheduler: str | None = None,
    *,
    workers: int | None = None,
    processes: bool = False,
    progress: str | None = None,
) -> list[Outcome]:
    """The outcomes of `stream_partitions`, once all are there."""
    return list(
        stream_partitions(function, partitions, scheduler, workers=workers, processes=processes, progress=progress)
    )


def stream_partitions[Partition, Outcome](
    function: Callable[[Partition], Outcome],
    partitions: Iterable[Partition],
    scheduler: str | None = None,
    *,
    workers: int | None = None,
    processes: bool = False,
    progress: str | None = None,
) -> Iterator[Outcome]:
    """Yields `function(partition)` in the order given, reading only a few partitions ahead.

    Local work runs in threads, or in `processes` for a function that holds the GIL. Dask repeats the work of a lost
    worker, so a function must write its files through `replace_atomically`. `progress` labels a bar on a terminal.
    """
    total = len(partitions) if isinstance(partitions, Sized) else None
    pool = _cluster(scheduler) if scheduler else _local_pool(workers or core_count(), processes)
    with (
        pool as (executor, width),
        tqdm(total=total, desc=progress, unit="part", leave=False, disable=None if progress else True) as bar,
    ):
        pending: deque[Future[Outcome]] = deque()
        try:
            for partition in partitions:
                pending.append(executor.submit(function, partition))
                if len(pending) >= width * _QUEUED_PER_WORKER:
                    yield pending.popleft().result()
                    bar.update()
            while pending:
                yield pending.popleft().result()
                bar.update()
        finally:
            for future in pending:
                future.cancel()


@contextmanager
def _local_pool(workers: int, processes: bool) -> Iterator[tuple[Executor, int]]:
    with process_pool(workers) if processes and workers > 1 else ThreadPoolExecutor(workers) as pool:
        yield pool, workers


@contextmanager
def _cluster(address: str) -> Iterator[tuple[Executor, int]]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise OqaError("--scheduler needs Dask: run pip install '.[dask]' in your clone of OQA") from None
    try:
        client = Client(address, timeout=_CLUSTER_PATIENCE_SECONDS, set_as_default=False)
    except OSError, ValueError:
        raise OqaError(
            f"no Dask scheduler answers at {address}: give the address that `dask scheduler` shows"
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_CLUSTER_PATIENCE_SECONDS)
        except TimeoutError:
            raise OqaError(f"the Dask scheduler has no workers: start one with `dask worker {address}`") from None
        try:
            yield client.get_executor(pure=False), sum(client.nthreads().values())
        except KilledWorker:
            raise OqaError("one partition killed several Dask workers in turn: lower --memory-limit") from None
        except FileNotFoundError as error:
            raise OqaError(f"a Dask worker cannot see a file ({error}): give a --work-dir that all share") from None


@contextmanager
def scratch_folder(work_dir: str | Path | None = None) -> Iterator[Path]:
    """A new folder for spilled partitions, deleted afterwards. On a cluster, every worker must see `work_dir`."""
    try:
        folder = TemporaryDirectory(prefix="oqa-", dir=work_dir, ignore_cleanup_errors=True)
    except OSError as error:
        raise OqaError(f"cannot write in {work_dir} ({error.strerror}): give another --work-dir") from None
    with folder as name:
        yield Path(name).resolve()
