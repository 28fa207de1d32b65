"""Distributes a batch of questions over this process and worker processes. Results do not depend on the process."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import batched
from pathlib import Path

from oqa.engine.engine import Engine
from oqa.kbs.processes import collect_seldom, core_count, process_pool
from oqa.kbs.store import Store
from oqa.results import Result, describe_error
from oqa.similarity.encoder import Encoder

# Starting a worker takes about as long as this many questions, and each worker has its own caches.
_QUESTIONS_PER_PROCESS, _MAX_PROCESSES = 150, 4
_MIN_QUESTIONS_TO_PREFETCH = 20
_CHUNK_SIZE, _MAX_PENDING_CHUNKS_PER_WORKER = 8, 3

type Chunk = tuple[str, ...]
type ChunkAnswerer = Callable[[Chunk], list[Result]]
type ChunkOutcome = Future[list[Result]] | list[Result]


@dataclass(frozen=True)
class AskOptions:
    sources: tuple[str, ...]
    min_confidence: float | None
    explain: bool

    def ask_each(self, engine: Engine, questions: Iterable[str]) -> Iterator[Result]:
        """A question that raises gets the status `error`, and the batch continues."""
        for question in questions:
            try:
                yield engine.ask(question, self.sources, self.min_confidence, self.explain)
            except Exception as error:
                yield Result(question, "error", reason=describe_error(error))


def ask_many(engine: Engine, questions: Iterable[str], options: AskOptions, processes: int | None) -> Iterator[Result]:
    """An unsized iterable is consumed lazily, since its next question may depend on the last result."""
    count = len(questions) if isinstance(questions, Sized) else 0
    process_count = min(processes or min(core_count(), _MAX_PROCESSES, count // _QUESTIONS_PER_PROCESS), count)
    if process_count < 2:
        yield from options.ask_each(_prepare_engine(engine, count), questions)
        return

    def ask_locally(chunk: Chunk) -> list[Result]:
        return list(options.ask_each(_prepare_engine(engine, count), chunk))

    ask_remotely = partial(
        _ask_in_worker, type(engine), engine.store.path, engine.encoder_directory, engine.without, options
    )
    with process_pool(process_count - 1) as pool:
        chunks = batched(questions, _CHUNK_SIZE, strict=False)
        yield from _distribute_chunks(chunks, ask_locally, ask_remotely, pool, process_count - 1)


def _prepare_engine(engine: Engine, question_count: int) -> Engine:
    with engine.store.read():
        index = engine.semantic_parser.index
        if question_count >= _MIN_QUESTIONS_TO_PREFETCH:
            index.prefetch_all()
    return engine


def _distribute_chunks(
    chunks: Iterator[Chunk], ask_locally: ChunkAnswerer, ask_remotely: ChunkAnswerer, pool: Executor, worker_count: int
) -> Iterator[Result]:
    """While chunks remain, this process never blocks on a worker that is starting or has died."""
    queue: deque[tuple[Chunk, ChunkOutcome]] = deque()
    startup_futures = [pool.submit(ask_remotely, ()) for _ in range(worker_count)]
    pending: list[Future[list[Result]]] = []
    for chunk in chunks:
        pending = [future for future in pending if not future.done()]
        outcome: ChunkOutcome | None = None
        if len(pending) < _MAX_PENDING_CHUNKS_PER_WORKER * worker_count and any(f.done() for f in startup_futures):
            with suppress(BrokenExecutor):
                pending.append(outcome := pool.submit(ask_remotely, chunk))
        queue.append((chunk, outcome or ask_locally(chunk)))
        while queue and not (isinstance(oldest := queue[0][1], Future) and not oldest.done()):
            yield from _collect_results(*queue.popleft(), ask_locally)
    for chunk, outcome in queue:
        yield from _collect_results(chunk, outcome, ask_locally)


def _collect_results(chunk: Chunk, outcome: ChunkOutcome, ask_locally: ChunkAnswerer) -> list[Result]:
    if isinstance(outcome, list):
        return outcome
    return ask_locally(chunk) if outcome.exception() else outcome.result()


@cache
def _get_worker_engine(
    engine_type: Callable[..., Engine], store_path: Path, encoder_directory: Path, without: tuple[str, ...]
) -> Engine:
    collect_seldom()
    engine = engine_type(Store(store_path), Encoder(encoder_directory), without)
    return _prepare_engine(engine, _MIN_QUESTIONS_TO_PREFETCH)


def _ask_in_worker(
    engine_type: Callable[..., Engine],
    store_path: Path,
    encoder_directory: Path,
    without: tuple[str, ...],
    options: AskOptions,
    chunk: Chunk,
) -> list[Result]:
    return list(options.ask_each(_get_worker_engine(engine_type, store_path, encoder_directory, without), chunk))
