"""Options that several commands share, and the store that they name."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import oqa
from oqa.cli.output import warn

if TYPE_CHECKING:
    from oqa.api import KnowledgeBase
    from oqa.store_selection import StoreSelector

FILE = click.Path(dir_okay=False, path_type=Path)
PATH = click.Path(path_type=Path)
COUNT = click.IntRange(min=1)


class _Probability(click.FloatRange):
    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        return self.fail("give a number from 0 to 1.", param, ctx) if math.isnan(number) else number


PROBABILITY = _Probability(0, 1)


def _complete_source(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    try:
        return [source.name for source in oqa.open(context.params.get("db")).sources() if source.name.startswith(typed)]
    except oqa.OqaError:
        return []


def _not_empty(context: click.Context, parameter: click.Parameter, path: str | None) -> str | None:
    # An unset shell variable must not send a drop to the default store.
    if path == "":
        raise click.BadParameter("the path is empty.")
    return path


db = click.option(
    "--db",
    type=click.Path(dir_okay=False),
    callback=_not_empty,
    metavar="PATH",
    help="The store. Default: $OQA_DB, then ./oqa.duckdb.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
as_csv = click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
show_all = click.option("--all", "show_all", is_flag=True, help="Do not cut long lists.")
explain = click.option("--explain", is_flag=True, help="Show each step, the proof, the score and the SQL.")
source_name = click.argument("source", shell_complete=_complete_source)
sources = click.option(
    "--source",
    "sources",
    multiple=True,
    metavar="NAME",
    shell_complete=_complete_source,
    help="Use only this source. May be repeated.",
)
new_source = click.option("--source", metavar="NAME", help="The source to keep the facts under.")
min_confidence = click.option(
    "--min-confidence", type=PROBABILITY, metavar="P", help="Answer only when this sure; 0 gives the best reading."
)
encoder = click.option(
    "--encoder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Read the sentence encoder from this folder, not from the model hub.",
)
memory_limit = click.option("--memory-limit", metavar="SIZE", help="Spill to disk beyond this, such as 2GB.")
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler.")
overwrite = click.option("--overwrite", is_flag=True, help="Replace the file if it exists.")


def check_output_format(as_json: bool, as_csv: bool) -> None:
    if as_json and as_csv:
        raise click.UsageError("Give --json or --csv, not both.")


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Leaves out what the user did not set, so that each default is written once, in the library."""
    return {name: value for name, value in options.items() if value not in (None, ())}


def create_store_selector(db: str | None, encoder: Path | None = None) -> StoreSelector:
    from oqa.store_selection import StoreSelector

    selector = StoreSelector(db, encoder)
    if selector.get_current().is_starter:
        warn("Using the starter KB: there is no ./oqa.duckdb. `oqa load FILE` makes one from your own facts.")
    return selector


def open_or_starter(db: str | None, encoder: Path | None = None) -> KnowledgeBase:
    return create_store_selector(db, encoder).get_current()
