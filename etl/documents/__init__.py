"""Readers that turn documents into passages and tables."""
