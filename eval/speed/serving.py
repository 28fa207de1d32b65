"""A server to time, and a client for it."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from speed.harness import OQA


@contextmanager
def serving(store: Path) -> Iterator[int]:
    command = [OQA, "serve", "--db", store, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield urlsplit(server.stdout.readline().split()[-1]).port
        finally:
            server.terminate()


class Client:
    def __init__(self, port: int) -> None:
        self.connection = HTTPConnection("127.0.0.1", port, timeout=60)

    def get(self, path: str, **parameters: object) -> dict:
        self.connection.request("GET", f"{path}?{urlencode(parameters)}")
        response = self.connection.getresponse()
        body = response.read()
        if response.status != 200:
            raise RuntimeError(f"{path} {parameters}: status {response.status}, {body[:200]!r}")
        return json.loads(body)
