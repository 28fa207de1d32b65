"""ConceptNet's assertions."""

from collections.abc import Iterator

import polars as pl

from oqa.etl.head import Head
from oqa.etl.readers.words import camel_words
from oqa.etl.reading import Reading, field, ignore, map_distinct, reject


def is_assertions(head: Head) -> bool:
    return head.mostly(lambda row: len(row) >= 4 and row[0].startswith("/a/") and row[1].startswith("/r/"))


def _english_term(uri: pl.Expr) -> pl.Expr:
    return uri.str.extract("^/c/en/([^/]+)").str.replace_all("_", " ")


def read_assertions(reading: Reading) -> Iterator[pl.DataFrame]:
    report = reading.report
    for rows in reading.rows(5):
        malformed = field(1).is_null() | ~field(1).str.contains("^/r/.*[^/]$") | field(2).is_null() | field(3).is_null()
        rows = reject(report, rows, malformed, "expected an assertion, a relation, a start and an end")
        rows = rows.with_columns(arg1=_english_term(field(2)), arg2=_english_term(field(3)))
        rows = ignore(report, rows, pl.col("arg1").is_null() | pl.col("arg2").is_null())
        yield rows.select(
            "line",
            "arg1",
            "arg2",
            rel=map_distinct(rows["1"], lambda uri: camel_words(uri.rpartition("/")[2])),
            rel_id=field(1),
            context=field(4).str.json_path_match("$.surfaceText").str.replace_all(r"^\*|\[\[|\]\]", ""),
        )
