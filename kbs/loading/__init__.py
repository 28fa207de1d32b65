"""From batches of triples to the rows of a store."""
