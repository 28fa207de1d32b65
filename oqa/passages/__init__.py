"""Answers from documents: retrieval, re-ranking, reading and confidence."""
