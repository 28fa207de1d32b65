"""Infers what a table's rows are, and which columns name and identify them."""

from dataclasses import replace
from pathlib import PurePath

from oqa.kbs.schema import UNNAMED_TYPE
from oqa.kbs.tables.origins import choose_table_name
from oqa.kbs.tables.profiles import FULL_NAME, ColumnProfile, TableProfile
from oqa.kbs.tables.words import (
    CODE_WORDS,
    NAME_WORDS,
    abbreviates,
    header_words,
    is_id_header,
    is_plural_of,
    type_of_header,
    type_of_name,
    without_id_words,
)

_CODE = "^[A-Z][A-Z0-9_.-]+$"
_MANY_RECORDS = 10
# People call these by their numbers.
_RECORDS = frozenset(
    "order invoice ticket transaction payment sale purchase booking reservation loan incident shipment delivery "  # noqa: SIM905
    "visit appointment request review expense claim case call log entry trip receipt".split()
)


def _speaks_of(header: str, name: str) -> bool:
    noun = type_of_header(header).split()
    return bool(noun) and any(abbreviates(noun[-1], word) for word in name.split()[-1:])


def _own_id_column(columns: list[ColumnProfile], name: str) -> ColumnProfile | None:
    def is_own_id(column: ColumnProfile) -> bool:
        if not CODE_WORDS.isdisjoint(header_words(column.header)):
            return False
        if is_id_header(column.header):
            return column is columns[0] or not without_id_words(column.header) or _speaks_of(column.header, name)
        return column is columns[0] and column.kind == "text" and column.cells.str.contains(_CODE).all()

    return next((column for column in columns if is_own_id(column) and column.distinct_share == 1), None)


def _reads_as_names(column: ColumnProfile) -> bool:
    """Not prose, addresses, grades or figures."""
    top = column.cells.drop_nulls().head(200)
    unlike = top.str.contains(r"(?:\S+ ){8}|@|://") | ~top.str.contains(r"\pL.*\pL|\pL.*[0-9]|[^ -~]")
    return column.kind == "text" and unlike.sum() * 2 < len(top)


def _choose_naming_column(
    columns: list[ColumnProfile], name: str, own_id: ColumnProfile | None
) -> ColumnProfile | None:
    """The column that people would call the rows by."""
    id_noun = type_of_header(own_id.header) if own_id else ""
    of_records = not _RECORDS.isdisjoint([*name.split()[-1:], id_noun])
    texts = [
        column
        for column in columns
        if column.kind in ("text", "code")
        and not (column.is_list or is_id_header(column.header))
        and column.cells.count() * 2 > len(column.cells)
    ]

    def merit(column: ColumnProfile) -> float:
        """How plainly the header says that this is the row's name."""
        words = header_words(column.header) or [""]
        says_name = words[-1] in NAME_WORDS or words[-1].endswith("name") or words[:2] == ["name", "of"]
        of_this_table = _speaks_of(column.header, name) or (column is not own_id and _speaks_of(column.header, id_noun))
        # `title` is also a job or a form of address, which repeats.
        if says_name and (of_this_table or not type_of_header(column.header)):
            return ("name" in words or column.distinct_share > 0.6) * (
                2 + ("name" in words) + (words == FULL_NAME.split()) + column.distinct_share
            )
        # In a table of orders, `customer name` names something else.
        names_a_thing = says_name and words[-1].endswith("name") and not of_records and not id_noun
        return column.kind == "text" and column.distinct_share >= 0.8 and (1.5 if of_this_table else names_a_thing)

    best = max(texts, key=merit, default=None)
    if best and merit(best):
        return best
    wordy = [column for column in texts if column is not own_id and _reads_as_names(column)]
    if wordy and not of_records and wordy[0] in columns[:2] and wordy[0].distinct_share >= (1 if own_id else 0.9):
        return wordy[0]
    if own_id:
        return own_id
    first = columns[0]
    numbers_rows = first.kind == "code" or not without_id_words(first.header) or _speaks_of(first.header, name)
    # The customers of a few orders may differ by chance.
    by_chance = of_records and first in wordy and (first.distinct_share < 1 or len(first.cells) < _MANY_RECORDS)
    if first.distinct_share >= 0.9 and (numbers_rows or first in texts) and not by_chance:
        return first
    if of_records:
        return None
    best = max(wordy, key=lambda column: column.distinct_share, default=None)
    if best and best.distinct_share >= 0.9:
        return best
    is_period = first.kind == "date" or header_words(first.header) in (["year"], ["month"], ["week"])
    return first if is_period and first.distinct_share == 1 else None


def assign_row_names(profile: TableProfile, primary_key: tuple[str, ...] = ()) -> None:
    """Sets the `types`, `naming_columns` and `id_column` of the profile's table."""
    table, noun = profile.table, profile.noun
    columns = [column for column in profile.columns if column.indexes != (table.label_column,)]
    declared_ids = [column for column in columns if (column.header,) == primary_key and column.distinct_share == 1]
    own_id = declared_ids[0] if declared_ids else _own_id_column(columns, noun)
    naming = next((column for column in columns if column.header == table.key_header), None)
    if columns and naming is None:
        naming = _choose_naming_column(columns, noun, own_id)
    # `employee_id` says what a row is; `card no` only what it has.
    informative = (naming, own_id if own_id and header_words(own_id.header)[-1:] == ["id"] else None)
    nouns = [type_of_header(column.header) for column in informative if column and column.kind != "date"]
    types = [noun, *(other for other in nouns if not abbreviates(other, noun))]
    types = list(filter(None, types)) or [type_of_name(PurePath(table.segments[0].path).parent.name)]
    # `tickets` says what the rows are; `helpdesk` and `data` leave the question to say it.
    origin = f"{PurePath(table.segments[0].path).name} {choose_table_name(table.segments)}"
    is_named = any(nouns) or is_plural_of(origin, noun) or (table.is_declared and noun)
    profile.table = replace(
        table,
        types=tuple(dict.fromkeys(filter(None, [*types, "" if is_named else UNNAMED_TYPE]))),
        naming_columns=naming.indexes if naming else (),
        id_column=own_id.indexes[0] if own_id and len(own_id.indexes) == 1 else None,
    )
