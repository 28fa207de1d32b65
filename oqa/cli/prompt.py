"""The loop behind the question prompt and the SQL shell."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

import click

from oqa.cli import interrupts
from oqa.cli.output import DONE, ERROR, warn
from oqa.results import describe_error

HISTORY_LENGTH = 1000
QUIT_WORDS = ("exit", "quit", ".exit", ".quit", "\\q")


def converse(
    name: str, respond: Callable[[str], object], greeting: str, is_complete: Callable[[str], bool] = bool
) -> int:
    """An error ends only its own turn. It sets the exit status when the input is a script, not a person."""
    typed = sys.stdin.isatty()
    status = DONE
    if typed:
        warn(f"{greeting} Ctrl-D leaves.")
    with _history(name, typed), interrupts.instead_of_exiting(lambda: None):
        while True:
            try:
                if (text := _read(name if typed and sys.stdout.isatty() else None, is_complete)) is None:
                    return status
                respond(text)
                sys.stdout.flush()
            except (Exception, KeyboardInterrupt) as error:
                if typed and interrupts.pressed.is_set():
                    interrupts.pressed.clear()
                    warn("")
                elif not (interrupts.pressed.is_set() or isinstance(error, OSError | KeyboardInterrupt)):
                    warn(f"oqa: {describe_error(error)}")
                    status = DONE if typed else ERROR
                else:
                    raise


def _read(name: str | None, is_complete: Callable[[str], bool]) -> str | None:
    text = ""
    while not text or not is_complete(text):
        try:
            line = input(f"{'...' if text else name}> " if name else "")
        except EOFError:
            if name:
                print()
            return text or None
        if not text and line.strip().rstrip(";").lower() in QUIT_WORDS:
            return None
        text = f"{text}\n{line}" if text else line.lstrip()
    return text


@contextmanager
def _history(name: str, wanted: bool) -> Iterator[None]:
    if not wanted or not find_spec("readline"):
        yield
        return
    import readline

    path = Path(click.get_app_dir("oqa")) / f"{name}-history"
    readline.set_history_length(HISTORY_LENGTH)
    with suppress(OSError):
        readline.read_history_file(path)
    try:
        yield
    finally:
        with suppress(OSError):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            readline.write_history_file(path)
