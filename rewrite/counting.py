"""Counts the argument pairs that relations share, one hash partition of pairs at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import polars as pl
import pyarrow as pa
from duckdb import DuckDBPyConnection

from oqa.kbs.partitions import map_partitions
from oqa.kbs.rule_tables import frame_of
from oqa.kbs.schema import Kind
from oqa.kbs.shuffle import Workspace, repeated, self_join_batches, stacked
from oqa.kbs.text import ALIAS, IS_A

_BYTES_PER_FACT = 300
# Several chunks wait for each core.
_BYTES_PER_QUEUED_FACT = 400
_BYTES_PER_JOINED_ROW = 200
_BYTES_OF_COUNTS_PER_FACT = 20
_FEWEST_CHUNKS = 8

_SPELLINGS = f"""
SELECT relation, key, negated, r.facts, source
FROM oqa.relations r JOIN oqa.parts USING (part)
WHERE key NOT IN ('{IS_A}', '{ALIAS}', '')
"""

# A year stands in for its dates, so that `born in 1932` meets `1932-05-01`. Two full dates must still be equal.
_FACTS = f"""
SELECT node, relation,
    CASE WHEN kind = {Kind.DATE} OR (kind = {Kind.NUMBER} AND value BETWEEN 1000 AND 2999 AND value = floor(value))
        THEN -10000 - floor(value)::INTEGER ELSE other END AS other,
    CASE WHEN kind = {Kind.DATE} AND value != floor(value) THEN other ELSE 0 END AS date
FROM oqa.edges WHERE relation > 0 AND node != other
"""


@dataclass(frozen=True)
class SharedPairs:
    """Relations are numbered by their row in `relations`."""

    # key, negated, home: the source that gave most of its facts.
    relations: pl.DataFrame
    # rel1, rel2, inverted, shared.
    shared: pl.DataFrame
    # rel, home, pairs: the relation's argument pairs that also have a relation of that home, itself included.
    known: pl.DataFrame


def count_shared_pairs(
    cursor: DuckDBPyConnection, facts: int, space: Workspace, min_shared: int, max_relations: int
) -> SharedPairs | None:
    relations, numbers = _number_relations(frame_of(cursor, _SPELLINGS))
    partitions = space.partition_count(facts, _BYTES_PER_FACT)
    chunks = _fact_chunks(cursor, min(space.rows_that_fit(_BYTES_PER_QUEUED_FACT), facts // _FEWEST_CHUNKS + 1))
    # Always local, since only this machine need see the store.
    map_partitions(
        lambda chunk: space.scatter("facts", partitions, chunk[0], _by_pair(chunk[1], numbers), "pair"),
        enumerate(chunks),
    )
    space.write("homes", 0, 0, relations.select("home"))
    sums = space.partition_count(facts, _BYTES_OF_COUNTS_PER_FACT)
    known = stacked(space.run(partial(_count, space, sums, max_relations), partitions, "pairing relations"))
    shared = stacked(space.run(partial(_total, space, min_shared), sums, "summing"))
    if known is None or shared is None:
        return None
    return SharedPairs(relations, shared, known.group_by("rel", "home").agg(pl.col("pairs").sum()))


def _number_relations(spellings: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
    """The distinct keys, and at the index of each spelling the number of its key."""
    rel = pl.col("relation").min().over("key").rank("dense") - 1
    spellings = spellings.with_columns(rel=rel, home=pl.col("source").rank("dense"))
    relations = (
        spellings.group_by("rel", "home")
        .agg(pl.col("key").first(), pl.col("negated").any(), pl.col("facts").sum())
        .sort("rel", "facts", "home")
        .filter(pl.col("rel").is_last_distinct())
        .select("key", "negated", "home")
    )
    size = spellings.select(pl.col("relation").max().fill_null(0) + 2).item()
    numbers = pl.repeat(None, size, dtype=pl.UInt32, eager=True).scatter(spellings["relation"], spellings["rel"])
    return relations, numbers


def _fact_chunks(cursor: DuckDBPyConnection, most_rows: int) -> Iterator[pl.DataFrame]:
    # DuckDB ends a batch with each row group, which would make thousands of tiny files.
    batches, rows = [], 0
    for batch in cursor.sql(_FACTS).to_arrow_reader(most_rows):
        batches.append(batch)
        rows += batch.num_rows
        if rows >= most_rows:
            yield pl.DataFrame(pa.Table.from_batches(batches).combine_chunks())
            batches, rows = [], 0
    if rows:
        yield pl.DataFrame(pa.Table.from_batches(batches).combine_chunks())


def _by_pair(facts: pl.DataFrame, numbers: pl.Series) -> pl.DataFrame:
    """A pair has its smaller entity first. `way` is twice the relation, plus 1 if the fact runs the other way."""
    node, other = pl.col("node"), pl.col("other")
    return facts.select(
        "date",
        pair=pl.min_horizontal(node, other).cast(pl.Int64) * (1 << 32) + pl.max_horizontal(node, other),
        way=pl.lit(numbers).gather(pl.col("relation").clip(upper_bound=len(numbers) - 1)) * 2 + (node > other),
    ).drop_nulls("way")


def _count(space: Workspace, sums: int, max_relations: int, partition: int) -> pl.DataFrame | None:
    spilled, homes_file = space.read("facts", partition), space.read("homes", 0)
    if spilled is None or homes_file is None:
        return None
    home = pl.lit(homes_file.collect()["home"]).gather(pl.col("way") // 2)
    facts = spilled.collect()
    # Most pairs have one fact, and need only be counted.
    again = repeated(facts["pair"])
    ways = facts.filter(again).group_by("pair", "way").agg(pl.col("date").min())
    distinct = pl.concat([facts["way"].filter(~again), ways["way"]])
    known = [distinct.value_counts(name="pairs").select("way", home, "pairs")]

    ways = ways.filter(repeated(ways["pair"], max_relations)).with_columns(home=home)
    way, way2, date, date2 = pl.col("way"), pl.col("way2"), pl.col("date"), pl.col("date2")
    for number, batch in enumerate(self_join_batches(ways, "pair", space.rows_that_fit(_BYTES_PER_JOINED_ROW))):
        joined = batch.join(batch, on="pair", suffix="2")
        foreign = joined.filter(pl.col("home") != pl.col("home2")).unique(["pair", "way", "home2"])
        known.append(foreign.group_by("way", home="home2").len("pairs"))
        shared = (
            joined.lazy()
            .filter(way < way2, (date == date2) | (date == 0) | (date2 == 0))
            .group_by("way", "way2")
            .len("shared")
            .select("shared", rel1=way // 2, rel2=way2 // 2, inverted=way % 2 != way2 % 2)
        )
        space.scatter("shared", sums, f"{partition}-{number}", shared.collect(), "rel1")
    return pl.concat(known).select("home", pl.col("pairs").cast(pl.Int64), rel=way // 2)


def _total(space: Workspace, min_shared: int, partition: int) -> pl.DataFrame | None:
    counts = space.read("shared", partition)
    if counts is None:
        return None
    # A pair under both directions of one relation is two shared facts.
    weight = 1 + (pl.col("rel1") == pl.col("rel2")).cast(pl.Int64)
    totals = (
        counts.group_by("rel1", "rel2", "inverted")
        .agg(shared=(pl.col("shared") * weight).sum())
        .filter(pl.col("shared") >= min_shared)
        .collect()
    )
    mirrored = totals.filter(pl.col("rel1") != pl.col("rel2")).rename({"rel1": "rel2", "rel2": "rel1"})
    return pl.concat([totals, mirrored.select(totals.columns)])
