"""The text notation of programs, and the files of annotated questions that use it. See data/annotated/README.md."""

import csv
import io
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from oqa.parser.neural.grammar import START, Action, CellValue, ColumnRef, ProgramError, Span, TableRef, advance_stack

ANNOTATED_DIRECTORY = Path(__file__).parents[1] / "data" / "annotated"

# Table id to its name and its headers.
type Headers = Mapping[int, tuple[str, Sequence[str]]]

_TOKEN = re.compile(
    r"""\[(?P<column>[^\]]+)\]|@(?P<table>[\w-]+)|"(?P<span>[^"]+)"|`(?P<value>[^`]+)`|(?P<keyword>\S+)"""
)


@dataclass(frozen=True)
class AnnotatedStore:
    name: str
    # File name to CSV text.
    files: dict[str, str]
    # Question and program.
    questions: list[tuple[str, str]]


def read_annotated_stores(path: Path) -> list[AnnotatedStore]:
    stores = []
    for block in re.split(r"(?m)^=== ", path.read_text(encoding="utf-8"))[1:]:
        name, _, body = block.partition("\n")
        data, _, questions = body.partition("--- questions\n")
        files = dict(part.split("\n", 1) for part in re.split(r"(?m)^--- ", data)[1:])
        pairs = [line.partition(" => ")[::2] for line in questions.splitlines() if line.strip()]
        stores.append(AnnotatedStore(f"{path.stem}-{name.strip()}", files, pairs))
    return stores


def parse_program(text: str, headers: Headers) -> list[Action]:
    """A query's table may be left out if there is only one, and so may each final `end`."""
    actions: list[Action] = []
    for token in _TOKEN.finditer(text):
        match token.lastgroup:
            case "column":
                tables = [action.table for action in actions if isinstance(action, TableRef)]
                actions.append(_find_column(token["column"], headers, tables))
            case "table":
                actions.append(_find_table(token["table"], headers))
            case "span":
                actions.append(Span(token["span"]))
            case "value":
                actions.append(CellValue(token["value"]))
            case _:
                actions.append(token["keyword"])
    if actions == ["unknown"]:
        return actions
    program: list[Action] = []
    stack = START
    for action in actions:
        if stack[:1] in (("root",), ("query",)) and len(headers) == 1 and not isinstance(action, TableRef):
            program.append(TableRef(next(iter(headers))))
            stack = advance_stack(stack, program[-1])
        program.append(action)
        stack = advance_stack(stack, action)
    if set(stack) - {"clauses"}:
        raise ProgramError(f"the program is incomplete: {stack}")
    return [*program, *["end"] * len(stack)]


def format_program(actions: Sequence[Action], headers: Headers) -> str:
    def format_action(action: Action) -> str:
        match action:
            case TableRef(table):
                return f"@{_normalize_name(headers[table][0])}"
            case ColumnRef(table, column):
                prefix = f"{headers[table][0]}." * (len(headers) > 1)
                return f"[{prefix}{headers[table][1][column]}]"
            case Span(text):
                return f'"{text}"'
            case CellValue(text):
                return f"`{text}`"
        return action

    return " ".join(map(format_action, actions))


def _normalize_name(name: str) -> str:
    return re.sub(r"[^\w-]+", "_", name.lower())


def _find_table(name: str, headers: Headers) -> TableRef:
    for table, (table_name, _) in headers.items():
        if _normalize_name(table_name) == name.lower() or (name == "t" and len(headers) == 1):
            return TableRef(table)
    raise ProgramError(f"no table {name!r}")


def _find_column(name: str, headers: Headers, mentioned_tables: Sequence[int]) -> ColumnRef:
    found = [
        ColumnRef(table, index)
        for table, (table_name, table_headers) in headers.items()
        for index, header in enumerate(table_headers)
        if " ".join(name.lower().split()) in (own := " ".join(header.lower().split()), f"{table_name.lower()}.{own}")
    ]
    if len(found) > 1:
        found = [column for column in found if column.table in mentioned_tables[-1:]] or found
    if len(found) != 1:
        raise ProgramError(f"{len(found)} columns are called {name!r}")
    return found[0]


def check_store(store: AnnotatedStore) -> list[str]:
    """The faults that show without loading the files."""
    grids = {name: list(csv.reader(io.StringIO(text.strip()))) for name, text in store.files.items()}
    headers = {index: (Path(name).stem, rows[0]) for index, (name, rows) in enumerate(grids.items())}
    cells = {
        item.strip().lower()
        for rows in grids.values()
        for row in rows
        for cell in row
        for item in (cell, *cell.split(";"))
    }
    faults = [f"{name}: rows of unequal width" for name, rows in grids.items() if len(set(map(len, rows))) > 1]
    for question, program in store.questions:
        try:
            for action in parse_program(program, headers):
                if isinstance(action, Span) and action.text.lower() not in question.lower():
                    raise ProgramError(f"the question does not hold {action.text!r}")
                if isinstance(action, CellValue) and action.text.lower() not in cells:
                    raise ProgramError(f"no cell holds {action.text!r}")
        except ProgramError as error:
            faults.append(f"{question} => {program}: {error}")
    return faults


if __name__ == "__main__":
    checked_stores = [store for argument in sys.argv[1:] for store in read_annotated_stores(Path(argument))]
    for checked in checked_stores:
        print(*(f"{checked.name}: {fault}\n" for fault in check_store(checked)), sep="", end="")
    print(f"{len(checked_stores)} stores, {sum(len(store.questions) for store in checked_stores)} questions")
