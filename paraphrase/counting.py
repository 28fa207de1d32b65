"""Counts the clusters in which two templates take the same filler, summed over hash partitions of the pairs."""

from functools import partial

import polars as pl

from oqa.kbs.shuffle import Workspace, repeated, self_join_batches, stacked
from oqa.paraphrase.merging import QUESTIONS
from oqa.paraphrase.slots import slots_of, spelled

# A filler under more templates than this marks a cluster that has drifted over a whole topic.
MAX_TEMPLATES_A_FILLER = 100

_BYTES_PER_JOINED_ROW = 200


def count_template_pairs(space: Workspace, partitions: int, min_count: int, max_slot_words: int) -> pl.DataFrame | None:
    """Rows of (template1, template2, count, count1, count2), all in clusters, for the merged questions in `space`.

    Unless `min_count` is 1, a pair needs two different fillers: with one, it is only two whole questions.
    """
    space.run(partial(_count, space, partitions, max_slot_words), partitions, "pairing templates")
    pairs = stacked(space.run(partial(_total, space, min_count), partitions, "summing"))
    if pairs is None:
        return None
    space.write("kept", 0, 0, pl.concat([pairs["template"], pairs["template2"]]).unique().to_frame())
    described = stacked(space.run(partial(_describe, space), partitions, "spelling templates"))
    assert described is not None
    templates = described.group_by("template").agg(pl.col("text").first(), pl.col("clusters").sum())
    pairs = pairs.join(templates, on="template").join(templates, left_on="template2", right_on="template", suffix="2")
    ordered = pl.col("text") < pl.col("text2")
    return pairs.select(
        template1=pl.min_horizontal("text", "text2"),
        template2=pl.max_horizontal("text", "text2"),
        count="count",
        count1=pl.when(ordered).then("clusters").otherwise("clusters2"),
        count2=pl.when(ordered).then("clusters2").otherwise("clusters"),
    )


def _count(space: Workspace, partitions: int, max_slot_words: int, partition: int) -> None:
    spilled = space.read(QUESTIONS, partition)
    if spilled is None:
        return
    questions = spilled.unique().collect()
    slots = slots_of(questions, max_slot_words).with_columns(group=pl.col("filler") ^ pl.col("cluster").hash())
    # No two rows of a group share a template, since a template and its filler make one question.
    slots = slots.filter(repeated(slots["group"], MAX_TEMPLATES_A_FILLER))
    space.write("distinct", partition, 0, questions)
    space.write("slots", partition, 0, slots.drop("filler", "group"))
    slots = slots.select("group", "cluster", "filler", "template")
    most_pairs = space.rows_that_fit(_BYTES_PER_JOINED_ROW)
    for number, batch in enumerate(self_join_batches(slots, "group", most_pairs)):
        pairs = (
            batch.lazy()
            .join(batch.lazy().select("group", template2="template"), on="group")
            .filter(pl.col("template") < pl.col("template2"))
            .select("template", "template2", "cluster", "filler")
        )
        space.scatter("pairs", partitions, f"{partition}-{number}", pairs.collect(), "template")


def _total(space: Workspace, min_count: int, partition: int) -> pl.DataFrame | None:
    spilled = space.read("pairs", partition)
    if spilled is None:
        return None
    pairs = spilled.collect()
    if min_count > 1:
        # Nearly every pair occurs once, and one number finds those faster than grouping does.
        pairs = pairs.filter(repeated(pairs["template"] ^ pairs["template2"].hash()))
    filler = pl.col("filler")
    return (
        pairs.group_by("template", "template2")
        .agg(count=pl.col("cluster").n_unique(), varied=filler.min() != filler.max())
        .filter(pl.col("count") >= min_count, pl.col("varied") | (min_count == 1))
        .drop("varied")
    )


def _describe(space: Workspace, partition: int) -> pl.DataFrame | None:
    slots, questions, kept = space.read("slots", partition), space.read("distinct", partition), space.read("kept", 0)
    if slots is None or questions is None or kept is None:
        return None
    return (
        slots.join(kept, on="template", how="semi")
        .group_by("template")
        .agg(pl.col("row", "start", "length").first(), clusters=pl.col("cluster").n_unique())
        .collect()
        .select("template", "clusters", text=spelled(pl.lit(questions.collect()["question"]).gather(pl.col("row"))))
    )
