"""Writing a store's facts to a file that loads back with the same facts."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO
from urllib.parse import quote

import polars as pl
from pyarrow import parquet
from xopen import xopen
from xxhash import xxh3_64_hexdigest

from oqa.etl.files import plain_name
from oqa.etl.options import EXPORT_FORMATS
from oqa.etl.readers.exported import EXTRACTED_MARK, RELATION_PREFIX, THING_PREFIX
from oqa.etl.reading import map_distinct
from oqa.kbs.connections import allow_all_memory
from oqa.kbs.errors import OqaError
from oqa.kbs.formulas import escape_formula_cells
from oqa.kbs.permissions import replace_atomically
from oqa.kbs.sources import list_sources, parts_of
from oqa.kbs.store import Store
from oqa.kbs.tables.origins import COMPRESSION_SUFFIXES
from oqa.kbs.values import VALUE_PATTERN

_BATCH_ROWS = 250_000
_SUFFIXES = {".parquet": "parquet", ".tsv": "tsv", ".nt": "ntriples"}
_FILE_IRI = re.compile(r"file:(?:[^#?]*/)")
_ESCAPES = {"\\": "\\\\", '"': '\\"', **{chr(code): f"\\u{code:04X}" for code in (*range(32), 127)}}

# `_:` ids are local to their file, so those that several files use are told apart.
_FACTS = """
WITH chosen AS NOT MATERIALIZED (FROM main.triples WHERE list_contains($sources, source)),
files AS (SELECT path AS file, min(part) AS number FROM oqa.parts GROUP BY path),
shared AS (
    SELECT id FROM oqa.terms JOIN oqa.parts USING (part)
    WHERE starts_with(id, '_:') AND list_contains($sources, source)
    GROUP BY id HAVING count(DISTINCT path) > 1
)
SELECT CASE WHEN arg1 = a.id THEN arg1 || '.' || number ELSE arg1 END AS arg1, rel,
       CASE WHEN arg2 = b.id THEN arg2 || '.' || number ELSE arg2 END AS arg2, source,
       coalesce(a.id || '.' || number, arg1_id) AS arg1_id, rel_id, coalesce(b.id || '.' || number, arg2_id) AS arg2_id,
       confidence, count, context, extracted,
       arg2_kind = 'thing' AND arg2_id IS NULL AND regexp_full_match(arg2, $value) AS arg2_is_text
FROM chosen JOIN files USING (file) LEFT JOIN shared a ON a.id = arg1_id LEFT JOIN shared b ON b.id = arg2_id
ORDER BY chosen.source, file, line, arg1, rel, arg2
"""


@dataclass(frozen=True)
class ExportReport:
    path: Path
    format: str
    facts: int

    def __str__(self) -> str:
        return f"Wrote {self.facts:,} fact{'' if self.facts == 1 else 's'} to {self.path}."


def export(
    store: Store,
    path: str | os.PathLike[str],
    sources: Iterable[str] = (),
    format: str | None = None,
    overwrite: bool = False,
) -> ExportReport:
    path = Path(path)
    names = [sources] if isinstance(sources, str) else list(sources)
    format = format or _SUFFIXES.get(plain_name(path).suffix.lower())
    if format is None or format not in _WRITERS:
        raise OqaError(f"name the file .parquet, .tsv or .nt, or pass --format {' or '.join(EXPORT_FORMATS)}")
    _check_target(path, store, overwrite)
    with store.read() as cursor:
        allow_all_memory(cursor)
        parts_of(cursor, names)
        names = names or [source.name for source in list_sources(store)]
        if not names:
            raise OqaError(f"{store.path} has no facts to export; add some with `oqa load`")
        inputs = [Path(file) for source in list_sources(store) if source.name in names for file in source.files]
        directories = {parent for file in inputs if file.is_absolute() for parent in file.parents}
        directory_iris = [f"{directory.as_uri()}/" for directory in directories]
        facts = 0

        def frames() -> Iterator[pl.DataFrame]:
            nonlocal facts
            values = {"sources": names, "value": VALUE_PATTERN}
            for batch in cursor.sql(_FACTS, params=values).to_arrow_reader(_BATCH_ROWS):
                facts += len(batch)
                yield _remove_local_paths(pl.DataFrame(batch), directory_iris)

        # A store that an earlier release wrote may be more readable than its inputs.
        with _open_output(path, [store.path, *inputs]) as file:
            _WRITERS[format](frames(), file)
    return ExportReport(path, format, facts)


def _check_target(path: Path, store: Store, overwrite: bool) -> None:
    is_store = path.exists() and store.path.exists() and path.samefile(store.path)
    if is_store or path.resolve() in (store.path, store.path.with_name(f"{store.path.name}.wal")):
        raise OqaError(f"{path} is the store itself; export to another file")
    if path.exists() and not path.is_file():
        raise OqaError(f"{path} is not a file; name the file to write")
    if path.exists() and not overwrite:
        raise OqaError(f"{path} already exists; name another file, or pass --overwrite")


@contextmanager
def _open_output(path: Path, inputs: list[Path]) -> Iterator[IO[bytes]]:
    """The file appears only when it is complete, and is no more readable than `inputs`."""
    compression = path.suffix.lower()[1:] if path.suffix.lower() in COMPRESSION_SUFFIXES else None
    try:
        with replace_atomically(path, inputs) as draft, xopen(draft, "wb", threads=0, format=compression) as file:
            yield file
    except OSError as error:
        raise OqaError(
            f"cannot write {path}: {error.strerror or error}; check the directory and the free space"
        ) from error


def _remove_local_paths(facts: pl.DataFrame, directory_iris: list[str]) -> pl.DataFrame:
    """Rewrite the `file:` ids that earlier releases made of relative IRIs, and any name that only repeats one.

    Those releases stored the IRI of a directory, such as `<.>`, as text without an id.
    """
    for name in ("arg1", "rel", "arg2"):
        texts, ids = facts[name], facts[f"{name}_id"]
        if ids.str.starts_with("file:/").any() or texts.str.starts_with("file:/").any():
            is_iri = texts.eq_missing(ids) | texts.is_in(directory_iris)
            facts = facts.with_columns(
                pl.when(is_iri).then(map_distinct(texts, _replace_file_iri)).otherwise(texts).alias(name),
                map_distinct(ids, _replace_file_iri).alias(ids.name),
            )
    return facts


def _replace_file_iri(iri: str) -> str:
    """A digest replaces the directory, so that files of one name in different directories keep distinct ids."""
    if not (match := _FILE_IRI.match(iri)):
        return iri
    return f"urn:oqa:file:{xxh3_64_hexdigest(match[0].encode())}/{iri[match.end() :]}"


def _write_parquet(frames: Iterator[pl.DataFrame], file: IO[bytes]) -> None:
    first = next(frames).to_arrow()
    with parquet.ParquetWriter(file, first.schema, compression="zstd") as writer:
        writer.write_table(first)
        for facts in frames:
            writer.write_table(facts.to_arrow())


def _write_tsv(frames: Iterator[pl.DataFrame], file: IO[bytes]) -> None:
    for index, facts in enumerate(frames):
        file.write(escape_formula_cells(facts).write_csv(separator="\t", include_header=index == 0).encode())


def _write_ntriples(frames: Iterator[pl.DataFrame], file: IO[bytes]) -> None:
    def iri(prefix: str, *parts: pl.Series) -> pl.Expr:
        encoded = [map_distinct(part, quote).fill_null("") for part in parts]
        return "<" + prefix + pl.concat_str(encoded, separator=":") + ">"

    for facts in frames:
        mark = facts.select(pl.when("extracted").then(pl.lit(EXTRACTED_MARK))).to_series()
        literal = '"' + pl.col("arg2").str.replace_many(_ESCAPES) + '"'
        line = pl.concat_str(
            iri(THING_PREFIX, facts["arg1"], facts["arg1_id"]),
            iri(RELATION_PREFIX, facts["rel"], facts["rel_id"], facts["source"], mark),
            pl.when(pl.col("arg2_id").is_not_null())
            .then(iri(THING_PREFIX, facts["arg2"], facts["arg2_id"]))
            .when("arg2_is_text")
            .then(literal + "@und")
            .otherwise(literal),
            pl.lit(".\n"),
            separator=" ",
        )
        file.write(facts.select(line.str.join()).item().encode())


_WRITERS: dict[str, Callable[[Iterator[pl.DataFrame], IO[bytes]], None]] = {
    "parquet": _write_parquet,
    "tsv": _write_tsv,
    "ntriples": _write_ntriples,
}
