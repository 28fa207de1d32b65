"""Passages of documents, and their BM25 index."""
