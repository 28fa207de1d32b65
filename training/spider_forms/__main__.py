"""Converts a Spider split, and measures the share of forms that give the gold rows through `kb.query`."""

import json
import runpy
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

import oqa
from oqa.kbs.errors import OqaError
from oqa.kbs.tables.catalog import read_catalog
from oqa.kbs.tables.model import StoredTable
from oqa.logic.printing import format_query
from training.spider_forms.converter import convert_sql
from training.spider_forms.scopes import ConversionError

type Record = dict[str, Any]
type Grader = Callable[[Record, Record], tuple[bool, float]]


def convert_question(question: Record, kb: oqa.KnowledgeBase, tables: Sequence[StoredTable], grade: Grader) -> Record:
    """Return the first form that gives the gold rows, else the first one. `matched` is None without gold rows."""
    attempts: list[Record] = []
    try:
        for index, form in enumerate(convert_sql(question["sql"], tables)):
            attempts.append(attempt := {"form": format_query(form), "variant": index, "matched": False})
            try:
                prediction = kb.query(attempt["form"]).to_dict()
            except OqaError as error:
                attempt["error"] = str(error)
                continue
            attempt["matched"] = grade(question, prediction)[0] if "rows" in question else None
            if attempt["matched"] is not False:
                return attempt
    except ConversionError as error:
        attempts.append({"form": None, "matched": False, "error": str(error)})
    return attempts[0] | {"matched": False if "rows" in question else None}


def load_tables(kb: oqa.KnowledgeBase, database_path: Path) -> list[StoredTable]:
    """Load `database_path` unless `kb` exists. A database that is refused has no tables, so its questions fail."""
    try:
        if not kb.path.exists():
            kb.load(database_path)
        with kb.store.read() as cursor:
            return list(read_catalog(cursor).values())
    except OqaError as error:
        click.echo(str(error), err=True)
        return []


@click.command(help=__doc__)
@click.option(
    "--shared", "shared_directory", type=click.Path(exists=True, path_type=Path), default="../shared", show_default=True
)
@click.option("--split", type=click.Choice(["train", "dev"]), default="train", show_default=True)
@click.option(
    "--stores",
    "store_directory",
    type=click.Path(path_type=Path),
    required=True,
    help="Loaded databases are kept here.",
)
@click.option(
    "--output", "output_path", type=click.Path(path_type=Path), required=True, help="JSON Lines of the forms."
)
def main(shared_directory: Path, split: str, store_directory: Path, output_path: Path) -> None:
    score = runpy.run_path(str(shared_directory / "score.py"))
    spider_directory = shared_directory / "data" / "questions" / "spider"
    by_database = defaultdict(list)
    for question in score["read"](spider_directory / f"{split}.jsonl.gz"):
        by_database[question["kb"]].append(question)
    store_directory.mkdir(parents=True, exist_ok=True)
    counts: Counter[str] = Counter()
    with output_path.open("w", encoding="utf-8") as output:
        for database, questions in by_database.items():
            kb = oqa.open(store_directory / f"{Path(database).stem}.duckdb")
            tables = load_tables(kb, spider_directory / database)
            for question in questions:
                record = convert_question(question, kb, tables, score["grade_prediction"])
                print(
                    json.dumps({"id": question["id"], "database": Path(database).stem} | record),
                    file=output,
                    flush=True,
                )
                counts["graded"] += "rows" in question
                counts["matched"] += bool(record["matched"])
                counts["matched_by_first_variant"] += bool(record["matched"]) and record["variant"] == 0
    shares = {name: round(100 * count / counts["graded"], 1) for name, count in counts.items() if name != "graded"}
    click.echo(json.dumps({"questions_with_rows": counts["graded"]} | shares))


if __name__ == "__main__":
    main()
