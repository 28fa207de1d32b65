"""Text that a spreadsheet would run as a formula gains a leading apostrophe in CSV and TSV output."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

# Both patterns must be valid in Python and in polars. Escaping text that is already escaped keeps it reversible.
FORMULA_START = r"""(?:'*[\t\r]|['"\s]*[-+=@－＋＝＠])"""
_SIGNED_NUMBER = r"[-+](?:[$€£¥]?(?:[0-9][0-9,]*\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?%?)?"
_FORMULA_START_REGEX, _SIGNED_NUMBER_REGEX = re.compile(FORMULA_START), re.compile(_SIGNED_NUMBER)


def escape_formula(text: str) -> str:
    is_formula = _FORMULA_START_REGEX.match(text) and not _SIGNED_NUMBER_REGEX.fullmatch(text)
    return f"'{text}" if is_formula else text


def escape_formula_cells(frame: pl.DataFrame) -> pl.DataFrame:
    """Apply `escape_formula` to every string column."""
    import polars as pl

    text = pl.selectors.string().as_expr()
    is_formula = text.str.contains(f"^{FORMULA_START}") & ~text.str.contains(f"^{_SIGNED_NUMBER}$")
    return frame.with_columns(pl.when(is_formula).then("'" + text).otherwise(text).name.keep())
