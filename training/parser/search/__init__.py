"""Finds the programs that reach the answer of a question, as weak supervision for the parser."""
