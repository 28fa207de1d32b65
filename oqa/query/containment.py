"""Whether one thing lies within another, as far as the facts tell."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Set
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from oqa.kbs.text import IS_A
from oqa.query.evidence import Edge
from oqa.query.literals import Literals
from oqa.query.sql import among, one_of

MAX_LINKS = 6
# Extracted facts are too noisy to chain further, or to add to a curated container.
MAX_EXTRACTED_LINKS = 2
MOST_RIVALS = 50

# On relation words. `born in` and `starred in` are not containment, so `in` needs a verb of position or a noun.
_LIES_WITHIN = re.compile(
    r"(?:(?:is|are|be) )?(?:in|inside|within|(?:an? )?(?:sub)?part of)|(?:is|be) an? (?:\w+ ){1,2}in"
    r"|(?:.* )?(?:belongs? to|contained ?by|(?:located?|situated?|lies|contained) (?:in|within)(?: \w+)?)"
)
_HOLDS = re.compile(r"(?:.* )?contains?|(?:has|have) parts?")
_PARTLY = r"\bpart(?:ial)?ly\b"


@dataclass
class Profile:
    types: set[int] = field(default_factory=set)
    # Signed, as in the edges that start from the thing.
    relations: set[int] = field(default_factory=set)
    # Of the things under comparison, those that it points at by a curated relation that might mean containment.
    points_at: set[int] = field(default_factory=set)


class Containment:
    def __init__(self, literals: Literals) -> None:
        self.literals = literals
        self.outward = literals.catalogue.remembered("containment", self._outward_relations)
        self.inward = {-number for number in self.outward}
        self._chains: dict[int, dict[int, list[Edge]]] = {}

    def chains(self, entity: int) -> dict[int, list[Edge]]:
        """The thing and whatever contains it, each with a shortest chain of facts that shows it."""
        self.trace([entity])
        return self._chains[entity]

    def trace(self, entities: Iterable[int]) -> None:
        """Finds the chains of all these with one statement for each link."""
        frontiers = {entity: {entity} for entity in entities if entity not in self._chains}
        self._chains |= {entity: {entity: []} for entity in frontiers}
        for length in range(MAX_LINKS):
            if not (nodes := set().union(*frontiers.values())):
                break
            links = self._links(nodes, with_extracted=length < MAX_EXTRACTED_LINKS)
            for entity, frontier in frontiers.items():
                chains, frontiers[entity] = self._chains[entity], set()
                for edge in (edge for edge in links if edge["node"] in frontier and edge["other"] not in chains):
                    chains[edge["other"]] = [*chains[edge["node"]], edge]
                    frontiers[entity].add(edge["other"])

    def _links(self, nodes: Set[int], with_extracted: bool) -> list[Edge]:
        parts = self.literals.catalogue.parts
        rows = self._edges("e", nodes, f"{one_of('relation', self.outward)} ORDER BY part, line, other")
        placed = {edge["node"] for (edge,) in rows if not parts[edge["part"]].extracted}
        return [
            edge
            for (edge,) in rows
            if edge["value"] is None
            and (not parts[edge["part"]].extracted or (with_extracted and edge["node"] not in placed))
        ]

    def chain(self, held: int, rivals: Collection[int]) -> list[Edge]:
        return next((chain for container, chain in self.chains(held).items() if container in rivals), [])

    def are_apart(self, held: int, rivals: Collection[int], relation: int, in_table: bool) -> bool:
        """Whether the thing that `relation` holds is known not to overlap any of the rivals.

        That no chain joins them is not enough, since facts may be missing. It takes a sign that a rival is of the
        same order as the thing or as one of its containers.
        """
        if not 0 < len(rivals) <= MOST_RIVALS or self.chain(held, rivals):
            return False
        profiles = self._profiles({*self.chains(held), *rivals}, relation)
        apart = False
        for rival, level in product(rivals, self.chains(held)):
            theirs, ours = profiles[rival], profiles[level]
            same_type, same_role = bool(ours.types & theirs.types), -relation in theirs.relations
            may_be_same_type = same_type or not ours.types or not theirs.types
            if not same_type and (rival in ours.points_at or held in theirs.points_at):
                return False
            if level == held and same_role and in_table:
                apart = True
            elif theirs.relations & self.inward:
                apart |= may_be_same_type and bool(ours.relations & self.inward)
            elif level == held:
                both_placed = bool(ours.relations & self.outward and theirs.relations & self.outward)
                apart |= same_type or (may_be_same_type and (same_role or both_placed))
        is_container = bool(profiles[held].relations & self.inward)
        return apart and not (is_container and any(held in self.chains(rival) for rival in rivals))

    def _profiles(self, entities: Set[int], asked: int) -> dict[int, Profile]:
        is_a = {one.number for one in self.literals.catalogue.with_words(self.literals.cursor, IS_A)}
        curated = {number for number, part in self.literals.catalogue.parts.items() if not part.extracted}
        is_link = f"{one_of('other', entities)} AND {one_of('part', curated)}"
        matters = f"relation > 0 AND ({one_of('relation', is_a)} OR {is_link})"
        profiles: dict[int, Profile] = defaultdict(Profile)
        for node, relation, other in self._edges(f"DISTINCT node, relation, if({matters}, other, NULL)", entities):
            profiles[node].relations.add(relation)
            if other is not None and relation != abs(asked) and relation not in self.inward:
                (profiles[node].types if relation in is_a else profiles[node].points_at).add(other)
        return profiles

    def _edges(self, selected: str, nodes: Collection[int], rest: str = "true") -> list[tuple[Any, ...]]:
        select = (
            f"SELECT {selected} FROM oqa.edges e WHERE {among('node', nodes)} AND {self.literals.in_parts} AND {rest}"
        )
        return self.literals.cursor.execute(select).fetchall()

    def _outward_relations(self) -> set[int]:
        """Signed so that they lead from a thing to its container."""
        condition = "NOT negated AND regexp_full_match(words, ?) AND NOT regexp_matches(words, ?)"
        return {
            sign * relation.number
            for sign, words in ((1, _LIES_WITHIN), (-1, _HOLDS))
            for relation in self.literals.catalogue.where(self.literals.cursor, condition, words.pattern, _PARTLY)
        }
