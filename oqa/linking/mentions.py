"""A span of the question linked to entities, and the features of that link."""

import math
from dataclasses import dataclass

from oqa.index.entity_sets import EntitySet
from oqa.language.question import Question
from oqa.language.tokens import get_first_index, get_last_index
from oqa.linking.names import NameMatchType, NameSpan
from oqa.linking.set_expressions import EntityLiteral
from oqa.weights import DenseFeatures

# Above this `estimate_coincidence`, a match of common words is probably accidental.
MAX_COINCIDENCE = 0.8


@dataclass(frozen=True, eq=False)
class EntityMention:
    """`note` is shown to the user if the linked name differs from the question's text."""

    mask: int
    literal: EntityLiteral
    entities: EntitySet
    features: DenseFeatures
    note: str | None = None

    @property
    def is_uncertain(self) -> bool:
        """Whether the span is common words that may match a name by accident."""
        features = self.features
        return bool(self.literal.keywords) or bool(
            features["mention_common_words"] and (self.note or features["mention_coincidence"] > MAX_COINCIDENCE)
        )


@dataclass(frozen=True)
class EntityCandidate:
    span: NameSpan
    entity: int
    term: int
    fact_count: int
    features: DenseFeatures


@dataclass(frozen=True)
class MentionContext:
    """What else the question's tokens match. `fact_count` is the size of the data in which names are linked."""

    question: Question
    whole_name_masks: frozenset[int]
    schema_tokens: int
    type_tokens: int
    fact_count: int


def merge_mentions(left: EntityMention, right: EntityMention) -> EntityMention:
    fact_share = left.features["mention_fact_fraction"] + right.features["mention_fact_fraction"]
    return EntityMention(
        left.mask | right.mask,
        EntityLiteral(left.literal.entities + right.literal.entities),
        left.entities.union(right.entities),
        left.features | {"mention_fact_fraction": min(fact_share, 1.0)},
        " ".join(dict.fromkeys(note for note in (left.note, right.note) if note)) or None,
    )


def estimate_coincidence(entity_fact_count: int, total_fact_count: int) -> float:
    """From 0 to 2. In a large data set, almost any word is the name of some minor entity."""
    return max(0.0, min(math.log10(total_fact_count / max(entity_fact_count, 1) + 1) - 2.5, 2.0))


def extract_mention_features(
    context: MentionContext, candidate: EntityCandidate, name: str, name_words: list[str], match_type: NameMatchType
) -> DenseFeatures:
    question, span, mask = context.question, candidate.span, candidate.span.mask
    tokens = question.tokens[span.start : span.end]
    content_tokens = [token for token in tokens if token.weight] or list(tokens)
    is_plural = tokens[-1].word != tokens[-1].lemma == name_words[-1]
    is_common = all(token.in_dictionary and not token.is_capitalized for token in tokens)
    precedes_type = bool(context.type_tokens >> span.end & 1)
    has_whole_match = mask in context.whole_name_masks
    coincidence = estimate_coincidence(candidate.fact_count, context.fact_count)
    return candidate.features | {
        "mention": 1.0,
        "coverage": max(question.sum_weights(mask), 0.6),
        "mention_words": min(len(tokens), 6) - 1,
        "mention_partial": (match_type == "partial") * max(0.3, 1 - len(tokens) / len(name_words)),
        "mention_surname": match_type == "partial" and name_words[-1] == tokens[-1].word,
        "mention_derived": match_type == "derived",
        "mention_corrected": match_type == "corrected",
        "mention_inside_longer": any(
            other & ~mask & ~context.type_tokens and other & mask == mask and _has_content_ends(question, other)
            for other in context.whole_name_masks
        ),
        "mention_common_words": is_common,
        "mention_coincidence": is_common * coincidence / len(content_tokens) ** 2,
        "mention_modifies_type": precedes_type,
        "mention_rare_words": any(not token.in_dictionary for token in tokens),
        "mention_verb": bool(mask & question.verbs) and len(content_tokens) == 1,
        "mention_is_schema_word": not precedes_type
        and not any(token.is_capitalized for token in tokens)
        and not mask & question.content & ~context.schema_tokens,
        "mention_capitals": sum(token.is_capitalized for token in content_tokens) / len(content_tokens),
        "mention_same_case": question.text[tokens[0].start : tokens[-1].end] == name,
        "mention_curated": name != name.lower(),
        "mention_plural": is_plural,
        "mention_fact_fraction": candidate.features["mention_fact_fraction"]
        * (0.5 if match_type != "whole" and has_whole_match else 1),
        "mention_folded": candidate.features["mention_folded"] and not is_plural,
    }


def _has_content_ends(question: Question, mask: int) -> bool:
    ends = (question.tokens[get_first_index(mask)], question.tokens[get_last_index(mask)])
    return all(token.weight or token.is_capitalized for token in ends)
