"""The detached process that runs jobs."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec

from vidence.errors import VidenceError, internal, reporting_io
from vidence.ingest.batch import Batch
from vidence.ingest.workshop import Workshop
from vidence.jobs.launching import Orders, free_slot, start_worker
from vidence.jobs.queue import Queue
from vidence.jobs.records import IngestRequest, Job
from vidence.progress import Progress

_BEAT_SECONDS = 0.4
_GRACE_SECONDS = {"ingest": 1.5, "analysis": 15.0}
"""How long cancelled work has to stop by itself. An analysis may have an upload to delete."""
_UNSETTLED = ("blocked", "error", "auth_required", "pending")


def work(orders: Orders) -> None:
    workshop = Workshop(orders.settings)
    workshop.takes_turns = orders.kind == "ingest"
    queue = Queue(workshop)
    while slot := free_slot(workshop.store, orders.kind):
        queue.requeue_orphans()
        with queue.claim(orders.kind, orders.first_choice) as job:
            if job:
                _Run(workshop.for_caller("job", job.guard), queue, job, orders).run()
        # Released before the last look: a job submitted meanwhile may have found every slot taken.
        slot.release()
        if not job:
            if not any(other.status == "queued" and other.kind == orders.kind for other in queue.active()):
                break
            time.sleep(_BEAT_SECONDS)
    workshop.store.drop_abandoned_scratch()


class _Run:
    def __init__(self, workshop: Workshop, queue: Queue, job: Job, orders: Orders) -> None:
        self._workshop, self._queue, self._job, self._orders = workshop, queue, job, orders
        self._cancelled, self._saving = threading.Event(), threading.Lock()
        self._fractions: dict[tuple[str, str], float] = {}
        self._earlier = {done.source: done for done in job.done}
        self._finished = sum(done.finished for done in job.done)

    def run(self) -> None:
        job = self._job
        with self._beating(), suppress(_Cancelled), self._workshop.audited(job.kind, job.id) as entry:
            try:
                with reporting_io("job"):
                    succeeded = self._ingest(job.request) if isinstance(job.request, IngestRequest) else self._analyse()
            except Exception as error:
                succeeded, job.error = False, (error if isinstance(error, VidenceError) else internal(error)).problem
            entry.outcome = "ok" if succeeded else job.error["code"] if job.error else "failed"
            with self._saving:
                job.status, job.stage, job.progress = "completed" if succeeded else "failed", "", float(succeeded)
                self._queue.save(job)

    def _ingest(self, request: IngestRequest) -> bool:
        from vidence.ingest.pipeline import ingest

        batch = Batch(self._workshop, self._report, self._note)
        reply = ingest(batch, request.sources, request.options)
        self._note(batch)
        states = {capability.state for video in reply.videos for capability in video.capabilities.values()}
        self._job.settled = not (batch.may_change or reply.errors or states.intersection(_UNSETTLED))
        failed = {failure.source for failure in reply.errors}
        return any(done.source not in failed for done in batch.done)

    def _analyse(self) -> bool:
        from vidence.analysis.running import run_request

        job = self._job
        assert job.request is not None and not isinstance(job.request, IngestRequest)
        job.outcome = run_request(self._workshop, job.request, self._report, self._note)
        job.videos = list(dict.fromkeys([*job.videos, *job.outcome.video_ids()]))
        return job.outcome.status != "unavailable"

    def _note(self, batch: Batch) -> None:
        job = self._job
        with self._saving:
            for done in batch.done:
                done.changed |= done.source in self._earlier and self._earlier[done.source].changed
            job.done = list({(done.source, done.video): done for done in [*job.done, *batch.done]}.values())
            job.waiting = batch.waiting
            job.errors, job.notes = batch.reply.errors, batch.reply.notes
            job.videos = list(dict.fromkeys([*job.videos, *(done.video for done in batch.done)]))
            if (finished := sum(done.finished for done in job.done)) > self._finished:
                job.crashes, self._finished = 0, finished
        if len(batch.done) < 10:  # a long list is left to the beat, or saving it would take quadratic time
            self._save()

    def _report(self, step: Progress) -> None:
        if self._cancelled.is_set():
            raise _Cancelled
        # Speech and screen run side by side, and the one that is behind decides.
        with self._saving:
            paired = step.stage in ("speech", "screen")
            self._fractions = {
                (subject, stage): fraction
                for (subject, stage), fraction in self._fractions.items()
                if paired and subject == step.subject and stage in ("speech", "screen")
            } | {(step.subject, step.stage): step.fraction}
            (_, self._job.stage), self._job.progress = min(self._fractions.items(), key=lambda pair: pair[1])

    def _save(self) -> None:
        with self._saving:
            self._queue.save(self._job)

    @contextmanager
    def _beating(self) -> Iterator[None]:
        ended = threading.Event()

        def beat() -> None:
            while not ended.wait(_BEAT_SECONDS):
                with suppress(VidenceError):  # a full disk must not make the job deaf to cancelling
                    if self._queue.is_running(self._job):
                        self._save()
                        continue
                    self._cancelled.set()
                    if not ended.wait(_GRACE_SECONDS[self._job.kind]):
                        # A model's call cannot be interrupted, and the store survives any death.
                        start_worker(self._orders)
                        os._exit(0)

        threading.Thread(target=beat, name="beat", daemon=True).start()
        try:
            yield
        finally:
            ended.set()


class _Cancelled(BaseException):
    """Not an Exception, so that nothing on the way takes it for one source's failure."""


if __name__ == "__main__":
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    work(msgspec.json.decode(sys.stdin.buffer.read(), type=Orders))
