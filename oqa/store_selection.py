"""The user's store, or the starter KB for as long as there is none."""

import os
from functools import cached_property
from pathlib import Path

from oqa import api


class StoreSelector:
    """A server asks for each request, so it switches to a store that is created while it runs."""

    def __init__(self, path: str | None, encoder: Path | None = None) -> None:
        self.own = api.open(path, encoder=encoder)
        self._is_explicit = bool(path or os.environ.get("OQA_DB"))

    def get_current(self) -> api.KnowledgeBase:
        return self.own if self._is_explicit or os.path.lexists(self.own.path) else self._starter

    @cached_property
    def _starter(self) -> api.KnowledgeBase:
        return api.starter(encoder=self.own.encoder)
