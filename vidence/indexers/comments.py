"""Viewers' comments as records. One that names a time in the video is placed there."""

import re
from collections.abc import Iterable

from vidence.evidence.records import Provenance, Reading, Record
from vidence.indexers.captions.cues import tidy

_TIME = re.compile(
    r"(?<![\d/])(?<!\d[:：.])(?:(\d{1,2})[:：])?(\d{1,3})[:：]([0-5]\d)(?![\d:：]|\s?[ap]\.?m\b)|()(?<!\d)(\d{1,3})分([0-5]?\d)秒",
    re.IGNORECASE,
)


def read_comments(comments: Iterable[tuple[str, str | None, int]], duration_seconds: float | None) -> Reading:
    """Each comment is its text, author and likes."""
    records = []
    for text, author, likes in comments:
        named = (_seconds(found) for found in _TIME.finditer(text))
        seconds = next((time for time in named if time <= (duration_seconds or 0)), None)
        if words := tidy(text):
            records.append(Record(seconds, seconds, words, speaker=tidy(author or "") or None, likes=likes))
    return Reading(Provenance("comment", "viewer", "none"), records, [])


def _seconds(found: re.Match[str]) -> float:
    hours, minutes, seconds = (int(part or 0) for part in (found.groups()[:3] if found[2] else found.groups()[3:]))
    return hours * 3600.0 + minutes * 60 + seconds
