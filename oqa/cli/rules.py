"""`oqa mine` and `oqa rules`."""

from pathlib import Path
from typing import Any, Literal

import click

import oqa
from oqa.cli import options
from oqa.cli.output import say
from oqa.display.text import counted

work_dir = click.option(
    "--work-dir", type=options.PATH, metavar="FOLDER", help="Where to spill. Dask workers must share it."
)
first = click.argument("first")
second = click.argument("second")
kind = click.argument("kind", type=click.Choice(["templates", "rewrites"]))
file = click.argument("file", type=options.FILE)


@click.group()
def mine() -> None:
    """Learn other wordings of questions and relations.

    \b
    Example:
      oqa mine rewrites
    """


@mine.command()
@click.argument("files", nargs=-1, required=True, type=options.PATH, metavar="FILE...")
@options.db
@click.option("--min-count", type=options.COUNT, metavar="N", help="Keep template pairs seen this often.")
@click.option("--max-slot-words", type=options.COUNT, metavar="N", help="The most words that a slot may hold.")
@click.option("--similarity", type=options.PROBABILITY, metavar="J", help="Merge clusters that are this alike.")
@options.memory_limit
@options.scheduler
@work_dir
def paraphrases(files: tuple[Path, ...], db: str | None, **settings: Any) -> None:
    """Mine templates from clusters or pairs of questions.

    \b
    Example:
      oqa mine paraphrases clusters.txt
    """
    say(oqa.open(db).mine_paraphrases(files, progress=True, **options.given(settings)))


@mine.command()
@options.db
@click.option("--min-shared", type=options.COUNT, metavar="N", help="Keep relations that share this many pairs.")
@click.option("--min-confidence", type=options.PROBABILITY, metavar="P", help="Keep rewrites that are this sure.")
@click.option("--max-relations", type=options.COUNT, metavar="N", help="Skip a pair that has more relations.")
@options.memory_limit
@options.scheduler
@work_dir
def rewrites(db: str | None, **settings: Any) -> None:
    """Mine relations that join the same things.

    \b
    Example:
      oqa mine rewrites --min-shared 10
    """
    say(oqa.open(db).mine_rewrites(progress=True, **options.given(settings)))


@click.group()
def rules() -> None:
    """Add, veto, import and export rules.

    A rule pairs two relations, or two question templates with _ for the name.

    \b
    Example:
      oqa rules add "reports to" "manager"
    """


@rules.command()
@first
@second
@click.option("--inverted", is_flag=True, help="The second relation reads the other way.")
@options.db
def add(first: str, second: str, inverted: bool, db: str | None) -> None:
    """Declare two relations, or two templates, synonyms.

    \b
    Example:
      oqa rules add "wrote" "author" --inverted
      oqa rules add "where does _ sit" "what is the office of _"
    """
    oqa.open(db).rules.add(first, second, inverted=inverted)
    say(f"{first!r} now also means {second!r}{', read the other way' if inverted else ''}.")


@rules.command()
@first
@second
@options.db
def veto(first: str, second: str, db: str | None) -> None:
    """Forbid a rule, whether mined or built in.

    \b
    Example:
      oqa rules veto "was born in" "died in"
    """
    oqa.open(db).rules.veto(first, second)
    say(f"No rule now joins {first!r} and {second!r}.")


@rules.command()
@first
@second
@options.db
def forget(first: str, second: str, db: str | None) -> None:
    """Undo an add or a veto.

    \b
    Example:
      oqa rules forget "was born in" "died in"
    """
    oqa.open(db).rules.forget(first, second)
    say(f"Forgot your rule on {first!r} and {second!r}.")


@rules.command()
@kind
@file
@options.db
@options.overwrite
def export(kind: Literal["templates", "rewrites"], file: Path, db: str | None, overwrite: bool) -> None:
    """Write rules as TSV, or as Parquet if FILE ends so.

    \b
    Example:
      oqa rules export rewrites rewrites.tsv
    """
    say(f"Wrote {counted(oqa.open(db).rules.export(kind, file, overwrite=overwrite), 'rule')} to {file}.")


@rules.command("import")
@kind
@file
@options.db
def import_rules(kind: Literal["templates", "rewrites"], file: Path, db: str | None) -> None:
    """Read rules from TSV, Parquet or the 2014 release.

    \b
    Example:
      oqa rules import rewrites rewrites.tsv
    """
    say(f"Imported {counted(oqa.open(db).rules.load(kind, file), 'rule')}.")


COMMANDS = (mine, rules)
