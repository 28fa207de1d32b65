"""Ranks the programs that reach an answer, and discards those that ignore part of the question."""

from collections.abc import Sequence
from datetime import date

from oqa.parser.neural.grammar import Action, ColumnRef, TableRef
from oqa.parser.neural.schema import Schema
from training.parser.search.answers import ExpectedAnswer
from training.parser.search.conditions import ConditionEnumerator
from training.parser.search.cues import Fragment, Question
from training.parser.search.sketches import SketchEnumerator
from training.parser.search.tables import View

MAX_PROGRAM_COUNT = 8

_SCORE_MARGIN = 0.75
_MIN_SCORE = -0.7
# A small number is reached by chance far more often than a text.
_MAX_PENALTY = 1.6
_MAX_PENALTY_FOR_SMALL_NUMBER = 0.9
_IGNORED_CUE_PENALTIES = {
    **dict.fromkeys(("maximum", "minimum", "negation", "more", "less", "average", "same"), 1.0),
    **dict.fromkeys(("after", "before", "comparative", "or"), 0.9),
    **dict.fromkeys(("first", "last", "difference"), 0.6),
}
_UNSUPPORTED_WORDS = frozenset({"consecutive", "consecutively", "streak", "alphabetical", "alphabetically"})


def search_programs(
    text: str, answers: Sequence[str], schema: Schema, views: Sequence[View], today: date
) -> list[list[Action]]:
    """Complete programs whose result is `answers`, best first."""
    question, expected = Question(text, schema, today), ExpectedAnswer(answers)
    if any(word.plain in _UNSUPPORTED_WORDS for word in question.words):
        return []
    enumerators = [SketchEnumerator(question, view, expected) for view in views]
    requirements = _list_requirements(question, [enumerator.conditions for enumerator in enumerators])
    is_small_number = expected.number is not None and abs(expected.number) <= 12
    max_penalty = _MAX_PENALTY_FOR_SMALL_NUMBER if is_small_number else _MAX_PENALTY
    scores: dict[tuple[Action, ...], float] = {}
    for view, enumerator in zip(views, enumerators, strict=True):
        for fragment in enumerator.list_programs():
            penalty = sum(weight for indexes, weight in requirements.items() if indexes.isdisjoint(fragment.credits))
            if penalty <= max_penalty and (table := _choose_table(view, fragment)):
                program = (table, *fragment.actions, "end")
                score = fragment.score - penalty + _score_tables(question, schema, program)
                scores[program] = max(score, scores.get(program, score))
    threshold = max(max(scores.values(), default=0) - _SCORE_MARGIN, _MIN_SCORE)
    ranked = sorted((program for program in scores if scores[program] >= threshold), key=lambda each: -scores[each])
    return [list(program) for program in ranked[:MAX_PROGRAM_COUNT]]


def _list_requirements(question: Question, enumerators: Sequence[ConditionEnumerator]) -> dict[frozenset[int], float]:
    """Sets of word indexes, each with the penalty for a program that explains none of its words."""
    requirements = {
        frozenset(question.cues[name]): penalty
        for name, penalty in _IGNORED_CUE_PENALTIES.items()
        if question.cues[name]
    }
    for enumerator in enumerators:
        for anchor in enumerator.anchors:
            if not enumerator.header_indexes >= anchor.word_indexes:
                penalty = 1.0 if anchor.is_exact else 0.3
                requirements[anchor.word_indexes] = max(penalty, requirements.get(anchor.word_indexes, 0))
        for literal in enumerator.literals:
            if literal.operator != "=":
                requirements[frozenset(literal.word_indexes)] = 1.7
    return {
        indexes: penalty
        for indexes, penalty in requirements.items()
        if not any(indexes < other and requirements[other] >= penalty for other in requirements)
    }


def _choose_table(view: View, fragment: Fragment) -> TableRef | None:
    """The table whose rows are listed or counted. None if the program does not need the table of `view`."""
    tables = [action.table for action in fragment.actions if isinstance(action, ColumnRef | TableRef)]
    if not {"count", "has", "position", "next", "previous", "after", "before"}.isdisjoint(fragment.actions):
        return view.table
    if view.table.table not in tables:
        return None
    return view.table if "sum" in fragment.actions or "avg" in fragment.actions else TableRef(tables[0])


def _score_tables(question: Question, schema: Schema, program: tuple[Action, ...]) -> float:
    if len(schema.tables) == 1:
        return 0
    tables = {action.table for action in program if isinstance(action, ColumnRef | TableRef)}
    return sum(0.5 * bool(question.match_header(schema.tables[table].stored.name)) - 0.5 for table in tables) + 0.4
