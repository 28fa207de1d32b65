"""Fits the ranker of table results, on questions about stores that the network was not trained on."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby
from pathlib import Path

import click
import numpy as np

from oqa.engine.engine import Engine
from oqa.engine.tables import MIN_GROUNDED_CONFIDENCE, summarize_search
from oqa.kbs.store import Store
from oqa.learning.examples import Example
from oqa.learning.perceptron import Perceptron, Settings
from oqa.learning.scoring import grade_rows
from oqa.parser.neural.candidates import Parse
from oqa.ranking.program_features import Features
from oqa.ranking.table_options import GroundedOutcome, Option, list_options
from oqa.ranking.table_ranker import DEFAULT_MIN_TABLE_CONFIDENCE, RANKER_PATH, TableRanker, compute_signals
from oqa.similarity.encoder import Encoder
from oqa.similarity.scorer import Similarity
from training.confidence import fit_confidence
from training.parser.collect import ANNOTATION_DATE
from training.parser.held_out import LabeledQuestion, list_questions

type LabeledOptions = list[tuple[Option, bool]]

_FOLD_COUNT = 4
_MIN_CROSS_COUNT = 5
# Only large tables are ranked without the search.
_ALONE_WEIGHT = 0.3
_PERCEPTRON_SETTINGS = Settings(dense_rate=0.1, sparse_rate=0.02, margin=2.0, epochs=4, runs=2)


@dataclass(frozen=True)
class Outcome:
    """A question's options, with whether each is right: without the grounded search, and with it."""

    question: LabeledQuestion
    alone: LabeledOptions
    combined: LabeledOptions

    @property
    def fold(self) -> int:
        return zlib.adler32(self.question.store_path.stem.encode()) % _FOLD_COUNT


def label_options(question: LabeledQuestion, options: Iterable[Option]) -> LabeledOptions:
    example = Example("", question.text, rows=question.rows or (), ordered=question.is_ordered)

    def is_right(option: Option) -> bool:
        if question.form:
            return option.candidate is not None and option.candidate.form == question.form
        return question.rows is not None and grade_rows(example, option.columns, option.rows)[0]

    return [(option, is_right(option)) for option in options]


def parse_questions(questions: list[LabeledQuestion]) -> Iterator[tuple[LabeledQuestion, Parse, GroundedOutcome]]:
    encoder = Encoder()
    similarity = Similarity(encoder)
    for store_path, group in groupby(sorted(questions, key=lambda each: each.store_path), lambda each: each.store_path):
        engine = Engine(Store(store_path), encoder, similarity=similarity)
        tables = engine.get_table_answerer(())
        for question in group:
            today = ANNOTATION_DATE if question.corpus in ("annotated", "misspelled") else date.today()
            grounded = engine.start_search(question.text, False)((), MIN_GROUNDED_CONFIDENCE)
            yield question, tables.parser.parse_question(question.text, today), summarize_search(grounded)
        engine.store.close()


def collect_outcomes(parses: Iterable[tuple[LabeledQuestion, Parse, GroundedOutcome]]) -> list[Outcome]:
    similarity = Similarity(Encoder())
    return [
        Outcome(
            question, *(label_options(question, list_options(parse, each, similarity)) for each in (None, grounded))
        )
        for question, parse, grounded in parses
    ]


def fit_weights(outcomes: Sequence[Outcome]) -> dict[str, float]:
    counts = Counter(name for each in outcomes for name in {n for option, _ in each.combined for n in option.crosses})
    perceptron, instances = Perceptron({"log_probability": 4.0}, _PERCEPTRON_SETTINGS), []
    for outcome in outcomes:
        if len({is_right for _, is_right in outcome.combined}) == 2:
            features = [
                option.features | {name: 1.0 for name in option.crosses if counts[name] >= _MIN_CROSS_COUNT}
                for option, _ in outcome.combined
            ]
            instances.append(perceptron.candidates(features, [float(is_right) for _, is_right in outcome.combined]))
    return perceptron.fit(instances)


def fit_ranker(outcomes: Sequence[Outcome]) -> TableRanker:
    """The calibration sees each question under perceptron weights that were learned from other stores.

    The annotated questions outnumber all others, so the others count twice.
    """
    examples: list[tuple[Features, bool]] = []
    sample_weights: list[float] = []
    for fold in {each.fold for each in outcomes}:
        weights = fit_weights([each for each in outcomes if each.fold != fold])
        for outcome in (each for each in outcomes if each.fold == fold):
            for labeled, share in ((outcome.alone, _ALONE_WEIGHT), (outcome.combined, 1.0)):
                signals = compute_signals([option for option, _ in labeled], weights)
                examples += zip(signals, (is_right for _, is_right in labeled), strict=True)
                sample_weights += [share * (1 if outcome.question.corpus == "annotated" else 2)] * len(labeled)
    return TableRanker(fit_weights(outcomes), *fit_confidence(examples, {}, sample_weights))


def report_cross_validation(outcomes: Sequence[Outcome]) -> None:
    rows: dict[str, list[tuple[float, ...]]] = defaultdict(list)
    for fold in range(_FOLD_COUNT):
        ranker = fit_ranker([each for each in outcomes if each.fold != fold])
        for outcome in (each for each in outcomes if each.fold == fold):
            corpus = outcome.question.corpus + " (no answer)" * (outcome.question.rows is None)
            confidence, is_right = _predict(ranker, outcome.combined)
            is_answered = confidence >= DEFAULT_MIN_TABLE_CONFIDENCE
            rows[corpus].append(
                (
                    any(label for _, label in outcome.combined),
                    _predict(ranker, outcome.alone)[1],
                    any(label and option.is_grounded for option, label in outcome.combined),
                    is_right,
                    is_answered and is_right,
                    is_answered and not is_right,
                )
            )
    click.echo("corpus, questions: among the options, network alone, search alone, no abstention, right, wrong")
    for corpus, values in sorted(rows.items()):
        click.echo(f"{corpus}, {len(values)}: {(100 * np.mean(values, 0)).round(1).tolist()}")


def _predict(ranker: TableRanker, labeled: LabeledOptions) -> tuple[float, bool]:
    """The confidence of the best option, and whether it is right."""
    if not labeled:
        return 0.0, False
    best = ranker.rank_options([option for option, _ in labeled], {})[0]
    return best.confidence, next(is_right for option, is_right in labeled if option is best.option)


@click.command(help=__doc__)
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--work-dir", "work_directory", required=True, type=click.Path(path_type=Path))
def main(data: Path, work_directory: Path) -> None:
    outcomes = collect_outcomes(parse_questions(list(list_questions(data, work_directory))))
    RANKER_PATH.write_bytes(fit_ranker(outcomes).to_bytes())
    report_cross_validation(outcomes)


if __name__ == "__main__":
    main()
