"""One analysis under way: its limits, its clock, and the result that its steps add to."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from vidence.analysis import examining
from vidence.analysis.clock import Clock
from vidence.analysis.consulting import Consultation
from vidence.analysis.requests import AnalysisRequest
from vidence.analysis.results import Analysis, Item
from vidence.analysis.subject import Subject
from vidence.depth import Decision
from vidence.errors import VidenceError
from vidence.evidence.ranges import Range
from vidence.ingest.looking import Look
from vidence.ingest.workshop import Workshop
from vidence.progress import Reporter
from vidence.reading.budget import REPLY_BYTES
from vidence.sources.quality import parse_quality
from vidence.timecodes import citation

T = TypeVar("T")

_LEAST_BYTES = 7000


@dataclass
class Trial:
    """The videos of a batch share the depth's limits equally."""

    workshop: Workshop
    request: AnalysisRequest
    decision: Decision
    clock: Clock
    provider: Consultation | None
    result: Analysis

    @property
    def uses_speech(self) -> bool:
        return self.result.request.mode != "vision"

    @property
    def uses_pictures(self) -> bool:
        return self.result.request.mode != "language"

    @property
    def most_items(self) -> int:
        return max(2, self.decision.limits.evidence_items // len(self.request.sources))

    @property
    def most_frames(self) -> int:
        return self.decision.limits.frames // len(self.request.sources) if self.uses_pictures else 0

    @property
    def most_bytes(self) -> int:
        return max(_LEAST_BYTES, (REPLY_BYTES - 2000) // len(self.request.sources))

    def attempt(self, stage: str, work: Callable[[Reporter], T], share: float) -> T | None:
        """What fails or runs out of time is reported, and the analysis goes on with what there is."""
        with self.timing(stage):
            try:
                return self.clock.run(stage, work, share)
            except VidenceError as error:
                if error.code in ("cancelled", "quality_unavailable", "not_allowed"):
                    raise
                if error.problem not in self.result.errors:
                    self.result.errors.append(error.problem)
        return None

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        began, seconds = time.monotonic(), self.result.processing.seconds
        try:
            yield
        finally:
            seconds[stage] = round(seconds.get(stage, 0.0) + time.monotonic() - began, 2)

    def ingest(self, subject: Subject, ranges: list[Range], screen: bool, share: float) -> None:
        """Whatever the ranges still lack afterwards is named as missing."""
        self.attempt("ingesting", partial(examining.ingest_ranges, subject, ranges, self.uses_speech, screen), share)
        lacks = {
            "speech": examining.unheard(subject.evidence, ranges) if self.uses_speech else [],
            "screen_text": examining.unscanned(subject.evidence, ranges) if screen else [],
        }
        for name, gaps in lacks.items():
            self.decision.missing += [f"{name} at {', '.join(citation(*gap) for gap in gaps[:5])}"] * bool(gaps)

    def frames(self, subject: Subject, ranges: list[Range], most: int, gap_seconds: float) -> list[Item]:
        if most < 1:
            return []
        with self.looking(subject) as look:
            return (
                self.attempt("taking frames", partial(examining.frames_of, look, ranges, most, gap_seconds), 0.6) or []
            )

    @contextmanager
    def looking(self, subject: Subject) -> Iterator[Look]:
        quality, strict = parse_quality(self.request.quality), self.request.strict_quality
        look = Look(self.workshop, subject.evidence, quality, strict, self.decision.limits.concurrency)
        try:
            yield look
        finally:
            self.result.warnings += look.notes
            self.result.processing.downloaded_bytes += look.downloaded_bytes
