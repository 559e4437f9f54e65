"""What all ingest work shares: the store, its catalog, the settings, and the form of its report."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from copy import copy
from pathlib import Path

import msgspec
from filelock import Timeout

from vidence.audit import Audit, Entry
from vidence.depth import Decision
from vidence.errors import Code, Stage, VidenceError
from vidence.evidence.manifest import Capability, CapabilityName
from vidence.evidence.records import Kind, video_key
from vidence.evidence.store import Store, cleared_meanwhile
from vidence.evidence.view import Evidence
from vidence.guard import Guard
from vidence.hardware import available_cores
from vidence.ingest.remotes import Remotes
from vidence.ledger import Ledger
from vidence.models.runtime import forget_models
from vidence.progress import Progress, Reporter
from vidence.search.catalog import Catalog
from vidence.settings import Settings


class Ingested(msgspec.Struct, omit_defaults=True):
    video: str
    title: str
    source: str
    changed: bool
    """False when everything asked for was there already."""
    records: dict[Kind, int]
    capabilities: dict[CapabilityName, Capability]
    warnings: list[str] = []


class Failure(msgspec.Struct):
    source: str
    code: Code
    stage: Stage
    message: str
    retry: bool

    @property
    def error(self) -> VidenceError:
        return VidenceError(self.code, self.stage, self.message, self.retry)


class IngestReply(msgspec.Struct, omit_defaults=True):
    """One source's failure leaves the others alone."""

    videos: list[Ingested]
    errors: list[Failure]
    notes: list[str] = []
    depth: Decision | None = None

    def fail(self, source: str, error: VidenceError) -> None:
        # A file's name need not be valid text, and a reply must be.
        name, message = (text.encode(errors="replace").decode() for text in (source, error.message))
        if (failure := Failure(name, error.code, error.stage, message, error.retry)) not in self.errors:
            self.errors.append(failure)


class Workshop:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(Path(settings.home).expanduser().resolve())
        self.catalog = Catalog(self.store)
        self.workers = settings.workers or available_cores()
        self.remotes = Remotes(settings.media_cache_mb * 1e6)
        self.ledger = Ledger(self.store.home)
        self.audit = Audit(self.ledger, settings.audit_entries)
        self.actor, self.guard = "user", Guard()
        self.takes_turns = False
        """Background workers run their models one at a time, and leave the quick work to go on meanwhile."""

    def for_caller(self, actor: str, guard: Guard) -> "Workshop":
        """The same library, as far as this caller may use it."""
        theirs = copy(self)
        theirs.actor, theirs.guard = actor, guard
        return theirs

    def audited(self, action: str, job: str | None = None) -> AbstractContextManager[Entry]:
        return self.audit.recording(self.actor, action, job)

    @contextmanager
    def turn(self, subject: str, report: Reporter) -> Iterator[None]:
        lock = self.store.lock("models")
        if self.takes_turns:
            try:
                lock.acquire(blocking=False)
            except Timeout:
                forget_models()
                report(Progress(subject, "waiting", 0.0))
                lock.acquire(poll_interval=0.1)
        try:
            yield
        finally:
            lock.release()

    def load(self, video_id: str) -> Evidence:
        if evidence := self.store.load(video_key(video_id)):
            return evidence
        raise cleared_meanwhile(video_id)

    def embed(self, video_id: str) -> None:
        from vidence.ingest.embedding import embed_video

        embed_video(self, video_id)

    def report(self, video_id: str, source: str, changed: bool, warnings: list[str]) -> Ingested:
        manifest = self.store.folder(video_key(video_id)).manifest()
        if manifest is None:
            raise cleared_meanwhile(video_id)
        records: dict[Kind, int] = {}
        for track in manifest.tracks:
            records[track.provenance.kind] = records.get(track.provenance.kind, 0) + track.count
        return Ingested(video_id, manifest.video.title, source, changed, records, manifest.capabilities, warnings)
