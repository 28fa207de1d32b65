"""`oqa describe`."""

from pathlib import Path

import click

from oqa.cli import options
from oqa.cli.output import say, say_json


@click.command()
@click.argument("words", nargs=-1, metavar="[NAME]")
@options.db
@options.as_json
@options.encoder
def describe(words: tuple[str, ...], db: str | None, as_json: bool, encoder: Path | None) -> None:
    """Show what the store holds, with example questions.

    With a name, show that source, table, column, relation, term or entity.

    \b
    Example:
      oqa describe
      oqa describe salary --json
    """
    description = options.open_or_starter(db, encoder).describe(" ".join(words) or None)
    if as_json:
        say_json(description.to_dict())
    else:
        say(description)


COMMANDS = (describe,)
