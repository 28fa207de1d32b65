"""The language that the decoder emits: prefix programs over tables, in which joins are implied.

A program is a sequence of actions. The stack of symbols that are still to be derived says which action may come next.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

type Symbol = Literal["root", "query", "clauses", "expression", "condition", "table", "column", "field", "count"]
type Stack = tuple[Symbol, ...]


@dataclass(frozen=True)
class TableRef:
    table: int


@dataclass(frozen=True)
class ColumnRef:
    table: int
    column: int


@dataclass(frozen=True)
class CellValue:
    """A text that some cell holds."""

    text: str


@dataclass(frozen=True)
class Span:
    """Words of the question, as typed. The other operand decides whether they are a number, a date or a text."""

    text: str


type Action = str | TableRef | ColumnRef | CellValue | Span


@dataclass(frozen=True)
class Node:
    """A query is the action `query`, with its table and then its clauses as children."""

    action: Action
    children: tuple[Node, ...] = ()


AGGREGATES = ("count_of", "count_distinct", "sum", "avg", "min", "max", "median", "mode")
DATE_PARTS = ("year", "quarter", "month", "day", "weekday", "hour", "date", "year_quarter", "year_month", "year_week")
INTERVALS = ("years_between", "months_between", "days_between", "hours_between", "minutes_between")
COMPARISONS = ("=", "!=", "<", "<=", ">", ">=")
TEXT_TESTS = ("contains", "starts", "ends")
ROW_ORDER_TESTS = ("next", "previous", "after", "before")
SET_OPERATORS = ("union", "intersect", "except")
CONSTANTS = ("0", "1", "2", "100")

_E: Symbol = "expression"
_C: Symbol = "condition"
PRODUCTIONS: dict[Symbol, dict[str, Stack]] = {
    "root": {"unknown": ()},
    "query": {},
    "clauses": {
        **dict.fromkeys(("show", "by", "asc", "desc"), (_E,)),
        **dict.fromkeys(("whether", "where", "having"), (_C,)),
        **dict.fromkeys(("top", "nth"), ("count",)),
        **dict.fromkeys(SET_OPERATORS, ("query",)),
        **dict.fromkeys(("distinct", "show_all", "end"), ()),
        "with": ("table",),
        "via": ("column",),
    },
    "expression": {
        **dict.fromkeys(("count", "count_groups", "position", "today", "true", "false", *CONSTANTS), ()),
        **dict.fromkeys((*AGGREGATES, *DATE_PARTS, "abs", "percent_of_total"), (_E,)),
        **dict.fromkeys(("+", "-", "*", "/", "growth", *INTERVALS), (_E, _E)),
        **dict.fromkeys(("only", "share", "value_of"), (_E, _C)),
        "follow": ("column", "field"),
        "sub": ("query",),
    },
    "condition": {
        **dict.fromkeys((*COMPARISONS, *TEXT_TESTS), (_E, _E)),
        **dict.fromkeys(("and", "or"), (_C, _C)),
        **dict.fromkeys(("not", *ROW_ORDER_TESTS), (_C,)),
        "between": (_E, _E, _E),
        "missing": (_E,),
        "in": (_E, "query"),
        "same": (_E, _C),
        "has": ("table",),
        "has_where": ("table", _C),
    },
    "count": dict.fromkeys(("1", "2"), ()),
    "table": {},
    "column": {},
    "field": {},
}
POINTERS: dict[Symbol, tuple[type, ...]] = {
    "root": (TableRef,),
    "query": (TableRef,),
    "clauses": (),
    "expression": (TableRef, ColumnRef, CellValue, Span),
    "condition": (),
    "count": (Span,),
    "table": (TableRef,),
    "column": (ColumnRef,),
    "field": (TableRef, ColumnRef),
}
KEYWORDS = tuple(dict.fromkeys(keyword for productions in PRODUCTIONS.values() for keyword in productions))
START: Stack = ("root",)


class ProgramError(ValueError):
    """The program is ill-formed, or has no meaning on the schema."""


def advance_stack(stack: Stack, action: Action) -> Stack:
    """The next symbol to derive is `stack[0]`. An empty stack is a complete program."""
    if not stack:
        raise ProgramError(f"{action} follows the end of the program")
    symbol, rest = stack[0], stack[1:]
    if not isinstance(action, POINTERS[symbol]) and action not in PRODUCTIONS[symbol]:
        raise ProgramError(f"expected a {symbol}, not {action}")
    if not isinstance(action, str):
        return ("clauses", *rest) if symbol in ("root", "query") else rest
    return (*PRODUCTIONS[symbol][action], *(stack if symbol == "clauses" and action != "end" else rest))


def build_tree(actions: Sequence[Action]) -> Node:
    stack = START
    for action in actions:
        stack = advance_stack(stack, action)
    if stack:
        raise ProgramError(f"expected a {stack[0]} at the end of the program")
    return _read_node(iter(actions), "root")


def _read_node(actions: Iterator[Action], symbol: Symbol) -> Node:
    action = next(actions)
    if isinstance(action, str):
        return Node(action, tuple(_read_node(actions, child) for child in PRODUCTIONS[symbol][action]))
    if symbol not in ("root", "query"):
        return Node(action)
    children = [Node(action)]
    while (clause := _read_node(actions, "clauses")).action != "end":
        children.append(clause)
    return Node("query", tuple(children))


def list_actions(node: Node) -> list[Action]:
    actions = [action for child in node.children for action in list_actions(child)]
    return [*actions, "end"] if node.action == "query" else [node.action, *actions]
