"""The commands that put facts in and take them out."""

from pathlib import Path
from typing import Any

import click

import oqa
from oqa.cli import options
from oqa.cli.output import say, say_json, warn, write_tsv_rows
from oqa.display.text import counted, printable
from oqa.etl.options import EXPORT_FORMATS, FORMAT_NAMES

paths = click.argument("paths", nargs=-1, required=True, type=options.PATH, metavar="PATH...")
embed = click.option(
    "--embed/--no-embed", default=None, help="Index passages by meaning too. Default: unless the documents are large."
)


@click.command()
@paths
@options.db
@options.new_source
@click.option("--format", metavar="F", help=f"Read the files as this: {', '.join(FORMAT_NAMES)}.")
@click.option("--strict", is_flag=True, help="Stop at a malformed line instead of skipping it.")
@click.option(
    "--key", multiple=True, metavar="COLUMN", help="The column that names a table's rows, or TABLE=COLUMN for each."
)
@click.option("--join", multiple=True, metavar="T.COLUMN=U.COLUMN", help="Declare a foreign key. May be repeated.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, where a table leaves it open.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read a date such as 01/02/2024.")
@click.option("--encoding", metavar="NAME", help="The encoding of a file that is not UTF-8, such as cp1252.")
@embed
@options.encoder
@options.memory_limit
def load(paths: tuple[Path, ...], db: str | None, encoder: Path | None, key: tuple[str, ...], **settings: Any) -> None:
    """Load tables, triples and documents from files or directories.

    The format is recognised. Loading a file again replaces its facts.

    \b
    Example:
      oqa load staff.csv
      oqa load dumps/ --source archive
    """
    report = oqa.open(db, encoder=encoder).load(
        paths, key=",".join(key) or None, progress=True, **options.given(settings)
    )
    for warning in report.warnings:
        warn(warning)
    say(report.summary)


@click.command()
@paths
@options.db
@options.new_source
@click.option("--tsv", is_flag=True, help="Store nothing; print sentence, rel, arg1 and arg2.")
@click.option("--sentence-per-line", is_flag=True, help="Take each line as one sentence, kept as written.")
@options.scheduler
@embed
@options.encoder
@options.memory_limit
def extract(paths: tuple[Path, ...], db: str | None, encoder: Path | None, tsv: bool, **settings: Any) -> None:
    """Extract facts from documents, and store their passages.

    \b
    Example:
      oqa extract notes/ --source notes
    """
    if tsv:
        parser_settings = {name: settings[name] for name in ("sentence_per_line", "scheduler")}
        triples = oqa.extract_triples(paths, progress=True, **parser_settings)
        write_tsv_rows((triple.sentence, triple.rel, triple.arg1, triple.arg2) for triple in triples)
    else:
        say(oqa.open(db, encoder=encoder).extract(paths, progress=True, **settings))


@click.command()
@paths
@click.option("--seeds", type=options.FILE, required=True, help="About ten example pairs, as two columns.")
@click.option("--relation", metavar="WORDS", help="The relation to keep the pairs under.")
@click.option("--limit", type=options.COUNT, metavar="N", help="Keep the best N pairs.")
@options.db
@options.new_source
@click.option("--tsv", is_flag=True, help="Store nothing; print arg1, arg2, confidence, support and sentence.")
@options.scheduler
def grow(
    paths: tuple[Path, ...], relation: str | None, db: str | None, source: str | None, tsv: bool, **settings: Any
) -> None:
    """Find more pairs like your examples in text.

    \b
    Example:
      oqa grow articles/ --seeds births.tsv --relation "was born in"
    """
    settings = options.given(settings) | {"progress": True}
    if tsv:
        write_tsv_rows(
            (pair.arg1, pair.arg2, f"{pair.confidence:.3f}", str(pair.support), pair.sentence)
            for pair in oqa.grow_pairs(paths, **settings)
        )
    elif relation:
        pairs = oqa.open(db).grow(paths, relation=relation, source=source, **settings)
        say(f"Stored {counted(len(pairs), 'pair')} under {relation!r}.")
    else:
        raise click.UsageError("Name the relation with --relation, or only print the pairs with --tsv.")


@click.command()
@options.db
@options.as_json
def sources(db: str | None, as_json: bool) -> None:
    """List the sources in the store.

    \b
    Example:
      oqa sources
    """
    listed = options.open_or_starter(db).sources()
    if as_json:
        say_json([vars(source) for source in listed])
    elif not listed:
        warn("The store is empty. `oqa load FILE` adds facts.")
    else:
        width = max(len(printable(source.name)) for source in listed)
        for source in listed:
            passages = f", {counted(source.passages, 'passage')}" if source.passages else ""
            say(f"{printable(source.name):{width}}  {source.facts:>11,} facts{passages}")


@click.command()
@options.source_name
@options.db
def drop(source: str, db: str | None) -> None:
    """Remove a source and its facts.

    \b
    Example:
      oqa drop staff
    """
    oqa.open(db).drop(source)
    say(f"Dropped {source!r}.")


@click.command()
@click.argument("file", type=options.FILE)
@options.db
@options.sources
@click.option("--format", type=click.Choice(EXPORT_FORMATS), help="Default: by the file's name.")
@options.overwrite
def export(file: Path, db: str | None, **settings: Any) -> None:
    """Write facts as Parquet, TSV or N-Triples.

    \b
    Example:
      oqa export facts.parquet --source staff
    """
    say(oqa.open(db).export(file, **settings))


COMMANDS = (load, extract, grow, sources, drop, export)
