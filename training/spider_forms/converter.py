"""A SQLite query to logical forms, the most natural first."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import sqlglot
from sqlglot import exp

from oqa.kbs.tables.model import StoredTable
from oqa.logic.model import (
    AggregateCall,
    Call,
    Expression,
    Filter,
    Limit,
    LogicalForm,
    Output,
    SetOperation,
    SortKey,
    Text,
    Value,
)
from oqa.logic.traversal import find_aggregates, is_grouped
from oqa.query.relational.schema import find_name
from training.spider_forms.scopes import ConversionError, Scope

_COMPARISONS = {exp.EQ: "=", exp.NEQ: "!=", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
_ARITHMETIC = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/"}
_CONNECTIVES = {exp.And: "and", exp.Or: "or"}
_AGGREGATES = {exp.Count: "count", exp.Sum: "sum", exp.Avg: "avg", exp.Min: "min", exp.Max: "max"}
_SET_OPERATORS = {exp.Union: "union", exp.Intersect: "intersect", exp.Except: "except"}
_LIKE_PATTERNS = {"contains": "%([^%_]+)%", "starts with": "([^%_]+)%", "ends with": "%([^%_]+)", "=": "([^%_]+)"}


@dataclass(frozen=True)
class Options:
    # Write joins along foreign keys as paths, which keep the rows that have no target.
    follows_keys: bool = True
    # Compare text with a number as text, and let joins multiply aggregates, as SQLite does.
    copies_sqlite: bool = False


def convert_sql(sql: str, tables: Sequence[StoredTable]) -> Iterator[LogicalForm]:
    """Yield the distinct forms of `sql`. Each later one is closer to the SQL, and differs only on some data."""
    try:
        query = sqlglot.parse_one(sql, read="sqlite")
    except sqlglot.errors.SqlglotError as error:
        raise ConversionError(f"cannot parse the SQL: {error}") from error
    forms = []
    for options in (Options(), Options(follows_keys=False), Options(follows_keys=False, copies_sqlite=True)):
        if (form := _Converter(tables, options).convert_query(query, None)) not in forms:
            forms.append(form)
            yield form


class _Converter:
    def __init__(self, tables: Sequence[StoredTable], options: Options) -> None:
        self.tables, self.options = tables, options

    def convert_query(self, query: exp.Expr, outer: Scope | None) -> LogicalForm:
        query = query.unnest()
        if isinstance(query, exp.Select):
            return self.convert_select(query, outer)
        if type(query) not in _SET_OPERATORS:
            raise ConversionError(f"unsupported query type {query.key}")
        left, right = self.convert_query(query.left, outer), self.convert_query(query.right, outer)
        operations = (*left.set_operations, SetOperation(_SET_OPERATORS[type(query)], right))
        first = next(query.find_all(exp.Select, bfs=False))
        names = [node.output_name.lower() for node in first.expressions]
        order = []
        for ordered in query.args["order"].expressions if query.args.get("order") else ():
            if ordered.this.name.lower() not in names:
                raise ConversionError(f"the sort key {ordered.this} is not a column of the set operation")
            order.append(
                SortKey(left.head[names.index(ordered.this.name.lower())].expression, bool(ordered.args.get("desc")))
            )
        return replace(
            left, is_distinct=False, set_operations=operations, order_by=tuple(order), limit=_convert_limit(query)
        )

    def convert_select(self, select: exp.Select, outer: Scope | None) -> LogicalForm:
        scope, joins = Scope(outer), select.args.get("joins") or []
        if any(join.side for join in joins):
            raise ConversionError("outer joins are not converted")
        for item in [select.args["from_"].this, *(join.this for join in joins)]:
            scope.add_occurrence(item.alias_or_name, self.convert_source(item, outer))
        where = select.args.get("where")
        conjuncts = _split_conjuncts([*(join.args.get("on") for join in joins), where and where.this])
        conditions, conjuncts = scope.follow_keys(conjuncts) if self.options.follows_keys else ([], conjuncts)
        conditions += [self.convert(conjunct, scope) for conjunct in conjuncts]

        head = tuple(output for node in select.expressions for output in self.convert_outputs(node, scope))
        aliases = {node.alias.lower(): node.this for node in select.expressions if isinstance(node, exp.Alias)}

        def convert_key(node: exp.Expr) -> Expression:
            return self.convert(aliases.get(node.name.lower(), node) if isinstance(node, exp.Column) else node, scope)

        group, having, order = (select.args.get(name) for name in ("group", "having", "order"))
        form = LogicalForm(
            head,
            (*scope.list_scans(), *map(Filter, conditions)),
            group_by=tuple(map(convert_key, group.expressions)) if group else (),
            having=self.convert(having.this, scope) if having else None,
            is_distinct=bool(select.args.get("distinct")),
            order_by=tuple(SortKey(convert_key(key.this), bool(key.args.get("desc"))) for key in order.expressions)
            if order
            else (),
            limit=_convert_limit(select),
        )
        return _normalize_grouping(form)

    def convert_source(self, item: exp.Expr, outer: Scope | None) -> StoredTable | LogicalForm:
        if isinstance(item, exp.Subquery):
            form, first = self.convert_query(item.this, outer), item.find(exp.Select)
            names = [node.output_name for node in first.expressions]
            if len(names) != len(form.head):
                return form
            return replace(
                form,
                head=tuple(
                    replace(one, name=name.strip("*") or None) for one, name in zip(form.head, names, strict=True)
                ),
            )
        if (index := find_name(item.name, [[table.name] for table in self.tables])) is None:
            raise ConversionError(f"the store has no table {item.name}")
        return self.tables[index]

    def convert_outputs(self, node: exp.Expr, scope: Scope) -> list[Output]:
        if not node.is_star:
            return [Output(self.convert(node.unalias(), scope), node.alias or None)]
        return [
            Output(occurrence.build_path(column.name))
            for occurrence in scope.occurrences
            if isinstance(occurrence.source, StoredTable) and node.text("table").lower() in ("", occurrence.alias)
            for column in occurrence.source.columns
        ]

    def convert(self, node: exp.Expr, scope: Scope) -> Expression:
        if node.args.get("negate"):
            positive = node.copy()
            positive.set("negate", None)
            return Call("not", (self.convert(positive, scope),))
        if type(node) in _COMPARISONS:
            operator = _COMPARISONS[type(node)]
            return Call(operator, self.convert_operands([node.left, node.right], scope, operator not in ("=", "!=")))
        if type(node) in _ARITHMETIC:
            return Call(
                _ARITHMETIC[type(node)], (self.convert_number(node.left, scope), self.convert_number(node.right, scope))
            )
        if type(node) in _CONNECTIVES:
            return Call(_CONNECTIVES[type(node)], (self.convert(node.left, scope), self.convert(node.right, scope)))
        if type(node) in _AGGREGATES:
            return self.convert_aggregate(node, scope)
        match node:
            case exp.Column():
                if reference := scope.find_column(node):
                    return reference.build_path()
                # SQLite reads a quoted name that is not a column as a string.
                if node.this.args.get("quoted"):
                    return Text(node.name)
                raise ConversionError(f"the store has no column {node}")
            case exp.Literal():
                return Text(node.name) if node.is_string else Value(re.sub(r"^\.", "0.", node.name))
            case exp.Neg() if node.this.is_number:
                return Value(f"-{node.this.name}")
            case exp.Paren():
                return self.convert(node.this, scope)
            case exp.Subquery():
                form = self.convert_query(node, scope)
                # SQLite takes the first row of a scalar subquery.
                return replace(form, limit=form.limit or Limit(1)) if self.options.copies_sqlite else form
            case exp.Not():
                return Call("not", (self.convert(node.this, scope),))
            case exp.Is() if isinstance(node.expression, exp.Null):
                return Call("is missing", (self.convert(node.this, scope),))
            case exp.Between():
                return Call(
                    "between", self.convert_operands([node.this, node.args["low"], node.args["high"]], scope, True)
                )
            case exp.In():
                query = node.args.get("query")
                members = (
                    [self.convert_query(query, scope)]
                    if query
                    else [self.convert(one, scope) for one in node.expressions]
                )
                return Call("in", (self.convert(node.this, scope), *members))
            case exp.Like():
                return _convert_like(self.convert(node.this, scope), self.convert(node.expression, scope))
        raise ConversionError(f"unsupported expression type {node.key}")

    def convert_operands(self, nodes: Sequence[exp.Expr], scope: Scope, is_ordering: bool) -> tuple[Expression, ...]:
        """Convert the operands of a comparison, of which the first may be a text column that holds numbers."""
        first, *others = (self.convert(node, scope) for node in nodes)
        if not (is_ordering and _is_text_column(nodes[0], scope)):
            return first, *others
        if self.options.copies_sqlite:
            return first, *(Text(one.text) if isinstance(one, Value) else one for one in others)
        has_number = any(node.is_number or node.find(exp.Avg, exp.Sum) for node in nodes[1:])
        return Call("number", (first,)) if has_number else first, *others

    def convert_number(self, node: exp.Expr, scope: Scope) -> Expression:
        expression = self.convert(node, scope)
        reference = scope.find_column(node)
        is_number = not (reference and reference.column and reference.column.kind != "number")
        return expression if is_number else Call("number", (expression,))

    def convert_aggregate(self, node: exp.Expr, scope: Scope) -> AggregateCall:
        function, argument = _AGGREGATES[type(node)], node.this
        variables = tuple(scan.variable for scan in scope.list_scans())
        if argument is None or argument.is_star:
            return AggregateCall("count", variables[0] if len(variables) == 1 else None)
        if is_distinct := isinstance(argument, exp.Distinct):
            argument = argument.expressions[0]
        value = (self.convert_number if function in ("sum", "avg") else self.convert)(argument, scope)
        has_fan_out = self.options.copies_sqlite and len(variables) > 1 and function not in ("min", "max")
        return AggregateCall(function, value, is_distinct, variables if has_fan_out and not is_distinct else ())


def _is_text_column(node: exp.Expr, scope: Scope) -> bool:
    reference = scope.find_column(node)
    return bool(reference and reference.column and reference.column.kind in ("text", "code"))


def _split_conjuncts(nodes: Sequence[exp.Expr | None]) -> list[exp.Expr]:
    conjuncts = []
    for node in filter(None, nodes):
        if isinstance(node := node.unnest(), exp.And):
            conjuncts += _split_conjuncts([node.left, node.right])
        elif not isinstance(node, exp.Boolean):
            conjuncts.append(node)
    return conjuncts


def _convert_limit(query: exp.Expr) -> Limit | None:
    limit, offset = query.args.get("limit"), query.args.get("offset")
    return Limit(int(limit.expression.name), int(offset.expression.name) if offset else 0) if limit else None


def _convert_like(value: Expression, pattern: Expression) -> Call:
    for operator, regex in _LIKE_PATTERNS.items():
        if isinstance(pattern, Text) and (match := re.fullmatch(regex, pattern.text)):
            return Call(operator, (value, Text(match[1])))
    return Call("like", (value, pattern))


def _normalize_grouping(form: LogicalForm) -> LogicalForm:
    """Make implied keys implicit, and replace SQLite's bare columns beside an aggregate."""
    head = [output.expression for output in form.head]
    aggregates = find_aggregates((form.head, form.having, form.order_by))
    bare_columns = [expression for expression in head if not find_aggregates(expression)]
    if not is_grouped(form):
        return form
    if not form.group_by and bare_columns and len(aggregates) == 1 and aggregates[0] in head:
        # Beside a lone min or max, SQLite takes a bare column from the row that holds the extreme.
        [call] = aggregates
        if call.function in ("min", "max"):
            outputs = tuple(
                replace(one, expression=call.argument) if one.expression == call else one for one in form.head
            )
            return replace(
                form, head=outputs, order_by=(SortKey(call.argument, call.function == "max"),), limit=Limit(1)
            )
    if not form.group_by and not bare_columns:
        return replace(form, order_by=(), limit=None)
    sort_columns = [key.expression for key in form.order_by if not find_aggregates(key)]
    keys = tuple(key for key in dict.fromkeys([*form.group_by, *sort_columns]) if key not in head)
    if not aggregates and not form.having and not keys:
        return replace(form, group_by=(), is_distinct=True)
    return replace(form, group_by=keys, is_distinct=form.is_distinct and bool(keys) and not form.order_by)
