"""Every accuracy figure in docs/figures.md.

python -m eval.accuracy --data DATA [--only SUITE]...
"""

import json
import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click

import oqa
from eval.curves import calibration_error, draw_precision_recall
from eval.passages import report_passage_accuracy
from eval.people import report_accuracy
from oqa.language.question import parse_question
from oqa.learning.examples import Example, read_examples
from oqa.learning.rewards import compute_reward
from oqa.learning.scoring import compute_metrics, grade_result
from oqa.ranking.confidence import DEFAULT_MIN_CONFIDENCE
from oqa.ranking.semantic_parser import ABLATIONS, SemanticParser
from oqa.similarity.encoder import Encoder
from oqa.similarity.scorer import Similarity
from training.passages.collect import open_store, sample_examples

TABLES = Path(__file__).parent / "tables"


@dataclass
class Run:
    data: Path
    scratch: Path
    split: str
    chart: Path
    text: Path | None

    def questions(self, name: str) -> list[Example]:
        return read_examples(self.data / "questions" / name)

    def store(self, name: str, facts: Path) -> oqa.KnowledgeBase:
        kb = oqa.open(self.scratch / f"{name}.duckdb")
        kb.load(facts)
        return kb

    @cached_property
    def open_kb(self) -> oqa.KnowledgeBase:
        return self.store("open", self.data / "kb")


def guesses(kb: oqa.KnowledgeBase, examples: Sequence[Example], sources: Sequence[str] = ()) -> list[oqa.Result]:
    return list(kb.ask_many([example.question for example in examples], sources=sources, min_confidence=0))


def report(title: str, examples: Sequence[Example], results: Sequence[oqa.Result], least: float = 0.0) -> None:
    kept = [result if result.confidence >= least else oqa.Result(result.question, "unknown") for result in results]
    for row in compute_metrics(examples, kept):
        click.echo(
            f"{title:<44}{row.pop('slice'):<11}" + "  ".join(f"{name} {value:<5}" for name, value in row.items())
        )


def open_questions(run: Run) -> None:
    curves = {}
    for name in dict.fromkeys((f"webquestions/{run.split}", "trec/dev", f"trec/{run.split}", "comqa/dev")):
        examples = run.questions(f"{name}.jsonl")
        results = guesses(run.open_kb, examples)
        report(name, examples, results)
        report(f"{name}, default threshold", examples, results, DEFAULT_MIN_CONFIDENCE)
        answered = [(example, result) for example, result in zip(examples, results, strict=True) if result.answers]
        outcomes = [(result.confidence, grade_result(example, result)[0]) for example, result in answered]
        click.echo(f"{name}: expected calibration error {calibration_error(outcomes):.3f}")
        curves[name] = outcomes, len(examples)
    draw_precision_recall(curves, run.chart)
    click.echo(f"Drew {run.chart}")


def recall(run: Run) -> None:
    """On dev: how often any reading that reaches the final ranking holds a right answer."""
    parser = SemanticParser(run.open_kb.store, Similarity(Encoder()))

    def reached(example: Example) -> bool:
        roots = (
            each for search in parser.parse_question(parse_question(example.question)) for each in search.derivations
        )
        return any(compute_reward(parser.index, example, root, False) > 0 for root in roots)

    for name in ("webquestions", "trec"):
        found = {example: reached(example) for example in run.questions(f"{name}/dev.jsonl")}
        slices = {"all": list(found), "answerable": [example for example in found if example.answerable]}
        for title, examples in slices.items():
            if examples:
                click.echo(
                    f"{name}/dev {title}: recall {100 * sum(map(found.__getitem__, examples)) / len(examples):.1f}"
                )


def ablations(run: Run) -> None:
    """On dev, with the default model as it is: nothing is trained again."""
    kb, sources = run.open_kb, [source.name for source in run.open_kb.sources()]
    sets = {name: run.questions(f"{name}/dev.jsonl") for name in ("webquestions", "trec")}
    variants = {"whole": (kb, sources)}
    variants |= {
        f"without {part}": (oqa.open(kb.path, without=[part]), sources)
        for part in ABLATIONS
        if part not in ("parser", "passages")
    }
    variants |= {f"without {left}": (kb, [source for source in sources if source != left]) for left in sources}
    if run.text:
        more = oqa.open(shutil.copy(kb.path, run.scratch / "text.duckdb"))
        more.load(run.text)
        variants["with extracted text"] = more, []
    for title, (variant, chosen) in variants.items():
        for name, examples in sets.items():
            report(f"{name}/dev {title}", examples, guesses(variant, examples, [] if chosen == sources else chosen))


def _before_and_after_training(run: Run, name: str, facts: str, train: str, tests: Sequence[str]) -> None:
    kb = run.store(name, run.data / "questions" / name / facts)
    for stage in ("default", "trained"):
        if stage == "trained":
            started = time.perf_counter()
            click.echo(kb.train(run.questions(f"{name}/{train}"), progress=True))
            click.echo(f"{name}: trained in {time.perf_counter() - started:.0f} s")
        for test in tests:
            examples = run.questions(f"{name}/{test}")
            report(f"{name}/{test} {stage}", examples, guesses(kb, examples))


def geoquery(run: Run) -> None:
    _before_and_after_training(run, "geoquery", "kb.tsv", "train.jsonl", ["test.jsonl"] if run.split == "test" else [])


def metaqa(run: Run) -> None:
    tests = [f"test-{hops}hop.jsonl.gz" for hops in (1, 2, 3)] if run.split == "test" else ["dev.jsonl.gz"]
    _before_and_after_training(run, "metaqa", "kb.tsv.gz", "train.jsonl.gz", tests)


def tables(run: Run) -> None:
    """At the default threshold. A question about something absent is right if it gets no answer."""
    for group in sorted(TABLES.glob(f"{run.split}*")):
        right: dict[bool, list[bool]] = {False: [], True: []}
        wrong = 0
        for folder in sorted(group.iterdir()):
            kb, path = run.store(folder.name, folder / "data"), folder / "questions.jsonl"
            kinds = [json.loads(line)["kind"] for line in path.read_text(encoding="utf-8").splitlines()]
            for example, kind in zip(read_examples(path), kinds, strict=True):
                result = kb.ask(example.question)
                right[kind == "absent"].append(is_right := grade_result(example, result)[1] == 1)
                wrong += not is_right and result.status != "unknown"
        for title, count, total in (
            ("exactly right", sum(right[False]), len(right[False])),
            ("absent things given no answer", sum(right[True]), len(right[True])),
            ("given a wrong answer", wrong, len(right[False]) + len(right[True])),
        ):
            click.echo(f"tables/{group.name}: {title} {100 * count / total:.1f} ({count} of {total})")


def report_people(name: str, run: Run) -> None:
    report_accuracy(f"{name}/{run.split}", run.data / "questions" / name / f"{run.split}.jsonl.gz", run.scratch / name)


def report_cases(run: Run) -> None:
    report_accuracy("cases", run.data.parent / "cases" / "questions.jsonl", run.scratch / "cases", lists_misses=True)


def report_squad(run: Run) -> None:
    kb = run.store("squad", run.data / "questions" / "squad" / "articles")
    report_passage_accuracy(f"squad/{run.split}", kb, run.questions(f"squad/{run.split}.jsonl.gz"))


def report_manuals(run: Run) -> None:
    directory = Path(__file__).parent / "documents" / run.split
    kb = run.store(f"manuals-{run.split}", directory / "data")
    report_passage_accuracy(f"manuals/{run.split}", kb, read_examples(directory / "questions.jsonl"))


def report_wikipedia(run: Run) -> None:
    """The open KB with and without the articles, on at most 400 questions of each set."""
    kb = open_store(run.scratch / "wikipedia.duckdb", run.data / "kb", run.data / "text" / "wikipedia")
    for name in (f"trec/{run.split}", f"webquestions/{run.split}"):
        examples = sample_examples(run.data / "questions" / f"{name}.jsonl", 400)
        report_passage_accuracy(f"{name} without passages", oqa.open(kb.path, without=["passages"]), examples)
        report_passage_accuracy(name, kb, examples)


SUITES: dict[str, Callable[[Run], None]] = {
    "open": open_questions,
    "recall": recall,
    "ablations": ablations,
    "geoquery": geoquery,
    "metaqa": metaqa,
    "tables": tables,
    "spider": partial(report_people, "spider"),
    "wtq": partial(report_people, "wtq"),
    "cases": report_cases,
    "squad": report_squad,
    "manuals": report_manuals,
    "wikipedia": report_wikipedia,
}


@click.command()
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--only", multiple=True, type=click.Choice(list(SUITES)))
@click.option("--split", default="test", type=click.Choice(["dev", "test"]), help="Use dev while tuning.")
@click.option("--chart", default="docs/precision-recall.png", type=click.Path(path_type=Path))
@click.option(
    "--text", type=click.Path(exists=True, path_type=Path), help="Exported extractions, for one more ablation."
)
@click.option("--stores", type=click.Path(path_type=Path), help="Keep the loaded stores here, for the next run.")
def main(data: Path, only: tuple[str, ...], split: str, chart: Path, text: Path | None, stores: Path | None) -> None:
    with TemporaryDirectory() as scratch:
        run = Run(data, stores or Path(scratch), split, chart, text)
        for name in only or SUITES:
            SUITES[name](run)


if __name__ == "__main__":
    main()
