"""Detects derivations that answer a different question, whatever their score."""

from oqa.language.tokens import get_last_index, get_word, list_indexes
from oqa.language.words import DETERMINERS, PEOPLE_NOUNS
from oqa.linking.linked_question import merge_masks
from oqa.linking.relation_matcher import MIN_MATCH_SCORE
from oqa.parser.context import SearchContext
from oqa.parser.derivation import RootDerivation

_GROUPING_WORDS = ("per", "each", "by")
_FILTER_FEATURES = ("mention", "rank", "compare", "not", "nonzero_filter", "gender")


def drops_negation_or_bound(context: SearchContext, root: RootDerivation) -> bool:
    question = context.question
    bounds = merge_masks(each for each in question.comparisons if each.bounds and not each.is_bare_value)
    return bool(root.uncovered_tokens & (question.negations & ~question.name_like | bounds))


def drops_condition(context: SearchContext, root: RootDerivation) -> bool:
    """Whether it leaves out a value, a superlative, a part of a name, a restrictive word or the focus."""
    question, dense, uncovered_tokens = context.question, root.root_features.dense, root.uncovered_tokens
    operator_tokens = merge_masks(comparison for comparison in question.comparisons if comparison.bounds)
    operator_tokens |= merge_masks(superlative.degree for superlative in question.superlatives)
    return bool(
        uncovered_tokens & operator_tokens
        or (dense.get("name_truncated") and dense.get("uncovered_name"))
        or (selects_all_rows(root) and any(_is_restrictive(context, index) for index in list_indexes(uncovered_tokens)))
        or _omits_final_join(context, root)
        or dense.get("uncovered_condition")
        or dense.get("uncovered_mention")
        or (dense.get("uncovered_focus") and not root.has_feature("alignment"))
    )


def selects_all_rows(root: RootDerivation) -> bool:
    return not (root.child.topic or any(map(root.has_feature, _FILTER_FEATURES)))


def _is_restrictive(context: SearchContext, index: int) -> bool:
    """True for `poisonous` and `from japan`; false for `we offer` and `in the cellar`, which may describe all rows."""
    tokens = context.question.tokens
    if context.question.verbs >> index & 1:
        return tokens[index].word.endswith("ed") or any(token.word == "did" for token in tokens)
    is_definite = get_word(tokens, index - 1) in DETERMINERS
    return not (is_definite or tokens[index].lemma in PEOPLE_NOUNS or context.linked.schema_tokens >> index & 1)


def _omits_final_join(context: SearchContext, root: RootDerivation) -> bool:
    """A town does not answer `the population of the town of X`."""
    tokens, focus = context.question.tokens, context.question.focus
    has_relational_focus = root.uncovered_tokens & focus and get_word(tokens, get_last_index(focus) + 1) == "of"
    return bool(
        has_relational_focus and root.root_features.dense.get("answer_focus_mismatch") and not root.child.is_typed
    )


def reverses_verb(context: SearchContext, root: RootDerivation) -> bool:
    """`What eats pandas?` is not answered by what pandas eat."""
    path, question = root.child.path, context.question
    if len(path) != 1 or not path[0].extracted:
        return False
    steps = (vector.dense for vector in root.features)
    if not any(step.get("same_stem") and step.get("against_direction", 0.0) >= MIN_MATCH_SCORE for step in steps):
        return False
    verbs = {question.tokens[index].lemma for index in list_indexes(question.verbs)}
    return path[0].key in verbs and not context.matcher.mined_rules.is_symmetric(path[0])


def omits_grouping(context: SearchContext, root: RootDerivation) -> bool:
    """`the average salary per team` asks for one row per group, and not for the overall average."""
    tokens, child = context.question.tokens, root.child
    word = next((token.word for token in reversed(tokens) if token.weight < 1), tokens[0].word)
    group_noun = 1 << len(tokens) - 1 & context.linked.schema_tokens
    if not group_noun or word not in _GROUPING_WORDS or not selects_all_rows(root):
        return False
    is_in_header = any(f" {word} " in relation.words for relation in child.path)
    names_row_type = group_noun & context.linked.type_tokens & child.covered_tokens
    return not (is_in_header or (root.function == "avg" and names_row_type and len(child.path) == 1))


def asserts_absence(context: SearchContext, root: RootDerivation) -> bool:
    """An empty result from an encyclopedic graph, such as Wikidata, does not show that there is no answer."""
    child = root.child
    return child.is_empty and not child.is_boolean and not all(map(context.catalog.is_complete, child.path))
