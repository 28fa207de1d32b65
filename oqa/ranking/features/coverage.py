"""Features of the tokens that a complete derivation leaves uncovered."""

from collections import defaultdict
from collections.abc import Iterator

from oqa.index.relations import RelationPath
from oqa.kbs.text import PREPOSITIONS, stem
from oqa.language import words
from oqa.language.tokens import get_first_index, get_last_index, get_word, list_indexes
from oqa.language.units import is_unit
from oqa.linking.relation_matcher import MIN_MATCH_SCORE
from oqa.parser.context import SearchContext
from oqa.parser.derivation import Derivation
from oqa.weights import DenseFeatures, FeatureVector

# At this similarity feature, the question's pattern as a whole accounts for its verb.
_FULL_PATTERN_SIMILARITY = 0.35
_MIN_TYPE_SYNONYM_SCORE, _MAX_SCORE_GAP = 0.7, 0.2


def extract_coverage_features(
    context: SearchContext, child: Derivation, covered_tokens: int
) -> tuple[FeatureVector, int]:
    """Also return the mask of the content words that are neither covered nor redundant."""
    question, linked = context.question, context.linked
    dense: DenseFeatures = defaultdict(float)
    uncovered_tokens = 0
    for index in list_indexes(question.content & ~covered_tokens & ~linked.filler_tokens):
        token, bit = question.tokens[index], 1 << index
        redundancy = _score_redundancy(context, child, covered_tokens, index)
        if (token.stem, child.last_label) in context.lexicon.alignments:
            redundancy, dense["learned_alignment"] = 1.0, 1
        dense["redundant_coverage"] += redundancy * token.weight
        if token.word in words.KIND_WORDS and question.focus & linked.schema_tokens & bit and not redundancy:
            dense["uncovered_kind_word"] = context.matcher.best_scores[index]
        is_required = redundancy < MIN_MATCH_SCORE or (context.operator_tokens | question.negations) & bit
        if token.weight == 1 and is_required and not question.exclusion_tokens & bit:
            uncovered_tokens |= bit
            for name in _classify_uncovered(context, child, index):
                dense[name] += 1
    for comparison in question.comparisons:
        # `under` and `before` are function words, but they change the answer.
        function_words = comparison.mask & ~covered_tokens & ~question.content
        if (
            comparison.bounds
            and function_words
            and not comparison.is_bare_value
            and not comparison.mask & uncovered_tokens
        ):
            uncovered_tokens |= function_words
            dense["uncovered_operator"] += 1
    contexts = list(context.get_stems(uncovered_tokens))
    if context.matcher.has_schema:
        indexes = list_indexes(uncovered_tokens)
        contexts += [f"{get_word(question.tokens, index - 1)} {question.tokens[index].stem}" for index in indexes]
    return FeatureVector(dense, (("ignored", contexts),)), uncovered_tokens


def _score_redundancy(context: SearchContext, child: Derivation, covered_tokens: int, index: int) -> float:
    """Score from 0 to 1 how far an uncovered token only repeats what the derivation expresses."""
    question, token = context.question, context.question.tokens[index]
    # A second occurrence of a covered word asks for a second join.
    covered_indexes = list_indexes(covered_tokens & ~context.linked.type_tokens)
    is_repeated = any(question.tokens[other].word == token.word for other in covered_indexes)
    score = 0.0 if is_repeated else _match_repeatable_terms(context, child, index)
    is_only_verb = question.verbs & question.content & ~covered_tokens == 1 << index and len(child.path) == 1
    if is_only_verb and context.matcher.has_schema and not _is_condition(context, child, index):
        # No word of `order date` matches `placed`, but the pattern `when was _ placed` does.
        score = max(score, min(child.last_join_features.dense.get("similarity", 0.0) / _FULL_PATTERN_SIMILARITY, 0.9))
    # A unit describes a value and does not select one.
    if is_unit(token.word) and (child.denotation.are_values or context.comparisons) and not question.focus >> index & 1:
        score = max(score, MIN_MATCH_SCORE)
    return score


def _match_repeatable_terms(context: SearchContext, child: Derivation, index: int) -> float:
    matcher, token_stem, terms = context.matcher, context.question.tokens[index].stem, child.repeatable_terms
    if (context.linked.value_tokens | context.question.name_like) >> index & 1:
        stems = (term.stems if isinstance(term, RelationPath) else (stem(term),) for term in terms)
        return float(any(token_stem in each for each in stems))
    scores = [0.0]
    for term in terms:
        if isinstance(term, RelationPath):
            scores += [match.score for match in matcher.match_relation(term) if match.token_index == index]
        elif matcher.has_schema:
            scores += [
                score for i, score in matcher.match_word(term) if i == index and score >= _MIN_TYPE_SYNONYM_SCORE
            ]
        else:
            scores.append(float(stem(term) == token_stem))
    return max(scores) if max(scores) >= matcher.best_scores.get(index, 0.0) - _MAX_SCORE_GAP else 0.0


def _classify_uncovered(context: SearchContext, child: Derivation, index: int) -> Iterator[str]:
    """Yield the feature names of one uncovered token."""
    question, bit, topic, has_schema = context.question, 1 << index, child.topic, context.matcher.has_schema
    is_name_like = question.name_like & bit
    if topic and topic.mask and index in (get_first_index(topic.mask) - 1, get_last_index(topic.mask) + 1):
        extends_partial_name = topic.note is not None and not (question.verbs | context.linked.schema_tokens) & bit
        if (is_name_like or extends_partial_name) and not context.operator_tokens & bit:
            yield "name_truncated"
    if has_schema and question.tokens[index].lemma in words.PEOPLE_NOUNS and not question.count_tokens:
        yield "uncovered_people_noun"
    if _is_relational_noun(context, index) and not (context.operator_tokens | question.verbs) & bit:
        yield "uncovered_relational_noun"
    if question.negations & bit:
        yield "uncovered_negation"
    elif (context.operator_tokens | question.sharing_tokens) & bit:
        yield "uncovered_operator"
    elif is_name_like:
        yield "uncovered_name"
    elif _is_condition(context, child, index) or (has_schema and _is_graded_noun(context, index)):
        yield "uncovered_condition"
    elif question.verbs & bit:
        yield "uncovered_schema_verb" if context.linked.schema_tokens & bit else "uncovered_verb"
    else:
        yield from _classify_noun(context, child, index)


def _classify_noun(context: SearchContext, child: Derivation, index: int) -> Iterator[str]:
    question, linked, bit = context.question, context.linked, 1 << index
    nouns = child.covered_tokens & question.content & ~question.verbs & ~context.operator_tokens & ~child.topic_tokens
    if context.matcher.has_schema:
        if linked.type_tokens & bit:
            yield "uncovered_type"
        elif linked.schema_tokens & bit:
            yield "uncovered_schema_modifier" if nouns & bit << 1 else "uncovered_schema_word"
        elif _names_untyped_entities(context, child, index):
            yield "uncovered_untyped_noun"
            return
        elif linked.salient_tokens & bit:
            yield "uncovered_mention"
    if nouns & bit << 1:
        yield "uncovered_modifier"
    elif nouns & bit >> 1:
        yield "uncovered_head"
    else:
        yield "uncovered_focus" if question.focus & bit else "uncovered_noun"


def _is_condition(context: SearchContext, child: Derivation, index: int) -> bool:
    """True for `are neutered` and `neutered dogs`; false for `were placed in March`, which introduces a date."""
    tokens = context.question.tokens
    word = tokens[index].word
    if not (word.endswith("ed") or (word.startswith("un") and word[2:] in words.get_lemmas("adj"))):
        return False
    previous_word, later_covered = get_word(tokens, index - 1), child.covered_tokens >> index + 1
    if previous_word in words.BE:
        return (
            not later_covered
            and context.question.expected_type not in ("time", "place")
            and get_word(tokens, index + 1) not in PREPOSITIONS
        )
    return bool(later_covered & 1) and previous_word in ("", "which", "many", "the", "all", "any")


def _is_graded_noun(context: SearchContext, index: int) -> bool:
    """In `has the biggest garden`, the superlative grades `garden` and not the subject."""
    question = context.question
    is_modifier = (context.linked.schema_tokens & ~question.verbs) >> index + 1 & 1
    return not is_modifier and any(
        get_last_index(superlative.mask) == index - 1
        and get_word(question.tokens, get_first_index(superlative.mask) - 2) in words.HAVE | {"with"}
        for superlative in question.superlatives
    )


def _is_relational_noun(context: SearchContext, index: int) -> bool:
    """`the price of` and `Ann's price` can only name a relation."""
    tokens = context.question.tokens
    return get_word(tokens, index + 1) == "of" or get_word(tokens, index - 1) == words.POSSESSIVE


def _names_untyped_entities(context: SearchContext, child: Derivation, index: int) -> bool:
    """Whether a noun such as `books` may describe entities that the store gives no type."""
    question = context.question
    is_anchored = any(vector.dense.get("alignment", 0.0) >= MIN_MATCH_SCORE for vector in child.features)
    if _is_relational_noun(context, index) or not is_anchored:
        return False
    return not context.schema.types or bool(
        question.focus >> index & 1
        and child.topic
        and not child.denotation.are_values
        and not context.get_type_name(child.denotation)
        and get_word(question.tokens, index - 1) in ("what", "which")
        and question.verbs & child.head_tokens
    )
