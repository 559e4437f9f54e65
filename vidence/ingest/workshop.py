"""What all ingest work shares: the store, its catalog, the settings, and the form of its report."""

from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from vidence.errors import Code, Stage, VidenceError
from vidence.evidence.manifest import Capability, CapabilityName
from vidence.evidence.records import Kind, video_key
from vidence.evidence.store import Store, cleared_meanwhile
from vidence.evidence.view import Evidence
from vidence.hardware import available_cores
from vidence.search.catalog import Catalog
from vidence.settings import Settings

if TYPE_CHECKING:
    from vidence.media.container import Media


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


class IngestReply(msgspec.Struct):
    """One source's failure leaves the others alone."""

    videos: list[Ingested] = []
    errors: list[Failure] = []

    def fail(self, source: str | Path, error: VidenceError) -> None:
        # A file's name need not be valid text, and a reply must be.
        name, message = (text.encode(errors="replace").decode() for text in (str(source), error.message))
        self.errors.append(Failure(name, error.code, error.stage, message, error.retry))


class Workshop:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(Path(settings.home).expanduser().resolve())
        self.catalog = Catalog(self.store)
        self.workers = settings.workers or available_cores()

    def load(self, video_id: str) -> Evidence:
        if evidence := self.store.load(video_key(video_id)):
            return evidence
        raise cleared_meanwhile(video_id)

    def embed(self, video_id: str) -> None:
        from vidence.ingest.embedding import embed_video

        embed_video(self, video_id)

    def report(self, video_id: str, source: Path, changed: bool, warnings: list[str]) -> Ingested:
        manifest = self.store.folder(video_key(video_id)).manifest()
        if manifest is None:
            raise cleared_meanwhile(video_id)
        records: dict[Kind, int] = {}
        for track in manifest.tracks:
            records[track.provenance.kind] = records.get(track.provenance.kind, 0) + track.count
        return Ingested(video_id, manifest.video.title, str(source), changed, records, manifest.capabilities, warnings)


def local_media(path: Path) -> "Media":
    from vidence.media.container import Media

    return Media(path.name, lambda: path.open("rb"))
