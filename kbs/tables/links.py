"""Infers the columns whose values name rows, and the tables that only add columns to another's rows."""

from collections.abc import Iterator
from dataclasses import replace
from enum import IntEnum
from pathlib import PurePath

from oqa.kbs.tables.catalog import Catalog
from oqa.kbs.tables.facts import assign_relations, is_large_table
from oqa.kbs.tables.model import ForeignKey
from oqa.kbs.tables.profiles import FULL_NAME, SAMPLE_ROW_COUNT, ColumnProfile, TableProfile
from oqa.kbs.tables.words import (
    NAME_WORDS,
    abbreviates,
    have_same_words,
    header_words,
    is_id_header,
    singular,
    without_id_words,
)

_SAME_TABLE_ROLES = frozenset(
    {"parent", "previous", "next", "predecessor", "successor", "prerequisite", "mother", "father"}
)
_SUPERIOR_ROLES = frozenset({"manager", "supervisor", "boss", "mentor", "lead", "leader", "advisor", "adviser", "to"})
_PERSON_ROLES = _SUPERIOR_ROLES | frozenset(
    "head owner assignee reporter author creator approver reviewer captain rep agent by instructor".split()  # noqa: SIM905
)
_PERSON_TYPES = frozenset({"person", "employee", "staff", "user", "member", "worker", "faculty", "teacher"})
_PARTY_ROLES = frozenset({"sender", "recipient", "receiver", "payer", "payee", "buyer", "seller"})
_PARTY_TYPES = frozenset({"person", "user", "member", "client", "customer"})
_SAMPLE = 2000


class HeaderMatch(IntEnum):
    """How plainly a column's header points at a key."""

    NONE = 0
    ROLE = 1
    # By the last word of the table's name or of the key's header.
    HEAD_NOUN = 2
    FULL_NAME = 3


def infer_links(profiles: list[TableProfile]) -> Catalog:
    """The tables with their `foreign_keys`, `extends` and relation names."""
    profiles = sorted(profiles, key=lambda profile: profile.table.segments[0].path)
    declared = {profile: list(_resolve_declared_keys(profile, profiles)) for profile in profiles}
    declared_targets = {key.target_table for keys in declared.values() for key in keys}
    extensions: dict[TableProfile, ForeignKey] = {}
    bases: list[TableProfile] = []
    for profile in sorted(profiles, key=_standing, reverse=True):
        may_extend = not (profile.table.is_declared or profile.table.id in declared_targets or declared[profile])
        if may_extend and not is_large_table(profile.table) and (key := _extension(profile, bases)):
            extensions[profile] = key
        else:
            bases.append(profile)
    key_columns = {profile: _key_columns(profile) for profile in bases}
    foreign_keys = {}
    for profile in profiles:
        declared_columns = {index for key in declared[profile] for index in key.columns}
        columns = [column for column in profile.columns if declared_columns.isdisjoint(column.indexes)]
        foreign_keys[profile] = (*declared[profile], *_references(profile, columns, key_columns))
    catalog = {}
    for profile in profiles:
        profile.record_distinct_counts()
        catalog[profile.table.id] = replace(
            profile.table, foreign_keys=foreign_keys[profile], extends=extensions.get(profile)
        )
    return {table_id: assign_relations(table, catalog) for table_id, table in sorted(catalog.items())}


def _resolve_declared_keys(profile: TableProfile, profiles: list[TableProfile]) -> Iterator[ForeignKey]:
    """A key whose target is not loaded at present is skipped."""

    def find_indexes(owner: TableProfile, headers: tuple[str, ...]) -> tuple[int, ...]:
        indexes = {column.header.lower(): index for index, column in enumerate(owner.table.columns)}
        return tuple(indexes[header.lower()] for header in headers if header.lower() in indexes)

    for key in profile.table.declared_keys:
        for target in (other for other in profiles if other.table.name == key.target):
            columns, target_columns = find_indexes(profile, key.headers), find_indexes(target, key.target_headers)
            if len(columns) == len(target_columns) == len(key.headers) > 0:
                yield ForeignKey(columns, target.table.id, target_columns, is_declared=True)


def _standing(table: TableProfile) -> tuple[bool, bool, bool, int, int]:
    """Of two tables about the same things, the one called after them is the base."""
    naming = table.naming_column
    by_id = naming is None or is_id_header(naming.header)
    return (
        _is_eponymous(table.id_column, table),
        len(table.table.types) == 1,
        not by_id,
        table.table.row_count,
        len(table.columns),
    )


def _key_columns(table: TableProfile) -> list[ColumnProfile]:
    def is_key(column: ColumnProfile) -> bool:
        return (
            column.kind == "code"
            or (column is table.columns[0] and column.is_digits)
            or is_id_header(column.header)
            or (column.kind == "text" and not column.keys.str.contains(" ").any())
        ) and column.distinct_share == 1

    known = [table.naming_column, table.id_column]
    return list(dict.fromkeys([*filter(None, known), *filter(is_key, table.columns)]))


def _coverage(column: ColumnProfile, key: ColumnProfile) -> tuple[float, int]:
    found = column.count_shared_keys(key)
    return found / len(column.keys), found


def _match_table_name(header: str, target: TableProfile) -> HeaderMatch:
    words = [singular(word) for word in without_id_words(header)]
    if words[-1:] and words[-1] in NAME_WORDS:
        words.pop()
    if len(words) > 1 and words[-1].isdecimal():
        words = without_id_words(" ".join(words[:-1]))
    if not words or "of" in words or words[0] in ("num", "n", "no", "total", "max", "min"):
        return HeaderMatch.NONE
    if " ".join(words) == target.noun:
        return HeaderMatch.FULL_NAME
    nouns = [kind.split()[-1] for kind in target.table.types]
    is_named = any(abbreviates(words[-1], noun) or words[-1] == f"{noun}id" for noun in nouns)
    return HeaderMatch.HEAD_NOUN if is_named else HeaderMatch.NONE


def _is_eponymous(column: ColumnProfile | None, table: TableProfile) -> bool:
    """`member_id` of the table `member` identifies its own rows."""
    return column is not None and _match_table_name(column.header, table) == HeaderMatch.FULL_NAME


def _names_role(column: ColumnProfile, table: TableProfile, target: TableProfile) -> bool:
    words, nouns = without_id_words(column.header) or [""], {kind.split()[-1] for kind in target.table.types}
    # The head of a hierarchy refers to no row.
    is_hierarchy = is_id_header(column.header) and column.cells.has_nulls() and words[-1] in _SUPERIOR_ROLES
    has_people = not nouns.isdisjoint(_PERSON_TYPES) or (
        target is table and (is_hierarchy or any(each.header == FULL_NAME for each in target.columns))
    )
    return words[0] not in ("is", "has") and (
        (words[-1] in _SAME_TABLE_ROLES and target is table)
        or (words[-1] in _PERSON_ROLES and has_people)
        or (words[-1] in _PARTY_ROLES and not nouns.isdisjoint(_PARTY_TYPES))
    )


def _match_header(table: TableProfile, column: ColumnProfile, target: TableProfile, key: ColumnProfile) -> HeaderMatch:
    own_key = key in (target.naming_column, target.id_column)
    is_primary = own_key or key is target.columns[0] or bool(_match_table_name(key.header, target))
    by_table = _match_table_name(column.header, target)
    # Every table may have an `id` or a `name` of its own.
    generic = not set(without_id_words(key.header)) - NAME_WORDS and header_words(key.header) != ["sku"]
    words, key_words = header_words(column.header), header_words(key.header)
    is_parent = own_key or column.distinct_share < 1 or "".join(words).endswith("id")
    if not generic and words == key_words and is_primary and is_parent:
        return max(by_table, HeaderMatch.HEAD_NOUN)
    # `member_id` ends like the table `club_member`, but does not refer to its `club_id`.
    names_other_table = not generic and is_id_header(key.header) and not _match_table_name(key.header, target)
    if (
        by_table
        and (is_primary or not column.is_digits)
        and (by_table == HeaderMatch.FULL_NAME or not names_other_table)
    ):
        return by_table
    if not generic and words[-len(key_words) :] == key_words and len(words) > len(key_words):
        return HeaderMatch.HEAD_NOUN
    return HeaderMatch(is_primary and _names_role(column, table, target))


def _is_enough(column: ColumnProfile, target: TableProfile, key: ColumnProfile, evidence: HeaderMatch) -> float:
    """The share of the column's values that the key holds, or 0 if they may agree by chance."""
    if column.kind == "number" or column.is_digits:
        last = (header_words(column.header) or [""])[-1]
        # `orders` holds a count, unless its cells are lists.
        counts = not is_id_header(column.header) and singular(last) != last and not column.is_list
        if not evidence or counts or not column.is_digits or column.unit:
            return 0
        share, _ = _coverage(column, key)
        return share if share >= (0.5 if is_id_header(column.header) else 0.9) else 0
    own_key = key in (target.naming_column, target.id_column)
    if not (evidence or own_key or (column.distinct_share < 1 and "@" in key.keys[0])):
        return 0
    if not evidence and key.table.row_count > SAMPLE_ROW_COUNT and not _have_similar_shapes(column, key):
        return 0
    share, found = _coverage(column, key)
    if evidence:
        return share if share >= 0.3 else 0
    mostly = share == 1 or (share >= 0.6 and found >= 3)
    return share if mostly and (column.keys.str.len_chars() > 2).any() else 0


def _have_similar_shapes(column: ColumnProfile, key: ColumnProfile) -> bool:
    """A cheap test that spares most scans of a large table: `ORD-17` cannot match `Lisbon`."""
    own, other = (each.keys.str.replace_all(r"\pL+", "a").str.replace_all(r"\d+", "0") for each in (column, key))
    return bool(own.is_in(other.unique().implode()).any())


def _nearness(table: TableProfile, target: TableProfile) -> int:
    own, other = table.table.segments[0], target.table.segments[0]
    same_directory = PurePath(own.path).parent == PurePath(other.path).parent
    return (own.path == other.path) + same_directory + (own.source == other.source)


def _references(
    table: TableProfile, columns: list[ColumnProfile], keys: dict[TableProfile, list[ColumnProfile]]
) -> Iterator[ForeignKey]:
    for column in columns:
        if column.kind in ("date", "boolean") or len(column.indexes) > 1:
            continue
        is_own_key = column in (table.naming_column, table.id_column)
        if is_own_key and _is_eponymous(column, table):
            continue
        found = []
        for target, key in ((other, key) for other in keys for key in keys[other] if key is not column):
            evidence = _match_header(table, column, target, key)
            if is_own_key and (not evidence or target is table or table.noun in target.table.types):
                continue
            if column is table.naming_column and (evidence < HeaderMatch.HEAD_NOUN or column.distinct_share == 1):
                continue
            if (share := _is_enough(column, target, key, evidence)) and not (target is table and _repeats(column, key)):
                # Last year's copy of a table holds the same names, and is not the one meant.
                evidence = max(evidence, HeaderMatch(target is table and share == 1))
                is_namesake = have_same_words(column.header, key.header)
                found.append(((evidence, _nearness(table, target), is_namesake, share), target, key))
        found.sort(key=lambda pair: pair[0], reverse=True)
        # Numbers that fit two tables equally well could be rows of either.
        tied = len(found) > 1 and found[0][0] == found[1][0] and found[0][1] is not found[1][1]
        if found and not (tied and column.is_digits):
            yield _make_key(table, column, found[0][1], found[0][2])


def _repeats(column: ColumnProfile, key: ColumnProfile) -> bool:
    return (column.cells == key.cells).sum() * 2 > column.cells.count()


def _extension(table: TableProfile, bases: list[TableProfile]) -> ForeignKey | None:
    column = table.naming_column
    if column is None or column.distinct_share < 1 or len(column.indexes) > 1:
        return None
    for base in sorted(bases, key=lambda base: _nearness(table, base), reverse=True):
        shared = sum(
            any(have_same_words(mine.header, theirs.header) for theirs in base.columns) for mine in table.columns
        )
        # Another year's or another shop's table of the same shape holds rows of its own.
        if table.noun == base.noun != "" or (shared > 1 and shared * 3 > len(table.columns) * 2):
            continue
        for key in _key_columns(base):
            if _is_eponymous(column, table) and not have_same_words(column.header, key.header):
                continue
            both_names = (
                column.kind == "text" and key is base.naming_column and have_same_words(column.header, key.header)
            )
            is_named = _match_header(table, column, base, key) >= HeaderMatch.HEAD_NOUN
            points = is_named or (both_names and len(column.keys) >= 3)
            if points and _coverage(column, key)[0] >= 0.8:
                return _make_key(table, column, base, key)
    return None


def _make_key(table: TableProfile, column: ColumnProfile, target: TableProfile, key: ColumnProfile) -> ForeignKey:
    is_unique = key.distinct_share == 1 and len(key.keys) == len(key.cells)
    tiebreaker = None if is_unique else _find_tiebreaker(table, column, target, key)
    return ForeignKey(column.indexes, target.table.id, key.indexes, is_target_unique=is_unique, tiebreaker=tiebreaker)


def _find_tiebreaker(
    table: TableProfile, column: ColumnProfile, target: TableProfile, key: ColumnProfile
) -> tuple[int, int] | None:
    """A second pair of columns that nearly always agree tells apart the target rows that share a key."""
    keys = key.get_values().rename({"row": "target"})
    if keys["key"].is_unique().all():
        return None
    sample = column.get_values().head(_SAMPLE).join(keys.group_by("key").head(20), on="key")

    def measure_agreement(pair: tuple[ColumnProfile, ColumnProfile]) -> float:
        agree = pair[0].cells.gather(sample["row"]) == pair[1].cells.gather(sample["target"])
        return sample["row"].filter(agree).n_unique() / max(sample["row"].n_unique(), 1)

    pairs = [
        (own, other)
        for own in table.columns
        for other in target.columns
        if own is not column
        and other is not key
        and own.kind == other.kind != "boolean"
        and len(own.indexes) == len(other.indexes) == 1
        and len(other.keys) > 1
    ]
    best = max(pairs, key=measure_agreement, default=None)
    return (best[0].indexes[0], best[1].indexes[0]) if best and measure_agreement(best) >= 0.8 else None
