"""Answers questions: parses, ranks, executes, and explains or abstains."""
