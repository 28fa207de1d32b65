"""Growing a relation from a few example pairs, after DIPRE and Snowball."""

import csv
import io
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl
import pyarrow as pa

from oqa.etl.extraction.contexts import occurrences, shape_of, standard_spelling
from oqa.etl.extraction.documents import read_lines, read_partitions, text_files
from oqa.etl.extraction.workers import run_partitions
from oqa.kbs.errors import OqaError
from oqa.kbs.partitions import scratch_folder
from oqa.kbs.store import Store
from oqa.kbs.triples import TRIPLE_SCHEMA, FileFacts
from oqa.kbs.writer import write_facts

_ROUNDS = 3
# Each round trusts this many times more pairs than the one before, so that one bad context cannot take over.
_GROWTH = 4
_LEAST_PRECISION = 0.5
# Keeps a context that was seen twice from passing for the most specific.
_REACH_PRIOR = 100
_PAIR = ("key1", "key2")
_HAS_SPACE = pl.col("key1").str.contains(" ")


@dataclass(frozen=True)
class GrownPair:
    arg1: str
    arg2: str
    confidence: float
    # How many different sentences state the pair.
    support: int
    sentence: str
    path: str
    line: int


def read_seeds(path: str | Path) -> list[tuple[str, str]]:
    """Two columns, parted by a tab, a semicolon or a comma. A header does no harm: no sentence states it."""
    text = "".join(line for _, line in read_lines(Path(path)))
    delimiter = next((mark for mark in "\t;" if mark in text), ",")
    rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    seeds = []
    for row in rows:
        cells = [" ".join(cell.split()) for cell in row if cell.strip()]
        if len(cells) == 2:
            seeds.append((cells[0], cells[1]))
        elif cells:
            raise OqaError(f"{path}, line {rows.line_num} is not a pair; write two values a line, parted by a tab")
    return seeds


def grow_pairs(
    paths: Iterable[str | Path],
    seeds: Iterable[tuple[str, str]],
    *,
    limit: int = 1000,
    scheduler: str | None = None,
    progress: bool = False,
) -> list[GrownPair]:
    """New pairs that the text joins as it joins the seeds, best first."""
    firsts, seconds = _columns(seeds)
    shapes = shape_of(firsts), shape_of(seconds)
    known = _with_keys(
        pl.LazyFrame(
            {
                "arg1": [standard_spelling(text, shapes[0]) for text in firsts],
                "arg2": [standard_spelling(text, shapes[1]) for text in seconds],
            }
        )
    )
    partitions = read_partitions(text_files(paths))
    with scratch_folder() as scratch:
        outcomes = run_partitions(partial(occurrences, shapes=shapes), partitions, scheduler, progress)
        for number, (path, found) in enumerate(outcomes):
            found = found.with_columns(path=pl.lit(str(path.resolve())))
            _with_keys(found.lazy()).sink_parquet(scratch / f"{number:09}.parquet")
        everything = pl.scan_parquet(sorted(scratch.iterdir()), glob=False)
        ranked = _bootstrap(everything, known.select(_PAIR).unique().collect())
    return [GrownPair(**row) for row in ranked.drop(_PAIR).head(limit).iter_rows(named=True)]


def _columns(seeds: Iterable[tuple[str, str]]) -> tuple[list[str], list[str]]:
    pairs = [(str(first).strip(), str(second).strip()) for first, second in seeds]
    if len(set(pairs)) < 2 or not all(first and second for first, second in pairs):
        raise OqaError("growing a relation needs at least two seed pairs, with no empty value; give about ten")
    return [first for first, _ in pairs], [second for _, second in pairs]


def _with_keys(pairs: pl.LazyFrame) -> pl.LazyFrame:
    return pairs.with_columns(key1=pl.col("arg1").str.to_lowercase(), key2=pl.col("arg2").str.to_lowercase())


def _bootstrap(found: pl.LazyFrame, seeds: pl.DataFrame) -> pl.DataFrame:
    # Where no seed has two values, a second value counts against a context and against a pair.
    single_valued = seeds["key1"].is_unique().all()
    full_names = seeds.select(_HAS_SPACE.mean() > 0.5).item()
    trusted = seeds
    for _ in range(_ROUNDS):
        contexts = _reliable_contexts(found, trusted.lazy(), single_valued).collect()
        if contexts.is_empty():
            raise OqaError(
                "no wording joins two of the seed pairs in this text; spell the seeds as the text does, or give more"
            )
        ranked = _ranked(found, contexts.lazy(), single_valued).join(seeds.lazy(), on=_PAIR, how="anti")
        if full_names:
            # Among full names, one word is more often a fragment or an honour than a name.
            ranked = ranked.with_columns(pl.col("confidence") * pl.when(_HAS_SPACE).then(1).otherwise(0.8))
        best = ranked.sort("confidence", "support", *_PAIR, descending=[True, True, False, False]).collect()
        trusted = pl.concat([seeds, best.select(_PAIR).head(len(trusted) * _GROWTH)])
    return best


def _reliable_contexts(found: pl.LazyFrame, trusted: pl.LazyFrame, single_valued: bool) -> pl.LazyFrame:
    """A context is reliable if what it says about known subjects is right, and it says little about anything else."""
    about_known = found.select("context", *_PAIR).join(trusted, on="key1", how="semi").unique()
    judged = about_known.join(trusted.with_columns(right=True), on=_PAIR, how="left")
    counts = judged.group_by("context").agg(right=pl.col("right").sum(), wrong=pl.col("right").null_count())
    wrong = pl.col("wrong") * (2 if single_valued else 0.25)
    counts = counts.with_columns(precision=pl.col("right") / (pl.col("right") + wrong + 1))
    precise = counts.filter(pl.col("right") >= 2, pl.col("precision") >= _LEAST_PRECISION)
    reach = found.join(precise, on="context", how="semi").group_by("context").agg(reach=pl.col("key1").n_unique())
    # `ARG1 ( ARG2 -` is never wrong about a birth, but it also dates wars and reigns.
    share = pl.col("right") / (pl.col("reach") + _REACH_PRIOR)
    specificity = (1 + (share / share.max()).sqrt()) / 2
    return precise.join(reach, on="context").select("context", reliability=pl.col("precision") * specificity)


def _ranked(found: pl.LazyFrame, contexts: pl.LazyFrame, single_valued: bool) -> pl.LazyFrame:
    """Each different context is independent evidence for a pair."""
    matches = found.join(contexts, on="context").sort(
        "reliability", "path", "line", "sentence", descending=[True, False, False, False]
    )
    doubt = (1 - pl.col("reliability").filter(pl.col("context").is_first_distinct())).product()
    pairs = matches.group_by(_PAIR).agg(
        pl.col("arg1", "arg2", "sentence", "path", "line").first(),
        confidence=1 - doubt,
        support=pl.col("sentence").n_unique(),
    )
    if single_valued:
        share = pl.col("support") / pl.col("support").sum().over("key1")
        pairs = pairs.with_columns(pl.col("confidence") * share)
    return pairs.with_columns(pl.col("confidence").round(4))


def save_pairs(store: Store, relation: str, pairs: Iterable[GrownPair], *, source: str | None = None) -> None:
    """Replaces the pairs grown before for this relation and source."""
    if not relation.strip():
        raise OqaError("the relation has no name; give it one, such as 'was born in'")
    rows = [
        {
            "arg1": pair.arg1,
            "rel": relation,
            "arg2": pair.arg2,
            "extracted": True,
            "confidence": pair.confidence,
            "count": pair.support,
            "context": pair.sentence,
        }
        for pair in pairs
    ]
    source = source or "grown"
    batch = pa.RecordBatch.from_pylist(rows, schema=TRIPLE_SCHEMA)
    write_facts(store, [FileFacts(f"<{source}: {relation}>", source, [batch])])
