"""Features that compare a derivation's answers with the expected answer type."""

import math
import re

from oqa.index.entity_sets import EntitySet
from oqa.index.relations import RelationPath
from oqa.kbs.schema import Kind
from oqa.language import words
from oqa.language.abbreviations import is_word
from oqa.language.tokens import get_first_index, get_gap_mask, get_last_index, get_word
from oqa.parser.context import SearchContext
from oqa.parser.derivation import Derivation
from oqa.parser.profile import RootCandidate
from oqa.parser.rules.booleans import are_booleans
from oqa.weights import DenseFeatures, FeatureVector

_LARGE_RESULT_SIZE, _SAMPLE_SIZE = 30, 4
_MIN_CLASS_SCORE, _DEFAULT_CLASS_SCORE = 0.2, 0.3
_CAPITALIZED_WORD = re.compile(r"[^\W\d_a-z][^\W\d_]*(?:[-'][^\W\d_]+)?")
_EXPECTED_KINDS = {"time": "time", "quantity": "number", "person": "thing", "place": "thing"}


def extract_answer_features(context: SearchContext, root: RootCandidate) -> FeatureVector:
    question, child, kind = context.question, root.child, _get_answer_kind(root)
    entities, focus = child.denotation, _get_answer_focus(context, child)
    dense: DenseFeatures = {
        "wrong_kind": _score_kind_mismatch(context, child, kind),
        "focus_not_head": bool(focus & child.covered_tokens) and not focus & child.head_tokens,
        "answer_is_possessed": bool(question.possessed & child.head_tokens & context.linked.type_tokens),
        "no_relation": not child.path and len(child.features) == 1,
    }
    if question.expected_type in ("person", "place") and kind == "thing":
        dense["wrong_class"] = 1 - _score_answer_class(context, child)
    if not child.is_empty:
        dense["answers"] = math.log(len(entities)) / 3
        dense["answers_many"] = len(entities) > _LARGE_RESULT_SIZE
        dense["single_answer"] = len(entities) == 1
        dense["answer_is_topic"] = bool(child.topic and child.path and entities.is_in(child.topic.entities).all())
        if focus and not root.function and not question.verbs & focus:
            head = question.tokens[get_last_index(focus)]
            dense["plural_agrees"] = 1.0 if (head.word != head.lemma) == (len(entities) > 1) else -1.0
    return FeatureVector(dense, ((f"answer {root.function or kind}", _list_focus_contexts(context, focus)),))


def extract_support_features(context: SearchContext, root: RootCandidate) -> FeatureVector:
    """Features for redundant, noisy sources."""
    child = root.child
    dense: DenseFeatures = {"counts_extractions": root.function == "count" and any(r.extracted for r in child.path)}
    if not child.is_empty:
        focus = 0 if child.is_typed else _get_answer_focus(context, child)
        focus_types = (context.get_members(each) for each in context.linked.type_mentions if each.mask & focus)
        dense["focus_type_fraction"] = max(
            (float(child.denotation.is_in(each).mean()) for each in focus_types), default=0.0
        )
        dense["support"] = math.log1p(float(child.denotation.support.max()))
    return FeatureVector(dense)


def extract_schema_answer_features(context: SearchContext, root: RootCandidate) -> FeatureVector:
    question, child, linked = context.question, root.child, context.linked
    focus = _get_answer_focus(context, child)
    dense = _extract_mismatch_features(context, root, focus & ~question.verbs)
    if focus & ~question.verbs and not focus & child.covered_tokens:
        head_nouns = child.head_tokens & question.content & ~question.verbs & ~context.operator_tokens
        dense["answer_focus_mismatch"] = bool(head_nouns & ~linked.mention_tokens)
    if child.is_typed and not focus:
        dense["answer_named_by_verb"] = bool(child.head_tokens & question.verbs & linked.type_tokens)
    crosses = (
        (f"lastly {child.last_label}", _list_focus_contexts(context, focus)),
        (f"{len(child.path)} hops", context.get_ngrams(child.topic_tokens)[1]),
    )
    return FeatureVector(dense, crosses if child.path else ())


def _get_answer_kind(root: RootCandidate) -> str:
    if root.function or root.is_lookup:
        return "number"
    return "time" if root.child.is_temporal else "number" if root.child.denotation.are_values else "thing"


def _get_answer_focus(context: SearchContext, child: Derivation) -> int:
    """Return the focus without the tokens that only name the topic."""
    return context.question.focus & ~(child.topic_tokens & ~child.head_tokens if child.path else 0)


def _list_focus_contexts(context: SearchContext, focus: int) -> tuple[str, ...]:
    return (f"wh {context.question.wh}", *(f"focus {stem}" for stem in context.get_stems(focus)))


def _score_kind_mismatch(context: SearchContext, child: Derivation, kind: str) -> float:
    expected_kind = _EXPECTED_KINDS.get(context.question.expected_type, kind)
    if (kind, expected_kind) == ("thing", "time") and child.path and not child.path[-1].inverse:
        # A weekday is stored as text, under a relation that names a unit of time.
        time_nouns = child.path[-1].stems & words.TIME_NOUNS
        if time_nouns and ("time" in time_nouns or "time" not in context.get_stems(context.question.focus)):
            return 0.0
    is_year_as_number = (kind, expected_kind) == ("time", "number") and child.denotation.kind == Kind.NUMBER
    return 0.0 if kind == expected_kind else 0.3 if is_year_as_number else 1.0


def _extract_mismatch_features(context: SearchContext, root: RootCandidate, focus_nouns: int) -> DenseFeatures:
    question, child, matcher, kind = context.question, root.child, context.matcher, _get_answer_kind(root)
    entities, relation = child.denotation, child.path[-1] if child.path else None
    expects_entities = question.expected_type == "thing" and not root.function
    dense: DenseFeatures = {}
    head = 1 << get_last_index(focus_nouns) if focus_nouns else 0
    mentions = [each for each in context.linked.type_mentions if each.mask & head and each.match_score == 1]
    if any(not mention.is_external for mention in mentions):
        is_member = any(entities.is_in(context.get_members(mention)).any() for mention in mentions)
        dense["answer_type_mismatch"] = not is_member and not entities.are_values
        dense["values_for_entities"] = kind != "thing" and expects_entities
    if expects_entities and not focus_nouns & child.head_tokens:
        dense["unexpected_time"] = kind == "time"
        dense["number_as_subject"] = kind == "number" and not any(token.lemma == "do" for token in question.tokens)
    if question.wh == "why":
        dense["wrong_kind"] = 1 - matcher.score_word("reason", relation) if relation else 1.0
    if question.wh == "how much" and relation and not root.function and _asks_for_price(context):
        dense["not_a_price"] = 1 - max(matcher.score_word(word, relation) for word in ("price", "amount", "expensive"))
    if choices := context.choice_entities:
        dense["is_an_option" if child.has_ranking and entities.is_in(choices).all() else "not_an_option"] = 1.0
    if relation and (question.wh or len(entities) > 1):
        dense["boolean_as_answer"] = are_booleans(context, entities)
    if question.expected_type in ("person", "place") and not entities.are_values:
        dense["code_for_class"] = _are_codes(context, entities)
    # In `Which operators never failed a batch?`, the negation applies to the operators and not to their batches.
    negation = question.negations & child.covered_tokens & ~child.head_tokens
    ends_with_forward_join = relation and not relation.inverse and child.features[-1].dense.get("join")
    if negation and focus_nouns & child.head_tokens and ends_with_forward_join:
        follows_focus = get_first_index(negation) > get_last_index(focus_nouns)
        dense["negation_wrong_scope"] = follows_focus and not get_gap_mask(focus_nouns, negation) & question.content
    return dense


def _asks_for_price(context: SearchContext) -> bool:
    tokens = context.question.tokens
    next_word = next(get_word(tokens, index + 1) for index, token in enumerate(tokens) if token.word == "much")
    return (next_word in words.BE and not context.question.verbs) or tokens[-1].lemma == "cost"


def lacks_expected_class(context: SearchContext, entities: EntitySet) -> bool:
    noun = context.get_type_noun(entities)
    return bool(noun) and (_score_noun_class(context, noun) < _MIN_CLASS_SCORE or _are_codes(context, entities))


def score_relation_class(context: SearchContext, relation: RelationPath, targets: EntitySet) -> float:
    """Score whether the targets of `relation` are people or places, whichever the question expects."""
    expects_person = context.question.expected_type == "person"
    if expects_person and (relation.words.endswith(" by") or _are_personal_names(context, targets)):
        return 1.0
    nouns = [word for word in relation.content if word not in words.NAMING_NOUNS] or relation.content
    return _score_noun_class(context, nouns[-1]) if nouns else _DEFAULT_CLASS_SCORE


def _are_personal_names(context: SearchContext, entities: EntitySet) -> bool:
    """Whether each is two capitalized words, and at least half have a word that is not in the dictionary."""
    if not context.matcher.has_schema or entities.are_values:
        return False
    names = [text.split() for text in context.index.get_texts(entities.terms[:_SAMPLE_SIZE])]
    rare_count = sum(not all(is_word(word.lower()) for word in name) for name in names)
    is_well_formed = all(len(name) == 2 and all(map(_CAPITALIZED_WORD.fullmatch, name)) for name in names)
    return is_well_formed and 2 * rare_count >= len(names)


def _are_codes(context: SearchContext, entities: EntitySet) -> bool:
    return all(any(map(str.isdigit, text)) for text in context.index.get_texts(entities.terms[:_SAMPLE_SIZE]))


def _score_noun_class(context: SearchContext, noun: str) -> float:
    classes = context.matcher.classify_noun(noun)
    return max(classes.get(context.question.expected_type, 0.0), 0.5 * classes.get("organisation", 0.0))


def _score_answer_class(context: SearchContext, child: Derivation) -> float:
    scores = [score_relation_class(context, last, child.denotation) for last in child.path[-1:] if not last.inverse]
    if noun := context.get_type_noun(child.denotation):
        scores.append(_score_noun_class(context, noun))
    return max(scores, default=_DEFAULT_CLASS_SCORE)
