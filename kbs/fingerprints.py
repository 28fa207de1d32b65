"""Recognizes a file that was moved or copied since it was loaded, so that its facts are replaced and not doubled."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from xxhash import xxh3_64_intdigest, xxh3_128

from oqa.kbs.connections import Connection
from oqa.kbs.tables.origins import find_periods, parse_partitions

_SKETCH_BYTES = 1 << 18
_SKETCH_SIZE = 64
# Of the smaller file's lines. A header line alone must not reach it.
_MIN_SHARED_LINE_SHARE = 0.6


@dataclass(frozen=True)
class Fingerprint:
    """`line_hashes` are the smallest hashes of the file's first lines. A file of store format 2 has no hashes."""

    path: str
    content_hash: str | None
    line_hashes: list[int]

    def is_copy_of(self, other: Fingerprint) -> bool:
        """Two months or two partitions may have equal content, and are still two files."""
        if self.content_hash != other.content_hash:
            return False
        partitions = [parse_partitions(each.path)[1] for each in (self, other)]
        periods = [find_periods(Path(each.path).name) for each in (self, other)]
        is_divided = any(all(pair) and pair[0] != pair[1] for pair in (partitions, periods))
        return not (is_divided and Path(other.path).exists())

    def is_revision_of(self, other: Fingerprint) -> bool:
        if other.content_hash is None:
            return True
        threshold = min(
            max(each.line_hashes) if len(each.line_hashes) == _SKETCH_SIZE else 1 << 63 for each in (self, other)
        )
        own, others = ({value for value in each.line_hashes if value <= threshold} for each in (self, other))
        return len(own & others) > max(1, _MIN_SHARED_LINE_SHARE * min(len(own), len(others)))


def compute_fingerprint(path: str) -> Fingerprint:
    with Path(path).open("rb") as file:
        lines = set(file.read(_SKETCH_BYTES).splitlines())
        file.seek(0)
        content_hash = hashlib.file_digest(file, xxh3_128).hexdigest()
    return Fingerprint(path, content_hash, sorted(xxh3_64_intdigest(line) >> 1 for line in lines)[:_SKETCH_SIZE])


def find_copies(fingerprints: Sequence[Fingerprint]) -> dict[str, str]:
    """The path of each file that repeats another of the same load, and the path of the original."""
    originals: dict[str | None, list[Fingerprint]] = {}
    copies = {}
    # `staff.csv` is the original of `staff (1).csv` and of `backup/staff.csv`.
    for fingerprint in sorted(fingerprints, key=lambda each: len(each.path)):
        equals = originals.setdefault(fingerprint.content_hash, [])
        if original := next(filter(fingerprint.is_copy_of, equals), None):
            copies[fingerprint.path] = original.path
        else:
            equals.append(fingerprint)
    return copies


def find_predecessors(
    connection: Connection, fingerprints: Sequence[Fingerprint], source: str | None
) -> dict[str, str]:
    """The stored paths that these files replace, each with its new path.

    A copy that is loaded under an explicit other `source` is kept beside the original.
    """
    rows = connection.execute(
        """SELECT path, content_hash, coalesce(line_hashes, []), list(source) FROM oqa.parts
        LEFT JOIN oqa.files USING (path) GROUP BY ALL"""
    ).fetchall()
    loaded_paths = {fingerprint.path for fingerprint in fingerprints}
    by_hash: dict[str | None, list[Fingerprint]] = {}
    by_name: dict[str, list[Fingerprint]] = {}
    for fingerprint in fingerprints:
        by_hash.setdefault(fingerprint.content_hash, []).append(fingerprint)
        by_name.setdefault(Path(fingerprint.path).name, []).append(fingerprint)
    predecessors, missing = {}, []
    for path, content_hash, line_hashes, sources in rows:
        stored, exists = Fingerprint(path, content_hash, line_hashes), Path(path).exists()
        if path in loaded_paths or not Path(path).is_absolute() or (exists and source and source not in sources):
            continue
        if copy := next((each for each in by_hash.get(content_hash, ()) if each.is_copy_of(stored)), None):
            predecessors[path] = copy.path
        elif not exists:
            missing.append(stored)
    moved_directories = {(Path(old).parent, Path(new).parent) for old, new in predecessors.items()}
    for stored in missing:
        for each in by_name.get(Path(stored.path).name, ()):
            if each.is_revision_of(stored) or (Path(stored.path).parent, Path(each.path).parent) in moved_directories:
                predecessors[stored.path] = each.path
    return predecessors


def find_unchanged_paths(connection: Connection, fingerprints: Sequence[Fingerprint]) -> set[str]:
    stored = set(connection.execute("SELECT path, content_hash FROM oqa.files").fetchall())
    return {each.path for each in fingerprints if (each.path, each.content_hash) in stored}


def delete_unused_fingerprints(connection: Connection) -> None:
    connection.execute("DELETE FROM oqa.files WHERE path NOT IN (SELECT path FROM oqa.parts)")


def save_fingerprints(connection: Connection, fingerprints: Sequence[Fingerprint]) -> None:
    paths = [each.path for each in fingerprints]
    connection.execute("DELETE FROM oqa.files WHERE path IN (SELECT unnest(?::VARCHAR[]))", [paths])
    connection.execute(
        "INSERT INTO oqa.files SELECT unnest(?::VARCHAR[]), unnest(?::VARCHAR[]), unnest(?::BIGINT[][])",
        [paths, [each.content_hash for each in fingerprints], [each.line_hashes for each in fingerprints]],
    )
    # A copy within the load has no facts of its own.
    delete_unused_fingerprints(connection)
