"""Answers a question with the generators that apply to the selected sources."""

import threading
from collections.abc import Callable, Collection, Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from oqa.engine.grounded_answerer import GroundedAnswerer
from oqa.engine.grounded_result import GroundedResult
from oqa.kbs.errors import OqaError
from oqa.kbs.passages.catalog import find_passage_parts
from oqa.kbs.store import Store
from oqa.kbs.text import lemma_table
from oqa.language.question import parse_question
from oqa.query.executor import Executor
from oqa.ranking.confidence import DEFAULT_MIN_CONFIDENCE
from oqa.ranking.model import load_default_model
from oqa.ranking.semantic_parser import ABLATIONS, SemanticParser
from oqa.results import Result
from oqa.similarity.encoder import Encoder
from oqa.similarity.scorer import Similarity

if TYPE_CHECKING:
    from oqa.engine.tables import TableAnswerer
    from oqa.passages.answerer import PassageAnswerer
    from oqa.passages.models import PassageModels


def preload_shared_data() -> None:
    """Load the data that all engines of a process share."""
    load_default_model()
    lemma_table("lookup")
    lemma_table("index")


class Engine:
    def __init__(
        self, store: Store, encoder: Encoder, without: Collection[str] = (), similarity: Similarity | None = None
    ) -> None:
        if unknown := sorted(set(without) - set(ABLATIONS)):
            raise OqaError(f"Cannot answer without {unknown[0]!r}: choose from {', '.join(ABLATIONS)}.")
        self.without = tuple(without)
        self.store, self._executor, self._encoder = store, Executor(store), encoder
        self.encoder_directory, self._similarity = encoder.folder.resolve(), similarity or Similarity(encoder)
        self._semantic_parser: SemanticParser | None = None
        self._lock = threading.Lock()
        self._get_cached_answerer = lru_cache(maxsize=4)(self._create_table_answerer)
        self._passage_models: PassageModels | None = None
        self._get_cached_passage_answerer = lru_cache(maxsize=4)(self._create_passage_answerer)

    @property
    def semantic_parser(self) -> SemanticParser:
        """The parser for the store's current revision."""
        with self.store.read(), self._lock:
            if self._semantic_parser is None or self._semantic_parser.revision != self.store.revision:
                self._semantic_parser = SemanticParser(self.store, self._similarity, without=self.without)
            return self._semantic_parser

    def get_table_answerer(self, sources: Sequence[str]) -> TableAnswerer | None:
        """None if these sources have no table."""
        with self.store.read(), self._lock:
            return self._get_cached_answerer(self.store.revision, tuple(sorted(sources)))

    def _create_table_answerer(self, revision: str, sources: tuple[str, ...]) -> TableAnswerer | None:
        with self.store.read() as cursor:
            rows = cursor.execute("SELECT DISTINCT source FROM oqa.parts WHERE layout = 'table'").fetchall()
        if not {"learning", "parser"}.isdisjoint(self.without) or not any(
            source in sources or not sources for (source,) in rows
        ):
            return None
        # Imported here, so that a store without tables starts without the learned parser.
        from oqa.engine.tables import TableAnswerer

        return TableAnswerer(self._executor, self._encoder, self._similarity, sources)

    def get_passage_answerer(self, sources: Sequence[str]) -> PassageAnswerer | None:
        """None if these sources have no passage."""
        with self.store.read(), self._lock:
            return self._get_cached_passage_answerer(self.store.revision, tuple(sorted(sources)))

    def _create_passage_answerer(self, revision: str, sources: tuple[str, ...]) -> PassageAnswerer | None:
        with self.store.read() as cursor:
            if "passages" in self.without or not find_passage_parts(cursor, sources):
                return None
        from oqa.passages.answerer import PassageAnswerer
        from oqa.passages.models import PassageModels

        self._passage_models = self._passage_models or PassageModels(self._encoder, self.encoder_directory)
        return PassageAnswerer(self.store, self._passage_models, sources)

    def ask(
        self, question: str, sources: Sequence[str] = (), min_confidence: float | None = None, explain: bool = False
    ) -> Result:
        search = self.start_search(question, explain)

        def ask_facts(threshold: float | None) -> Result:
            if tables := self.get_table_answerer(sources):
                return tables.ask(question, search, threshold, explain)
            return search(tuple(sources), DEFAULT_MIN_CONFIDENCE if threshold is None else threshold)

        with self.store.read():
            if passages := self.get_passage_answerer(sources):
                return passages.ask(question, ask_facts, min_confidence, explain)
            return ask_facts(min_confidence)

    def start_search(self, question: str, explain: bool) -> Callable[[tuple[str, ...], float], GroundedResult]:
        """Return a function from sources and a threshold to the grounded search's result. It caches each search."""
        parsed = parse_question(question)
        get_answerer = cache(lambda sources: GroundedAnswerer(self.semantic_parser, self._executor, parsed, sources))
        return lambda sources, min_confidence: get_answerer(sources).build_result(min_confidence, explain)
