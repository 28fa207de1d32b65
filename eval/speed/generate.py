"""Surrounds real facts with generated ones that are skewed like them.

Each generated file is the real graph with every thing renamed, so degrees and relations follow the real ones.
New names draw their words by real frequency, and some are a real name with a word added or a letter dropped.
Types, numbers and dates stay real, and hubs keep one name in all files, so all of these grow with the store.
No generated thing has a real name, so the real facts stay the only true answers.
"""

import gzip
import re
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

import oqa

HUB_SHARE = 0.001
CONFUSABLE_SHARE = 0.05
MISSPELT_SHARE = 0.005
REWORDED_RARE_RELATIONS = 0.3
LONGEST_NAME = 6
_NOT_A_NAME = r"^(_:.*|[-+0-9.:eETZ ]+)$"
_TYPING = r"(?i)^(is a|instance of|type|generalizations)$"


def write_triples(store: Path, folder: Path, size: int, seed: int = 0) -> list[Path]:
    folder.mkdir()
    model = _Model(oqa.open(store).sql("SELECT arg1, rel, arg2, arg1_id, arg2_id, extracted FROM triples"), seed)
    paths = []
    for copy, start in enumerate(range(0, size, model.facts.height)):
        paths.append(folder / f"generated-{copy:03}.tsv.gz")
        facts = model.renamed(copy).head(size - start)
        facts.write_csv(paths[-1], separator="\t", quote_style="never", compression="gzip", compression_level=1)
    return paths


def _key(name: pl.Expr) -> pl.Expr:
    """Coarser than the store's name key."""
    letters = (
        name.str.normalize("NFKD").str.to_lowercase().str.replace(r"^(the|an?) ", "").str.replace_all(r"[\W_]", "")
    )
    return letters.str.replace(r"(ies|es|[sey])$", "").hash()


class _Model:
    def __init__(self, facts: pl.DataFrame, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        facts = facts.with_columns(pl.exclude("extracted").str.replace_all(r"[\t\r\n]", " "))
        typing = pl.col("rel").str.contains(_TYPING)
        ends = [
            facts.select(name="arg1", id="arg1_id", fixed=pl.col("arg1").str.contains(_NOT_A_NAME)),
            facts.select(name="arg2", id="arg2_id", fixed=pl.col("arg2").str.contains(_NOT_A_NAME) | typing),
        ]
        self.things = (
            pl.concat(ends).group_by("name", "id", "fixed").len().sort("len", "name", "id", "fixed", descending=True)
        )
        self.relations = facts.group_by("rel").len().sort("rel")
        numbered = self.things.with_row_index()
        first, second = (
            end.join(numbered, ["name", "id", "fixed"], nulls_equal=True, maintain_order="left")["index"]
            for end in ends
        )
        relation = facts.join(self.relations.with_row_index(), "rel", maintain_order="left")["index"]
        self.facts = pl.DataFrame({"arg1": first, "rel": relation, "arg2": second, "extracted": facts["extracted"]})

        self.real_keys = self.things.select(_key(pl.col("name"))).to_series().unique()
        words = self.things.filter(~pl.col("fixed"))["name"].str.extract_all(r"\p{L}+")
        self.words = words.explode().drop_nulls()
        self.lengths = self.things["name"].str.count_matches(r"\S+").clip(1, LONGEST_NAME)
        self.hubs = self._names().head(int(HUB_SHARE * self.things.height))

    def renamed(self, copy: int) -> pl.DataFrame:
        is_hub = pl.int_range(pl.len()) < len(self.hubs)
        things = self.things.with_columns(new=pl.concat([self.hubs, self._names()[len(self.hubs) :]])).select(
            name=pl.when("fixed").then("name").otherwise("new"),
            id=pl.when("fixed")
            .then("id")
            .otherwise(pl.col("id") + pl.when(is_hub).then(pl.lit("-hub")).otherwise(pl.lit(f"-{copy}"))),
        )
        count = self.relations.height
        reworded = (self.relations["len"] <= 2) & pl.Series(self.random.random(count) < REWORDED_RARE_RELATIONS)
        relations = (self._draw(count).str.to_lowercase() + " " + self.relations["rel"]).zip_with(
            reworded, self.relations["rel"]
        )
        first, second = things[self.facts["arg1"]], things[self.facts["arg2"]]
        return pl.DataFrame(
            {
                "arg1": first["name"],
                "rel": relations.gather(self.facts["rel"]),
                "arg2": second["name"],
                "arg1_id": first["id"],
                "arg2_id": second["id"],
                "extracted": self.facts["extracted"],
            }
        )

    def _names(self) -> pl.Series:
        count = self.things.height
        drawn = pl.DataFrame({f"word{n}": self._draw(count) for n in range(LONGEST_NAME)}).with_columns(
            real=self.things["name"], length=self.lengths, luck=pl.Series(self.random.random(count))
        )
        real, luck, length = pl.col("real"), pl.col("luck"), pl.col("length")
        phrase = pl.concat_str(
            [pl.when(length > n).then(f"word{n}") for n in range(LONGEST_NAME)], separator=" ", ignore_nulls=True
        )
        coined = pl.col("word0").str.head(4) + pl.col("word1").str.tail(4).str.to_lowercase()
        name = (
            pl.when(luck < MISSPELT_SHARE)
            .then(real.str.head(3) + real.str.slice(4))
            .when(luck < CONFUSABLE_SHARE)
            .then(real + " " + pl.col("word0"))
            .when(length == 1)
            .then(coined)
            .otherwise(phrase)
        )
        names = drawn.select(name=name)
        taken = _key(pl.col("name")).is_in(self.real_keys.implode())
        return names.select(pl.when(taken).then(pl.col("name") + "qx").otherwise("name")).to_series()

    def _draw(self, count: int) -> pl.Series:
        return self.words.gather(self.random.integers(len(self.words), size=count))


def write_clusters(paths: list[Path], folder: Path, copies: int) -> list[Path]:
    """Copies of a paraphrase corpus that share its common words, and so its templates, but not its topics."""
    folder.mkdir()
    texts = [gzip.decompress(path.read_bytes()).decode() for path in paths]
    pieces = [re.split(r"([A-Za-z]{3,})", text) for text in texts]
    counts = Counter(word.lower() for split in pieces for word in split[1::2])
    common = {word for word, _ in counts.most_common(500)}
    written = []
    for path, split in zip(paths, pieces, strict=True):
        for place in range(1, len(split), 2):
            if split[place].lower() not in common:
                split[place] += "\0"
        marked = "".join(split)
        for copy in range(copies):
            written.append(folder / f"{copy}-{path.name}")
            ending = "".join(chr(ord("a") + int(digit)) for digit in str(copy)) + "q"
            written[-1].write_bytes(gzip.compress(marked.replace("\0", ending).encode(), 1))
    return written
