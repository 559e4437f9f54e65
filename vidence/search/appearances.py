"""The reply of a search for similar frames, apart from the heavy libraries that make it."""

import msgspec

from vidence.evidence.records import Origin


class Appearance(msgspec.Struct, omit_defaults=True):
    video: str
    title: str
    start_seconds: float
    end_seconds: float
    citation: str
    likeness: float
    """1 for the same picture. Below about 0.95, something in it differs."""
    ids: list[str]
    origin: Origin
    link: str | None = None


class SimilarReply(msgspec.Struct):
    appearances: list[Appearance]
    frames_searched: int
