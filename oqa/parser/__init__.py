"""Generates candidate derivations for a question."""
