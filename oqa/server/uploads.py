"""Loads a file that is dropped on the page."""

import asyncio
import re
import shutil
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from starlette.concurrency import run_in_threadpool

from oqa.api import KnowledgeBase
from oqa.kbs.directories import may_hold_credentials
from oqa.kbs.errors import OqaError

MAX_UPLOAD_BYTES = 200 * 1000**2

_FILE_NAME = re.compile(r"[^./\\\x00-\x1f][^/\\\x00-\x1f]{0,199}")


class Uploads:
    """A file has the same path at each upload, so that it replaces its earlier facts. It is deleted once loaded."""

    def __init__(self, kb: KnowledgeBase) -> None:
        self._kb, self._lock = kb, asyncio.Lock()
        self._directory = kb.path.with_name(f".{kb.path.name}.uploads")

    async def load_file(self, name: str, chunks: AsyncIterator[bytes]) -> dict[str, Any]:
        if not _FILE_NAME.fullmatch(name):
            raise OqaError(f"name {name!r} is not a file name: give one without a directory or a leading dot")
        async with self._lock:
            try:
                await self._write_file(self._directory / name, chunks)
                report = await run_in_threadpool(self._kb.load, self._directory / name)
            except OqaError as error:
                raise OqaError(self._hide_directory(str(error))) from error
            except OSError as error:
                raise OqaError(f"cannot write {name} to {self._directory}: {error.strerror}; use `oqa load`") from error
            finally:
                shutil.rmtree(self._directory, ignore_errors=True)
        return {"summary": report.summary, "warnings": list(map(self._hide_directory, report.warnings))}

    async def _write_file(self, path: Path, chunks: AsyncIterator[bytes]) -> None:
        shutil.rmtree(self._directory, ignore_errors=True)
        self._directory.mkdir(mode=0o700)
        # The original's mode is unknown, so the file, and with it the store, is readable only by its owner.
        path.touch(0o600)
        with path.open("wb") as file:
            async for chunk in chunks:
                file.write(chunk)
        if may_hold_credentials(path):
            raise OqaError(f"{path.name} may hold credentials: to load it anyway, use `oqa load`")

    def _hide_directory(self, message: str) -> str:
        return message.replace(f"{self._directory}/", "")
