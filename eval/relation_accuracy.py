"""Relation accuracy of the shipped Siamese scorer on SimpleQuestions dev.

Run it as `python -m eval.relation_accuracy FOLDER`. Every relation of train and dev is a candidate.
"""

import json
from pathlib import Path

import click
import numpy as np

from oqa.similarity.encoder import Encoder
from oqa.similarity.scorer import Similarity, Vectors
from training.relation_examples import make_freebase_relation, read_simple_questions


def relation_accuracy(similarity: Similarity, folder: Path) -> dict[str, float]:
    train, dev = (read_simple_questions(folder / f"{split}.jsonl.gz") for split in ("train", "dev"))
    paths = sorted({question.property for question in train + dev})
    patterns = similarity.patterns([question.text for question in dev])
    relations = similarity.relations([make_freebase_relation(path) for path in paths])
    figures: dict[str, float] = {"questions": len(dev), "relations": len(paths)}
    for name, asked, named in zip(Vectors._fields, patterns, relations, strict=True):
        chosen = np.array(paths)[(asked @ named.T).argmax(axis=1)]
        figures[name] = round(100 * float(np.mean(chosen == [question.property for question in dev])), 1)
    return figures


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    click.echo(json.dumps(relation_accuracy(Similarity(Encoder()), folder)))


if __name__ == "__main__":
    main()
