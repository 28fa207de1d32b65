"""The stored terms, and where a question uses them."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import asdict

from oqa.description import Term
from oqa.kbs.connections import Connection
from oqa.kbs.errors import OqaError
from oqa.kbs.lookup import entities_named
from oqa.kbs.store import Store
from oqa.kbs.text import ARTICLES, name_key
from oqa.kbs.user_tables import delete_user_rows, insert_user_row, read_user_table

_WORD = re.compile(r"[^\W_]+")
# A term is not used where it is part of a name that has up to this many more words on either side.
_MAX_CONTEXT_WORD_COUNT = 2

type Span = tuple[int, int]


def read_terms(cursor: Connection) -> list[Term]:
    return [Term(**json.loads(record)) for _, _, record in read_user_table(cursor, "user_terms")]


def save_term(store: Store, term: Term, sources: Collection[str]) -> None:
    with store.write() as connection:
        delete_user_rows(connection, "user_terms", "key = ?", name_key(term.name))
        insert_user_row(connection, "user_terms", [name_key(term.name), sorted(sources), json.dumps(asdict(term))])


def delete_term(store: Store, name: str) -> None:
    with store.read() as cursor:
        if all(name_key(term.name) != name_key(name) for term in read_terms(cursor)):
            raise OqaError(f"there is no term {name!r}: `oqa terms list` shows those that are defined")
    with store.write() as connection:
        delete_user_rows(connection, "user_terms", "key = ?", name_key(name))


def find_phrase(store: Store, question: str, phrase: str) -> list[Span]:
    """Return the character spans of `phrase`, in any case and number, that are not inside a longer name."""
    words = list(_WORD.finditer(question))
    keys, expected = [name_key(word[0]) for word in words], list(map(name_key, _WORD.findall(phrase)))
    if len(expected) > 1 and expected[0] in ARTICLES:
        expected = expected[1:]

    def is_inside_name(first: int, last: int) -> bool:
        texts = {
            question[words[start].start() : words[end].end()]
            for start in range(max(0, first - _MAX_CONTEXT_WORD_COUNT), first + 1)
            for end in range(last, min(len(words), last + _MAX_CONTEXT_WORD_COUNT + 1))
        }
        return any(name_key(text) != name_key(phrase) and entities_named(store, text, 1) for text in texts)

    return [
        (words[first].start(), words[first + len(expected) - 1].end())
        for first in range(len(words))
        if keys[first : first + len(expected)] == expected and not is_inside_name(first, first + len(expected) - 1)
    ]


def substitute_synonyms(store: Store, question: str, terms: Sequence[Term]) -> tuple[str, list[Term]]:
    """Return the question with each synonym replaced by its target, and those synonyms. The longest term wins."""
    replacements: dict[Span, Term] = {}
    for term in sorted(terms, key=lambda term: -len(term.name)):
        for start, end in find_phrase(store, question, term.name):
            if all(end <= other_start or other_end <= start for other_start, other_end in replacements):
                replacements[start, end] = term
    synonyms = {span: term for span, term in sorted(replacements.items()) if term.kind == "synonym"}
    for (start, end), term in reversed(synonyms.items()):
        question = question[:start] + term.target + question[end:]
    return question, list(dict.fromkeys(synonyms.values()))
