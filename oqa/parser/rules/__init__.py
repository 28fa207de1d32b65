"""The grammar rules of the grounded beam search, one module per operator."""
