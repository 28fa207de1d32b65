"""What `ask`, `query` and `describe` return."""

import os
import sys
from typing import TYPE_CHECKING

from oqa.description import DescriptionData
from oqa.display.descriptions import format_description
from oqa.display.notebook import result_html
from oqa.display.tables import build_data_frame
from oqa.display.terminal import result_text
from oqa.kbs.errors import OqaError
from oqa.result_data import ResultData

if TYPE_CHECKING:
    import polars as pl


class Result(ResultData):
    """A result that renders itself in a terminal and in a notebook."""

    def to_polars(self) -> pl.DataFrame:
        """Return all columns and rows, at full precision. A repeated column name gains an underscore."""
        return build_data_frame(self)

    def __str__(self) -> str:
        return result_text(self)

    def _repr_html_(self) -> str:
        return result_html(self)


class Description(DescriptionData):
    """A description that renders itself as text."""

    def __str__(self) -> str:
        return "\n".join(format_description(self))


def describe_error(error: BaseException) -> str:
    """One line. With `OQA_DEBUG` set, an internal error also prints its traceback to standard error."""
    if isinstance(error, OqaError):
        return str(error)
    if os.environ.get("OQA_DEBUG"):
        sys.excepthook(type(error), error, error.__traceback__)
    message = " ".join(str(error).split())
    return f"internal error ({type(error).__name__}: {message}). Set OQA_DEBUG=1 to print the traceback."
