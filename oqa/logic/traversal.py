"""Generic traversal of the nodes of a LogicalForm."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from oqa.logic.model import AggregateCall, Expression, LogicalForm, Scan, Variable


def iter_nodes(node: object, stop_at: type | tuple[type, ...] = ()) -> Iterator[object]:
    """Yield `node` and its descendants in pre-order, without descending into instances of `stop_at`."""
    stack = [node]
    while stack:
        item = stack.pop()
        if isinstance(item, (tuple, list)):
            stack += reversed(item)
        elif hasattr(item, "__dataclass_fields__"):
            yield item
            if not isinstance(item, stop_at):
                stack += reversed(vars(item).values())


def transform_nodes(node: Any, rewrite: Callable[[Any], Any]) -> Any:
    """Rebuild `node` top-down. Where `rewrite` returns a node instead of None, that replaces the whole subtree."""
    if isinstance(node, tuple):
        return tuple(transform_nodes(item, rewrite) for item in node)
    if not hasattr(node, "__dataclass_fields__"):
        return node
    if (replacement := rewrite(node)) is not None:
        return replacement
    return replace(node, **{name: transform_nodes(value, rewrite) for name, value in vars(node).items()})


def iter_variables(node: object) -> Iterator[Variable]:
    return (item for item in iter_nodes(node) if isinstance(item, Variable))


def find_variables(node: object) -> list[Variable]:
    """Return the variables under `node`, those of subqueries included, in order of first occurrence."""
    return list(dict.fromkeys(iter_variables(node)))


def find_aggregates(node: object) -> list[AggregateCall]:
    """Return the outermost aggregates under `node`, except those of subqueries."""
    return [item for item in iter_nodes(node, (AggregateCall, LogicalForm)) if isinstance(item, AggregateCall)]


def is_grouped(form: LogicalForm) -> bool:
    return bool(form.group_by or form.having or find_aggregates((form.head, form.order_by)))


def find_free_variables(node: object) -> list[Variable]:
    """Return the variables under `node` that may refer to an outer scope. A scan in a subquery shadows its variable."""
    variables: list[Variable] = []
    for item in iter_nodes(node, LogicalForm):
        if isinstance(item, Variable):
            variables.append(item)
        elif isinstance(item, LogicalForm):
            scanned = {clause.variable for clause in item.clauses if isinstance(clause, Scan)}
            variables += [one for one in find_free_variables(tuple(vars(item).values())) if one not in scanned]
    return list(dict.fromkeys(variables))


def list_group_keys(form: LogicalForm) -> list[Expression]:
    """Return the expressions of the head that hold no aggregate, followed by those of `group by`."""
    implied = (output.expression for output in form.head if not find_aggregates(output))
    return list(dict.fromkeys([*implied, *form.group_by]))
