"""Ctrl-C. A long DuckDB statement does not return to Python to see it, and then reports it as an error of its own."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

INTERRUPTED = 130
GRACE_SECONDS = 3


def _exit_soon() -> None:
    # A pool would wait for its workers to finish their tasks.
    if workers := sys.modules.get("multiprocessing"):
        for worker in workers.active_children():
            worker.terminate()
    time.sleep(GRACE_SECONDS)
    # A store survives being killed at any point.
    os._exit(INTERRUPTED)


pressed = threading.Event()
_reactions: list[Callable[[], object]] = [_exit_soon]


def watch() -> None:
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        return
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach(), warn_on_full_buffer=False)
    signal.signal(signal.SIGINT, _raise)
    threading.Thread(target=_react, args=[reader], daemon=True).start()


@contextmanager
def instead_of_exiting(reaction: Callable[[], object]) -> Iterator[None]:
    _reactions.append(reaction)
    try:
        yield
    finally:
        _reactions.pop()


def _raise(number: int, frame: FrameType | None) -> None:
    pressed.set()
    raise KeyboardInterrupt


def _react(signals: socket.socket) -> None:
    while number := signals.recv(1):
        if number[0] == signal.SIGINT:
            _reactions[-1]()
