"""Accuracy on questions about documents."""

from collections.abc import Iterable
from statistics import mean

import click

import oqa
from eval.curves import calibration_error
from oqa.learning.examples import Example
from oqa.learning.scoring import grade_result


def report_passage_accuracy(title: str, kb: oqa.KnowledgeBase, examples: Iterable[Example]) -> None:
    """Percentages. A question that has no answer counts as right if it gets none."""
    rows, answered = [], []
    for example in examples:
        result, guess = kb.ask(example.question), kb.ask(example.question, min_confidence=0)
        is_correct, guess_grade = grade_result(example, result)[0], grade_result(example, guess)
        rows.append((example.rows == [], *guess_grade, is_correct, not is_correct and result.status != "unknown"))
        answered += [(guess.confidence, guess_grade[0])] if guess.answers else []
    for label, is_unanswerable in (("", False), (" with no answer", True)):
        if selected := [row[1:] for row in rows if row[0] == is_unanswerable]:
            hits, f1, right, wrong = (100 * mean(column) for column in zip(*selected, strict=True))
            unabstained = "" if is_unanswerable else f"with no abstention hits@1 {hits:.1f}, F1 {f1:.1f}; "
            click.echo(f"{title}, {len(selected)} questions{label}: {unabstained}right {right:.1f}, wrong {wrong:.1f}")
    click.echo(f"{title}: expected calibration error {calibration_error(answered):.3f}")
