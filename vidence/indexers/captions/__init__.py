"""Caption, transcript and danmaku files."""
