"""The rows that a chunk of linked facts adds to each table, each in its table's order."""

from collections.abc import Iterator

import numpy as np
import polars as pl
import pyarrow.compute as pc

from oqa.kbs.connections import ROW_GROUP_SIZE
from oqa.kbs.loading.arrays import Integers, factorize, places_in, row_hashes, stable_order
from oqa.kbs.loading.encoding import Chunk
from oqa.kbs.loading.terms import LEADING_ARTICLE, name_keys
from oqa.kbs.schema import NAMED_KINDS, Kind, Role, Scheme
from oqa.kbs.text import head_noun

_NAME_COLUMNS = ("key", "exact", "entity", "part", "term", "facts", "scheme", "plain")
_MOST_WORDS = 127
_SLICE = 64 * ROW_GROUP_SIZE


def table_rows(chunk: Chunk, entities: Integers, first_term: int) -> Iterator[tuple[str, pl.DataFrame]]:
    # Terms are numbered in order of entity, so both columns rise together and compress to almost nothing.
    # A new entity then takes the number of its first term.
    by_part = stable_order(chunk.terms["part"].to_numpy())
    order = by_part[stable_order(entities[by_part])]
    places = places_in(order)
    terms = chunk.terms[order].with_columns(
        entity=entities[order], term=np.arange(first_term, first_term + len(order), dtype=np.int32)
    )
    entity = pl.col("entity")
    first_of_entity = pl.when(entity.ne_missing(entity.shift())).then("term").forward_fill()
    terms = terms.with_columns(entity=pl.when(entity < first_term).then(entity).otherwise(first_of_entity))

    def renumbered(*columns: str, first: int = 0) -> list[pl.Expr]:
        return [(pl.lit(pl.Series(places)).gather(pl.col(column)) + first).alias(column) for column in columns]

    facts = chunk.facts.with_columns(*renumbered("arg1", "arg2"), *renumbered("context", first=first_term))
    relations = chunk.relations.with_columns(renumbered("example_arg1", "example_arg2", first=first_term))
    del chunk
    yield "terms", terms.select("term", "part", "text", "id")
    yield from (("edges", edges) for edges in _edges(terms, facts))
    yield "relations", relations
    yield "ids", _by_hash(terms.select("entity", "part", "scheme", hash="identity").drop_nulls("hash"), "hash")
    names = _names(terms, facts)
    del terms, facts
    yield "names", _by_hash(names.drop("plain"), "key")
    yield from (("words", words) for words in _words(names))


def _by_hash(rows: pl.DataFrame, column: str) -> pl.DataFrame:
    return rows.sort(column, maintain_order=True)


def _slices(order: Integers) -> Iterator[Integers]:
    return (order[start : start + _SLICE] for start in range(0, len(order), _SLICE))


def _edges(terms: pl.DataFrame, facts: pl.DataFrame) -> Iterator[pl.DataFrame]:
    # Ends 2n and 2n + 1 are arg1 and arg2 of fact n.
    ends = facts.select("arg1", "arg2").to_numpy(order="c").ravel()
    order = stable_order(ends)
    is_node = (terms["kind"] != Kind.LABEL).to_numpy()
    first_term = terms["term"][0]
    far_ends = terms.select("kind", "value", other="entity", other_offset=pl.col("term") - pl.col("entity"))
    for end in _slices(order):
        end = end[is_node[ends[end]]]
        near, far = ends[end], ends[end ^ 1]
        sign = pl.Series(1 - 2 * (end & 1).astype(np.int32))
        yield facts.drop("arg1", "arg2", "is_a")[end >> 1].with_columns(
            *terms.select("part", node="entity")[near],
            *far_ends[far],
            relation=pl.col("relation") * sign,
            node_term=near + first_term,
        )


def _names(terms: pl.DataFrame, facts: pl.DataFrame) -> pl.DataFrame:
    holder = terms.select(pl.struct("entity", "part").rle_id()).to_series().to_numpy()
    totals = np.bincount(holder, terms["facts"].to_numpy()).astype(np.int32)
    terms = terms.with_columns(facts=totals[holder])
    named = terms.select(_NAME_COLUMNS).filter(terms["kind"].is_in(NAMED_KINDS))
    respelt = terms.filter(pl.col("canonical") != pl.col("text"))
    alias_facts = facts.select("arg1", "arg2").filter(terms["kind"].gather(facts["arg2"]) == Kind.LABEL)
    aliases = terms[alias_facts["arg2"]].with_columns(terms.select("entity", "facts")[alias_facts["arg1"]])
    members = facts.filter("is_a").group_by("arg2").len().sort("arg2")
    types = (
        terms[members["arg2"]].with_columns(facts=members["len"].cast(pl.Int32)).filter(pl.col("kind") == Kind.THING)
    )
    phrases = types.filter(pl.col("plain").str.replace(LEADING_ARTICLE, "").str.contains(" ", literal=True))
    heads = phrases.with_columns(name_keys(pl.Series(map(head_noun, phrases["plain"]), dtype=pl.String)))

    def rows(role: Role, frame: pl.DataFrame) -> pl.DataFrame:
        if role >= Role.TYPE:
            frame = frame.with_columns(pl.col("facts").sum().over("entity", "part", "key", "exact"))
        return frame.select(*_NAME_COLUMNS, role=pl.lit(role.value, pl.Int8))

    names = pl.concat(
        [
            rows(Role.NAME, named),
            rows(Role.NAME, respelt.with_columns(name_keys(respelt["text"]))),
            rows(Role.ALIAS, aliases),
            rows(Role.TYPE, types),
            rows(Role.TYPE_HEAD, heads),
        ]
    )
    _, distinct = factorize(row_hashes(*names.select("key", "exact", "entity", "part", "role")))
    return names.filter(np.bincount(distinct, minlength=len(names)) > 0)


def _words(names: pl.DataFrame) -> Iterator[pl.DataFrame]:
    names = names.with_columns(pl.col("plain").str.replace(LEADING_ARTICLE, "")).filter(
        pl.col("role") <= Role.ALIAS, pl.col("scheme") != Scheme.VALUE, pl.col("plain").str.contains(" ", literal=True)
    )
    split = pc.split_pattern(names["plain"].rechunk().to_arrow(), " ")
    lengths = split.value_lengths().to_numpy()
    words = split.flatten().dictionary_encode()
    keys, ranks = np.unique(name_keys(pl.Series(words.dictionary))["key"].to_numpy(), return_inverse=True)
    rank = ranks.astype(np.int32)[words.indices.to_numpy()]
    name_of_word = np.repeat(np.arange(len(names), dtype=np.uint32), lengths)
    starts = split.offsets.to_numpy()
    # `name` keeps the words of two names apart when runs are merged.
    names = names.select("entity", "role", "part", "term", "facts", name=pl.col("key") ^ pl.col("exact"))
    names = names.rechunk().with_columns(length=np.minimum(lengths, _MOST_WORDS).astype(np.int8))
    for word in _slices(stable_order(rank)):
        name = name_of_word[word]
        position = np.minimum(word - starts[name], _MOST_WORDS).astype(np.int8)
        yield names[name].with_columns(word=keys[rank[word]], position=position)
