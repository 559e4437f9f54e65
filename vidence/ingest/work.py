"""One video's long work: what its stages share, and how their coverage becomes a state."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from vidence.evidence.edit import Edit
from vidence.evidence.manifest import CapabilityName, Track
from vidence.evidence.ranges import Range, gaps, merged
from vidence.ingest.footage import Footage
from vidence.ingest.options import Options
from vidence.ingest.workshop import Workshop
from vidence.timecodes import citation


@dataclass
class Work:
    workshop: Workshop
    video: str
    duration_seconds: float | None
    footage: Footage
    options: Options
    scratch: Path
    reached: Callable[[str, float], None]
    """Takes a stage's name and the time that it has got to. Raises when the work is to stop."""

    def to_the_end(self, covered: list[Range]) -> list[Range]:
        """Sites round durations, and their formats differ a little in length."""
        duration = self.duration_seconds or 0.0
        if covered and not self.footage.holds.sha256 and self.options.window[1] >= duration:
            start, end = covered[-1]
            if 0 < duration - end <= 2 + 0.001 * duration:
                return [*covered[:-1], (start, duration)]
        return covered

    def settle(self, edit: Edit, name: CapabilityName, track: Track) -> bool:
        """Set the state by what the track covers. Returns whether that kind now covers the whole video."""
        kind, duration = track.provenance.kind, self.duration_seconds
        if self.options.is_whole and self.footage.holds.sha256:
            track.finished.append(self.footage.holds.sha256)
        window = self.options.window
        if unread([track], (window[0], min(window[1], duration or 0.0)), duration):
            edit.set_state(
                name, "partial", f"The media is cut short or damaged: only {_listed([track])} could be read."
            )
            return False
        alike = [other for other in edit.manifest.tracks if other.provenance.kind == kind]
        alike = [other for other in alike if other.provenance.precision == track.provenance.precision]
        if self.options.is_whole or not unread([track], (0.0, math.inf), duration):
            track.finished = ["any"]
        elif unread(alike, (0.0, math.inf), duration):
            edit.set_state(
                name, "partial", f"Only {_listed(alike)} was asked for. Ingest without a range for the rest."
            )
            return False
        edit.set_state(name, "available")
        return True


def unread(tracks: list[Track], window: Range, duration_seconds: float | None) -> list[Range]:
    """The parts of the window that no track covers. One that runs to the video's end has no end of its own."""
    last = min(window[1], duration_seconds or math.inf)
    found = gaps((span for track in tracks for span in track.covered), (window[0], last))
    return [
        (start, math.inf if end == duration_seconds else end)
        for start, end in found
        if end - start > min(1.0, (last - window[0]) / 2)
    ]


def is_finished(track: Track, sha256: str | None) -> bool:
    """Another copy of a platform's video has nothing to add, unless the first was cut short."""
    return sha256 in track.finished or "any" in track.finished


def _listed(tracks: list[Track]) -> str:
    return ", ".join(citation(*span) for span in merged(span for track in tracks for span in track.covered)[:8])
