"""Expressions to typed SQL, for each row of a block or for each of its groups."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from oqa.kbs.errors import OqaError
from oqa.logic.model import AggregateCall, AttributePath, Boolean, Call, Expression, LogicalForm, Variable
from oqa.logic.printing import format_expression
from oqa.logic.traversal import find_aggregates, find_free_variables, find_variables
from oqa.query.relational.aggregates import compile_aggregate, count_bindings
from oqa.query.relational.blocks import Block, Witness
from oqa.query.relational.constants import compile_literal
from oqa.query.relational.functions import COMPILERS, require_boolean
from oqa.query.relational.paths import follow_attribute
from oqa.query.relational.predicates import unify_types
from oqa.query.relational.values import SqlValue

if TYPE_CHECKING:
    from oqa.query.relational.selects import Select

# An operand may be repeated in the SQL of its operator, so nesting can multiply the length.
MAX_SQL_CHARACTERS = 2_000_000

type SubqueryCompiler = Callable[[LogicalForm, Block], Select]


class ExpressionCompiler:
    """Compiles expressions for each row of `block`."""

    def __init__(self, block: Block, compile_subquery: SubqueryCompiler) -> None:
        self.block, self.compile_subquery = block, compile_subquery

    def compile(self, expression: Expression) -> SqlValue:
        if expression not in self.block.compiled:
            self.block.compiled[expression] = _set_label(self._compile_uncached(expression), expression)
        return self.block.compiled[expression]

    def compile_call(self, call: Call, compile_argument: Callable[[Expression], SqlValue]) -> SqlValue:
        match call:
            case Call("in", (member, LogicalForm() as form)):
                arguments = [compile_argument(member)]
                result = self._compile_membership(arguments[0], form)
                arguments.append(result)
            case _:
                arguments = list(map(compile_argument, call.arguments))
                result = COMPILERS[call.function](self.block, *arguments)
        return replace(
            result,
            grain=frozenset().union(*(argument.grain for argument in arguments)),
            owners=frozenset().union(*(argument.owners for argument in arguments)),
            is_computed=True,
        )

    def _compile_uncached(self, expression: Expression) -> SqlValue:
        match expression:
            case Variable(name):
                if (value := self.block.find_binding(expression)) is None:
                    raise OqaError(
                        f"Nothing binds ?{name}. Add a clause such as ?{name} in orders or (?{name}, is a, fruit), "
                        "outside any not, exists or subquery, and in every branch of an or."
                    )
                return value
            case AttributePath(variable, (*prefix, name)):
                origin = self.compile(AttributePath(variable, tuple(prefix)) if prefix else variable)
                return follow_attribute(self.block, origin, name)
            case Boolean(truth):
                return SqlValue(str(truth), "boolean")
            case Call():
                return self.compile_call(expression, self.compile)
            case LogicalForm():
                select, alias = self._compile_single_column(expression)
                if not self.block.sources and self.block.compilation.with_evidence:
                    self.block.subquery_witnesses.append(
                        Witness(f"(SELECT first(witnesses) FROM ({select.sql}))", nested=select.witnesses)
                    )
                value = select.read_column(0, alias)
                return replace(
                    value.derive(f"(SELECT {value.sql} FROM ({select.sql}) {alias})"),
                    grain=self.find_outer_grain(expression),
                )
            case AggregateCall() | AttributePath():
                raise OqaError(
                    f"{format_expression(expression)} is not allowed in a clause, a group key or another aggregate: "
                    "move it to having, or to a subquery in braces."
                )
        return compile_literal(expression)

    def _compile_single_column(self, form: LogicalForm) -> tuple[Select, str]:
        requested = tuple(output for output in form.head if output.is_requested)
        if len(requested) != 1:
            raise OqaError(f"The subquery {format_expression(form)} has {len(requested)} columns: give it exactly one.")
        head = (*requested, *(output for output in form.head if not output.is_requested))
        return self.compile_subquery(replace(form, head=head), self.block), self.block.compilation.create_alias("sub")

    def _compile_membership(self, member: SqlValue, form: LogicalForm) -> SqlValue:
        select, alias = self._compile_single_column(form)
        member, item = unify_types(self.block, member, _set_label(select.read_column(0, alias), form))
        # Unlike SQL, a null in the set does not make every `not in` fail.
        items = f"SELECT {item.identity} FROM ({select.sql}) {alias} WHERE {item.identity} IS NOT NULL"
        return SqlValue(f"({member.identity} IN ({items}))", "boolean", grain=self.find_outer_grain(form))

    def find_outer_grain(self, form: LogicalForm) -> frozenset[str]:
        bindings = map(self.block.find_binding, find_free_variables(form))
        return frozenset().union(*(binding.grain for binding in bindings if binding))


class GroupCompiler:
    """Compiles expressions for each group of rows that agree on the expressions `keys`."""

    def __init__(self, rows: ExpressionCompiler, keys: Sequence[Expression]) -> None:
        self.rows, self.block, self.keys = rows, rows.block, keys
        self.outer_keys = _find_outer_keys(self.block)
        self.key_sql = list(dict.fromkeys(sql for key in keys for sql in self._compile_key(key)))
        # False if each group is one row, so that the statement needs no GROUP BY.
        self.is_needed = True
        # The keys of the bindings that the aggregates cover.
        self.covered_grain: set[str] = set()

    def compile(self, expression: Expression) -> SqlValue:
        if isinstance(expression, AggregateCall):
            value = replace(self._compile_aggregate(expression), grain=frozenset(), owners=frozenset())
            return _set_label(replace(value, is_computed=expression.function not in ("min", "max", "mode")), expression)
        if isinstance(expression, Call) and find_aggregates(expression):
            return _set_label(self.rows.compile_call(expression, self.compile), expression)
        self.require_key(expression)
        return self.lift(self.rows.compile(expression))

    def require_key(self, expression: Expression) -> None:
        if not self._is_key(expression):
            text = format_expression(expression)
            raise OqaError(
                f"{text} has several values in a group: add it to group by, or aggregate it, as in max({text})."
            )

    def group_by_bindings(self, expressions: Sequence[Expression]) -> None:
        """Make one group of each distinct binding of the variables of `expressions`."""
        grain = {key for expression in expressions for key in self.rows.compile(expression).grain} - self.outer_keys
        self.key_sql = [key for key in self.block.keys if key in grain] + sorted(grain - set(self.block.keys))
        self.is_needed = self.block.has_fan_out(grain)

    def lift(self, value: SqlValue, takes_max: bool = False) -> SqlValue:
        """Return the value of a row as that of its group."""
        if not self._is_local(value):
            return value
        sql = self.lift_sql(value.sql, takes_max)
        if value.type == "text" and value.row and sql != value.sql and not takes_max:
            # Of spellings that differ in case, show the one that comes first in the file.
            sql = f"arg_min({value.sql}, {value.row.key})"
        return replace(
            value.derive(sql),
            override=value.override and self.lift_sql(value.override),
            sort_sql=value.sort_sql and self.lift_sql(value.sort_sql),
        )

    def lift_sql(self, sql: str, takes_max: bool = False) -> str:
        if not self.is_needed or (sql in self.key_sql and "SELECT" not in sql):
            return sql
        return f"{'max' if takes_max else 'min'}({sql})"

    def _is_local(self, value: SqlValue) -> bool:
        return bool(value.grain - self.outer_keys) or (value.source is not None and value.source.block is self.block)

    def _compile_key(self, expression: Expression) -> list[str]:
        value, schema = self.rows.compile(expression), self.block.compilation.schema
        if value.fields:
            return sorted(value.grain)
        if value.type == "text" and value.row and value.column_index is not None:
            value = replace(value, is_case_unique=schema.is_case_unique(value.row.table, value.column_index))
        return [value.identity] if self._is_local(value) else []

    def _is_key(self, expression: Expression) -> bool:
        if expression in self.keys:
            return True
        match expression:
            case AttributePath(variable, names) if any(
                AttributePath(variable, names[:length]) in self.keys for length in range(1, len(names))
            ):
                return True
            case Call(_, arguments) if all(map(self._is_key, arguments)):
                return True
        local_grain = self.rows.compile(expression).grain - self.outer_keys
        return self.block.is_determined(local_grain, self.key_sql) or all(
            variable in self.keys or variable not in self.block.bindings for variable in find_variables(expression)
        )

    def _compile_aggregate(self, call: AggregateCall) -> SqlValue:
        conditions = [require_boolean(self.rows.compile(call.condition))] if call.condition else []
        grain = {key for variable in call.grain for key in self.rows.compile(variable).grain}
        if call.argument is None:
            grain = grain or {key for value in self.block.bindings.values() for key in value.grain}
            self.covered_grain |= grain
            return SqlValue(count_bindings(self.block, grain, conditions), "number")
        value = self.rows.compile(call.argument)
        counts_bindings = call.function == "count" and isinstance(call.argument, Variable)
        grain |= value.grain if counts_bindings else value.grain | value.owners
        grain = grain or {key for binding in self.block.bindings.values() for key in binding.grain}
        self.covered_grain |= grain
        if counts_bindings and (value.type == "row" or value.fields) and not call.is_distinct:
            return SqlValue(count_bindings(self.block, grain, conditions), "number")
        return compile_aggregate(
            self.block, call.function, value, {value.identity} if call.is_distinct else grain, conditions
        )


def _find_outer_keys(block: Block) -> set[str]:
    if block.parent is None:
        return set()
    return _find_outer_keys(block.parent).union(*(value.grain for value in block.parent.bindings.values()))


def _set_label(value: SqlValue, expression: Expression) -> SqlValue:
    if len(value.sql) > MAX_SQL_CHARACTERS:
        raise OqaError(f"An expression compiles to over {MAX_SQL_CHARACTERS:,} characters of SQL: nest fewer calls.")
    return replace(value, label=format_expression(expression))
