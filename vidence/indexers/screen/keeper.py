"""Which frames to keep: one for each distinct screen, and never a long gap without any."""

from collections.abc import Hashable, Set

from vidence.indexers.screen.changes import CHANGED, Changes, differing
from vidence.indexers.screen.sampling import CELL, SAMPLE_SECONDS, Sample

_LINGER_SAMPLES = 2
_SHOT_SECONDS = 2.0


class FrameKeeper:
    def __init__(self, largest_gap_seconds: float) -> None:
        self._largest_gap_seconds = largest_gap_seconds
        self._kept: Sample | None = None
        self._kept_lines: Set[Hashable] = set()
        self._lines: Set[Hashable] = set()
        self._steady_samples = 0
        self._motion_is_usual = True
        self._motion = 0.0
        self._cut = False

    def wants(self, sample: Sample, changes: Changes, lines: Set[Hashable]) -> bool:
        """`lines` stands for the text on screen: a line that only scrolled is the same line."""
        motion = float(changes.moved.mean())
        self._cut |= motion > 0.3 + 1.2 * self._motion
        self._motion_is_usual = motion < 0.02 + 1.2 * self._motion
        steady = lines == self._lines and (changes.moved & ~changes.footage).mean() < 0.01
        self._motion, self._lines, self._steady_samples = motion, lines, self._steady_samples + 1 if steady else 0
        if not self._is_distinct(sample, changes):
            return False
        self._kept, self._kept_lines, self._cut = sample, lines, False
        return True

    def _is_distinct(self, sample: Sample, changes: Changes) -> bool:
        if self._kept is None:
            return True
        if sample.frame is self._kept.frame:
            self._kept_lines = self._lines
            return False
        age = sample.frame_seconds - self._kept.frame_seconds
        if age >= self._largest_gap_seconds - 2 * SAMPLE_SECONDS:
            return True
        if self._cut and age >= _SHOT_SECONDS and not changes.is_calm:
            return self._motion_is_usual
        if self._motion_is_usual and len(self._lines - self._kept_lines) > 0.6 * len(self._lines):
            return True
        if self._steady_samples != _LINGER_SAMPLES:
            return False
        redrawn = differing(sample.small, self._kept.small, CHANGED)[::CELL, ::CELL].astype(bool) & ~changes.footage
        return bool(self._lines - self._kept_lines) or (changes.is_calm and bool(redrawn.mean() > 0.03))
