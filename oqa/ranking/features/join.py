"""The features of a join."""

from oqa.index.entity_sets import EntitySet
from oqa.kbs.schema import Kind
from oqa.kbs.text import PREPOSITIONS
from oqa.language.tokens import get_first_index, get_word, list_indexes
from oqa.language.words import BE, DETERMINERS
from oqa.linking.relation_matcher import MIN_MATCH_SCORE
from oqa.parser.context import SearchContext
from oqa.parser.direction import score_direction
from oqa.parser.profile import JoinCandidate
from oqa.ranking.features.answer_type import lacks_expected_class, score_relation_class
from oqa.weights import DenseFeatures, FeatureVector


def extract_relation_features(context: SearchContext, join: JoinCandidate) -> FeatureVector:
    parent, relation, alignment, edges = join
    dense = context.extract_skip_features(parent.covered_tokens, alignment.mask)
    dense |= {"join": 1.0, "relation_length": min(len(relation.content), 6) / 3}
    last_word = relation.words.rpartition(" ")[2]
    indicators = (
        ("inverse", relation.inverse),
        ("extracted", relation.extracted),
        ("verbatim", relation.extracted and context.matcher.word_forms.issuperset(relation.words.split())),
        ("is_a", relation.is_type),
        ("through_mediator", len(relation.steps) > 1),
        ("same_preposition", last_word in PREPOSITIONS and _governs_set(context, last_word, parent.covered_tokens)),
        ("empty", edges is None and not parent.is_empty),
    )
    dense |= {name: 1.0 for name, is_set in indicators if is_set}
    label = f"{'then ' * len(parent.path)}{relation.label}"
    return FeatureVector(dense, ((label, context.get_ngrams(parent.topic_tokens)[1]),))


def _governs_set(context: SearchContext, preposition: str, covered_tokens: int) -> bool:
    """Whether the preposition directly precedes the covered tokens, is at an end of the question, or is implied."""
    tokens = context.question.tokens
    preceding = [
        each.word for each in tokens[: max(get_first_index(covered_tokens), 0)] if each.word not in DETERMINERS
    ]
    is_implied = preposition == "in" and context.question.wh == "where"
    return is_implied or preposition in (*preceding[-1:], tokens[0].word, tokens[-1].word)


def extract_direction_features(context: SearchContext, join: JoinCandidate) -> FeatureVector:
    parent, relation, alignment, edges = join
    # Skip the direction feature for numeric targets: a literal is never a subject.
    has_numeric_target = edges is not None and edges.kind == Kind.NUMBER and alignment.mask & context.question.verbs
    if context.question.sharing_tokens or (has_numeric_target and context.matcher.has_schema):
        return FeatureVector({})
    score = score_direction(context.matcher, alignment, parent.covered_tokens, relation) * alignment.score
    return FeatureVector({"direction" if score > 0 else "against_direction": abs(score)})


def extract_chain_features(context: SearchContext, join: JoinCandidate) -> FeatureVector:
    """Features of a join after the first."""
    parent, relation, alignment, _ = join
    if not parent.path:
        return FeatureVector({})
    floating_score = alignment.features.get("floating", 0.0)
    dense = {
        "later_join": 1.0,
        "from_value": parent.denotation.are_values,
        "reversal": parent.is_reversed_by(relation),
        "floating_later": floating_score,
    }
    if parent.floating_count:
        dense["floating_repeated"] = floating_score
        dense["attribute_of_neighbor"] = not parent.path[-1].inverse
        # An attribute of one person never substitutes for another's, though a loan's due date does for its book's.
        dense["attribute_of_other_person"] = bool(
            parent.topic and _are_people(context, parent.denotation) and _are_people(context, parent.topic.entities)
        )
        dense["attribute_of_subject"] = len(parent.path) == 1 and parent.path[0].inverse and not relation.inverse
    return FeatureVector(dense)


def _are_people(context: SearchContext, entities: EntitySet) -> bool:
    noun = context.get_type_noun(entities)
    return bool(noun) and context.matcher.classify_noun(noun).get("person", 0.0) >= MIN_MATCH_SCORE


def extract_relation_word_features(context: SearchContext, join: JoinCandidate) -> FeatureVector:
    """Cross the words of the first relation with the question's, which generalizes to rare relations."""
    stems = [] if join.parent.path else sorted(join.relation.stems)[:3]
    unigrams = context.get_ngrams(join.parent.topic_tokens)[0]
    return FeatureVector({}, tuple((f"word {stem}", unigrams) for stem in stems))


def extract_schema_join_features(context: SearchContext, join: JoinCandidate) -> FeatureVector:
    parent, relation, alignment, edges = join
    dense = _extract_reversal_features(context, join) if parent.is_reversed_by(relation) else {}
    if edges is not None and not (alignment.mask or relation.inverse) and _needs_expected_class(context, join):
        dense["target_class_match"] = score_relation_class(context, relation, edges.targets)
    if parent.is_literal and context.is_attribute_value(parent.denotation):
        dense["described_by_value"] = alignment.features["floating"]
    if _aligns_inside_noun_phrase(context, join):
        dense["aligned_inside_noun_phrase"] = 1.0
    return FeatureVector(dense, ((f"said {relation.words}", context.get_stems(alignment.mask) or ("nothing",)),))


def _extract_reversal_features(context: SearchContext, join: JoinCandidate) -> DenseFeatures:
    question, parent, alignment = context.question, join.parent, join.alignment
    dense: DenseFeatures = {
        "reversal_to_choices": bool(parent.is_ranked and context.choice_entities),
        "reversal_with_exclusion": bool(question.exclusion_tokens & ~parent.covered_tokens and alignment.mask),
    }
    if "shared_value" not in alignment.features:
        return dense | {"reversal_weak": 1 - min(alignment.score, parent.alignment_score)}
    # The `author` of `the same author`.
    shared_nouns = sum(2 << i for i in list_indexes(question.sharing_tokens) if question.tokens[i].word == "same")
    uncovered_nouns = shared_nouns & context.linked.schema_tokens & ~parent.covered_tokens & ~alignment.mask
    return dense | {"shared_value_mismatch": bool(uncovered_nouns)}


def _needs_expected_class(context: SearchContext, join: JoinCandidate) -> bool:
    """Whether the question asks for a person or place, and the parent's entities are neither."""
    question, parent = context.question, join.parent
    if question.expected_type not in ("person", "place") or parent.floating_count or parent.is_literal:
        return False
    is_focus = question.focus & parent.covered_tokens & ~question.verbs and get_word(question.tokens, 1) in BE
    return not is_focus and lacks_expected_class(context, parent.denotation)


def _aligns_inside_noun_phrase(context: SearchContext, join: JoinCandidate) -> bool:
    """Whether the aligned word modifies a type noun (`open tickets`) or continues an attribute (`unit price`)."""
    question, parent, mask = context.question, join.parent, join.alignment.mask
    nouns = parent.covered_tokens & ~question.verbs & ~parent.topic_tokens
    modifies_type = mask & (nouns & context.linked.type_tokens) >> 1 and not mask & question.graded
    attribute_tokens = nouns & question.content & ~parent.head_tokens & ~context.operator_tokens
    return bool(modifies_type or mask & ~question.verbs & attribute_tokens << 1)
