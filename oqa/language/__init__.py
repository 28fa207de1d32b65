"""Tokens, numbers, units and question analysis, independent of any store."""
