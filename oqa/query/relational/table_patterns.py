"""Finds the patterns that state only a column or the type of one table's rows, so that a scan can replace them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from oqa.kbs.schema import Role
from oqa.kbs.tables.model import StoredColumn, StoredTable
from oqa.kbs.text import IS_A, relation_words
from oqa.logic.model import Argument, Inverse, Pattern, Variable
from oqa.logic.traversal import iter_nodes
from oqa.query.relational.blocks import Block
from oqa.query.relational.schema import StoreSchema
from oqa.query.sql import among, one_of


class TablePattern(NamedTuple):
    subject: Variable
    table: StoredTable
    # None for an `is a` pattern, which holds for every row.
    column_index: int | None
    object: Argument


def resolve_table_patterns(block: Block, patterns: Sequence[Pattern]) -> dict[Pattern, TablePattern]:
    schema = block.compilation.schema
    if not patterns or not schema.tables:
        return {}
    all_patterns = [node for node in iter_nodes(block.compilation.root) if isinstance(node, Pattern)]
    use_counts = Counter(end for pattern in set(all_patterns) for end in (pattern.arg1, pattern.arg2))
    candidates: dict[Variable, dict[Pattern, dict[int, TablePattern]]] = defaultdict(dict)
    for pattern in patterns:
        if isinstance(pattern.rel, Variable):
            continue
        subject, target = (pattern.arg1, pattern.arg2)[:: -1 if isinstance(pattern.rel[0], Inverse) else 1]
        # A cell that another pattern joins on has to be an entity.
        is_joined = isinstance(target, Variable) and use_counts[target] > 1
        if isinstance(subject, Variable) and not is_joined and (columns := _find_columns(schema, pattern, target)):
            candidates[subject][pattern] = {
                table_id: TablePattern(subject, schema.tables[table_id], index, target)
                for table_id, index in columns.items()
            }
    resolved: dict[Pattern, TablePattern] = {}
    for subject, by_pattern in candidates.items():
        table_ids = set.intersection(*map(set, by_pattern.values()))
        if binding := block.find_binding(subject):
            table_ids &= {binding.row.table.id} if binding.row and binding.table else set()
        if len(table_ids) == 1:
            resolved |= {pattern: by_table[min(table_ids)] for pattern, by_table in by_pattern.items()}
    return resolved


def find_spellings(schema: StoreSchema, entities: Iterable[int], *roles: Role) -> list[tuple[int, str]]:
    """Return the part and the text of each name of `entities`."""
    has_role = one_of("role", set(map(int, roles)))
    rows = schema.fetch_cached(
        f"SELECT part, term FROM oqa.names WHERE {among('entity', set(entities))} AND {has_role}"
    )
    texts = dict(
        schema.fetch_cached(f"SELECT term, text FROM oqa.terms WHERE {among('term', {term for _, term in rows})}")
    )
    return [(part, texts[term]) for part, term in rows]


def _find_columns(schema: StoreSchema, pattern: Pattern, target: Argument) -> dict[int, int | None]:
    """Return, by table id, the one column that the pattern matches. Empty if it matches any other fact."""
    assert not isinstance(pattern.rel, Variable)
    literals = schema.literals
    relations = literals.relations(pattern.rel)
    if len({number > 0 for number in relations.closeness}) > 1 or relations.is_inverse != isinstance(
        pattern.rel[0], Inverse
    ):
        return {}
    if relations.is_a:
        is_type_literal = relations.words == {IS_A} and not isinstance(target, Variable)
        return dict.fromkeys(_find_typed_tables(schema, target)) if is_type_literal else {}
    numbers = set(map(abs, relations.closeness))
    stored = literals.catalogue.numbered(literals.cursor, numbers)
    columns: dict[int, int | None] = {}
    for relation in (stored[number] for number in numbers):
        tables = schema.get_tables_of_part(relation.part)
        matches = [
            (table, index)
            for table in tables
            for index, column in enumerate(table.columns)
            if column.relation == relation.text
        ]
        is_key = any(key.relation == relation.text for table in tables for key in table.foreign_keys)
        if is_key or not matches:
            return {}
        for table, index in matches:
            if columns.setdefault(table.id, index) != index or not _is_scannable(schema, table, table.columns[index]):
                return {}
    return columns


def _find_typed_tables(schema: StoreSchema, types: Argument) -> list[int]:
    """Return the tables whose rows are all the members of `types`, or nothing if there are other members."""
    assert not isinstance(types, Variable)
    literals, table_ids = schema.literals, []
    for part, text in find_spellings(schema, literals.things(types, names=False, types=True).closeness, Role.TYPE):
        if literals.parts is not None and part not in literals.parts:
            continue
        tables = schema.get_tables_of_part(part)
        typed = [table for table in tables if text in table.types]
        has_type_column = any(
            relation_words(column.relation or "") == IS_A for table in tables for column in table.columns
        )
        if not typed or has_type_column or not all(_is_scannable(schema, table) for table in typed):
            return []
        table_ids += [table.id for table in typed]
    return table_ids


def _is_scannable(schema: StoreSchema, table: StoredTable, column: StoredColumn | None = None) -> bool:
    """Whether each row is an entity of its own, and the cells of `column` have the values of its facts."""
    is_extended = any(other.extends and other.extends.target_table == table.id for other in schema.tables.values())
    has_other_values = column and column.has_overrides and (column.kind != "number" or column.is_list)
    return not (table.extends or is_extended or has_other_values)
