"""Wikidata's JSON dump, one entity a line, as statements for the graph."""

import json
import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from oqa.etl.head import Head
from oqa.etl.readers.literals import XSD, ParsedLiteral, parse_literal
from oqa.etl.readers.rdf import language_form
from oqa.etl.readers.statements import ENDED_SUFFIX, STATEMENT_SCHEMA, WIKIDATA, Form, Statement
from oqa.etl.readers.wikidata_dates import format_time_value, has_ended
from oqa.etl.reading import Reading

_LABEL = "http://www.w3.org/2000/01/rdf-schema#label"
_ALIAS = "http://www.w3.org/2004/02/skos/core#altLabel"
_DESCRIPTION = "http://schema.org/description"
_INDENTED_START = re.compile(r"[\s\[]*\{[ \t\r]*\n")
_DIMENSIONLESS_UNITS = ("1", f"{WIKIDATA}Q199")


def is_dump(head: Head) -> bool:
    start = head.text.lstrip()
    has_id = re.search(r'"id":\s*"[QP][0-9]+"', start[:2000])
    return start[:1] in ("[", "{") and bool(has_id and re.search(r'"(?:labels|claims)":\s*(?:\{|\[\])', start))


def read_dump(reading: Reading) -> Iterator[pl.DataFrame]:
    """Its rows are counted in statements, as those of RDF are."""
    report = reading.report
    is_open = False
    for lines in _iterate_lines(reading):
        rows: list[Statement] = []
        for number, line in lines:
            text = line.strip().removesuffix(b",")
            if text in (b"[", b"]"):
                is_open = text == b"["
                continue
            try:
                statements = [(*statement, number) for entity in _entities(text) for statement in _statements(entity)]
                "".join(text for statement in statements for text in statement[:3]).encode()
            except ValueError, LookupError, TypeError, AttributeError, RecursionError:
                report.read += 1
                report.skip(number, "not valid JSON of a Wikidata entity")
            else:
                rows += statements
        report.read += len(rows)
        yield pl.DataFrame(rows, STATEMENT_SCHEMA, orient="row")
    if is_open:
        report.note("the closing ] is missing, so the dump may be incomplete")


def _iterate_lines(reading: Reading) -> Iterator[list[tuple[int, bytes]]]:
    """An indented document, as the API or an editor saves it, is read whole and counts as line 1."""
    if _INDENTED_START.match(reading.head.text):
        yield [(1, b"".join(reading.blocks()))]
    else:
        yield from reading.numbered_lines()


def _entities(text: bytes) -> list[dict[str, Any]]:
    """The API wraps its entities in an object."""
    found = json.loads(text)
    if isinstance(found, list):
        return found
    return list(found["entities"].values()) if "entities" in found else [found]


def _statements(entity: dict[str, Any]) -> Iterator[tuple[str, str, str, int, str | None]]:
    subject = WIKIDATA + entity["id"]
    # Older dumps write an empty object as [].
    labels, aliases, descriptions, claims = (
        entity.get(name) or {} for name in ("labels", "aliases", "descriptions", "claims")
    )
    if labels:
        language = min(labels, key=language_form)
        yield subject, _LABEL, labels[language]["value"], int(language_form(language)), None
    if entity["id"].startswith("P"):
        return
    for alias in (*aliases.get("en", ()), *aliases.get("mul", ())):
        yield subject, _ALIAS, alias["value"], int(Form.ENGLISH), None
    if "en" in descriptions:
        yield subject, _DESCRIPTION, descriptions["en"]["value"], int(Form.ENGLISH), None
    for name, property_claims in claims.items():
        # Where a current claim is preferred, the other current ones are out of date.
        has_preferred = any(claim.get("rank") == "preferred" and not has_ended(claim) for claim in property_claims)
        for claim in property_claims:
            rank, is_ended = claim.get("rank", "normal"), has_ended(claim)
            is_outranked = has_preferred and rank != "preferred" and not is_ended
            if rank != "deprecated" and not is_outranked and (value := _parse_snak(claim["mainsnak"])):
                text, form, unit = value
                yield subject, WIKIDATA + name + ENDED_SUFFIX * is_ended, text, int(form), unit


def _parse_snak(snak: dict[str, Any]) -> ParsedLiteral | None:
    if "datavalue" not in snak:
        return None
    value = snak["datavalue"]["value"]
    match snak["datavalue"]["type"]:
        case "wikibase-entityid":
            letter = "P" if value.get("entity-type") == "property" else "Q"
            return WIKIDATA + (value.get("id") or f"{letter}{value['numeric-id']}"), Form.NODE, None
        case "string":
            return value, Form.TEXT, None
        case "monolingualtext":
            return value["text"], language_form(value["language"]), None
        case "quantity":
            text, form, _ = parse_literal(value["amount"], f"{XSD}decimal")
            unit = value.get("unit", "1")
            return text, form, unit if form == Form.VALUE and unit not in _DIMENSIONLESS_UNITS else None
        case "globecoordinate":
            return f"{value['latitude']}, {value['longitude']}", Form.TEXT, None
        case "time":
            return *format_time_value(value), None
    return None
