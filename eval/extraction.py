"""Extraction's accuracy on CaRB, and its speed beside spaCy's bare parse of the same text."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from xopen import xopen

import oqa
from oqa.etl.extraction.documents import read_partitions
from oqa.etl.extraction.passages import passages
from oqa.etl.extraction.tree import BATCH_SIZE, load_parser

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("sentences", type=_FILE)
@click.argument("gold", type=_FILE)
@click.argument("scorer", type=_FILE)
def carb(sentences: Path, gold: Path, scorer: Path) -> None:
    """Scores all SENTENCES, the odd lines (which the rules were tuned on) and the even ones."""
    lines = sentences.read_text(encoding="utf-8").splitlines()
    predicted = ["\t".join(triple[:4]) + "\n" for triple in oqa.extract_triples([sentences], sentence_per_line=True)]
    with xopen(gold, encoding="utf-8") as file:
        truths = list(file)
    with TemporaryDirectory() as name:
        files = [Path(name, "gold.tsv"), Path(name, "predicted.tsv")]
        files[1].write_text("".join(predicted), encoding="utf-8")
        for part, chosen in (("all", lines), ("tuned", lines[::2]), ("held out", lines[1::2])):
            wanted = set(map(_letters, chosen))
            kept = (truth for truth in truths if part == "all" or _letters(truth.partition("\t")[0]) in wanted)
            files[0].write_text("".join(kept), encoding="utf-8")
            figures = subprocess.run([sys.executable, scorer, *files], capture_output=True, check=True).stdout
            print(json.dumps({"sentences": part, **json.loads(figures)}))


def _letters(sentence: str) -> str:
    return "".join(filter(str.isalnum, sentence))


@main.command()
@click.argument("articles", type=_FILE)
@click.option("--documents", default=12, show_default=True)
@click.option("--repeats", default=3, show_default=True)
def speed(articles: Path, documents: int, repeats: int) -> None:
    """CPU time from file to triples over the first documents of a JSON Lines file, against parsing alone.

    The bare parse runs the same three components on just the prose that extraction parses.
    """
    parser = load_parser()
    with TemporaryDirectory() as name, xopen(articles, encoding="utf-8") as lines:
        # Alone, a document is small enough to be parsed in this process, whose CPU time is read.
        samples = [Path(name, f"{number}.jsonl") for number in range(documents)]
        for sample, line in zip(samples, islice(lines, documents), strict=True):
            sample.write_text(line, encoding="utf-8")
        bare = full = words = 0.0
        for sample in samples:
            found = (document for partition in read_partitions([sample]) for document in partition.documents)
            texts = [passage.text for document in found for passage in passages(document)]
            words += sum(len(text.split()) for text in texts)
            parse = partial(parser.pipe, texts, batch_size=BATCH_SIZE)
            extract = partial(oqa.extract_triples, [sample])
            times = [(_cpu_seconds(parse), _cpu_seconds(extract)) for _ in range(repeats)]
            bare += min(seconds for seconds, _ in times)
            full += min(seconds for _, seconds in times)
    rates = {"parse words/s": round(words / bare), "extract words/s": round(words / full)}
    print(json.dumps({"words": int(words), **rates, "ratio": round(bare / full, 3)}))


def _cpu_seconds(work: Callable[[], Iterable[object]]) -> float:
    start = time.process_time()
    for _ in work():
        pass
    return time.process_time() - start


if __name__ == "__main__":
    main()
