"""Runs a compiled form, and turns its records into typed rows and answers."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, timedelta
from functools import cached_property
from itertools import islice
from typing import Any

import duckdb

from oqa.display.values import format_value
from oqa.kbs.errors import OqaError
from oqa.logic.coverage import build_rows_form
from oqa.logic.model import Boolean, Call, Expression, Filter, LogicalForm, Text
from oqa.logic.model import Value as ValueLiteral
from oqa.logic.printing import format_clause, format_query
from oqa.logic.traversal import list_group_keys
from oqa.query.answers import RUNNER_UP_COUNT
from oqa.query.cells import infer_column_type, parse_cell
from oqa.query.literals import Literals
from oqa.query.relational.blocks import Compilation
from oqa.query.relational.evidence import MAX_LOCATIONS, FactReader, iter_locations
from oqa.query.relational.selects import compile_form
from oqa.query.relational.values import SqlValue, convert_to_text
from oqa.query.sql import listed
from oqa.result_data import Answer, Proof, ResultColumn, Row
from oqa.serialization import Value

# Result rows get evidence until this many table rows and edges are used. Later ones are marked `is_sample`.
MAX_EVIDENCE_LOCATIONS = 20_000

# For each column its value and its override. Then, with evidence, the witnesses and the row count.
type Record = tuple[Any, ...]


class Execution:
    """One compiled form."""

    def __init__(self, form: LogicalForm, literals: Literals, with_evidence: bool) -> None:
        self.form, self.compilation = form, Compilation(form, literals, with_evidence)
        select = self.select = compile_form(form, self.compilation)
        self.values = [select.read_column(index, "result") for index in range(len(select.values))]
        self.group_keys = list_group_keys(form)
        self.runner_up_count = RUNNER_UP_COUNT if with_evidence and form.limit and form.order_by else 0
        selected = []
        for value in self.values if with_evidence else self.values[: len(form.head)]:
            selected += [
                value.sql,
                convert_to_text(value).sql if value.type in ("row", "term") else value.override or "NULL",
            ]
        selected += ["witnesses", "row_count"] if with_evidence else []
        selected += ["is_runner_up"] if form.limit and form.limit.with_ties else []
        body = select.format_limited(self.runner_up_count) if form.limit else select.body
        self.compilation.statement.add(
            "result", f"SELECT {listed(selected) or 1} FROM ({body}) result {select.order_by}"
        )
        self.sql = self.compilation.statement.text()

    def fetch_records(self) -> tuple[list[Record], list[Record]]:
        """Return the records of the result, and those of its runners-up."""
        try:
            records = self.compilation.literals.cursor.execute(self.sql).fetchall()
        except (duckdb.InvalidInputException, duckdb.DataError) as error:
            if "More than one row returned" in str(error):
                raise OqaError(
                    "A subquery used as a value has several rows: aggregate it, add limit 1, or use in."
                ) from None
            raise OqaError(f"Cannot evaluate the query: {str(error).splitlines()[0]}") from None
        if (limit := self.form.limit) and limit.with_ties:
            count = sum(not record[-1] for record in records)
            records = [record[:-1] for record in records]
        else:
            count = limit.count if limit else len(records)
        # An aggregate over no values is no result.
        if (
            len(records) == 1
            and self.form.head
            and not self.group_keys
            and all(cell is None for cell in self._decode_row(records[0]))
        ):
            return [], []
        return records[:count], records[count:]

    def decode_records(self, records: Sequence[Record]) -> tuple[tuple[ResultColumn, ...], tuple[Row, ...]]:
        rows = tuple(map(self._decode_row, records))
        columns = []
        for index, (output, name, value) in enumerate(
            zip(self.form.head, self.select.names, self.values, strict=False)
        ):
            match value.type:
                case "term":
                    column_type = infer_column_type(row[index] for row in rows)
                case "row":
                    column_type = "text"
                case "instant":
                    column_type = "timestamp"
                case other:
                    column_type = other
            unit = value.unit if column_type == "number" else None
            columns.append(ResultColumn(name, column_type, output.is_requested, unit, value.is_computed))
        return tuple(columns), rows

    def build_answers(
        self,
        columns: Sequence[ResultColumn],
        rows: Sequence[Row],
        records: Sequence[Record],
        runners_up: Sequence[Record],
    ) -> tuple[Answer, ...]:
        all_records, rows = [*runners_up, *records], [*map(self._decode_row, runners_up), *rows]
        samples, location_count = [], 0
        for record in all_records:
            samples.append(list(islice(iter_locations(self.select.witnesses, record[-2]), MAX_LOCATIONS + 1)))
            if (location_count := location_count + len(samples[-1])) >= MAX_EVIDENCE_LOCATIONS:
                break
        reader = FactReader(self.compilation.literals, [location for sample in samples for location in sample])
        shown = [index for index, column in enumerate(columns) if column.requested] or range(len(columns))
        answers = []
        for position, (record, row) in enumerate(zip(all_records, rows, strict=True)):
            # A runner-up is shown with all columns, since those of the context explain its rank.
            indexes = range(len(row)) if position < len(runners_up) else shown
            text = ", ".join(format_value(row[index], is_computed=columns[index].is_computed) for index in indexes)
            row_count = record[-1]
            if position >= len(samples):
                answers.append(Answer(text, row_count=row_count, is_sample=True))
                continue
            facts = reader.build_facts(samples[position][:MAX_LOCATIONS])
            answers.append(
                Answer(
                    text,
                    facts,
                    Proof(text, facts),
                    self._get_entity(reader, record, shown[0]) if len(shown) == 1 else None,
                    row_count,
                    None if row_count is None else self._format_rows_query(record),
                    len(samples[position]) > MAX_LOCATIONS or (row_count or 0) > len(record[-2] or ()),
                )
            )
        result = answers[len(runners_up) :]
        if result and runners_up:
            result[-1] = replace(result[-1], runners_up=tuple(answers[: len(runners_up)]))
        return tuple(result)

    def _decode_row(self, record: Record) -> Row:
        return tuple(
            _decode_cell(self.values[index], *record[2 * index : 2 * index + 2]) for index in range(len(self.form.head))
        )

    def _get_entity(self, reader: FactReader, record: Record, index: int) -> int | None:
        value, cell = self.values[index], record[2 * index]
        if cell is not None and value.table:
            return reader.get_entity(value.table, cell)
        return cell["entity"] if cell is not None and value.type == "term" else None

    def _format_rows_query(self, record: Record) -> str:
        conditions = (
            _build_key_condition(key, self.values[index], *record[2 * index : 2 * index + 2])
            for index, key in enumerate(self.group_keys, len(self.form.head))
        )
        return " ".join([self._rows_query, *(format_clause(Filter(condition)) for condition in conditions)])

    @cached_property
    def _rows_query(self) -> str:
        return format_query(build_rows_form(self.form))


def _decode_cell(value: SqlValue, cell: Any, override: Any) -> Value:
    if value.type == "term":
        return None if cell is None or override is None else parse_cell(override, cell["value"] is not None)
    if isinstance(override, list):
        return [_decode_cell(value, item, None) for item in override]
    # An instant's override only restores its offset.
    if override is not None and (cell is None or value.type != "instant"):
        return parse_cell(override, True) if value.type == "number" and cell is not None else override
    if cell is not None and value.type in ("duration", "instant"):
        cell = timedelta(seconds=float(cell)) if value.type == "duration" else cell.replace(tzinfo=UTC)
    result: Value = cell
    return result


def _build_key_condition(key: Expression, value: SqlValue, cell: Any, name: Any) -> Expression:
    """Return the condition that selects the group whose `key` is `cell`."""
    literal: Expression
    if cell is None:
        return Call("is missing", (key,))
    if value.type == "row":
        key, literal = Call("row", (key,)), ValueLiteral(str(cell + 1))
    elif value.type == "term" or isinstance(cell, str):
        literal = Text(name if value.type == "term" else cell)
    elif isinstance(cell, bool):
        literal = Boolean(cell)
    else:
        literal = ValueLiteral(cell.isoformat() if hasattr(cell, "isoformat") else str(cell))
    return Call("=", (key, literal))
