"""The learned parser: a question and a linked schema become programs, and programs become logical forms."""
