"""What a path or address names."""
