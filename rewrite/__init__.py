"""Mined relation rewrites."""
