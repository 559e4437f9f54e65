"""Reading and looking at some ranges of one video, having ingested what they lack."""

from vidence.analysis import windows
from vidence.analysis.gathering import frame_items
from vidence.analysis.results import Item
from vidence.analysis.subject import Subject
from vidence.evidence.ranges import Range, gaps
from vidence.evidence.records import SPEECH
from vidence.evidence.view import Evidence
from vidence.ingest.looking import Look
from vidence.progress import Reporter

_SLACK_SECONDS = 2.0


def unheard(evidence: Evidence, ranges: list[Range]) -> list[Range]:
    states = evidence.manifest.capabilities
    if states["captions"].state == "available" or states["speech"].state in ("available", "absent"):
        return []
    return _uncovered(
        [span for track in evidence.tracks(*SPEECH) if not track.demoted for span in track.covered], ranges
    )


def unscanned(evidence: Evidence, ranges: list[Range]) -> list[Range]:
    if evidence.manifest.capabilities["frames"].state == "absent":
        return []
    scans = [track for track in evidence.tracks("ocr") if track.provenance.precision == "sample"]
    return _uncovered([span for track in scans for span in track.covered], ranges)


def ingest_ranges(subject: Subject, ranges: list[Range], speech: bool, screen: bool, report: Reporter) -> None:
    for span in ranges:
        evidence = subject.evidence
        hear, scan = speech and bool(unheard(evidence, [span])), screen and bool(unscanned(evidence, [span]))
        if hear or scan:
            end = None if span[1] >= evidence.duration_seconds else span[1]
            subject.ingest(report, speech=hear, screen=scan, start_seconds=span[0], end_seconds=end)


def frames_of(look: Look, ranges: list[Range], most: int, gap_seconds: float | None, report: Reporter) -> list[Item]:
    """Stored frames where they will do, and others decoded for the purpose."""
    if most < 1 or look.evidence.manifest.capabilities["frames"].state == "absent":
        return []
    times = windows.frame_times(look.evidence, ranges, most, gap_seconds)
    stored = {} if look.quality else {record.span[0]: record for _, record in look.evidence.items("frame")}
    missing = [time for time in times if time not in stored]
    found = stored | (look.frames_at(missing, report) if missing else {})
    return frame_items(look.evidence, [found[time] for time in times if time in found])


def _uncovered(covered: list[Range], ranges: list[Range]) -> list[Range]:
    found = ((gap, min(_SLACK_SECONDS, (span[1] - span[0]) / 2)) for span in ranges for gap in gaps(covered, span))
    return [(start, end) for (start, end), slack in found if end - start > slack]
