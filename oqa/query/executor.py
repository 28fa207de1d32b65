"""Answers a LogicalForm from a store."""

from collections.abc import Callable, Collection
from dataclasses import replace

from duckdb import OutOfMemoryException

from oqa.kbs.connections import allow_all_memory
from oqa.kbs.store import Store
from oqa.logic.english import describe_form
from oqa.logic.model import LogicalForm
from oqa.logic.printing import format_query
from oqa.query.catalogue import Catalogue
from oqa.query.entity_queries import is_entity_query, is_total, run_entity_query
from oqa.query.literals import Literals, UnmatchedError
from oqa.result_data import ResultColumn, Row
from oqa.results import Result


class Executor:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._catalogue: Catalogue | None = None

    def run(self, form: LogicalForm, sources: Collection[str] = (), explain: bool = False) -> Result:
        result = self._read_store(lambda literals: _run_form(form, literals, with_evidence=True), sources)
        text = format_query(form)
        return replace(
            result,
            question=text,
            query=text,
            confidence=0.0 if result.status == "unknown" else 1.0,
            interpretation=describe_form(form),
            explanation=result.explanation if explain else None,
        )

    def fetch_rows(
        self, form: LogicalForm, sources: Collection[str] = ()
    ) -> tuple[tuple[ResultColumn, ...], tuple[Row, ...]]:
        """Return the columns and rows that `run` gives, without the cost of evidence. Unknown has no rows."""
        result = self._read_store(lambda literals: _run_form(form, literals, with_evidence=False), sources)
        return result.columns, result.rows

    def _read_store(self, run_query: Callable[[Literals], Result], sources: Collection[str]) -> Result:
        with self.store.read() as cursor:
            catalogue, revision = self._catalogue, self.store.revision
            if catalogue is None or catalogue.revision != revision:
                catalogue = self._catalogue = Catalogue(cursor, revision)
            literals = Literals(cursor, catalogue, catalogue.parts_of(cursor, sources))
            try:
                return run_query(literals)
            except OutOfMemoryException:
                allow_all_memory(cursor)
                return run_query(literals)


def _run_form(form: LogicalForm, literals: Literals, with_evidence: bool) -> Result:
    try:
        is_entities = is_entity_query(form)
        if not is_entities or (is_total(form) and any(part.is_table for part in literals.catalogue.parts.values())):
            # Imported here, so that questions about graphs start without it.
            from oqa.query.relational.queries import run_table_query, run_table_total

            if result := (run_table_total if is_entities else run_table_query)(form, literals, with_evidence):
                return result
        return run_entity_query(form, literals)
    except UnmatchedError as unmatched:
        literals.check_pinned({})
        return Result("", "unknown", reason=str(unmatched))
