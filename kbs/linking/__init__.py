"""Deciding, at load, which terms are one entity."""
