"""The features by which the neural parser's candidates are ranked and calibrated."""

import math
from collections.abc import Sequence
from itertools import pairwise

from oqa.language import words as english
from oqa.logistic import compute_log_odds
from oqa.parser.neural.candidates import Candidate, Parse
from oqa.parser.neural.grammar import COMPARISONS, ROW_ORDER_TESTS, Action, CellValue, ColumnRef, Span, TableRef
from oqa.parser.neural.linking import MatchType
from oqa.parser.neural.mentions import Mentions
from oqa.ranking.polarity import match_comparisons, match_order_words, match_superlatives
from oqa.ranking.program_vetoes import NEGATING_ACTIONS, OPERATOR_WORDS, VETOES, ProgramAlignment
from oqa.weights import CROSS_SEPARATOR

type Features = dict[str, float]

# The grounded search has no counterpart to these, nor to a result of several columns.
_ACTIONS_BEYOND_SEARCH = frozenset(
    {"median", "share", "growth", "-", "/", "*", "!=", "contains", "position", *ROW_ORDER_TESTS}
)


def scale_word_count(parse: Parse) -> float:
    return min(len(parse.mentions.words), 40) / 20


def extract_features(candidate: Candidate, parse: Parse, alignment: ProgramAlignment) -> Features:
    actions = candidate.hypothesis.actions
    rival = max((other.probability for other in parse.candidates if other is not candidate), default=0.0)
    features = {
        "bias": 1.0,
        "log_probability": math.log(max(candidate.probability, 1e-4)) / 4,
        "log_odds": compute_log_odds(candidate.probability) / 4,
        "probability": candidate.probability,
        "rival_probability": rival,
        "unknown_probability": parse.unknown_probability,
        "unknown_log_odds": compute_log_odds(parse.unknown_probability) / 4,
        "weakest_action": max(candidate.hypothesis.min_log_probability, -4) / 2,
        "action_count": len(actions) / 20,
        "word_count": scale_word_count(parse),
        "has_subquery": any(action in ("sub", "in", "union", "intersect", "except", "value_of") for action in actions),
        "has_row_order": any(action in ("position", *ROW_ORDER_TESTS) for action in actions),
        "has_text_search": "contains" in actions,
        "has_arithmetic": any(action in ("-", "+", "/") for action in actions),
        "has_count": "count" in actions,
        "has_filter": any(action in COMPARISONS for action in actions),
        "is_beyond_search": sum(column.requested for column in candidate.columns) > 1
        or not _ACTIONS_BEYOND_SEARCH.isdisjoint(actions),
        "is_yes_no": not candidate.form.head,
    }
    features |= _describe_result(candidate) | _describe_operands(actions, parse.mentions)
    features |= _describe_relevance(actions, parse) | _describe_polarity(actions, parse.mentions)
    features |= _describe_coverage(alignment)
    return {name: float(value) for name, value in features.items()}


def extract_crosses(alignment: ProgramAlignment) -> Features:
    """Each cue with each keyword, and each word that the program leaves uncovered with each column."""
    mentions = alignment.mentions
    keywords = {action for action in alignment.actions if isinstance(action, str)} - {"show", "end"}
    names = {f"{cue}{CROSS_SEPARATOR}{keyword}" for cue in mentions.list_cues() for keyword in keywords}
    columns = [each for each in alignment.references if isinstance(each, ColumnRef)]
    for header in (" ".join(alignment.list_name_words([column])) for column in columns):
        names.update(f"{mentions.words[index].stem}{CROSS_SEPARATOR}column {header}" for index in alignment.uncovered)
    return dict.fromkeys(sorted(names), 1.0)


def _describe_relevance(actions: Sequence[Action], parse: Parse) -> Features:
    """The encoder's own estimate of which items the right program uses shows a dropped or a stray operand."""
    used = [parse.relevance[action] for action in actions if action in parse.relevance]
    unused = {item: probability for item, probability in parse.relevance.items() if item not in actions}
    by_type = {
        f"unused_{name}_relevance": max((each for item, each in unused.items() if isinstance(item, type_)), default=0)
        for name, type_ in (("table", TableRef), ("column", ColumnRef), ("value", CellValue))
    }
    return by_type | {"weakest_relevance": min(used, default=0), "unused_relevance": min(sum(unused.values()), 4) / 2}


def _describe_polarity(actions: Sequence[Action], mentions: Mentions) -> Features:
    sorts, comparisons = list(match_superlatives(actions, mentions)), list(match_comparisons(actions, mentions))
    return {
        "sort_agrees": any(sorts) or any(match_order_words(actions, mentions)),
        "sort_conflicts": not all(sorts),
        "comparison_agrees": any(actual == expected for actual, expected in comparisons),
        "comparison_conflicts": any(actual != expected for actual, expected in comparisons),
    }


def _describe_result(candidate: Candidate) -> Features:
    rows, limit = candidate.rows, candidate.form.limit
    return {
        "is_empty": not rows,
        "is_zero": len(rows) == 1 and rows[0][0] == 0 and rows[0][0] is not False,
        "has_null": any(row[0] is None for row in rows[:100]),
        "is_single_cell": len(candidate.key) == 1 and sum(column.requested for column in candidate.columns) == 1,
        "is_short_list": len(candidate.key) > 1 and sum(column.requested for column in candidate.columns) == 1,
        "has_ties": bool(limit and len(rows) > limit.count),
    }


def _describe_operands(actions: Sequence[Action], mentions: Mentions) -> Features:
    references = {action for action in actions if isinstance(action, ColumnRef)}
    columns = [mentions.schema.get_column(reference) for reference in references]
    matches = [mentions.find_value_match(action) for action in actions if isinstance(action, CellValue)]
    pairs = [(keyword, operand) for keyword, operand in pairwise(actions) if isinstance(operand, ColumnRef)]
    shown, filtered = ([operand for keyword, operand in pairs if keyword == each] for each in ("show", "="))
    root = actions[0]
    assert isinstance(root, TableRef)
    by_value = {match.column for match in mentions.value_matches}
    return {
        "table_count": len({action.table for action in actions if isinstance(action, TableRef | ColumnRef)}) / 2,
        "unmentioned_columns": sum(not mentions.name_matches.get(each) and each not in by_value for each in references)
        / 2,
        "has_numeric_text": any(column.is_numeric_text for column in columns),
        "untidy_column_share": min(1, 3 * mentions.schema.tables[root.table].untidy_column_share),
        "has_untidy_operand": any(column.is_untidy for column in columns),
        "is_only_table": len(mentions.schema.tables) == 1,
        "has_partial_value": any(match and match.type != MatchType.EXACT for match in matches),
        "has_unmentioned_value": None in matches,
        "has_unused_root": "count" not in actions
        and all(each.table != root.table for each in references)
        and actions.count(root) == 1,
        "has_repeated_output": len(set(shown)) < len(shown),
        "shows_filter_column": not set(shown).isdisjoint(filtered),
        "shows_unmentioned_column": any(not mentions.name_matches.get(each) for each in shown),
        "has_copied_text": any(isinstance(action, Span) and action.text[0].isalpha() for action in actions),
    }


def _describe_coverage(alignment: ProgramAlignment) -> Features:
    mentions, uncovered = alignment.mentions, alignment.uncovered
    words, covered = mentions.words, mentions.find_covered_words(alignment.actions)
    exact_names = {
        index for found in mentions.name_matches.values() for index, type_ in found.items() if type_ == MatchType.EXACT
    }
    exact_values = {
        index for match in mentions.value_matches if match.type == MatchType.EXACT for index in match.word_indexes
    }
    nouns = [words[index].plain for index in alignment.uncovered_nouns]
    names = alignment.list_name_words(alignment.references)
    affinities = alignment.similarity.affinity(nouns, names, rough=True).max(axis=1) if nouns and names else [1.0]
    has_negation = any(
        (word.plain in english.NEGATIONS or (word.plain == "t" and not word.is_content)) and index not in covered
        for index, word in enumerate(words)
    )
    unexplained = [words[index].plain for index in uncovered if words[index].plain not in OPERATOR_WORDS]
    is_unfiltered = {"where", "having", "whether", "only", "share", "top", "nth", "except"}.isdisjoint(
        alignment.actions
    )
    is_negating = not NEGATING_ACTIONS.isdisjoint(alignment.actions)
    return {
        "uncovered_share": len(uncovered) / max(1, sum(word.is_content for word in words)),
        "uncovered_noun_count": min(len(nouns), 4) / 2,
        "weakest_noun_affinity": min(affinities),
        "counted_noun_relatedness": alignment.counted_noun_relatedness,
        "unexplained_count": min(len(unexplained), 6) / 3,
        "explains_everything": not unexplained,
        "is_unfiltered": is_unfiltered,
        "is_unfiltered_with_unexplained_word": is_unfiltered and bool(unexplained),
        "is_unfiltered_with_participle": is_unfiltered and any(word.endswith("ed") for word in unexplained),
        "covers_nothing": not covered,
        "has_uncovered_name": any(mentions.is_name_like(index) for index in uncovered),
        "has_uncovered_value": not exact_values.isdisjoint(uncovered),
        "has_uncovered_header": not exact_names.isdisjoint(uncovered),
        "has_uncovered_negation": has_negation and not is_negating,
    } | {veto.__name__: veto(alignment) for veto in VETOES}
