"""Enumerates the filters that the words of a question license."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, permutations

from oqa.kbs.text import lemma
from oqa.parser.neural.grammar import CellValue, Span
from oqa.parser.neural.linking import MatchType
from training.parser.search.cues import Fragment, Question, join_fragments
from training.parser.search.literals import OPERATORS, Literal, find_literals, select_rows
from training.parser.search.tables import DATE_KINDS, Column, View, build_mask, list_rows

_MAX_ANCHOR_COUNT = 10
_MAX_PAIRED_CONDITION_COUNT = 24
_MAX_TRIPLED_CONDITION_COUNT = 7
_MAX_PHRASE_WORD_COUNT = 4
_OPPOSITES = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


@dataclass(frozen=True)
class Condition:
    fragment: Fragment
    rows: int
    column: Column
    # The words that give its operands. Two conditions of a program share none.
    word_indexes: frozenset[int]
    # `equality`, `contains`, `choice`, `relative` or `other`.
    kind: str = "other"
    is_exact: bool = False


@dataclass(frozen=True)
class Filter:
    conditions: tuple[Condition, ...]
    rows: int

    def build_fragment(self) -> Fragment:
        ordered = sorted(self.conditions, key=lambda condition: min(condition.word_indexes))
        return join_fragments(*(part for condition in ordered for part in ("where", condition.fragment)))

    def has_kind(self, kind: str, column: Column | None = None) -> bool:
        return any(each.kind == kind and column in (None, each.column) for each in self.conditions)

    @property
    def word_indexes(self) -> frozenset[int]:
        return frozenset().union(*(condition.word_indexes for condition in self.conditions))


def _sort_by_score(conditions: list[Condition]) -> list[Condition]:
    return sorted(conditions, key=lambda condition: -condition.fragment.score)


class ConditionEnumerator:
    def __init__(self, question: Question, view: View) -> None:
        self._question, self._view = question, view
        self.literals = find_literals(question)
        self._mentioned = [column for column in view.columns if question.match_header(column.header)]
        self.header_indexes = {index for column in self._mentioned for index in question.match_header(column.header)}
        values = list(self._match_values())
        comparisons = [each for literal in self.literals for each in self._compare_literal(literal)]
        basic: dict[object, Condition] = {}
        for each in (*values, *comparisons, *self._search_phrases(), *self._match_categories()):
            # A cell value takes precedence over a span that selects the same rows.
            key = (each.column, each.rows, each.kind == "other")
            if each.rows and (key not in basic or each.fragment.score > basic[key].fragment.score + 0.6):
                basic[key] = each
        self.basic = _sort_by_score(list(basic.values()))
        named = [each for each in self.basic if each.kind in ("equality", "contains") and each.rows != view.all_rows]
        named = [each for each in named if each.is_exact or not self.header_indexes >= each.word_indexes]
        self.anchors = [each for each in named if each.fragment.score > -0.1][:_MAX_ANCHOR_COUNT]

    def list_filters(self) -> list[Filter]:
        derived = (*self._list_ranges(), *self._list_negations(), *self._list_choices(), *self._list_implied())
        conditions = [each for each in (*self.basic, *derived, *self._list_relative()) if each.rows]
        all_rows = self._view.all_rows
        conditions = _sort_by_score([each for each in conditions if each.rows != all_rows or each.is_exact])
        filters = [Filter((), all_rows), *(Filter((each,), each.rows) for each in conditions)]
        for size, limit in ((2, _MAX_PAIRED_CONDITION_COUNT), (3, _MAX_TRIPLED_CONDITION_COUNT)):
            filters += filter(None, map(self._conjoin, combinations(conditions[:limit], size)))
        return filters

    def _conjoin(self, conditions: tuple[Condition, ...]) -> Filter | None:
        if any(one.word_indexes & other.word_indexes for one, other in combinations(conditions, 2)):
            return None
        if sum(condition.kind == "relative" for condition in conditions) > 1:
            return None
        rows = self._view.all_rows
        for condition in conditions:
            rows &= condition.rows
        for condition in conditions if rows else ():
            other_rows = self._view.all_rows
            for other in conditions:
                other_rows &= -1 if other is condition else other.rows
            if other_rows == rows and not condition.is_exact:
                return None
        return Filter(conditions, rows) if rows or self._is_empty_by_data(conditions) else None

    def _is_empty_by_data(self, conditions: tuple[Condition, ...]) -> bool:
        """Exact conditions on two columns, whose count may rightly be 0."""
        return len({each.column for each in conditions if each.is_exact}) == len(conditions) == 2

    def _match_values(self) -> Iterator[Condition]:
        question, columns = self._question, {column.actions[0]: column for column in self._view.columns}
        for match in question.matches:
            if column := columns.get(match.column):
                is_exact = match.type == MatchType.EXACT
                credit = 1.5 if is_exact else (0.9 if match.type == MatchType.PARTIAL else 0.6) + 0.5 * match.coverage
                if not is_exact and self.header_indexes.issuperset(match.word_indexes):
                    credit = 0.4
                elif match.type == MatchType.SIMILAR and match.coverage < 0.25:
                    credit = 0.3
                elif question.match_header(column.header).keys() >= set(match.word_indexes):
                    # The words name the column as much as the value.
                    credit, is_exact = 1, False
                value = Fragment((CellValue(match.text),), dict.fromkeys(match.word_indexes, credit))
                fragment = join_fragments("=", self._question.refer_to(column), value, cost=0.6 if is_exact else 0.9)
                rows = column.rows_by_value.get(match.text.lower(), 0)
                yield Condition(fragment, rows, column, frozenset(match.word_indexes), "equality", is_exact)

    def _match_categories(self) -> Iterator[Condition]:
        """`W` or `Win` for "won". The parser's input lists every value of a column that has at most 3."""
        for column in self._view.columns:
            if not column.schema or column.kind != "text" or len(column.schema.values) > 3:
                continue
            for text in filter(str.isalpha, column.schema.values):
                for index, word in enumerate(self._question.words):
                    is_initial = len(text) == 1 and word.plain.startswith(text.lower())
                    is_variant = word.plain[:3] == text[:3].lower() or lemma(word.plain) == lemma(text.lower())
                    if word.is_content and index not in self.header_indexes and (is_initial or is_variant):
                        value = Fragment((CellValue(text),), {index: 0.9 if is_initial else 1.2})
                        fragment = join_fragments("=", self._question.refer_to(column), value, cost=1)
                        rows = column.rows_by_value.get(text.lower(), 0)
                        yield Condition(fragment, rows, column, frozenset({index}), "equality")

    def _search_phrases(self) -> Iterator[Condition]:
        question = self._question
        content = [index for index, word in enumerate(question.words) if word.is_content]
        for column in (column for column in self._view.columns if column.kind == "text"):
            text = "\n".join(column.rows_by_value)
            for first in content:
                for last in (index for index in content if first <= index < first + _MAX_PHRASE_WORD_COUNT):
                    span = question.get_span_text(first, last)
                    if (phrase := span.lower()) not in text:
                        break
                    groups = [rows for value, rows in column.rows_by_value.items() if phrase in value]
                    if len(groups) > 1 and len(phrase) > 1 and re.search(rf"\b{re.escape(phrase)}s?\b", text):
                        indexes = range(first, last + 1)
                        credit = 0.6 if self.header_indexes.issuperset(indexes) else 1.4
                        value = Fragment((Span(span),), dict.fromkeys(indexes, credit))
                        fragment = join_fragments("contains", question.refer_to(column), value, cost=0.9)
                        rows = build_mask(any(phrase in item.lower() for item in cell) for cell in column.cells)
                        yield Condition(fragment, rows, column, frozenset(indexes), "contains")

    def _refer_to_compared(self, column: Column, literal: Literal) -> Fragment | None:
        """None if `column` is no plausible operand. A mention far from `literal` costs more."""
        is_date = literal.kind == "date" or bool(re.fullmatch(r"(?:1\d|20)\d\d(?:s)?", literal.text))
        if column.kind == "boolean" or (column.kind in DATE_KINDS and not is_date):
            return None
        if literal.kind == "date" and column.kind not in (*DATE_KINDS, "text"):
            return None
        is_implied = (is_date and (column.is_temporal or column.kind == "text")) or (
            column.is_rank and (literal.kind == "ordinal" or literal.operator == "<=")
        )
        fragment = self._question.refer_to(column, 0 if is_implied else 0.9)
        if not fragment.credits and not is_implied and literal.kind in ("word", "ordinal") and literal.operator == "=":
            return None
        distance = min((abs(index - literal.word_indexes[0]) for index in fragment.credits), default=0)
        return join_fragments(fragment, cost=min(0.08 * max(distance - 2, 0), 0.6))

    def _compare_literal(self, literal: Literal) -> Iterator[Condition]:
        indexes = frozenset(literal.word_indexes)
        value = Fragment((Span(literal.text),), dict.fromkeys(indexes, 1.4))
        cue = Fragment((), dict.fromkeys(literal.cue_indexes, 1))
        for column in self._view.columns:
            if not (subject := self._refer_to_compared(column, literal)):
                continue
            costs = {"=": 0.6 if literal.operator == "=" else 1.2}
            if literal.operator != "=" and column.is_ordered:
                costs[literal.operator] = 0.3
                if column.is_rank or (column.is_temporal and self._question.cues["comparative"]):
                    costs[_OPPOSITES[literal.operator]] = 0.8
                if literal.operator in ("<", ">"):
                    costs[f"{literal.operator}="] = 2
            for name, cost in costs.items():
                if rows := select_rows(self._question, column, name, literal.text):
                    fragment = join_fragments(name, subject, value, *([cue] * (name != "=")), cost=cost)
                    is_exact = name == literal.operator and (bool(subject.credits) or column.is_temporal) and cost < 1
                    yield Condition(fragment, rows, column, indexes, "equality" if name == "=" else "other", is_exact)

    def _list_ranges(self) -> Iterator[Condition]:
        question = self._question
        for low, high in zip(self.literals, self.literals[1:], strict=False):
            connective = question.get_span_text(low.word_indexes[-1], high.word_indexes[0]).lower()
            has_between = bool(question.cues["between"]) and " and " in connective
            if not has_between and not re.search(r" (?:to|through|thru|until) |\d ?[-–] ?\d", connective):
                continue
            indexes = frozenset((*low.word_indexes, *high.word_indexes))
            between = question.cues["between"]
            cost = 2.6 if "difference" in question.text.lower() else 0.6
            bounds = Fragment((Span(low.text), Span(high.text)), dict.fromkeys((*indexes, *between), 1.4))
            for column in (column for column in self._view.columns if column.is_ordered):
                if subject := self._refer_to_compared(column, low):
                    rows = select_rows(question, column, ">=", low.text, high.text) or 0
                    rows &= select_rows(question, column, "<=", high.text, low.text) or 0
                    yield Condition(join_fragments("between", subject, bounds, cost=cost), rows, column, indexes)

    def _list_negations(self) -> Iterator[Condition]:
        for anchor in self.anchors:
            if cue := self._question.find_cue("negation", "other", excluded=anchor.word_indexes):
                actions = anchor.fragment.actions
                negated = ("!=", *actions[1:]) if anchor.kind == "equality" else ("not", *actions)
                fragment = join_fragments(replace(anchor.fragment, actions=negated), cue, cost=0.3)
                rows = anchor.column.present_rows & ~anchor.rows
                yield Condition(fragment, rows, anchor.column, anchor.word_indexes)
        for test in (each for each in self.basic if each.kind == "other" and each.is_exact):
            if cue := self._question.find_cue("negation", excluded=test.fragment.credits):
                rows = test.column.present_rows & ~test.rows
                yield Condition(
                    join_fragments("not", test.fragment, cue, cost=0.3), rows, test.column, test.word_indexes
                )

    def list_anchor_pairs(self) -> Iterator[tuple[Condition, Condition]]:
        """Two values of one column, in the order of the question."""
        for first, second in permutations(self.anchors, 2):
            is_ordered = max(first.word_indexes) < min(second.word_indexes)
            if is_ordered and first.column is second.column and not first.rows & second.rows:
                yield first, second

    def _list_choices(self) -> Iterator[Condition]:
        cue = self._question.find_cue("or", "and")
        for first, second in self.list_anchor_pairs() if cue else ():
            fragment = join_fragments("or", first.fragment, second.fragment, cue or Fragment(), cost=0.3)
            indexes, is_exact = first.word_indexes | second.word_indexes, first.is_exact and second.is_exact
            yield Condition(fragment, first.rows | second.rows, first.column, indexes, "choice", is_exact)

    def _list_implied(self) -> Iterator[Condition]:
        """Tests of a mentioned column without an operand in the question."""
        question, all_rows = self._question, self._view.all_rows
        negation = question.find_cue("negation")
        for column in self._mentioned:
            subject = question.refer_to(column)
            tests = [(join_fragments("not", "missing", subject, cost=1.1), column.present_rows)]
            negated_tests = [(join_fragments("missing", subject, cost=0.8), all_rows & ~column.present_rows)]
            if column.kind == "boolean":
                tests = [(join_fragments("=", subject, "true", cost=0.2), column.rows_by_value.get("yes", 0))]
                negated_tests += [(join_fragments("=", subject, "false", cost=0.2), column.rows_by_value.get("no", 0))]
            elif column.kind == "number":
                positive_rows = build_mask(number and number > 0 for number in column.numbers)
                if zero_rows := column.rows_by_value.get("0", 0):
                    tests = [(join_fragments(">", subject, "0", cost=0.9), positive_rows)]
                negated_tests += [(join_fragments("=", subject, "0", cost=0.6), zero_rows)]
                if column.is_rank and re.search(r"(?i)\b(?:won|wins?|winner|winning)\b", question.text):
                    tests += [(join_fragments("=", subject, "1", cost=1), column.rows_by_value.get("1", 0))]
            tests += [(join_fragments(test, negation), rows) for test, rows in negated_tests if negation]
            is_exact = column.kind == "boolean" and subject.score >= 0.8
            for test, rows in tests:
                yield Condition(test, rows, column, frozenset(subject.credits), is_exact=is_exact)
        for table, (name, rows) in self._view.references.items() if negation else ():
            test = join_fragments("not", "has", Fragment((table,), question.match_header(name)), negation or Fragment())
            yield Condition(test, all_rows & ~rows, self._view.position, frozenset(test.credits))
        for first, second in permutations((column for column in self._mentioned if column.kind == "number"), 2):
            left, right = question.refer_to(first), question.refer_to(second)
            for name, cue_name in ((">", "more"), ("<", "less"), ("=", "same")):
                if max(left.credits) < min(right.credits) and (cue := question.find_cue(cue_name)):
                    pairs = zip(first.numbers, second.numbers, strict=True)
                    rows = build_mask(None not in pair and OPERATORS[name](*pair) for pair in pairs)
                    fragment = join_fragments(name, left, right, cue, cost=1)
                    yield Condition(fragment, rows, first, frozenset((*left.credits, *right.credits)))

    def _list_relative(self) -> Iterator[Condition]:
        for anchor in self.anchors:
            for fragment, rows in (*self._relate_by_position(anchor), *self._relate_by_value(anchor)):
                yield Condition(fragment, rows & self._view.all_rows, anchor.column, anchor.word_indexes, "relative")
        cue = self._question.find_cue("between")
        for pair in self.list_anchor_pairs() if cue else ():
            upper, lower = sorted(pair, key=lambda anchor: anchor.rows)
            rows = (-1 << upper.rows.bit_length()) & ((lower.rows & -lower.rows) - 1)
            fragment = join_fragments(
                "and", "after", upper.fragment, "before", lower.fragment, cue or Fragment(), cost=0.6
            )
            yield Condition(fragment, rows, upper.column, upper.word_indexes | lower.word_indexes, "relative")

    def _relate_by_position(self, anchor: Condition) -> Iterator[tuple[Fragment, int]]:
        rows = anchor.rows
        tests = {
            "after": (("next", rows << 1), ("after", -1 << rows.bit_length())),
            "before": (("previous", rows >> 1), ("before", (rows & -rows) - 1)),
        }
        for cue_name, opposite in permutations(tests):
            if cue := self._question.find_cue(cue_name, excluded=anchor.word_indexes):
                # A table may be in reverse chronological order.
                for name, cost in ((cue_name, 0.3), (opposite, 1.6)):
                    for extra_cost, (keyword, selected) in zip((0, 0.2), tests[name], strict=True):
                        yield join_fragments(keyword, anchor.fragment, cue, cost=cost + extra_cost), selected

    def _relate_by_value(self, anchor: Condition) -> Iterator[tuple[Fragment, int]]:
        question = self._question
        same = question.find_cue("same", "other")
        years = [column for column in self._view.derived_columns if column.kind == "year"]
        for column in (column for column in (*self._view.columns, *years) if column is not anchor.column):
            subject = question.refer_to(column, 1.2)
            if same and (subject.credits or question.cues["same"]):
                rows = 0
                for group in column.rows_by_value.values():
                    rows |= group if group & anchor.rows else 0
                yield join_fragments("same", subject, anchor.fragment, same, cost=0.3), rows & ~anchor.rows
            bounds = {column.sort_keys[row] for row in list_rows(anchor.rows)} if column.is_ordered else set()
            if len(bounds) != 1 or (bound := bounds.pop()) is None:
                continue
            for name, cue_names in ((">", ("more", "after")), ("<", ("less", "before"))):
                is_sequence = column.is_temporal or column.is_rank
                names = (cue_names if is_sequence else cue_names[:1]) + ("comparative",)
                names += ("more", "less") * column.is_rank + (("before",) if name == ">" else ("after",)) * (
                    not is_sequence and bool(subject.credits)
                )
                if cue := question.find_cue(*names, excluded=anchor.word_indexes):
                    operand = question.refer_to(column, 0.3 if is_sequence else 1)
                    fragment = join_fragments(
                        name, operand, "value_of", replace(operand, cost=0), anchor.fragment, cue, cost=0.4
                    )
                    yield (
                        fragment,
                        build_mask(key is not None and OPERATORS[name](key, bound) for key in column.sort_keys),
                    )
