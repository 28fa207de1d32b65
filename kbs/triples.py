"""What readers hand to the store."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import pyarrow as pa

TRIPLE_SCHEMA = pa.schema(
    [
        pa.field("arg1", pa.string_view()),
        pa.field("rel", pa.string_view()),
        pa.field("arg2", pa.string_view()),
        # `_:` ids are local to their file. An argument whose text is its id has no name: it is a mediator.
        pa.field("arg1_id", pa.string_view()),
        pa.field("rel_id", pa.string_view()),
        pa.field("arg2_id", pa.string_view()),
        # Without this, an arg2 that has no id and has a spelling of `kbs/values.py` is typed as that value.
        pa.field("arg2_is_text", pa.bool_()),
        # The unit of a numeric arg2. Each unit of a relation gets its own row in `oqa.relations`.
        pa.field("unit", pa.string_view()),
        pa.field("source", pa.string_view()),
        # Extracted text folds plurals, articles and hyphens; in curated facts the exact string is the entity.
        pa.field("extracted", pa.bool_()),
        pa.field("confidence", pa.float32()),
        pa.field("count", pa.int32()),
        pa.field("line", pa.int64()),
        # The sentence or URL that the fact came from.
        pa.field("context", pa.string_view()),
    ]
)

# The rows of all tables share one id scheme, so that rows with the same name stay apart.
ROW_ID_PREFIX = "row:"


@dataclass(frozen=True)
class FileFacts:
    """The facts of one file, which replace those loaded before under the same path.

    A batch may leave out any column but the first three. `source` serves rows that name none.
    """

    path: str
    source: str
    batches: Iterable[pa.RecordBatch]
    # In a graph or a table, `count` is how often a list repeats the value, and weights sums and averages.
    layout: Literal["triples", "graph", "table"] = "triples"
