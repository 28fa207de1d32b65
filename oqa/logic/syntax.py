"""Text to LogicalForm. docs/query-language.md describes the grammar."""

import re
from collections.abc import Callable
from typing import cast

from oqa.kbs.errors import OqaError
from oqa.kbs.values import typed_value
from oqa.logic.expression_syntax import AGGREGATE_NAMES, ExpressionParser
from oqa.logic.functions import FUNCTION_NAMES
from oqa.logic.model import (
    Aggregate,
    Argument,
    Boolean,
    Call,
    Clause,
    Comparison,
    Entity,
    Exact,
    Exists,
    Expression,
    Filter,
    Function,
    Identifier,
    Inverse,
    Keywords,
    Limit,
    LogicalForm,
    Not,
    Operator,
    Or,
    Output,
    Pattern,
    Rank,
    Relation,
    Scan,
    SetOperation,
    SetOperator,
    SortKey,
    Text,
    Value,
    Variable,
)
from oqa.logic.scanner import KEYWORDS_IN_PATTERN, QUOTES, QuerySyntaxError
from oqa.logic.traversal import iter_nodes

MAX_CHARACTERS = 100_000
MAX_CLAUSES = 64
MAX_DEPTH = 8

_CALL_PATTERN = rf"(?:{'|'.join(FUNCTION_NAMES + AGGREGATE_NAMES)})\("
# After an operator, keywords end where the next clause or a modifier starts.
_KEYWORDS_IN_COMPARISON = re.compile(
    r'(?![\^<>="`])(?:(?!\$[^\W\d]|(?<!\S)(?:(?:not|exists|union|intersect|except)\s*\{|(?:max|min)\s*(?:\d\w*\s*)?[?$]'
    rf'|(?:order|group)\s+by\s|(?:having|where)\s+(?:[-?${{("\d]|(?:not|true|false)\b|{_CALL_PATTERN})|limit\s+\d'
    rf"|{_CALL_PATTERN}))[^,|(){{}}?])+",
    re.IGNORECASE,
)
_MODIFIER = re.compile(r"(?:(?:order|group)\s+by|having|limit|union|intersect|except)\b|[)}]|\Z", re.IGNORECASE)
_SET_OPERATOR = re.compile(r"(?:union|intersect|except)\b", re.IGNORECASE | re.ASCII)
_FUNCTION = re.compile(r"(count|sum|avg)\s*\(", re.IGNORECASE | re.ASCII)
_RANK = re.compile(r"(max|min)\b(?!\s*\()\s*(?:([0-9]{1,9})(st|nd|rd|th)?)?", re.IGNORECASE)
_SCAN = re.compile(r"[?$]\w+\s+(?:from\b|in\b(?!\s*[({]))", re.IGNORECASE)
_OPERATOR = re.compile(r"[<>!]=|[<>=]")
_INTEGER = re.compile(r"[0-9]{1,15}\b")
_ENTITY_NUMBER = re.compile(r"#([0-9]{1,10})")
_NOT_TEXT = re.compile("[\ud800-\udfff]")


def parse_query(text: str) -> LogicalForm:
    if len(text) > MAX_CHARACTERS:
        raise OqaError(f"The query has {len(text):,} characters; shorten it to {MAX_CHARACTERS:,} or fewer.")
    if fault := _NOT_TEXT.search(text):
        raise QuerySyntaxError("this is not valid text; write the query in UTF-8", text, fault.start())
    parser = _FormParser(text)
    form = parser.parse_form()
    if parser.peek() in (")", "}"):
        parser.fail("this bracket closes nothing; remove it")
    if parser.peek():
        parser.fail("expected the end; the order is clauses, group by, having, set operations, order by, limit")
    return form


class _FormParser(ExpressionParser):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.clause_count = 0
        self.depth = 0

    def parse_form(self) -> LogicalForm:
        outer_aliases, self.aliases = self.aliases, {}
        is_distinct = self.take_keyword("distinct")
        head = () if self.take_keyword("whether") else self.parse_head()
        self.expect(":")
        needs_clause = all(isinstance(output.expression, Variable) for output in head)
        clauses = self.parse_clauses() if needs_clause or not self.at_modifier() else ()
        self.aliases = {output.name: output.expression for output in head if output.name}
        group_by = self.parse_list(self.parse_expression) if self.take_keyword("group by") else ()
        having = self.parse_expression() if self.take_keyword("having") else None
        operations = []
        while operator := self.match(_SET_OPERATOR):
            operations.append(SetOperation(cast(SetOperator, operator[0].lower()), self.parse_subquery()))
        order_by = self.parse_list(self.parse_sort_key) if self.take_keyword("order by") else ()
        limit = self.parse_limit() if self.take_keyword("limit") else None
        self.aliases = outer_aliases
        return LogicalForm(head, clauses, group_by, having, is_distinct, tuple(operations), order_by, limit)

    def parse_subquery(self) -> LogicalForm:
        self.expect("{")
        form = self.parse_nested(self.parse_form)
        self.expect("}")
        return form

    def parse_nested[Node](self, parse_node: Callable[[], Node]) -> Node:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            self.fail(f"brackets nest at most {MAX_DEPTH} deep; simplify the query")
        node = parse_node()
        self.depth -= 1
        return node

    def parse_head(self) -> tuple[Output, ...]:
        start = self.position
        try:
            return self.parse_list(self.parse_output)
        except QuerySyntaxError as error:
            if error.position > start or ":" in self.text[start:]:
                raise
        return self.fail("expected ?x:, count(?x): or whether:, as in '?x: (?x, is a, fruit)'", start)

    def parse_output(self) -> Output:
        is_requested, expression = not self.take_keyword("context"), self.parse_expression()
        return Output(expression, self.parse_name("a column name") if self.take_keyword("as") else None, is_requested)

    def parse_sort_key(self) -> SortKey:
        return SortKey(self.parse_expression(), not self.take_keyword("asc") and self.take_keyword("desc"))

    def parse_limit(self) -> Limit:
        count = self.parse_row_count()
        offset = self.parse_row_count() if self.take_keyword("offset") else 0
        return Limit(count, offset, self.take_keyword("with ties"))

    def parse_row_count(self) -> int:
        return int((self.match(_INTEGER) or self.fail("expected a number of rows, such as 3"))[0])

    def at_modifier(self) -> bool:
        return _MODIFIER.match(self.text, self.position) is not None

    def parse_clauses(self) -> tuple[Clause, ...]:
        clauses = [self.parse_clause()]
        while not self.at_modifier():
            self.take(",")
            clauses.append(self.parse_clause())
        return tuple(clauses)

    def parse_clause(self) -> Clause:
        self.clause_count += 1
        if self.clause_count > MAX_CLAUSES:
            self.fail(f"a query has at most {MAX_CLAUSES} clauses; split it")
        if self.take_keyword("where"):
            return Filter(self.parse_expression())
        if self.take_keyword("exists"):
            return Exists(self.parse_group())
        if _SCAN.match(self.text, self.position):
            variable = self.parse_variable()
            if self.take_keyword("from"):
                return Scan(variable, self.parse_subquery())
            self.take_keyword("in")
            return Scan(variable, self.parse_name("a table name"))
        if self.at_variable():
            return self.parse_either(self.parse_filter_unless_comparison, self.parse_comparison)
        return self.parse_either(self.parse_graph_clause, self.parse_filter)

    def parse_either(self, *alternatives: Callable[[], Clause]) -> Clause:
        """Return the first alternative that parses, or raise the error of the one that consumed most text."""
        state, errors = dict(vars(self)), []
        for parse_alternative in alternatives:
            try:
                return parse_alternative()
            except QuerySyntaxError as error:
                errors.append(error)
                vars(self).update(state)
        raise max(errors, key=lambda error: error.position)

    def parse_filter(self) -> Filter:
        start, condition = self.position, self.parse_expression()
        if isinstance(condition, Variable | Value | Text | LogicalForm):
            self.fail("expected a condition such as ?o.amount > 100", self.position if self.peek() else start)
        return Filter(condition)

    def parse_filter_unless_comparison(self) -> Filter:
        start, clause = self.position, self.parse_filter()
        if _is_comparison_syntax(clause.condition):
            self.fail("expected a comparison", start)
        return clause

    def parse_graph_clause(self) -> Clause:
        if self.take("("):
            return self.parse_pattern()
        if self.peek() == "{":
            branches = [self.parse_group()]
            while self.take_keyword("or"):
                branches.append(self.parse_group())
            return Or(tuple(branches))
        if self.take_keyword("not"):
            return Not(self.parse_group())
        rank = self.match(_RANK) or self.fail("expected a clause such as (?x, is a, fruit) or ?o in orders")
        if (places := int(rank[2] or 1)) == 0:
            self.fail("places count from 1", rank.start(2))
        return Rank(self.parse_variable(), rank[1].lower() == "max", places, only_last=bool(rank[3]))

    def parse_group(self) -> tuple[Clause, ...]:
        self.expect("{")
        clauses = self.parse_nested(self.parse_clauses)
        self.expect("}")
        return clauses

    def parse_pattern(self) -> Pattern:
        shape = "; a pattern is (argument, relation, argument)"
        arg1 = self.parse_argument(KEYWORDS_IN_PATTERN)
        self.expect(",", shape)
        rel: Relation = self.parse_variable() if self.at_variable() else self.parse_list(self.parse_relation, "|")
        self.expect(",", shape)
        arg2 = self.parse_argument(KEYWORDS_IN_PATTERN)
        self.expect(")", f"{shape}, and text with a comma needs double quotes")
        return Pattern(arg1, rel, arg2)

    def parse_comparison(self) -> Comparison | Aggregate:
        left = self.parse_variable()
        sign = self.match(_OPERATOR) or self.fail("expected one of < <= > >= = !=")
        operator, start = cast(Operator, sign[0]), self.position
        if operator == "=" and (opening := self.match(_FUNCTION)):
            over = self.parse_variable()
            self.expect(":")
            clauses = self.parse_nested(self.parse_clauses)
            self.expect(")")
            return Aggregate(left, cast(Function, opening[1].lower()), over, clauses)
        right = self.parse_argument(_KEYWORDS_IN_COMPARISON)
        match right:
            case (Keywords(text),) if self.text[start] != "`" and typed_value(text):
                return Comparison(left, operator, Value(text))
            case tuple() if operator not in ("=", "!="):
                self.fail(f"{operator} needs a variable, a number such as 2000000 or a date such as 1990-05-17", start)
        return Comparison(left, operator, right)

    def parse_argument(self, unquoted: re.Pattern[str]) -> Argument:
        return (
            self.parse_variable() if self.at_variable() else self.parse_list(lambda: self.parse_entity(unquoted), "|")
        )

    def parse_entity(self, unquoted: re.Pattern[str]) -> Keywords | Exact | Entity | Identifier:
        literal = self.parse_literal(unquoted)
        if isinstance(literal, Exact) and (number := self.match(_ENTITY_NUMBER)):
            return Entity(int(number[1]), literal.text)
        return literal

    def parse_relation(self) -> Keywords | Exact | Identifier | Inverse:
        is_inverse, literal = self.take("^"), self.parse_literal(KEYWORDS_IN_PATTERN)
        return Inverse(literal) if is_inverse else literal

    def parse_literal(self, unquoted: re.Pattern[str]) -> Keywords | Exact | Identifier:
        if (opening := self.peek()) in QUOTES:
            text = self.parse_quoted()
            return Exact(text) if opening == '"' else Keywords(text) if opening == "`" else Identifier(text)
        words = self.match(unquoted) or self.fail('expected keywords, "exact text" or an <id>')
        return Keywords(words[0].rstrip())


def _is_comparison_syntax(condition: Expression) -> bool:
    """Whether the text of `condition` is a `Comparison`, in which `?x = 9/11` and `?x = true` are keywords."""
    match condition:
        case Call("and" | "or", (left, Value())):
            return _is_comparison_syntax(left)
        case Call("=" | "!=", (Variable(), Variable() | Text())):
            return True
        case Call("=" | "!=", (Variable(), right)):
            return all(
                isinstance(node, Value | Boolean) or (isinstance(node, Call) and node.function not in FUNCTION_NAMES)
                for node in iter_nodes(right)
            )
        case Call("<" | "<=" | ">" | ">=", (Variable(), right)):
            return isinstance(right, Variable) or (isinstance(right, Value) and typed_value(right.text) is not None)
    return False
