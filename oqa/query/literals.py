"""What the literals of a query stand for in a store."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from oqa.kbs.errors import OqaError
from oqa.kbs.schema import Role
from oqa.kbs.text import ARTICLES, IS_A, exact_hash, head_noun, name_key, plain, relation_words, text_hash
from oqa.kbs.values import is_long_number, typed_value
from oqa.logic.model import Clause, Entity, Exact, Identifier, Inverse, Keywords, Pattern
from oqa.logic.printing import format_field
from oqa.logic.scopes import walk
from oqa.query.catalogue import Catalogue, StoredRelation
from oqa.query.sql import among, listed, one_of

ThingLiteral = Keywords | Exact | Entity | Identifier
RelationLiteral = Keywords | Exact | Identifier | Inverse

# How close a match is, where 1 is the whole name.
SUBTYPE_CLOSENESS = 0.7
LONGER_NAME_CLOSENESS = 0.5

_words_of = lru_cache(maxsize=1 << 14)(relation_words)


class UnmatchedError(Exception):
    """A literal matches nothing, so the answer is unknown rather than none."""


class Match(NamedTuple):
    entity: int
    closeness: float = 1.0
    term: int | None = None
    facts: int = 0


@dataclass
class Things:
    closeness: dict[int, float] = field(default_factory=dict)
    # The literals that spell a number or a date.
    values: list[str] = field(default_factory=list)
    facts: int = 0
    # Aliases have edges to them but none from them.
    are_labels: bool = False

    @property
    def can_start_scan(self) -> bool:
        return not self.values and not self.are_labels


@dataclass
class Relations:
    """Numbers are negative where the relation is read from arg2 to arg1."""

    closeness: dict[int, float] = field(default_factory=dict)
    is_a: set[int] = field(default_factory=set)
    extracted: set[int] = field(default_factory=set)
    words: set[str] = field(default_factory=set)

    @property
    def is_inverse(self) -> bool:
        return max(self.closeness) < 0


class Literals:
    """Serves one query, over `parts` if there are any, and keeps what it learnt for the answer."""

    def __init__(self, cursor: DuckDBPyConnection, catalogue: Catalogue, parts: frozenset[int] | None) -> None:
        self.cursor = cursor
        self.catalogue = catalogue
        self.parts = parts
        self.in_parts = "true" if parts is None else one_of("part", parts)
        self.pinned: set[Entity] = set()
        self.name_terms: dict[int, int] = {}
        self.notes: dict[str, None] = {}

    def expect(self, clauses: Iterable[Clause]) -> None:
        literals = [
            literal.relation if isinstance(literal, Inverse) else literal
            for clause in walk(clauses)
            if isinstance(clause, Pattern) and isinstance(clause.rel, tuple)
            for literal in clause.rel
        ]
        self.catalogue.expect_words(self.cursor, (_words_of(one.text) for one in literals if isinstance(one, Exact)))

    def relations(self, alternatives: tuple[RelationLiteral, ...]) -> Relations:
        found = Relations()
        for literal in alternatives:
            sign, plain_literal = (-1, literal.relation) if isinstance(literal, Inverse) else (1, literal)
            for relation, closeness in self._relations(plain_literal).items():
                if self.parts is None or relation.part in self.parts:
                    number = sign * relation.number
                    found.closeness[number] = max(closeness, found.closeness.get(number, 0))
                    found.words.add(relation.words)
                    if self.catalogue.parts[relation.part].extracted:
                        found.extracted.add(number)
                    if relation.words == IS_A:
                        found.is_a.add(number)
        if not found.closeness:
            raise UnmatchedError(f"No relation matches {format_field(alternatives)}.")
        return found

    def things(
        self, alternatives: tuple[ThingLiteral, ...], *, names: bool = True, types: bool = False, values: bool = False
    ) -> Things:
        found, unmatched = Things(), []
        for literal in alternatives:
            matches = [*(self.named(literal) if names else ()), *(self.types(literal) if types else ())]
            for match in matches:
                found.closeness[match.entity] = max(match.closeness, found.closeness.get(match.entity, 0))
                found.facts += match.facts
                if match.term is not None:
                    self.name_terms.setdefault(match.entity, match.term)
            text = literal.text if values and isinstance(literal, Keywords | Exact) else ""
            if typed_value(text) and not is_long_number(text):
                found.values.append(text)
            elif not matches:
                unmatched.append(literal)
        if unmatched:
            reason = f"No {'entity' if names else 'type'} matches {format_field(tuple(unmatched))}."
            if len(unmatched) == len(alternatives):
                raise UnmatchedError(reason)
            self.notes[reason] = None
        return found

    def labels(self, alternatives: tuple[ThingLiteral, ...]) -> Things:
        """The arg2 of the alias facts that spell one of these."""
        texts = [literal.text for literal in alternatives if isinstance(literal, Keywords | Exact)]
        rows = [row for text in texts for row in self._names(text, Role.ALIAS)]
        if not rows:
            raise UnmatchedError(f"No alias matches {format_field(alternatives)}.")
        owners, terms = among("node", {row[0] for row in rows}), one_of("other_term", {row[3] for row in rows})
        labels = self.cursor.execute(f"SELECT other FROM oqa.edges WHERE {owners} AND {terms}").fetchall()
        return Things({label: 1.0 for (label,) in labels}, are_labels=True)

    def named(self, literal: ThingLiteral) -> list[Match]:
        if isinstance(literal, Entity):
            self.pinned.add(literal)
            return [Match(literal.number)] if literal.number < 1 << 31 else []
        if isinstance(literal, Identifier):
            return self._remembered("id", literal, lambda: self._with_id(literal.id))
        return self._remembered("name", literal, lambda: self._with_name(literal))

    def types(self, literal: ThingLiteral) -> list[Match]:
        if isinstance(literal, Entity | Identifier):
            return self.named(literal)
        return self._remembered("type", literal, lambda: self._of_type(literal))

    def check_pinned(self, seen_names: Mapping[int, Iterable[str]]) -> None:
        """Entity numbers change when facts are loaded again. Names seen in the evidence spare a look-up."""
        for entity in sorted(self.pinned, key=str):
            is_seen = entity.name in seen_names.get(entity.number, ())
            if not is_seen and not self.catalogue.remembered(entity, partial(self._bears_name, entity)):
                raise OqaError(
                    f"{format_field((entity,))} is not an entity of this store, whose numbers change when facts are "
                    "loaded again. Ask the question again, or leave out the number."
                )

    def _remembered(self, purpose: str, literal: ThingLiteral, look_up: Callable[[], list[Match]]) -> list[Match]:
        return self.catalogue.remembered((purpose, literal, self.parts), look_up)

    def _relations(self, literal: Keywords | Exact | Identifier) -> dict[StoredRelation, float]:
        if isinstance(literal, Keywords):
            return self.catalogue.with_keywords(self.cursor, literal.text)
        if isinstance(literal, Exact):
            return dict.fromkeys(self.catalogue.with_words(self.cursor, _words_of(literal.text)), 1.0)
        return dict.fromkeys(self.catalogue.with_id(self.cursor, literal.id), 1.0)

    def _with_name(self, literal: Keywords | Exact) -> list[Match]:
        rows = self._names(literal.text, Role.NAME, Role.ALIAS)
        exact = exact_hash(literal.text)
        may_differ = isinstance(literal, Keywords) and not typed_value(literal.text)
        tiers = [(spelling != exact, role == Role.ALIAS) for _, role, spelling, _, _ in rows]
        best = min((tier for tier in tiers if may_differ or not tier[0]), default=None)
        if best is None and may_differ:
            return self._with_words(literal.text, LONGER_NAME_CLOSENESS)
        return [Match(row[0], 1.0, row[3], row[4]) for row, tier in zip(rows, tiers, strict=True) if tier == best]

    def _of_type(self, literal: Keywords | Exact) -> list[Match]:
        roles = (Role.TYPE, Role.TYPE_HEAD) if isinstance(literal, Keywords) else (Role.TYPE,)
        matches = [
            Match(entity, 1.0 if role == Role.TYPE else SUBTYPE_CLOSENESS, term, members)
            for entity, role, _, term, members in self._names(literal.text, *roles)
        ]
        if isinstance(literal, Keywords) and len(_name_words(literal.text)) > 1:
            same_head = {row[0] for row in self._names(head_noun(plain(literal.text)), Role.TYPE_HEAD)}
            subtypes = self._with_words(literal.text, SUBTYPE_CLOSENESS) if same_head else []
            matches += [match for match in subtypes if match.entity in same_head]
        return matches

    def _names(self, text: str, *roles: Role) -> list[tuple[int, int, int, int, int]]:
        select = (
            "SELECT entity, role, exact, term, facts FROM oqa.names "
            f"WHERE key = {text_hash(name_key(text))} AND {one_of('role', set(map(int, roles)))} AND {self.in_parts}"
        )
        return sorted(self.cursor.execute(select).fetchall())

    def _with_words(self, text: str, closeness: float) -> list[Match]:
        hashes = {text_hash(name_key(word)) for word in _name_words(text)}
        if not hashes:
            return []
        select = (
            "SELECT entity, term, min(length), max(facts) FROM oqa.words "
            f"WHERE word IN ({listed(map(str, hashes))}) AND {self.in_parts} "
            f"GROUP BY entity, term HAVING count(DISTINCT word) = {len(hashes)} ORDER BY ALL"
        )
        return [
            Match(entity, round(closeness * len(hashes) / max(length, len(hashes)), 1), term, facts)
            for entity, term, length, facts in self.cursor.execute(select).fetchall()
        ]

    def _with_id(self, id: str) -> list[Match]:
        select = (
            "SELECT node, min(node_term) FROM oqa.edges "
            f"WHERE node_term IN (SELECT term FROM oqa.terms WHERE id = ? AND {self.in_parts}) GROUP BY node"
        )
        return [Match(entity, 1.0, term) for entity, term in self.cursor.execute(select, [id]).fetchall()]

    def _bears_name(self, entity: Entity) -> bool:
        by_name = f"SELECT 1 FROM oqa.names WHERE key = {text_hash(name_key(entity.name))} AND entity = {entity.number}"
        # Mediators have no row in names.
        by_text = (
            "SELECT 1 FROM oqa.terms "
            f"WHERE text = ? AND term IN (SELECT node_term FROM oqa.edges WHERE node = {entity.number})"
        )
        return bool(self.cursor.execute(by_name).fetchall() or self.cursor.execute(by_text, [entity.name]).fetchall())


def _name_words(text: str) -> list[str]:
    words = plain(text).split()
    return words[1:] if len(words) > 1 and words[0] in ARTICLES else words
