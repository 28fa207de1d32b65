"""The leaf rule for questions that name no entity or type: `Who is the oldest?`, `What is the average price?`."""

from collections.abc import Iterator
from itertools import islice

from oqa.index.relations import RelationPath
from oqa.kbs.schema import VALUE_KINDS
from oqa.linking.mentions import EntityMention
from oqa.linking.set_expressions import RelationDomain, TypeFilter
from oqa.logic.model import Exact
from oqa.parser.context import SearchContext
from oqa.parser.derivation import Derivation

_MIN_RELATION_SCORE = 0.3
_MAX_LEAVES, _MAX_TYPES_PER_RELATION = 8, 3
_MAX_NUMERIC_FALLBACKS, _MAX_UNMATCHED_RELATIONS = 50, 40


def generate_implicit_leaves(context: SearchContext) -> Iterator[Derivation]:
    """Start from the types, or else the subjects, of the relations that the question may refer to."""
    types, seen_sets = context.schema.types, set[bytes]()
    for rank, relation in enumerate(_list_candidate_relations(context)):
        if len(seen_sets) >= _MAX_LEAVES or (rank >= _MAX_LEAVES and not types):
            break
        subjects = context.catalog.get_domain(relation)[0]
        overlaps = ((each, subjects.count_shared(context.get_type_members(each))) for each in types)
        overlap_counts = dict(islice((pair for pair in overlaps if pair[1]), _MAX_TYPES_PER_RELATION))
        overlapping = list(overlap_counts)
        covering = [each for each in overlapping if overlap_counts[each] == len(subjects)]
        is_split = bool(overlapping and not covering)
        for entity_type in covering or overlapping:
            members = context.get_type_members(entity_type)
            if members.fingerprint not in seen_sets:
                seen_sets.add(members.fingerprint)
                expression = TypeFilter(None, (Exact(entity_type.name),))
                dense = {"implicit_start": 1.0, "implicit_partial_type": is_split}
                yield context.create_leaf(expression, members, 0, dense, repeatable_terms=entity_type.head_words)
        if not covering and len(subjects) and subjects.fingerprint not in seen_sets:
            seen_sets.add(subjects.fingerprint)
            dense = {"implicit_start": 1.0}
            yield context.create_leaf(RelationDomain(relation), subjects, 0, dense, implicit_relation=relation)


def _list_candidate_relations(context: SearchContext) -> list[RelationPath]:
    question, matcher, relations = context.question, context.matcher, context.schema.relations
    adjectives = [degree.adjective for degree in question.degrees if degree.adjective]
    scores = {
        relation: max(
            [match.score for match in matcher.match_relation(relation)]
            + [matcher.score_adjective(adjective, relation) for adjective in adjectives],
            default=0.0,
        )
        for relation in relations
    }
    candidates = sorted((each for each in relations if scores[each] >= _MIN_RELATION_SCORE), key=lambda r: -scores[r])
    for mention in context.linked.entity_mentions if question.negations else ():
        candidates += [relation for relation in relations if _is_object_of(context, mention, relation)]
    if question.superlatives or question.comparisons:
        if not candidates and len(relations) <= _MAX_NUMERIC_FALLBACKS:
            candidates = [relation for relation in relations if context.catalog.get_domain(relation)[1] in VALUE_KINDS]
        if len(context.schema.types) <= _MAX_LEAVES:
            candidates += [relation for relation in relations if relation not in candidates][:_MAX_UNMATCHED_RELATIONS]
    return candidates


def _is_object_of(context: SearchContext, mention: EntityMention, relation: RelationPath) -> bool:
    return any(other.inverse and other.words == relation.words for other in context.get_neighborhood(mention.entities))
