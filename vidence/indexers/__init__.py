"""Media in, records out. Nothing here knows of the store."""
