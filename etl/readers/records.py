"""The records of the 2014 OQA release: tab-separated names and values."""

from collections.abc import Iterator

import polars as pl

from oqa.etl.head import Head
from oqa.etl.reading import Reading, field, reject
from oqa.kbs.text import IS_A

_MOST_PAIRS = 20
_REQUIRED = frozenset({"arg1", "rel", "arg2"})


def is_records(head: Head) -> bool:
    return head.mostly(lambda row: len(row) >= 6 and _REQUIRED.issubset(row[::2])) and not (
        _REQUIRED.issubset(head.tab_rows[0][:3])
    )


def read_records(reading: Reading) -> Iterator[pl.DataFrame]:
    for rows in reading.rows(2 * _MOST_PAIRS):
        facts = _facts(rows)
        lacks_field = pl.any_horizontal(pl.col(*_REQUIRED).is_null())
        yield reject(reading.report, facts, lacks_field, "expected names and values that include arg1, rel and arg2")


def _facts(rows: pl.DataFrame) -> pl.DataFrame:
    names_at = {index: set(rows[str(index)].unique()) for index in range(0, 2 * _MOST_PAIRS, 2)}

    def value(name: str) -> pl.Expr:
        places = [pl.when(field(at) == name).then(field(at + 1)) for at, names in names_at.items() if name in names]
        return pl.coalesce(*places, pl.lit(None, pl.String))

    def number(name: str) -> pl.Expr:
        return value(name).cast(pl.Float64, strict=False)

    def freebase_id(name: str) -> pl.Expr:
        return value(name).str.replace(r"^(?:/m/|m\.)?([^/])", "/m/${1}")

    source, relation = value("namespace"), value("rel")
    is_type = ((source == "probase") & (relation == "Instance Of")) | (
        (source == "freebase") & relation.is_in(["Type", "Notable types"])
    )
    confidence = pl.coalesce(number("conf_f"), number("prob_f"), number("freq_i") / number("entityFrequency_i"))
    return rows.select(
        "line",
        arg1=value("arg1"),
        rel=pl.when(is_type).then(pl.lit(IS_A)).otherwise(relation),
        arg2=value("arg2"),
        arg1_id=freebase_id("arg1_fbid_s"),
        rel_id=pl.when(is_type).then(relation),
        arg2_id=freebase_id("arg2_fbid_s"),
        source=source,
        extracted=(source != "freebase").fill_null(False),
        confidence=pl.when(confidence.is_between(0, 1)).then(confidence),
        count=pl.coalesce(number("num_extrs_i"), number("freq_i")).cast(pl.Int32, strict=False),
    )
