"""Telling a file of triples from a wide table, by its first rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from oqa.kbs.tables.words import is_id_header
from oqa.kbs.text import AUXILIARIES, PREPOSITIONS, lemma, lemma_table, plain
from oqa.kbs.values import typed_value

CORE = ("arg1", "rel", "arg2")

_USUAL_NAMES = {
    "arg1": "arg1 subject subj head",
    "rel": "rel relation predicate pred",
    "arg2": "arg2 object obj tail",
}
# A wide table may have columns of these names too, so they mean triples only when no other column is left over.
_OTHER_NAMES = {
    "arg1": "s h e1 entity entity1 node1 headentity argument1 source from start",
    "rel": "p r relationship property attribute edge verb relationtype",
    "arg2": "o t e2 entity2 node2 tailentity argument2 value target to end",
}
_OPTIONAL_NAMES = {
    "arg1_id": "arg1id subjectid headid",
    "rel_id": "relid relationid predicateid",
    "arg2_id": "arg2id objectid tailid",
    "confidence": "confidence conf probability prob score",
    "count": "count frequency freq",
    "context": "context sentence evidence url provenance",
    "source": "namespace",
    "arg2_is_text": "arg2istext",
    "extracted": "extracted",
}
_TITLE_ROWS = 6
_ROW_NUMBERS = frozenset({"", "id", "index", "unnamed0", "line"})
_TABLE_HEADINGS = frozenset({"id", "name", "title", "key", "code", "label", "date", "item"})
_IDENTIFIER = re.compile(r"[a-z]+(?:[A-Z][a-z]+)+|_?[A-Za-z]+(?:_[A-Za-z]+)+|(?:/\w+){2,}.*|<?\w+:[^\s]+|P[0-9]+")


@dataclass(frozen=True)
class Columns:
    """Where each part of a fact is found in a row."""

    places: dict[str, int]
    width: int
    has_header: bool
    unused: tuple[str, ...] = ()
    # As the header spells the subject, the predicate and the object.
    names: tuple[str, ...] = ()
    rows_above_header: int = 0

    @property
    def is_export(self) -> bool:
        """The store's own facts, to be taken exactly as they are."""
        return "extracted" in self.places and "arg2_is_text" in self.places


HEADERLESS = Columns({"arg1": 0, "rel": 1, "arg2": 2}, 3, has_header=False)


def named_columns(header: Sequence[str | None]) -> Columns | None:
    keys = [re.sub(r"[\W_]", "", (name or "").lower()) for name in header]
    places: dict[str, int] = {}

    def find(names: dict[str, str]) -> None:
        for part, spellings in names.items():
            found = [keys.index(name) for name in spellings.split() if name in keys]
            if (free := [index for index in found if index not in places.values()]) and part not in places:
                places[part] = free[0]

    find(_USUAL_NAMES)
    is_usual = len(places) == len(CORE)
    find(_OTHER_NAMES)
    if len(places) < len(CORE):
        return None
    find(_OPTIONAL_NAMES)
    # Beside the store's own column names, `source` is the store's too; elsewhere it is a citation.
    find({"source" if keys[places["arg1"]] == "arg1" else "context": "source"})
    unused = [str(header[i]) for i, key in enumerate(keys) if i not in places.values() and key not in _ROW_NUMBERS]
    names = tuple(str(header[places[part]]).strip() for part in CORE)
    return Columns(places, len(header), True, tuple(unused), names) if is_usual or not unused else None


def is_relation_like(text: str) -> bool:
    if _IDENTIFIER.fullmatch(text):
        return "@" not in text
    words = plain(text).split()
    if not words:
        return False
    is_verb_form = lemma(words[0]) != words[0] and not words[0].endswith(("s", "ing"))
    return words[-1] in PREPOSITIONS or lemma(words[0]) in AUXILIARIES or (is_verb_form and text.islower())


def _is_present_tense(text: str) -> bool:
    return text.endswith("s") and lemma(text) != text and lemma(text) in lemma_table("index")["verb"]


def _shape(text: str) -> str:
    return "value" if typed_value(text) else "lower" if text[:1].islower() else "upper"


def are_bare_triples(rows: Sequence[Sequence[str | None]]) -> bool:
    """Whether these are triples from the first row on, and not `name,age,city` and its rows."""
    triples = [[str(cell).strip() for cell in row[:3]] for row in rows if all(row[:3]) and len(row) >= 3]
    if not triples or 2 * sum(not any(row[3:]) and len(row) >= 3 for row in rows) < len(rows):
        return False
    if len(rows[0]) >= 3 and any(rows[0][3:]):
        return False
    first, others = triples[0], triples[1:]
    subjects, relations, objects = zip(*triples, strict=True)
    if first[0].lower() in _TABLE_HEADINGS or 2 * sum(_shape(text) == "value" for text in relations) >= len(triples):
        return False
    if is_id_header(first[0]) and first[1] not in relations[1:]:
        return False
    recurs = first[1] in relations[1:] or not {first[0], first[2]}.isdisjoint(subjects[1:] + objects[1:])
    if recurs or not others or _shape(first[2]) == "value" or max(map(len, first)) == 1:
        return True
    are_relations = [is_relation_like(text) or _is_present_tense(text) for text in relations]
    if are_relations[0] and 2 * sum(are_relations[1:]) >= len(others):
        return True
    # Headings are written alike, and a table's cells seldom are names on the left and plain words in the middle.
    usual = [Counter(map(_shape, column[1:])).most_common(1)[0][0] for column in (subjects, relations)]
    return [_shape(first[0]), _shape(first[1])] == usual == ["upper", "lower"]


def is_unclear_header(rows: Sequence[Sequence[str | None]]) -> bool:
    """Whether the first of these rows of three cells is written like the rest."""
    if len(rows[0]) != len(CORE) or str(rows[0][0]).lower() in _TABLE_HEADINGS:
        return False
    return len({tuple(_shape(cell or "") for cell in row) for row in rows if all(row)}) == 1


def triple_columns(rows: Sequence[Sequence[str | None]]) -> Columns | None:
    for index, row in enumerate(rows[:_TITLE_ROWS]):
        # Below the first row, `s, p, o` may be a fact.
        if (columns := named_columns(row)) and (index == 0 or min(map(len, columns.names)) > 1):
            return replace(columns, rows_above_header=index)
    return HEADERLESS if are_bare_triples(rows) else None
