"""Reads clusters of questions that mean the same, and puts each question in template words."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import polars as pl

from oqa.kbs.directories import list_files
from oqa.kbs.errors import OqaError
from oqa.kbs.rule_files import TRUTH, records_of, text_file
from oqa.kbs.text import plain, plain_texts
from oqa.paraphrase.wording import template_word

_PAIR_COLUMNS = ("question1", "question2")
_PAIR_HEADER = re.compile(r"question1|question2|question[ _]1\W+question[ _]2", re.IGNORECASE)
_LETTER = re.compile(r"[^\W\d_]")


def read_clusters(paths: Iterable[str | Path]) -> Iterator[list[str]]:
    """One cluster a line: its `q:` fields, or its columns question1 and question2, or all its fields."""
    for path in map(Path, paths):
        found = False
        with text_file(path) as file:
            for questions in _questions(path, records_of(path, file)):
                if len(questions) > 1:
                    found = True
                    yield questions
        if not found:
            raise OqaError(f"{path} has no paraphrases: put questions that mean the same on one line, parted by tabs")


def list_cluster_files(paths: Iterable[str | Path]) -> list[Path]:
    return list(chain.from_iterable(_files(Path(path)) for path in paths))


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = list_files(path)
    if not files:
        raise OqaError(f"the folder {path} is empty: name files of question clusters")
    return files


def _questions(path: Path, records: Iterator[list[str]]) -> Iterator[list[str]]:
    for record in records:
        if record and record[0].startswith(("q:", "a:")):
            yield [field[2:] for field in record if field.startswith("q:")]
        elif _PAIR_HEADER.search(" ".join(record)):
            yield from _labelled_pairs(path, [plain(field).replace(" ", "") for field in record], records)
        else:
            # Ids and word alignments have no letters.
            fields = (field.strip() for field in record if _LETTER.search(field))
            yield [field.removeprefix("q:") for field in fields if not field.startswith("a:")]


def _labelled_pairs(path: Path, header: list[str], records: Iterator[list[str]]) -> Iterator[list[str]]:
    if not set(_PAIR_COLUMNS) <= set(header):
        raise OqaError(f"{path} lacks question1 or question2: part its columns by tabs, or by commas in a .csv file")
    for record in records:
        if len(record) < len(header) or not "".join(record).strip():
            continue
        row = dict(zip(header, record, strict=False))
        label = row.get("isduplicate", "1")
        same = TRUTH.get(label.strip(' "').lower().removesuffix(".0"))
        if same is None:
            raise OqaError(f"{path} has {label!r} under is_duplicate: write 1 for a paraphrase and 0 otherwise")
        if same:
            yield [row[column] for column in _PAIR_COLUMNS if row[column].strip()]


def in_template_words(questions: pl.DataFrame) -> pl.DataFrame:
    """Gives each distinct (cluster, question) as `wording.template_words` would, working once on each spelling."""
    tokens = (
        questions.select("cluster", token=pl.col("question").str.split(" "))
        .with_row_index("row")
        .explode("token")
        .drop_nulls()
    )
    spellings = tokens["token"].unique()
    words = [[word for word in map(template_word, text.split()) if word] for text in plain_texts(spellings.to_list())]
    vocabulary = pl.DataFrame({"token": spellings, "word": pl.Series(words, dtype=pl.List(pl.String))})
    is_last = pl.col("row").ne_missing(pl.col("row").shift(-1))
    return (
        tokens.join(vocabulary.explode("word").drop_nulls(), on="token", maintain_order="left_right")
        .filter((pl.col("word") != "do") | is_last)
        .group_by("row")
        .agg(pl.col("cluster").first(), question=pl.col("word").str.join(" "))
        .select("cluster", "question")
        .unique()
    )
