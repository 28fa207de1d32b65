"""Adding and removing facts."""

from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from oqa.kbs.connections import Connection, memory_bytes
from oqa.kbs.erasure import mark_data_removed
from oqa.kbs.fingerprints import (
    Fingerprint,
    delete_unused_fingerprints,
    find_predecessors,
    find_unchanged_paths,
    save_fingerprints,
)
from oqa.kbs.loading.load import Load
from oqa.kbs.passages.writing import PassageLoad, delete_passages, write_passages
from oqa.kbs.schema import PART_TABLES
from oqa.kbs.sources import parts_of
from oqa.kbs.store import Store
from oqa.kbs.tables.update import TableLoad, TableUpdate
from oqa.kbs.transaction import spill_folder
from oqa.kbs.triples import FileFacts

_DEFAULT_MEMORY = 6 * 1000**3
# Tables are streamed, so more memory would not make them faster.
_DEFAULT_TABLE_MEMORY = 600 * 1000**2
_LARGE_INPUT = 500 * 1000**2
_LARGE_TABLE_INPUT = 20 * 1000**2
_LEAST_FOR_SORTING = 200 * 1000**2


@dataclass(frozen=True)
class WriteSummary:
    # By path.
    fact_counts: dict[str, int]
    # Each stored path that a moved or copied file replaced, with that file's path.
    predecessors: dict[str, str]


def write_files(
    store: Store,
    fingerprints: Sequence[Fingerprint],
    files: Iterable[FileFacts],
    tables: TableLoad | None = None,
    *,
    passages: PassageLoad | None = None,
    keeps_extractions: bool = False,
    source: str | None = None,
    memory_limit: str | None = None,
    input_bytes: int = 0,
) -> WriteSummary:
    """As `write_facts`, and replaces what these files gave under an earlier path. `source` is the option.

    With `keeps_extractions`, the extracted facts of a document stay if its content is unchanged.
    """
    is_large = input_bytes > _LARGE_INPUT or (tables is not None and tables.input_bytes > _LARGE_TABLE_INPUT)
    with store.write(memory_limit, large=is_large) as connection:
        predecessors = find_predecessors(connection, fingerprints, source)
        paths = {*predecessors, *(each.path for each in fingerprints)}
        paths |= {file.path for file in tables.files} if tables else set()
        unchanged_paths = find_unchanged_paths(connection, fingerprints)
        documents = {path for path, _ in passages.files} if passages and keeps_extractions else set()
        write_facts(
            store,
            files,
            memory_limit,
            input_bytes,
            tables=tables,
            removed_paths=paths,
            unchanged_paths=unchanged_paths,
            extracted_paths=documents & unchanged_paths,
        )
        if passages:
            write_passages(connection, passages)
        save_fingerprints(connection, fingerprints)
        counts = connection.execute("SELECT path, sum(facts) FROM oqa.parts GROUP BY path").fetchall()
    return WriteSummary(dict(counts), predecessors)


def write_facts(
    store: Store,
    files: Iterable[FileFacts],
    memory_limit: str | None = None,
    input_bytes: int = 0,
    *,
    tables: TableLoad | None = None,
    removed_paths: Collection[str] = (),
    unchanged_paths: Collection[str] = (),
    extracted_paths: Collection[str] = (),
) -> dict[str, int]:
    """Loads all of the files or none, and returns how many facts each source got. `input_bytes` is only a hint.

    Replacing the facts of `unchanged_paths` removes no text, so it does not cost an erasure.
    The extracted facts of `extracted_paths` are kept.
    """
    with store.write(memory_limit, large=input_bytes > _LARGE_INPUT) as connection, ThreadPoolExecutor(1) as helper:
        memory = memory_bytes(memory_limit) if memory_limit else _default_memory(connection)
        if tables and tables.files and not (memory_limit or input_bytes):
            memory = min(memory, _DEFAULT_TABLE_MEMORY)
        connection.execute(f"SET memory_limit = '{max(memory // 3, _LEAST_FOR_SORTING)}B'")
        stored: dict[str, list[int]] = {}
        table_parts = {}
        for part, path, layout, is_extracted in connection.execute(
            "SELECT part, path, layout, extracted FROM oqa.parts"
        ).fetchall():
            if not (is_extracted and path in extracted_paths):
                stored.setdefault(path, []).append(part)
            if layout == "table":
                table_parts[part] = path
        update = TableUpdate(connection, store.path, tables or TableLoad())

        def delete_files(paths: Collection[str]) -> None:
            if any(path in stored and path not in unchanged_paths for path in paths):
                mark_data_removed(connection)
            _delete_parts(connection, [part for path in paths for part in stored.pop(path, ())])

        relinked_paths = update.apply_changes(removed_paths)
        delete_files(removed_paths)
        # A document whose table is relinked keeps its passages and its extracted facts.
        _delete_parts(connection, [part for part, path in table_parts.items() if path in relinked_paths])
        table_files = update.derive_facts()
        load = Load(connection, spill_folder(store.path), memory // 2, helper)
        for file in table_files:
            load.add(file)
        for file in files:
            delete_files([file.path])
            load.add(file)
        counts = load.finish()
        update.finish()
        delete_unused_fingerprints(connection)
        return counts


def drop_source(store: Store, name: str) -> int:
    """Returns how many facts were removed."""
    with store.read() as cursor:
        parts_of(cursor, [name])
    with store.write() as connection:
        [(facts, table_paths)] = connection.execute(
            "SELECT sum(facts), list(path) FILTER (layout = 'table') FROM oqa.parts WHERE source = ?", [name]
        ).fetchall()
        mark_data_removed(connection)
        _delete_parts(connection, parts_of(connection, [name]))
        if table_paths:
            write_facts(store, (), removed_paths=table_paths, extracted_paths=table_paths)
        delete_unused_fingerprints(connection)
    return int(facts)


def _default_memory(connection: Connection) -> int:
    # DuckDB's own default is most of what the machine, or the container, has.
    [(available,)] = connection.execute("SELECT current_setting('memory_limit')").fetchall()
    return min(_DEFAULT_MEMORY, memory_bytes(available) * 2 // 3)


def _delete_parts(connection: Connection, parts: list[int]) -> None:
    if not parts:
        return
    delete_passages(connection, parts)
    for table in PART_TABLES:
        connection.execute(f"DELETE FROM oqa.{table} WHERE part IN ({', '.join(map(str, parts))})")
