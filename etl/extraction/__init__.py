"""Triples from English text."""
