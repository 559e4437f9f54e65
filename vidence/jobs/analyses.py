"""Running an analysis or an inquiry: here and now, or as a job that a call waits a while for."""

import msgspec

from vidence.analysis.drawing import drawn
from vidence.analysis.requests import AnalysisRequest, InquiryRequest
from vidence.analysis.results import AnalysisBatch, Outcome
from vidence.errors import VidenceError
from vidence.ingest.naming import resolve
from vidence.ingest.workshop import Workshop
from vidence.jobs.desk import Desk
from vidence.jobs.records import JobReply
from vidence.progress import Reporter
from vidence.reading.budget import fitting, next_cursor

_QUICK_SECONDS = 20.0


def perform(
    workshop: Workshop,
    desk: Desk,
    request: AnalysisRequest | InquiryRequest,
    wait_seconds: float | None,
    report: Reporter,
) -> Outcome | JobReply:
    decision = request.decided()
    if wait_seconds is None or (wait_seconds >= _QUICK_SECONDS and _only_reads(workshop, request)):
        from vidence.analysis.running import run_request

        return drawn(workshop, run_request(workshop, request, report))
    job = desk.submit(request, decision)
    try:
        reply = desk.follow(job, wait_seconds, report)
    except BaseException:  # the caller has cancelled, and never learnt the job's id
        desk.queue.cancel(job)
        raise
    if reply.error:
        raise VidenceError(**reply.error)
    return presented(workshop, reply, 0).result or reply


def _only_reads(workshop: Workshop, request: AnalysisRequest | InquiryRequest) -> bool:
    """With nothing to ingest and no one to ask, starting a worker and its models would be most of the time."""
    if not isinstance(request, AnalysisRequest) or len(request.sources) > 1:
        return False
    if request.provider or request.include_comments or request.language or request.quality:
        return False
    try:
        manifest = workshop.store.folder(resolve(workshop, request.sources[0])).manifest()
    except VidenceError:
        return False
    if manifest is None:
        return False
    states = {name: capability.state for name, capability in manifest.capabilities.items()}
    has_media = manifest.video.url or any(file.role == "media" for file in manifest.files)
    heard = states["captions"] == "available" or states["speech"] in ("available", "absent")
    seen = request.mode == "language" or not has_media or states["frames"] in ("available", "absent")
    return heard and seen


def presented(workshop: Workshop, reply: JobReply, cursor: int) -> JobReply:
    """With a page of its result, and that page's images."""
    if isinstance(result := reply.result, AnalysisBatch):
        page = fitting(result.results[cursor:], 40_000)
        following = next_cursor(cursor, len(page), len(result.results))
        result = msgspec.structs.replace(result, results=page, next_cursor=following)
        reply.next_cursor = following
    if result:
        result.job, reply.result, reply.depth = reply.job, drawn(workshop, result), None
    return reply
