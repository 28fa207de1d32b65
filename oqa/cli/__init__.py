"""The `oqa` command."""

import gc
import io
import logging
import os
import re
import sys

import click

from oqa.cli import asking, customizing, describing, interrupts, learning, loading, rules, serving, sql
from oqa.cli.output import ERROR, warn
from oqa.kbs.errors import OqaError
from oqa.kbs.processes import collect_seldom
from oqa.results import describe_error

CLOSED_PIPE = 141


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="oqa", message="%(prog)s %(version)s")
def cli() -> None:
    """Answer English questions from your own facts, with the evidence.

    Exit status: 0 done, 1 answer unknown, 2 error.

    \b
    Example:
      oqa ask "What is the capital of Kenya?"
      oqa load staff.csv
      oqa describe
      oqa ask "Who works in Sales?"
    """


for _module in (asking, customizing, describing, learning, loading, rules, serving, sql):
    for _command in _module.COMMANDS:
        cli.add_command(_command)


class _WarningHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn(record.getMessage())


def main() -> None:
    logging.getLogger("oqa").addHandler(_WarningHandler())
    collect_seldom()
    interrupts.watch()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    try:
        status = _run()
        sys.stdout.flush()
    except (Exception, KeyboardInterrupt) as error:
        status = _report(error)
        try:
            sys.stdout.flush()
        except OSError:
            # Or Python would try once more as it exits, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    # Spares a last collection of everything that was imported.
    gc.freeze()
    sys.exit(status)


def _run() -> int:
    # With `_OQA_COMPLETE` set, click prints completions and exits.
    if "_OQA_COMPLETE" in os.environ:
        cli.main(prog_name="oqa")
    for argument in sys.argv[1:]:
        if re.search("[\udc80-\udcff]", argument):
            raise OqaError(f"{argument} is not UTF-8 text; type it again, or rename the file.")
    try:
        # `cli.main` would give a closed pipe the status of an unknown answer.
        with cli.make_context("oqa", sys.argv[1:] or ["--help"]) as context:
            return cli.invoke(context) or 0
    except click.exceptions.Exit as done:
        return done.exit_code


def _report(error: BaseException) -> int:
    if interrupts.pressed.is_set():
        return interrupts.INTERRUPTED
    if isinstance(error, BrokenPipeError):
        return CLOSED_PIPE
    if isinstance(error, click.exceptions.NoArgsIsHelpError):
        error.show()
    elif isinstance(error, click.UsageError):
        warn(f"oqa: {error.format_message()} See `{error.ctx.command_path if error.ctx else 'oqa'} --help`.")
    elif isinstance(error, OSError):
        warn(f"oqa: {error.filename}: {error.strerror}" if error.filename else f"oqa: {error.strerror or error}")
    else:
        warn(f"oqa: {describe_error(error)}")
    return ERROR
