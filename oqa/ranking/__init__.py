"""Scores, merges and calibrates derivations."""
