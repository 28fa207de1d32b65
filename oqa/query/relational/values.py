"""Typed SQL expressions, and conversions between their types."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from oqa.kbs.errors import OqaError
from oqa.kbs.schema import Kind
from oqa.kbs.tables.model import StoredTable
from oqa.kbs.tables.sql import compile_row_name, compile_table_name, compile_text
from oqa.logic.model import Quantity, Text, Value
from oqa.query.comparisons import Measure
from oqa.query.sql import format_literal

if TYPE_CHECKING:
    from oqa.query.relational.blocks import RowSource, Source

# In SQL a duration is seconds, an instant a timestamp in UTC, and a row its rowid. A term is a node of the graph:
# a struct of entity, value, kind and term, whose kind is known only at run time.
type ValueType = Literal["text", "number", "boolean", "date", "timestamp", "instant", "time", "duration", "row", "term"]

DATE_TYPES = ("date", "timestamp", "instant")
_TERM_CASTS = {"date": "DATE", "timestamp": "TIMESTAMP", "instant": "TIMESTAMP", "time": "TIME", "boolean": "BOOLEAN"}


@dataclass(frozen=True)
class SqlValue:
    sql: str
    type: ValueType
    # The query text of the expression, for error messages.
    label: str = ""
    # More than one if the value is a term whose relations disagree.
    units: frozenset[str] = frozenset()
    # SQL keys of the bindings that the value depends on. A projection has one row for each distinct tuple of them.
    grain: frozenset[str] = frozenset()
    # Further keys for aggregates: the subject of the pattern that binds the value.
    owners: frozenset[str] = frozenset()
    is_float: bool = False
    is_computed: bool = False
    # Set if no two values differ only in case, so that grouping needs no `lower`.
    is_case_unique: bool = False
    literal: Value | Text | Quantity | None = None
    # SQL for what a result shows instead of the value, where it is not null.
    override: str | None = None
    # SQL by which the value sorts, if that is not the value: a weekday's number.
    sort_sql: str | None = None
    # The signed numbers of the relations that lead to a term.
    relations: frozenset[int] = frozenset()
    # The table of a value of type row.
    table: StoredTable | None = None
    # The joined row that the value is or, with `column_index`, that it is a cell of.
    row: RowSource | None = None
    column_index: int | None = None
    # The FROM item to which joins from this value are attached.
    source: Source | None = None
    # The columns of a row of a subquery, by name.
    fields: tuple[tuple[str, SqlValue], ...] = ()

    @property
    def unit(self) -> str | None:
        return next(iter(self.units)) if len(self.units) == 1 else None

    @property
    def identity(self) -> str:
        """SQL that is equal for equal values of this type."""
        if self.type == "term":
            return f"({self.sql}).entity"
        return f"lower({self.sql})" if self.type == "text" and not self.is_case_unique else self.sql

    @property
    def measure(self) -> Measure:
        return Measure(f"({self.sql}).value", f"({self.sql}).kind")

    def derive(self, sql: str, type: ValueType | None = None) -> SqlValue:
        """Return a value with the same grain that is no longer a literal, a cell or a joined row."""
        if type in (None, self.type):
            return replace(
                self, sql=sql, literal=None, override=None, sort_sql=None, row=None, column_index=None, fields=()
            )
        return SqlValue(sql, type or self.type, self.label, grain=self.grain, owners=self.owners, source=self.source)


def build_term(entity: str, value: str, kind: str, term: str) -> str:
    return f"{{'entity': {entity}, 'value': {value}, 'kind': {kind}, 'term': {term}}}"


def create_type_error(value: SqlValue, expected: str) -> OqaError:
    conversion = {"a number": "number", "a date": "date"}.get(expected) if value.type == "text" else None
    remedy = f"convert it with {conversion}({value.label})" if conversion else "use another column"
    return OqaError(f"{value.label} has type {value.type} where {expected} is expected: {remedy}.")


def convert_to_text(value: SqlValue) -> SqlValue:
    if value.type == "text":
        return value
    if isinstance(value.literal, Value):
        sql = format_literal(value.literal.text)
    elif value.type == "term":
        sql = f"(SELECT min(text) FROM oqa.terms WHERE term = ({value.sql}).term)"
    elif value.table and value.row:
        sql = f"CASE WHEN {value.sql} IS NOT NULL THEN {compile_row_name(value.table, value.row.alias)} END"
    elif value.table:
        name = compile_row_name(value.table, "named")
        sql = f"(SELECT min({name}) FROM {compile_table_name(value.table)} named WHERE named.rowid = {value.sql})"
    elif value.row and value.column_index is not None and value.type not in ("duration", "instant"):
        sql = compile_text(value.row.table.columns[value.column_index], value.sql)
        sql = f"coalesce({value.override}, {sql})" if value.override else sql
    else:
        sql = f"({value.sql})::VARCHAR"
    return value.derive(sql, "text")


def convert_to_number(value: SqlValue) -> SqlValue:
    """Return a value of type number or duration. A term that is not a number becomes null."""
    if len(value.units) > 1:
        raise create_mixed_units_error(value.label, value.units)
    if value.type in ("number", "duration"):
        return value
    if value.type != "term":
        raise create_type_error(value, "a number")
    sql = f"CASE WHEN {value.measure.kind} = {Kind.NUMBER} THEN {value.measure.value} END"
    return replace(value.derive(sql, "number"), units=value.units, is_float=True)


def create_mixed_units_error(label: str, units: frozenset[str]) -> OqaError:
    return OqaError(
        f"{label} mixes the units {', '.join(sorted(units))}, so it cannot be summed or ranked: "
        "select one source or relation, or convert the data to one unit."
    )


def convert_term(value: SqlValue, target_type: ValueType) -> SqlValue:
    """Return `value`, a term or a row, as `target_type`. It is null where it has another kind."""
    if target_type == "number" and value.type == "term":
        return convert_to_number(value)
    if target_type == "duration" and value.type == "term":
        return value.derive(
            f"CASE WHEN {value.measure.kind} = {Kind.DURATION} THEN {value.measure.value} END", "duration"
        )
    text = convert_to_text(value)
    cast = _TERM_CASTS.get(target_type)
    return text.derive(f"try_cast({text.sql} AS {cast})", target_type) if cast else text


def compile_sort_keys(value: SqlValue) -> list[SqlValue]:
    """Return the values by which `value` sorts. Terms sort by value, and those without one by name."""
    if len(value.units) > 1:
        raise create_mixed_units_error(value.label, value.units)
    if value.sort_sql:
        return [value.derive(value.sort_sql, "number")]
    if value.type not in ("text", "row", "term"):
        return [value]
    name = value.derive(f"lower({convert_to_text(value).sql})", "text")
    return [value.derive(value.measure.value, "number"), name] if value.type == "term" else [name]
