"""Typed RDF literals in the store's canonical spellings. The datatype decides whether a literal is a value."""

import re
from decimal import Decimal
from functools import lru_cache

from oqa.etl.readers.statements import Form
from oqa.etl.readers.words import camel_words
from oqa.kbs.schema import Kind
from oqa.kbs.units import find_unit
from oqa.kbs.values import canonicalize_value, format_decimal, typed_value

XSD = "http://www.w3.org/2001/XMLSchema#"

_STANDARD_NAMESPACE = re.compile(r"^(?:https?://www\.w3\.org/2001/XMLSchema#|xsd:|https?://schema\.org/)")
# Every datatype of these namespaces is a unit, whether or not it can be converted.
_UNIT_NAMESPACE = re.compile(r"https?://(?:dbpedia\.org/datatype|qudt\.org/.*unit|www\.wikidata\.org/entity)[/#]")
# The literals of this namespace hold their unit: "300 m".
_QUANTITY_NAMESPACE = re.compile(r"https?://w3id\.org/(?:lindt/custom_datatypes#|cdt/)")
_QUDT_PREFIXES = {"Milli": "m", "Centi": "c", "Kilo": "k", "Mega": "M", "Giga": "G"}
_QUDT_SYMBOLS = {"M": "m", "M2": "m2", "M3": "m3", "GM": "g", "SEC": "s", "DEG_C": "°C", "DEG_F": "°F"}
_DATE_TYPES = frozenset({"date", "datetime", "datetimestamp", "gyear", "gyearmonth"})
_NUMBER_TYPES = re.compile("number|decimal|double|float|.*(?:integer|int|long|short|byte)")
_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,4})?")
_DATE = re.compile(r"\+?(-?)0*([0-9]+)((?:-[0-9]{2}(?!:)){0,2})(T[0-9:.]+)?(Z|[-+][0-9]{2}:[0-9]{2})?")

type ParsedLiteral = tuple[str, Form, str | None]


def canonical_number(text: str) -> str | None:
    """`+1.50E3` is `1500`."""
    return format_decimal(Decimal(text)) if _NUMBER.fullmatch(text) else None


def canonical_date(text: str) -> str | None:
    """Midnight in UTC is how a dump writes a whole day, and a bare year is a number."""
    if not (date := _DATE.fullmatch(text)):
        return None
    sign, year, month_and_day, time, zone = date.groups("")
    if not month_and_day:
        return sign + year
    day = f"{sign}{year:0>4}{month_and_day}"
    if time.startswith("T24") and typed_value(day + time):
        day, time = canonicalize_value(day + time, Kind.DATE), "T00:00:00"
    return day + time + zone if time and (time.strip("T0:.") or zone.strip("Z+-0:")) else day


def parse_literal(text: str, datatype: str) -> ParsedLiteral:
    """Return the spelling, the form and the unit. An ill-typed literal, or one of an unknown type, is text."""
    name, unit = _describe_datatype(datatype)
    lexical = text.strip()
    value = None
    if name == "quantity":
        lexical, _, unit = lexical.partition(" ")
    if unit or _NUMBER_TYPES.fullmatch(name):
        value = canonical_number(lexical)
    elif name in _DATE_TYPES:
        value = canonical_date(lexical)
    elif name == "time":
        value = re.sub(r"^(\d\d:\d\d)(?!:)", r"\1:00", re.sub("^24(?=:00)", "00", lexical))
    elif name.endswith("duration"):
        value = lexical
    elif name == "boolean":
        text = {"1": "true", "0": "false"}.get(lexical, text)
    return (text, Form.TEXT, None) if value is None else (value, Form.VALUE, unit or None)


@lru_cache(maxsize=1024)
def _describe_datatype(datatype: str) -> tuple[str, str | None]:
    """Return the lower-case name of a standard datatype, or the unit that the datatype stands for."""
    if _STANDARD_NAMESPACE.match(datatype):
        return _STANDARD_NAMESPACE.sub("", datatype).lower(), None
    if _QUANTITY_NAMESPACE.match(datatype):
        return "quantity", None
    if "wikidata.org/entity/" in datatype:
        return "", datatype
    name = re.split("[/#:]", datatype)[-1]
    if "qudt.org/" in datatype and (match := re.fullmatch(f"({'|'.join(_QUDT_PREFIXES)})?(.+)", name)):
        name = _QUDT_PREFIXES.get(match[1], "") + _QUDT_SYMBOLS.get(match[2], match[2])
    if unit := find_unit(name) or find_unit(camel_words(name)):
        return "", unit.symbol
    return "", camel_words(name) if _UNIT_NAMESPACE.match(datatype) else None
