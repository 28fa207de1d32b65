"""Translates a program into a logical form."""

from collections.abc import Iterator
from dataclasses import replace

from oqa.logic import model
from oqa.logic.model import AggregateCall, AttributePath, Call, Expression, LogicalForm, Output
from oqa.parser.neural.expressions import (
    Context,
    ExpressionTranslator,
    get_operands,
    is_aggregating,
    make_aggregate,
    make_query,
)
from oqa.parser.neural.grammar import (
    AGGREGATES,
    SET_OPERATORS,
    ColumnRef,
    Node,
    ProgramError,
    Span,
    TableRef,
)
from oqa.parser.neural.joins import connect_tables
from oqa.parser.neural.literals import LiteralResolver
from oqa.parser.neural.schema import Schema


def translate_program(program: Node, schema: Schema, literals: LiteralResolver) -> LogicalForm:
    return _translate_query(Context(schema, literals, _translate_query), program, is_outermost=True)


def _translate_query(context: Context, query: Node, *, is_outermost: bool = False) -> LogicalForm:
    shown = get_operands(query, "show")
    is_nested = [
        node.action == "count_groups" or (node.action in AGGREGATES and is_aggregating(node.children[0]))
        for node in shown
    ]
    if not any(is_nested):
        return _QueryTranslator(context, query).translate(is_outermost)
    keys = get_operands(query, "by")
    if not all(is_nested) or not keys:
        raise ProgramError("an aggregate of groups needs a `by`, and no other column")
    outputs = [*keys, *(node.children[0] for node in shown if node.children)]
    clauses = [clause for clause in query.children[1:] if clause.action not in ("show", "by")]
    inner_query = Node("query", (query.children[0], *(Node("show", (node,)) for node in outputs), *clauses))
    inner = _QueryTranslator(context, inner_query).translate(False)
    names = iter(value_names := [f"value{index}" for index in range(1, len(inner.head) - len(keys) + 1)])
    head = (
        *inner.head[: len(keys)],
        *map(Output, (each.expression for each in inner.head[len(keys) :]), value_names, strict=True),
    )
    group = context.create_variable("group")
    totals = [
        make_aggregate(node.action, AttributePath(group, (next(names),)))
        if node.children
        else AggregateCall("count", None)
        for node in shown
    ]
    source = replace(inner, head=head, is_distinct=not value_names and not inner.having)
    return LogicalForm(tuple(map(Output, totals)), (model.Scan(group, source),))


class _QueryTranslator(ExpressionTranslator):
    def translate(self, is_outermost: bool) -> LogicalForm:
        query = self._query
        keywords = [clause.action for clause in query.children[1:]]
        if "whether" in keywords:
            return self._translate_whether()
        shown = list(self._expand_shown(is_outermost))
        if not shown:
            raise ProgramError("the query shows nothing")
        operands = [self._translate_expression(node) for node in shown]
        head = [Output(operand.expression) for operand in operands]
        sort_keys = tuple(
            model.SortKey(self._translate_ordered(clause.children[0]).expression, clause.action == "desc")
            for clause in query.children[1:]
            if clause.action in ("asc", "desc")
        )
        group_by = [self._translate_expression(node).expression for node in get_operands(query, "by")]
        is_grouped = any(map(is_aggregating, get_operands(query, "show", "having", "asc", "desc")))
        group_by += self._list_row_keys(shown) if is_grouped and not group_by else []
        having = _join_conditions([self._translate_condition(node) for node in get_operands(query, "having")])
        others = tuple(
            model.SetOperation(clause.action, _translate_query(self._context, clause.children[0]))  # type: ignore[arg-type]
            for clause in query.children[1:]
            if clause.action in SET_OPERATORS
        )
        is_list_of_names = not (sort_keys or is_grouped or group_by) and all(
            each.type in ("text", "row") for each in operands
        )
        is_distinct = "distinct" in keywords or (is_list_of_names and is_outermost)
        if is_outermost and not is_distinct and not others:
            context_keys = [key.expression for key in sort_keys if Output(key.expression) not in head]
            head += [
                Output(key, None, False)
                for key in context_keys
                if not (isinstance(key, Call) and key.function == "row")
            ]
        limit = self._translate_limit(bool(sort_keys))
        clauses = self.translate_clauses()
        if (is_grouped if limit else is_outermost) and len(shown) == 1 and isinstance(shown[0].action, ColumnRef):
            # A blank is neither an answer nor the most common value.
            is_missing = Call("is missing", (operands[0].expression,))
            clauses += (model.Filter(Call("not", (is_missing,))),) * self._schema.get_column(shown[0].action).has_blanks
        return LogicalForm(tuple(head), clauses, tuple(group_by), having, is_distinct, others, sort_keys, limit)

    def _expand_shown(self, is_outermost: bool) -> Iterator[Node]:
        """A row that has no name is shown by its cells."""
        for clause in self._query.children[1:]:
            node = clause.children[0] if clause.action == "show" else self._table_node
            table = self._schema.tables[node.action.table] if isinstance(node.action, TableRef) else None
            is_nameless = table and not table.stored.naming_columns and table.stored.id_column is None
            if table and (clause.action == "show_all" or (clause.action == "show" and is_nameless and is_outermost)):
                yield from (Node(column.reference) for column in table.columns)
            elif clause.action == "show":
                yield node

    def _list_row_keys(self, shown: list[Node]) -> list[Expression]:
        """Two customers of one name are two groups of orders."""
        columns = {node.action for node in shown}
        return [
            variable
            for table_id, variable in self._variables.items()
            if table_id != self._root
            and (table := self._schema.tables[table_id].stored).id_column is not None
            and table.naming_columns
            and all(ColumnRef(table_id, index) in columns for index in table.naming_columns)
        ]

    def _translate_limit(self, is_sorted: bool) -> model.Limit | None:
        for clause in self._query.children[1:]:
            if clause.action in ("top", "nth"):
                action = clause.children[0].action
                count = self._context.literals.resolve_count(action.text if isinstance(action, Span) else str(action))
                return model.Limit(*((count, 0) if clause.action == "top" else (1, count - 1)), with_ties=is_sorted)
        return None

    def _translate_whether(self) -> LogicalForm:
        query = self._query
        claim, filters = get_operands(query, "whether")[0], []
        if len(get_operands(query, "whether")) > 1 or get_operands(query, "show", "by", "having", *SET_OPERATORS):
            raise ProgramError("`whether` takes only filters and a ranking")
        if ranking := [clause for clause in query.children[1:] if clause.action in ("asc", "desc", "top", "nth")]:
            rows = make_query(self._table_node, ("show", self._table_node), base=query)
            best = _translate_query(self._context, replace(rows, children=(*rows.children, *ranking)))
            filters.append(model.Filter(Call("in", (self._row, best))))
        if is_aggregating(claim):
            having = self._translate_condition(claim)
            return LogicalForm((), (*self.translate_clauses(), *filters), having=having)
        last = self._translate_filter(claim)
        return LogicalForm((), (*self.translate_clauses(), *filters, last))

    def translate_clauses(self) -> tuple[model.Clause, ...]:
        """Call last, once every table that the query mentions has its variable."""
        if any(map(is_aggregating, get_operands(self._query, "where"))):
            raise ProgramError("a filter on rows holds an aggregate")
        filters = [self._translate_filter(node) for node in get_operands(self._query, "where")]
        for node in get_operands(self._query, "with"):
            assert isinstance(node.action, TableRef)
            self._get_variable(node.action.table)
        preferred = [node.action for node in get_operands(self._query, "via") if isinstance(node.action, ColumnRef)]
        joins = []
        for join in connect_tables(self._schema, list(self._variables), preferred):
            if join.is_key and len(join.columns) == 1:
                pairs = [(ColumnRef(join.table, join.columns[0]), self._get_variable(join.target))]
            else:
                targets = (self._read_column(ColumnRef(join.target, index)).expression for index in join.target_columns)
                pairs = [(ColumnRef(join.table, index), next(targets)) for index in join.columns]  # type: ignore[misc]
            joins += [
                model.Filter(Call("=", (self._read_column(column).expression, target))) for column, target in pairs
            ]
        scans = [
            model.Scan(variable, self._schema.tables[table].stored.name)
            for table, variable in self._variables.items()
            if variable != self._outer_row
        ]
        return (*scans, *joins, *filters)

    def _translate_filter(self, node: Node) -> model.Clause:
        test = node.children[0] if node.action == "not" else node
        if test.action not in ("has", "has_where") or test.children[0] == self._table_node:
            return model.Filter(self._translate_condition(node))
        clauses = _QueryTranslator(self._context, self._make_related_query(test), self._row).translate_clauses()
        return model.Not(clauses) if node.action == "not" else model.Exists(clauses)


def _join_conditions(conditions: list[Expression]) -> Expression | None:
    if len(conditions) < 2:
        return next(iter(conditions), None)
    return Call("and", (conditions[0], _join_conditions(conditions[1:]) or conditions[1]))
