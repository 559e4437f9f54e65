"""Picture quality: what was asked for, and what a picture amounts to."""

import re
from typing import NamedTuple

from vidence.errors import VidenceError, invalid

_PROFILES = {"standard": "1080p30", "high": "1440p30"}


class Quality(NamedTuple):
    lines: int
    fps: int

    def __str__(self) -> str:
        return f"{self.lines}p{self.fps or ''}"

    def meets(self, wanted: "Quality") -> bool:
        """Film and PAL rates count as 30, and 48 and 50 as 60."""
        return self.lines >= 0.97 * wanted.lines and self.fps >= 0.79 * wanted.fps


FOR_SCANNING = Quality(720, 30)
FOR_LOOKING = Quality(1080, 30)


def parse_quality(name: str | None) -> Quality | None:
    if name is None:
        return None
    found = re.fullmatch(r"([1-9]\d{0,3})p([1-9]\d{0,2})?", _PROFILES.get(name.lower(), name.lower()))
    if found is None:
        raise invalid(f"{name[:40]!r} is not a quality. Give standard, high, or one such as 720p or 2160p60.")
    return Quality(int(found[1]), int(found[2] or 30))


def shortfall(obtained: Quality, wanted: Quality | None, strict: bool) -> list[str]:
    """A warning if a quality was asked for and not obtained, or an error if the caller insists."""
    if wanted is None or obtained.meets(wanted):
        return []
    message = f"{wanted} is not on offer, and the nearest is {obtained}."
    if strict:
        raise VidenceError("quality_unavailable", "source", f"{message} Ask for that, or do not insist.")
    return [message]


def quality_of(width: float | None, height: float | None, fps: float | None) -> Quality:
    """As the platforms count: upright video by its short side, and a wide picture by the 16:9 one that holds it."""
    short, long = sorted((width or height or 0, height or width or 0))
    return Quality(round(max(short, long * 9 / 16) / 2) * 2, round(fps or 0))
