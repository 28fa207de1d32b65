"""Statements about ids, turned into facts about names.

A label may come long after its use, or in another file, so all statements wait in a database that spills to disk.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from urllib.parse import unquote

import duckdb
import polars as pl

from oqa.etl.readers import exported, freebase, graph_steps
from oqa.etl.readers.graph_lists import flatten_collections
from oqa.etl.readers.graph_units import PropertyUnits
from oqa.etl.readers.statements import ENDED_SUFFIX, WIKIDATA, Form, Role
from oqa.etl.readers.words import camel_words
from oqa.etl.reading import ignore, map_distinct
from oqa.etl.report import FileReport
from oqa.kbs.errors import OqaError
from oqa.kbs.tables.words import CODE_WORDS, ID_WORDS
from oqa.kbs.text import ALIAS, IS_A

_ROLES = (
    (Role.EXPORTED, re.compile(f"^{exported.RELATION_PREFIX}")),
    (Role.PREFERRED_LABEL, re.compile(r"[#/]prefLabel$|^/type/object/name$")),
    (Role.LABEL, re.compile(r"(?:^|[#/:])label$")),
    (Role.NAME, re.compile(r"(?:^|[#/:])(?:name|(?:full|display|has)_?[nN]ame)$|#fn$|purl\.org/dc/.*/title$")),
    (Role.ALIAS, re.compile(r"(?:^|[#/])(?:altLabel|hiddenLabel|alternateName|alias|nick)$|dc/terms/alternative$")),
    (Role.TYPE, re.compile(rf"rdf-syntax-ns#type$|^type$|^/type/object/type$|^{WIKIDATA}P31$")),
    (Role.TITLE, re.compile(r"[#/:](?:title|hasTitle|headline)$")),
)
_EMPTY_TYPE = r"www\.w3\.org/.*#(?:Thing|NamedIndividual|Resource)$"
_ADDRESS = r"(?i)^(?:mailto|tel):|^[a-z]+://[^/]*$|/$|\?|\.(?:html?|php|aspx?|pdf|jpe?g|png|gif|svg)$"
_LINK = r"(?i)(?:page|url|site|links?|sameAs|seeAlso|image|depiction|thumbnail)$"
_CODE_WORDS = sorted(CODE_WORDS | ID_WORDS - {"no", "nr", "num", "number"})
_BATCH_ROWS = 250_000


def _role(predicate: str) -> Role:
    if freebase.is_property(predicate) and freebase.property_words(predicate) is None:
        return Role.HOUSEKEEPING
    role = next((role for role, pattern in _ROLES if pattern.search(predicate)), Role.FACT)
    is_other_property = freebase.is_property(predicate) and not predicate.startswith(("/type/", "/common/"))
    return Role.FACT if is_other_property else role


class Graph:
    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection
        self._sizes: list[int] = []
        self._units: PropertyUnits | None = None
        connection.execute(graph_steps.START)

    def add(self, frames: Iterable[pl.DataFrame], report: FileReport) -> int:
        """Gives the number by which `facts` knows the file. All files are added before any facts are asked for."""
        file = len(self._sizes)
        self._sizes.append(0)
        for statements in filter(len, frames):
            statements = _with_roles(statements, file, report).with_columns(file=pl.lit(file), count=None)
            self._sizes[file] += len(statements)
            with _spilling():
                self._connection.from_arrow(statements.to_arrow()).insert_into("statements")
        return file

    def facts(self, file: int, report: FileReport) -> Iterator[pl.DataFrame]:
        distinct = 0
        with _spilling():
            if self._units is None:
                flatten_collections(self._connection)
                self._connection.execute(graph_steps.FOR_ALL_FILES)
                self._units = PropertyUnits(self._connection)
            self._connection.execute(graph_steps.FOR_ONE_FILE.format(file=file))
            for batch in self._connection.sql(graph_steps.IN_ORDER).to_arrow_reader(_BATCH_ROWS):
                distinct += len(batch)
                statements = pl.DataFrame(batch).filter(~pl.col("is_name"))
                statements = ignore(report, statements, pl.col("is_translation"))
                statements = self._units.convert_quantities(statements, report)
                is_exported = pl.col("role") == Role.EXPORTED
                yield exported.facts(statements.filter(is_exported))
                facts = _named(statements.filter(~is_exported), report)
                yield freebase.reword(facts, facts["rel"].unique(), report)
        # The repeats of a statement, and the links of lists.
        report.ignored += max(0, self._sizes[file] - distinct)


@contextmanager
def temporary_graph(memory_limit: str | None) -> Iterator[Graph]:
    with TemporaryDirectory(prefix="oqa-") as folder, duckdb.connect(config={"temp_directory": folder}) as connection:
        try:
            connection.execute("SET memory_limit = ?", [memory_limit or "1GB"])
        except duckdb.Error as error:
            raise OqaError(f"--memory-limit {memory_limit} is not a size; write it like 2GB") from error
        connection.execute("SET enable_progress_bar = false")
        yield Graph(connection)


@contextmanager
def _spilling() -> Iterator[None]:
    try:
        yield
    except duckdb.OutOfMemoryException as error:
        raise OqaError("ran out of memory while finding labels; raise --memory-limit") from error
    except duckdb.IOException as error:
        raise OqaError("the temporary folder is full; free some space, or point TMPDIR at a larger disk") from error


def _with_roles(statements: pl.DataFrame, file: int, report: FileReport) -> pl.DataFrame:
    predicates = statements["predicate"].unique()
    roles = pl.Series([int(_role(predicate)) for predicate in predicates], dtype=pl.Int8)
    role = pl.col("predicate").replace_strict(predicates, roles, return_dtype=pl.Int8)
    is_node, text = pl.col("form") == Form.NODE, pl.col("object")
    is_misused = ((role <= Role.ALIAS) & (is_node | (text.str.strip_chars() == ""))) | ((role == Role.TYPE) & ~is_node)
    statements = statements.with_columns(role=pl.when(is_misused).then(int(Role.FACT)).otherwise(role).cast(pl.Int8))
    role = pl.col("role")
    stays = is_node | (role == Role.EXPORTED) | (text.str.strip_chars() == "")
    # Blank nodes of different files are different things.
    blank = f"_:{file}:"
    statements = statements.with_columns(
        pl.col("subject").str.replace("^_:", blank),
        object=pl.when(is_node)
        .then(text.str.replace("^_:", blank))
        .when(stays)
        .then(text)
        .otherwise(text.str.strip_chars()),
    )
    is_empty = (text == "") | (pl.col("subject") == "") | (pl.col("predicate") == "")
    useless = (role == Role.HOUSEKEEPING) | is_empty | ((role == Role.TYPE) & text.str.contains(_EMPTY_TYPE))
    return ignore(report, statements, useless)


def _local_names(iris: pl.Series) -> pl.Series:
    names = iris.str.extract(r"^(?:[a-z]+://[^#]*#|[a-z]+://.*/|.*[/#:])?([^#]+?)[/#]*$").fill_null(iris)
    if len(escaped := names.filter(names.str.contains("%", literal=True)).unique()):
        names = names.replace(escaped, map_distinct(escaped, unquote))
    return names


def _names(nodes: pl.Series, labels: pl.Series) -> pl.DataFrame:
    """A blank node or a Freebase id with no label is a mediator, whose text is its id."""
    ids = nodes.str.replace("^_:[0-9]+:", "_:")
    unnamed = pl.select(pl.when(labels.is_null()).then(ids)).to_series()
    words = _local_names(unnamed).str.replace_all("_", " ").str.strip_chars().replace("", None)
    is_mediator = unnamed.str.contains("^(?:_:|/[mg]/|/guid/)")
    return pl.select(id=ids, text=pl.coalesce(labels, pl.when(~is_mediator).then(words), ids))


def _named(statements: pl.DataFrame, report: FileReport) -> pl.DataFrame:
    role, predicate, text = pl.col("role"), pl.col("predicate"), pl.col("object")
    is_type = role == Role.TYPE
    is_unknown = pl.col("is_node") & ~pl.col("is_described") & ~is_type
    is_address = is_unknown & (text.str.contains(_ADDRESS) | (predicate.str.contains(_LINK) & text.str.contains(":/")))
    is_thing = pl.col("is_node") & ~is_address
    subjects = _names(statements["subject"], statements["subject_name"])
    objects = _names(statements.select(pl.when(is_thing).then(text)).to_series(), statements["object_name"])
    classes = statements.select(pl.when(is_type & pl.col("object_name").is_null()).then(objects["text"])).to_series()
    is_freebase_type = is_type & text.str.contains(freebase.TYPE_PATTERN) & ~text.str.contains("^/[mg]/")
    predicates = statements["predicate"].unique()
    names = _local_names(predicates.str.strip_suffix(ENDED_SUFFIX))
    relation = pl.coalesce("predicate_name", predicate.replace_strict(predicates, names, return_dtype=pl.String))
    # A string has no stated type, but under a name such as `zip` or `version` its digits are not a quantity.
    is_code = predicate.is_in(predicates.filter(map_distinct(names, _get_last_word).is_in(_CODE_WORDS)).implode())
    if statements.select(
        (predicate.str.starts_with(WIKIDATA) & pl.col("predicate_name").is_null() & ~is_type).any()
    ).item():
        report.note("properties with no label here keep their ids, such as P17; load their entities along with it")
    return statements.select(
        "line",
        "unit",
        "count",
        arg1=subjects["text"],
        rel=pl.when(is_type)
        .then(pl.lit(IS_A))
        .when(role == Role.ALIAS)
        .then(pl.lit(ALIAS))
        .when(predicate.str.contains(freebase.PROPERTY_PATTERN))
        .then(predicate)
        .when(predicate.str.ends_with(ENDED_SUFFIX))
        .then("former " + relation)
        .otherwise(relation),
        arg2=pl.when(is_freebase_type)
        .then(text)
        .otherwise(pl.coalesce(map_distinct(classes, _class_words), objects["text"], text)),
        arg1_id=subjects["id"],
        rel_id=predicate,
        arg2_id=objects["id"],
        arg2_is_text=pl.col("is_text") | (is_code & (pl.col("form") != Form.VALUE)),
    )


def _get_last_word(name: str) -> str:
    return camel_words(name).rpartition(" ")[2]


def _class_words(name: str) -> str:
    return name if re.match("_:|/|Q[0-9]+$", name) else camel_words(re.sub(r"(?<=\D\D)[0-9]{6,}$", "", name))
