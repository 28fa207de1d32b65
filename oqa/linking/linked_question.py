"""Runs the linkers. After this stage, the search depends only on the linked part of the store."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Protocol

from oqa.index.catalog import SourceCatalog, SourceScope
from oqa.language.question import Question
from oqa.language.tokens import get_last_index, list_indexes
from oqa.language.words import GENERAL_NOUNS
from oqa.linking.entity_linker import EntityLinker
from oqa.linking.exhaustive_linker import ExhaustiveLinker
from oqa.linking.mentions import EntityMention
from oqa.linking.mined_rules import MinedRuleMatcher, list_word_indexes
from oqa.linking.names import generate_name_spans, look_up_names
from oqa.linking.popularity_linker import PopularityLinker
from oqa.linking.relation_matcher import MIN_MATCH_SCORE, SYNONYM_SCORE, LexicalResources, RelationMatcher
from oqa.linking.retrieval import LexicalRetriever
from oqa.linking.schema import QuestionSchema, SchemaSeeds, retrieve_schema
from oqa.linking.types import TypeMention, add_subclasses, link_row_nouns, link_type_names, link_type_synonyms


@dataclass(frozen=True)
class LinkedQuestion:
    """Every `int` field is a token mask."""

    entity_linker: EntityLinker
    matcher: RelationMatcher
    schema: QuestionSchema
    entity_mentions: list[EntityMention]
    type_mentions: list[TypeMention]
    # The tokens of the entity mentions that are not uncertain.
    mention_tokens: int
    type_tokens: int
    # The tokens that are a whole name, and those that match a relation or type of the schema.
    value_tokens: int
    schema_tokens: int
    # The tokens that a rule is penalized for skipping.
    salient_tokens: int
    filler_tokens: int
    # The tokens that some rule is likely to cover.
    coverable_tokens: int


# The last argument is the mask of the operator tokens.
type QuestionLinker = Callable[[Question, LexicalResources, SourceCatalog, SourceScope, int], LinkedQuestion]


class _HasMask(Protocol):
    @property
    def mask(self) -> int: ...


def merge_masks(spans: Iterable[_HasMask]) -> int:
    return reduce(or_, (span.mask for span in spans), 0)


def link_without_schema(
    question: Question, resources: LexicalResources, catalog: SourceCatalog, scope: SourceScope, operator_tokens: int
) -> LinkedQuestion:
    """Link only names and types. Any content token may match a relation of the entities that the search reaches."""
    name_matches = list(look_up_names(scope.graph, list(generate_name_spans(question))))
    mined_rules = MinedRuleMatcher(question, resources.templates, resources.rewrites)
    type_mentions = [
        mention
        for mention in link_type_names(question, name_matches)
        if (head := question.tokens[get_last_index(mention.mask)]).weight == 1 and not head.is_capitalized
    ]
    linker, type_tokens = PopularityLinker(scope, question, name_matches), merge_masks(type_mentions)
    entity_mentions = linker.link_mentions(0, type_tokens, scope.fact_count)
    mention_tokens = merge_masks(mention for mention in entity_mentions if not mention.is_uncertain)
    return LinkedQuestion(
        linker,
        RelationMatcher(question, resources, mined_rules),
        QuestionSchema(),
        entity_mentions,
        type_mentions,
        mention_tokens,
        type_tokens,
        value_tokens=0,
        schema_tokens=0,
        salient_tokens=question.content & ~operator_tokens,
        filler_tokens=question.filler_tokens & ~mention_tokens,
        coverable_tokens=question.content,
    )


def link_with_schema(
    question: Question, resources: LexicalResources, catalog: SourceCatalog, scope: SourceScope, operator_tokens: int
) -> LinkedQuestion:
    """Link names and types, retrieve their schema, and match every token against it."""
    spans = list(generate_name_spans(question))
    name_matches = list(look_up_names(scope.graph, spans))
    mined_rules = MinedRuleMatcher(question, resources.templates, resources.rewrites)
    retriever = LexicalRetriever(catalog, question, resources, mined_rules)
    linker, type_mentions = ExhaustiveLinker(scope, question, name_matches), link_type_names(question, name_matches)
    schema = retrieve_schema(catalog, retriever, _find_schema_seeds(question, linker, type_mentions))
    if any(relation.is_subclass for relation in schema.relations):
        type_mentions = add_subclasses(scope.graph, name_matches, type_mentions)

    type_tokens, value_tokens = merge_masks(type_mentions), linker.find_value_tokens(schema.fact_count)
    headers = [word for relation in schema.relations for word in relation.content]
    matcher = RelationMatcher(question, resources, mined_rules, value_tokens, type_tokens, headers)
    type_mentions += list(link_type_synonyms(matcher, schema, type_mentions, type_tokens))
    schema_tokens, synonym_tokens = _match_schema(matcher, schema, type_mentions)
    row_nouns = list(
        link_row_nouns(matcher, catalog, schema, value_tokens | operator_tokens | merge_masks(type_mentions))
    )
    type_tokens |= merge_masks(row_nouns)
    if scope.external_graph:
        external_types = link_type_names(question, list(look_up_names(scope.external_graph, spans)), is_external=True)
        type_mentions += [mention for mention in external_types if not mention.mask & type_tokens]

    # A capitalized token may be a name even if it resembles a header: `Dante`, `date`.
    capitalized_tokens = sum(1 << index for index, token in enumerate(question.tokens) if token.is_capitalized)
    entity_mentions = linker.link_mentions(synonym_tokens & ~capitalized_tokens, type_tokens, schema.fact_count)
    mention_tokens = merge_masks(mention for mention in entity_mentions if not mention.is_uncertain)
    salient_tokens = (schema_tokens | mention_tokens) & question.content & ~operator_tokens
    general_nouns = sum(1 << index for index, token in enumerate(question.tokens) if token.lemma in GENERAL_NOUNS)
    return LinkedQuestion(
        linker,
        matcher,
        schema,
        entity_mentions,
        type_mentions + row_nouns,
        mention_tokens,
        type_tokens,
        value_tokens,
        schema_tokens,
        salient_tokens,
        filler_tokens=(question.filler_tokens | general_nouns) & ~salient_tokens,
        coverable_tokens=salient_tokens | operator_tokens | question.negations | question.sharing_tokens,
    )


def _find_schema_seeds(question: Question, linker: EntityLinker, type_mentions: list[TypeMention]) -> SchemaSeeds:
    """A linked proper name determines the schema, since a derivation that covers it can reach nothing else.

    Parts of names match common words by accident, so they are seeds only if the question has no proper name.
    """
    candidates = linker.list_candidates()
    whole = [candidate for candidate in candidates if candidate.span.match_type == "whole"]
    type_ids = [type_id for mention in type_mentions for type_id in mention.type_ids]
    words = sum(1 << index for index in list_word_indexes(question) if question.tokens[index].weight == 1)
    linked_tokens = words & (merge_masks(type_mentions) | merge_masks(candidate.span for candidate in whole))
    if proper := [candidate for candidate in candidates if candidate.span.mask & question.name_like & words]:
        return SchemaSeeds([candidate.entity for candidate in (*proper, *whole)] + type_ids, linked_tokens, 0)
    entity_ids = [candidate.entity for candidate in candidates] + type_ids
    return SchemaSeeds(entity_ids, linked_tokens, words & ~merge_masks(type_mentions))


def _match_schema(
    matcher: RelationMatcher, schema: QuestionSchema, type_mentions: list[TypeMention]
) -> tuple[int, int]:
    """Record each token's best score in `matcher`. Return the tokens that match, and those that are synonyms."""
    matches = [(index, mention.match_score) for mention in type_mentions for index in list_indexes(mention.mask)]
    for relation in schema.relations:
        matches += [(match.token_index, match.score) for match in matcher.match_relation(relation)]
    for index, score in matches:
        matcher.best_scores[index] = max(score, matcher.best_scores.get(index, 0.0))
    schema_tokens, synonym_tokens = (
        sum(1 << index for index, score in matcher.best_scores.items() if score >= min_score)
        for min_score in (MIN_MATCH_SCORE, SYNONYM_SCORE)
    )
    return schema_tokens, synonym_tokens
