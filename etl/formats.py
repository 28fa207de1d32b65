"""Every format that loads, in the order in which they are tried on a file."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import polars as pl
from pyoxigraph import RdfFormat

from oqa.etl.documents.detection import detect_document_format, is_document_record, normalize_fields
from oqa.etl.head import Head
from oqa.etl.readers import conceptnet, nell, openie, probase, rdf, records, triples, wikidata
from oqa.etl.reading import Reading
from oqa.kbs.errors import OqaError


class NotFactsError(OqaError):
    """A file in none of the formats."""


@dataclass(frozen=True)
class Format:
    name: str
    recognises: Callable[[Head], bool]
    # Gives frames with columns of the triple schema. None for tables and documents: those of a load are read together.
    read: Callable[[Reading], Iterator[pl.DataFrame]] | None
    # Its frames are statements about ids, for the graph to name.
    is_graph: bool = False


_SCHEMA_NAME = re.compile(r"/?[a-z_]\w*(?:[./]\w+){2,}")


def _is_document_records(head: Head) -> bool:
    return 2 * sum(map(is_document_record, head.json_rows)) >= len(head.json_rows) > 0


def _is_table(head: Head) -> bool:
    return head.is_tabular and not _is_document_records(head)


def _is_prose(head: Head) -> bool:
    is_text_file = detect_document_format(head.path) == "text"
    return _is_document_records(head) or head.text.count(" ") > (0 if is_text_file else 4) * len(head.lines)


DOCUMENT = Format("document", _is_prose, None)
FORMATS = (
    Format("trig", rdf.is_trig, partial(rdf.read_document, RdfFormat.TRIG), is_graph=True),
    Format("turtle", rdf.is_turtle, partial(rdf.read_document, RdfFormat.TURTLE), is_graph=True),
    Format("ntriples", rdf.is_ntriples, partial(rdf.read_lines, RdfFormat.N_TRIPLES), is_graph=True),
    Format("nquads", rdf.is_nquads, partial(rdf.read_lines, RdfFormat.N_QUADS), is_graph=True),
    Format("rdfxml", rdf.is_rdf_xml, partial(rdf.read_document, RdfFormat.RDF_XML), is_graph=True),
    Format("jsonld", rdf.is_json_ld, partial(rdf.read_document, RdfFormat.JSON_LD), is_graph=True),
    Format("wikidata", wikidata.is_dump, wikidata.read_dump, is_graph=True),
    Format("conceptnet", conceptnet.is_assertions, conceptnet.read_assertions),
    Format("reverb", openie.is_reverb_dump, openie.read_reverb_dump),
    Format("reverb-cli", openie.is_reverb_output, openie.read_reverb_output),
    Format("openie", openie.is_openie, openie.read_openie),
    Format("nell", nell.is_dump, nell.read_dump),
    Format("oqa2014", records.is_records, records.read_records),
    Format("probase", probase.is_dump, probase.read_dump),
    Format("triples", triples.is_triples, triples.read_triples),
    Format("table", _is_table, None),
    DOCUMENT,
)


def named_format(name: str) -> Format:
    for format in FORMATS:
        if format.name == name.lower():
            return format
    raise OqaError(f"--format {name} is unknown; use one of {', '.join(format.name for format in FORMATS)}")


def recognise(head: Head) -> Format:
    if not head.lines:
        raise NotFactsError(f"{head.path} is empty; check that it is the right file")
    if head.is_database:
        return named_format("table")
    if head.options.format:
        return named_format(head.options.format)
    if detect_document_format(head.path, head.data) in ("pdf", "docx"):
        return DOCUMENT
    if _is_document_records(head) and "title" in normalize_fields(head.json_rows[0]):
        return DOCUMENT
    if head.is_archive:
        raise NotFactsError(f"{head.path} is an archive of files; unpack it and load the folder")
    if head.is_binary:
        raise NotFactsError(
            f"{head.path} is binary, in no known format; save it as CSV, xlsx, Parquet, RDF, PDF or docx"
        )
    if detect_document_format(head.path, head.data) in ("markdown", "html"):
        return DOCUMENT
    if head.mostly(lambda row: {"template1", "template2"} <= set(row[::2]) or {"rel1", "rel2"} <= set(row[::2])):
        raise NotFactsError(f"{head.path} holds templates or rewrites, not facts; use `oqa rules import`")
    if all(len(row) <= 2 and all(map(_SCHEMA_NAME.fullmatch, row)) for row in head.tab_rows[:20]):
        raise NotFactsError(f"{head.path} lists names from a schema, not facts; load the dump that it describes")
    for format in FORMATS:
        if format.recognises(head):
            return format
    raise NotFactsError(f"{head.path} is in no known format; name one with --format")
