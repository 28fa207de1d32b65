"""The page and its JSON endpoints."""
