"""Answers marked right or wrong: applied as corrections, and logged as JSON Lines that `oqa train` reads."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any

from oqa.api import KnowledgeBase
from oqa.customization.corrections import Correction
from oqa.kbs.errors import OqaError
from oqa.kbs.permissions import replace_atomically

type Mark = dict[str, Any]


class Feedback:
    def __init__(self, store_path: Path) -> None:
        self.path = store_path.with_suffix(".feedback.jsonl")
        self._store_path = store_path
        self._lock = Lock()

    def save_mark(self, kb: KnowledgeBase, mark: object, query: str | None) -> dict[str, Any]:
        """`query` is the reading that gave the right answers, if the user picked one."""
        mark = _validate_mark(mark)
        line = json.dumps(mark)
        reply: dict[str, Any] = {"file": self.path.name, "correction": None, "reason": None}
        with self._lock:
            self._edit_lines(lambda lines: lines if lines[-1:] == [line] else [*lines, line])
            try:
                correction = _apply_mark(kb, mark, query)
            except OqaError as error:
                return reply | {"reason": str(error)}
        return reply | {"correction": correction and correction.to_dict()}

    def undo_correction(self, kb: KnowledgeBase, correction_id: int) -> Correction:
        """Also delete the question's marks, from which `oqa train` would restore the correction."""
        with self._lock:
            correction = kb.corrections.undo(correction_id)
            if self.path.exists():
                self._edit_lines(
                    lambda lines: [line for line in lines if not correction.is_about(_read_question(line))]
                )
        return correction

    def _edit_lines(self, edit: Callable[[list[str]], list[str]]) -> None:
        try:
            lines = self.path.read_text("utf-8", "surrogateescape").split("\n") if self.path.exists() else []
            with replace_atomically(self.path, [self._store_path]) as draft:
                text = "".join(f"{line}\n" for line in edit(list(filter(None, lines))))
                draft.write_text(text, "utf-8", "surrogateescape")
        except OSError as error:
            raise OqaError(f"Cannot write {self.path}: {error.strerror}. The mark was not saved.") from error


def _apply_mark(kb: KnowledgeBase, mark: Mark, query: str | None) -> Correction | None:
    question = mark["question"]
    if query or "wrong_answers" in mark:
        return kb.corrections.add(question, query=query, wrong_answers=mark.get("wrong_answers", ()))
    current = kb.ask(question).texts
    if set(current) == set(mark["answers"]):
        return None
    return kb.corrections.add(question, mark["answers"], wrong_answers=() if mark["answers"] else current)


def _read_question(line: str) -> str:
    with suppress(ValueError, TypeError, KeyError):
        return str(json.loads(line)["question"])
    return ""


def _validate_mark(mark: object) -> Mark:
    match mark:
        case {"question": str(question), "answers": list(texts), **others}:
            key = "answers"
        case {"question": str(question), "wrong_answers": list(texts), **others} if texts:
            key = "wrong_answers"
        case _:
            key = ""
    if not key or others or not all(isinstance(text, str) for text in texts):
        raise OqaError('Send {"question": TEXT} with either "answers" or "wrong_answers", a list of texts.')
    if not all(text.strip() for text in (question, *texts)):
        raise OqaError("The question or an answer is blank: give the text of each.")
    return {"question": question, key: texts}
