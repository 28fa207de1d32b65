"""Leaves out the tables that have no bearing on a question, so that unrelated data does not reach the network."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from oqa.parser.neural.grammar import ColumnRef, TableRef
from oqa.parser.neural.linking import MatchType, ValueMatch
from oqa.parser.neural.schema import Schema


def find_unrelated_tables(
    schema: Schema,
    name_matches: Mapping[TableRef | ColumnRef, Mapping[int, MatchType]],
    value_matches: Iterable[ValueMatch],
) -> set[int]:
    """Those of each connected component whose matched words another component matches too, plus one more exactly."""
    matches = [(each.table, index, type_) for each, found in name_matches.items() for index, type_ in found.items()]
    matches += [(each.column.table, index, each.type) for each in value_matches for index in each.word_indexes]
    matched, exact = defaultdict[int, set[int]](set), defaultdict[int, set[int]](set)
    for table, word_index, type_ in matches:
        matched[schema.components[table]].add(word_index)
        if type_ == MatchType.EXACT:
            exact[schema.components[table]].add(word_index)

    def is_dominated(component: int) -> bool:
        return any(matched[component] < matched[other] and not exact[other] <= matched[component] for other in exact)

    return {table for table, component in schema.components.items() if is_dominated(component)}
