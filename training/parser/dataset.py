"""Assembles all corpora into the one file that the network trains on."""

import json
import lzma
import pickle
import zlib
from collections import Counter
from functools import cache, lru_cache
from itertools import groupby
from pathlib import Path

from oqa.parser.neural.schema import Schema
from oqa.similarity.encoder import Encoder
from training.parser.corpus import ProgramExample, load_examples, read_store_schema
from training.parser.examples import CONSTANTS, Example, ExampleBuilder

# By corpus: the variants of each question, and the share of stores that is held out.
_CORPORA = {"spider": (7, 0), "spider-dev": (1, 1), "annotated": (4, 0.1), "wtq": (4, 0.03), "everyday": (5, 0.2)}


def is_held_out(corpus: str, store_name: str) -> bool:
    """Held-out stores measure the network, and then train the ranker on the errors that it makes on unseen data."""
    return zlib.crc32(store_name.encode()) % 100 < 100 * _CORPORA[corpus][1]


@lru_cache(maxsize=1)
def _get_schema(corpus: str, store_path: Path, directory: Path) -> Schema:
    saved = directory / "schemas" / f"{corpus}-{store_path.stem}.pickle"
    return pickle.loads(saved.read_bytes()) if saved.exists() else read_store_schema(store_path)


def encode_corpus(corpus: str, directory: Path) -> None:
    """Reads `<corpus>.pickle` and writes `<corpus>.json`."""
    builder, counts = ExampleBuilder(cache(Encoder().tokenize)), Counter[str]()
    train: list[list[Example]] = []
    dev: list[Example] = []

    def get_store_path(example: ProgramExample) -> Path:
        return example.store_path

    examples = sorted(load_examples(directory / f"{corpus}.pickle"), key=get_store_path)
    for store_path, group in groupby(examples, get_store_path):
        schema, is_dev = _get_schema(corpus, store_path, directory), is_held_out(corpus, store_path.stem)
        for example in group:
            variants = builder.build_variants(
                example.question, example.programs, schema, 1 if is_dev else _CORPORA[corpus][0]
            )
            counts["inexpressible" if not variants else "dev" if is_dev else "train"] += 1
            if is_dev:
                dev += [variant | {"corpus": corpus} for variant in variants]
            elif variants:
                train.append(variants)
    (directory / f"{corpus}.json").write_text(json.dumps({"train": train, "dev": dev}, separators=(",", ":")))
    print(corpus, dict(counts))


def assemble_dataset(directory: Path, output_path: Path) -> None:
    corpora = [json.loads((directory / f"{corpus}.json").read_text()) for corpus in _CORPORA]
    splits = {split: [each for corpus in corpora for each in corpus[split]] for split in ("train", "dev")}
    content = json.dumps(splits | {"constants": CONSTANTS}, separators=(",", ":"))
    output_path.write_bytes(lzma.compress(content.encode(), preset=3))
