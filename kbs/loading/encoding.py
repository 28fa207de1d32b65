"""Turns facts into numbers at once, so that all later work on text is done on distinct terms."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import polars as pl

from oqa.kbs.loading.arrays import factorize, row_hashes, scattered
from oqa.kbs.text import ALIAS, IS_A, is_negated, key_of_words, one_spelling, plain_texts, spaced_relation, words_hash
from oqa.kbs.values import VALUE_PATTERN


class Use(IntEnum):
    ARGUMENT = 0
    TEXT = 1  # spells a value, and is not one
    LABEL = 2
    CONTEXT = 3


@dataclass(frozen=True)
class Chunk:
    """`arg1`, `arg2` and `context` of the facts, and the examples of the relations, are row numbers of `terms`."""

    terms: pl.DataFrame
    facts: pl.DataFrame
    relations: pl.DataFrame


class Part:
    """Encodes one part's rows, in as many helpings as memory demands."""

    def __init__(self, number: int, path: str, source: str, layout: str, extracted: bool) -> None:
        self.number, self.path, self.source, self.layout, self.extracted = number, path, source, layout, extracted
        self.facts = 0
        self.relations = 0
        self._numbered = pl.DataFrame(schema={"hash": pl.UInt64, "relation": pl.Int32})

    def encode(self, rows: pl.DataFrame, first_term: int, first_relation: int) -> Chunk:
        hashes = row_hashes(rows["rel"], rows["rel_id"], rows["unit"])
        relation, examples = factorize(hashes)
        relations = _described(rows.select(text="rel", id="rel_id", unit="unit")[examples]).with_columns(
            relation=self._relation_numbers(pl.Series("hash", hashes[examples]), first_relation),
            part=pl.lit(self.number, pl.Int32),
            facts=np.bincount(relation),
        )
        mentions, with_context = _mentions(rows, (relations["words"] == ALIAS).gather(relation))
        term, firsts = factorize(row_hashes(*mentions.get_columns()))
        terms = mentions[firsts].with_columns(
            part=pl.lit(self.number, pl.Int32), facts=np.bincount(term).astype(np.int32)
        )
        arg1, arg2, context = np.split(term + np.int32(first_term), [len(rows), 2 * len(rows)])
        facts = rows.select(
            "confidence",
            "count",
            "line",
            arg1=arg1,
            arg2=arg2,
            relation=relations["relation"].gather(relation),
            is_a=(relations["words"] == IS_A).gather(relation),
            context=scattered(len(rows), with_context.to_numpy(), pl.Series(context)),
        )
        self.facts += len(rows)
        return Chunk(terms, facts, relations.with_columns(example_arg1=arg1[examples], example_arg2=arg2[examples]))

    def finish(self) -> None:
        self._numbered = self._numbered.clear()

    def _relation_numbers(self, hashes: pl.Series, first: int) -> pl.Series:
        numbered = hashes.to_frame().join(self._numbered, on="hash", how="left", maintain_order="left")
        numbered = numbered.with_columns(
            pl.col("relation").fill_null(pl.col("relation").is_null().cum_sum().cast(pl.Int32) + (first - 1))
        )
        self._numbered = pl.concat([self._numbered, numbered.filter(pl.col("relation") >= first)])
        self.relations = len(self._numbered)
        return numbered["relation"]


def _described(relations: pl.DataFrame) -> pl.DataFrame:
    words = list(map(one_spelling, plain_texts(list(map(spaced_relation, relations["text"].to_list())))))
    return relations.with_columns(
        words=pl.Series(words),
        hash=pl.Series(map(words_hash, words), dtype=pl.Int32),
        key=pl.Series([key_of_words(phrase) for phrase in words]),
        negated=pl.Series([is_negated(phrase) for phrase in words]),
    )


def _mentions(rows: pl.DataFrame, is_alias: pl.Series) -> tuple[pl.DataFrame, pl.Series]:
    """Every arg1, then every arg2, then the contexts; and the rows that have one."""

    def use(code: Use) -> pl.Expr:
        return pl.lit(code.value, pl.Int8)

    is_text = pl.when("arg2_is_text").then("arg2").str.contains(VALUE_PATTERN) & pl.col("arg2_id").is_null()
    arg2_use = pl.when(is_alias).then(use(Use.LABEL)).when(is_text).then(use(Use.TEXT)).otherwise(use(Use.ARGUMENT))
    mentions = [
        rows.select(text="arg1", id="arg1_id", use=use(Use.ARGUMENT)),
        rows.select(text="arg2", id="arg2_id", use=arg2_use),
        rows.select(text="context").drop_nulls().with_columns(id=pl.lit(None, pl.String), use=use(Use.CONTEXT)),
    ]
    return pl.concat(mentions), rows["context"].is_not_null().arg_true()
