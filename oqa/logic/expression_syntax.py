"""Text to expressions, by precedence climbing."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import cast, get_args

from oqa.logic.functions import COMPARISON_PRECEDENCE, FUNCTION_NAMES, NOT_PRECEDENCE, SIGNATURES
from oqa.logic.model import (
    AggregateCall,
    AggregateFunction,
    AttributePath,
    Boolean,
    Call,
    Expression,
    LogicalForm,
    Quantity,
    Text,
    Value,
)
from oqa.logic.scanner import NAME, Scanner

MAX_OPERATIONS = 128
AGGREGATE_NAMES: tuple[str, ...] = get_args(AggregateFunction)

_INFIX = re.compile(
    r"[<>!]=|[-+*/<>=]|(?:or|and|contains|(?:starts|ends)\s+with|(?:not\s+)?(?:in|between|like)"
    r"|is\s+(?:not\s+)?missing)\b",
    re.IGNORECASE | re.ASCII,
)
_CALL = re.compile(r"(?!(?i:true|false)\b)([A-Za-z_]+)\s*\(")
_TIME_PATTERN = r"[0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?"
_TEMPORAL = re.compile(
    rf"-?[0-9]{{4}}-(?:Q[1-4]|[0-9]{{2}}(?:-[0-9]{{2}}(?:T{_TIME_PATTERN}(?:Z|[+-][0-9]{{2}}:[0-9]{{2}})?)?)?)(?![0-9])"
    rf"|{_TIME_PATTERN}"
)
_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]{1,3})?(?!\w)")


class ExpressionParser(Scanner, ABC):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.operation_count = 0
        # The named outputs of the current form, while its `group by`, `having` and `order by` are parsed.
        self.aliases: dict[str, Expression] = {}

    @abstractmethod
    def parse_subquery(self) -> LogicalForm: ...

    def parse_list[Item](self, parse_item: Callable[[], Item], separator: str = ",") -> tuple[Item, ...]:
        items = [parse_item()]
        while self.take(separator):
            items.append(parse_item())
        return tuple(items)

    def parse_expression(self, min_precedence: int = 0) -> Expression:
        if min_precedence <= NOT_PRECEDENCE and self.take_keyword("not"):
            self._count_operation()
            left: Expression = Call("not", (self.parse_expression(NOT_PRECEDENCE),))
        else:
            left = self._parse_operand()
        while infix := _INFIX.match(self.text, self.position):
            words = infix[0].lower().split()
            operator = " ".join(word for word in words if word != "not")
            precedence = SIGNATURES[operator].precedence
            if precedence < min_precedence:
                break
            self._count_operation()
            self.advance(infix.end())
            left = Call(operator, (left, *self._parse_right_operands(operator, precedence + 1)))
            left = Call("not", (left,)) if "not" in words else left
        return left

    def _parse_right_operands(self, operator: str, min_precedence: int) -> tuple[Expression, ...]:
        if operator == "is missing":
            return ()
        if operator == "in" and self.peek() != "{":
            self.expect("(", ' and values, as in ("a", "b"), or a subquery in braces')
            return self._parse_arguments()
        first = self.parse_expression(min_precedence)
        if operator != "between":
            return (first,)
        if not self.take_keyword("and"):
            self.fail("expected 'and', as in 'between 1 and 5'")
        return first, self.parse_expression(COMPARISON_PRECEDENCE + 1)

    def _parse_arguments(self) -> tuple[Expression, ...]:
        arguments = self.parse_list(self.parse_expression)
        self.expect(")")
        return arguments

    def _parse_operand(self) -> Expression:
        if self.at_variable():
            variable, names = self.parse_variable(), []
            while self.take("."):
                self._count_operation()
                names.append(self.parse_name("a column or a relation"))
            return AttributePath(variable, tuple(names)) if names else variable
        if self.peek() == "{":
            return self.parse_subquery()
        if self.peek() == '"':
            return Text(self.parse_quoted())
        if self.take("("):
            self._count_operation()
            expression = self.parse_expression()
            self.expect(")")
            return expression
        if temporal := self.match(_TEMPORAL):
            return Value(temporal[0])
        if number := self.match(_NUMBER):
            return Quantity(number[0], self.parse_quoted()) if self.peek() == '"' else Value(number[0])
        if call := self.match(_CALL):
            self._count_operation()
            return self._parse_call(call[1].lower(), call.start())
        start, word = self.position, self.match(NAME)
        if word and word[0].lower() in ("true", "false"):
            return Boolean(word[0].lower() == "true")
        if word and word[0] in self.aliases:
            return self.aliases[word[0]]
        return self.fail('expected a value such as ?o.amount, 12, 2024-03 or "text" in double quotes', start)

    def _parse_call(self, function: str, start: int) -> Expression:
        if function in AGGREGATE_NAMES:
            return self._parse_aggregate(cast(AggregateFunction, function))
        if function not in FUNCTION_NAMES:
            self.fail(f"unknown function; choose from {', '.join((*AGGREGATE_NAMES, *FUNCTION_NAMES))}", start)
        arguments, signature = self._parse_arguments(), SIGNATURES[function]
        if not signature.min_arguments <= len(arguments) <= signature.max_arguments:
            counts = " or ".join(map(str, range(signature.min_arguments, signature.max_arguments + 1)))
            self.fail(f"the argument count of {function} is {counts}, not {len(arguments)}", start)
        return Call(function, arguments)

    def _parse_aggregate(self, function: AggregateFunction) -> AggregateCall:
        is_distinct = self.take_keyword("distinct")
        argument = None if function == "count" and not is_distinct and self.take("*") else self.parse_expression()
        grain = self.parse_list(self.parse_variable) if self.take_keyword("per") else ()
        condition = self.parse_expression() if self.take_keyword("where") else None
        self.expect(")")
        return AggregateCall(function, argument, is_distinct, grain, condition)

    def _count_operation(self) -> None:
        self.operation_count += 1
        if self.operation_count > MAX_OPERATIONS:
            self.fail(f"a query has at most {MAX_OPERATIONS} operators, calls and attributes; simplify it")
