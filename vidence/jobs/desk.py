"""Submitting jobs, following them, and seeing that each has a worker."""

import secrets
import time
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

import msgspec

from vidence.addresses import redacted
from vidence.depth import Decision
from vidence.errors import VidenceError
from vidence.evidence.records import digest
from vidence.ingest.naming import link_of
from vidence.ingest.workshop import Failure, Ingested, Workshop
from vidence.jobs.launching import Orders, free_slot, start_worker
from vidence.jobs.queue import Queue
from vidence.jobs.records import ACTIVE, IngestRequest, Job, JobReply, JobsReply, JobSummary, Kind, Request
from vidence.progress import Progress, Reporter
from vidence.reading.budget import clipped, fitting, next_cursor
from vidence.sources.files import Neighbours, absolute, existing
from vidence.sources.platforms import plain_link, platform_id

_POLL_SECONDS = 0.05
_STARTING_SECONDS = 5.0
_PAGE = 30


class Desk:
    def __init__(self, workshop: Workshop) -> None:
        self._workshop, self.queue = workshop, Queue(workshop)
        self._started: dict[str, float] = {}

    def submit(self, request: Request, depth: Decision | None = None) -> str:
        workshop, shown = self._workshop, [clipped(redacted(source), 200) for source in request.sources[:5]]
        kind: Kind = "ingest" if isinstance(request, IngestRequest) else "analysis"
        name = secrets.token_hex(6)
        if isinstance(request, IngestRequest):
            self._require_a_source(request.sources)
            neighbours = Neighbours(workshop.guard)
            meant = [request.options, workshop.guard, [self._meaning(neighbours, s) for s in request.sources]]
            name = digest(msgspec.json.encode(meant))[:12]
        job = Job(f"job-{name}", kind, request, workshop.guard, shown, self._videos(request), time.time(), depth)
        self._started.pop(job.id, None)
        self.queue.add(job)
        self.recover()
        return job.id

    def recover(self) -> list[Job]:
        """Queue again the jobs whose worker died, and start workers. Returns the jobs that are not finished."""
        self.queue.requeue_orphans()
        active, store = self.queue.active(), self._workshop.store
        settings, held = msgspec.structs.replace(self._workshop.settings, home=str(store.home)), []
        for job in active:
            if job.status == "queued" and (slot := free_slot(store, job.kind)):
                held.append((job, slot))
        for job, slot in held:
            slot.release()
            if time.monotonic() - self._started.get(job.id, -_STARTING_SECONDS) >= _STARTING_SECONDS:
                self._started[job.id] = time.monotonic()
                start_worker(Orders(settings, job.kind, job.id), partial(self._ended, job.id))
        return active

    def follow(self, name: str, wait_seconds: float, report: Reporter, cursor: int = 0) -> JobReply:
        deadline, recovered = time.monotonic() + wait_seconds, -1.0
        while True:
            if time.monotonic() - recovered > 1:
                self.recover()
                recovered = time.monotonic()
            job = self.queue.get(name)
            if job.status not in ACTIVE or time.monotonic() >= deadline:
                return self._reply(job, cursor)
            report(Progress(job.id, job.stage or job.status, job.progress))
            time.sleep(_POLL_SECONDS)

    def listing(self, cursor: int) -> JobsReply:
        self.recover()
        jobs = self.queue.newest(_PAGE + 1, cursor)
        page = fitting(map(summary, jobs[:_PAGE]))
        return JobsReply(page, cursor + len(page) if len(page) < len(jobs) else None)

    def _ended(self, name: str, status: int) -> None:
        """A worker that was killed is replaced at once, if whoever started it is still there."""
        if status:
            if self.queue.get(name).run:  # one that cannot even start is not tried again in a loop
                self._started.pop(name, None)
            self.recover()

    def _require_a_source(self, sources: list[str]) -> None:
        """A lone path that is mistyped is told at once. Among several, it fails alone."""
        if len(sources) == 1 and not link_of(self._workshop, sources[0]):
            existing(sources[0], "media", self._workshop.guard)

    def _meaning(self, neighbours: Neighbours, source: str) -> object:
        """A link is the same however it is spelt. A file that has changed, or gained captions, is not."""
        if link := link_of(self._workshop, source):
            return plain_link(link)
        with suppress(OSError, ValueError):
            path = absolute(source)
            return [(str(file), file.stat().st_mtime_ns) for file in [path, *neighbours.captions_of(path)]]
        return source

    def _videos(self, request: Request) -> list[str]:
        """Those that can be told without reading anything."""
        links = {source: link_of(self._workshop, source) for source in request.sources}
        named = [platform_id(link) or "" for link in links.values() if link] + request.sources
        paths = [source for source, link in links.items() if not link]
        known = self._workshop.catalog.read(
            lambda index: [*index.videos_with_id(*named).values(), *(v for p in paths for v, _ in index.files_at(p))]
        )
        return list(dict.fromkeys([*known, *(name for name in named if name.startswith(("youtube:", "bilibili:")))]))

    def _reply(self, job: Job, cursor: int) -> JobReply:
        def shown(number: int) -> Ingested | Failure:
            if number < len(job.errors):
                return job.errors[number]
            done = job.done[number - len(job.errors)]
            try:
                return self._workshop.report(done.video, done.source, done.changed, done.warnings)
            except VidenceError as error:
                return Failure(done.source, error.code, error.stage, error.message, error.retry)

        total = 0 if job.outcome else len(job.errors) + len(job.done)
        page = fitting(map(shown, range(cursor, total)), 36_000)
        notes = job.notes[:10]
        if job.status in ACTIVE:
            notes.append("It goes on in the background, and what is stored is searchable. Ask for its status again.")
        elif job.status == "cancelled" and job.sources and job.kind == "ingest":
            notes.append(f"{job.waiting} files were not begun. " * bool(job.waiting) + "Submit it again to go on.")
        return JobReply(
            **msgspec.structs.asdict(summary(job)),
            videos=[one for one in page if isinstance(one, Ingested)],
            errors=[one for one in page if isinstance(one, Failure)],
            error=job.error,
            depth=job.depth,
            notes=notes,
            next_cursor=next_cursor(cursor, len(page), total),
            result=job.outcome,
        )


def summary(job: Job) -> JobSummary:
    submitted = datetime.fromtimestamp(job.submitted, UTC).isoformat(timespec="seconds")
    progress = job.progress
    if job.kind == "ingest" and job.status != "completed":
        under_way = job.progress if job.stage in ("speech", "screen") else 0.0
        progress = min(0.99, (sum(done.finished for done in job.done) + under_way) / (len(job.done) + job.waiting or 1))
    return JobSummary(job.id, job.kind, job.status, submitted, job.sources, job.stage, round(progress, 2))
