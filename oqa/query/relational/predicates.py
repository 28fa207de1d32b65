"""Comparisons between typed values. Each is null if an operand is null."""

import re
from dataclasses import replace
from decimal import Decimal
from functools import partial

from oqa.kbs.errors import OqaError
from oqa.kbs.schema import Kind
from oqa.kbs.tables.sql import compile_key_match
from oqa.kbs.values import typed_value
from oqa.logic.model import Exact, Operator, Quantity, Text, Value
from oqa.query.comparisons import compare_measures, compare_to_text
from oqa.query.relational.blocks import Block, Dependency
from oqa.query.relational.constants import compile_number, convert_unit, is_number, parse_span, parse_time
from oqa.query.relational.paths import compile_entity, find_foreign_key, read_cell
from oqa.query.relational.values import (
    DATE_TYPES,
    SqlValue,
    convert_term,
    convert_to_number,
    convert_to_text,
    create_type_error,
)
from oqa.query.sql import format_literal, one_of

_MIRRORED: dict[Operator, Operator] = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}
_SPAN_CONDITIONS = {
    "<": "{value} < {start}",
    "<=": "{value} < {end}",
    ">": "{value} >= {end}",
    ">=": "{value} >= {start}",
    "=": "{value} >= {start} AND {value} < {end}",
    "!=": "{value} < {start} OR {value} >= {end}",
}
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_QUARTER = re.compile(r"([0-9]{4})-Q([1-4])")
_EQUALITIES = ("=", "!=")


def compare_values(block: Block, left: SqlValue, operator: Operator, right: SqlValue) -> str:
    if (left.literal and not right.literal) or (left.type == "row" and right.column_index is not None):
        return compare_values(block, right, _MIRRORED[operator], left)
    if isinstance(right.literal, Value | Text):
        return f"({_compare_to_literal(block, left, operator, right)})"
    if operator in _EQUALITIES:
        if left.row and right.row and right.table and (key := find_foreign_key(left, right.table)):
            item = left.sql if left.row.table.columns[key.columns[0]].is_list else None
            match = compile_key_match(left.row.table, key, right.table, left.row.alias, right.row.alias, item)
            return f"({match})" if operator == "=" else f"(NOT ({match}))"
        if {left.type, right.type} <= {"row", "term"} and left.table != right.table:
            return f"({compile_entity(block, left)} {operator} {compile_entity(block, right)})"
    if left.type == right.type == "term":
        by_value = compare_measures(left.measure, operator, right.measure)
        by_entity = f"{left.identity} {operator} {right.identity}" if operator in _EQUALITIES else "NULL"
        return f"coalesce({by_value}, {by_entity})"
    if operator not in _EQUALITIES and "text" in (left.type, right.type) and "number" in (left.type, right.type):
        raise create_type_error(left if left.type == "text" else right, "a number")
    left, right = unify_types(block, left, right)
    return f"({left.identity} {operator} {right.identity})"


def unify_types(block: Block, left: SqlValue, right: SqlValue) -> tuple[SqlValue, SqlValue]:
    """Return both values with one type and one unit."""
    types = {left.type, right.type}
    if isinstance(left.literal, Quantity) and not right.literal:
        return unify_types(block, right, left)[::-1]
    if types <= {"number", "duration"}:
        return left, convert_unit(right, left)
    if types <= set(DATE_TYPES) and len(types) > 1:
        left, right = (value.derive(f"({value.sql})::TIMESTAMP", "timestamp") for value in (left, right))
        return left, right
    if len(types) == 1 and left.table == right.table:
        return replace(left, is_case_unique=False), replace(right, is_case_unique=False)
    if types <= {"row", "term"}:
        return convert_to_text(left), convert_to_text(right)
    for index, (value, other) in enumerate([(left, right), (right, left)]):
        if value.table and value.row and value.table.id_column is not None and other.type == "number":
            converted = read_cell(block, value, value.table.id_column)
        elif value.type in ("row", "term"):
            converted = convert_term(value, other.type)
        elif value.type == "text" and other.type in ("number", "boolean", "time", *DATE_TYPES):
            cast = {"number": "DOUBLE", "instant": "TIMESTAMP"}.get(other.type, other.type)
            converted = value.derive(f"try_cast({value.sql} AS {cast})", other.type)
        elif value.type in DATE_TYPES and other.type == "number":
            converted = value.derive(f"year({value.sql})", "number")
        else:
            continue
        return unify_types(block, *((left, converted) if index else (converted, right)))
    raise OqaError(
        f"{left.label} has type {left.type} and {right.label} has type {right.type}: use values of one type."
    )


def record_equality(block: Block, left: SqlValue, right: SqlValue) -> None:
    """Record the dependencies that follow from the filter `left = right`, which spare aggregates a deduplication."""
    for known, other in ((left, right), (right, left)):
        row, schema = other.row, block.compilation.schema
        if row is None or row.key not in block.keys or known.literal:
            continue
        if other.table and (known.table == other.table or find_foreign_key(known, other.table)):
            block.dependencies.append(Dependency(known.grain, row.key))
        elif other.column_index is not None and other.grain == {row.key} and known.type == other.type:
            is_unique = partial(schema.is_unique, row.table, [other.column_index])
            block.dependencies.append(Dependency(known.grain, row.key, is_unique))


def _compare_to_literal(block: Block, left: SqlValue, operator: Operator, right: SqlValue) -> str:
    assert isinstance(right.literal, Value | Text)
    text = right.literal.text
    if left.type == "term":
        return _compare_term(block, left, operator, text)
    if left.type in DATE_TYPES:
        if text[2:3] == ":":
            return f"({left.sql})::TIMESTAMP::TIME {operator} {parse_time(text)}"
        return _SPAN_CONDITIONS[operator].format(value=left.sql, **parse_span(text)._asdict())
    if left.type == "time":
        return f"{left.sql} {operator} {parse_time(text)}"
    if left.type == "boolean" and text.lower() in _BOOLEANS:
        return f"{left.sql} {operator} {_BOOLEANS[text.lower()]}"
    if left.type in ("number", "duration") and is_number(text):
        return f"{left.sql} {operator} {compile_number(Decimal(text)).sql}"
    if left.type == "duration" and (typed := typed_value(text)) and typed[0] in (Kind.DURATION, Kind.TIME):
        return f"{left.sql} {operator} {typed[1]}"
    if left.type in ("text", "row") and right.type == "number":
        if operator not in _EQUALITIES:
            raise create_type_error(left, "a number")
        if left.type == "text":
            is_equal = f"coalesce(try_cast({left.sql} AS DOUBLE) = {right.sql}, {left.sql} = {format_literal(text)})"
            return f"{'NOT ' * (operator == '!=')}{is_equal}"
        left, right = unify_types(block, left, right)
        return f"{left.identity} {operator} {right.identity}"
    if left.type in ("text", "row") or (left.override and operator in _EQUALITIES):
        return f"lower({convert_to_text(left).sql}) {operator} lower({format_literal(text)})"
    raise OqaError(
        f"{left.label} has type {left.type}, so it cannot be compared with {right.label}: give a {left.type}."
    )


def _compare_term(block: Block, left: SqlValue, operator: Operator, text: str) -> str:
    statement = block.compilation.statement
    if quarter := _QUARTER.fullmatch(text):
        first, last = (f"{quarter[1]}-{int(quarter[2]) * 3 - offset:02}" for offset in (2, 0))
        if operator not in _EQUALITIES:
            return compare_to_text(left.measure, operator, first if operator in ("<", ">=") else last, statement)
        bounds = (
            compare_to_text(left.measure, ">=", first, statement),
            compare_to_text(left.measure, "<=", last, statement),
        )
        return f"{'NOT ' * (operator == '!=')}({' AND '.join(bounds)})"
    canonical = f"{text}:00" if re.fullmatch(r"[0-9]{2}:[0-9]{2}", text) else text
    if typed_value(canonical):
        if operator not in _EQUALITIES and len(left.units) > 1:
            convert_to_number(left)
        return compare_to_text(left.measure, operator, canonical, statement)
    if operator not in _EQUALITIES:
        return f"lower({convert_to_text(left).sql}) {operator} lower({format_literal(text)})"
    entities = {match.entity for match in block.compilation.literals.named(Exact(text))}
    return f"CASE WHEN {left.identity} IS NOT NULL THEN ({one_of(left.identity, entities)}) {operator} true END"
