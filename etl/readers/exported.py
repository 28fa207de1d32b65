"""How an export writes text, so that loading it loses nothing."""

from urllib.parse import unquote

import polars as pl

from oqa.etl.reading import map_distinct

# Followed by the text and the id, percent-encoded and parted by colons.
THING_PREFIX = "urn:oqa:thing:"
# Followed by the text, the id, the source and, for extracted facts, a mark.
RELATION_PREFIX = "urn:oqa:relation:"
EXTRACTED_MARK = "extracted"


def _part(iris: pl.Series, prefix: str, index: int) -> pl.Series:
    encoded = iris.str.strip_prefix(prefix).str.split(":").list.get(index, null_on_oob=True).replace("", None)
    return map_distinct(encoded, unquote)


def facts(statements: pl.DataFrame) -> pl.DataFrame:
    subjects, predicates = statements["subject"], statements["predicate"]
    things = statements.select(pl.when("is_node").then("object")).to_series()
    return statements.select(
        "line",
        arg1=pl.coalesce(_part(subjects, THING_PREFIX, 0), "subject"),
        rel=pl.coalesce(_part(predicates, RELATION_PREFIX, 0), "predicate"),
        arg2=pl.coalesce(_part(things, THING_PREFIX, 0), "object"),
        arg1_id=_part(subjects, THING_PREFIX, 1),
        rel_id=_part(predicates, RELATION_PREFIX, 1),
        arg2_id=_part(things, THING_PREFIX, 1),
        arg2_is_text="is_text",
        source=_part(predicates, RELATION_PREFIX, 2),
        extracted=_part(predicates, RELATION_PREFIX, 3).is_not_null(),
    )
