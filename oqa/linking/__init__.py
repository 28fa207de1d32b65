"""Links question spans to entities, types and relations."""
