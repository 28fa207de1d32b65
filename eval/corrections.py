"""How many corrections hold, and what they do to other answers.

    python -m eval.corrections QUESTIONS [INPUT] [--stores N] [--train]

In each store, every second question that is not answered correctly is corrected. The others are the control group.
"""

import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click

import oqa
from eval.people import load_input
from oqa.display.values import format_value
from oqa.learning.examples import Example, read_examples
from oqa.learning.scoring import grade_result
from training.parser.corpus import read_questions


def is_correct(example: Example, result: oqa.Result) -> bool:
    return grade_result(example, result)[1] == 1


def measure_store(kb: oqa.KnowledgeBase, examples: list[Example], by_training: bool, seconds: list[float]) -> Counter:
    before = {example: kb.ask(example.question) for example in examples}
    failures = [each for each in examples if each.answers and not is_correct(each, before[each])][::2]
    if by_training and failures:
        with suppress(oqa.OqaError):
            kb.train(failures)
    reachable = []
    for example in () if by_training else failures:
        start = time.process_time()
        with suppress(oqa.OqaError):
            kb.corrections.add(
                example.question, [format_value(list(row)) for row in example.rows or zip(example.answers)]
            )
            reachable.append(example)
        seconds.append(time.process_time() - start)
    counts = Counter(corrected=len(failures), reachable=len(reachable))
    for example in examples:
        old, new = before[example], kb.ask(example.question)
        if example in failures:
            counts["hold"] += is_correct(example, new)
            continue
        counts["others"] += 1
        counts["others fixed"] += is_correct(example, new) and not is_correct(example, old)
        counts["others less confident by 0.05"] += is_correct(example, old) and new.confidence < old.confidence - 0.05
        if is_correct(example, old) and not is_correct(example, new):
            counts["others broken"] += 1
            click.echo(f"  broken: {example.question} {new.notes}")
    return counts


@click.command()
@click.argument("questions_path", type=click.Path(exists=True, path_type=Path))
@click.argument("input_path", type=click.Path(exists=True, path_type=Path), required=False)
@click.option("--stores", "store_count", type=int, help="Use only the first N stores.")
@click.option("--train", "by_training", is_flag=True, help="Give the corrections to `oqa train`.")
def main(questions_path: Path, input_path: Path | None, store_count: int | None, by_training: bool) -> None:
    by_input = defaultdict(list)
    for record, example in zip(read_questions(questions_path), read_examples(questions_path), strict=True):
        by_input[input_path or questions_path.parent / record["kb"]].append(example)
    counts, seconds = Counter(), []
    with TemporaryDirectory() as directory:
        for index, (path, examples) in enumerate(list(by_input.items())[:store_count]):
            if kb := load_input(path, Path(directory) / f"{index}.duckdb"):
                counts.update(measure_store(kb, examples, by_training, seconds))
    click.echo(", ".join(f"{name} {count}" for name, count in counts.items()))
    if seconds:
        click.echo(f"CPU seconds a correction: median {median(seconds):.2f}, maximum {max(seconds):.2f}")


if __name__ == "__main__":
    main()
