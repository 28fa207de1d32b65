"""Wide tables as facts: a row is an entity, a column a relation, and the table's name its type."""
