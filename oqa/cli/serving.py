"""`oqa serve` and `oqa mcp`."""

import sys
from pathlib import Path

import click

from oqa.cli import options
from oqa.cli.output import say, warn
from oqa.kbs.errors import OqaError


@click.command()
@options.db
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes any free port.")
@options.encoder
def serve(db: str | None, port: int, encoder: Path | None) -> None:
    """Serve a page and a JSON endpoint on this machine.

    \b
    Example:
      oqa serve --port 8080
    """
    try:
        from oqa.server import app, feedback, running
    except ModuleNotFoundError as error:
        raise OqaError(f"The page needs {error.name}; in the OQA checkout, run: pip install '.[serve]'") from error

    selector = options.create_store_selector(db, encoder)
    # A fault of the store is reported now, not on the page.
    selector.get_current().sources()
    # The starter KB lies in a cache that may be deleted, so its marks go where the user's own store would be.
    marks = feedback.Feedback(selector.own.path)

    def announce(address: str) -> None:
        warn(f"Marked answers go to {marks.path}. Ctrl-C stops the server.")
        say(f"Serving on {address}")
        sys.stdout.flush()

    running.serve(app.create_app(selector, marks), port, announce)


@click.command()
@options.db
@options.encoder
def mcp(db: str | None, encoder: Path | None) -> None:
    """Serve read-only tools to an agent, by the Model Context Protocol on standard input and output.

    \b
    Example:
      oqa mcp --db sales.duckdb
    """
    try:
        from oqa.mcp_server import create_server
    except ModuleNotFoundError as error:
        raise OqaError(f"The MCP server needs {error.name}; in the OQA checkout, run: pip install '.[mcp]'") from error

    create_server(options.create_store_selector(db, encoder)).run("stdio")


COMMANDS = (serve, mcp)
