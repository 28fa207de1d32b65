"""The stored corrections, and which of them applies to a question."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date
from typing import Any, Literal

from oqa.customization.patterns import Slot, fill_slots, match_pattern, tokenize_question
from oqa.kbs.connections import Connection
from oqa.kbs.errors import OqaError
from oqa.kbs.store import Store
from oqa.kbs.user_tables import delete_user_rows, insert_user_row, read_user_table
from oqa.logic.model import LogicalForm
from oqa.logic.syntax import parse_query


@dataclass(frozen=True)
class Correction:
    """With a `query`, that query answers the question. Without, `wrong_answers` are no longer given.

    `valid_on` is set if the query fixes a period that the question gives relative to that day.
    """

    id: int
    question: str
    query: str | None = None
    interpretation: str | None = None
    wrong_answers: Sequence[str] = ()
    slots: Sequence[Slot] = ()
    origin: Literal["user", "training"] = "user"
    valid_on: str | None = None

    def is_about(self, question: str) -> bool:
        return tokenize_question(self.question) == tokenize_question(question)

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "slots"}

    def __str__(self) -> str:
        meaning = self.interpretation if self.query else f"not {'; '.join(self.wrong_answers)}"
        return f"{self.id}  {self.question}  →  {meaning}" + f" (only on {self.valid_on})" * bool(self.valid_on)


def read_corrections(cursor: Connection) -> list[Correction]:
    """Oldest first."""
    records = (json.loads(record) for _, _, record in read_user_table(cursor, "corrections"))
    return [
        Correction(
            **each
            | {"wrong_answers": tuple(each["wrong_answers"]), "slots": tuple(Slot(**slot) for slot in each["slots"])}
        )
        for each in records
    ]


def save_correction(store: Store, correction: Correction, sources: Collection[str]) -> Correction:
    """Assign an id. A repeat is not saved again, and a query supersedes the question's wrong answers."""
    with store.write() as connection:
        stored = read_corrections(connection)
        for latest in [each for each in stored if each.is_about(correction.question)][-1:]:
            fields = ("query", "valid_on", "origin", "wrong_answers")
            if all(getattr(latest, name) == getattr(correction, name) for name in fields):
                return latest
        if correction.query:
            superseded = [each.id for each in stored if each.is_about(correction.question) and not each.query]
            delete_user_rows(connection, "corrections", "id IN (SELECT unnest(?::INTEGER[]))", superseded)
        # An id is never reused, so that a repeated undo cannot delete a later correction.
        [(last_id,)] = connection.execute(
            "SELECT coalesce(max(value::INTEGER), 0) FROM oqa.meta WHERE name = 'last_correction_id'"
        ).fetchall()
        correction = replace(correction, id=last_id + 1)
        connection.execute("DELETE FROM oqa.meta WHERE name = 'last_correction_id'")
        connection.execute("INSERT INTO oqa.meta VALUES ('last_correction_id', ?)", [str(correction.id)])
        insert_user_row(connection, "corrections", [correction.id, sorted(sources), json.dumps(asdict(correction))])
    return correction


def delete_correction(store: Store, correction_id: int | None) -> Correction:
    """None is the latest."""
    with store.read() as cursor:
        matches = [each for each in read_corrections(cursor) if correction_id in (None, each.id)]
    if not matches:
        label = "" if correction_id is None else f" with id {correction_id}"
        raise OqaError(f"there is no correction{label}: `oqa corrections list` shows those that are stored")
    with store.write() as connection:
        delete_user_rows(connection, "corrections", "id = ?", matches[-1].id)
    return matches[-1]


def delete_training_corrections(store: Store) -> None:
    with store.read() as cursor:
        ids = [each.id for each in read_corrections(cursor) if each.origin == "training"]
    if ids:
        with store.write() as connection:
            delete_user_rows(connection, "corrections", "id IN (SELECT unnest(?))", ids)


def match_corrections(
    store: Store, corrections: Sequence[Correction], question: str
) -> Iterator[tuple[Correction, LogicalForm]]:
    """Those of this very question come first, and later ones before earlier ones."""
    today = date.today().isoformat()
    for correction in sorted(corrections, key=lambda each: (not each.is_about(question), -each.id)):
        if not correction.query or correction.valid_on not in (None, today):
            continue
        fillers = match_pattern(correction.question, correction.slots, question)
        if fillers is not None and (
            form := fill_slots(store, parse_query(correction.query), correction.slots, fillers)
        ):
            yield correction, form


def list_rejections(corrections: Sequence[Correction], question: str) -> list[Correction]:
    return [each for each in corrections if each.wrong_answers and each.is_about(question)]
