"""Running a request to its outcome, be it in the caller's process or a job's."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from vidence.analysis.clock import Clock
from vidence.analysis.inquiries import Investigation
from vidence.analysis.planning import plan
from vidence.analysis.questions import analyse
from vidence.analysis.requests import AnalysisRequest, InquiryRequest
from vidence.analysis.results import VERSION, AnalysisBatch, Outcome, Status
from vidence.analysis.subject import Watcher
from vidence.ingest.workshop import Workshop
from vidence.models.runtime import forget_models
from vidence.progress import Reporter


def run_request(
    workshop: Workshop, request: AnalysisRequest | InquiryRequest, report: Reporter, watcher: Watcher | None = None
) -> Outcome:
    try:
        if isinstance(request, InquiryRequest):
            return Investigation(workshop, plan(workshop, request), report, watcher).run()
        return _analyses(workshop, request, report, watcher)
    finally:
        forget_models()


def _analyses(workshop: Workshop, request: AnalysisRequest, report: Reporter, watcher: Watcher | None) -> Outcome:
    decision = request.decided()
    clock = Clock(decision.limits.seconds, report)
    analyse_one = partial(analyse, workshop, request, clock=clock, watcher=watcher)
    if len(request.sources) == 1:
        return analyse_one(request.sources[0])
    pool = ThreadPoolExecutor(decision.limits.concurrency, "source")
    try:
        results = list(pool.map(analyse_one, request.sources))
    finally:
        clock.stop()  # an interruption here must reach the other threads
        pool.shutdown(cancel_futures=True)
    statuses = {result.status for result in results}
    status: Status = statuses.pop() if len(statuses) == 1 else "partial"
    for result in results:
        if result.depth and result.video:
            decision.missing += [f"{result.video.id}: {lack}" for lack in result.depth.missing]
        result.depth = None
    return AnalysisBatch(VERSION, status, decision, results)
