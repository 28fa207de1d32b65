"""Previews a derivation's answers without executing its query."""

import numpy as np

from oqa.index.graph import StoreIndex
from oqa.kbs.schema import Kind
from oqa.kbs.values import format_total
from oqa.parser.derivation import RootDerivation


def preview_answers(index: StoreIndex, root: RootDerivation, limit: int) -> list[str]:
    """Return the texts of the `limit` answers with the most support."""
    child, entities = root.child, root.child.denotation
    if child.is_boolean:
        return ["no" if child.is_empty else "yes"]
    if root.value is not None:
        return [format_total(root.value, Kind.NUMBER if root.function == "count" else entities.kind)]
    return (
        [] if child.is_empty else index.get_texts(entities.terms[np.argsort(-entities.support, kind="stable")[:limit]])
    )
