"""The word substitutions that paraphrases imply: few questions fit a whole template, but most share a word with one."""

import polars as pl
from duckdb import DuckDBPyConnection

from oqa.kbs.rule_tables import execute_with, frame_of
from oqa.kbs.rules import USER, VETO
from oqa.paraphrase.wording import FUNCTION_WORDS, SLOT

# When more words than this differ on one side, it is unclear which stands for which.
MAX_CHANGED_WORDS = 2
SMOOTHING = 5
MIN_SCORE = 0.02

# These two ask for a kind of thing, as `place` and `year` do.
_IGNORED = sorted((FUNCTION_WORDS | {SLOT}) - {"where", "when"})


def derive_substitutes(pairs: pl.DataFrame, min_count: int) -> pl.DataFrame:
    """Rows of (word1, word2, score) in both orders, from rows of (template1, template2, count).

    The score is the cosine of how often the words replace each other, among all the times that each is replaced.
    """
    swaps = _swaps(pairs)
    return (
        swaps.group_by("word1", "word2")
        .agg(pl.col("count").sum(), weight=(pl.col("count") * pl.col("share")).sum())
        .with_columns(total1=pl.col("weight").sum().over("word1"), total2=pl.col("weight").sum().over("word2"))
        .with_columns(score=(pl.col("weight") / ((pl.col("total1") * pl.col("total2")).sqrt() + SMOOTHING)).round(4))
        .filter(pl.col("count") >= min_count, pl.col("score") >= MIN_SCORE)
        .select("word1", "word2", "score")
    )


def refresh_substitutes(connection: DuckDBPyConnection) -> None:
    """Derives `oqa.substitutes` anew. Where a user's rule or veto changes just one word, that scores 1 or 0."""
    pairs = frame_of(connection, "SELECT template1, template2, coalesce(count, 1) AS count, origin FROM oqa.templates")
    decided = _swaps(pairs.filter(pl.col("origin").is_in([USER, VETO]))).filter(share=1)
    substitutes = (
        pl.concat(
            [
                decided.select("word1", "word2", score=(pl.col("origin") == USER).cast(pl.Float64)).sort("score"),
                derive_substitutes(pairs.filter(pl.col("origin") != VETO), min_count=1),
            ]
        )
        .unique(["word1", "word2"], keep="first")
        .sort("word1", "word2")
    )
    connection.execute("DELETE FROM oqa.substitutes")
    execute_with(connection, "INSERT INTO oqa.substitutes BY NAME FROM given", substitutes)


def _swaps(pairs: pl.DataFrame) -> pl.DataFrame:
    """Each word that only one template has, against each that only the other has, with its `share` of the change."""
    first, second = (pl.col(side).str.split(" ") for side in ("template1", "template2"))
    content = pl.element().filter(~pl.element().is_in(_IGNORED))
    sizes = [pl.col(side).list.len() for side in ("word1", "word2")]
    swaps = (
        pairs.select(
            pl.exclude("template1", "template2"),
            word1=first.list.set_difference(second).list.eval(content),
            word2=second.list.set_difference(first).list.eval(content),
        )
        .filter(size.is_between(1, MAX_CHANGED_WORDS) for size in sizes)
        .with_columns(share=1 / (sizes[0] * sizes[1]))
        .explode("word1")
        .explode("word2")
    )
    return pl.concat([swaps, swaps.with_columns(word1="word2", word2="word1")])
