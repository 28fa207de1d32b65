"""Compiles and runs forms whose result is a table. Table scans and graph patterns are both items of a FROM clause."""
