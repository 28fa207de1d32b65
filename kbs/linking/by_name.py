"""Links terms that have no id to the best entity of their name."""

import polars as pl

from oqa.kbs.linking.known import Known
from oqa.kbs.linking.merging import compatible, merge
from oqa.kbs.loading.terms import LEADING_ARTICLE, text_hashes
from oqa.kbs.schema import Scheme

_HAS_ID = -2
_TRIES = 4

curated = ~pl.col("extracted")


def with_forms(mentions: pl.DataFrame) -> pl.DataFrame:
    """Adds `form`, which ignores case, articles and spaces, and `family`, which also joins a plural to its singular.

    A name key folds more than is safe to merge on: `Marie` with `Mary`, `John Williams` with `John William`.
    """
    words = pl.col("plain").str.replace(LEADING_ARTICLE, "")
    mentions = mentions.with_columns(
        form=pl.when(pl.col("plain") == "").then("text").otherwise(words.str.replace_all(" ", "", literal=True)),
        several_words=words.str.contains(" ", literal=True),
    )
    varied = mentions.filter((pl.col("form").hash().min() != pl.col("form").hash().max()).over("key"))
    capitalised = pl.col("text").str.contains(r"\p{Lu}\S*$")
    forms = (
        varied.with_columns(capitalised=capitalised)
        .group_by("key", "form")
        .agg(
            pl.col("facts").sum(),
            always_capitalised=pl.col("capitalised").all(),
            curated_name=(pl.col("capitalised") & curated).any(),
            several_words=pl.col("several_words").all(),
        )
        .with_columns(
            full_name=pl.col("several_words") & (pl.col("always_capitalised") | pl.col("curated_name")),
            title=pl.col("always_capitalised") & pl.col("curated_name"),
        )
    )
    is_plural = forms["form"].str.ends_with("s") & (text_hashes(forms["form"]) != forms["key"])
    two_names = (pl.col("full_name") & pl.col("full_name_right")) | (pl.col("title") & pl.col("title_right"))
    singulars = (
        forms.filter(is_plural)
        .join(forms.filter(~is_plural), on="key")
        .filter(~two_names)
        .sort("facts_right", "form_right", descending=True)
        .unique("form", keep="first")
        .select("form", family="form_right")
    )
    return mentions.join(singulars, on="form", how="left").with_columns(
        pl.col("form").hash(), family=pl.coalesce("family", "form").hash()
    )


def link_repeated(mentions: pl.DataFrame, known: Known) -> pl.DataFrame:
    """A curated source's string stays the entity that it was."""
    bare = mentions.filter(curated, pl.col("scheme") == Scheme.NONE).select("group", "source", "text")
    is_new = pl.col("group") >= known.next_entity
    repeated = bare.filter(is_new).join(bare.filter(~is_new), on=["source", "text"])
    return repeated.group_by("group").agg(into=pl.col("group_right").min())


def link_curated(mentions: pl.DataFrame, known: Known) -> pl.DataFrame:
    """The closest spelling wins, then the most facts. Two strings of one source never meet."""
    next_entity = known.next_entity
    mentions = mentions.filter(curated).with_columns(
        pl.col("text", "plain").hash(), has_id=(pl.col("scheme") != Scheme.NONE).any().over("group")
    )
    spellings = mentions.group_by("family", "group", "text", "plain", "form", "has_id").agg(
        pl.col("facts").sum(), bare=(pl.col("scheme") == Scheme.NONE).any()
    )
    spellings = spellings.with_columns(pl.col("facts").sum().over("family", "group"))
    same_text, same_plain, same_form = (pl.col(name) == pl.col(f"{name}_right") for name in ("text", "plain", "form"))
    pairs = (
        spellings.filter(~pl.col("has_id"))
        .with_columns(has_rivals=pl.len().over("family") > 1)
        .join(spellings, on="family")
        .rename({"group_right": "other"})
        .filter(pl.col("group") != pl.col("other"), pl.max_horizontal("group", "other") >= next_entity)
        .with_columns(closeness=pl.sum_horizontal(same_text & pl.col("bare_right"), same_text, same_plain, same_form))
        .sort("closeness", "facts_right", "facts", "group", "other", descending=[True, True, True, False, False])
        .filter(pl.int_range(pl.len()).over("group") < _TRIES)
    )
    strings = mentions.select("group", slot=pl.col("source").cast(pl.Int64), value="text")
    ids = mentions.filter("has_id").select(
        "group", slot=pl.lit(_HAS_ID, pl.Int64), value=pl.col("group").cast(pl.UInt64)
    )
    claims = pl.concat([strings, ids]).unique()
    # A string with no rival for its name needs no second choice.
    pairs = compatible(pairs, claims).filter(pl.col("has_rivals") | pl.col("group").is_first_distinct())
    return merge(pairs, claims, next_entity)


def link_extracted(mentions: pl.DataFrame, known: Known) -> pl.DataFrame:
    """All extracted spellings of a family go to one entity, so that they join each other whatever else they join."""
    next_entity = known.next_entity
    is_new = pl.col("group") >= next_entity
    anchors = mentions.filter(curated)
    # An extractor's id only chooses among namesakes of several words. On single words it guesses `Phoenix` to be
    # a team, and would part some `oranges` from the rest.
    namesakes = (
        anchors.filter("several_words").drop_nulls("id").group_by("family", "id").agg(into=pl.col("group").min())
    )
    extracted = mentions.filter("extracted").join(namesakes, on=["family", "id"], how="left")
    believed = extracted.filter(is_new).drop_nulls("into")
    extracted = extracted.filter(pl.col("into").is_null()).drop("into")

    usage = extracted.group_by("form").agg(usage=pl.col("facts").sum())
    homes = extracted.group_by("family").agg(home=pl.col("group").min())
    settled = homes.join(anchors, left_on="home", right_on="group", how="semi")
    best = (
        anchors.join(homes.join(settled, on="family", how="anti"), on="family")
        .filter(is_new | (pl.col("home") >= next_entity))
        .join(usage, on="form", how="left")
        .group_by("family", "home", "group")
        .agg(
            # A source of common nouns, like text, writes them in lower case and gives them no ids.
            common=((pl.col("scheme") == Scheme.NONE) & (pl.col("text") == pl.col("text").str.to_lowercase())).any(),
            score=(pl.col("facts").sum().log1p() * (pl.col("usage").fill_null(0).max() + 1)),
        )
        .sort("common", "score", "group", descending=[True, True, False])
        .unique("family", keep="first")
        .with_columns(into=pl.when(pl.col("home") < next_entity).then("home").otherwise("group"))
    )
    homes = homes.join(best, on="family", how="left").select("family", into=pl.coalesce("into", "home"))
    adopted = best.filter(pl.col("into") < next_entity, is_new).sort("into").unique("group", keep="first")
    gathered = extracted.filter(is_new).join(homes, on="family")
    moves = pl.concat([frame.select("group", "into") for frame in (believed, gathered, adopted)]).unique()
    return moves.filter(pl.col("group") != pl.col("into"))
