"""The Python API, which the command line and the page also use.

Each method imports its own machinery, so that asking never waits for the libraries that loading needs.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

from oqa.interactive.editors import Corrections, Rules, Terms
from oqa.kbs.errors import OqaError
from oqa.kbs.sources import Source, list_sources, parts_of
from oqa.kbs.store import Store
from oqa.result_data import Fact
from oqa.results import Description, Result

if TYPE_CHECKING:
    import polars as pl

    from oqa.description import Completion
    from oqa.discovery.evidence import EvidencePage
    from oqa.etl.export import ExportReport
    from oqa.etl.extraction.corpus import Extraction, ExtractionReport
    from oqa.etl.extraction.growing import GrownPair
    from oqa.etl.report import LoadReport
    from oqa.interactive.engine import InteractiveEngine
    from oqa.interactive.snapshot import StoreSnapshot
    from oqa.interactive.training import VerifiedTrainingReport
    from oqa.kbs.rules import MiningReport
    from oqa.learning.examples import Example
    from oqa.query.executor import Executor
    from oqa.similarity.encoder import Encoder

File = str | os.PathLike[str]
Files = File | Iterable[File]
Names = str | Iterable[str]
Seeds = File | Iterable[tuple[str, str]]

DEFAULT_PATH = "oqa.duckdb"


def open(path: File | None = None, *, encoder: File | None = None, without: Iterable[str] = ()) -> KnowledgeBase:
    """The store at `path`, else `$OQA_DB`, else `./oqa.duckdb`. The first load creates it.

    `without` turns off `paraphrases`, `rewrites`, `similarity`, `learning`, `parser` or `passages`, to measure
    what each adds.
    """
    return KnowledgeBase(
        Store(_path(path or os.environ.get("OQA_DB") or DEFAULT_PATH)), encoder=encoder, without=without
    )


def starter(*, encoder: File | None = None) -> KnowledgeBase:
    """The small store that ships with the package."""
    from oqa.kbs.starter import starter_store

    return KnowledgeBase(starter_store(), encoder=encoder, is_starter=True)


def extract_triples(paths: Files, **options: Any) -> Iterator[Extraction]:
    """What `KnowledgeBase.extract` finds, with the triples of unresolved pronouns that it leaves out."""
    from oqa.etl.extraction import corpus

    return corpus.extract_triples(_paths(paths), **options)


def grow_pairs(paths: Files, seeds: Seeds, **options: Any) -> list[GrownPair]:
    """What `KnowledgeBase.grow` would store, best first."""
    from oqa.etl.extraction import growing

    pairs = growing.read_seeds(_path(seeds)) if isinstance(seeds, str | os.PathLike) else list(seeds)
    return growing.grow_pairs(_paths(paths), pairs, **options)


class KnowledgeBase:
    """One store. It holds the file only during a call, so there is nothing to close. Threads may share it."""

    def __init__(
        self, store: Store, *, encoder: File | None = None, without: Iterable[str] = (), is_starter: bool = False
    ) -> None:
        self._without, self.is_starter = tuple(without), is_starter
        self.store = store
        self.encoder = _path(encoder) if encoder else None
        self._setup = Lock()
        self._engine: InteractiveEngine | None = None
        self._snapshot: StoreSnapshot | None = None
        self._executor: Executor | None = None

    def __repr__(self) -> str:
        return f"<KnowledgeBase {self.path}>"

    @property
    def path(self) -> Path:
        return self.store.path

    def ask(
        self, question: str, *, sources: Names = (), min_confidence: float | None = None, explain: bool = False
    ) -> Result:
        """`min_confidence=0` gives the best reading whenever there is one."""
        return self._warm_engine().ask(
            question, sources=self._known(sources), min_confidence=min_confidence, explain=explain
        )

    def ask_many(
        self,
        questions: Iterable[str],
        *,
        sources: Names = (),
        min_confidence: float | None = None,
        explain: bool = False,
        processes: int | None = None,
    ) -> Iterator[Result]:
        """One result for each question, in order. One that cannot be asked gets the status `error`.

        A long list is shared among up to four processes, or as many as `processes` says.
        """
        from oqa.engine.batches import AskOptions, ask_many

        options = AskOptions(self._known(sources), min_confidence, explain)
        listed = [questions] if isinstance(questions, str) else questions
        return ask_many(self._warm_engine(), listed, options, processes)

    def query(self, query: str, *, sources: Names = (), explain: bool = False) -> Result:
        from oqa.logic.syntax import parse_query

        return self._get_executor().run(parse_query(query), sources=self._known(sources), explain=explain)

    def pick_reading(self, result: Result, number: int, *, sources: Names = (), explain: bool = False) -> Result:
        """The result of `result.alternatives[number - 1]`."""
        from oqa.interactive.readings import pick_reading

        return pick_reading(self._get_executor(), result, number, self._known(sources), explain)

    def read_evidence(
        self, result: Result, index: int = 0, *, sources: Names = (), offset: int = 0, limit: int = 50
    ) -> EvidencePage:
        """One page of all the evidence of `result.answers[index]`, of which the answer may hold only a sample."""
        from oqa.discovery.evidence import read_evidence_page

        return read_evidence_page(self._get_executor(), result, index, self._known(sources), offset, limit)

    def describe(
        self, name: str | None = None, *, examples: bool = True, entity: int | None = None, fact_limit: int = 30
    ) -> Description:
        """The store, or what `name` denotes. `entity` selects one of several namesakes, while that number is valid."""
        with self.store.read():
            snapshot = self._get_snapshot()
            description = snapshot.describe_name(name, entity, fact_limit) if name else snapshot.describe_store()
        if not examples:
            return description
        try:
            engine = self._warm_engine()
        except OqaError as error:
            return replace(description, notes=(*description.notes, f"No example questions: {error}"))
        return engine.add_examples(description)

    def complete(self, text: str, *, limit: int = 8) -> list[Completion]:
        """The names and columns that continue the last words of `text`."""
        with self.store.read():
            return self._get_snapshot().vocabulary.complete_text(text, limit)

    def sql(self, statement: str, parameters: Sequence[object] | dict[str, object] = ()) -> pl.DataFrame:
        """The rows of a statement that only reads. Each `?` or `$name` in it takes a parameter."""
        from oqa.user_sql import select, user_cursor

        with user_cursor(self.store) as cursor:
            frame: pl.DataFrame = select(cursor, statement, parameters).pl()
        return frame

    def facts(self, entity: int, *, limit: int = 200) -> list[Fact]:
        """The facts about an `Answer.entity`, a `Fact.arg1_entity` or a `Fact.arg2_entity`."""
        from oqa.kbs.lookup import facts_of

        return [Fact(**vars(fact)) for fact in facts_of(self.store, entity, limit)]

    def sources(self) -> list[Source]:
        return list_sources(self.store)

    def load(self, paths: Files, *, source: str | None = None, progress: bool = False, **options: Any) -> LoadReport:
        """Files or folders. The options are those of `oqa load`, with underscores."""
        from oqa.discovery.load_reports import save_load_warnings
        from oqa.etl.load import load_paths

        report = load_paths(
            self.store, _paths(paths), self._create_encoder, source=source, progress=progress, **options
        )
        return save_load_warnings(self.store, report)

    def load_rows(self, rows: Any, *, source: str, progress: bool = False, **options: Any) -> LoadReport:
        """A polars, pandas or Arrow table, or tuples or dicts. They replace the rows loaded before as `source`."""
        from oqa.discovery.load_reports import save_load_warnings
        from oqa.etl.load import load_rows

        return save_load_warnings(self.store, load_rows(self.store, rows, source=source, progress=progress, **options))

    def extract(self, paths: Files, *, source: str | None = None, **options: Any) -> ExtractionReport:
        from oqa.etl.extraction.corpus import extract_paths

        return extract_paths(self.store, _paths(paths), self._create_encoder, source=source, **options)

    def grow(
        self, paths: Files, *, relation: str, seeds: Seeds, source: str | None = None, **options: Any
    ) -> list[GrownPair]:
        """Stores under `relation` the pairs that the text joins as it joins the seeds."""
        from oqa.etl.extraction.growing import save_pairs

        pairs = grow_pairs(paths, seeds, **options)
        save_pairs(self.store.with_inputs({pair.path for pair in pairs}), relation, pairs, source=source)
        return pairs

    def drop(self, source: str) -> None:
        from oqa.kbs.writer import drop_source

        drop_source(self.store, source)

    def export(
        self, path: File, *, sources: Names = (), format: str | None = None, overwrite: bool = False
    ) -> ExportReport:
        from oqa.etl.export import export

        return export(self.store, _path(path), sources=self._known(sources), format=format, overwrite=overwrite)

    def mine_paraphrases(self, paths: Files, **options: Any) -> MiningReport:
        from oqa.paraphrase.mining import mine_paraphrases

        return mine_paraphrases(self.store, _paths(paths), **options)

    def mine_rewrites(self, **options: Any) -> MiningReport:
        from oqa.rewrite.mining import mine_rewrites

        return mine_rewrites(self.store, **options)

    @property
    def rules(self) -> Rules:
        return Rules(self.store)

    @property
    def terms(self) -> Terms:
        return Terms(self.store, self._warm_engine, self.is_starter)

    @property
    def corrections(self) -> Corrections:
        return Corrections(self.store, self._warm_engine, self.is_starter)

    def train(
        self, examples: Files | Iterable[Example], *, fit_weights: bool = False, progress: bool = False
    ) -> VerifiedTrainingReport:
        """Saves the model in the store. A few examples become corrections instead, unless `fit_weights` is set."""
        from oqa.interactive.training import TrainingRun
        from oqa.learning.training import train

        items: list[File | Example] = [examples] if isinstance(examples, str | os.PathLike) else list(examples)
        store = self.store.with_inputs(_path(item) for item in items if isinstance(item, str | os.PathLike))
        parsed = _examples(items)
        run = TrainingRun(self._warm_engine(), store, parsed)
        return run.run(lambda: train(store, parsed, self.encoder, progress), fit_weights)

    def evaluate(
        self,
        examples: Files | Iterable[Example],
        *,
        sources: Names = (),
        min_confidence: float | None = None,
        progress: bool = False,
    ) -> list[dict[str, Any]]:
        """Percentages over all the questions and, if some are marked answerable, over those."""
        from tqdm import tqdm

        from oqa.learning.scoring import compute_metrics

        asked = _examples(examples)
        results = self.ask_many([example.question for example in asked], sources=sources, min_confidence=min_confidence)
        shown = tqdm(results, total=len(asked), unit=" questions", leave=False, disable=None if progress else True)
        return compute_metrics(asked, shown)

    def _get_executor(self) -> Executor:
        from oqa.query.executor import Executor

        with self._setup:
            self._executor = self._executor or Executor(self.store)
            return self._executor

    def _get_snapshot(self) -> StoreSnapshot:
        from oqa.interactive.snapshot import refresh_snapshot

        snapshot = self._snapshot = refresh_snapshot(self._snapshot, self.store)
        return snapshot

    def _warm_engine(self) -> InteractiveEngine:
        with self._setup:
            self._engine = self._engine or self._new_engine()
            return self._engine

    def _new_engine(self) -> InteractiveEngine:
        # The store and the encoder open without the GIL, while Python reads the rest.
        with ThreadPoolExecutor(1) as helper:
            opened = helper.submit(lambda: self.store.revision)
            from oqa.similarity.encoder import Encoder

            opened.result()
            encoder = helper.submit(Encoder, self.encoder)
            from oqa.engine.engine import preload_shared_data
            from oqa.interactive.engine import InteractiveEngine

            preload_shared_data()
            return InteractiveEngine(self.store, encoder.result(), self._without)

    def _create_encoder(self) -> Encoder:
        from oqa.similarity.encoder import Encoder

        return Encoder(self.encoder)

    def _known(self, sources: Names) -> tuple[str, ...]:
        """A misspelt source would otherwise look like a lack of facts."""
        names = (sources,) if isinstance(sources, str) else tuple(sources)
        if names:
            with self.store.read() as cursor:
                parts_of(cursor, names)
        return names


def _path(path: File) -> Path:
    return Path(path).expanduser()


def _paths(paths: Files) -> list[Path]:
    return [_path(paths)] if isinstance(paths, str | os.PathLike) else [_path(path) for path in paths]


def _examples(given: File | Iterable[File | Example]) -> list[Example]:
    from oqa.learning.examples import read_examples

    examples: list[Example] = []
    for item in [given] if isinstance(given, str | os.PathLike) else given:
        examples += read_examples(_path(item)) if isinstance(item, str | os.PathLike) else [item]
    return examples
