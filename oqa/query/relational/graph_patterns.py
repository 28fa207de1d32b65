"""Graph patterns as an item of a FROM clause, and the literals of the tuple language as conditions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from oqa.kbs.schema import Role
from oqa.kbs.values import typed_value
from oqa.logic.model import Comparison, Entity, Exact, Identifier, Keywords, Pattern, Text, Variable
from oqa.logic.traversal import find_variables
from oqa.query.bindings import START, Sort
from oqa.query.compiler import GraphCompiler
from oqa.query.relational.blocks import Block, Witness
from oqa.query.relational.constants import compile_literal, is_number
from oqa.query.relational.paths import compile_entity, find_units
from oqa.query.relational.predicates import compare_values
from oqa.query.relational.table_patterns import find_spellings
from oqa.query.relational.values import SqlValue, build_term, convert_to_text
from oqa.query.sql import format_literal, listed, one_of

type GraphClause = Pattern | Comparison


def split_components(clauses: Sequence[GraphClause]) -> Iterator[list[GraphClause]]:
    """Yield the groups of clauses that are connected by variables."""
    remaining = list(clauses)
    while remaining:
        component = [remaining.pop(0)]
        for clause in component:
            variables = set(find_variables(clause))
            connected = [other for other in remaining if not variables.isdisjoint(find_variables(other))]
            remaining = [other for other in remaining if other not in connected]
            component += connected
        yield component


def join_graph_clauses(block: Block, clauses: Sequence[GraphClause]) -> dict[Variable, SqlValue]:
    """Add the solutions of connected `clauses` to `block`, and return the values of their variables."""
    compilation, variables = block.compilation, find_variables(clauses)
    compiler = GraphCompiler(clauses, compilation.literals, False, compilation.statement, set(variables))
    step, traces = compiler.pipeline(clauses, START, set(variables))
    edges = [trace.column for trace in traces if trace.column]
    alias, selected = compilation.create_alias("graph"), list(edges)
    for variable, sort in step.variables.items():
        identity = compiler.columns.identity(variable)
        terms = [f"WHEN {edge}.{end} THEN {edge}.{end}_term" for edge in edges for end in ("other", "node")]
        # An entity has the number of its first term.
        term = f"CASE {identity} {' '.join(terms)} END" if terms else identity
        sql = build_term(identity, *compiler.columns.measure(variable), term) if sort == Sort.THING else identity
        selected += [f"{sql} AS {identity}", compiler.columns.owner(variable)]
    source = block.add_source(f"(SELECT {listed(selected)} FROM {step.name}) {alias}")
    block.witnesses += [Witness(f"{alias}.{edge}") for edge in edges]
    block.has_duplicates = compilation.reads_graph = True

    values = {}
    for variable, sort in step.variables.items():
        value = SqlValue(f"{alias}.{compiler.columns.identity(variable)}", "term" if sort == Sort.THING else "text")
        relations = [
            number
            for clause in clauses
            if isinstance(clause, Pattern) and not isinstance(clause.rel, Variable)
            for number in compilation.literals.relations(clause.rel).closeness
            if variable == (clause.arg2 if number > 0 else clause.arg1)
        ]
        values[variable] = replace(
            value,
            units=find_units(block, relations) if relations else frozenset(),
            grain=frozenset([value.identity]),
            owners=frozenset([f"{alias}.{compiler.columns.owner(variable)}"]),
            source=source,
            relations=frozenset(relations),
        )
    return values


def match_entities(
    block: Block, value: SqlValue, alternatives: tuple[Keywords | Exact | Entity | Identifier, ...]
) -> str:
    """Return the condition that `value` is one of the entities or values that `alternatives` stand for."""
    things = block.compilation.literals.things(alternatives, values=True)
    texts = list(things.values)
    if value.type in ("row", "term"):
        conditions = [one_of(compile_entity(block, value), things.closeness)]
    else:
        names = sorted({text for _, text in find_spellings(block.compilation.schema, things.closeness, Role.NAME)})
        texts += [name for name in names if typed_value(name) and not things.values]
        # Names ignore signs, so a number or a date matches only by value.
        spellings = [
            f"lower({format_literal(name)})" for name in names if value.type == "text" or not typed_value(name)
        ]
        conditions = [f"lower({convert_to_text(value).sql}) IN ({listed(spellings)})"] if spellings else []
    for text in texts:
        if value.type not in ("row", "boolean") and (value.type != "number" or is_number(text)):
            conditions.append(compare_values(block, value, "=", compile_literal(Text(text))))
    return f"({' OR '.join(conditions) or 'false'})"
