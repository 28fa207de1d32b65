"""The tables of one SELECT as row variables. A table that is joined along a foreign key becomes a path."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from sqlglot import exp

from oqa.kbs.tables.model import StoredColumn, StoredTable
from oqa.logic.model import AttributePath, Call, Expression, LogicalForm, Scan, Variable
from oqa.query.relational.schema import find_name


class ConversionError(Exception):
    """The SQL has no equivalent form, or names something that the store lacks."""


@dataclass(eq=False)
class Occurrence:
    """One item of a FROM clause. `parent` and `step` are set if a foreign key of another item leads to it."""

    alias: str
    variable: Variable
    source: StoredTable | LogicalForm
    parent: Occurrence | None = None
    step: str = ""

    def build_path(self, *names: str) -> Expression:
        if self.parent:
            return self.parent.build_path(self.step, *names)
        return AttributePath(self.variable, names) if names else self.variable

    def get_root(self) -> Occurrence:
        return self.parent.get_root() if self.parent else self

    def find_column(self, name: str) -> int | None:
        if isinstance(self.source, LogicalForm):
            return find_name(name, [[output.name] for output in self.source.head])
        return find_name(name, [[column.header] for column in self.source.columns])


@dataclass(frozen=True)
class ColumnReference:
    occurrence: Occurrence
    index: int

    @property
    def column(self) -> StoredColumn | None:
        source = self.occurrence.source
        return source.columns[self.index] if isinstance(source, StoredTable) else None

    def build_path(self) -> Expression:
        source = self.occurrence.source
        items = source.columns if isinstance(source, StoredTable) else source.head
        return self.occurrence.build_path(items[self.index].name or "")


class Scope:
    def __init__(self, parent: Scope | None) -> None:
        self.parent = parent
        self.occurrences: list[Occurrence] = []
        self._variable_names: set[str] = set(parent._variable_names) if parent else set()

    def add_occurrence(self, alias: str, source: StoredTable | LogicalForm) -> None:
        initial = source.name[0].lower() if isinstance(source, StoredTable) and source.name[0].isalpha() else "g"
        names = (initial if number == 1 else f"{initial}{number}" for number in count(1))
        name = next(name for name in names if name not in self._variable_names)
        self._variable_names.add(name)
        self.occurrences.append(Occurrence(alias.lower(), Variable(name), source))

    def find_column(self, node: exp.Expr) -> ColumnReference | None:
        if not isinstance(node, exp.Column):
            return None
        for occurrence in self.occurrences:
            if (
                node.table.lower() in ("", occurrence.alias)
                and (index := occurrence.find_column(node.name)) is not None
            ):
                return ColumnReference(occurrence, index)
        return self.parent.find_column(node) if self.parent else None

    def list_scans(self) -> list[Scan]:
        return [
            Scan(one.variable, one.source.name if isinstance(one.source, StoredTable) else one.source)
            for one in self.occurrences
            if one.parent is None
        ]

    def follow_keys(self, conjuncts: Sequence[exp.Expr]) -> tuple[list[Expression], list[exp.Expr]]:
        """Turn joins along foreign keys into paths. Return the joins that stay conditions, and the other conjuncts."""
        joins = [(conjunct, self._match_key(conjunct)) for conjunct in conjuncts]
        keys = [key for _, key in joins if key]
        reference_counts = Counter(target for _, _, target in keys)
        remaining = []
        for origin, step, target in keys:
            if reference_counts[target] == 1 and target in self.occurrences and origin.get_root() is not target:
                target.parent, target.step = origin, step
            else:
                remaining.append((origin, step, target))
        conditions = [Call("=", (origin.build_path(step), target.build_path())) for origin, step, target in remaining]
        return [*conditions], [conjunct for conjunct, key in joins if key is None]

    def _match_key(self, conjunct: exp.Expr) -> tuple[Occurrence, str, Occurrence] | None:
        if not isinstance(conjunct, exp.EQ):
            return None
        left, right = self.find_column(conjunct.left), self.find_column(conjunct.right)
        for origin, target in ((left, right), (right, left)) if left and right else ():
            table, target_table = origin.occurrence.source, target.occurrence.source
            if not (isinstance(table, StoredTable) and isinstance(target_table, StoredTable)):
                continue
            if origin.occurrence not in self.occurrences or origin.occurrence is target.occurrence:
                continue
            keys = [key for key in table.join_keys if key.columns == (origin.index,)]
            if keys and (keys[0].target_table, keys[0].target_columns) == (target_table.id, (target.index,)):
                relation = keys[0].relation
                is_usable = relation and origin.occurrence.find_column(relation) is None
                is_usable = is_usable and sum(key.relation == relation for key in table.foreign_keys) == 1
                return origin.occurrence, relation if is_usable else table.columns[origin.index].name, target.occurrence
        return None
