"""A job as it is stored, and as it is shown."""

from typing import Literal

import msgspec

from vidence.analysis.requests import AnalysisRequest, InquiryRequest
from vidence.analysis.results import Outcome
from vidence.depth import Decision
from vidence.errors import Problem
from vidence.guard import Guard
from vidence.ingest.batch import Done
from vidence.ingest.options import Options
from vidence.ingest.workshop import Failure, Ingested

Status = Literal["queued", "running", "completed", "failed", "cancelled"]
Kind = Literal["ingest", "analysis"]
ACTIVE: tuple[Status, ...] = ("queued", "running")


class IngestRequest(msgspec.Struct, frozen=True, tag="ingest"):
    sources: list[str]
    options: Options


Request = IngestRequest | AnalysisRequest | InquiryRequest


class Job(msgspec.Struct):
    id: str
    kind: Kind
    request: Request | None
    """Dropped when the job ends, since an address may be signed."""
    guard: Guard
    sources: list[str]
    """Safe to show."""
    videos: list[str]
    """Ids, as far as they are known. Clearing one of them cancels the job."""
    submitted: float
    depth: Decision | None = None
    status: Status = "queued"
    run: int = 0
    """Counts the times that a worker has taken it, so that a former worker cannot write to it."""
    crashes: int = 0
    """Deaths of its worker since it last finished a source."""
    stage: str = ""
    progress: float = 0.0
    done: list[Done] = []
    waiting: int = 0
    errors: list[Failure] = []
    notes: list[str] = []
    error: Problem | None = None
    outcome: Outcome | None = None
    settled: bool = False
    """Running it again could add nothing."""


class JobSummary(msgspec.Struct, omit_defaults=True):
    job: str
    kind: Kind
    status: Status
    submitted: str
    sources: list[str]
    """The first few."""
    stage: str = ""
    progress: float = 0.0
    """For an ingest, of all its videos together."""


class JobReply(JobSummary, omit_defaults=True):
    videos: list[Ingested] = []
    errors: list[Failure] = []
    error: Problem | None = None
    depth: Decision | None = None
    notes: list[str] = []
    next_cursor: int | None = None
    result: Outcome | None = None


class JobsReply(msgspec.Struct, omit_defaults=True):
    jobs: list[JobSummary]
    """The newest first."""
    next_cursor: int | None = None
