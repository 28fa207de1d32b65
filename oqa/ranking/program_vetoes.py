"""Tests for a program that answers another question than the one asked, however likely the network finds it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from oqa.kbs.text import lemma
from oqa.kbs.units import find_unit
from oqa.language import words as english
from oqa.parser.neural.grammar import ROW_ORDER_TESTS, Action, CellValue, ColumnRef, Span, TableRef
from oqa.parser.neural.linking import MatchType, split_name
from oqa.parser.neural.mentions import Mentions
from oqa.parser.neural.periods import find_period_words
from oqa.ranking.polarity import match_comparisons, match_order_words
from oqa.similarity.scorer import Similarity

OPERATOR_WORDS = english.LIGHT_WORDS | english.NEGATIONS | english.SUM_WORDS | english.AVERAGE_WORDS
_REASON_WORDS = frozenset({"reason", "cause", "why", "note", "notes", "comment", "comments"})
_ROW_NOUNS = english.GENERAL_NOUNS | english.PEOPLE_NOUNS | {"time", "line", "observation", "instance"}
NEGATING_ACTIONS = frozenset({"not", "!=", "except", "missing", "false", "0"})
_EXCLUSION = re.compile(r"(?i)\b(?:other than|apart from|aside from|except|excluding)\b")
_CHANGE_WORDS = frozenset({"grow", "growth", "increase", "decrease", "change", "difference", "rise", "decline"})
_PARTITIVE_LIMIT = re.compile(r"(?i)\b(?:which|many|any) of the (?:(?:top|bottom) \w+|\w+ \w+est)\b")
_MIN_NOUN_RELATEDNESS = 0.4
_SYMBOL_ACTIONS = {
    "!=": {"!=", "not", "except"},
    **{symbol: {symbol, mirror} for pair in (("<", ">"), ("<=", ">=")) for symbol, mirror in (pair, pair[::-1])},
}


@dataclass(frozen=True)
class ProgramAlignment:
    """A program, with the words of the question that it does not account for."""

    actions: Sequence[Action]
    mentions: Mentions
    similarity: Similarity

    @cached_property
    def uncovered(self) -> list[int]:
        return self.mentions.find_uncovered_words(self.actions)

    @cached_property
    def uncovered_nouns(self) -> list[int]:
        words = ((index, self.mentions.words[index].plain) for index in self.uncovered)
        return [
            index
            for index, word in words
            if word not in OPERATOR_WORDS and word.isalpha() and lemma(word) in english.get_lemmas("noun")
        ]

    @cached_property
    def references(self) -> list[TableRef | ColumnRef]:
        return list(dict.fromkeys(action for action in self.actions if isinstance(action, TableRef | ColumnRef)))

    @cached_property
    def counted_noun_relatedness(self) -> float:
        """The cosine of the plural after `how many` to the table's names, if the program counts rows for it. Else 1."""
        words = self.mentions.words
        nouns = [
            words[index].plain
            for index in self.uncovered_nouns
            if self.get_previous_word(index) == "many"
            and lemma(words[index].plain) not in {words[index].plain, *_ROW_NOUNS}
        ]
        if not nouns or "count" not in self.actions:
            return 1.0
        table = self.mentions.schema.tables[self.references[0].table]
        names = self.list_name_words([self.references[0], *(column.reference for column in table.columns[:3])])
        noun, *others = self.similarity.patterns([lemma(nouns[0]), *names]).plain
        return max((float(noun @ other) for other in others), default=0.0)

    def get_previous_word(self, index: int) -> str:
        return self.mentions.words[index - 1].plain if index else ""

    def list_names(self, references: Sequence[TableRef | ColumnRef]) -> list[str]:
        names = []
        for each in references:
            table = self.mentions.schema.tables[each.table].stored
            names += [table.columns[each.column].header] if isinstance(each, ColumnRef) else [table.name, *table.types]
        return names

    def list_name_words(self, references: Sequence[TableRef | ColumnRef]) -> list[str]:
        words = (word for name in self.list_names(references) for word in split_name(name))
        return list(dict.fromkeys(filter(str.isalpha, words)))


def drops_number(alignment: ProgramAlignment) -> bool:
    """`404s` and `5G` are accounted for by any operand that has their digits."""
    texts = [action.text for action in alignment.actions if isinstance(action, Span | CellValue)]
    stated = set(re.findall(r"\d+", " ".join([*texts, *alignment.list_names(alignment.references)])))
    words = (alignment.mentions.words[index].text for index in alignment.uncovered)
    return any(word[0].isdigit() and not stated.issuperset(re.findall(r"\d+", word)) for word in words)


def drops_period(alignment: ProgramAlignment) -> bool:
    """Among the rows of a table, `the last year` may also be a position or a maximum."""
    is_positional = not {"today", "position", "max", *ROW_ORDER_TESTS}.isdisjoint(alignment.actions)
    periods = find_period_words(alignment.mentions.words)
    return any(indexes[-1] in alignment.uncovered and not (is_positional and indexes[1:]) for indexes in periods)


def drops_value(alignment: ProgramAlignment) -> bool:
    """A cell value that the question spells out, in a column of the program's tables that the program ignores."""
    mentions, tables = alignment.mentions, {reference.table for reference in alignment.references}
    named = {index for found in mentions.name_matches.values() for index in found}
    matches = [match for match in mentions.value_matches if match.type == MatchType.EXACT]
    named.update(index for match in matches if match.column in alignment.references for index in match.word_indexes)
    ignored = set(alignment.uncovered) - named
    return any(
        match.column.table in tables
        and ignored.issuperset(match.word_indexes)
        and any(mentions.words[index].plain not in OPERATOR_WORDS for index in match.word_indexes)
        and len(match.text) > 2
        for match in matches
    )


def drops_grouping(alignment: ProgramAlignment) -> bool:
    """`per region` names a column that the program does not use."""
    return any(
        alignment.get_previous_word(index) in ("per", "each", "by") and found.get(index) == MatchType.EXACT
        for index in alignment.uncovered
        for reference, found in alignment.mentions.name_matches.items()
        if isinstance(reference, ColumnRef)
    )


def drops_self_join(alignment: ProgramAlignment) -> bool:
    """A key to its own table is never implied, so `the manager of X's manager` uses it twice."""
    mentions = alignment.mentions
    for table_id in {reference.table for reference in alignment.references}:
        keys = mentions.schema.tables[table_id].stored.foreign_keys
        for column in (ColumnRef(table_id, key.columns[0]) for key in keys if key.target_table == table_id):
            indexes = mentions.name_matches.get(column, {})
            steps = [
                index
                for index in indexes
                if alignment.get_previous_word(index) == "s"
                or [word.plain for word in mentions.words[index + 1 : index + 2]] == ["of"]
            ]
            if len(steps) > alignment.actions.count(column):
                return True
    return False


def changes_operator(alignment: ProgramAlignment) -> bool:
    symbols = (_SYMBOL_ACTIONS.get(word.text) for word in alignment.mentions.words)
    return any(actions and actions.isdisjoint(alignment.actions) for actions in symbols)


def reverses_direction(alignment: ProgramAlignment) -> bool:
    """Under a negation, `not above 5` may rightly become `<= 5`."""
    actions, mentions = alignment.actions, alignment.mentions
    is_negated = "not" in actions or any(word.plain in english.NEGATIONS for word in mentions.words)
    pairs = [] if is_negated else match_comparisons(actions, mentions)
    return not all(match_order_words(actions, mentions)) or any(
        {actual[0], expected[0]} == {"<", ">"} for actual, expected in pairs
    )


def drops_exclusion(alignment: ProgramAlignment) -> bool:
    return (
        bool(_EXCLUSION.search(alignment.mentions.question))
        and NEGATING_ACTIONS.isdisjoint(alignment.actions)
        and not {"same", "<", ">"} & set(alignment.actions)
    )


def drops_difference(alignment: ProgramAlignment) -> bool:
    """`How much did sales grow` is not answered by their total."""
    words, actions = alignment.mentions.words, set(alignment.actions)
    asks_for_change = any(lemma(words[index].plain) in _CHANGE_WORDS for index in alignment.uncovered)
    return asks_for_change and "sum" in actions and actions.isdisjoint({"-", "/", "growth", "<", ">", "asc", "desc"})


def filters_before_limit(alignment: ProgramAlignment) -> bool:
    """In `which of the top 3 are red`, the filter applies to those three."""
    is_flat = {"top", "where"} <= set(alignment.actions) and "in" not in alignment.actions
    return is_flat and bool(_PARTITIVE_LIMIT.search(alignment.mentions.question))


def counts_unrelated_noun(alignment: ProgramAlignment) -> bool:
    """Only for a program that uses no column, since a filter's value often accounts for the noun."""
    return len(alignment.references) == 1 and alignment.counted_noun_relatedness < _MIN_NOUN_RELATEDNESS


def ignores_unit(alignment: ProgramAlignment) -> bool:
    """`in km` asks for a conversion that the program does not make."""
    words, schema = alignment.mentions.words, alignment.mentions.schema
    asked = [find_unit(words[each].text) for each in alignment.uncovered if alignment.get_previous_word(each) == "in"]
    columns = [schema.get_column(each).stored for each in alignment.references if isinstance(each, ColumnRef)]
    stored = [find_unit(column.unit) for column in columns if column.unit]
    return any(one and other and one.dimension == other.dimension and one != other for one in asked for other in stored)


def ignores_focus(alignment: ProgramAlignment) -> bool:
    """A town is no answer to `the population of the town of X`."""
    actions, words = alignment.actions, alignment.mentions.words
    shown = actions[2] if len(actions) > 2 and actions[1] == "show" else None
    matches = alignment.mentions.name_matches.get(shown, {}) if isinstance(shown, ColumnRef) else {}
    start = min((index for index, type_ in matches.items() if type_ == MatchType.EXACT), default=0)
    before = [index for index in range(start) if words[index].plain != "the"]
    is_between_ofs = [word.plain for word in words[start + 1 : start + 2]] == ["of"] and len(before) > 1
    return is_between_ofs and words[before[-1]].plain == "of" and before[-2] in alignment.uncovered_nouns


def ignores_why(alignment: ProgramAlignment) -> bool:
    has_reason = not _REASON_WORDS.isdisjoint(alignment.list_name_words(alignment.references))
    return alignment.mentions.words[0].plain == "why" and not has_reason


type Veto = Callable[[ProgramAlignment], bool]

# The grounded search makes these mistakes too, so its agreement does not lift them.
STRICT_VETOES: tuple[Veto, ...] = (changes_operator, reverses_direction, drops_difference, filters_before_limit)
VETOES: tuple[Veto, ...] = (
    *STRICT_VETOES,
    drops_number,
    drops_period,
    drops_value,
    drops_grouping,
    drops_self_join,
    drops_exclusion,
    counts_unrelated_noun,
    ignores_unit,
    ignores_focus,
    ignores_why,
)
