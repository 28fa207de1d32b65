"""The FROM and WHERE clauses of one SELECT, with its variables and the columns that locate its evidence."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import count

from oqa.kbs.tables.model import StoredTable
from oqa.logic.model import Expression, LogicalForm, SortKey, Variable
from oqa.query.literals import Literals
from oqa.query.relational.schema import StoreSchema
from oqa.query.relational.values import SqlValue
from oqa.query.sql import InlineStatement, all_of, listed


@dataclass(eq=False)
class Source:
    """An item of the FROM clause of `block`, followed by its outer joins."""

    block: Block
    sql: str


@dataclass(eq=False)
class RowSource:
    """One occurrence of a table. The cells of `used_columns` become evidence."""

    table: StoredTable
    alias: str
    source: Source
    used_columns: set[int] = field(default_factory=set)

    @property
    def key(self) -> str:
        return f"{self.alias}.rowid"


@dataclass(frozen=True)
class Witness:
    """SQL that locates evidence: the rowid of `row`, a list of structs of `nested` witnesses, or else an edge."""

    sql: str
    row: RowSource | None = None
    nested: tuple[Witness, ...] | None = None


@dataclass(frozen=True)
class Dependency:
    """The keys of `determinant` determine the key `dependent`, provided that `is_valid()`, which may read the store."""

    determinant: frozenset[str]
    dependent: str
    is_valid: Callable[[], bool] = lambda: True


class Compilation:
    """What all blocks of one statement share."""

    def __init__(self, root: LogicalForm, literals: Literals, with_evidence: bool) -> None:
        self.root, self.literals, self.with_evidence = root, literals, with_evidence
        self.schema = StoreSchema(literals)
        self.statement = InlineStatement()
        # Whether the statement reads the graph, in which a missing fact is unknown rather than false.
        self.reads_graph = False
        self.reads_large_table = False
        self._serial = count(1)

    def create_alias(self, prefix: str) -> str:
        return f"{prefix}{next(self._serial)}"


class Block:
    """A nested block sees the variables of `parent`, so that its SQL is correlated."""

    def __init__(self, compilation: Compilation, parent: Block | None = None) -> None:
        self.compilation, self.parent = compilation, parent
        self.sources: list[Source] = []
        self.conditions: list[str] = []
        self.bindings: dict[Variable, SqlValue] = {}
        # Together these identify a row of the join, unless it `has_duplicates`: one for each proof of a pattern.
        self.keys: list[str] = []
        self.has_duplicates = False
        self.dependencies: list[Dependency] = []
        self.witnesses: list[Witness] = []
        # The evidence of a block that has no FROM clause is that of its scalar subqueries.
        self.subquery_witnesses: list[Witness] = []
        # Each path is joined once, so that all its occurrences in the block have the same value.
        self.joined: dict[object, SqlValue] = {}
        self.compiled: dict[Expression, SqlValue] = {}
        # The order of the last rank clause, which is the default order of the result.
        self.ranking: SortKey | None = None

    def find_binding(self, variable: Variable) -> SqlValue | None:
        return self.bindings.get(variable) or (self.parent.find_binding(variable) if self.parent else None)

    def add_source(self, sql: str) -> Source:
        self.sources.append(Source(self, sql))
        return self.sources[-1]

    def add_outer_join(self, origin: Source | None, item: str, condition: str) -> Source:
        """Attach `item` to `origin` or, if that belongs to another block, to a new one-row source."""
        if origin is None or origin.block is not self:
            origin = self.add_source(f"(SELECT 1) {self.compilation.create_alias('seed')}")
        origin.sql += f"\n    LEFT JOIN {item} ON {condition}"
        return origin

    def is_determined(self, keys: Iterable[str], by: Iterable[str]) -> bool:
        """Whether rows that agree on the keys `by` also agree on `keys`."""
        known, expected = set(by), set(keys)
        while not expected <= known:
            derived = {
                dependency.dependent
                for dependency in self.dependencies
                if dependency.dependent not in known and dependency.determinant <= known and dependency.is_valid()
            }
            if not derived:
                return False
            known |= derived
        return True

    def has_fan_out(self, grain: Iterable[str]) -> bool:
        """Whether several rows of the join may agree on `grain`."""
        return self.has_duplicates or not self.is_determined(self.keys, grain)

    def format_body(self) -> str:
        sources = f"\n  FROM {listed(source.sql for source in self.sources)}" if self.sources else ""
        return sources + (f"\n  WHERE {all_of(self.conditions)}" if self.conditions else "")
