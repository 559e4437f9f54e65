"""Replies that present one video's evidence."""
