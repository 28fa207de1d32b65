"""Hands partitions of text to workers, and shows how much is done."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

from oqa.etl.extraction.documents import PARTITION_CHARACTERS, Partition
from oqa.kbs.partitions import stream_partitions

Outcome = TypeVar("Outcome")


def run_partitions[Outcome](
    function: Callable[[Partition], Outcome], partitions: Iterator[Partition], scheduler: str | None, progress: bool
) -> Iterator[tuple[Path, Outcome]]:
    """Each outcome with the file that it came from, in order."""
    opening, size = [], 0
    for partition in partitions:
        opening.append(partition)
        size += partition.characters
        if size > 2 * PARTITION_CHARACTERS:
            break
    # Starting a process and loading the parser in it takes longer than a small text does.
    workers = None if size > 2 * PARTITION_CHARACTERS else 1
    sent: deque[tuple[Path, int]] = deque()

    def remembered() -> Iterator[Partition]:
        for partition in chain(opening, partitions):
            sent.append((partition.path, partition.characters))
            yield partition

    with tqdm(unit=" characters", unit_scale=True, leave=False, disable=None if progress else True) as bar:
        for outcome in stream_partitions(function, remembered(), scheduler, workers=workers, processes=True):
            path, characters = sent.popleft()
            bar.set_description(path.name, refresh=False)
            bar.update(characters)
            yield path, outcome
