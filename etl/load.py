"""Loading files, folders and rows into a store, all or nothing."""

import os
from collections.abc import Iterable, Iterator, Sized
from contextlib import closing
from dataclasses import replace
from itertools import chain, groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
from tqdm import tqdm

from oqa.etl.documents.detection import detect_document_format
from oqa.etl.documents.embedding import EncoderFactory
from oqa.etl.documents.reading import spool_documents
from oqa.etl.formats import DOCUMENT, Format, NotFactsError, named_format, recognise
from oqa.etl.head import Head
from oqa.etl.inputs import find_inputs
from oqa.etl.options import MAX_FIELD_LENGTH, LoadOptions
from oqa.etl.readers.cells import frame_cells, frame_columns, record_cells
from oqa.etl.readers.columns import HEADERLESS, is_unclear_header, named_columns
from oqa.etl.readers.graph import temporary_graph
from oqa.etl.readers.triples import triple_facts
from oqa.etl.reading import Reading, reject
from oqa.etl.report import FileReport, LoadReport
from oqa.etl.tables.load import plan_table_load, report_tables
from oqa.etl.tables.reading import read_frame_tables, read_tables
from oqa.kbs.ahead import read_ahead
from oqa.kbs.errors import OqaError
from oqa.kbs.fingerprints import compute_fingerprint, find_copies
from oqa.kbs.store import Store
from oqa.kbs.triples import TRIPLE_SCHEMA, FileFacts
from oqa.kbs.writer import write_facts, write_files

AnyPath = str | os.PathLike[str]

_BATCH_ROWS = 100_000
_BATCHES_AHEAD = 6
# Text is then handed over without a copy.
_AS_HELD = pl.CompatLevel.newest()


def load_paths(
    store: Store, paths: AnyPath | Iterable[AnyPath], create_encoder: EncoderFactory | None = None, **settings: Any
) -> LoadReport:
    """`settings` are the fields of `LoadOptions`."""
    options = _options(settings)
    named = [paths] if isinstance(paths, str | os.PathLike) else paths
    inputs, passed_over = _recognised([Path(path) for path in named], store, options)
    fingerprints = [compute_fingerprint(_key(report)) for _, report, _ in inputs]
    copies = find_copies(fingerprints)
    passed_over += [f"not loaded: {copy} is a copy of {original}" for copy, original in copies.items()]
    inputs = [each for each in inputs if _key(each[1]) not in copies]
    documents, errors = spool_documents([each[1:] for each in inputs if each[0] is DOCUMENT], options)
    passed_over += [f"not loaded: {error}" for error in errors.values()]
    files = [(format, report) for format, report, _ in inputs if _key(report) not in errors]
    _check_any_file(files, passed_over)
    store = store.with_inputs(each.path for each in fingerprints if each.path not in errors)
    reports = {_key(report): report for _, report in files}
    table_files = {
        _key(report): (report, read_tables(report, options)) for format, report in files if format.name == "table"
    }
    tables = plan_table_load({**table_files, **documents.tables}, options)
    passages = documents.plan_load(store, create_encoder)
    others = [(format, report) for format, report in files if format.read]
    size = sum(report.path.stat().st_size for _, report in others)
    with tqdm(total=size, desc="Reading", unit="B", unit_scale=True, leave=False, disable=_quiet(options)) as bar:
        facts = _read(others, options, bar)
        summary = write_files(
            store,
            [each for each in fingerprints if each.path not in errors],
            facts,
            tables,
            passages=passages,
            keeps_extractions=True,
            source=options.source,
            memory_limit=options.memory_limit,
            input_bytes=size,
        )
    report_tables(tables, reports, summary.fact_counts)
    for old_path, path in summary.predecessors.items():
        if path in reports:
            reports[path].note(f"replaces the facts of {old_path}, from where it was moved or copied")
    return LoadReport(tuple(reports.values()), (*passed_over, *documents.notes))


def load_rows(store: Store, rows: Any, source: str = "rows", **settings: Any) -> LoadReport:
    """A data frame, or tuples or dicts. They replace the rows loaded before under the same source."""
    options = _options({"source": source, **settings})
    report = FileReport(Path(f"<{source}>"), source, "triples", options.strict)
    if isinstance(rows, pl.LazyFrame):
        rows = rows.collect()
    elif hasattr(rows, "infer_objects"):
        # A pandas column may mix text with numbers, which Arrow refuses.
        rows = rows.infer_objects()
        rows = rows.astype({name: "string" for name, dtype in rows.dtypes.items() if dtype.name == "object"})
    if isinstance(rows, str | bytes) or not (hasattr(rows, "columns") or isinstance(rows, Iterable)):
        raise OqaError("rows must be a data frame, or tuples of a subject, a predicate and an object")
    if not hasattr(rows, "columns") and not isinstance(rows, dict):
        rows = iter(rows)
        first = list(islice(rows, 1))
        rows = chain(first, rows)
        columns = named_columns(list(first[0])) if first and isinstance(first[0], dict) else HEADERLESS
        if columns and options.format != "table":
            return _write_rows(
                store, triple_facts(_record_cells(rows, report), columns, report, options), report, options
            )
        rows = list(rows)
    frame = pl.DataFrame(rows, infer_schema_length=None, strict=False)
    columns = frame_columns(frame.columns) or (HEADERLESS if options.format == "triples" and frame.width > 2 else None)
    if columns and options.format != "table":
        facts = triple_facts([frame_cells(frame, columns, report)], columns, report, options)
        return _write_rows(store, facts, report, options)
    report.format = "table"
    frame_tables = (replace(table, name=table.name or source) for table in read_frame_tables(frame, report, options))
    tables = plan_table_load({str(report.path): (report, frame_tables)}, options)
    summary = write_files(store, (), (), tables, memory_limit=options.memory_limit)
    report_tables(tables, {str(report.path): report}, summary.fact_counts)
    return LoadReport((report,))


def _record_cells(rows: Iterator[object], report: FileReport) -> Iterator[pl.DataFrame]:
    numbered = enumerate((list(row) if isinstance(row, tuple) else row for row in rows), 1)
    while batch := list(islice(numbered, _BATCH_ROWS)):
        yield record_cells(iter(batch), report)


def _write_rows(store: Store, frames: Iterable[pl.DataFrame], report: FileReport, options: LoadOptions) -> LoadReport:
    facts = FileFacts(str(report.path), report.source, _batches(frames, report, options))
    write_facts(store, [facts], options.memory_limit, removed_paths=[facts.path])
    return LoadReport((report,))


def _options(settings: dict[str, Any]) -> LoadOptions:
    options = LoadOptions(**settings)
    if options.source is not None and not options.source.strip():
        raise OqaError("the source has no name; give it one, or leave --source out")
    return replace(options, format=named_format(options.format).name) if options.format else options


def _quiet(options: LoadOptions) -> bool | None:
    """None hides the bar unless standard error is a terminal."""
    return None if options.progress else True


def _key(report: FileReport) -> str:
    return str(report.path.resolve())


def _recognised(
    paths: list[Path], store: Store, options: LoadOptions
) -> tuple[list[tuple[Format, FileReport, bool]], list[str]]:
    """Each file comes with whether it may be skipped, because only its directory was named."""
    files, readmes, passed_over = [], [], []
    for file in find_inputs(paths, store.path, lambda message: passed_over.append(f"not loaded: {message}")):
        if file.is_directory_readme:
            readmes.append((DOCUMENT, FileReport(file.path, options.source or file.source, DOCUMENT.name), True))
            continue
        try:
            format = recognise(head := Head(file.path, options))
            if format is DOCUMENT and file.is_in_folder and not options.format and not _is_document_file(head):
                raise NotFactsError(f"{file.path} is in no known format; give it by name to load it as plain text")
        except NotFactsError as error:
            if options.strict or not file.is_in_folder:
                raise
            passed_over.append(f"not loaded: {error}")
        else:
            report = FileReport(file.path, options.source or file.source, format.name, options.strict)
            if format.name == "table" and not options.format and _may_be_triples(head):
                report.note("read as a table with a header; if each row is a fact, use --format triples")
            files.append((format, report, file.is_in_folder and not options.strict))
    # Beside data files a README only describes them. Among documents it is one of them.
    if not files or any(format is DOCUMENT for format, _, _ in files):
        files += readmes
    _check_any_file(files, passed_over)
    return files, passed_over


def _is_document_file(head: Head) -> bool:
    """Source code, logs and configuration files also have words."""
    return bool(detect_document_format(head.path, head.data) or head.json_rows)


def _check_any_file(files: Sized, passed_over: list[str]) -> None:
    if not files:
        raise OqaError(passed_over[-1].replace("not loaded", "no file could be loaded", 1))


def _may_be_triples(head: Head) -> bool:
    return any(grid.header_line and is_unclear_header([grid.header, *grid.rows.rows()]) for grid in head.grids)


def _read(files: list[tuple[Format, FileReport]], options: LoadOptions, bar: tqdm) -> Iterator[FileFacts]:
    def frames(format: Format, report: FileReport) -> Iterator[pl.DataFrame]:
        assert format.read
        start = bar.n
        head = Head(report.path, options)
        yield from format.read(Reading(head, report, lambda done: bar.update(max(0, start + done - bar.n))))

    plain = [(format, report) for format, report in files if not format.is_graph]
    numbered = (
        (number, batch)
        for number, (format, report) in enumerate(plain)
        for batch in _batches(frames(format, report), report, options)
    )
    with closing(read_ahead(numbered, 1 if options.memory_limit else _BATCHES_AHEAD)) as read:
        for number, batches in groupby(read, itemgetter(0)):
            report = plain[number][1]
            yield FileFacts(_key(report), report.source, map(itemgetter(1), batches))
    if linked := [(format, report) for format, report in files if format.is_graph]:
        with temporary_graph(options.memory_limit) as graph:
            added = [(graph.add(frames(format, report), report), report) for format, report in linked]
            for file, report in added:
                yield FileFacts(
                    _key(report), report.source, _batches(graph.facts(file, report), report, options), "graph"
                )
    bar.set_description("Indexing")


def _batches(frames: Iterable[pl.DataFrame], report: FileReport, options: LoadOptions) -> Iterator[pa.RecordBatch]:
    for facts in frames:
        facts = _within_limit(facts.drop("source", strict=False) if options.source else facts, report)
        report.facts += len(facts)
        schema = pa.schema(field for field in TRIPLE_SCHEMA if field.name in facts.columns)
        if len(facts):
            yield from facts.select(schema.names).rechunk().to_arrow(compat_level=_AS_HELD).cast(schema).to_batches()
    if not report.facts:
        raise OqaError(_nothing_found(report))


def _within_limit(facts: pl.DataFrame, report: FileReport) -> pl.DataFrame:
    texts = pl.selectors.string()
    if not facts.select(pl.any_horizontal(texts.str.len_bytes().max() > MAX_FIELD_LENGTH)).item():
        return facts
    too_long = pl.any_horizontal(texts.str.len_chars() > MAX_FIELD_LENGTH)
    return reject(report, facts, too_long, f"a field is longer than {MAX_FIELD_LENGTH:,} characters")


def _nothing_found(report: FileReport) -> str:
    found = f"{report.path} gave no facts when read as {report.format}"
    if report.skipped_lines:
        first = report.skipped_lines[0]
        return f"{found} (line {first.line}: {first.reason}); mend it, or name its format with --format"
    if report.ignored:
        return f"{found}: its rows are all housekeeping or not in English; check that it is the right file"
    return f"{found}; check that it is the right file"
