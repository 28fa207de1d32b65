"""A user's tables, stored as typed DuckDB tables, and the facts that are derived from them."""
