"""Distinct frames, and the text on them."""
