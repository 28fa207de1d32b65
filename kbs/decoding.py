"""Bytes as text."""

import io
import json
from typing import Any


def decode_stream(stream: Any, errors: str = "strict") -> io.TextIOWrapper:
    """Decode a binary `stream` that supports `peek` as its byte order mark says, and otherwise as UTF-8."""
    return io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)), errors)
