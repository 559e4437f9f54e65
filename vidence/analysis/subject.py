"""The video that an analysis is about: finding it, and ingesting what it lacks."""

from collections.abc import Callable
from contextlib import suppress

import msgspec

from vidence.analysis.results import About
from vidence.errors import VidenceError, invalid
from vidence.evidence.view import Evidence
from vidence.ingest.batch import Batch, embed_all
from vidence.ingest.naming import link_of, resolve
from vidence.ingest.options import Options
from vidence.ingest.originals import intact_files
from vidence.ingest.workshop import Workshop
from vidence.progress import Reporter
from vidence.sources.files import absolute

Watcher = Callable[[Batch], None]


class Subject:
    def __init__(self, workshop: Workshop, source: str, options: Options, watcher: Watcher | None) -> None:
        """`options` are those that every ingest for it shares."""
        self._workshop, self._options, self._watcher = workshop, options, watcher
        self.warnings: list[str] = []
        self.downloaded_bytes = 0
        self.video_id: str | None = None
        self._origins = self._origins_of(source)

    @property
    def evidence(self) -> Evidence:
        assert self.video_id is not None
        return self._workshop.load(self.video_id)

    @property
    def has_pictures(self) -> bool:
        """Or may have: a transcript that was imported alone has none, and nor has sound."""
        state = self.evidence.manifest.capabilities["frames"].state
        return state in ("available", "partial") or (state != "absent" and bool(self._origins))

    def ingest(self, report: Reporter, **changes: object) -> None:
        """Does nothing for a video that has neither a file nor an address. Raises the first thing that fails."""
        from vidence.ingest.pipeline import ingest

        batch = Batch(self._workshop, report, self._watcher)
        try:
            if self._origins:
                ingest(batch, self._origins, msgspec.structs.replace(self._options, **changes))
        finally:
            self.downloaded_bytes += sum(budget.spent for budget in batch.budgets)
            self.warnings += [warning for done in batch.done for warning in done.warnings]
            self.video_id = self.video_id or next((done.video for done in batch.done), None)
        if batch.reply.errors:
            raise batch.reply.errors[0].error

    def embed(self, report: Reporter) -> None:
        """Without the model, keywords will do."""
        assert self.video_id is not None
        embed_all(self._workshop, [self.video_id], report)

    def _origins_of(self, source: str) -> list[str]:
        workshop, link = self._workshop, link_of(self._workshop, source)
        try:
            evidence = workshop.store.load(resolve(workshop, source))
        except VidenceError as error:
            if error.code != "not_found":
                raise
            evidence = None
        if evidence:
            self.video_id = evidence.video.id
            files = list(map(str, intact_files(workshop, evidence.manifest)))
            return files or list(filter(None, [evidence.video.url or link]))
        with suppress(OSError, ValueError):
            if not link and workshop.guard.require(absolute(source)).is_dir():
                raise invalid("That is a folder. Name its videos, or ingest it and search the collection.")
        return [source]


def about(evidence: Evidence) -> About:
    video = evidence.video
    return About(video.id, video.title, round(evidence.duration_seconds, 3), video.url)
