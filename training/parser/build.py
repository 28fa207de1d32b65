"""Rebuilds the learned parser in stages. A stage whose output is in the work directory is skipped."""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from oqa.parser.neural.decoding import MODEL_DIRECTORY
from training.parser.collect import collect_annotated, collect_spider, list_annotated_stores
from training.parser.corpus import read_questions, save_examples
from training.parser.dataset import assemble_dataset, encode_corpus


def run_module(module: str, *arguments: object) -> None:
    subprocess.run([sys.executable, "-m", f"training.{module}", *map(str, arguments)], check=True)


def list_stages(data: Path, work_directory: Path) -> dict[str, Callable[[], object]]:
    """By the name of each stage's output in `work_directory/parser`."""
    directory, stores = work_directory / "parser", work_directory / "stores"
    examples, pretrained, weights = (directory / name for name in ("examples.xz", "pretrained.pt", "weights.pt"))

    def convert_spider(split: str) -> None:
        forms_path = directory / f"spider-{split}-forms.jsonl"
        run_module(
            "spider_forms",
            "--shared",
            data.parent,
            "--split",
            split,
            "--stores",
            stores / "spider",
            "--output",
            forms_path,
        )

    def save_spider(split: str, corpus: str) -> None:
        questions = read_questions(data / "questions" / "spider" / f"{split}.jsonl.gz")
        collected = collect_spider(questions, directory / f"spider-{split}-forms.jsonl", stores / "spider")
        save_examples(list(collected), directory / f"{corpus}.pickle")

    def save_annotated() -> None:
        collected = [
            each for store in list_annotated_stores() for each in collect_annotated(store, stores / "annotated")
        ]
        (directory / "rejected.txt").write_text("\n".join(each for each in collected if isinstance(each, str)))
        save_examples([each for each in collected if not isinstance(each, str)], directory / "annotated.pickle")

    return {
        **{f"spider-{split}-forms.jsonl": partial(convert_spider, split) for split in ("train", "dev")},
        "spider.pickle": partial(save_spider, "train", "spider"),
        "spider-dev.pickle": partial(save_spider, "dev", "spider-dev"),
        "annotated.pickle": save_annotated,
        "wtq.pickle": partial(run_module, "parser.search", "--data", data, "--work-dir", work_directory),
        **{
            f"{corpus}.json": partial(encode_corpus, corpus, directory)
            for corpus in ("spider", "spider-dev", "annotated", "wtq", "everyday")
        },
        examples.name: partial(assemble_dataset, directory, examples),
        pretrained.name: partial(run_module, "parser.pretrained", pretrained),
        weights.name: partial(run_module, "parser.fitting", examples, pretrained, weights),
        "export": partial(run_module, "parser.export", examples, pretrained, weights, MODEL_DIRECTORY),
        "ranker": partial(run_module, "parser.ranker", "--data", data, "--work-dir", work_directory),
    }


@click.command(help=__doc__)
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--work-dir", "work_directory", default="build/parser", type=click.Path(path_type=Path))
@click.option("--only", multiple=True, metavar="STAGE", help="Run this stage, even if it has run before.")
def main(data: Path, work_directory: Path, only: tuple[str, ...]) -> None:
    work_directory = work_directory.resolve()
    (work_directory / "parser").mkdir(parents=True, exist_ok=True)
    for name, run_stage in list_stages(data.resolve(), work_directory).items():
        # An interrupted stage may leave part of its output, so completion has a marker of its own.
        marker = work_directory / "parser" / f"{name}.done"
        if name in only if only else not marker.exists():
            run_stage()
            marker.touch()


if __name__ == "__main__":
    main()
