"""Turns the logical forms of Spider's gold SQL into programs, in which joins and most group keys are implied."""

from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal

from oqa.logic import model
from oqa.logic.model import AggregateCall, AttributePath, Call, Expression, LogicalForm, Variable
from oqa.parser.neural.grammar import (
    COMPARISONS,
    CONSTANTS,
    PRODUCTIONS,
    CellValue,
    ColumnRef,
    Node,
    ProgramError,
    Span,
    TableRef,
    build_tree,
    list_actions,
)
from oqa.parser.neural.joins import connect_tables
from oqa.parser.neural.linking import split_words
from oqa.parser.neural.literals import LiteralResolver
from oqa.parser.neural.schema import Schema

_KEYWORDS = {"starts with": "starts", "ends with": "ends", "is missing": "missing"}
_TRANSPARENT_FUNCTIONS = ("number", "text", "round")


def convert_form(form: LogicalForm, question: str, schema: Schema, literals: LiteralResolver) -> Iterator[Node]:
    """Programs that may be equivalent to the form, the simplest first."""
    numbers: dict[Decimal, str] = {}
    for word in split_words(question):
        with suppress(ProgramError):
            number = literals.resolve_number(word.text) if word.plain not in ("", "a", "an", "no") else None
            if isinstance(number, model.Value | model.Quantity):
                numbers.setdefault(
                    Decimal(number.text if isinstance(number, model.Value) else number.number), word.text
                )
    seen = set()
    for omitted in (("by", "with"), ("by",), ("with",), ()):
        with suppress(ProgramError):
            if (program := _Converter(schema, numbers, omitted).convert_query(form)) not in seen:
                seen.add(program)
                yield build_tree(list_actions(program))


def _list_references(node: Node) -> Iterator[TableRef | ColumnRef]:
    if isinstance(node.action, TableRef | ColumnRef):
        yield node.action
    if node.action not in ("query", "has", "has_where"):
        for child in node.children[: 1 if node.action == "follow" else None]:
            yield from _list_references(child)


class _Converter:
    def __init__(self, schema: Schema, numbers: dict[Decimal, str], omitted: tuple[str, ...]) -> None:
        self._schema, self._numbers, self._omitted = schema, numbers, omitted
        self._tables: dict[Variable, int] = {}
        self._used_keys: list[ColumnRef] = []
        self._counted_table: int | None = None

    def _convert_subquery(self, form: LogicalForm) -> Node:
        return _Converter(self._schema, self._numbers, self._omitted).convert_query(form)

    def convert_query(self, form: LogicalForm) -> Node:
        scans = [clause for clause in form.clauses if isinstance(clause, model.Scan)]
        if isinstance(scans[0].source, LogicalForm):
            return self._convert_group_total(form, scans[0].source)
        ids = {table.stored.name: table_id for table_id, table in self._schema.tables.items()}
        self._tables = {scan.variable: ids[scan.source] for scan in scans if isinstance(scan.source, str)}
        if len(set(self._tables.values())) < len(scans):
            raise ProgramError("a table occurs twice")
        conditions = [self._convert_clause(clause) for clause in form.clauses if clause not in scans]
        shown = [Node("show", (self._convert(output.expression),)) for output in form.head]
        rest = [Node("where", (condition,)) for condition in conditions if condition]
        rest += [Node("by", (self._convert(key),)) for key in form.group_by if "by" not in self._omitted]
        rest += [Node("having", (self._convert(form.having),))] if form.having else []
        rest += [
            Node("desc" if key.is_descending else "asc", (self._convert(key.expression),)) for key in form.order_by
        ]
        if limit := form.limit:
            count = (
                Node("1") if limit.count + limit.offset == 1 else self._convert_number(str(limit.count + limit.offset))
            )
            rest.append(Node("nth" if limit.offset else "top", (count,)))
        rest += [Node(each.operator, (self._convert_subquery(each.operand),)) for each in form.set_operations]
        mentioned = [reference.table for clause in (*shown, *rest) for reference in _list_references(clause)]
        root = self._counted_table or next(iter(mentioned), None) or self._choose_finest_table()
        if len(shown) > 3 and [clause.children[0].action for clause in shown] == [
            column.reference for column in self._schema.tables[root].columns
        ]:
            shown = [Node("show_all")]
        distinct = [Node("distinct")] * form.is_distinct
        joins = self._list_join_hints(list(dict.fromkeys([root, *mentioned])))
        return Node("query", (Node(TableRef(root)), *shown, *distinct, *joins, *rest))

    def _convert_group_total(self, form: LogicalForm, source: LogicalForm) -> Node:
        if form.head != (model.Output(AggregateCall("count", None)),) or len(form.clauses) > 1:
            raise ProgramError("only groups can be counted")
        table, *clauses = _Converter(self._schema, self._numbers, ()).convert_query(source).children
        has_keys = any(clause.action == "by" for clause in clauses)
        keys = [Node("by", clause.children) for clause in clauses if clause.action == "show" and not has_keys]
        others = [clause for clause in clauses if clause.action not in ("show", "distinct")]
        return Node("query", (table, Node("show", (Node("count_groups"),)), *keys, *others))

    def _choose_finest_table(self) -> int:
        tables = list(self._tables.values())
        targets = {
            key.target_table
            for table in tables
            for key in self._schema.tables[table].stored.foreign_keys
            if key.target_table != table
        }
        return next((table for table in tables if table not in targets), tables[0])

    def _list_join_hints(self, mentioned: list[int]) -> list[Node]:
        def list_joined(tables: list[int]) -> set[int]:
            return {table for join in connect_tables(self._schema, tables, ()) for table in (join.table, join.target)}

        extra = [table for table in self._tables.values() if table not in (*mentioned, *list_joined(mentioned))]
        extra = [] if "with" in self._omitted else extra
        defaults = {
            ColumnRef(join.table, join.columns[0]) for join in connect_tables(self._schema, mentioned + extra, ())
        }
        chosen = connect_tables(self._schema, mentioned + extra, self._used_keys)
        keys = [key for join in chosen if (key := ColumnRef(join.table, join.columns[0])) not in defaults]
        return [
            *(Node("with", (Node(TableRef(table)),)) for table in extra),
            *(Node("via", (Node(key),)) for key in keys),
        ]

    def _convert_clause(self, clause: model.Clause) -> Node | None:
        """None for a join condition."""
        if not isinstance(clause, model.Filter):
            raise ProgramError("the clause has no program")
        node = self._convert(clause.condition)
        sides = [child.action for child in node.children if isinstance(child.action, ColumnRef | TableRef)]
        if node.action == "=" and len(sides) == 2 and sides[0].table != sides[1].table:
            self._used_keys += [side for side in sides if isinstance(side, ColumnRef)]
            return None
        return node

    def _convert_number(self, text: str) -> Node:
        with suppress(ArithmeticError):
            if word := self._numbers.get(abs(Decimal(text))):
                return Node(Span("-" * text.startswith("-") + word))
        return Node(text if text in CONSTANTS else Span(text))

    def _convert_path(self, path: AttributePath) -> Node:
        if path.variable not in self._tables:
            raise ProgramError("a subquery is correlated")
        node = Node(TableRef(self._tables[path.variable]))
        self_key = None
        for position, name in enumerate(path.names, 1):
            assert isinstance(node.action, TableRef)
            table = self._schema.tables[node.action.table].stored
            index = next((index for index, column in enumerate(table.columns) if column.name == name), None)
            if index is not None and position == len(path.names):
                node = Node(ColumnRef(table.id, index))
                break
            key = next((key for key in table.foreign_keys if key.relation == name or key.columns == (index,)), None)
            if key is None:
                raise ProgramError(f"{name} is not a key")
            self._used_keys.append(ColumnRef(table.id, key.columns[0]))
            self_key = self._used_keys[-1] if key.target_table == table.id else self_key
            node = Node(TableRef(key.target_table))
        return Node("follow", (Node(self_key), node)) if self_key else node

    def _convert(self, expression: Expression) -> Node:
        match expression:
            case Variable():
                return self._convert_path(AttributePath(expression, ()))
            case AttributePath():
                return self._convert_path(expression)
            case model.Value(text):
                return self._convert_number(text)
            case model.Text(text):
                return Node(CellValue(text))
            case model.Boolean(value):
                return Node(str(value).lower())
            case LogicalForm():
                return Node("sub", (self._convert_subquery(expression),))
            case AggregateCall("count", None | Variable() as argument, False):
                self._counted_table = self._tables[argument] if argument else self._choose_finest_table()
                return Node("count")
            case AggregateCall(function, argument, is_distinct) if argument:
                keyword = ("count_distinct" if is_distinct else "count_of") if function == "count" else function
                return Node(keyword, (self._convert(argument),))
            case Call(function, arguments):
                return self._convert_call(
                    _KEYWORDS.get(function, function), [self._convert(each) for each in arguments]
                )
        raise ProgramError("the expression has no program")

    def _convert_call(self, keyword: str, operands: list[Node]) -> Node:
        if keyword in _TRANSPARENT_FUNCTIONS:
            return operands[0]
        if keyword == "in" and operands[1].action == "sub":
            return self._convert_membership(operands[0], operands[1].children[0])
        if keyword == "in":
            tests = [Node("=", (operands[0], operand)) for operand in operands[1:]]
            return (
                tests[0]
                if len(tests) == 1
                else Node("or", (tests[0], self._convert_call("in", [operands[0], *operands[2:]])))
            )
        if keyword not in PRODUCTIONS["condition"] | PRODUCTIONS["expression"]:
            raise ProgramError(f"{keyword} has no program")
        if keyword not in COMPARISONS:
            operands = [
                Node(Span(each.action.text)) if isinstance(each.action, CellValue) else each for each in operands
            ]
        return Node(keyword, tuple(operands))

    def _convert_membership(self, value: Node, query: Node) -> Node:
        """`id in {the keys of a related table}` says that the row has related rows."""
        _, shown, *clauses = query.children
        key, conditions = shown.children[0].action, [clause for clause in clauses if clause.action != "distinct"]
        if (
            isinstance(key, ColumnRef)
            and isinstance(value.action, ColumnRef)
            and [c.action for c in conditions] in ([], ["where"])
        ):
            target = (value.action.table, (value.action.column,))
            keys = self._schema.tables[key.table].stored.foreign_keys
            if any(
                each.columns == (key.column,) and (each.target_table, each.target_columns) == target for each in keys
            ):
                tests = tuple(condition.children[0] for condition in conditions)
                return Node("has_where" if tests else "has", (Node(TableRef(key.table)), *tests))
        return Node("in", (value, query))
