"""Freebase properties and types as words."""

import re
from functools import cache

import polars as pl

from oqa.etl.readers.words import segment_if_sure
from oqa.etl.reading import ignore, map_distinct
from oqa.etl.report import FileReport
from oqa.kbs.text import ALIAS, IS_A, PREPOSITIONS, relation_words

_PATH = r"(?:/[a-z0-9_]+){2,}"
TYPE_PATTERN = f"^{_PATH}$"
PROPERTY_PATTERN = rf"^(?:www\.freebase\.com)?{_PATH}(?:\.{_PATH})*$"

_NAMED_PROPERTIES = {
    "/type/object/type": IS_A,
    "/type/object/name": "name",
    "/common/topic/notable_types": IS_A,
    "/common/topic/alias": ALIAS,
    "/common/topic/description": "description",
    "/common/topic/official_website": "official website",
    "/common/topic/subjects": "subjects",
    "/common/topic/subject_of": "subject of",
}
_HOUSEKEEPING = re.compile(r"/(?:type|common|freebase|dataworld|pipeline|kg|key|base/(?:ontologies|skosbase|tagit))/")
_HOUSEKEEPING_TYPE = re.compile(r"^/base/(?:schemastaging|type_ontology)/|(?:[/_]topic|_base)$")


def is_property(relation: str) -> bool:
    return bool(re.match(PROPERTY_PATTERN, relation))


def _words(segment: str) -> list[str]:
    # `spouse_s` stands for "spouse(s)".
    return " ".join(segment_if_sure(word) for word in segment.split("_") if word != "s").split()


def _singular(word: str) -> str:
    return word.removesuffix("s")


@cache
def property_words(path: str) -> str | None:
    """None for a property that only serves Freebase's own upkeep."""
    path = path.removeprefix("www.freebase.com")
    if path in _NAMED_PROPERTIES:
        return _NAMED_PROPERTIES[path]
    if _HOUSEKEEPING.match(path):
        return None
    first, *others = (step.split("/")[1:] for step in path.split("."))
    words = _words(first[-1])
    if len(first) > 2 and _singular(first[-1]) == _singular(first[-3]):
        words = [word for word in _words(first[-2]) if _singular(word) != _singular(first[-3])] + words
    for step in others:
        said = {_singular(word) for word in words}
        added = [word for word in _words(step[-1]) if _singular(word) not in said or word in PREPOSITIONS]
        words += [] if PREPOSITIONS.issuperset(added) else added
    return " ".join(words) or path


def type_words(path: str) -> str | None:
    if _HOUSEKEEPING.match(path) or _HOUSEKEEPING_TYPE.search(path):
        return None
    return " ".join(_words(path.rpartition("/")[2])) or None


def reword(facts: pl.DataFrame, relations: pl.Series, report: FileReport) -> pl.DataFrame:
    """Words for the properties and types among `facts`, whose distinct `relations` are given."""
    paths = relations.filter(relations.str.contains(PROPERTY_PATTERN))
    if len(paths):
        words = map_distinct(paths, property_words)
        is_path = pl.lit(True) if len(paths) == len(relations) else pl.col("rel").is_in(paths.implode())
        facts = facts.with_columns(
            rel=pl.col("rel").replace(paths, words),
            rel_id=pl.when(is_path).then("rel").otherwise(_optional(facts, "rel_id")),
        )
        facts = ignore(report, facts, pl.col("rel").is_null())
        relations = relations.replace(paths, words).drop_nulls()
    likely = relations.filter(relations.str.contains(r"(?i)^is a$|type$"))
    if is_a := [relation for relation in likely if relation_words(relation) == IS_A]:
        return _reword_types(facts, pl.col("rel").is_in(is_a), report)
    return facts


def _optional(facts: pl.DataFrame, name: str) -> pl.Expr:
    return pl.col(name) if name in facts.columns else pl.lit(None, pl.String)


def _reword_types(facts: pl.DataFrame, is_a: pl.Expr, report: FileReport) -> pl.DataFrame:
    # A path in a user's own `type` fact may be a file's: it is a Freebase type only if it is also the id.
    is_freebase = (_optional(facts, "rel_id") == "/type/object/type") | (_optional(facts, "arg2_id") == pl.col("arg2"))
    is_type = is_a & is_freebase & pl.col("arg2").str.contains(TYPE_PATTERN) & ~pl.col("arg2").str.contains("^/[mg]/")
    types = facts.select(pl.when(is_type).then("arg2")).to_series()
    if types.null_count() == len(types):
        return facts
    is_type = pl.lit(types.is_not_null())
    facts = facts.with_columns(
        rel=pl.when(is_type).then(pl.lit(IS_A)).otherwise("rel"),
        arg2=pl.when(is_type).then(map_distinct(types, type_words)).otherwise("arg2"),
        arg2_id=pl.coalesce(types, _optional(facts, "arg2_id")),
    )
    return ignore(report, facts, pl.col("arg2").is_null())
