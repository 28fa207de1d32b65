import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

OQA = Path(sys.executable).with_name("oqa")
UNLIKE_A_USER = ("OQA_DB", "PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE")

# Dask may share the tasks in any way, so no worker is picked beforehand. The first to make three calls of the function
# takes the token, and is killed outright in the middle of its task.
DASK_WORKER = """
import asyncio, contextlib, itertools, os, pkgutil, signal, sys
from distributed import Worker

address, dies_after, token = sys.argv[1:]
owner, _, name = dies_after.rpartition(".")
function, calls = pkgutil.resolve_name(dies_after), itertools.count(1)

def call_then_die(*arguments):
    outcome = function(*arguments)
    if next(calls) == 3:
        with contextlib.suppress(FileNotFoundError):
            os.rmdir(token)
            os.kill(os.getpid(), signal.SIGKILL)
    return outcome

setattr(pkgutil.resolve_name(owner), name, call_then_die)

async def serve():
    async with Worker(address, nthreads=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as worker:
        await worker.finished()

asyncio.run(serve())
"""


class Cli:
    """Runs the installed `oqa` in a folder of its own, where the default store is `oqa.duckdb`."""

    def __init__(self, folder):
        self.folder = folder
        self.env = {name: value for name, value in os.environ.items() if name not in UNLIKE_A_USER}
        self.env |= {"OQA_DEBUG": "1", "XDG_CONFIG_HOME": str(folder / ".config")}
        self.env["PATH"] = f"{OQA.parent}{os.pathsep}{self.env['PATH']}"

    def __call__(self, *arguments, status=0, input="", env=None):
        """`status=None` accepts any exit status. A traceback always fails."""
        done = subprocess.run(
            [OQA, *map(str, arguments)],
            cwd=self.folder,
            env=self.env | (env or {}),
            input=input,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert status in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def start(self, *arguments, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [OQA, *map(str, arguments)], cwd=self.folder, env=self.env, encoding="utf-8", **(pipes | options)
        )


@pytest.fixture
def oqa(tmp_path):
    return Cli(tmp_path)


@pytest.fixture(scope="module")
def module_oqa(tmp_path_factory):
    """The same, shared by the tests of one file."""
    return Cli(tmp_path_factory.mktemp("oqa"))


@pytest.fixture
def cluster():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", protocol="tcp", dashboard_address="127.0.0.1:0"
    ) as cluster:
        yield cluster


@pytest.fixture
def losing_a_worker(cluster, tmp_path):
    """Gives the scheduler's address once it has two workers, and checks afterwards that one was killed."""
    workers, token = [], tmp_path / "token"

    @contextmanager
    def run(dies_after):
        token.mkdir()
        command = [sys.executable, "-c", DASK_WORKER, cluster.scheduler_address, dies_after, token]
        workers.extend(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) for _ in range(2))
        cluster.wait_for_workers(2, timeout=120)
        yield cluster.scheduler_address
        for worker in workers:
            worker.terminate()
        assert sorted(worker.wait() for worker in workers) == [-signal.SIGTERM, -signal.SIGKILL]

    yield run
    for worker in workers:
        worker.kill()
        worker.wait()
