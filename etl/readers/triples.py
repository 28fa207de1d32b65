"""Files and frames that hold one fact a row."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

import polars as pl

from oqa.etl.head import Head
from oqa.etl.options import LoadOptions
from oqa.etl.readers import freebase
from oqa.etl.readers.cells import Layout, find_layout
from oqa.etl.readers.columns import CORE, Columns
from oqa.etl.readers.nell import NellNames
from oqa.etl.readers.probase import with_probabilities
from oqa.etl.readers.spelling import respell_values
from oqa.etl.reading import Reading, ignore, reject
from oqa.etl.report import FileReport
from oqa.kbs.errors import OqaError
from oqa.kbs.text import IS_A, PREPOSITIONS

_EXTRACTORS = re.compile(r"(?<![a-z])(?:open[ _-]?ie|reverb|ollie|opiec|nell|probase)(?![a-z])", re.IGNORECASE)
_VERB_PHRASE = rf"(?i)^(?:be|is|are|was|were|has|have|had) | (?:{'|'.join(sorted(PREPOSITIONS))})$"
_PROBASE_RELATION = "Instance Of"
_SAMPLE_ROWS = 1000


def is_triples(head: Head) -> bool:
    return find_layout(head) is not None


def read_triples(reading: Reading) -> Iterator[pl.DataFrame]:
    layout = find_layout(reading.head, is_certain=True)
    if layout is None:
        raise OqaError(f"{reading.report.path} has no triples; name its columns subject, predicate and object")
    places = layout.columns.places
    if not layout.columns.has_header and reading.head.options.format is None:
        reading.report.note("read as triples with no header; if its first row is a header, use --format table")
    if "count" in places and "confidence" not in places and _is_probase_slice(reading.head, places["rel"]):
        return with_probabilities(reading, partial(_read_probase_slice, layout))
    return _read(layout, reading)


def _read(layout: Layout, reading: Reading) -> Iterator[pl.DataFrame]:
    return triple_facts(layout.read(reading), layout.columns, reading.report, reading.head.options, layout.decimal)


def _is_probase_slice(head: Head, place: int) -> bool:
    return head.mostly(lambda row: row[place : place + 1] == [_PROBASE_RELATION])


def _read_probase_slice(layout: Layout, reading: Reading) -> Iterator[pl.DataFrame]:
    for facts in _read(layout, reading):
        yield facts.with_columns(pl.col("rel").replace(_PROBASE_RELATION, IS_A), extracted=True)


def triple_facts(
    cells: Iterable[pl.DataFrame], columns: Columns, report: FileReport, options: LoadOptions, decimal: str | None = "."
) -> Iterator[pl.DataFrame]:
    if columns.unused:
        report.note(f"read as triples, without {', '.join(map(repr, columns.unused))}; --format table keeps them")
    frames = (_typed(frame, report) for frame in cells)
    if columns.is_export:
        yield from frames
        return
    if (first := next(frames, None)) is None:
        return
    is_extracted = _is_extracted(first, report)
    nell_names = NellNames()
    for facts in chain([first], frames):
        relations = facts["rel"].unique()
        if columns.names and columns.names[1] in relations:
            # Files that were joined end to end repeat their header.
            is_header = [pl.col(part) == name for part, name in zip(CORE, columns.names, strict=True)]
            facts = ignore(report, facts, pl.all_horizontal(is_header))
        if nell_names.are_used(relations):
            yield from nell_names.reword(facts)
            continue
        facts = freebase.reword(facts, relations, report)
        if is_extracted and "extracted" not in facts.columns:
            facts = facts.with_columns(extracted=True)
        elif "arg1_id" not in facts.columns:
            facts = respell_values(facts, report, options, decimal)
        yield facts


def _typed(cells: pl.DataFrame, report: FileReport) -> pl.DataFrame:
    facts = cells
    if any(cells[part].has_nulls() for part in CORE):
        lacks_field = pl.any_horizontal(pl.col(*CORE).is_null())
        facts = reject(report, cells, lacks_field, "expected a subject, a predicate and an object")
    for name, dtype, most, expected in (
        ("confidence", pl.Float32, 1, "a number from 0 to 1"),
        ("count", pl.Int32, 2**31 - 1, "a whole number"),
    ):
        if name in facts.columns:
            number = pl.col(name).str.replace(",", "." if most == 1 else "").cast(pl.Float64, strict=False)
            typed = facts.select(pl.when(number.is_between(0, most)).then(number).cast(dtype)).to_series()
            if typed.null_count() > facts[name].null_count():
                report.note(f"each {name} that is not {expected} was left out")
            facts = facts.with_columns(typed)
    flags = [name for name in ("extracted", "arg2_is_text") if name in facts.columns]
    return facts.with_columns(pl.col(flags).str.contains("(?i)^(?:true|yes|1)$"))


def _is_extracted(facts: pl.DataFrame, report: FileReport) -> bool:
    """An extractor seldom uses a relation phrase twice, where a schema has few. Its phrases are verbal, not nouns."""
    if _EXTRACTORS.search(f"{report.source} {report.path.name}"):
        return True
    relations = facts["rel"].gather_every(len(facts) // _SAMPLE_ROWS + 1)
    phrases = relations.unique().str.contains(_VERB_PHRASE).sum()
    return len(relations) >= _SAMPLE_ROWS / 5 and phrases > 0.4 * len(relations)
