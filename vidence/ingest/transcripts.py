"""`index-transcript`: caption files into the library, each with the video that it belongs to."""

from collections.abc import Sequence
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from vidence.errors import VidenceError, reporting_io
from vidence.evidence.manifest import SourceFile, Video
from vidence.evidence.records import digest, video_key
from vidence.evidence.store import cleared_meanwhile
from vidence.indexers.captions.reader import refuse_oversized
from vidence.ingest.batch import Batch, Done
from vidence.ingest.captions import add_caption_file
from vidence.ingest.identity import Identity, identify_by_info, identify_media
from vidence.ingest.naming import resolve
from vidence.ingest.workshop import IngestReply, Workshop
from vidence.progress import Progress, Reporter
from vidence.sources.files import Neighbours, absolute, describe, is_media

_STANDALONE = "transcript:"
_CATCH_UP_SECONDS = 1.5


class Options(NamedTuple):
    video: Identity | None
    """Where the caller wants the files attached."""
    language: str | None
    embed: bool
    tags: list[str]


def attachment(workshop: Workshop, name: str) -> Identity:
    if workshop.guard.allows(path := absolute(name)) and path.is_file() and is_media(path):
        return identify_media(workshop, path, Neighbours(workshop.guard))
    evidence = workshop.store.load(resolve(workshop, name))
    if evidence is None:
        raise cleared_meanwhile(name)
    return Identity(evidence.video)


def index_transcripts(workshop: Workshop, sources: Sequence[str], options: Options, report: Reporter) -> IngestReply:
    batch, neighbours = Batch(workshop, report), Neighbours(workshop.guard)
    paths = batch.files_in(sources, "captions")
    homes = homes_of(workshop, paths)
    caught_up = monotonic()
    for number, path in enumerate(paths):
        report(Progress("transcripts", "captions", number / len(paths)))
        with batch.attempt(str(path)), reporting_io("captions"):
            batch.add(import_transcript(workshop, path, neighbours, homes[path], options))
        if monotonic() - caught_up > _CATCH_UP_SECONDS:  # the catalog takes many videos at once far faster
            workshop.catalog.catch_up_soon()
            caught_up = monotonic()
    report(Progress("transcripts", "captions", 1.0))
    return batch.finish(options.embed)


def homes_of(workshop: Workshop, paths: list[Path]) -> dict[Path, list[str]]:
    """The videos that each path was imported into before."""
    return workshop.catalog.read(
        lambda index: {path: [video for video, _ in index.files_at(str(path))] for path in paths}
    )


def import_transcript(
    workshop: Workshop, path: Path, neighbours: Neighbours, homes: list[str], options: Options
) -> Done:
    refuse_oversized(path.stat().st_size, path.name)
    file = describe(path, "captions")
    identity = options.video or _identify(workshop, file, neighbours, homes)
    with workshop.store.edit(identity.video.id, create=identity.video) as edit:
        identity.record(edit)
        add_caption_file(edit, file, identity.info, options.language)
        edit.add_tags(options.tags)
    leave_former_homes(
        workshop, path, [home for home in homes if home != identity.video.id], all_of_them=bool(options.video)
    )
    captions = edit.manifest.capabilities["captions"]
    warnings = identity.warnings + [captions.reason] * (captions.state == "partial")
    return Done(identity.video.id, str(path), edit.committed, warnings)


def leave_former_homes(workshop: Workshop, path: Path, homes: list[str], all_of_them: bool = False) -> None:
    """The file now belongs to another video. Its old records leave the search, and their ids still resolve."""
    for home in homes:
        if all_of_them or home.startswith(_STANDALONE):
            with workshop.store.edit(home) as edit:
                edit.retire_track(f"file {path}")
                edit.manifest.files = [file for file in edit.manifest.files if file.path != str(path)]
                if not any(track.provenance.kind == "caption" for track in edit.manifest.tracks):
                    edit.set_state("captions", "absent", f"{path.name} was attached to another video.")


def _identify(workshop: Workshop, file: SourceFile, neighbours: Neighbours, homes: list[str]) -> Identity:
    path = Path(file.path)
    warnings = []
    if media := neighbours.media_of(path):
        try:
            identity = identify_media(workshop, media, neighbours)
            if identity.video.id in homes or all(home.startswith((_STANDALONE, "file:")) for home in homes):
                return identity
        except VidenceError as error:
            warnings.append(error.message)
    alone = Video(_standalone_id(workshop, file, homes), path.stem)
    identity = identify_by_info(alone, neighbours.info_of(path))
    if attached := [home for home in homes if not home.startswith(_STANDALONE) and home != identity.video.id]:
        identity = Identity(workshop.load(attached[-1]).video)
    elif identity.info and identity.info.is_live:
        identity = Identity(alone)
    identity.warnings += warnings
    return identity


def _standalone_id(workshop: Workshop, file: SourceFile, homes: list[str]) -> str:
    """Copies of a transcript are one video, and an edited one keeps its video, unless a copy still stands for that."""

    def files_of(video_id: str) -> list[SourceFile]:
        manifest = workshop.store.folder(video_key(video_id)).manifest()
        return manifest.files if manifest else []

    for home in (home for home in homes if home.startswith(_STANDALONE)):
        files = files_of(home)
        before_edit = {was.sha256 for was in files if was.path == file.path} - {file.sha256}
        if not any(f.sha256 in before_edit and f.path != file.path and Path(f.path).exists() for f in files):
            return home
    by_content = _STANDALONE + file.sha256[:16]
    if (files := files_of(by_content)) and all(other.sha256 != file.sha256 for other in files):
        # That video began with this content, and has since been edited into something else.
        return _STANDALONE + digest(f"{file.sha256}{file.path}".encode())[:16]
    return by_content
