"""The rule for transitive containment: what is in a part of a region is in the region."""

from collections.abc import Iterator

from oqa.linking.set_expressions import RelationJoin, SetCombination
from oqa.parser.context import SearchContext
from oqa.parser.derivation import Derivation


def repeat_containment(context: SearchContext, parent: Derivation) -> Iterator[Derivation]:
    """Unite the last join with a second application of its relation."""
    join = parent.expression
    if not isinstance(join, RelationJoin) or join.excluded or join.spellings or parent.is_empty:
        return
    edges = context.get_neighborhood(parent.denotation).get(join.relation) if join.relation.is_containment else None
    if edges and len(united := parent.denotation.union(edges.targets)) > len(parent.denotation):
        expression = SetCombination(join, RelationJoin(join, join.relation), "or")
        crosses = ((f"within {join.relation.label}", (f"wh {context.question.wh}",)),)
        yield context.extend(parent, expression, 0, {"closure": 1.0}, crosses, denotation=united)
