"""Precision of (person, year of birth) pairs grown from ten seeds, against Freebase's birth dates."""

import json
from collections import defaultdict
from pathlib import Path

import click
import polars as pl

import oqa

# Model-written.
SEEDS = [
    ("Albert Einstein", "1879"),
    ("Charles Darwin", "1809"),
    ("Marie Curie", "1867"),
    ("Winston Churchill", "1874"),
    ("Abraham Lincoln", "1809"),
    ("Charles Dickens", "1812"),
    ("Nelson Mandela", "1918"),
    ("Margaret Thatcher", "1925"),
    ("Alan Turing", "1912"),
    ("Thomas Edison", "1847"),
]


@click.command(help=__doc__)
@click.argument("text", type=click.Path(exists=True, path_type=Path))
@click.argument("dates", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--top", default=[100], multiple=True, show_default=True)
@click.option("--show", is_flag=True, help="List the pairs that are not confirmed.")
def main(text: Path, dates: Path, top: tuple[int, ...], show: bool) -> None:
    pairs = oqa.grow_pairs([text], SEEDS, limit=max(top), progress=True)
    births = pl.read_csv(dates, separator="\t", quote_char=None, infer_schema=False).filter(
        pl.col("rel").str.ends_with("date_of_birth"), pl.col("arg1").is_in([pair.arg1 for pair in pairs])
    )
    years = defaultdict(set)
    for name, date in births.select("arg1", "arg2").iter_rows():
        years[name].add(date[:4])
    # Namesakes cannot be told apart, so a pair is right if anyone of that name was born in that year.
    verdicts = [
        "not in the KB" if pair.arg1 not in years else "right" if pair.arg2 in years[pair.arg1] else "wrong"
        for pair in pairs
    ]
    for pair, verdict in zip(pairs, verdicts, strict=True):
        if show and verdict != "right":
            click.echo(f"{verdict}\t{pair.arg1}\t{pair.arg2}\t{pair.confidence}\t{pair.sentence[:160]}", err=True)
    for size in top:
        counts = {verdict: verdicts[:size].count(verdict) for verdict in ("right", "wrong", "not in the KB")}
        precision = counts["right"] / max(1, counts["right"] + counts["wrong"])
        print(
            json.dumps({"pairs": len(verdicts[:size]), **counts, "precision of those in the KB": round(precision, 3)})
        )


if __name__ == "__main__":
    main()
