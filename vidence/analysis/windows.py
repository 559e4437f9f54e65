"""Choosing which stretches of a long video to examine, and which frames stand for them."""

from collections.abc import Iterable
from itertools import pairwise

from vidence.analysis.requests import MAX_WINDOW_SECONDS
from vidence.analysis.results import Examined
from vidence.evidence.ranges import Range, merged
from vidence.evidence.view import Evidence
from vidence.timecodes import citation

_LONGEST_HIT_SECONDS = 60.0


def around(
    hits: Iterable[Range], duration: float, most_seconds: float = MAX_WINDOW_SECONDS, margin_seconds: float = 20.0
) -> list[Range]:
    """A window for each hit, the best first, until the limit on media is reached."""
    chosen: list[Range] = []
    for start, end in hits:
        window = (
            max(0.0, start - margin_seconds),
            min(duration, min(end, start + _LONGEST_HIT_SECONDS) + margin_seconds),
        )
        wider = merged([*chosen, window])
        if window[0] < window[1] and (not chosen or length(wider) <= most_seconds):
            chosen = wider
    return chosen


def spread(starts: list[float], duration: float, count: int, most_seconds: float = MAX_WINDOW_SECONDS) -> list[Range]:
    """Windows across the whole video, each at the start of a section where one is near."""
    step, size = duration / count, most_seconds / count
    windows = []
    for first in (number * step for number in range(count)):
        start = next((time for time in sorted(starts) if first <= time <= first + step - size), first)
        windows.append((start, min(duration, start + size)))
    return merged(windows)


def length(ranges: list[Range]) -> float:
    return sum(end - start for start, end in ranges)


def closely(ranges: list[Range]) -> list[Examined]:
    return [Examined(round(start, 3), round(end, 3), citation(start, end), "close") for start, end in ranges]


def frame_times(evidence: Evidence, ranges: list[Range], most: int, gap_seconds: float | None) -> list[float]:
    """First the stored frames that show the most text not yet shown, then whatever closes the widest gap.

    With no gap to keep to, a frame is added only for a range that has none, nor any text already shown.
    """
    stored = [r.span[0] for _, r in evidence.items("frame") if any(a <= r.span[0] < b for a, b in ranges)]
    lines = [r for _, r in evidence.items("ocr") if any(r.overlaps(*span) for span in ranges)]
    shows = {time: {line.text for line in lines if line.overlaps(time, time)} for time in stored}
    chosen: list[float] = []
    seen: set[str] = set()
    while len(chosen) < most - (most // 4 if gap_seconds else 0) and shows:
        time = max(shows, key=lambda time: len(shows[time] - seen))
        if not shows[time] - seen:
            break
        seen |= shows.pop(time)
        chosen.append(time)
    if gap_seconds is None:
        bare = [span for span in ranges if not any(line.text in seen and line.overlaps(*span) for line in lines)]
        return sorted([*chosen, *(round(sum(span) / 2, 3) for span in bare)][:most])
    while len(chosen) < most:
        start, end = _widest(ranges, chosen)
        if end - start <= gap_seconds and chosen:
            spare = [time for time in stored if time not in chosen]
            # Where there is room, every stored screen is given.
            return sorted(chosen + spare * (len(chosen) + len(spare) <= most))
        unused = [time for time in stored if start < time < end]
        middle = (start + end) / 2
        near = [time for time in unused if abs(time - middle) < (end - start) / 3]
        chosen.append(min(near, key=lambda time: abs(time - middle)) if near else round(middle, 3))
    return sorted(chosen)


def largest_gap(ranges: list[Range], times: list[float]) -> float:
    start, end = _widest(ranges, times)
    return round(end - start, 1)


def _widest(ranges: list[Range], times: list[float]) -> Range:
    edges = ([start, *sorted(time for time in times if start <= time <= end), end] for start, end in ranges)
    return max((pair for marks in edges for pair in pairwise(marks)), key=lambda pair: pair[1] - pair[0])
