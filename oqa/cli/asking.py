"""`oqa ask` and `oqa query`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from oqa.cli import options
from oqa.cli.output import DONE, ERROR, UNKNOWN, say, say_json, wants_colour, warn, write_csv_rows
from oqa.display.tables import list_csv_rows
from oqa.display.terminal import EVERYTHING, Limits, result_text
from oqa.display.text import printable, verdict
from oqa.kbs.errors import OqaError
from oqa.results import Result

if TYPE_CHECKING:
    from oqa.api import KnowledgeBase


BATCH_CSV_HEADER = ("id", "question", "status", "confidence", "answer", "reason")


@dataclass(frozen=True)
class Printer:
    as_json: bool
    as_csv: bool
    show_all: bool
    pick_hint: str = ""

    def __post_init__(self) -> None:
        options.check_output_format(self.as_json, self.as_csv)

    def show(self, result: Result, id: object = None) -> None:
        if self.as_json:
            say_json({"id": id} | result.to_dict())
        elif self.as_csv:
            _write_result_csv(result)
        else:
            limits = EVERYTHING if self.show_all else Limits(hint=" (--all shows them)")
            print(result_text(result, replace(limits, pick_hint=self.pick_hint), wants_colour()))

    def show_batch_result(self, result: Result, id: object) -> None:
        if self.as_json:
            self.show(result, id)
        elif self.as_csv:
            # Each result has its own columns, so a batch has one record for each answer's text.
            fields = (id, result.question, result.status, round(float(result.confidence), 4))
            write_csv_rows((*fields, text, result.reason) for text in result.texts or [""])
        else:
            say(printable(f"[{id}] {result.question}"))
            self.show(result)
            print()

    def finish(self, result: Result) -> int:
        if result.status == "error":
            if self.as_json:
                self.show(result)
            raise OqaError(result.reason)
        self.show(result)
        return UNKNOWN if result.status == "unknown" else DONE


def _write_result_csv(result: Result) -> None:
    """Standard output holds only the table."""
    if result.status == "unknown":
        warn(verdict(result))
    else:
        write_csv_rows(list_csv_rows(result))
    for note in result.notes:
        warn(f"Note: {note}")


@click.command()
@click.argument("words", nargs=-1, metavar="[QUESTION]")
@click.option(
    "--batch",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="Answer each line of this file: JSON with id and question, or plain text. - is standard input.",
)
@click.option(
    "--processes", type=options.COUNT, metavar="N", help="How many share a batch. Default: up to 4, for a long one."
)
@click.option("--pick", type=options.COUNT, metavar="N", help="Answer by other reading N.")
@options.db
@options.as_json
@options.as_csv
@options.explain
@options.show_all
@options.sources
@options.min_confidence
@options.encoder
def ask(
    words: tuple[str, ...],
    batch: Path | None,
    processes: int | None,
    pick: int | None,
    db: str | None,
    as_json: bool,
    as_csv: bool,
    show_all: bool,
    encoder: Path | None,
    **settings: Any,
) -> int:
    """Answer a question, with the evidence.

    With no question, this is a prompt that keeps the store warm.

    \b
    Example:
      oqa ask "What is the capital of Kenya?"
      oqa ask --batch questions.txt --json
    """
    if words and batch:
        raise click.UsageError("Give a question or --batch, not both.")
    if pick and not words:
        raise click.UsageError("--pick needs a question.")
    pick_hint = " (--pick N)" if words else "" if batch else " (type its number)"
    printer, kb = Printer(as_json, as_csv, show_all, pick_hint), options.open_or_starter(db, encoder)
    result: Result | None = None

    def pick_reading(previous: Result, number: int) -> Result:
        return kb.pick_reading(previous, number, sources=settings["sources"], explain=settings["explain"])

    def answer_line(line: str) -> int:
        nonlocal result
        if result and line.strip() in [str(number + 1) for number in range(len(result.alternatives))]:
            result = pick_reading(result, int(line))
        else:
            result = next(kb.ask_many([line], **settings))
        return printer.finish(pick_reading(result, pick) if pick and result.status != "error" else result)

    if words:
        return answer_line(" ".join(words))
    # A fault of the store is one error, not one for each question.
    kb.sources()
    if batch:
        return _ask_batch(kb, batch, printer, settings | {"processes": processes})

    from oqa.cli.prompt import converse

    return converse("ask", answer_line, "Ask a question.")


def _ask_batch(kb: KnowledgeBase, path: Path, printer: Printer, settings: dict[str, Any]) -> int:
    from oqa.cli.batch import read_batch

    lines = read_batch(path)
    results = kb.ask_many([line.question for line in lines if not line.fault], **settings)
    status = DONE
    if printer.as_csv:
        write_csv_rows([BATCH_CSV_HEADER])
    for line in lines:
        result = Result(line.question, "error", reason=line.fault) if line.fault else next(results)
        printer.show_batch_result(result, line.id)
        if result.status == "error":
            status = ERROR
    return status


@click.command()
@click.argument("text", metavar="QUERY")
@options.db
@options.as_json
@options.as_csv
@options.explain
@options.show_all
@options.sources
def query(text: str, db: str | None, as_json: bool, as_csv: bool, show_all: bool, **settings: Any) -> int:
    """Run a tuple query.

    \b
    Example:
      oqa query '?x: (?x, is a, fruit) (?x, source of, vitamin c)'
    """
    return Printer(as_json, as_csv, show_all).finish(options.open_or_starter(db).query(text, **settings))


COMMANDS = (ask, query)
