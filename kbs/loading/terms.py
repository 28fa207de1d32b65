"""What each distinct term is: its kind, its keys, and what its id identifies."""

from collections.abc import Iterable
from itertools import chain

import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest

from oqa.kbs.loading.arrays import Integers, places_in, scattered
from oqa.kbs.loading.encoding import Use
from oqa.kbs.schema import Kind, Scheme
from oqa.kbs.text import folded_lines, plain_lines
from oqa.kbs.triples import ROW_ID_PREFIX
from oqa.kbs.values import VALUE_PATTERN, canonicalize_value, typed_value

LEADING_ARTICLE = "^(?:the|an?) "

_SLICE = 1 << 15


def text_hashes(texts: pl.Series) -> pl.Series:
    slices = (texts.slice(start, _SLICE).cast(pl.Binary).to_list() for start in range(0, len(texts), _SLICE))
    return pl.Series(_hashes(chain.from_iterable(slices)))


def _hashes(encoded: Iterable[bytes]) -> Integers:
    """`text_hash`, without a call into Python for each text."""
    return (np.fromiter(map(xxh3_64_intdigest, encoded), np.uint64) >> np.uint64(1)).view(np.int64)


def name_keys(texts: pl.Series) -> pl.DataFrame:
    """The columns `plain`, `key` and `exact`."""
    slices = [pl.DataFrame(schema={"plain": pl.String, "key": pl.Int64, "exact": pl.Int64})]
    # Slices of pure ASCII are normalised several times faster, so those texts go first.
    order = np.argsort((texts.str.len_bytes() != texts.str.len_chars()).to_numpy(), kind="stable")
    for start in range(0, len(texts), _SLICE):
        lines = texts.gather(order[start : start + _SLICE]).str.replace_all("\n", " ", literal=True).str.join("\n")
        plain = plain_lines(lines.item())
        key, exact = (_hashes(form.encode().split(b"\n")) for form in (folded_lines(plain), plain))
        words = pl.Series([plain]).str.split("\n").explode(empty_as_null=False)
        slices.append(pl.DataFrame({"plain": words, "key": key, "exact": exact & 0xFFFF}))
    return pl.concat(slices, rechunk=True)[places_in(order)]


def describe(terms: pl.DataFrame, parts: pl.DataFrame) -> pl.DataFrame:
    """Adds `extracted`, `kind`, `value`, `canonical` (of a value), `scheme`, `identity` and the name keys."""
    part_rows = terms["part"] - parts["part"][0]
    terms = terms.with_columns(*_values(terms), parts["extracted"].gather(part_rows))
    kind = (
        pl.when(pl.col("use") >= Use.LABEL)
        .then(Kind.LABEL.value)
        .when(pl.col("text") == pl.col("id"))
        .then(Kind.MEDIATOR.value)
        .otherwise(pl.col("kind").fill_null(Kind.THING.value))
    )
    terms = terms.with_columns(kind=kind.cast(pl.Int8))
    nameless = (pl.col("kind") == Kind.MEDIATOR) | (pl.col("use") == Use.CONTEXT)
    names = terms.select(pl.when(nameless).then(pl.lit("")).otherwise(pl.coalesce("canonical", "text"))).to_series()
    return terms.with_columns(*name_keys(names), *_identities(terms, parts))


def _values(terms: pl.DataFrame) -> pl.DataFrame:
    bare = pl.when(pl.col("id").is_null(), pl.col("use") == Use.ARGUMENT).then("text")
    rows = terms.select(bare.str.contains(VALUE_PATTERN).arg_true()).to_series()
    texts = terms["text"].gather(rows)
    distinct = texts.unique()
    typed = pl.DataFrame(
        [_parse_value(text) for text in distinct.to_list()],
        schema={"kind": pl.Int8, "value": pl.Float64, "canonical": pl.String},
        orient="row",
    ).with_columns(distinct)
    values = texts.to_frame().join(typed, on="text", maintain_order="left").drop("text")
    return pl.DataFrame([scattered(len(terms), rows.to_numpy(), column) for column in values])


def _parse_value(text: str) -> tuple[int, float, str] | tuple[None, None, None]:
    if not (typed := typed_value(text)):
        return None, None, None
    kind, value = typed
    return kind.value, value, canonicalize_value(text, kind)


def _identities(terms: pl.DataFrame, parts: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
    """Terms with equal identities are one entity. An extractor's ids are guesses, so they give none."""
    id_ = pl.col("id")
    trusted = (pl.col("kind") == Kind.MEDIATOR) | ((pl.col("kind") == Kind.THING) & ~pl.col("extracted"))
    scheme = (
        pl.when(pl.col("canonical").is_not_null())
        .then(Scheme.VALUE.value)
        .when(id_.is_null() | ~trusted)
        .then(Scheme.NONE.value)
        .when(id_.str.starts_with("/m/") | id_.str.starts_with("/g/"))
        .then(Scheme.FREEBASE_MID.value)
        .when(id_.str.starts_with("/en/") | id_.str.starts_with("/guid/"))
        .then(Scheme.FREEBASE_KEY.value)
        .when(id_.str.starts_with(ROW_ID_PREFIX))
        .then(Scheme.ROW.value)
        .otherwise(Scheme.OTHER.value)
    )
    terms = terms.select("id", "part", "canonical", scheme=scheme.cast(pl.Int32)).with_row_index("row")
    others = (
        terms.filter(pl.col("scheme") == Scheme.OTHER)
        .join(parts, on="part")
        .with_columns(
            scope=pl.when(id_.str.starts_with("_:"))
            .then("file " + pl.col("path"))
            .when(id_.str.contains("^[0-9]+$"))
            .then("source " + pl.col("source"))
        )
    )
    owner = pl.coalesce("scope", id_.str.extract("^[A-Za-z]+://([^/#?]+)"))
    owners = others.select(owner).to_series().drop_nulls().unique()
    numbers = (text_hashes(owners) % (1 << 30) + len(Scheme)).cast(pl.Int32)
    identified = pl.concat(
        [
            terms.filter(pl.col("scheme").is_between(Scheme.FREEBASE_MID, Scheme.ROW)).select("row", "scheme", "id"),
            terms.filter(pl.col("scheme") == Scheme.VALUE).select("row", "scheme", id="\n" + pl.col("canonical")),
            others.select(
                "row",
                scheme=owner.replace_strict(owners, numbers, default=pl.col("scheme"), return_dtype=pl.Int32),
                id=pl.concat_str("scope", "id", separator="\n", ignore_nulls=True),
            ),
        ]
    )
    rows = identified["row"].to_numpy()
    return (
        scattered(len(terms), rows, identified["scheme"]).fill_null(Scheme.NONE.value),
        scattered(len(terms), rows, text_hashes(identified["id"])).alias("identity"),
    )
