"""`kb.rules`, `kb.terms` and `kb.corrections`. Each method imports its own machinery, as in `oqa.api`."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from oqa.description import Term
from oqa.kbs.errors import OqaError
from oqa.kbs.store import Store

if TYPE_CHECKING:
    from oqa.customization.corrections import Correction
    from oqa.interactive.engine import InteractiveEngine

RuleKind = Literal["templates", "rewrites"]


class _Editor:
    def __init__(self, store: Store, get_engine: Callable[[], InteractiveEngine], is_starter: bool) -> None:
        self._store, self._get_engine, self._is_starter = store, get_engine, is_starter

    def _check_writable(self) -> None:
        if self._is_starter:
            raise OqaError("the starter KB takes no terms or corrections: load your own files with `oqa load` first")


class Terms(_Editor):
    """User-defined synonyms, measures and filters."""

    def add(self, name: str, definition: str) -> Term:
        """Replaces an earlier definition of `name`."""
        from oqa.customization.definitions import TermCompiler
        from oqa.customization.terms import save_term
        from oqa.query.executor import Executor

        self._check_writable()
        compiler = TermCompiler(Executor(self._store), lambda text: self._get_engine().parse_table_question(text))
        term, sources = compiler.compile_term(name, definition)
        save_term(self._store, term, sources)
        return term

    def remove(self, name: str) -> None:
        from oqa.customization.terms import delete_term

        delete_term(self._store, name)

    def list(self) -> tuple[Term, ...]:
        from oqa.customization.terms import read_terms

        with self._store.read() as cursor:
            return tuple(read_terms(cursor))


class Corrections(_Editor):
    def add(
        self,
        question: str,
        answers: str | Iterable[object] = (),
        *,
        query: str | None = None,
        wrong_answers: str | Iterable[object] = (),
    ) -> Correction:
        """Give one of `answers`, `query` and `wrong_answers`. It applies from the next question on."""
        from oqa.interactive.correcting import Corrector

        self._check_writable()
        return Corrector(self._get_engine()).add_correction(
            question, _list_texts(answers), query, _list_texts(wrong_answers)
        )

    def undo(self, id: int | None = None) -> Correction:
        """Deletes this correction, or the latest, and returns it."""
        from oqa.customization.corrections import delete_correction

        return delete_correction(self._store, id)

    def list(self) -> tuple[Correction, ...]:
        from oqa.customization.corrections import read_corrections

        with self._store.read() as cursor:
            return tuple(read_corrections(cursor))


class Rules:
    """A store's rewrites and templates. Two texts that each have `_` as a word are templates, others relations."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, first: str, second: str, *, inverted: bool = False) -> None:
        from oqa.paraphrase.editing import add_paraphrase
        from oqa.rewrite.editing import add_synonym

        if not _are_templates(first, second):
            add_synonym(self._store, first, second, inverted=inverted)
        elif inverted:
            raise OqaError("Only relations can be inverted; leave that option out for templates")
        else:
            add_paraphrase(self._store, first, second)

    def veto(self, first: str, second: str) -> None:
        from oqa.paraphrase.editing import veto_paraphrase
        from oqa.rewrite.editing import veto_rewrite

        (veto_paraphrase if _are_templates(first, second) else veto_rewrite)(self._store, first, second)

    def forget(self, first: str, second: str) -> None:
        """Undoes an `add` or a `veto`."""
        from oqa.paraphrase.editing import forget_paraphrase
        from oqa.rewrite.editing import forget_rewrite

        (forget_paraphrase if _are_templates(first, second) else forget_rewrite)(self._store, first, second)

    def export(self, kind: RuleKind, path: str | os.PathLike[str], *, overwrite: bool = False) -> int:
        from oqa.paraphrase.editing import export_templates
        from oqa.rewrite.editing import export_rewrites

        target = Path(path).expanduser()
        if target.exists() and (not overwrite or target.resolve() == self._store.path):
            raise OqaError(f"{target} exists: name another file or, unless it is the store, pass --overwrite.")
        return {"templates": export_templates, "rewrites": export_rewrites}[kind](self._store, target)

    def load(self, kind: RuleKind, path: str | os.PathLike[str]) -> int:
        from oqa.paraphrase.editing import import_templates
        from oqa.rewrite.editing import import_rewrites

        store = self._store.with_inputs([Path(path).expanduser()])
        return {"templates": import_templates, "rewrites": import_rewrites}[kind](store, Path(path).expanduser())


def _are_templates(*texts: str) -> bool:
    return any(re.search(r"(?<!\w)_(?!\w)", text) for text in texts)


def _list_texts(answers: object) -> list[str]:
    items = answers if isinstance(answers, Iterable) and not isinstance(answers, str) else [answers]
    return [str(item).strip() for item in items]
