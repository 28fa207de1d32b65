"""Runs each measured piece of work in a process of its own, and prints comparisons."""

import multiprocessing
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

OQA = str(Path(sys.executable).with_name("oqa"))


@dataclass(frozen=True)
class Side:
    name: str
    amount: float
    peak_bytes: int | None = None


@dataclass(frozen=True)
class Run:
    value: Any
    peak_bytes: int

    def side(self, name: str) -> Side:
        return Side(name, self.value, self.peak_bytes)


def isolated(work: Callable[..., Any], *arguments: Any) -> Run:
    """The peak is that of the process or of its largest child."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, work, *arguments).result()


def in_turn(rounds: int, sides: dict[str, tuple[Any, ...]]) -> dict[str, list[Run]]:
    """Each side is a function and its arguments. They alternate, so that a busy spell of the machine slows them all."""
    runs: dict[str, list[Run]] = {name: [] for name in sides}
    for _ in range(rounds):
        for name, call in sides.items():
            runs[name].append(isolated(*call))
    return runs


def middles(runs: dict[str, list[Run]]) -> list[Side]:
    """The median of each side's values, which may be lists, with its highest peak."""
    return [Side(name, median(pooled(own)), max(run.peak_bytes for run in own)) for name, own in runs.items()]


def pooled(runs: list[Run]) -> list[float]:
    return [value for run in runs for value in (run.value if isinstance(run.value, list) else [run.value])]


def _with_peak(work: Callable[..., Any], *arguments: Any) -> Run:
    value = work(*arguments)
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return Run(value, peak if sys.platform == "darwin" else peak * 1024)


def seconds(work: Callable[..., object], *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def command_seconds(*command: object) -> float:
    start = time.perf_counter()
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    # Status 1 with no output is Python failing, not an unknown answer.
    if done.returncode and not (done.returncode == 1 and done.stdout):
        raise RuntimeError(f"{command} failed: {done.stderr}")
    return time.perf_counter() - start


def disk_bytes(path: Path) -> int:
    return sum(file.stat().st_size for file in (path.rglob("*") if path.is_dir() else [path]) if file.is_file())


def figure(side: Side, unit: str) -> None:
    amount = f"{side.amount:,.0f}" if side.amount >= 100 else f"{side.amount:.3g}"
    peak = f"peak {side.peak_bytes / 1e9:.2f} GB" if side.peak_bytes else ""
    print(f"  {side.name:44}{amount:>12} {unit:16}{peak}".rstrip(), flush=True)


def compare(
    title: str, unit: str, ours: Side, *others: Side, faster: float | None = None, within: float | None = None
) -> None:
    """Amounts are costs. The target, against the first of the others, is `faster` times less or `within` times more."""
    print(title)
    for side in (ours, *others):
        figure(side, unit)
    if faster is not None:
        ratio = others[0].amount / ours.amount
        verdict(f"{others[0].name} / {ours.name} = {ratio:.2f}×; target {faster:g}× or more", ratio >= faster)
    if within is not None:
        ratio = ours.amount / others[0].amount
        verdict(f"{ours.name} / {others[0].name} = {ratio:.2f}×; target within {within:g}×", ratio <= within)


def verdict(text: str, met: bool) -> None:
    print(f"  {text}: {'met' if met else 'MISSED'}\n", flush=True)
