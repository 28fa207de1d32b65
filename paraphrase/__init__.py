"""Mined question templates."""
