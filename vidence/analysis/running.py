"""Running a request to its outcome, be it in the caller's process or a job's."""

from concurrent.futures import ThreadPoolExecutor

from vidence.analysis.clock import Clock
from vidence.analysis.inquiries import Investigation
from vidence.analysis.planning import plan
from vidence.analysis.questions import Analyser
from vidence.analysis.requests import AnalysisRequest, InquiryRequest
from vidence.analysis.results import VERSION, Analysis, AnalysisBatch, Outcome, Status
from vidence.analysis.subject import Watcher
from vidence.ingest.workshop import Workshop
from vidence.progress import Reporter


def run_request(
    workshop: Workshop, request: AnalysisRequest | InquiryRequest, report: Reporter, watcher: Watcher | None = None
) -> Outcome:
    if isinstance(request, InquiryRequest):
        return Investigation(workshop, plan(workshop, request), report, watcher).run()
    decision = request.decided()
    clock = Clock(decision.limits.seconds, report)

    def analyse(source: str) -> Analysis:
        return Analyser(workshop, request, source, clock).run(watcher)

    if len(request.sources) == 1:
        return analyse(request.sources[0])
    pool = ThreadPoolExecutor(decision.limits.concurrency, "source")
    try:
        results = list(pool.map(analyse, request.sources))
    finally:
        clock.seconds = min(clock.seconds, clock.elapsed)  # an interruption here must reach the other threads
        pool.shutdown(cancel_futures=True)
    statuses = {result.status for result in results}
    status: Status = statuses.pop() if len(statuses) == 1 else "partial"
    for result in results:
        if result.depth and result.video:
            decision.missing += [f"{result.video.id}: {lack}" for lack in result.depth.missing]
        result.depth = None
    return AnalysisBatch(VERSION, status, decision, results)
