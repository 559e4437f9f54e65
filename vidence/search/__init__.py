"""The catalog, queries, ranking and moments."""
