"""Listening on loopback."""

import os
import socket
from collections.abc import Callable

import uvicorn
from starlette.applications import Starlette

from oqa.kbs.errors import OqaError


def serve(app: Starlette, port: int, announce: Callable[[str], None]) -> None:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise OqaError(f"Cannot listen on port {port}: {cause}. Choose another with --port.") from error
    with listener:
        # Otherwise each reply on a kept connection waits for a delayed acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        announce(f"http://127.0.0.1:{listener.getsockname()[1]}/")
        config = uvicorn.Config(app, log_level="warning", lifespan="off", ws="none", proxy_headers=False)
        uvicorn.Server(config).run(sockets=[listener])
