"""The work that joins sources, indexers and the store."""
