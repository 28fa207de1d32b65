"""Links ids of different schemes that have the same name."""

from collections.abc import Callable

import polars as pl

from oqa.kbs.linking.known import Known
from oqa.kbs.linking.merging import NO_MOVES, merge
from oqa.kbs.schema import Scheme

# Sharing a neighbour that this many candidates have, such as a gender, is only half a reason to link.
_COMMON_NEIGHBOUR = 200


def link_ids(mentions: pl.DataFrame, known: Known, neighbours: Callable[[pl.Series], pl.DataFrame]) -> pl.DataFrame:
    identified = mentions.filter(pl.col("scheme") != Scheme.NONE)
    rivals = identified.filter(
        (pl.col("scheme").min() != pl.col("scheme").max()).over("form"),
        pl.col("group").max().over("form") >= known.next_entity,
    )
    if rivals.is_empty():
        return NO_MOVES
    candidates = rivals.group_by("form", "group", "scheme").agg(
        pl.col("key").first(), pl.col("several_words").any(), pl.col("facts").sum()
    )
    alone = pl.len().over("form", "scheme") == 1
    doubtful = candidates.filter(~(alone & pl.col("several_words")).all().over("form"))

    # Numbers serve as ids only within a source, but the same number with the same name is no accident.
    own_ids = rivals.filter(pl.col("id").str.contains("^[0-9]+$")).select(
        "group", key=pl.col("id").hash().reinterpret(signed=True)
    )
    around = pl.concat([neighbours(doubtful["group"].unique()), own_ids]).unique().rename({"key": "neighbour"})
    around = around.with_columns(score=pl.when(pl.len().over("neighbour") < _COMMON_NEIGHBOUR).then(2).otherwise(1))
    clues = doubtful.join(around, on="group").filter(pl.col("neighbour") != pl.col("key"))
    telling = clues.filter(pl.len().over("form", "scheme", "neighbour") == 1)
    by_facts = (
        _pairs(telling, "form", "neighbour")
        .group_by("group", "other")
        .agg(pl.col("score").sum(), pl.col("facts").max())
        .filter(pl.col("score") >= 2)
        .sort("score", "facts", "group", "other", descending=[True, True, False, False])
    )
    by_name = _pairs(candidates.filter(alone, "several_words"), "form").sort("group", "other")

    schemes = pl.concat([candidates.select("group", "scheme"), known.schemes(candidates["group"])])
    pairs = pl.concat([frame.select("group", "other") for frame in (by_facts, by_name)])
    return merge(pairs, schemes.select("group", slot="scheme", value="group"), known.next_entity)


def _pairs(candidates: pl.DataFrame, *shared: str) -> pl.DataFrame:
    """Pairs each with the first that shares these columns, which is enough to join them all."""
    return candidates.with_columns(other=pl.col("group").min().over(shared)).filter(pl.col("group") != pl.col("other"))
