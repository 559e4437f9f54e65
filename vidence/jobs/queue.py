"""The durable list of jobs. A running job's worker holds its lock, so a free lock means that the worker died."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import apsw
import msgspec
from filelock import FileLock, Timeout

from vidence.errors import VidenceError
from vidence.ingest.workshop import Workshop
from vidence.jobs.records import ACTIVE, Job, Kind, Status
from vidence.ledger import ARE_ACTIVE

MOST_ACTIVE = 1000
MOST_CRASHES = 3
_KEPT_ENDED = 500


class Queue:
    def __init__(self, workshop: Workshop) -> None:
        self._ledger, self._store = workshop.ledger, workshop.store

    def lock(self, job: str) -> FileLock:
        return self._store.lock(job)

    def add(self, new: Job) -> Job:
        """The same request again is the same job: left alone while it runs, or if it has nothing more to do."""
        with self._ledger.transaction() as sql:
            old = next(_select(sql, "id = ?", new.id), None)
            if old and (old.status in ACTIVE or old.settled):
                return old
            if sql.execute(f"SELECT count(*) FROM jobs WHERE {ARE_ACTIVE}").get >= MOST_ACTIVE:
                message = f"{MOST_ACTIVE} jobs are waiting already. Let some finish, or put many sources in one job."
                raise VidenceError("too_large", "job", message, retry=True)
            new.run = old.run if old else 0
            _put(sql, new)
            ended = f"SELECT id FROM jobs WHERE NOT {ARE_ACTIVE} ORDER BY submitted DESC LIMIT -1 OFFSET ?"
            sql.execute(f"DELETE FROM jobs WHERE id IN ({ended})", (_KEPT_ENDED,))
        return new

    def get(self, name: str) -> Job:
        with self._ledger.transaction(writing=False) as sql:
            return _one(sql, name)

    def newest(self, count: int, skip: int) -> list[Job]:
        with self._ledger.transaction(writing=False) as sql:
            return list(_select(sql, "1 ORDER BY submitted DESC LIMIT ? OFFSET ?", count, skip))

    def active(self) -> list[Job]:
        if not self._ledger.path.exists():
            return []
        with self._ledger.transaction(writing=False) as sql:
            return list(_select(sql, f"{ARE_ACTIVE} ORDER BY submitted"))

    def counts(self) -> dict[Status, int]:
        with self._ledger.transaction(writing=False) as sql:
            return dict(sql.execute("SELECT status, count(*) FROM jobs GROUP BY status"))

    def is_running(self, job: Job) -> bool:
        """Whether this run of it is still wanted."""
        with self._ledger.transaction(writing=False) as sql:
            return _is_current(sql, job)

    def save(self, job: Job) -> None:
        """For its worker. Does nothing if the job was cancelled meanwhile."""
        with self._ledger.transaction() as sql:
            if _is_current(sql, job):
                _put(sql, job)

    @contextmanager
    def claim(self, kind: Kind, first_choice: str) -> Iterator[Job | None]:
        for waiting in sorted(self.active(), key=lambda job: job.id != first_choice):
            lock = self.lock(waiting.id)
            if waiting.status == "queued" and waiting.kind == kind and _acquired(lock):
                try:
                    with self._ledger.transaction() as sql:
                        job = _one(sql, waiting.id)
                        if claimed := job.status == "queued":
                            job.status, job.run = "running", job.run + 1
                            _put(sql, job)
                    if claimed:
                        yield job
                        return
                finally:
                    lock.release()
        yield None

    def cancel(self, name: str) -> Job:
        with self._ledger.transaction() as sql:
            job = _one(sql, name)
            if job.status in ACTIVE:
                job.status = "cancelled"
                _put(sql, job)
        return job

    def requeue_orphans(self) -> None:
        for seen in self.active():
            if seen.status == "running" and _acquired(lock := self.lock(seen.id)):
                try:
                    with self._ledger.transaction() as sql:
                        if (job := _one(sql, seen.id)).status == "running":
                            _put(sql, _after_crash(job))
                finally:
                    lock.release()

    def forget(self, videos: set[str] | None) -> None:
        """Cancel these videos' jobs, or all, wait for them to stop, and drop whatever they hold of the videos."""
        stopping = []
        with self._ledger.transaction() as sql:
            for job in list(_select(sql, "1")):
                if videos is None or videos.intersection(job.videos):
                    if job.status in ACTIVE:
                        job.status = "cancelled"
                        stopping.append(job.id)
                    job.done = [done for done in job.done if videos and done.video not in videos]
                    job.videos = [done.video for done in job.done]
                    job.sources, job.errors, job.outcome, job.error, job.settled = [], [], None, None, False
                    job.notes = ["A video of this job was cleared."]
                    _put(sql, job)
        deadline = time.monotonic() + 20
        for name in stopping:
            with suppress(Timeout), self.lock(name).acquire(max(0.0, deadline - time.monotonic())):
                pass


def _after_crash(job: Job) -> Job:
    job.crashes += 1
    job.status = "queued"
    if job.crashes >= MOST_CRASHES:
        message = (
            f"Its worker died {job.crashes} times without finishing a source, last in the stage {job.stage!r}. "
            "The usual cause is too little memory: try a smaller model, or run it on the command line to see why."
        )
        job.status, job.error = "failed", VidenceError("crashed", "job", message).problem
    return job


def _acquired(lock: FileLock) -> bool:
    with suppress(Timeout):
        return bool(lock.acquire(blocking=False))
    return False


def _is_current(sql: apsw.Connection, job: Job) -> bool:
    query = "SELECT 1 FROM jobs WHERE id = ? AND run = ? AND status = 'running'"
    return bool(sql.execute(query, (job.id, job.run)).get)


def _select(sql: apsw.Connection, condition: str, *values: str | int) -> Iterator[Job]:
    rows = sql.execute(f"SELECT job FROM jobs WHERE {condition}", values).fetchall()
    return (msgspec.json.decode(str(job), type=Job) for (job,) in rows)


def _one(sql: apsw.Connection, name: str) -> Job:
    if job := next(_select(sql, "id = ?", name.encode(errors="replace").decode()), None):
        return job
    raise VidenceError("not_found", "job", f"There is no job {name[:40]!r}. Ask without one to list them.")


def _put(sql: apsw.Connection, job: Job) -> None:
    if job.status not in ACTIVE:
        job.request = None
    row = job.id, job.kind, job.status, job.run, job.submitted, msgspec.json.encode(job).decode()
    sql.execute("REPLACE INTO jobs VALUES (?, ?, ?, ?, ?, ?)", row)
