"""Work over retrieved windows: questions, comparisons and inquiries."""
