"""The SQL and the types of operators and scalar functions. `oqa.logic.functions` has their syntax."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import get_args

from oqa.kbs.errors import OqaError
from oqa.kbs.schema import Kind
from oqa.kbs.units import find_unit
from oqa.logic.functions import TIME_UNITS
from oqa.logic.model import Operator, Quantity, Text, Value
from oqa.query.relational.blocks import Block
from oqa.query.relational.constants import convert_unit, parse_span
from oqa.query.relational.predicates import compare_values, unify_types
from oqa.query.relational.values import (
    DATE_TYPES,
    SqlValue,
    ValueType,
    convert_term,
    convert_to_number,
    convert_to_text,
    create_mixed_units_error,
    create_type_error,
)
from oqa.query.sql import listed

# Digits with thousands separators, or plain digits. A hyphen is a sign only if no letter or digit precedes it.
_NUMBER_IN_TEXT = (
    r"(?:(?:^|[^0-9A-Za-z])([-−])[$€£]?)?([0-9]{1,3}(?:,[0-9]{3})+\b(?:\.[0-9]+)?|[0-9]+(?:\.[0-9]+)?|\B\.[0-9]+)"
)
_TEXT_DATE_FORMATS = "['%B %d, %Y', '%d %B %Y', '%b %d, %Y', '%d %b %Y']"
_SECONDS = {"weeks": 604_800, "days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}
_SECOND_DURATION = SqlValue("1", "duration", "a duration")


def require_boolean(value: SqlValue) -> str:
    if value.type not in ("boolean", "term"):
        raise OqaError(f"{value.label} has type {value.type} where a condition is expected: compare it with a value.")
    return convert_term(value, "boolean").sql if value.type == "term" else value.sql


def _compile_logic(template: str, _: Block, *operands: SqlValue) -> SqlValue:
    return SqlValue(template.format(*map(require_boolean, operands)), "boolean")


def _compile_comparison(operator: Operator, block: Block, left: SqlValue, right: SqlValue) -> SqlValue:
    return SqlValue(compare_values(block, left, operator, right), "boolean")


def _compile_between(block: Block, value: SqlValue, low: SqlValue, high: SqlValue) -> SqlValue:
    return SqlValue(
        f"({compare_values(block, value, '>=', low)} AND {compare_values(block, value, '<=', high)})", "boolean"
    )


def _compile_in(block: Block, value: SqlValue, *members: SqlValue) -> SqlValue:
    if value.type == "text" and all(isinstance(member.literal, Text) for member in members):
        return SqlValue(f"(lower({value.sql}) IN ({listed(member.identity for member in members)}))", "boolean")
    return SqlValue(f"({' OR '.join(compare_values(block, value, '=', member) for member in members)})", "boolean")


def _compile_text_match(template: str, _: Block, *operands: SqlValue) -> SqlValue:
    return SqlValue(template.format(*(f"lower({convert_to_text(value).sql})" for value in operands)), "boolean")


def _compile_is_missing(_: Block, value: SqlValue) -> SqlValue:
    return SqlValue(f"({value.identity} IS NULL)", "boolean")


def _compile_sum(operator: str, block: Block, left: SqlValue, right: SqlValue) -> SqlValue:
    if left.type in (*DATE_TYPES, "time") or (left.type == "term" and right.type in DATE_TYPES):
        return _compile_date_arithmetic(operator, block, left, right)
    left, right = unify_types(block, convert_to_number(left), convert_to_number(right))
    value_type: ValueType = "duration" if "duration" in (left.type, right.type) else "number"
    is_float = left.is_float or right.is_float
    return SqlValue(
        f"({left.sql} {operator} {right.sql})", value_type, units=left.units or right.units, is_float=is_float
    )


def _compile_date_arithmetic(operator: str, block: Block, left: SqlValue, right: SqlValue) -> SqlValue:
    if operator == "-" and right.type in (*DATE_TYPES, "time", "term"):
        return replace(_compile_time_between("seconds", block, right, left), type="duration", units=frozenset())
    unit = find_unit(right.literal.unit) if isinstance(right.literal, Quantity) else None
    if unit and unit.dimension == "calendar":
        interval = f"to_months(({right.sql} * {unit.factor})::INTEGER)"
    elif right.type == "duration" or right.unit:
        interval = f"to_seconds({convert_unit(convert_to_number(right), _SECOND_DURATION).sql})"
    else:
        raise OqaError(f'{right.label} has no unit of time: write it as in {left.label} {operator} 7 "days".')
    sql = f"({left.sql} {operator} {interval})"
    if left.type == "date" and unit and (unit.dimension == "calendar" or unit.factor >= _SECONDS["days"]):
        return SqlValue(f"{sql}::DATE", "date")
    return SqlValue(sql, "timestamp" if left.type == "date" else left.type)


def _compile_product(_: Block, left: SqlValue, right: SqlValue) -> SqlValue:
    left, right = convert_to_number(left), convert_to_number(right)
    left, right = (
        replace(value, sql=f"({value.sql} * 0.01)", units=frozenset())
        if value.unit == "%" and not other.literal
        else value
        for value, other in ((left, right), (right, left))
    )
    has_two_units = all(value.units or value.type == "duration" for value in (left, right))
    if has_two_units and "duration" in (left.type, right.type):
        raise OqaError('Divide the duration by a unit of time, such as 1 "h", before multiplying it by a quantity.')
    return SqlValue(
        f"({left.sql} * {right.sql})",
        "duration" if "duration" in (left.type, right.type) else "number",
        units=frozenset() if has_two_units else left.units | right.units,
        is_float=left.is_float or right.is_float,
    )


def _compile_quotient(_: Block, left: SqlValue, right: SqlValue) -> SqlValue:
    left, right = convert_to_number(left), convert_to_number(right)
    units = [find_unit("s" if value.type == "duration" else value.unit or "") for value in (left, right)]
    if units[0] and units[1] and units[0].dimension == units[1].dimension:
        right = convert_unit(right, left)
    sql = f"(({left.sql})::DOUBLE / nullif(({right.sql})::DOUBLE, 0))"
    if right.units or right.type == "duration":
        return SqlValue(sql, "number", is_float=True)
    return SqlValue(sql, left.type, units=left.units, is_float=True)


def _compile_abs(_: Block, value: SqlValue) -> SqlValue:
    number = convert_to_number(value)
    return number.derive(f"abs({number.sql})")


def _compile_round(_: Block, value: SqlValue, decimals: SqlValue | None = None) -> SqlValue:
    digits = decimals.literal.text if decimals and isinstance(decimals.literal, Value) else "0" * (decimals is None)
    if not re.fullmatch("-?[0-9]{1,2}", digits):
        raise OqaError("The second argument of round must be an integer such as 2.")
    number = convert_to_number(value)
    return number.derive(f"round({number.sql}, {digits})")


def _compile_number(_: Block, value: SqlValue) -> SqlValue:
    if len(value.units) > 1:
        raise create_mixed_units_error(value.label, value.units)
    if value.type in ("number", "duration", "boolean"):
        return value.derive(f"({value.sql})::BIGINT" if value.type == "boolean" else value.sql, "number")
    text = convert_to_text(value).sql
    sign, digits = (f"regexp_extract({text}, '{_NUMBER_IN_TEXT}', {group})" for group in (1, 2))
    sql = f"(try_cast(replace({digits}, ',', '') AS DOUBLE) * if({sign} = '', 1, -1))"
    return SqlValue(sql, "number", is_float=True)


def _compile_choice(block: Block, template: str, first: SqlValue, second: SqlValue) -> SqlValue:
    first, second = unify_types(block, first, second)
    result = first.derive(template.replace("{}", "{0}, {1}").format(first.sql, second.sql))
    return replace(result, is_float=first.is_float or second.is_float, units=first.units or second.units)


def _compile_if(block: Block, condition: SqlValue, first: SqlValue, second: SqlValue) -> SqlValue:
    pair = _compile_choice(block, "{}", first, second)
    return pair.derive(f"if({require_boolean(condition)}, {pair.sql})")


def _compile_row_number(_: Block, value: SqlValue) -> SqlValue:
    if value.fields:
        return SqlValue(next(iter(value.grain)), "number")
    if value.type != "row":
        raise OqaError(f"row({value.label}) needs a row of a table: bind it with a clause such as ?o in orders.")
    return SqlValue(f"({value.sql} + 1)", "number")


def _convert_to_temporal(value: SqlValue, allows_time: bool = False) -> SqlValue:
    if value.type == "term":
        return convert_term(value, "timestamp")
    if value.type in DATE_TYPES or (allows_time and value.type == "time"):
        return value
    if isinstance(value.literal, Text | Value):
        return SqlValue(parse_span(value.literal.text).start, "timestamp")
    raise create_type_error(value, "a date")


def _compile_date_part(part: str, _: Block, value: SqlValue) -> SqlValue:
    if value.type == "term" and part in ("year", "quarter", "month"):
        # A bare year is stored as a number, and a month has no day to cast.
        number, kind = value.measure
        month = (
            f"CASE WHEN {kind} = {Kind.DATE} THEN nullif(floor(round(({number} - floor({number})) * 100, 6)), 0) END"
        )
        year = f"CASE WHEN {kind} IN ({Kind.DATE}, {Kind.NUMBER}) THEN floor({number}) END"
        return SqlValue({"year": year, "month": month, "quarter": f"ceil({month} / 3)"}[part] + "::BIGINT", "number")
    return SqlValue(f"{part}({_convert_to_temporal(value, part in ('hour', 'minute')).sql})", "number")


def _compile_period(template: str, _: Block, value: SqlValue) -> SqlValue:
    return SqlValue(template.format(_convert_to_temporal(value).sql), "text", is_case_unique=True)


def _compile_weekday(_: Block, value: SqlValue) -> SqlValue:
    date = _convert_to_temporal(value).sql
    return SqlValue(f"dayname({date})", "text", is_case_unique=True, sort_sql=f"isodow({date})")


def _compile_date(_: Block, value: SqlValue) -> SqlValue:
    if value.type != "text":
        return SqlValue(f"({_convert_to_temporal(value).sql})::DATE", "date")
    return SqlValue(
        f"coalesce(try_cast({value.sql} AS DATE), try_strptime({value.sql}, {_TEXT_DATE_FORMATS})::DATE)", "date"
    )


def _compile_time_between(unit: str, _: Block, start: SqlValue, end: SqlValue) -> SqlValue:
    """Years and months are complete ones, as in an age. The other units have a fraction."""
    allows_time = start.type == end.type == "time" and unit in _SECONDS
    first, last = (_convert_to_temporal(value, allows_time).sql for value in (start, end))
    if unit not in _SECONDS:
        return SqlValue(
            f"date_sub('{unit}', ({first})::TIMESTAMP, ({last})::TIMESTAMP)", "number", units=frozenset([unit])
        )
    sql = f"((epoch_us({last}) - epoch_us({first})) / {_SECONDS[unit]}e6)"
    return SqlValue(sql, "number", units=frozenset([unit]), is_float=True)


COMPILERS: dict[str, Callable[..., SqlValue]] = {
    "or": partial(_compile_logic, "({} OR {})"),
    "and": partial(_compile_logic, "({} AND {})"),
    "not": partial(_compile_logic, "(NOT {})"),
    **{operator: partial(_compile_comparison, operator) for operator in get_args(Operator)},
    "contains": partial(_compile_text_match, "contains({}, {})"),
    "starts with": partial(_compile_text_match, "starts_with({}, {})"),
    "ends with": partial(_compile_text_match, "ends_with({}, {})"),
    "like": partial(_compile_text_match, "({} LIKE {})"),
    "in": _compile_in,
    "between": _compile_between,
    "is missing": _compile_is_missing,
    "+": partial(_compile_sum, "+"),
    "-": partial(_compile_sum, "-"),
    "*": _compile_product,
    "/": _compile_quotient,
    "abs": _compile_abs,
    "round": _compile_round,
    "number": _compile_number,
    "text": lambda _, value: convert_to_text(value),
    "length": lambda _, value: SqlValue(f"length({convert_to_text(value).sql})", "number"),
    "coalesce": lambda block, first, second: _compile_choice(block, "coalesce({})", first, second),
    "if": _compile_if,
    "row": _compile_row_number,
    **{part: partial(_compile_date_part, part) for part in ("year", "quarter", "month", "day", "hour", "minute")},
    "weekday": _compile_weekday,
    "date": _compile_date,
    "year_quarter": partial(_compile_period, "(year({0}) || '-Q' || quarter({0}))"),
    "year_month": partial(_compile_period, "strftime({0}, '%Y-%m')"),
    "year_week": partial(_compile_period, "strftime({0}, '%G-W%V')"),
    **{f"{unit}_between": partial(_compile_time_between, unit) for unit in TIME_UNITS},
}
