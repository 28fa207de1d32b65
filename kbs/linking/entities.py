"""Gives each term of a chunk its entity number.

Terms start in groups that are surely one entity: by id, by value or by exact spelling. A group has the number of its
stored entity or else a provisional one. Each rule then moves some groups into others.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from oqa.kbs.linking.by_facts import link_ids
from oqa.kbs.linking.by_name import link_curated, link_extracted, link_repeated, with_forms
from oqa.kbs.linking.known import MEDIATOR_FACTS, Known
from oqa.kbs.linking.merging import moved
from oqa.kbs.loading.arrays import Integers, factorize, row_hashes, stable_order
from oqa.kbs.loading.encoding import Chunk
from oqa.kbs.schema import NAMED_KINDS, Kind, Scheme

_MENTION_COLUMNS = ("group", "key", "text", "plain", "id", "scheme", "facts", "extracted", "source")


def link(chunk: Chunk, known: Known) -> Integers:
    first = known.next_entity
    groups, founders = _sure_groups(chunk.terms, known)
    terms = chunk.terms.with_columns(group=groups)
    targets: Integers = np.arange(first, first + len(founders), dtype=np.int32)

    def neighbours(wanted: pl.Series) -> pl.DataFrame:
        # Two stored entities are never merged, so a stored neighbour matters only if a new fact has its name too.
        new = _neighbours(terms, chunk.facts, wanted)
        return pl.concat([new, known.neighbours(wanted, new["key"].unique())])

    def applied(rule: Callable[[pl.DataFrame, Known], pl.DataFrame], mentions: pl.DataFrame) -> pl.DataFrame:
        if mentions.is_empty():
            return mentions
        moves = rule(mentions, known)
        targets[moves["group"].to_numpy() - first] = moves["into"].to_numpy()
        return moved(mentions, moves)

    mentions = with_forms(_open(applied(link_repeated, _open(_mentions(terms, known), first)), first))
    for rule in (partial(link_ids, neighbours=neighbours), link_curated, link_extracted):
        mentions = applied(rule, mentions)
    while not np.array_equal(targets, further := _follow(targets, targets, first)):
        targets = further
    groups = _follow(groups, targets, first)
    return _follow(groups, _final_numbers(terms, founders, groups, first), first)


def _follow(groups: Integers, targets: Integers, first: int) -> Integers:
    return np.where(groups < first, groups, targets[np.maximum(groups - first, 0)])


def _sure_groups(terms: pl.DataFrame, known: Known) -> tuple[Integers, Integers]:
    """The group of each term, and the first term of each provisional group."""
    hashes = terms["identity"].fill_null(0).to_numpy().astype(np.uint64)
    bare = terms["identity"].is_null()
    spellings = terms.select("text", "id", "extracted", "kind").filter(bare)
    hashes[bare.to_numpy()] = row_hashes(*spellings)
    codes, founders = factorize(hashes)
    stored = known.identities(terms["identity"].gather(founders).drop_nulls())
    numbers = np.arange(known.next_entity, known.next_entity + len(founders), dtype=np.int32)
    if not stored.is_empty():
        found = terms.select("identity")[founders].with_row_index("code").join(stored, on="identity")
        numbers[found["code"].to_numpy()] = found["entity"].to_numpy()
    return numbers[codes], founders


def _mentions(terms: pl.DataFrame, known: Known) -> pl.DataFrame:
    """The new and stored mentions of names that linking could merge. Most names have only ids of one scheme."""
    things = terms.select("key", "scheme", has_id=pl.col("id").is_not_null()).with_row_index("row")
    things = things.filter(terms["kind"] == Kind.THING)
    schemes = things["scheme"].filter(things["scheme"] != Scheme.NONE)
    usual = Scheme.OTHER.value if schemes.is_empty() else int(schemes.mode().sort()[0])
    is_usual = things["scheme"] == usual
    stored_keys = known.keys(things["key"], usual)
    unusual = [
        things.filter(~is_usual),
        stored_keys.filter("is_unusual", pl.col("key").is_in(things["key"].filter(is_usual).implode())),
    ]
    keys = pl.concat([frame.select("key", "has_id") for frame in unusual]).group_by("key").agg(pl.col("has_id").any())
    rows = things.filter(pl.col("key").is_in(keys["key"].implode()))["row"]
    new = terms.select(*_MENTION_COLUMNS[:-2], "part")[rows].join(known.sources, on="part")
    stored = known.mentions(keys.join(stored_keys, on="key", how="semi"))
    return pl.concat([frame.select(_MENTION_COLUMNS) for frame in (new, stored)])


def _open(mentions: pl.DataFrame, first: int) -> pl.DataFrame:
    """Those whose key has several groups, one of them new."""
    key, rows = factorize(mentions["key"].to_numpy())
    groups = mentions["group"].to_numpy()
    has_several, has_new = np.zeros((2, len(rows)), np.bool_)
    has_several[key[groups != groups[rows][key]]] = True
    has_new[key[groups >= first]] = True
    return mentions.filter((has_several & has_new)[key])


def _neighbours(terms: pl.DataFrame, facts: pl.DataFrame, wanted: pl.Series) -> pl.DataFrame:
    """`group`, and the name `key` of whatever is a fact or a mediator away."""

    def leaving(starts: pl.Series) -> pl.DataFrame:
        chosen = terms["group"].is_in(starts.implode()).to_numpy()
        arg1, arg2 = facts["arg1"].to_numpy(), facts["arg2"].to_numpy()
        forth, back = chosen[arg1], chosen[arg2]
        near, far = np.concatenate([arg1[forth], arg2[back]]), np.concatenate([arg2[forth], arg1[back]])
        return terms.select("kind", "key", other="group")[far].with_columns(terms["group"].gather(near))

    near = leaving(wanted)
    via = near.filter(pl.col("kind") == Kind.MEDIATOR).select("group", via="other")
    beyond = leaving(via["via"]).filter(pl.len().over("group") <= MEDIATOR_FACTS).rename({"group": "via"})
    reached = pl.concat([frame.select("group", "kind", "key") for frame in (near, via.join(beyond, on="via"))])
    return reached.filter(pl.col("kind").is_in(NAMED_KINDS)).drop("kind")


def _final_numbers(terms: pl.DataFrame, founders: Integers, groups: Integers, first: int) -> Integers:
    """Dense numbers for the surviving groups: namesakes are adjacent, and values are in order.

    Things whose name comes up only once follow the rest in their file's order, in which their facts compress better.
    """
    is_new = groups >= first
    spellings = np.bincount(groups[is_new] - first, minlength=len(founders))
    survivors = terms.select("kind", "key", "value")[founders].with_row_index("code").filter(spellings > 0)
    things = survivors.select("code", "key").filter(survivors["kind"] == Kind.THING)
    codes = things["code"].to_numpy()
    names, _ = factorize(things["key"].to_numpy())
    is_repeated = np.bincount(names, spellings[codes])[names] > 1
    repeated = codes[is_repeated][stable_order(names[is_repeated])]
    others = survivors.filter(pl.col("kind") != Kind.THING).sort("kind", "value", maintain_order=True)
    numbers = np.zeros(len(founders), np.int32)
    order = np.concatenate([repeated, codes[~is_repeated], others["code"].to_numpy()])
    numbers[order] = np.arange(first, first + len(order))
    return numbers
