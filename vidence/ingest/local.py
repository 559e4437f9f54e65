"""One media file into the library: its identity and captions, then the long stages."""

from pathlib import Path

from vidence.errors import VidenceError, reporting_io
from vidence.evidence.edit import Edit
from vidence.indexers.captions.embedded import embedded_captions
from vidence.ingest import transcripts
from vidence.ingest.batch import Batch, Done
from vidence.ingest.captions import add_caption_file, add_captions
from vidence.ingest.footage import Footage, Holds, file_opener, local_media
from vidence.ingest.identity import Identity, identify_media
from vidence.ingest.options import Options
from vidence.ingest.stages import plan, run_stages
from vidence.sources.files import Neighbours, describe


def ingest_file(batch: Batch, path: Path, neighbours: Neighbours, options: Options) -> None:
    workshop = batch.workshop
    identity = identify_media(workshop, path, neighbours)
    video, file, media = identity.video, identity.file, identity.media
    assert file is not None and media is not None
    holds = Holds(media.has_sound, media.has_picture, file.sha256)
    sidecars = neighbours.captions_of(path) if options.captions else []
    with workshop.store.edit(video.id, create=video) as edit:
        identity.record(edit)
        edit.add_tags(options.tags)
        if options.captions:
            failed = _add_sidecars(edit, identity, sidecars)
            captions = [track for track in edit.manifest.tracks if track.provenance.kind == "caption"]
            if not any(file.sha256 in track.finished for track in captions):
                for found in embedded_captions(local_media(path)):
                    add_captions(edit, f"stream {found.stream}", found.reading, found.forced).finished = [file.sha256]
            if not (edit.has_evidence("captions") or failed):
                edit.set_state("captions", "absent", "There are no text subtitles in the file or beside it.")
        wanted = plan(edit, holds, options)
    attached = [sidecar for sidecar in sidecars if edit.track(f"file {sidecar}")]
    for sidecar, homes in transcripts.homes_of(workshop, attached).items():
        transcripts.leave_former_homes(workshop, sidecar, homes)
    workshop.catalog.catch_up()
    done = batch.add(Done(video.id, str(path), edit.committed, identity.warnings, not wanted))
    if wanted and batch.cluster:
        batch.cluster.submit(done, str(path), options, wanted)
    elif wanted:
        footage = Footage(holds, file_opener(path), file_opener(path))
        batch.end(done, run_stages(batch, done, footage, options, path.name))


def _add_sidecars(edit: Edit, identity: Identity, sidecars: list[Path]) -> bool:
    """Returns whether the state now tells of a failure."""
    failed = False
    for path in sidecars:
        try:
            with reporting_io("captions"):
                add_caption_file(edit, describe(path, "captions"), identity.info)
        except VidenceError as error:
            identity.warnings.append(error.message)
            # Other programs keep JSON and XML beside a video too.
            if path.suffix.lower() not in (".json", ".xml") and not edit.has_evidence("captions"):
                edit.set_state("captions", "error", error.message)
                failed = True
    return failed
