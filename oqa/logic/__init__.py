"""`LogicalForm`, with its syntax, its printer and its English rendering. Nothing here reads a store."""
