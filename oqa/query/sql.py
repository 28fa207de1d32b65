"""SQL built from named steps. A user's value is a parameter, or is quoted by `format_literal`."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from oqa.kbs.connections import sql_text

LONGEST_SEARCHED_LIST = 200


@dataclass
class Statement:
    steps: dict[str, str] = field(default_factory=dict)
    parameters: list[object] = field(default_factory=list)

    def add(self, purpose: str, select: str) -> str:
        name = f"{purpose}_{len(self.steps) + 1}"
        self.steps[name] = select
        return name

    def parameter(self, value: object) -> str:
        self.parameters.append(value)
        return f"${len(self.parameters)}"

    def text(self) -> str:
        """The rows of the last step."""
        *earlier, (_, last) = self.steps.items()
        steps = ",\n".join(f"{name} AS (\n  {select}\n)" for name, select in earlier)
        return f"WITH {steps}\n{last}" if earlier else last


class InlineStatement(Statement):
    """Writes parameters as literals, so that a compiled expression may be repeated or left unused."""

    def parameter(self, value: object) -> str:
        return format_literal(value)


def format_literal(value: object) -> str:
    """Return the SQL of a string, a float or a list of strings."""
    if isinstance(value, list):
        return f"[{listed(map(format_literal, value))}]::VARCHAR[]"
    if isinstance(value, str):
        return f"({' || chr(0) || '.join(map(sql_text, value.split(chr(0))))})"
    return f"{sql_text(repr(value))}::DOUBLE"


def integers(numbers: Iterable[int]) -> str:
    """One constant, which is quicker to plan than a list of them."""
    ordered = sorted(numbers)
    return f"'{ordered}'::{'BIGINT' if ordered and ordered[-1] >= 1 << 31 else 'INTEGER'}[]"


def among(column: str, numbers: Collection[int]) -> str:
    """A filter that lets a scan sorted by this column skip the other row groups."""
    if len(numbers) == 1:
        return f"{column} = {next(iter(numbers))}"
    # Only the range reaches into the views of a large table, and rules out most of them.
    in_range = f" AND {column} BETWEEN {min(numbers)} AND {max(numbers)}" if numbers else ""
    return f"({column} IN (SELECT unnest({integers(numbers)})){in_range})"


def one_of(column: str, numbers: Collection[int]) -> str:
    """A filter on rows that something else has narrowed down.

    DuckDB cannot see through it. It would take `=` or `IN` for so selective that it began a join with a full scan.
    """
    if len(numbers) > LONGEST_SEARCHED_LIST:
        return f"({among(column, numbers)}) IS TRUE"
    return f"list_position({integers(numbers)}, {column}) IS NOT NULL"


def listed(items: Iterable[str]) -> str:
    return ", ".join(items)


def all_of(conditions: Iterable[str]) -> str:
    return " AND ".join(conditions) or "true"
