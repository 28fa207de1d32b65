"""The fields of a description of a store, or of one of its parts, and their JSON form."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from oqa.result_data import Fact
from oqa.serialization import Value, serialize_value

type NameKind = Literal["source", "table", "column", "relation", "term", "value"]


@dataclass(frozen=True)
class ValueCount:
    text: str
    count: int


@dataclass(frozen=True)
class ColumnSummary:
    """`distinct_count` is an estimate in a large table. `common_values` are the most frequent, of text or booleans."""

    name: str
    type: str
    unit: str | None
    missing_count: int
    distinct_count: int
    minimum: Value
    maximum: Value
    common_values: tuple[ValueCount, ...]


@dataclass(frozen=True)
class TableSummary:
    """`columns` may be fewer than `column_count`."""

    name: str
    sources: tuple[str, ...]
    row_count: int
    column_count: int
    columns: tuple[ColumnSummary, ...]


@dataclass(frozen=True)
class JoinSummary:
    table: str
    columns: tuple[str, ...]
    target_table: str
    target_columns: tuple[str, ...]
    is_declared: bool


@dataclass(frozen=True)
class RelationSummary:
    name: str
    source: str
    fact_count: int
    unit: str | None
    example_arg1: str
    example_arg2: str


@dataclass(frozen=True)
class SourceSummary:
    """`files` and `load_warnings` may be fewer than their counts."""

    name: str
    fact_count: int
    relation_count: int
    is_extracted: bool
    file_count: int
    files: tuple[str, ...]
    skipped_row_count: int
    load_warning_count: int
    load_warnings: tuple[str, ...]
    passage_count: int = 0


@dataclass(frozen=True)
class Term:
    """A user-defined term. `target` is a name for a synonym, and a query for a measure or a filter."""

    name: str
    kind: Literal["synonym", "measure", "filter"]
    definition: str
    target: str
    interpretation: str


@dataclass(frozen=True)
class EntitySummary:
    """`facts` may be fewer than `fact_count`."""

    name: str
    entity: int
    fact_count: int
    facts: tuple[Fact, ...]


@dataclass(frozen=True)
class Completion:
    """A name in the store. `owner` is the table of a column. It replaces the typed text from index `start`."""

    name: str
    kind: NameKind
    owner: str | None = None
    start: int = 0


@dataclass(frozen=True)
class DescriptionData:
    """`name` is None for the whole store. `notes` say what was truncated."""

    name: str | None = None
    sources: tuple[SourceSummary, ...] = ()
    tables: tuple[TableSummary, ...] = ()
    joins: tuple[JoinSummary, ...] = ()
    relations: tuple[RelationSummary, ...] = ()
    entities: tuple[EntitySummary, ...] = ()
    terms: tuple[Term, ...] = ()
    example_questions: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        fields: dict[str, Any] = serialize_value(asdict(self))
        for entity, summary in zip(fields["entities"], self.entities, strict=True):
            entity["facts"] = [fact.to_dict() for fact in summary.facts]
        return fields
