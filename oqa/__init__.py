"""Answers English questions from triple knowledge bases."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from oqa.kbs.errors import OqaError

if TYPE_CHECKING:
    from oqa.api import KnowledgeBase, extract_triples, grow_pairs, open, starter
    from oqa.learning.examples import Example
    from oqa.result_data import Answer, Fact, ResultColumn
    from oqa.results import Description, Result

__all__ = [
    "Answer",
    "Description",
    "Example",
    "Fact",
    "KnowledgeBase",
    "OqaError",
    "Result",
    "ResultColumn",
    "extract_triples",
    "grow_pairs",
    "open",
    "starter",
]
_HOMES = {
    "Answer": "oqa.result_data",
    "Fact": "oqa.result_data",
    "ResultColumn": "oqa.result_data",
    "Description": "oqa.results",
    "Result": "oqa.results",
    "Example": "oqa.learning.examples",
}


def __getattr__(name: str) -> Any:
    # Every sub-package imports this file, and most of them never need the API.
    if name not in __all__:
        raise AttributeError(f"module 'oqa' has no attribute {name!r}")
    return getattr(import_module(_HOMES.get(name, "oqa.api")), name)


def __dir__() -> list[str]:
    return __all__
