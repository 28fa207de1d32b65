"""What the readers of graphs give: statements about ids."""

from enum import IntEnum

import polars as pl

WIKIDATA = "http://www.wikidata.org/entity/"
# Ends the predicate of a statement that no longer holds.
ENDED_SUFFIX = "#ended"


class Form(IntEnum):
    """What an object is. Of several labels, the first form here is the name."""

    ENGLISH = 0
    REGIONAL = 1
    PLAIN = 2
    # Its datatype says that it is a number, a date, a time or a duration.
    VALUE = 3
    # Its datatype says that it is not, however it is spelled.
    TEXT = 4
    FOREIGN = 5
    NODE = 6


class Role(IntEnum):
    """What a predicate does. Of several labels, the first role here is the name."""

    PREFERRED_LABEL = 0
    LABEL = 1
    NAME = 2
    ALIAS = 3
    TYPE = 4
    FACT = 5
    TITLE = 6
    EXPORTED = 7
    HOUSEKEEPING = 8


STATEMENT_SCHEMA = {
    **dict.fromkeys(("subject", "predicate", "object"), pl.String()),
    "form": pl.Int8(),
    # A unit's symbol or name, or the IRI of a node whose label is one.
    "unit": pl.String(),
    "line": pl.Int64(),
}
Statement = tuple[str, str, str, int, str | None, int | None]
