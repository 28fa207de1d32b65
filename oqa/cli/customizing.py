"""`oqa terms` and `oqa corrections`."""

from pathlib import Path

import click

import oqa
from oqa.cli import options
from oqa.cli.output import say, say_json
from oqa.display.descriptions import format_term
from oqa.display.text import printable


@click.group()
def terms() -> None:
    """Define your own synonyms, measures and filters.

    \b
    Example:
      oqa terms add revenue "price times quantity"
    """


@terms.command("add")
@click.argument("term")
@click.argument("definition")
@options.db
@options.encoder
def add_term(term: str, definition: str, db: str | None, encoder: Path | None) -> None:
    """Define a term as a column, a value, a formula or a condition.

    \b
    Example:
      oqa terms add pay salary
      oqa terms add revenue "price * quantity"
      oqa terms add "active customer" "customers with more than 3 orders"
    """
    say(printable(f"Defined {format_term(oqa.open(db, encoder=encoder).terms.add(term, definition))}"))


@terms.command("list")
@options.db
@options.as_json
def list_terms(db: str | None, as_json: bool) -> None:
    """List the terms.

    \b
    Example:
      oqa terms list
    """
    stored = oqa.open(db).terms.list()
    if as_json:
        say_json([vars(term) for term in stored])
    else:
        for term in stored:
            say(printable(format_term(term)))


@terms.command("remove")
@click.argument("term")
@options.db
def remove_term(term: str, db: str | None) -> None:
    """Remove a term.

    \b
    Example:
      oqa terms remove revenue
    """
    oqa.open(db).terms.remove(term)
    say(f"Removed {term!r}.")


@click.group()
def corrections() -> None:
    """Correct an answer, for its question and for the same wording about other names.

    \b
    Example:
      oqa corrections add "Where does Karim Dufresne sit?" Tallinn
    """


@corrections.command("add", context_settings={"ignore_unknown_options": True})
@click.argument("question")
@click.argument("answers", nargs=-1, metavar="[ANSWER]...")
@click.option("--query", metavar="QUERY", help="Answer the question by this query.")
@click.option("--pick", type=options.COUNT, metavar="N", help="Answer the question by its other reading N.")
@click.option("--wrong", is_flag=True, help="The answers are wrong: do not give them again.")
@options.db
@options.encoder
def add_correction(
    question: str,
    answers: tuple[str, ...],
    query: str | None,
    pick: int | None,
    wrong: bool,
    db: str | None,
    encoder: Path | None,
) -> None:
    """Give the right answer to a question. Give a list as several arguments.

    \b
    Example:
      oqa corrections add "Who is in Porto?" "Paula Achterberg" "Noor Castellan"
    """
    if sum(map(bool, (answers, query, pick))) != 1:
        raise click.UsageError("Give the answers, --query or --pick.")
    kb = oqa.open(db, encoder=encoder)
    query = kb.pick_reading(kb.ask(question), pick).query if pick else query
    correction = kb.corrections.add(
        question, () if wrong else answers, query=query, wrong_answers=answers if wrong else ()
    )
    say(printable(f"Saved correction {correction}"))


@corrections.command("list")
@options.db
@options.as_json
def list_corrections(db: str | None, as_json: bool) -> None:
    """List the corrections, oldest first.

    \b
    Example:
      oqa corrections list
    """
    stored = oqa.open(db).corrections.list()
    if as_json:
        say_json([correction.to_dict() for correction in stored])
    else:
        for correction in stored:
            say(printable(str(correction)))


@corrections.command("undo")
@click.argument("id", type=int, required=False)
@options.db
def undo_correction(id: int | None, db: str | None) -> None:
    """Delete a correction. Default: the latest.

    \b
    Example:
      oqa corrections undo 3
    """
    say(printable(f"Deleted correction {oqa.open(db).corrections.undo(id)}"))


COMMANDS = (terms, corrections)
