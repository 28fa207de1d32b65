"""Templates from training questions that resolved to the same relation."""

from collections.abc import Hashable, Iterable, Sequence

import polars as pl

from oqa.paraphrase.mining import scored_pairs
from oqa.paraphrase.slots import MAX_TEMPLATE_WORDS
from oqa.paraphrase.wording import template_of

# The group, the question's plain words, and the start and end of its mention.
GroupedQuestion = tuple[Hashable, Sequence[str], int, int]

# A template is paired only with its group's commonest, or a large group would make millions of pairs.
TARGETS_A_GROUP = 6


def group_templates(questions: Iterable[GroupedQuestion]) -> pl.DataFrame:
    """Rows of (group, template, fillers): how many different mentions filled the template in that group."""
    groups: dict[Hashable, int] = {}
    rows = [
        (groups.setdefault(group, len(groups)), template_of(words, start, end), " ".join(words[start:end]))
        for group, words, start, end in questions
    ]
    return (
        pl.DataFrame(rows, schema={"group": pl.Int64, "template": pl.String, "filler": pl.String}, orient="row")
        .filter(pl.col("template").str.count_matches(" ").is_between(1, MAX_TEMPLATE_WORDS))
        .group_by("group", "template")
        .agg(fillers=pl.col("filler").n_unique())
    )


def templates_from_groups(questions: Iterable[GroupedQuestion], min_count: int = 2) -> pl.DataFrame:
    """Rows for `oqa.templates`, of templates that each took `min_count` different mentions in a group they share."""
    seen = group_templates(questions).with_columns(total=pl.col("fillers").sum().over("template"))
    common = seen.filter(pl.col("fillers") >= min_count)
    targets = common.sort("fillers", "template", descending=[True, False]).group_by("group").head(TARGETS_A_GROUP)
    template, template2 = pl.col("template"), pl.col("template2")
    count = pl.min_horizontal("fillers", "fillers2")
    pairs = (
        common.join(targets, on="group", suffix="2")
        .filter(template != template2)
        .select(
            "group",
            template1=pl.min_horizontal(template, template2),
            template2=pl.max_horizontal(template, template2),
            count=count,
            # The chance that both ask for this group's relation, in units of `count`.
            spread=pl.col("total") / pl.col("fillers") * pl.col("total2") / pl.col("fillers2"),
        )
        .unique(["group", "template1", "template2"])
        .group_by("template1", "template2")
        .agg(pl.col("count").sum(), spread=1 / (1 / pl.col("spread")).sum())
        .with_columns(count1=pl.col("count") * pl.col("spread"), count2=pl.col("count") * pl.col("spread"))
    )
    return scored_pairs(pairs, int(seen["fillers"].sum()))
