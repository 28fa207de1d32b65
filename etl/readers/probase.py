"""Probase: how often each instance was seen with each concept."""

from collections.abc import Callable, Iterator

import polars as pl

from oqa.etl.head import Head
from oqa.etl.readers.columns import is_relation_like
from oqa.etl.reading import Reading, field, reject
from oqa.kbs.text import IS_A


def with_probabilities(reading: Reading, read: Callable[[Reading], Iterator[pl.DataFrame]]) -> Iterator[pl.DataFrame]:
    """Adds P(concept | instance) to is-a facts that have counts, which takes two passes."""
    instance = pl.col("arg1").hash().alias("instance")
    is_a = pl.col("rel") == IS_A
    totals = pl.DataFrame(schema={"instance": pl.UInt64, "total": pl.Int64})
    for facts in read(reading.rehearsal()):
        seen = facts.filter(is_a).select(instance, total=pl.col("count").cast(pl.Int64))
        totals = pl.concat([totals, seen]).group_by("instance").sum()
    for facts in read(reading):
        joined = facts.with_columns(instance).join(totals, on="instance", how="left", maintain_order="left")
        probability = pl.when(is_a & (pl.col("total") > 0)).then(pl.col("count") / pl.col("total"))
        yield joined.with_columns(confidence=probability).drop("instance", "total")


def _is_row(row: list[str]) -> bool:
    return len(row) == 3 and row[2].strip().isdecimal() and len(row[2]) < 10 and not row[1].isdecimal()


def is_dump(head: Head) -> bool:
    """Triples with whole numbers as objects have the same shape, but their middle column is the one that repeats."""
    rows = [row for row in head.tab_rows if _is_row(row)]
    if not rows or not _is_row(head.tab_rows[0]) or not head.mostly(_is_row):
        return False
    if any(word in head.name.name.lower() for word in ("probase", "concept")):
        return True
    concepts, instances, counts = zip(*rows, strict=True)
    is_ranked = list(counts) == sorted(counts, key=int, reverse=True)
    return (
        sum(concept.islower() for concept in concepts) > 0.9 * len(rows)
        and 2 * sum(map(is_relation_like, instances)) < len(rows)
        and len(set(instances)) >= len(set(concepts))
        and (is_ranked or len(set(instances)) >= max(20, len(rows) / 2))
    )


def read_dump(reading: Reading) -> Iterator[pl.DataFrame]:
    reading.report.note("read as concept, instance, count; if its rows are triples, load it with --format triples")
    return with_probabilities(reading, _read_counts)


def _read_counts(reading: Reading) -> Iterator[pl.DataFrame]:
    for rows in reading.rows(4):
        count = field(2).cast(pl.Int32, strict=False)
        malformed = field(0).is_null() | field(1).is_null() | count.is_null() | (count < 0) | field(3).is_not_null()
        rows = reject(reading.report, rows, malformed, "expected a concept, an instance and a count")
        yield rows.select("line", arg1=field(1), rel=pl.lit(IS_A), arg2=field(0), count=count, extracted=True)
