"""The running account of a batch of sources, and the end that every batch shares."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Literal

import msgspec

from vidence.addresses import redacted
from vidence.errors import VidenceError, reporting_io
from vidence.ingest.workshop import IngestReply, Workshop
from vidence.progress import Progress, Reporter
from vidence.sources.files import absolute, files_in
from vidence.sources.spool import Budget

if TYPE_CHECKING:
    from vidence.ingest.cluster import Cluster

_CATCH_UP_SECONDS = 10.0


class Done(msgspec.Struct):
    """A source whose video is stored, though its long stages may not be finished."""

    video: str
    source: str
    changed: bool
    warnings: list[str]
    finished: bool = True


class Batch:
    def __init__(self, workshop: Workshop, report: Reporter, watcher: Callable[["Batch"], None] | None = None) -> None:
        """`watcher` is called whenever a source has got further, or failed."""
        self.workshop, self.report, self._watcher = workshop, report, watcher or (lambda _: None)
        self.done: list[Done] = []
        self.reply = IngestReply([], [])
        self.cluster: Cluster | None = None
        self.budgets: list[Budget] = []
        self.waiting = 0
        """How many files have not been begun."""
        self.may_change = False
        """A source is a folder, a list or a live stream, which may hold something else next time."""

    def add(self, done: Done) -> Done:
        self.done.append(done)
        self._watcher(self)
        return done

    def end(self, done: Done, errors: list[VidenceError]) -> None:
        done.finished = True
        for error in errors:
            self.reply.fail(done.source, error)
        self._watcher(self)

    @contextmanager
    def attempt(self, source: str) -> Iterator[None]:
        """One source's failure leaves the others alone."""
        try:
            with reporting_io("source"):
                yield
        except VidenceError as error:
            self.reply.fail(source, error)
            self._watcher(self)

    def files_in(self, sources: Sequence[str], role: Literal["media", "captions"]) -> list[Path]:
        paths = []
        for source in sources:
            with self.attempt(redacted(source)):
                paths += files_in(source, role, self.workshop.guard)
                self.may_change |= absolute(source).is_dir()
        return list(dict.fromkeys(paths))

    def finish(self, embed: bool) -> IngestReply:
        """Embeddings come last, so that every video is searchable by keyword first."""
        self.workshop.catalog.catch_up()
        videos = list(dict.fromkeys(done.video for done in self.done))
        warning = embed_all(self.workshop, videos, self.report) if embed and videos else None
        for done in self.done:
            done.warnings += [warning] if warning else []
            with self.attempt(done.source):
                self.reply.videos.append(self.workshop.report(done.video, done.source, done.changed, done.warnings))
        return self.reply


def embed_all(workshop: Workshop, videos: list[str], report: Reporter) -> str | None:
    """Returns a warning if the model is not to be had."""
    from vidence.ingest.embedding import fetch_search_models

    caught_up = monotonic()
    try:
        for number, video in enumerate(videos):
            report(Progress("library", "embeddings", number / len(videos)))
            try:
                workshop.embed(video)
            except VidenceError as error:
                if error.stage == "model":
                    return f"{error.message} Search will use keywords only."
                if error.code != "cancelled":
                    raise
            if monotonic() - caught_up > _CATCH_UP_SECONDS:
                workshop.catalog.catch_up()
                caught_up = monotonic()
    finally:
        workshop.catalog.catch_up()
    fetch_search_models(workshop.settings)
    report(Progress("library", "embeddings", 1.0))
    return None
