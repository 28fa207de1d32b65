"""Cached look-ups in the store: edges, relations, types and entity statistics."""
