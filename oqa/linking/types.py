"""Links question spans to types."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from oqa.index.arrays import sort_unique
from oqa.index.catalog import EntityType, SourceCatalog
from oqa.index.entity_sets import EntitySet
from oqa.index.graph import FactGraph
from oqa.kbs.schema import Role
from oqa.language import words
from oqa.language.question import Question
from oqa.language.tokens import get_word, list_indexes
from oqa.linking.names import NameMatch
from oqa.linking.relation_matcher import MIN_MATCH_SCORE, SYNONYM_SCORE, RelationMatcher
from oqa.linking.schema import QuestionSchema
from oqa.linking.set_expressions import TypeLiterals
from oqa.logic.model import Exact, Keywords
from oqa.weights import DenseFeatures

_MAX_SUBCLASS_DEPTH = 5
_ROW_NOUN_SCORE, _MIN_CATEGORY_COSINE = 0.85, 0.35


@dataclass(frozen=True, eq=False)
class TypeMention:
    mask: int
    literals: TypeLiterals
    type_ids: tuple[int, ...]
    match_score: float = 1.0
    note: str | None = None
    # Whether a search of closed-world sources finds this type only in open-world ones.
    is_external: bool = False
    resembles_value: bool = False

    @property
    def name(self) -> str:
        return self.literals[0].text.lower()

    @property
    def features(self) -> DenseFeatures:
        return {
            "type_assumed": bool(self.note),
            "type_mismatch": 1 - self.match_score,
            "type_resembles_value": self.resembles_value,
        }


def link_type_names(question: Question, name_matches: list[NameMatch], is_external: bool = False) -> list[TypeMention]:
    mentions = []
    for span, rows in name_matches:
        type_ids = sort_unique(rows["entity"][rows["role"] >= int(Role.TYPE)])
        has_content_ends = question.tokens[span.start].weight and question.tokens[span.end - 1].weight
        if len(type_ids) and span.match_type == "whole" and has_content_ends:
            literals = (Keywords(span.text),)
            mentions.append(TypeMention(span.mask, literals, tuple(type_ids.tolist()), is_external=is_external))
    return mentions


def add_subclasses(graph: FactGraph, name_matches: list[NameMatch], mentions: list[TypeMention]) -> list[TypeMention]:
    """Extend each mention of an RDF class to its subclasses, and add mentions of classes that have only subclasses."""
    by_mask = {mention.mask: mention for mention in mentions}
    for span, rows in name_matches:
        ids, indexes = np.unique(rows["entity"], return_index=True)
        level, levels = EntitySet.from_ids(ids, rows["term"][indexes]), list[EntitySet]()
        for _ in range(_MAX_SUBCLASS_DEPTH if span.match_type == "whole" else 0):
            neighborhood = graph.get_neighborhood(level).items()
            children = [edges.targets for relation, edges in neighborhood if relation.inverse and relation.is_subclass]
            if not children:
                break
            levels.append(level := children[0])
        if levels:
            subclasses, direct = EntitySet.concatenate(levels), by_mask.get(span.mask)
            literals = tuple(map(Exact, dict.fromkeys(graph.index.get_texts(subclasses.terms))))
            type_ids = np.union1d(subclasses.ids, direct.type_ids if direct else subclasses.ids)
            by_mask[span.mask] = TypeMention(
                span.mask, (*(direct.literals if direct else ()), *literals), tuple(type_ids.tolist())
            )
    return list(by_mask.values())


def link_type_synonyms(
    matcher: RelationMatcher, schema: QuestionSchema, named: list[TypeMention], type_tokens: int
) -> Iterator[TypeMention]:
    """Link nouns to the schema's types whose head word they resemble. `named` are the mentions by name."""
    matcher.prepare_words(word for entity_type in schema.types for word in entity_type.head_words)
    for entity_type in (entity_type for entity_type in schema.types if entity_type.head_words):
        for index, score in matcher.match_word(entity_type.head_words[0]):
            is_named = any(each.mask >> index & 1 and entity_type.entity in each.type_ids for each in named)
            if score >= MIN_MATCH_SCORE and not is_named and not matcher.question.verbs >> index & 1:
                yield _make_mention(entity_type, index, score * (0.5 if type_tokens >> index & 1 else 1))


def link_row_nouns(
    matcher: RelationMatcher, catalog: SourceCatalog, schema: QuestionSchema, matched_tokens: int
) -> Iterator[TypeMention]:
    """Link unmatched nouns to the rows of a table whose name, such as `data`, gives them no type."""
    question = matcher.question
    if (row_type := catalog.unnamed_type) is None or row_type not in schema.types:
        return
    headers = [relation.core for relation in schema.relations if relation.core]
    excluded_tokens = question.name_like | question.negations | question.sharing_tokens | question.filler_tokens
    for index in list_indexes(question.content & ~matched_tokens & ~excluded_tokens):
        token = question.tokens[index]
        is_noun = token.weight == 1 and token.lemma in words.get_lemmas("noun")
        if not is_noun or not _can_denote_rows(question, index, matched_tokens):
            continue
        # `payments` denotes the rows that have a `payment method`, but `merchants` the values of `merchant`.
        is_header_modifier = (
            token.word != token.lemma
            and any(token.lemma in header[:-1] for header in headers)
            and all(token.lemma != header[-1] for header in headers)
        )
        if matcher.best_scores.get(index, 0.0) < SYNONYM_SCORE or is_header_modifier:
            note = f'Read "{token.text}" as the rows of a table whose name does not say what they are.'
            # If a column has dogs and cats, `hamsters` is more likely a missing value than the row type.
            cosine = matcher.find_max_cosine(token.lemma, catalog.unnamed_table_categories)
            yield _make_mention(row_type, index, _ROW_NOUN_SCORE, note, cosine > _MIN_CATEGORY_COSINE)


def _make_mention(
    entity_type: EntityType, index: int, score: float, note: str | None = None, resembles_value: bool = False
) -> TypeMention:
    literals = (Exact(entity_type.name),)
    return TypeMention(1 << index, literals, (entity_type.entity,), score, note, resembles_value=resembles_value)


def _can_denote_rows(question: Question, index: int, matched_tokens: int) -> bool:
    """True for `tickets`, `which ticket is`, `the oldest ticket`; false for `the budget for`, `what team is Ann in`."""
    tokens = question.tokens
    token, previous_word, next_word = tokens[index], get_word(tokens, index - 1), get_word(tokens, index + 1)
    if next_word == "of" or previous_word == words.POSSESSIVE:
        return False
    if token.word != token.lemma:
        return token.word.endswith("s") or not question.verbs >> index & 1
    if previous_word in ("what", "which"):
        return not (
            next_word in words.AUXILIARIES - words.HAVE
            and (question.name_like | matched_tokens) >> index + 2 & 1
            and not question.superlatives
        )
    return bool(question.superlatives) and index > 0 and bool(matched_tokens >> index - 1 & 1)
