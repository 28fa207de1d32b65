"""A LogicalForm to one SELECT statement."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from oqa.kbs.errors import OqaError
from oqa.logic.english import name_columns
from oqa.logic.model import AggregateCall, Expression, Limit, LogicalForm, SortKey
from oqa.logic.printing import format_expression
from oqa.logic.traversal import find_aggregates, is_grouped, list_group_keys
from oqa.query.answers import RUNNER_UP_COUNT
from oqa.query.relational.aggregates import count_bindings
from oqa.query.relational.blocks import Block, Compilation, Witness
from oqa.query.relational.clauses import ClauseCompiler
from oqa.query.relational.expressions import GroupCompiler
from oqa.query.relational.functions import require_boolean
from oqa.query.relational.predicates import unify_types
from oqa.query.relational.values import SqlValue, compile_sort_keys, convert_to_text
from oqa.query.sql import listed

AGGREGATE_SAMPLE_SIZE = 10
# For a row that several rows of a join give.
PROOF_SAMPLE_SIZE = 3
_SET_CONDITIONS = {"union": "({} OR {})", "intersect": "({} AND {})", "except": "({} AND NOT {})"}


@dataclass(frozen=True)
class Select:
    """`body` has neither order nor limit. For each of `values` it has the columns that `_export_value` names.

    With evidence it also has `row_count` and `witnesses`: a list with a tuple of `witnesses` for each sampled row.
    """

    body: str
    names: list[str]
    # The head, followed by the group keys of an aggregate.
    values: list[SqlValue]
    witnesses: tuple[Witness, ...]
    sort_keys: list[str]
    tie_breakers: list[str]
    limit: Limit | None = None

    @property
    def order_by(self) -> str:
        return f"ORDER BY {listed(keys)}" if (keys := [*self.sort_keys, *self.tie_breakers]) else ""

    @property
    def sql(self) -> str:
        return self.format_limited() if self.limit else self.body

    def format_limited(self, runner_up_count: int = 0) -> str:
        """Apply the limit, keeping `runner_up_count` more rows. With ties, they have `is_runner_up` set."""
        assert self.limit is not None
        count, offset = self.limit.count, self.limit.offset
        if not self.limit.with_ties:
            return f"SELECT * FROM ({self.body}) {self.order_by} LIMIT {count + runner_up_count} OFFSET {offset}"
        window, end = f"OVER (ORDER BY {listed(self.sort_keys)})", offset + count if count else 0
        ranked = (
            f"SELECT *, rank() {window} > {end} AS is_runner_up FROM ({self.body}) QUALIFY count(*) {window} > {offset}"
        )
        is_kept = f"NOT lag(is_runner_up, {runner_up_count}, false) OVER ({self.order_by})"
        return f"SELECT * FROM ({ranked}) {f'QUALIFY {is_kept}' if runner_up_count else 'WHERE NOT is_runner_up'}"

    def read_column(self, index: int, alias: str) -> SqlValue:
        value = self.values[index]
        return replace(
            value.derive(f"{alias}.value{index}"),
            override=value.override and f"{alias}.override{index}",
            sort_sql=value.sort_sql and f"{alias}.sort{index}",
            grain=frozenset(),
            owners=frozenset(),
            source=None,
        )


def compile_form(form: LogicalForm, compilation: Compilation, parent: Block | None = None) -> Select:
    if form.limit and form.limit.with_ties and not form.order_by:
        raise OqaError("with ties needs an order: add order by before limit.")
    if form.set_operations or (form.is_distinct and is_grouped(form)):
        return replace(_compile_set_operations(form, compilation, parent), limit=form.limit)
    return replace(_compile_select(form, Block(compilation, parent)), limit=form.limit)


def _compile_select(form: LogicalForm, block: Block) -> Select:
    rows = ClauseCompiler(block, lambda subquery, parent: compile_form(subquery, block.compilation, parent))
    rows.add_clauses(form.clauses)
    head, has_groups = [output.expression for output in form.head], is_grouped(form)
    order = form.order_by or ((block.ranking,) if block.ranking and not has_groups else ())
    keys = list_group_keys(form) if has_groups or form.is_distinct else []
    groups = GroupCompiler(rows, keys)
    if not has_groups and not form.is_distinct:
        groups.group_by_bindings([*head, *(key.expression for key in form.order_by)])

    def compile_output(expression: Expression) -> SqlValue:
        if find_aggregates(expression):
            return groups.compile(expression)
        value = rows.compile(expression)
        return groups.lift(replace(value, override=convert_to_text(value).sql) if value.table else value)

    def compile_sort_key(key: SortKey) -> list[str]:
        if find_aggregates(key.expression):
            return [value.sql for value in compile_sort_keys(groups.compile(key.expression))]
        if has_groups:
            groups.require_key(key.expression)
        if key.expression in keys and (value := rows.compile(key.expression)).type == "text":
            # Once for each group, not for each row.
            return [one.sql for one in compile_sort_keys(groups.lift(value))]
        # A distinct row sorts by the best of its values.
        return [groups.lift(value, key.is_descending).sql for value in compile_sort_keys(rows.compile(key.expression))]

    values = list(map(compile_output, [*head, *(keys if has_groups else [])]))
    sort_keys = [(sql, key.is_descending) for key in order for sql in compile_sort_key(key)]
    tie_breakers = [sql for key in keys if rows.compile(key).type != "row" for sql in compile_sort_key(SortKey(key))]
    having = require_boolean(groups.compile(form.having)) if form.having else None
    if not groups.is_needed:
        block.witnesses += block.subquery_witnesses
        if form.limit and sort_keys and block.compilation.reads_large_table:
            block.conditions.append(_compile_cutoff(block, *sort_keys[0], form.limit))
        suffix, sample_size = "", 0
    else:
        sample_size = AGGREGATE_SAMPLE_SIZE if has_groups else PROOF_SAMPLE_SIZE
        suffix = f"\n  GROUP BY {listed(groups.key_sql) or '()'}"
        suffix += " HAVING count(*) > 0" * (not groups.key_sql and not find_aggregates((form.head, form.having)))

    selected = [column for index, value in enumerate(values) for column in _export_value(value, index)]
    selected += [f"{sql} AS order{index}" for index, (sql, _) in enumerate(sort_keys)]
    tie_breakers = list(dict.fromkeys([*tie_breakers, *map(groups.lift_sql, groups.key_sql)]))
    selected += [f"{sql} AS tie{index}" for index, sql in enumerate(tie_breakers)]
    if block.compilation.with_evidence:
        row_count = count_bindings(block, groups.covered_grain) if groups.covered_grain else "NULL::BIGINT"
        selected += [f"{_sample_witnesses(form, rows, sample_size)} AS witnesses", f"{row_count} AS row_count"]
    # Not HAVING, in which DuckDB cannot bind the lambdas of deduplicated aggregates.
    selected += [f"{having} AS is_kept"] if having else []
    body = f"SELECT {listed(selected) or 1}{block.format_body()}{suffix}"
    return Select(
        f"SELECT * FROM ({body}) WHERE is_kept" if having else body,
        name_columns(form),
        values,
        tuple(block.witnesses),
        [f"order{index}{' DESC' * is_descending} NULLS LAST" for index, (_, is_descending) in enumerate(sort_keys)],
        [f"tie{index}" for index in range(len(tie_breakers))],
    )


def _compile_cutoff(block: Block, sort_key: str, is_descending: bool, limit: Limit) -> str:
    """Return a condition that drops rows beyond `limit` and its runners-up, before their evidence is built."""
    order, offset = f"1{' DESC' * is_descending} NULLS LAST", limit.offset + limit.count + RUNNER_UP_COUNT
    cutoff = f"SELECT {sort_key}{block.format_body()} ORDER BY {order} LIMIT 1 OFFSET {offset}"
    return f"({sort_key} {'>=' if is_descending else '<='} ({cutoff})) IS NOT FALSE"


def _export_value(value: SqlValue, index: int) -> list[str]:
    columns = {"value": value.sql, "override": value.override, "sort": value.sort_sql}
    return [f"{sql} AS {name}{index}" for name, sql in columns.items() if sql]


def _sample_witnesses(form: LogicalForm, rows: ClauseCompiler, sample_size: int) -> str:
    """`sample_size` is 0 if the statement does not group."""
    witnesses = rows.block.witnesses
    item = f"row({listed(witness.sql for witness in witnesses) or 1})"
    if not sample_size:
        return f"[{item}]"
    # A bare rowid is much cheaper to aggregate than a struct.
    is_rowid = len(witnesses) == 1 and witnesses[0].row is not None
    item = witnesses[0].sql if is_rowid else item
    match find_aggregates(form.head):
        case [AggregateCall("min" | "max" as function, argument, condition=None)] if argument:
            # The rows that hold the extreme come first.
            sample = f"arg_{function}({item}, {compile_sort_keys(rows.compile(argument))[0].sql}, {sample_size})"
        case _ if rows.block.compilation.reads_large_table and list_group_keys(form):
            # A heap for each group would double the time of a grouped total.
            return f"[row(min({item}))]" if is_rowid else f"[min({item})]"
        case _:
            sample = f"min({item}, {sample_size})"
    return f"list_transform({sample}, lambda id: row(id))" if is_rowid else sample


def _compile_set_operations(form: LogicalForm, compilation: Compilation, parent: Block | None) -> Select:
    first = replace(form, is_distinct=False, set_operations=(), order_by=(), limit=None)
    operands = [first, *(operation.operand for operation in form.set_operations)]
    if len(widths := {len(operand.head) for operand in operands}) > 1 or not form.head:
        raise OqaError(
            f"The operands of a set operation have {sorted(widths)} columns: give them the same, nonzero number."
        )
    selects = [compile_form(operand, compilation, parent) for operand in operands]
    block = Block(compilation, parent)
    columns = [
        _unify_column(block, [select.read_column(index, "operand") for select in selects])
        for index in range(len(form.head))
    ]
    branches = []
    for number, select in enumerate(selects):
        selected = [f"{column[number].sql} AS value{index}" for index, column in enumerate(columns)]
        selected += [f"operand.witnesses AS witnesses{number}"] * compilation.with_evidence
        branches.append(f"SELECT {listed(selected)}, {number} AS branch FROM ({select.sql}) operand")
    united = [
        replace(column[0].derive(f"united.value{index}"), is_case_unique=False) for index, column in enumerate(columns)
    ]
    is_member = "bool_or(branch = 0)"
    for number, operation in enumerate(form.set_operations, 1):
        is_member = _SET_CONDITIONS[operation.operator].format(is_member, f"bool_or(branch = {number})")
    values = [value.derive(f"min({value.sql})") for value in united]
    sort_keys = [
        (value.sql, key.is_descending)
        for key in form.order_by
        for value in compile_sort_keys(united[_find_output_index(form, key.expression)])
    ]
    tie_breakers = [
        key.sql for value in united for key in [*compile_sort_keys(replace(value, units=frozenset())), value]
    ]
    selected = [f"{value.sql} AS value{index}" for index, value in enumerate(values)]
    selected += [f"min({sql}) AS order{index}" for index, (sql, _) in enumerate(sort_keys)]
    selected += [f"min({sql}) AS tie{index}" for index, sql in enumerate(tie_breakers)]
    witnesses = tuple(
        Witness(f"min(witnesses{number})", nested=select.witnesses) for number, select in enumerate(selects)
    )
    if compilation.with_evidence:
        selected += [f"[row({listed(witness.sql for witness in witnesses)})] AS witnesses", "NULL::BIGINT AS row_count"]
    return Select(
        f"SELECT {listed(selected)} FROM ({' UNION ALL BY NAME '.join(branches)}) united\n"
        f"  GROUP BY {listed(value.identity for value in united)} HAVING {is_member}",
        selects[0].names,
        values,
        witnesses,
        [f"order{index}{' DESC' * is_descending} NULLS LAST" for index, (_, is_descending) in enumerate(sort_keys)],
        [f"tie{index}" for index in range(len(tie_breakers))],
    )


def _unify_column(block: Block, values: Sequence[SqlValue]) -> list[SqlValue]:
    """Return the operands' values of one column with one type. Text and another type unite as text."""
    if any(value.type == "text" for value in values):
        return list(map(convert_to_text, values))
    target = values[0]
    for value in values[1:]:
        target = unify_types(block, target, value)[0]
    return [target, *(unify_types(block, target, value)[1] for value in values[1:])]


def _find_output_index(form: LogicalForm, expression: Expression) -> int:
    head = [output.expression for output in form.head]
    if expression not in head:
        raise OqaError(
            f"These distinct rows sort only by their columns: add {format_expression(expression)} to the head."
        )
    return head.index(expression)
