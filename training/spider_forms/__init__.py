"""Converts Spider's gold SQL to logical forms."""
