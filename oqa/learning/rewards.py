"""Scores a derivation's previewed answers against an example."""

import math
import re

from oqa.index.graph import StoreIndex
from oqa.kbs.schema import Kind
from oqa.kbs.values import typed_value
from oqa.learning.examples import Example
from oqa.learning.scoring import grade, is_correct_answer, normalize_answer
from oqa.parser.derivation import RootDerivation
from oqa.ranking.previews import preview_answers

_MIN_SAMPLE_SIZE, _MAX_YEAR, _RELATIVE_TOLERANCE = 60, 2100, 0.15
_LEADING_NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?")


def is_approximately_correct(example: Example, answer: str) -> bool:
    """Accept the year of an expected date, and a close measurement, such as a population from another census."""
    if not (actual := typed_value(answer)):
        return False
    for text in example.answers or ():
        number = _LEADING_NUMBER.match(text)
        if not (expected := typed_value(text) or (number and typed_value(number.group().replace(",", "")))):
            continue
        if Kind.DATE in (actual[0], expected[0]):
            if actual[0] != expected[0] and int(actual[1]) == int(expected[1]):
                return True
        elif (expected[1] > _MAX_YEAR or expected[1] % 1) and math.isclose(
            actual[1], expected[1], rel_tol=_RELATIVE_TOLERANCE
        ):
            return True
    return False


def compute_reward(index: StoreIndex, example: Example, root: RootDerivation, allows_approximate: bool) -> float:
    """From 0 to 1. Precision has more weight than recall, since the first answer matters most."""
    answers = preview_answers(index, root, max(_MIN_SAMPLE_SIZE, 4 * len(example.answers or ())))
    if example.answers is None and not example.answer_regex:
        return float(set(map(normalize_answer, example.wrong_answers)).isdisjoint(map(normalize_answer, answers)))
    if not answers:
        return grade(example, answers)[1]
    if allows_approximate and len(answers) == 1 and is_approximately_correct(example, answers[0]):
        return 1.0
    if not (precision := sum(is_correct_answer(example, answer) for answer in answers) / len(answers)):
        return 0.0
    sampled_fraction = len(answers) / len(root.child.denotation) if len(answers) > 1 else 1.0
    return sampled_fraction * (
        precision if example.answer_regex else 0.6 * grade(example, answers)[1] + 0.4 * precision
    )
