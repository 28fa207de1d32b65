"""JSON-LD's remote contexts: schema.org's is built in, and no other is fetched."""

import json
import re
from pathlib import Path
from typing import Any

from oqa.kbs.errors import OqaError

_SCHEMA_ORG_ADDRESS = re.compile(r"(?:https?:)?(?://)?(?:www\.)?schema\.org(?:/|/docs/jsonldcontext\.json(?:ld)?)?")
_SCHEMA_ORG_CONTEXT = {
    "@vocab": "http://schema.org/",
    "schema": "http://schema.org/",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
    "id": "@id",
    "type": "@type",
}


def inline_contexts(document: bytes, path: Path) -> bytes:
    """Return `document` with each reference to schema.org's context replaced by its definitions."""
    is_changed = False

    def inline_context(context: object) -> object:
        if isinstance(context, list):
            return [inline_context(item) for item in context]
        if not isinstance(context, str):
            return context
        if _SCHEMA_ORG_ADDRESS.fullmatch(context):
            return _SCHEMA_ORG_CONTEXT
        raise OqaError(f"{path}: the remote context {context[:200]!r} is not fetched; copy it into the file's @context")

    def rewrite_object(members: dict[str, Any]) -> dict[str, Any]:
        nonlocal is_changed
        if "@context" in members and (context := inline_context(members["@context"])) != members["@context"]:
            members["@context"], is_changed = context, True
        return members

    try:
        content = json.loads(document, object_hook=rewrite_object)
        return json.dumps(content).encode() if is_changed else document
    except ValueError, RecursionError:
        # The JSON-LD parser reports the error with its line.
        return document
