"""Running an analysis or an inquiry: here and now, or as a job that a call waits a while for."""

import msgspec

from vidence.analysis.drawing import drawn
from vidence.analysis.requests import AnalysisRequest, InquiryRequest
from vidence.analysis.results import AnalysisBatch, Outcome
from vidence.errors import VidenceError
from vidence.ingest.workshop import Workshop
from vidence.jobs.desk import Desk
from vidence.jobs.records import JobReply
from vidence.progress import Reporter
from vidence.reading.budget import fitting, next_cursor


def perform(
    workshop: Workshop,
    desk: Desk,
    request: AnalysisRequest | InquiryRequest,
    wait_seconds: float | None,
    report: Reporter,
) -> Outcome | JobReply:
    decision = request.decided()
    if wait_seconds is None:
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
