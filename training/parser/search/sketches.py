"""Enumerates the programs of one view whose result is the expected answer."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import combinations
from statistics import fmean

from oqa.parser.neural.grammar import ProgramError, Span
from training.parser.search.answers import AnswerColumn, ExpectedAnswer
from training.parser.search.conditions import ConditionEnumerator, Filter
from training.parser.search.cues import Fragment, Question, join_fragments
from training.parser.search.literals import OPERATORS
from training.parser.search.tables import Column, View

_AGGREGATES: dict[str, Callable[[list[float]], float]] = {"sum": sum, "avg": fmean}


def _select_nth(groups: list[int], rows: int, rank: int) -> int:
    """The row at the 1-based `rank` in the order of `groups`, with its ties."""
    for group in groups:
        if (rank := rank - (group & rows).bit_count()) <= 0:
            return group & rows
    return 0


class SketchEnumerator:
    def __init__(self, question: Question, view: View, expected: ExpectedAnswer) -> None:
        self._question, self._view, self._expected = question, view, expected
        self.conditions = ConditionEnumerator(question, view)
        self._numeric_columns = [column for column in view.columns if column.is_numeric]
        self._limits = list(self._list_limits())
        self._sort_keys = {is_choice: list(self._list_sort_keys(is_choice)) for is_choice in (False, True)}

    def list_programs(self) -> Iterator[Fragment]:
        """Each lacks the leading table and the final `end`."""
        filters = self.conditions.list_filters()
        columns = (*self._view.columns, *self._view.derived_columns)
        for answer in self._expected.match_columns(columns):
            shown = join_fragments("show", self._question.refer_to_output(answer.column, 0.2))
            for row_filter in filters:
                if answer.is_reachable(row_filter.rows) and not row_filter.has_kind("equality", answer.column):
                    yield from self._select_rows(answer, shown, row_filter)
                    yield from self._select_groups(answer, shown, row_filter)
        if self._expected.number is not None:
            for row_filter in filters:
                for head in (*self._count_rows(row_filter), *self._aggregate_rows(row_filter)):
                    yield join_fragments("show", head, row_filter.build_fragment())
            yield from (join_fragments("show", head) for head in self._subtract_anchors())

    def _list_limits(self) -> Iterator[tuple[Fragment, int, int]]:
        """Each clause with the first and last rank that it keeps."""
        yield Fragment(("top", "1")), 1, 1
        for literal in self.conditions.literals:
            with suppress(ProgramError):
                count = self._question.literals.resolve_count(literal.text) if len(literal.text) < 8 else 0
                credits = dict.fromkeys((*literal.word_indexes, *literal.cue_indexes), 1.2)
                if 1 < count <= 20 and literal.kind == "ordinal":
                    yield Fragment(("nth", Span(literal.text)), credits, 0.4), count, count
                elif 1 < count <= 10:
                    yield Fragment(("top", Span(literal.text)), credits, 0.4), 1, count
        for index, word in enumerate(self._question.words):
            if word.plain == "penultimate" or (word.plain == "next" and self._is_before_superlative(index)):
                yield Fragment(("nth", "2"), {index: 1}, 0.3), 2, 2

    def _is_before_superlative(self, index: int) -> bool:
        cue = self._question.find_cue("maximum", "minimum", "extreme", "last")
        return cue is not None and not {index + 1, index + 2}.isdisjoint(cue.credits)

    def _list_sort_keys(self, is_choice: bool) -> Iterator[tuple[Fragment, Column, list[int]]]:
        """With `is_choice`, the rows are two named ones, so comparatives are cues too."""
        question = self._question
        ordered_columns = [column for column in self._view.columns if column.is_ordered]
        for column in (*ordered_columns, self._view.position):
            is_position = column is self._view.position
            for direction, size, opposite, order in (
                ("desc", ("maximum", "more"), ("minimum", "less"), ("last", "after")),
                ("asc", ("minimum", "less"), ("maximum", "more"), ("first", "before")),
            ):
                size_names, opposite_names, order_names = (each[: 1 + is_choice] for each in (size, opposite, order))
                ambiguous_names = ("extreme", "comparative")[: 1 + is_choice]
                options = [(order_names, 0.3 if is_position else 0.2 if column.is_temporal else 0.9)]
                if not is_position:
                    options += [(size_names, 0.4 if column.is_rank else 0.2), (ambiguous_names, 0.5)]
                    options += [(opposite_names, 0.3)] * column.is_rank
                else:
                    options += [(opposite_names, 1.6)]
                fragments = []
                for names, cost in options:
                    is_implied = is_position or (column.is_temporal and names is order_names)
                    key = question.refer_to(column, 0 if is_implied else 0.4 if column.is_rank else 0.8)
                    key = join_fragments(key, (is_position and question.find_cue("listing")) or Fragment())
                    if cue := question.find_cue(*names):
                        distance = min((abs(one - other) for one in cue.credits for other in key.credits), default=0)
                        fragments.append(join_fragments(direction, key, cue, cost=cost + min(0.05 * distance, 0.4)))
                if is_position and direction == "asc" and any(first > 1 for _, first, _ in self._limits):
                    fragments.append(Fragment(("asc", "position"), {}, 0.5))
                if fragments:
                    groups = column.ascending_groups[:: -1 if direction == "desc" else 1]
                    yield max(fragments, key=lambda fragment: fragment.score), column, groups
        for column in self._view.intervals:
            for direction, cue_name, step in (("desc", "long", -1), ("asc", "short", 1)):
                if cue := question.find_cue(cue_name):
                    key = join_fragments(direction, question.refer_to(column), cue, cost=0.1)
                    yield key, column, column.ascending_groups[::step]

    def _select_rows(self, answer: AnswerColumn, shown: Fragment, row_filter: Filter) -> Iterator[Fragment]:
        rows, is_choice = row_filter.rows, row_filter.has_kind("choice")
        is_unsorted_answer = answer.is_answer(rows)
        if is_unsorted_answer:
            yield join_fragments(shown, row_filter.build_fragment())
        if rows.bit_count() < 2:
            return
        for key, column, groups in self._sort_keys[is_choice]:
            for limit, first_rank, last_rank in self._limits if key.credits else self._limits[1:]:
                selected = 0
                for rank in range(first_rank, last_rank + 1):
                    selected |= _select_nth(groups, rows, rank)
                operand_indexes = row_filter.word_indexes
                if selected == rows or not answer.is_answer(selected) or operand_indexes & limit.credits.keys():
                    continue
                cost = 0.5 * is_unsorted_answer + 1.0 * bool(key.credits and operand_indexes >= key.credits.keys())
                if any(
                    each.kind == "relative" and key.credits.keys() <= each.fragment.credits.keys()
                    for each in row_filter.conditions
                ):
                    cost += 1
                if column is answer.column and last_rank == 1 and column.kind not in ("text", "code"):
                    function = "max" if key.actions[0] == "desc" else "min"
                    head = Fragment(
                        ("show", function, *column.actions), key.credits, min(key.cost, 0.6) + shown.cost - 0.2
                    )
                    yield join_fragments(head, row_filter.build_fragment(), cost=cost)
                else:
                    yield join_fragments(shown, row_filter.build_fragment(), key, limit, cost=cost)

    def _select_groups(self, answer: AnswerColumn, shown: Fragment, row_filter: Filter) -> Iterator[Fragment]:
        question = self._question
        groups = [rows for group in answer.column.rows_by_value.values() if (rows := group & row_filter.rows)]
        counts = [group.bit_count() for group in groups]
        if len(groups) < 2 or max(counts) < 2 or len(row_filter.conditions) > 2:
            return

        def is_answer(flags: Iterator[bool]) -> bool:
            return answer.is_answer(sum(group for group, flag in zip(groups, flags, strict=True) if flag))

        for direction, choose, names in (
            ("desc", max, ("maximum", "more", "extreme")),
            ("asc", min, ("minimum", "less")),
        ):
            if not (cue := question.find_cue(*names, excluded=row_filter.word_indexes)):
                continue
            measures: list[tuple[Fragment, list[float]]] = [(Fragment(("count",), {}, 0.4), list(counts))]
            for column in self._numeric_columns:
                operand = question.refer_to(column, 0.6)
                if column is not answer.column and (operand.credits or question.find_cue("sum", "average")):
                    numbers = [column.list_numbers(group) for group in groups]
                    for function, function_cue in (("sum", "sum"), ("avg", "average")):
                        found = question.find_cue(function_cue)
                        if all(numbers) and (found or function == "sum"):
                            measure = join_fragments(function, operand, found or Fragment(), cost=0.8)
                            measures.append((measure, list(map(_AGGREGATES[function], numbers))))
            for measure, totals in measures:
                best = choose(totals)
                if is_answer(total == best for total in totals):
                    yield join_fragments(shown, row_filter.build_fragment(), direction, measure, cue, "top", "1")
        for test, name, bound in self._list_count_tests(row_filter):
            if is_answer(OPERATORS[name](count, bound) for count in counts):
                yield join_fragments(shown, row_filter.build_fragment(), "having", test)

    def _list_count_tests(self, row_filter: Filter) -> Iterator[tuple[Fragment, str, int]]:
        for literal in self.conditions.literals:
            is_small = literal.kind == "word" or (literal.text.isdecimal() and len(literal.text) < 3)
            if is_small and row_filter.word_indexes.isdisjoint(literal.word_indexes):
                with suppress(ProgramError):
                    credits = dict.fromkeys((*literal.word_indexes, *literal.cue_indexes), 1.2)
                    test = Fragment((literal.operator, "count", Span(literal.text)), credits, 0.9)
                    yield test, literal.operator, self._question.literals.resolve_count(literal.text)
        if cue := self._question.find_cue("repeated", "same"):
            yield join_fragments(">", "count", "1", cue, cost=0.9), ">", 1

    def _count_rows(self, row_filter: Filter) -> Iterator[Fragment]:
        question, row_count = self._question, row_filter.rows.bit_count()
        if not question.cues["count"]:
            return
        if self._expected.is_number(row_count):
            # The counted noun explains its mention of a column.
            nouns = [question.refer_to_output(column, 0) for column in self._view.columns if column.kind != "number"]
            credits = {index: 0.5 for noun in nouns if noun.cost < 0 for index in noun.credits}
            yield Fragment(("count",), credits, 0.6 if row_count <= 1 else -0.2)
        for column in self._view.columns:
            operand = question.refer_to_output(column, 0)
            if (operand.credits or question.cues["distinct"]) and not row_filter.has_kind("equality", column):
                count = sum(1 for group in column.rows_by_value.values() if group & row_filter.rows)
                cue = question.find_cue("distinct")
                if count and self._expected.is_number(count) and (cue or (count != row_count and operand.cost < 0)):
                    yield join_fragments("count_distinct", operand, cue or Fragment(), cost=0.7 + (not operand.credits))

    def _aggregate_rows(self, row_filter: Filter) -> Iterator[Fragment]:
        question, is_number = self._question, self._expected.is_number
        cues = {"sum": question.find_cue("sum"), "avg": question.find_cue("average")}
        cues["sum"] = cues["sum"] or (Fragment(cost=0.2) if question.cues["quantity"] else None)
        difference = question.find_cue("difference", "duration")
        columns = [column for column in self._numeric_columns if not row_filter.has_kind("equality", column)]
        if row_filter.rows.bit_count() == 1:
            for column in self._view.intervals if difference else ():
                if any(map(is_number, column.list_numbers(row_filter.rows))):
                    yield join_fragments(question.refer_to(column), difference or Fragment(), cost=0.5)
            for first, second in combinations(columns, 2) if difference or question.cues["and"] else ():
                pair = first.list_numbers(row_filter.rows) + second.list_numbers(row_filter.rows)
                left, right = (question.refer_to(each, 0.2 if each.is_temporal else 1.2) for each in (first, second))
                if len(pair) == 2 and all(pair) and difference and is_number(abs(pair[0] - pair[1])):
                    operands = (left, right) if pair[0] > pair[1] else (right, left)
                    yield join_fragments("-", *operands, difference, cost=0.8)
                if len(pair) == 2 and left.credits and right.credits and is_number(sum(pair)):
                    yield join_fragments("+", left, right, cues["sum"] or Fragment(), cost=1)
            return
        for column in columns if any(cues.values()) or difference else ():
            if len(numbers := column.list_numbers(row_filter.rows)) < 2:
                continue
            for function, cue in cues.items():
                if cue and is_number(_AGGREGATES[function](numbers)):
                    cost = 0.4 + 0.7 * (column.kind != "number") + 1.5 * column.is_rank
                    yield join_fragments(function, question.refer_to_output(column, 1), cue, cost=cost)
            if difference and not row_filter.has_kind("choice") and is_number(max(numbers) - min(numbers)):
                operand = question.refer_to(column, 0.2 if column.is_temporal else 0.6)
                extremes = [question.find_cue(name) or Fragment() for name in ("maximum", "minimum", "first", "last")]
                has_extremes = any(extreme.credits for extreme in extremes) or column.is_temporal
                yield join_fragments(
                    "-", "max", operand, "min", operand, difference, *extremes, cost=0.8 if has_extremes else 2
                )

    def _subtract_anchors(self) -> Iterator[Fragment]:
        question, is_number = self._question, self._expected.is_number
        cue = question.find_cue("difference", "more", "less", "comparative", "duration")
        for first, second in self.conditions.list_anchor_pairs() if cue else ():
            options = []
            if is_number(abs(first.rows.bit_count() - second.rows.bit_count())):
                options.append(Fragment(("only", "count"), {}, 0.3))
            for column in (column for column in self._numeric_columns if column is not first.column):
                left, right = column.list_numbers(first.rows), column.list_numbers(second.rows)
                if left and right and is_number(abs(sum(left) - sum(right))):
                    keywords = ("value_of",) if len(left) == len(right) == 1 else ("only", "sum")
                    options.append(join_fragments(*keywords, question.refer_to(column, 0.4)))
            for operand in options:
                yield join_fragments(
                    "abs", "-", operand, first.fragment, operand, second.fragment, cue or Fragment(), cost=0.3
                )
