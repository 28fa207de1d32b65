"""Regroups rows by a key, spilling them to Parquet files, so that no step works on more than one partition."""

import errno
import math
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import polars as pl

from oqa.kbs.connections import memory_bytes
from oqa.kbs.errors import OqaError
from oqa.kbs.partitions import map_partitions, scratch_folder
from oqa.kbs.permissions import replace_atomically
from oqa.kbs.processes import core_count

Outcome = TypeVar("Outcome")

DEFAULT_MEMORY = 2 << 30


class _HeldRows:
    """The rows that stay in memory, for as long as there is room."""

    def __init__(self, room: int) -> None:
        self._room = room
        self._lock = threading.Lock()
        self.frames: defaultdict[tuple[str, int], list[pl.DataFrame]] = defaultdict(list)

    def hold(self, name: str, partition: int, rows: pl.DataFrame) -> bool:
        size = int(rows.estimated_size())
        with self._lock:
            if fits := size <= self._room:
                self._room -= size
                self.frames[name, partition].append(rows)
        return fits


@dataclass(frozen=True)
class Workspace:
    """Where the steps of one mining run leave their rows, and how much memory each task may take."""

    folder: Path
    task_bytes: int
    scheduler: str | None = None
    progress: bool = False
    held: _HeldRows | None = None

    def rows_that_fit(self, bytes_per_row: int) -> int:
        return max(1, self.task_bytes // bytes_per_row)

    def partition_count(self, rows: int, bytes_per_row: int) -> int:
        return max(core_count(), math.ceil(rows / self.rows_that_fit(bytes_per_row)))

    def run(self, step: Callable[[int], Outcome], partitions: int, label: str) -> list[Outcome]:
        return map_partitions(step, range(partitions), self.scheduler, progress=label if self.progress else None)

    def write(self, name: str, partition: int, writer: object, rows: pl.DataFrame) -> None:
        """Adds to a partition. A `writer` that runs again replaces its own rows."""
        if self.held and self.held.hold(name, partition, rows):
            return
        folder = self.folder / name / str(partition)
        folder.mkdir(parents=True, exist_ok=True)
        with replace_atomically(folder / f"{writer}.parquet") as draft:
            rows.write_parquet(draft, compression="lz4", statistics=False)

    def scatter(self, name: str, partitions: int, writer: object, rows: pl.DataFrame, key: str) -> None:
        """Sends all rows with one key to one partition."""
        self.send(name, writer, rows, pl.col(key).hash() % partitions)

    def send(self, name: str, writer: object, rows: pl.DataFrame, destination: pl.Expr) -> None:
        placed = rows.with_columns(partition=destination)
        for (partition,), part in placed.partition_by("partition", as_dict=True, include_key=False).items():
            self.write(name, partition, writer, part)

    def read(self, name: str, partition: int) -> pl.LazyFrame | None:
        """None if nothing was sent there."""
        # Fails, rather than finding nothing, on a worker that does not share the folder.
        self.folder.stat()
        files = sorted((self.folder / name / str(partition)).glob("*.parquet"))
        parts = [pl.scan_parquet(files, glob=False, hive_partitioning=False)] if files else []
        if self.held:
            parts += [rows.lazy() for rows in self.held.frames.get((name, partition), ())]
        return pl.concat(parts) if parts else None


@contextmanager
def workspace(
    memory_limit: str | None, scheduler: str | None, work_dir: str | Path | None, progress: bool
) -> Iterator[Workspace]:
    memory = memory_bytes(memory_limit) if memory_limit else DEFAULT_MEMORY
    room = memory // 4
    with scratch_folder(work_dir) as folder:
        held = None if scheduler else _HeldRows(room)
        try:
            yield Workspace(folder, (memory - room) // core_count(), scheduler, progress, held)
        except (OSError, pl.exceptions.ComputeError) as error:
            if os.strerror(errno.ENOSPC) not in str(error):
                raise
            raise OqaError(f"no room left in {folder.parent}: free some space or give another --work-dir") from None


def repeated(keys: pl.Series, most: int | None = None) -> pl.Series:
    """Whether each integer occurs twice or more, and not over `most` times. Sorting is faster than counting."""
    ordered = keys.sort().to_numpy()
    wanted = pl.Series(ordered[1:][ordered[1:] == ordered[:-1]], dtype=keys.dtype)
    if most:
        crowded = pl.Series(ordered[most:][ordered[most:] == ordered[:-most]], dtype=keys.dtype)
        wanted = wanted.filter(~wanted.is_in(crowded.implode()))
    return keys.is_in(wanted.implode())


def self_join_batches(rows: pl.DataFrame, key: str, most_pairs: int) -> Iterator[pl.DataFrame]:
    """Cuts rows between keys, so that joining a batch to itself makes about `most_pairs` rows at most."""
    pairs = np.square(np.unique(rows[key].to_numpy(), return_counts=True)[1]).sum()
    batches = math.ceil(pairs / most_pairs)
    if batches <= 1:
        yield rows
    else:
        yield from rows.with_columns(batch=pl.col(key).hash(1) % batches).partition_by("batch", include_key=False)


def stacked(frames: Iterable[pl.DataFrame | None]) -> pl.DataFrame | None:
    present = [frame for frame in frames if frame is not None and frame.height]
    return pl.concat(present) if present else None
