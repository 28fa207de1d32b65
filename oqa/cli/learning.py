"""`oqa train` and `oqa eval`."""

from pathlib import Path
from typing import Any

import click

import oqa
from oqa.cli import options
from oqa.cli.output import say, say_json


@click.command()
@click.argument("files", nargs=-1, required=True, type=options.FILE, metavar="FILE...")
@click.option("--fit-weights", is_flag=True, help="Fit the weights even to fewer than 20 questions.")
@options.db
@options.encoder
def train(files: tuple[Path, ...], fit_weights: bool, db: str | None, encoder: Path | None) -> None:
    """Adapt the model to questions with known answers.

    Each line is JSON with a question and its answers. The model is saved in the store, and later asks use it.

    \b
    Example:
      oqa train pairs.jsonl
    """
    say(oqa.open(db, encoder=encoder).train(files, fit_weights=fit_weights, progress=True))


@click.command("eval")
@click.argument("file", type=options.FILE)
@options.db
@options.as_json
@options.sources
@options.min_confidence
@options.encoder
def evaluate(file: Path, db: str | None, as_json: bool, encoder: Path | None, **settings: Any) -> None:
    """Score the answers to questions with known answers.

    \b
    Example:
      oqa eval pairs.jsonl --min-confidence 0
    """
    slices = oqa.open(db, encoder=encoder).evaluate(file, progress=True, **settings)
    if as_json:
        for figures in slices:
            say_json(figures)
    else:
        for name in slices[0]:
            say(f"{name:10}" + "".join(f"{figures[name]:>12}" for figures in slices))


COMMANDS = (train, evaluate)
