"""Extraction from files, a partition at a time, on all cores or on a cluster."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from oqa.etl.documents.embedding import EncoderFactory
from oqa.etl.documents.reading import spool_documents
from oqa.etl.extraction.documents import Partition, read_partitions, text_files
from oqa.etl.extraction.phrases import word_set
from oqa.etl.extraction.sentences import Extraction, extract_documents
from oqa.etl.extraction.tree import require_pipeline
from oqa.etl.extraction.workers import run_partitions
from oqa.etl.files import plain_name
from oqa.etl.options import LoadOptions
from oqa.etl.report import FileReport
from oqa.etl.tables.load import plan_table_load
from oqa.kbs.fingerprints import compute_fingerprint, find_copies
from oqa.kbs.partitions import scratch_folder
from oqa.kbs.store import Store
from oqa.kbs.triples import TRIPLE_SCHEMA, FileFacts
from oqa.kbs.writer import write_files

__all__ = ["Extraction", "ExtractionReport", "extract_paths", "extract_triples"]

_COLUMNS = {
    "context": pl.String,
    "rel": pl.String,
    "arg1": pl.String,
    "arg2": pl.String,
    "confidence": pl.Float32,
    "line": pl.Int64,
}
_PRONOUNS = word_set(
    "i me we us you he him she her it they them this that these those which who whom what there one others some "
    "most several each another many both all my our your his its their itself himself herself themselves"
)


@dataclass(frozen=True)
class ExtractionReport:
    files: int
    facts: int
    # Facts about a `he` or a `this` that the text does not identify. As answers they would say nothing.
    unresolved: int
    passages: int = 0

    def __str__(self) -> str:
        left_out = f", leaving out {self.unresolved:,} with an unresolved pronoun" if self.unresolved else ""
        facts, files = f"{self.facts:,} fact{'s' * (self.facts != 1)}", f"{self.files:,} file{'s' * (self.files != 1)}"
        return f"Extracted {facts} from {files}{left_out}."


def extract_triples(
    paths: Iterable[str | Path],
    *,
    sentence_per_line: bool = False,
    scheduler: str | None = None,
    progress: bool = False,
) -> Iterator[Extraction]:
    """Every triple of every sentence, in the order of the text."""
    for _, triples in _extract(text_files(paths), sentence_per_line, scheduler, progress):
        yield from map(Extraction._make, triples.iter_rows())


def extract_paths(
    store: Store,
    paths: Iterable[str | Path],
    create_encoder: EncoderFactory | None = None,
    *,
    source: str | None = None,
    embed: bool | None = None,
    sentence_per_line: bool = False,
    scheduler: str | None = None,
    memory_limit: str | None = None,
    progress: bool = False,
) -> ExtractionReport:
    """Stores the triples, passages and tables of these files, in place of what they gave before."""
    paths = list(paths)
    files = text_files(paths)
    fingerprints = [compute_fingerprint(str(file.resolve())) for file in files]
    copies = find_copies(fingerprints)
    options = LoadOptions(progress=progress, embed=embed)
    reports = {str(file.resolve()): FileReport(file, source or _source_name(file, paths)) for file in files}
    documents, _ = spool_documents([(each, True) for path, each in reports.items() if path not in copies], options)
    facts = unresolved = 0
    spooled: list[FileFacts] = []
    # Parsing takes far longer than writing, so the store stays free for others until all is on disk.
    with scratch_folder() as scratch:
        for path, outcomes in groupby(_extract(files, sentence_per_line, scheduler, progress), lambda pair: pair[0]):
            folder = scratch / str(len(spooled))
            folder.mkdir()
            for number, (_, triples) in enumerate(outcomes):
                resolved = triples.filter(_is_resolved("arg1") & _is_resolved("arg2"))
                resolved.write_parquet(folder / f"{number:09}.parquet")
                unresolved += len(triples) - len(resolved)
            merged = folder.with_suffix(".parquet")
            _merge_repeats(pl.scan_parquet(sorted(folder.iterdir()), glob=False)).sink_parquet(merged)
            facts += pq.read_metadata(merged).num_rows
            spooled.append(FileFacts(str(path.resolve()), reports[str(path.resolve())].source, _batches(merged)))
        originals = [file for file in spooled if file.path not in copies]
        write_files(
            store.with_inputs(files),
            fingerprints,
            originals,
            plan_table_load(documents.tables, options),
            passages=documents.plan_load(store, create_encoder),
            source=source,
            memory_limit=memory_limit,
        )
    return ExtractionReport(len(files), facts, unresolved, sum(report.passages for report in reports.values()))


def _extract(
    files: list[Path], sentence_per_line: bool, scheduler: str | None, progress: bool
) -> Iterator[tuple[Path, pl.DataFrame]]:
    if scheduler is None:
        require_pipeline()
    function = partial(extract_partition, sentence_per_line=sentence_per_line)
    return run_partitions(function, read_partitions(files, sentence_per_line), scheduler, progress)


def extract_partition(partition: Partition, sentence_per_line: bool = False) -> pl.DataFrame:
    rows = list(extract_documents(partition.documents, sentence_per_line))
    return pl.DataFrame(rows, schema=_COLUMNS, orient="row")


def _is_resolved(column: str) -> pl.Expr:
    # In capitals, `US` and `IT` are names.
    spellings = [spelling for word in _PRONOUNS for spelling in (word, word.capitalize())]
    return ~pl.col(column).is_in(spellings)


def _merge_repeats(triples: pl.LazyFrame) -> pl.LazyFrame:
    """One row for each fact, with its most trusted sentence."""
    best = pl.col("context", "line").filter(pl.col("confidence") == pl.col("confidence").max()).first()
    merged = triples.group_by("arg1", "rel", "arg2", maintain_order=True)
    return merged.agg(best, pl.col("confidence").max(), count=pl.len()).with_columns(
        pl.col("line").replace(0, None), extracted=True
    )


def _batches(path: Path) -> Iterator[pa.RecordBatch]:
    with pq.ParquetFile(path) as file:
        for batch in file.iter_batches():
            yield batch.cast(pa.schema([TRIPLE_SCHEMA.field(name) for name in batch.schema.names]))


def _source_name(file: Path, given: list[str | Path]) -> str:
    """The folder that was given, or else the file."""
    folder = next((path for path in map(Path, given) if path in file.parents), None)
    return folder.resolve().name if folder else plain_name(file).stem
