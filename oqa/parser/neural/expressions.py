"""Translates the expressions and conditions of a program."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from oqa.kbs.tables.words import is_id_header, without_id_words
from oqa.logic import model
from oqa.logic.model import AggregateCall, AttributePath, Call, Expression, LogicalForm, Value, Variable
from oqa.parser.neural.grammar import (
    AGGREGATES,
    COMPARISONS,
    CONSTANTS,
    DATE_PARTS,
    INTERVALS,
    CellValue,
    ColumnRef,
    Node,
    ProgramError,
    Span,
    TableRef,
)
from oqa.parser.neural.literals import LiteralResolver, Operand, convert_to_number, has_mixed_units
from oqa.parser.neural.schema import Schema

_AGGREGATING = frozenset({*AGGREGATES, "count", "only", "share", "percent_of_total"})
_SUBQUERIES = frozenset({"query", "value_of", "has_where", "next", "previous", "after", "before"})
_TEXT_FUNCTIONS = {"contains": "contains", "starts": "starts with", "ends": "ends with"}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}
_FILTER_CLAUSES = ("where", "with", "via")


@dataclass
class Context:
    schema: Schema
    literals: LiteralResolver
    translate_subquery: Callable[[Context, Node], LogicalForm]
    variable_names: set[str] = field(default_factory=set)

    def create_variable(self, name: str) -> Variable:
        letter = next((character for character in name.lower() if "a" <= character <= "z"), "r")
        names = (f"{letter}{number}" if number > 1 else letter for number in range(1, 1000))
        self.variable_names.add(unused := next(name for name in names if name not in self.variable_names))
        return Variable(unused)


def is_aggregating(node: Node) -> bool:
    return node.action in _AGGREGATING or (node.action not in _SUBQUERIES and any(map(is_aggregating, node.children)))


def get_operands(query: Node, *keywords: str) -> list[Node]:
    return [clause.children[0] for clause in query.children[1:] if clause.action in keywords]


def make_query(table: Node, *clauses: tuple[str, Node], base: Node | None = None) -> Node:
    """With `base`, the new query also has that query's filters."""
    filters = [clause for clause in base.children[1:] if clause.action in _FILTER_CLAUSES] if base else []
    return Node("query", (table, *(Node(keyword, (operand,)) for keyword, operand in clauses), *filters))


def make_aggregate(keyword: object, argument: Expression) -> AggregateCall:
    function = "count" if keyword in ("count_of", "count_distinct") else keyword
    return AggregateCall(function, argument, is_distinct=keyword == "count_distinct")  # type: ignore[arg-type]


class ExpressionTranslator:
    """Within one query. Each table gets its variable when it is first mentioned."""

    def __init__(self, context: Context, query: Node, outer_row: Variable | None = None) -> None:
        """With `outer_row`, the query's table is that row of an enclosing query."""
        self._context, self._schema, self._query = context, context.schema, query
        self._table_node = query.children[0]
        assert isinstance(self._table_node.action, TableRef)
        self._root = self._table_node.action.table
        self._variables: dict[int, Variable] = {self._root: outer_row} if outer_row else {}
        self._outer_row = outer_row
        self._row = self._get_variable(self._root)

    def _get_variable(self, table: int) -> Variable:
        if table not in self._variables:
            self._variables[table] = self._context.create_variable(self._schema.tables[table].stored.name)
        return self._variables[table]

    def _make_related_query(self, test: Node) -> Node:
        conditions = [("where", condition) for condition in test.children[1:]]
        return make_query(self._table_node, ("show", self._table_node), ("with", test.children[0]), *conditions)

    def _read_column(self, reference: ColumnRef) -> Operand:
        column = self._schema.get_column(reference)
        return Operand(
            AttributePath(self._get_variable(reference.table), (column.stored.name,)), column.stored.kind, column
        )

    def _translate_number(self, node: Node) -> Operand:
        return convert_to_number(self._translate_expression(node))

    def _translate_ordered(self, node: Node) -> Operand:
        operand = self._translate_expression(node)
        if operand.type in ("text", "code") and operand.column and has_mixed_units(operand.column):
            raise ProgramError("values in mixed units have no order")
        return convert_to_number(operand) if operand.column and operand.column.is_numeric_text else operand

    def _translate_subquery(self, query: Node) -> Operand:
        shown = get_operands(query, "show")
        if len(shown) != 1:
            raise ProgramError("a subquery shows one column")
        form = self._context.translate_subquery(self._context, query)
        if shown[0].action == "count_groups":
            return Operand(form, "number")
        # Only the type is taken from this translation, so it has variables of its own.
        scratch = ExpressionTranslator(replace(self._context, variable_names=set()), query)
        return replace(scratch._translate_expression(shown[0]), expression=form)

    def _look_up(self, expression: Node, condition: Node) -> Operand:
        table = (
            Node(TableRef(expression.action.table)) if isinstance(expression.action, ColumnRef) else self._table_node
        )
        operand = self._translate_subquery(make_query(table, ("show", expression), ("where", condition)))
        assert isinstance(operand.expression, LogicalForm)
        return replace(operand, expression=replace(operand.expression, is_distinct=not is_aggregating(expression)))

    def _translate_expression(self, node: Node) -> Operand:
        action, children = node.action, node.children
        match action:
            case ColumnRef():
                return self._read_column(action)
            case TableRef(table):
                names = self._schema.tables[table].stored.naming_columns
                column = self._schema.get_column(ColumnRef(table, names[0])) if len(names) == 1 else None
                return Operand(self._get_variable(table), "row", column if column and column.is_text else None)
            case CellValue(text):
                return Operand(model.Text(text), "text")
            case Span(text):
                return Operand(self._context.literals.resolve_value(text), "number")
            case "true" | "false":
                return Operand(model.Boolean(action == "true"), "boolean")
            case "today":
                return Operand(Value(self._context.literals.today.isoformat()), "date")
            case "position":
                return Operand(Call("row", (self._row,)), "number")
            case "sub":
                return self._translate_subquery(children[0])
            case "value_of":
                return self._look_up(*children)
            case "follow":
                return self._follow_key(*children)
            case "+" | "-" | "*" | "/" | "abs":
                return Operand(
                    Call(action, tuple(self._translate_number(each).expression for each in children)), "number"
                )
            case "growth":
                before, after = (self._translate_number(each).expression for each in children)
                return _make_percentage(Call("-", (after, before)), before)
        if action in CONSTANTS:
            return Operand(Value(action), "number")
        if action in DATE_PARTS or action in INTERVALS:
            operands = [self._translate_expression(each) for each in children]
            if action == "year" and operands[0].type == "number":
                return operands[0]
            call = Call(action, tuple(each.expression for each in operands))
            is_number = action in INTERVALS or action in ("year", "day")
            return Operand(call, "number") if is_number else Operand(call, action, operands[0].column)
        return self._translate_aggregate(node)

    def _follow_key(self, key_node: Node, field_node: Node) -> Operand:
        assert isinstance(key_node.action, ColumnRef) and isinstance(field_node.action, ColumnRef | TableRef)
        keys = self._schema.tables[key_node.action.table].stored.foreign_keys
        key = next((key for key in keys if key.columns == (key_node.action.column,)), None)
        if key is None or key.target_table != field_node.action.table or not key.relation:
            raise ProgramError("the column is not a key to that table")
        row = AttributePath(self._get_variable(key_node.action.table), (key.relation,))
        if isinstance(field_node.action, TableRef):
            return Operand(row, "row")
        column = self._schema.get_column(field_node.action)
        return Operand(replace(row, names=(*row.names, column.stored.name)), column.stored.kind, column)

    def _translate_aggregate(self, node: Node) -> Operand:
        action, children = node.action, node.children
        if action == "count":
            key = self._find_repeated_id()
            call = make_aggregate("count_distinct", key) if key else AggregateCall("count", self._row)
            return Operand(call, "number")
        if action == "percent_of_total":
            total = self._context.translate_subquery(
                self._context, make_query(self._table_node, ("show", children[0]), base=self._query)
            )
            return _make_percentage(self._translate_number(children[0]).expression, total)
        if action in ("only", "share"):
            whole = self._translate_expression(children[0])
            if not isinstance(whole.expression, AggregateCall) or whole.expression.condition:
                raise ProgramError(f"`{action}` needs an aggregate")
            part = replace(whole.expression, condition=self._translate_condition(children[1]))
            return replace(whole, expression=part) if action == "only" else _make_percentage(part, whole.expression)
        if action not in AGGREGATES or is_aggregating(children[0]):
            raise ProgramError(f"`{action}` is not allowed here")
        if action in ("sum", "avg", "median"):
            argument = self._translate_number(children[0])
        else:
            argument = (self._translate_ordered if action in ("min", "max") else self._translate_expression)(
                children[0]
            )
        call = make_aggregate(action, argument.expression)
        return Operand(call, "number") if call.function == "count" else replace(argument, expression=call)

    def _find_repeated_id(self) -> Expression | None:
        """An export of order lines repeats `order_id`, so its rows outnumber the orders that the question counts."""
        table = self._schema.tables[self._root]
        first, noun = table.columns[0], table.stored.types[0]
        repeats_id = is_id_header(first.stored.header) and not (first.is_unique or first.has_blanks)
        counts_noun = re.search(rf"(?i)\b{re.escape(noun)}e?s\b", self._context.literals.question)
        if repeats_id and counts_noun and " ".join(without_id_words(first.stored.header)) == noun:
            return self._read_column(first.reference).expression
        return None

    def _compare(self, operator: str, left_node: Node, right_node: Node, other_end: Node | None = None) -> Expression:
        if isinstance(left_node.action, Span | CellValue) and not isinstance(right_node.action, Span | CellValue):
            return self._compare(_MIRRORED[operator], right_node, left_node)
        left, literal = self._translate_expression(left_node), right_node.action
        if isinstance(literal, Span | CellValue) or (literal in CONSTANTS and left.type in ("text", "code")):
            other = other_end.action.text if other_end and isinstance(other_end.action, Span) else ""
            return self._context.literals.compare(
                left, operator, literal if isinstance(literal, str) else literal.text, other
            )
        right = self._translate_expression(right_node)
        if right.type == "boolean" and left.type == "number" and isinstance(right.expression, model.Boolean):
            return Call("!=" if right.expression.value == (operator == "=") else "=", (left.expression, Value("0")))
        if operator not in ("=", "!=") and any(each.column and each.column.is_numeric_text for each in (left, right)):
            left, right = convert_to_number(left), convert_to_number(right)
        return Call(operator, (left.expression, right.expression))

    def _translate_condition(self, node: Node) -> Expression:
        action, children = node.action, node.children
        assert isinstance(action, str)
        if action in COMPARISONS:
            return self._compare(action, *children)
        if action in _TEXT_FUNCTIONS:
            if not isinstance(text := children[1].action, Span | CellValue):
                raise ProgramError(f"`{action}` needs a text")
            operand = self._translate_expression(children[0])
            subject = operand.expression if operand.type in ("text", "code") else Call("text", (operand.expression,))
            return Call(_TEXT_FUNCTIONS[action], (subject, model.Text(text.text)))
        match action:
            case "and" | "or" | "not":
                return Call(action, tuple(map(self._translate_condition, children)))
            case "between":
                subject_node, low, high = children
                return Call(
                    "and", (self._compare(">=", subject_node, low, high), self._compare("<=", subject_node, high, low))
                )
            case "missing":
                return Call("is missing", (self._translate_expression(children[0]).expression,))
            case "in":
                return Call(
                    "in",
                    (
                        self._translate_expression(children[0]).expression,
                        self._translate_subquery(children[1]).expression,
                    ),
                )
            case "has" | "has_where":
                return Call(
                    "in", (self._row, self._context.translate_subquery(self._context, self._make_related_query(node)))
                )
            case "same":
                value, values = self._translate_expression(children[0]), self._look_up(*children)
                is_other = Call(
                    "not", (Call("in", (self._row, self._look_up(self._table_node, children[1]).expression)),)
                )
                return Call("and", (Call("in", (value.expression, values.expression)), is_other))
        position = Node("position")
        operator, bound = {
            "next": ("in", Node("+", (position, Node("1")))),
            "previous": ("in", Node("-", (position, Node("1")))),
            "after": (">", Node("max", (position,))),
            "before": ("<", Node("min", (position,))),
        }[action]
        return Call(operator, (Call("row", (self._row,)), self._look_up(bound, children[0]).expression))


def _make_percentage(part: Expression, whole: Expression) -> Operand:
    return Operand(Call("/", (Call("*", (Value("100"), part)), whole)), "number")
