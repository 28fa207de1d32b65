"""Checks word order against the direction of a relation: `Ann's manager` versus `who does Ann manage`."""

from dataclasses import replace

from oqa.index.relations import RelationPath
from oqa.kbs.text import PREPOSITIONS
from oqa.language import words
from oqa.language.question import Question
from oqa.language.tokens import get_first_index, get_last_index, get_word
from oqa.linking.alignment import Alignment
from oqa.linking.relation_matcher import RelationMatcher

_POSSESSION_WORDS = words.HAVE | {"whose", "with", "as"}
_AGENT_SUFFIXES = ("er", "or", "ers", "ors", "ist", "ists")


def score_direction(matcher: RelationMatcher, alignment: Alignment, topic_tokens: int, relation: RelationPath) -> float:
    """Return 1 if word order makes the topic the source of `relation`, -1 if its target, and otherwise 0."""
    if not alignment.mask or not topic_tokens:
        return 0.0
    # A rewrite gives the relation in the question's words, with its direction.
    if rewrite := matcher.applied_rewrites.get((relation, alignment.seed_index)):
        is_inverse = relation.inverse != rewrite.inverted
        relation = replace(relation, words=rewrite.phrase, key=rewrite.phrase, inverse=is_inverse)
    score = _score_verb if matcher.question.verbs >> alignment.seed_index & 1 else _score_noun
    return score(matcher.question, alignment, topic_tokens, relation) * (-1.0 if relation.inverse else 1.0)


def is_subject_noun(noun: str, relation: RelationPath) -> bool:
    """Whether `noun` denotes the subjects of a forward relation, as `maintainers` does for `maintains`."""
    return _is_agent_noun(noun) and _is_active_verb(relation) and not relation.inverse


def _is_agent_noun(word: str) -> bool:
    return word.endswith(_AGENT_SUFFIXES) and word not in words.FUNCTION_WORDS


def _is_object_agent(relation: RelationPath) -> bool:
    """True for `written by` and `author`; false for `writes` and `author of`."""
    last_word = relation.words.rpartition(" ")[2]
    return last_word == "by" or _is_agent_noun(last_word)


def _is_active_verb(relation: RelationPath) -> bool:
    first_word, lemma = relation.words.partition(" ")[0], relation.key.partition(" ")[0]
    is_inflected = first_word.endswith(("s", "ed")) or lemma != first_word
    return is_inflected and lemma in words.get_lemmas("verb") and relation.words.endswith(first_word)


def _score_verb(question: Question, alignment: Alignment, topic_tokens: int, relation: RelationPath) -> int:
    tokens, index = question.tokens, alignment.seed_index
    order_score = 1 if get_first_index(topic_tokens) < index else -1
    next_word = get_word(tokens, index + 1)
    is_passive = next_word == "by" or get_word(tokens, get_last_index(alignment.mask) + 1) == "by"
    has_same_root = any(word[:3] == tokens[index].lemma[:3] for word in relation.content)
    # `reports to` does not identify the agent of `manager`: its subject is the row.
    if next_word in PREPOSITIONS and not is_passive and not has_same_root:
        return order_score
    is_object_agent = _is_object_agent(relation)
    has_voice = is_object_agent or _is_active_verb(relation)
    return order_score if is_passive == is_object_agent or not has_voice else -order_score


def _score_noun(question: Question, alignment: Alignment, topic_tokens: int, relation: RelationPath) -> int:
    tokens, topic_start = question.tokens, get_first_index(topic_tokens)
    start = end = alignment.seed_index
    while start and alignment.mask >> start - 1 & 1:
        start -= 1
    while alignment.mask >> end + 1 & 1:
        end += 1
    previous_word = next((token.word for token in reversed(tokens[:start]) if token.word not in words.DETERMINERS), "")
    next_word = get_word(tokens, end + 1)
    # 1 if the topic possesses the noun, and -1 if the topic is the noun's value.
    if start < topic_start:
        if previous_word in ("what", "which") or question.focus & alignment.mask:
            possession = 1
        elif previous_word in _POSSESSION_WORDS or next_word in words.BE or end + 1 == topic_start:
            possession = -1
        else:
            possession = int(next_word in PREPOSITIONS)
    elif previous_word in ("what", "which", words.POSSESSIVE):
        possession = 1
    else:
        possession = -1 if previous_word == "as" or next_word == "of" else 0
    names_subject = relation.words.endswith(" of") or (_is_agent_noun(tokens[end].word) and _is_active_verb(relation))
    return -possession if names_subject else possession
