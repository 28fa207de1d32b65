"""What a store holds, source by source."""

from collections.abc import Iterable
from dataclasses import dataclass

from oqa.kbs.connections import Connection
from oqa.kbs.errors import OqaError
from oqa.kbs.passages.catalog import count_passages
from oqa.kbs.store import Store


@dataclass(frozen=True)
class Source:
    name: str
    facts: int
    relations: int
    files: tuple[str, ...]
    extracted: bool
    passages: int = 0


def list_sources(store: Store) -> list[Source]:
    with store.read() as cursor:
        rows = cursor.execute("SELECT source, facts, relations, paths, extracted FROM main.sources").fetchall()
        passage_counts = count_passages(cursor)
    return [
        Source(name, facts, relations, tuple(paths), extracted, passage_counts.get(name, 0))
        for name, facts, relations, paths, extracted in rows
    ]


def parts_of(cursor: Connection, sources: Iterable[str]) -> list[int]:
    """Refuses a source that the store does not have."""
    parts: dict[str, list[int]] = dict(cursor.execute("SELECT source, list(part) FROM oqa.parts GROUP BY 1").fetchall())
    wanted = set(sources)
    if unknown := wanted - parts.keys():
        known = f"choose from {', '.join(map(repr, sorted(parts)))}" if parts else "it is empty"
        raise OqaError(f"The store has no source {min(unknown)!r}: {known}.")
    return sorted(part for source in wanted for part in parts[source])
