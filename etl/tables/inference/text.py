"""Text cells: whitespace, null markers, list separators, booleans and variant spellings."""

import polars as pl

from oqa.etl.tables.raw import LIST_MARK, unmark_numbers
from oqa.kbs.tables.words import NAME_WORDS, header_words, singular

# These are also a region, an element, a surname or an answer, so they are null only in a typed column.
TYPED_NULL_PATTERN = r"(?i)^(?:na|none|nil|null|unknown|missing|tbd|tba|tbc|\.)$"

_NULL_PATTERN = r"^(?:|(?i:n/a|n\.a\.|\(null\)|<na>|\(blank\))|NULL|null|NaN|nan|NaT|\\N|[-–—]+|\?|#N/A|#[A-Z/0]+[!?])$"
# Matches every cell that `clean_cells` would change.
_UNCLEAN_PATTERN = rf"[^\x01\x1f -~]|^ | $|  |^=\"|^'0|{_NULL_PATTERN}"
_FULL_WIDTH = {chr(code + 0xFEE0): chr(code) for code in range(ord("!"), ord("~") + 1)}
_BOOLEANS = dict.fromkeys(("yes", "true", "y", "✓"), True) | dict.fromkeys(("no", "false", "n"), False)
_FLAG_BOOLEANS = _BOOLEANS | {"1": True, "0": False, "t": True, "f": False, "x": True}
_FLAG_WORDS = frozenset({"is", "has", "can", "was", "in", "flag", "active"})
_PROSE_WORDS = frozenset({"note", "comment", "description", "address", "url"})


def clean_cells(cells: pl.Series) -> pl.Series:
    if not cells.str.contains(_UNCLEAN_PATTERN).any():
        return cells
    text = pl.first().str.normalize("NFC").str.replace_many(_FULL_WIDTH).str.replace_all(r"\s+", " ")
    # Spreadsheets protect leading zeros as ="007" or '007.
    text = text.str.strip_chars("\0\u200b\ufeff ").str.replace('^="(.*)"$|^\'(0[0-9]+)$', "${1}${2}")
    return blank_matches(cells.to_frame().select(text).to_series(), _NULL_PATTERN)


def blank_matches(cells: pl.Series, pattern: str) -> pl.Series:
    matches = cells.str.contains(pattern)
    return cells.set(matches.fill_null(False), None) if matches.any() else cells


def find_list_separator(header: str, cells: pl.Series) -> str | None:
    """`cells` are distinct and not null."""
    words = header_words(header) or [""]
    if not cells.str.contains("[|;,]").any() or words[-1] in NAME_WORDS or _PROSE_WORDS & set(map(singular, words)):
        return None
    for separator in "|;" if singular(words[-1]) == words[-1] else "|;,":
        lists = cells.filter(cells.str.contains(separator, literal=True)).head(500)
        if lists.is_empty():
            continue
        items = lists.str.split(separator).explode().str.strip_chars()
        is_prose = (items.str.count_matches(" ") > 5).sum() > 0.2 * len(items) or lists.str.contains(r"&#?\w+;").any()
        # Commas also separate `Smith, Ann` and `1,200`. The items of a list recur, in other lists or alone.
        if separator == ",":
            recurring = (items.is_duplicated() | items.is_in(cells.implode())).sum()
            are_pairs = len(items) == 2 * len(lists) and len(lists) == len(cells)
            is_prose = is_prose or are_pairs or recurring < 0.4 * len(items) or lists.str.contains("[0-9],[0-9]").any()
        if not is_prose:
            return separator
    return None


def split_items(cells: pl.Series, separator: str) -> pl.DataFrame:
    """Return the cleaned, non-null `item`s of `cells`, each with the `row` of its cell."""
    marked = cells if separator == LIST_MARK else cells.str.replace_all(separator, LIST_MARK, literal=True)
    items = marked.str.split(LIST_MARK).to_frame("item").with_row_index("row").explode("item", empty_as_null=True)
    return items.with_columns(item=clean_cells(items["item"])).drop_nulls()


def map_booleans(header: str, distinct: pl.Series) -> dict[str, bool] | None:
    if len(distinct) > 3 * len(_BOOLEANS):
        return None
    words = header_words(header) or [""]
    is_flag = header.endswith("?") or _FLAG_WORDS & {words[0], words[-1]} or words[-1].endswith(("ed", "able"))
    meanings = _FLAG_BOOLEANS if is_flag else _BOOLEANS
    spellings = unmark_numbers(distinct).to_list()
    # A lone N or NO may be a direction or a code, and a lone 1 a count.
    if set(spellings) in ({"N"}, {"NO"}, {"1"}, {"0"}) or not all(text.lower() in meanings for text in spellings):
        return None
    return {cell: meanings[text.lower()] for cell, text in zip(distinct, spellings, strict=True)}


def map_variant_spellings(values: pl.Series, counts: pl.Series) -> dict[str, str]:
    """Map `shipped` and `SHIPPED` to the commonest spelling. Among unique symbols, `Co` is not `CO`."""
    keys = values.str.to_lowercase().str.strip_suffix(".")
    if keys.n_unique() == len(values):
        return {}
    if counts.max() == 1 and 2 * (keys.str.len_chars() <= 3).sum() > len(keys):
        return {}
    value = pl.col("value")
    spellings = pl.DataFrame({"value": values, "key": keys, "count": counts})
    spellings = spellings.group_by("value", "key", maintain_order=True).sum()
    is_mixed_case = (value != value.str.to_uppercase()) & (value != value.str.to_lowercase())
    ranked = spellings.sort("count", is_mixed_case, ~value.str.ends_with("."), descending=True, maintain_order=True)
    return dict(ranked.select("value", best=value.first().over("key")).filter(value != pl.col("best")).iter_rows())
