"""What a user can settle about a load."""

from collections.abc import Sequence
from dataclasses import dataclass

# In characters. A longer field is a sign of a stray quote or of the wrong format, never a name.
MAX_FIELD_LENGTH = 100_000

FORMAT_NAMES = (
    "triples",
    "table",
    "document",
    "ntriples",
    "nquads",
    "turtle",
    "trig",
    "rdfxml",
    "jsonld",
    "wikidata",
    "conceptnet",
    "reverb",
    "reverb-cli",
    "openie",
    "probase",
    "nell",
    "oqa2014",
)
EXPORT_FORMATS = ("parquet", "tsv", "ntriples")


@dataclass(frozen=True)
class LoadOptions:
    source: str | None = None
    format: str | None = None
    strict: bool = False
    key: str | None = None
    join: str | Sequence[str] = ()
    memory_limit: str | None = None
    progress: bool = True
    # For tables, where the file itself does not settle it: `.` or `,`, and `dmy` or `mdy`.
    decimal: str | None = None
    date_order: str | None = None
    encoding: str = "utf-8"
    # Whether to embed passages. None embeds them unless the documents are large.
    embed: bool | None = None
