"""Fits the confidence of spans and sentences, and of their merger with a query's result.

python -m training.passages.calibrate --data DATA --work DIRECTORY
"""

import json
import zlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from oqa.kbs.text import plain
from oqa.learning.examples import Example
from oqa.learning.scoring import grade, is_correct_answer
from oqa.passages.answerer import DEFAULT_MIN_PASSAGE_CONFIDENCE
from oqa.passages.candidates import CALIBRATION_PATH, Calibration, describe_sentence_answer, list_candidates
from oqa.passages.features import Features
from oqa.passages.merging import MergedCandidate, merge_candidates
from training.passages.collect import Record, collect_records

_FOLD_COUNT = 5
# These set the prior: about a fifth of the questions to a manual have no answer in it, and half of those to articles.
_GROUP_WEIGHTS = {
    "manuals": 5.0,
    "manuals, paragraph removed": 0.15,
    "squad, paragraph removed": 4.0,
    "trec": 2.0,
    "webquestions": 2.0,
}
_PENALTY = 2.0


class Observation(NamedTuple):
    features: Features
    offset: float
    is_correct: bool
    weight: float


def fit_logistic(observations: Sequence[Observation]) -> dict[str, float]:
    names = sorted({name for each in observations for name in each.features})
    inputs = np.array([[each.features.get(name, 0.0) for name in names] for each in observations])
    offsets, labels, weights = np.array([each[1:] for each in observations], float).T

    def compute_loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        logits = inputs @ coefficients + offsets
        loss = weights @ (np.logaddexp(0, logits) - labels * logits) + _PENALTY / 2 * coefficients @ coefficients
        return loss, inputs.T @ (weights * (expit(logits) - labels)) + _PENALTY * coefficients

    # A rival must never raise a confidence, whatever it is correlated with.
    bounds = [(None, 0 if "rival" in name else None) for name in names]
    coefficients = minimize(compute_loss, np.zeros(len(names)), jac=True, method="L-BFGS-B", bounds=bounds).x
    return {name: round(value, 4) for name, value in zip(names, coefficients.tolist(), strict=True)}


def contains_answer(example: Example, text: str) -> bool:
    if example.answer_regex:
        return is_correct_answer(example, text)
    return any(f" {plain(answer)} " in f" {plain(text)} " for answer in example.spans or example.answers or ())


def fit_calibration(records: Sequence[Record]) -> Calibration:
    observations = defaultdict(list)
    for record in filter(lambda each: each.trains_reader, records):
        weight = _GROUP_WEIGHTS.get(record.group, 1.0)
        for excerpt, features in record.analysis.excerpts:
            is_correct = contains_answer(record.example, excerpt.get_text(excerpt.sentence.context))
            observations["sentence"].append(Observation(features, 0.0, is_correct, weight))
            if not record.analysis.question.expects_sentence:
                is_correct = is_correct_answer(record.example, excerpt.get_text(excerpt.span))
                observations["span"].append(Observation(features, 0.0, is_correct, weight))
    calibration = {form: fit_logistic(rows) for form, rows in observations.items()} | {"merged": {}}
    answer_observations = [
        Observation(
            describe_sentence_answer(record.analysis.question, best.features),
            best.logit,
            contains_answer(record.example, best.text),
            _GROUP_WEIGHTS.get(record.group, 1.0),
        )
        for record in records
        for best in list_candidates(record.analysis, calibration)[:1]
        if record.trains_reader and best.form == "sentence"
    ]
    calibration["sentence"] |= fit_logistic(answer_observations)
    merged_observations = [
        Observation(each.features, each.base_logit, grade_candidate(record, each)[0], 1.0)
        for record in records
        if record.query
        for each in rank_candidates(record, calibration)
    ]
    return calibration | {"merged": fit_logistic(merged_observations)}


def rank_candidates(record: Record, calibration: Calibration) -> list[MergedCandidate]:
    return merge_candidates(record.analysis, list_candidates(record.analysis, calibration), record.query, calibration)


def grade_candidate(record: Record, candidate: MergedCandidate) -> tuple[bool, float]:
    return record.query_grade if candidate.is_query else grade(record.example, [candidate.passage.text])


def cross_validate(records: Sequence[Record]) -> list[tuple[Record, MergedCandidate | None]]:
    """Return each record's best candidate under a calibration that did not see its question."""
    folds = [zlib.crc32(record.example.question.encode()) % _FOLD_COUNT for record in records]
    calibrations = [
        fit_calibration([record for record, other in zip(records, folds, strict=True) if other != fold])
        for fold in range(_FOLD_COUNT)
    ]
    return [
        (record, next(iter(rank_candidates(record, calibrations[fold])), None))
        for record, fold in zip(records, folds, strict=True)
    ]


def report_groups(predictions: list[tuple[Record, MergedCandidate | None]]) -> None:
    groups = defaultdict(list)
    for record, best in predictions:
        is_correct, f1 = grade_candidate(record, best) if best else (False, 0.0)
        is_answered = bool(best and best.confidence >= DEFAULT_MIN_PASSAGE_CONFIDENCE)
        row = record.query_grade[0], is_correct, f1, is_answered and is_correct, is_answered and not is_correct
        groups[record.group + ", no answer exists" * (record.example.rows == [])].append(row)
    click.echo(f"{'cross-validated':<45}    n  query  first     F1  right  wrong")
    for group, rows in groups.items():
        click.echo(f"{group:<45}{len(rows):>5}" + "".join(f"{100 * mean:7.1f}" for mean in np.mean(rows, axis=0)))


@click.command()
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--work", required=True, type=click.Path(path_type=Path), help="Keeps stores and model outputs.")
def main(data: Path, work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    records = collect_records(data, work)
    report_groups(cross_validate(records))
    CALIBRATION_PATH.write_text(json.dumps(fit_calibration(records), indent=1, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    main()
