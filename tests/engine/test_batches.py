import multiprocessing
import os
import signal
import subprocess
import sys
from multiprocessing import connection

import pytest

NAMES = ("Ines Varga", "Tomas Oduya", "Mei Lindqvist", "Zed Quill")
QUESTIONS = [f"What is the {what} of {name}?" for what in ("salary", "manager") for name in NAMES] + [
    "Which employees earn more than 500,000?",
    "?",
]


def _iterate_results_with_origin(kb, monkeypatch):
    """Yield each result of a long batch, and whether a worker has answered any question so far."""
    engine, local_calls = kb._warm_engine(), []
    ask = engine.ask
    monkeypatch.setattr(engine, "ask", lambda *arguments: local_calls.append(1) or ask(*arguments))
    for result_count, result in enumerate(kb.ask_many(QUESTIONS * 10_000, processes=2, explain=True), 1):
        yield result, result_count > len(local_calls)


@pytest.mark.parametrize("kill", [False, True], ids=["steady", "killed"])
def test_worker_preserves_results_and_order(company, monkeypatch, kill):
    expected = list(company.ask_many(QUESTIONS, processes=1, explain=True))
    assert {result.status for result in expected} == {"answered", "none", "unknown", "error"}
    batch, results = _iterate_results_with_origin(company, monkeypatch), []
    for result, is_from_worker in batch:
        results.append(result)
        if is_from_worker:
            break
    assert is_from_worker
    [worker] = multiprocessing.active_children()
    if kill:
        os.kill(worker.pid, signal.SIGKILL)
    results += [next(batch)[0] for _ in range(100)]
    assert results == (expected * len(results))[: len(results)]
    batch.close()
    assert connection.wait([worker.sentinel], timeout=60)


def test_parallel_batch_needs_no_main_guard(company, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        f"import oqa\nprint('started')\nkb = oqa.open({str(company.path)!r})\n"
        f"print(len(list(kb.ask_many({QUESTIONS!r} * 20, processes=2))))"
    )
    process = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120)
    assert (process.stdout, process.stderr) == (f"started\n{20 * len(QUESTIONS)}\n", "")


def test_iterator_is_consumed_lazily(company):
    questions = iter(QUESTIONS)
    next(company.ask_many(questions, processes=2))
    assert list(questions) == QUESTIONS[1:]


@pytest.mark.parametrize(("interruption", "status"), [("interrupt", 130), ("closed pipe", 141)])
def test_interrupted_parallel_batch_exits_without_stderr(oqa, company, interruption, status):
    (oqa.folder / "questions.txt").write_text("Who is the manager of Tomas Oduya?\n" * 100_000)
    batch = oqa.start("ask", "--db", company.path, "--batch", "questions.txt", "--json", "--processes", 2)
    assert all("Ines Varga" in batch.stdout.readline() for _ in range(300))
    if interruption == "interrupt":
        batch.send_signal(signal.SIGINT)
        batch.stdout.read()
    batch.stdout.close()
    # The workers inherit stderr, so it reaches EOF only when all have exited.
    assert (batch.stderr.read(), batch.wait(timeout=60)) == ("", status)
