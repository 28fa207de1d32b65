"""The tuple query language and its executor."""
