"""A corrected question as a pattern: its wording, with a slot for each name or number that its query uses."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from oqa.kbs.lookup import Match, entities_named, facts_of, search_entities
from oqa.kbs.store import Store
from oqa.kbs.text import name_key, plain
from oqa.language.words import FUNCTION_WORDS
from oqa.logic.model import (
    Argument,
    Comparison,
    Entity,
    Exact,
    Keywords,
    Limit,
    LogicalForm,
    Pattern,
    Quantity,
    Rank,
    Text,
    Value,
)
from oqa.logic.naming import format_relation, is_type_relation
from oqa.logic.traversal import iter_nodes, transform_nodes

_TOKEN = re.compile(r"(?:(?<!\S)-)?\d+(?:[.,:-]\d+)*(?![^\W_])|[^\W_]+[+#]*|[<>=%]")
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_THOUSANDS = re.compile(r"-?\d{1,3}(?:,\d{3})+(?:\.\d+)?")
_NAME_TYPES = (Entity, Exact, Keywords, Text)
_MAX_NAME_TOKEN_COUNT = 12
# Of namesakes, the one with this many times the facts of the next is meant.
_MIN_PROMINENCE = 3


@dataclass(frozen=True)
class Slot:
    """`literal` is a name or a number in the query, and `written` its tokens in the question, if it has any.

    `classes` are the types of the named entity, or else its relations. Another name fits if it shares one.
    """

    literal: str
    written: str
    classes: Sequence[str] = field(default=(), hash=False)


@lru_cache(maxsize=1 << 12)
def tokenize_question(question: str) -> tuple[str, ...]:
    return tuple(
        token.replace(",", "") if _THOUSANDS.fullmatch(token) else plain(token) if token[0].isalpha() else token
        for token in _TOKEN.findall(question)
    )


def find_slots(store: Store, question: str, form: LogicalForm) -> list[Slot]:
    tokens, slots = list(tokenize_question(question)), []
    nodes = list(_iter_literals(form))
    entities = {node.name: node.number for node in nodes if isinstance(node, Entity)}
    names = [node.name if isinstance(node, Entity) else node.text for node in nodes if isinstance(node, _NAME_TYPES)]
    for name in sorted(dict.fromkeys(names), key=len, reverse=True):
        entity = entities.get(name) or next((match.entity for match in entities_named(store, name, 1)), None)
        span = _find_name_span(store, tokens, name, entity) if entity else None
        if entity and (span or name in entities):
            slots.append(Slot(name, " ".join(tokens[slice(*span)]) if span else "", _list_classes(store, entity)))
        if span:
            tokens[slice(*span)] = [""]
    numbers = [number for node in nodes if (number := _get_number(node))]
    # A number that occurs twice, in the question or in the query, may have two roles.
    return slots + [Slot(each, each) for each in numbers if tokens.count(each) == numbers.count(each) == 1]


def list_unmentioned_literals(question: str, form: LogicalForm, slots: Sequence[Slot]) -> list[str]:
    """Return the names in `form` that `question` does not mention."""
    mentioned, text = {slot.literal for slot in slots if slot.written}, name_key(question)
    names = (
        node.name if isinstance(node, Entity) else node.text
        for node in _iter_literals(form)
        if isinstance(node, _NAME_TYPES)
    )
    return [name for name in names if name not in mentioned and name_key(name) not in text]


def match_pattern(corrected_question: str, slots: Sequence[Slot], question: str) -> list[str] | None:
    """Return the tokens of `question` in each slot, or None if it has another wording."""
    if not (match := _compile_pattern(corrected_question, tuple(slots)).fullmatch(_join_tokens(question))):
        return None
    return [match[f"s{index}"] if slot.written else "" for index, slot in enumerate(slots)]


def fill_slots(store: Store, form: LogicalForm, slots: Sequence[Slot], fillers: Sequence[str]) -> LogicalForm | None:
    """Return None if a filler is not of its slot's class."""
    numbers, names = {}, {}
    for slot, written in zip(slots, fillers, strict=True):
        if not slot.classes:
            numbers[slot.literal] = written
        elif matches := _resolve_slot(store, slot, written, form):
            names[slot.literal] = matches
        else:
            return None
    if any(
        isinstance(node, Limit | Rank) and not _is_count(numbers.get(_get_number(node) or "", "1"))
        for node in _iter_literals(form)
    ):
        return None
    instance: LogicalForm = transform_nodes(form, lambda node: _substitute_node(node, names, numbers))
    return instance


def _join_tokens(question: str) -> str:
    return f" {' '.join(tokenize_question(question))} "


@lru_cache(maxsize=1 << 12)
def _compile_pattern(question: str, slots: tuple[Slot, ...]) -> re.Pattern[str]:
    pattern = re.escape(_join_tokens(question))
    for index, slot in enumerate(slots):
        if slot.written:
            filler = rf"\S+(?: \S+){{0,{_MAX_NAME_TOKEN_COUNT}}}?" if slot.classes else _NUMBER.pattern
            pattern = pattern.replace(re.escape(f" {slot.written} "), rf"\ (?P<s{index}>{filler})\ ", 1)
    return re.compile(pattern)


def _is_count(text: str) -> bool:
    return text.isdecimal() and 0 < int(text) < 10**9


def _iter_literals(form: LogicalForm) -> Iterator[Any]:
    """Yield every node, except the relations of patterns and the types of `is a` patterns."""
    for node in iter_nodes(form, Pattern):
        yield from (
            iter_nodes((node.arg1, () if _is_type_pattern(node) else node.arg2))
            if isinstance(node, Pattern)
            else [node]
        )


def _is_type_pattern(pattern: Pattern) -> bool:
    return isinstance(pattern.rel, tuple) and is_type_relation(format_relation(pattern.rel))


def _get_number(node: object) -> str | None:
    match node:
        case Value(text) | Quantity(text) if _NUMBER.fullmatch(text):
            return text
        case Limit(count) | Rank(places=count) if count > 1:
            return str(count)
    return None


def _find_name_span(store: Store, tokens: list[str], name: str, entity: int) -> tuple[int, int] | None:
    """The longest span that is the name, an alias, or a part of the name that identifies the entity."""
    key, parts = name_key(name), set(tokenize_question(name))
    for length in range(min(len(tokens), _MAX_NAME_TOKEN_COUNT), 0, -1):
        for start in range(len(tokens) - length + 1):
            span = tokens[start : start + length]
            if "" in span or (FUNCTION_WORDS & {span[0], span[-1]} and tuple(span) != tokenize_question(name)):
                continue
            if name_key(text := " ".join(span)) == key or (
                (parts.issuperset(span) or length <= len(parts))
                and any(each.entity == entity for each in _look_up_name(store, text))
            ):
                return start, start + length
    return None


def _look_up_name(store: Store, text: str) -> list[Match]:
    if matches := entities_named(store, text):
        return matches
    matches = search_entities(store, text, 2)
    return matches if len(matches) == 1 else []


def _list_classes(store: Store, entity: int) -> list[str]:
    facts = facts_of(store, entity)
    types = {
        f"is a {name_key(each.arg2)}" for each in facts if each.arg1_entity == entity and is_type_relation(each.rel)
    }
    return sorted(types or {"^" * (each.arg1_entity != entity) + each.rel for each in facts})


def _resolve_slot(store: Store, slot: Slot, written: str, form: LogicalForm) -> list[Entity]:
    """Entity numbers change with a reload, so the original name is looked up again too."""
    is_original = written == slot.written
    matches = entities_named(store, slot.literal) if is_original else _look_up_name(store, written)
    if is_original:
        pinned = [node for node in iter_nodes(form) if isinstance(node, Entity) and node.name == slot.literal]
        if not pinned or {each.number for each in pinned} <= {each.entity for each in matches}:
            return pinned or [Entity(0, slot.literal)]
    matches = [each for each in matches if not set(slot.classes).isdisjoint(_list_classes(store, each.entity))]
    return [Entity(each.entity, each.name) for each in matches if each.facts * _MIN_PROMINENCE > matches[0].facts]


def _substitute_node(node: Any, names: Mapping[str, list[Entity]], numbers: Mapping[str, str]) -> Any:
    def substitute_argument(argument: Argument) -> Argument:
        if not isinstance(argument, tuple):
            return argument
        literals: list[Any] = []
        for each in argument:
            if isinstance(each, Entity):
                literals += names.get(each.name, [each])
            else:
                is_slot = isinstance(each, Exact | Keywords) and each.text in names
                literals.append(type(each)(names[each.text][0].name) if is_slot else each)  # type: ignore[union-attr]
        return tuple(dict.fromkeys(literals))

    match node:
        case Pattern(arg1, rel, arg2):
            return Pattern(
                substitute_argument(arg1), rel, arg2 if _is_type_pattern(node) else substitute_argument(arg2)
            )
        case Comparison(left, operator, tuple() as right):
            return Comparison(left, operator, substitute_argument(right))
        case Text(text) if text in names:
            return Text(names[text][0].name)
    if (number := numbers.get(_get_number(node) or "")) is None:
        return None
    match node:
        case Limit():
            return replace(node, count=int(number))
        case Rank():
            return replace(node, places=int(number))
    return Value(number) if isinstance(node, Value) else replace(node, number=number)
