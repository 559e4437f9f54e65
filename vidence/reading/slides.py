"""A video's distinct slides, out of the frames that its screen pass stored."""

from bisect import bisect_right
from typing import NamedTuple

import msgspec

from vidence.evidence.citing import link_at
from vidence.evidence.layout import in_reading_order
from vidence.evidence.records import Record
from vidence.evidence.view import Evidence
from vidence.search.text import tokens
from vidence.timecodes import citation

_SHORTEST_SECONDS = 1.0
_SUBTITLE_TOP, _SUBTITLE_SECONDS = 0.75, 8.0
_ALIKE_BITS = 80
"""Of a picture's 256. Unrelated pictures differ in about 120."""


class Slide(msgspec.Struct, omit_defaults=True):
    id: str
    """Of the frame that shows it at its fullest."""
    frame_seconds: float
    start_seconds: float
    end_seconds: float
    citation: str
    title: str
    link: str | None = None


class _Screen(NamedTuple):
    frame: Record
    lines: list[Record]
    words: frozenset[str]
    start: float
    end: float


def slides(evidence: Evidence) -> list[Slide]:
    """One that builds up line by line counts once, and so does one that is shown again."""
    screens = _screens(evidence)
    if sum(screen.end - screen.start for screen in screens if screen.words) < 0.5 * evidence.duration_seconds:
        screens = [screen for screen in screens if screen.words]  # this is footage, so only its titles are slides
    runs: list[_Screen] = []
    for screen in screens:
        if runs and screen.start == runs[-1].end and _is_within(runs[-1], screen):
            fuller = screen if len(screen.words) > len(runs[-1].words) else runs[-1]
            runs[-1] = fuller._replace(start=runs[-1].start, end=screen.end)
        else:
            runs.append(screen)
    kept: list[_Screen] = []
    for screen in runs:
        if screen.end - screen.start >= _SHORTEST_SECONDS and not any(_is_within(screen, one) for one in kept):
            kept.append(screen)
    return [
        Slide(
            s.frame.id,
            s.frame.span[0],
            s.start,
            s.end,
            citation(s.start, s.end),
            _title(s),
            link_at(evidence.video, s.start),
        )
        for s in kept
    ]


def _screens(evidence: Evidence) -> list[_Screen]:
    frames = [record for track, record in evidence.items("frame") if "chosen" not in track.provenance.settings]
    times = [frame.span[0] for frame in frames]
    shown: list[list[Record]] = [[] for _ in frames]
    for _, line in evidence.items("ocr"):
        start, end = line.span
        if not (line.box and line.box[1] > _SUBTITLE_TOP and end - start < _SUBTITLE_SECONDS):
            for place in range(bisect_right(times, start - 0.001), bisect_right(times, end - 0.001)):
                shown[place].append(line)
    ends = [*times[1:], evidence.duration_seconds]
    return [
        _Screen(frame, lines, frozenset(word for line in lines for word in tokens(line.text)), start, end)
        for frame, lines, start, end in zip(frames, shown, times, ends, strict=False)
    ]


def _is_within(screen: _Screen, other: _Screen) -> bool:
    """Whether `other` shows all that it does. The same few words may head different pictures."""
    if len(screen.words - other.words) > 0.05 * len(screen.words):
        return False
    differing = (int(screen.frame.image_hash or "0", 16) ^ int(other.frame.image_hash or "0", 16)).bit_count()
    stayed_up = bool(screen.lines) and {line.id for line in screen.lines} < {line.id for line in other.lines}
    return stayed_up or differing <= _ALIKE_BITS or (len(screen.words) > 12 and screen.words == other.words)


def _title(screen: _Screen) -> str:
    """The first of its tallest lines."""

    def height(line: Record) -> float:
        return line.box[3] - line.box[1] if line.box else 0.0

    lines = [line for line in screen.lines if len(line.text) > 1]
    tallest = max(map(height, lines), default=0.0)
    return next((line.text[:200] for line in in_reading_order(lines) if height(line) >= 0.7 * tallest), "")
