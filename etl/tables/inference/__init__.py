"""Type inference: from the text cells of a column to typed values."""
