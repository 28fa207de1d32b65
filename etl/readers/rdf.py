"""RDF in its several syntaxes, as statements for the graph."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

import polars as pl
from pyoxigraph import BlankNode, Literal, NamedNode, Quad, RdfFormat, parse

from oqa.etl.head import Head
from oqa.etl.readers.json_ld import inline_contexts
from oqa.etl.readers.literals import XSD, parse_literal
from oqa.etl.readers.statements import STATEMENT_SCHEMA, WIKIDATA, Form, Statement
from oqa.etl.reading import Reading, ignore, map_distinct
from oqa.etl.report import FileReport
from oqa.kbs.errors import OqaError
from oqa.kbs.text import text_hash

_NODE = r"\s*(?:<[^<>]*>|_:[^\s<]+)\s*"
_THREE_TERMS = rf'{_NODE}<[^<>]*>(?:{_NODE}|\s*".*"(?:@[\w-]+|\^\^<[^<>]*>)?\s*)'
_TRIPLE_LINE = re.compile(rf"{_THREE_TERMS}\.\s*(?:#.*)?")
_QUAD_LINE = re.compile(rf"{_THREE_TERMS}(?:{_NODE})?\.\s*(?:#.*)?")
_DIRECTIVE = re.compile(r"\s*(?:@?prefix\s+[\w.-]*:|@?base)\s*<", re.IGNORECASE)
_JSON_LD_START = re.compile(r'[\s\[]*\{[^{]{0,2000}?"@(?:context|graph)"\s*:')
_FREEBASE = "http://rdf.freebase.com/"
# The scheme of the base IRI, which marks the IRIs that were relative to the file.
_RELATIVE_SCHEME = "oqa-relative:"
_STRING = NamedNode(f"{XSD}string")
_DATE_TIME = NamedNode(f"{XSD}dateTime")
_BATCH_ROWS = 100_000
# One bad line has its whole chunk parsed again line by line.
_CHUNK_LINES = 500


def _mostly_lines(head: Head, pattern: re.Pattern[str]) -> bool:
    lines = [line for line in head.lines[:100] if not line.lstrip().startswith("#")]
    return bool(lines) and 2 * sum(bool(pattern.fullmatch(line)) for line in lines) >= len(lines)


def is_ntriples(head: Head) -> bool:
    return head.suffix == ".nt" or (head.suffix != ".nq" and _mostly_lines(head, _TRIPLE_LINE))


def is_nquads(head: Head) -> bool:
    return head.suffix == ".nq" or _mostly_lines(head, _QUAD_LINE)


def is_trig(head: Head) -> bool:
    return head.suffix == ".trig"


def is_turtle(head: Head) -> bool:
    has_directive = any(_DIRECTIVE.match(line) for line in head.lines[:100])
    return head.suffix in (".ttl", ".n3") or (
        has_directive and head.suffix not in (".nt", ".nq", ".md", ".tsv", ".csv")
    )


def is_rdf_xml(head: Head) -> bool:
    return head.text.lstrip().startswith("<") and bool(re.search(r"<(?:\w+:)?RDF\s|\sxmlns:rdf=", head.text[:20_000]))


def is_json_ld(head: Head) -> bool:
    return head.suffix == ".jsonld" or bool(_JSON_LD_START.match(head.text))


def read_lines(syntax: RdfFormat, reading: Reading) -> Iterator[pl.DataFrame]:
    """N-Triples and N-Quads, where a bad line spoils no other."""
    report = reading.report

    def parsed(text: bytes) -> list[Quad]:
        return list(parse(text, syntax if report.strict else RdfFormat.N_QUADS, lenient=not report.strict))

    def one_by_one(lines: list[tuple[int, bytes]]) -> Iterator[tuple[int, Quad]]:
        for number, line in lines:
            try:
                yield from ((number, quad) for quad in parsed(line))
            except SyntaxError as error:
                report.read += 1
                report.skip(number, _reason(error))

    def numbered_quads(lines: list[tuple[int, bytes]]) -> Iterator[tuple[int, Quad]]:
        for start in range(0, len(lines), _CHUNK_LINES):
            chunk = lines[start : start + _CHUNK_LINES]
            numbers, texts = zip(*chunk, strict=True)
            try:
                quads = parsed(b"\n".join(texts))
            except SyntaxError:
                quads = []
            yield from zip(numbers, quads, strict=True) if len(quads) == len(chunk) else one_by_one(chunk)

    for lines in reading.numbered_lines():
        yield _statements(numbered_quads(lines), report)


def read_document(syntax: RdfFormat, reading: Reading) -> Iterator[pl.DataFrame]:
    report = reading.report
    with reading.open() as stream:
        stream.seek(3 if reading.head.data.startswith(b"\xef\xbb\xbf") else 0)
        base = _RELATIVE_SCHEME + report.path.resolve().as_uri().removeprefix("file:")
        content = inline_contexts(stream.read(), report.path) if syntax == RdfFormat.JSON_LD else stream
        quads = parse(content, syntax, base_iri=base, lenient=not report.strict)
        batch: list[tuple[None, Quad]] = []
        while True:
            try:
                batch.append((None, next(quads)))
            except StopIteration:
                break
            except SyntaxError as error:
                # Past an error, a parser could take the rest of a statement for one about another subject.
                place = f"{report.path}:{error.lineno}" if error.lineno else report.path
                raise OqaError(f"{place}: not valid {syntax.name} ({_reason(error)}); mend the file") from error
            if len(batch) == _BATCH_ROWS:
                yield _hide_directories(_statements(batch, report))
                batch = []
        yield _hide_directories(_statements(batch, report))


def _hide_directories(statements: pl.DataFrame) -> pl.DataFrame:
    """Replace the directory of each relative IRI with its hash: ids stay distinct, and exports reveal no path."""

    def hide_directory(iri: str) -> str:
        path = re.split("[?#]", iri)[0]
        directory = path.rpartition("/")[0]
        return f"urn:oqa:file:{text_hash(directory):016x}{iri.removeprefix(directory)}"

    for name in ("subject", "predicate", "object"):
        iris = statements[name].filter(statements[name].str.starts_with(_RELATIVE_SCHEME)).unique()
        if len(iris):
            statements = statements.with_columns(pl.col(name).replace(iris, map_distinct(iris, hide_directory)))
    return statements


def _reason(error: SyntaxError) -> str:
    return " ".join(re.sub(r"^Parser error (?:at|between) .*?: ", "", error.msg).split())[:200]


@cache
def language_form(language: str) -> Form:
    if language in ("en", "eng"):
        return Form.ENGLISH
    if language in ("und", "zxx"):
        return Form.TEXT
    return Form.REGIONAL if language.startswith("en-") or language == "mul" else Form.FOREIGN


def _statements(quads: Iterable[tuple[int | None, Quad]], report: FileReport) -> pl.DataFrame:
    rows: list[Statement] = []
    node, plain = int(Form.NODE), int(Form.PLAIN)
    for line, (subject, predicate, term, _) in quads:
        subject_id = subject.value if type(subject) is NamedNode else str(subject)
        unit = None
        if type(term) is NamedNode:
            text, form = term.value, node
        elif type(term) is Literal:
            text, form = term.value, plain
            if language := term.language:
                form = int(language_form(language.lower()))
            elif (datatype := term.datatype) != _STRING:
                if subject_id.startswith(WIKIDATA) and datatype == _DATE_TIME:
                    text = _renumber_year_bc(text)
                text, literal_form, unit = parse_literal(text, datatype.value)
                form = int(literal_form)
        else:
            # A quoted triple is not asserted.
            text, form = str(term) if type(term) is BlankNode else "", node
        rows.append((subject_id, predicate.value, text, form, unit, line))
    report.read += len(rows)
    columns = zip(*rows, strict=True) if rows else [()] * len(STATEMENT_SCHEMA)
    return _with_usual_ids(pl.DataFrame(dict(zip(STATEMENT_SCHEMA, columns, strict=True)), STATEMENT_SCHEMA), report)


def _renumber_year_bc(text: str) -> str:
    """Wikidata's RDF counts a year 0, so that its -0043 is 44 BC."""
    return re.sub(r"^(?:-[0-9]+|0000)(?=-)", lambda year: f"{int(year[0]) - 1:05}", text)


def _freebase_path(iri: pl.Expr) -> pl.Expr:
    path = iri.str.strip_prefix(_FREEBASE).str.strip_prefix("ns/").str.replace_all(".", "/", literal=True)
    return pl.when(iri.str.starts_with(_FREEBASE)).then("/" + path).otherwise(iri).name.keep()


def _with_usual_ids(statements: pl.DataFrame, report: FileReport) -> pl.DataFrame:
    """Freebase's and Wikidata's ids as their other formats write them."""
    predicate = pl.col("predicate")
    statements = statements.with_columns(
        predicate.str.replace("http://www.wikidata.org/prop/direct/", WIKIDATA, literal=True)
    )
    if not statements.select(pl.col("subject").str.starts_with(_FREEBASE).any()).item():
        return statements
    is_name = predicate.str.contains(r"type\.object\.name$|#label$")
    is_translation = pl.col("subject").str.starts_with(_FREEBASE) & (pl.col("form") == Form.FOREIGN) & ~is_name
    is_upkeep = predicate.str.starts_with(f"{_FREEBASE}key/") | (predicate == f"{_FREEBASE}ns/rdf:type")
    return ignore(report, statements, is_translation | is_upkeep).with_columns(
        _freebase_path(pl.col("subject")),
        _freebase_path(predicate),
        object=pl.when(pl.col("form") == Form.NODE).then(_freebase_path(pl.col("object"))).otherwise("object"),
    )
