"""Feature extractors: pure functions of a search context and a candidate derivation."""
