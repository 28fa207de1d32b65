"""Aggregates that take each binding of their grain once, however often a join repeats it."""

from collections.abc import Collection
from dataclasses import replace

from oqa.kbs.schema import Kind
from oqa.logic.model import AggregateFunction
from oqa.query.relational.blocks import Block
from oqa.query.relational.values import (
    DATE_TYPES,
    SqlValue,
    compile_sort_keys,
    convert_term,
    convert_to_number,
    convert_to_text,
)
from oqa.query.sql import among, listed

# The smallest spelling of each most frequent identity. `oqa_state` holds a histogram and a list of spellings.
# The parameters have a prefix because `state.counts` would read a column named state.
_MODES = """list_sort(list_transform(
    list_filter(map_entries(oqa_state.counts),
        lambda oqa_entry: oqa_entry.value = list_max(map_values(oqa_state.counts))),
    lambda oqa_entry: list_min([oqa_item.value FOR oqa_item IN oqa_state.items IF oqa_item.identity = oqa_entry.key])
))"""


def count_bindings(block: Block, grain: Collection[str], conditions: Collection[str] = ()) -> str:
    """Return SQL for the number of distinct tuples of the keys `grain`."""
    argument = f"DISTINCT {format_grain(grain)}" if block.has_fan_out(grain) else "*"
    return f"count({argument}){_format_filter(conditions)}"


def compile_aggregate(
    block: Block, function: AggregateFunction, value: SqlValue, grain: Collection[str], conditions: list[str]
) -> SqlValue:
    """Aggregate the non-null `value` over the rows that satisfy `conditions`, once for each tuple of `grain`."""
    if function == "count" and set(grain) == {value.identity}:
        return SqlValue(f"count(DISTINCT {value.identity}){_format_filter(conditions)}", "number")
    if function == "count":
        return SqlValue(count_bindings(block, grain, [*conditions, f"{value.identity} IS NOT NULL"]), "number")
    if function in ("min", "max"):
        return _compile_extreme(function, value, conditions)
    if function == "mode":
        return _compile_mode(block, value, grain, conditions)
    if value.type in (*DATE_TYPES, "time") and function == "median":
        return value.derive(
            _apply_function(block, "median", value.sql, grain, conditions),
            "time" if value.type == "time" else "timestamp",
        )
    number = convert_to_number(_resolve_term_type(block, value) if value.relations else value)
    if function == "sum" and not number.is_float:
        return number.derive(_apply_function(block, "sum", number.sql, grain, conditions))
    name = {"sum": "fsum", "avg": "favg" if number.is_float else "avg", "median": "median"}[function]
    # DuckDB truncates the median of decimals to their scale.
    argument = f"({number.sql})::DOUBLE" if function == "median" else number.sql
    # Fifteen digits, so that the order of addition never breaks a tie.
    sql = f"printf('%.15g', {_apply_function(block, name, argument, grain, conditions)})::DOUBLE"
    return replace(number.derive(sql), is_float=True)


def format_grain(grain: Collection[str]) -> str:
    return f"row({listed(sorted(grain)) or 1})"


def _resolve_term_type(block: Block, term: SqlValue) -> SqlValue:
    """Return `term` as a duration or as text if its relations hold no number, so that its sum is not silently null."""
    select = f"SELECT DISTINCT kind FROM oqa.edges WHERE {among('relation', term.relations)}"
    kinds = {kind for (kind,) in block.compilation.schema.fetch_cached(select)}
    return term if Kind.NUMBER in kinds else convert_term(term, "duration" if Kind.DURATION in kinds else "text")


def _format_filter(conditions: Collection[str]) -> str:
    return f" FILTER ({' AND '.join(conditions)})" if conditions else ""


def _apply_function(block: Block, name: str, argument: str, grain: Collection[str], conditions: list[str]) -> str:
    if not block.has_fan_out(grain):
        return f"{name}({argument}){_format_filter(conditions)}"
    items = f"list(DISTINCT {{'grain': {format_grain(grain)}, 'value': {argument}}}){_format_filter(conditions)}"
    return f"list_aggregate(list_transform({items}, lambda oqa_item: oqa_item.value), '{name}')"


def _compile_extreme(function: str, value: SqlValue, conditions: list[str]) -> SqlValue:
    keys = [key.sql for key in compile_sort_keys(value)]
    if keys == [value.sql]:
        return value.derive(f"{function}({value.sql}){_format_filter(conditions)}")
    if value.type == "term":
        # Terms with a value come before those with only a name, in both directions.
        keys.insert(0, f"{keys[0]} IS {'NOT ' * (function == 'max')}NULL")
    condition = _format_filter([*conditions, f"{value.identity} IS NOT NULL"])
    return value.derive(f"arg_{function}({value.sql}, row({listed([*keys, value.sql])})){condition}")


def _compile_mode(block: Block, value: SqlValue, grain: Collection[str], conditions: list[str]) -> SqlValue:
    """The value is the smallest mode. If several values tie, a result shows them all."""
    shown = convert_to_text(value) if value.type in ("row", "term") else value
    identity = f"'identity': {value.identity}"
    binding = f"{{'grain': {format_grain(grain)}, {identity}"
    condition = _format_filter([*conditions, f"{value.identity} IS NOT NULL"])
    bindings = f"list(DISTINCT {binding}}}){condition}"
    counts = f"list_histogram(list_transform({bindings}, lambda oqa_item: oqa_item.identity))"
    items = f"list(DISTINCT {{{identity}, 'value': {shown.sql}}}){condition}"
    # A lambda cannot hold an aggregate, so a one-element list binds `oqa_state`.
    modes = f"list_transform([{{'counts': {counts}, 'items': {items}}}], lambda oqa_state: {_MODES})[1]"
    return replace(shown.derive(f"{modes}[1]"), override=f"CASE WHEN len({modes}) > 1 THEN {modes} END")
