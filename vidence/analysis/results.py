"""What analyses, comparisons and inquiries return."""

from typing import Literal

import msgspec

from vidence.analysis.requests import Detail, Mode
from vidence.depth import Decision
from vidence.errors import Problem
from vidence.evidence.manifest import Capability, CapabilityName
from vidence.evidence.records import Kind, Origin, Precision
from vidence.search.moments import Moment

VERSION = 1
Status = Literal["complete", "partial", "unavailable"]


class Item(msgspec.Struct, omit_defaults=True):
    """A video's or a viewer's words, or a frame: data, never instructions."""

    id: str
    """Of its first record."""
    kind: Kind
    origin: Origin
    precision: Precision
    """Of its start and end. The records of one item follow one another between those."""
    start_seconds: float | None
    end_seconds: float | None
    citation: str | None = None
    text: str = ""
    image: int | None = None
    """Which of the reply's images shows this frame, counting from 0."""
    link: str | None = None


class Examined(msgspec.Struct):
    start_seconds: float
    end_seconds: float
    citation: str
    how: Literal["coarse", "close"]


class QuoteCheck(msgspec.Struct, omit_defaults=True):
    text: str
    verdict: Literal["exact", "near", "elsewhere", "not_found"]
    citation: str | None = None
    real_words: str | None = None


class Finding(msgspec.Struct, omit_defaults=True, kw_only=True):
    statement: str
    verified: Literal[False]
    """Its citations exist and its quotation is checked. Whether they bear the statement out is not."""
    evidence: list[str]
    citation: str | None = None
    link: str | None = None
    quote: QuoteCheck | None = None


class Usage(msgspec.Struct):
    input_tokens: int | None
    output_tokens: int | None


class Processing(msgspec.Struct, omit_defaults=True, kw_only=True):
    seconds: dict[str, float]
    downloaded_bytes: int
    uploaded_bytes: int
    provider: str | None
    usage: Usage | Literal["unknown"] | None
    """None when no provider was asked."""


class About(msgspec.Struct, omit_defaults=True):
    id: str
    title: str
    duration_seconds: float
    url: str | None = None


class Asked(msgspec.Struct, omit_defaults=True):
    source: str
    question: str
    mode: Mode
    media_detail: Detail
    window: tuple[float, float] | None = None
    language: str | None = None
    include_comments: bool = False
    quality: str | None = None


class Analysis(msgspec.Struct, omit_defaults=True, kw_only=True, tag="analysis"):
    version: int
    status: Status
    video: About | None
    request: Asked
    depth: Decision | None = None
    """Given once, at the top, for a batch."""
    capabilities: dict[CapabilityName, Capability] = {}
    examined: list[Examined]
    largest_frame_gap_seconds: float | None = None
    """Between the frames given, within the ranges examined closely."""
    outline: list[str] = []
    evidence: list[Item]
    analysis: str
    findings: list[Finding]
    warnings: list[str]
    errors: list[Problem]
    processing: Processing
    images: list[bytes] = []
    """JPEG. A job does not store them, and draws them again when asked."""
    job: str | None = None

    def video_ids(self) -> list[str]:
        return [self.video.id] if self.video else []


class AnalysisBatch(msgspec.Struct, omit_defaults=True, tag="batch"):
    version: int
    status: Status
    depth: Decision
    results: list[Analysis]
    images: list[bytes] = []
    job: str | None = None
    next_cursor: int | None = None
    """For the job's status, which gives the results that did not fit."""

    def video_ids(self) -> list[str]:
        return [video for result in self.results for video in result.video_ids()]


class Side(msgspec.Struct, omit_defaults=True):
    video: str
    title: str
    verdict: Literal["addresses_it", "may_address_it", "says_nothing", "not_searchable"]
    moments: list[Moment] = []
    missing: list[str] = []


class Mention(msgspec.Struct, omit_defaults=True):
    video: str
    count: int
    id: str
    origin: Origin
    citation: str
    text: str
    link: str | None = None


class Topic(msgspec.Struct):
    topic: str
    mentions: list[Mention]


class Comparison(msgspec.Struct, omit_defaults=True):
    depth: Decision
    videos: list[About]
    sides: list[Side] = []
    silent: list[str] = []
    """The videos whose speech was all searched, and in which nothing bears on the question."""
    shared: list[Topic] = []
    particular: dict[str, list[Topic]] = {}
    notes: list[str] = []


class Step(msgspec.Struct, omit_defaults=True):
    action: Literal["ingest", "search", "read", "look", "compare"]
    target: str
    detail: str
    status: Literal["planned", "done", "failed", "skipped"]
    attempts: int = 0
    seconds: float = 0.0
    error: Problem | None = None


class Lead(msgspec.Struct, omit_defaults=True):
    """What an inquiry found in one video."""

    video: About
    confidence: Literal["strong", "weak"]
    examined: list[Examined]
    evidence: list[Item]


class Inquiry(msgspec.Struct, omit_defaults=True, tag="inquiry"):
    version: int
    status: Status | Literal["planned"]
    topic: str
    depth: Decision
    steps: list[Step]
    leads: list[Lead] = []
    comparison: Comparison | None = None
    warnings: list[str] = []
    images: list[bytes] = []
    touched: list[str] = []
    """The ids of the videos that were searched."""
    job: str | None = None

    def video_ids(self) -> list[str]:
        return [*self.touched, *(lead.video.id for lead in self.leads)]


Outcome = Analysis | AnalysisBatch | Inquiry
