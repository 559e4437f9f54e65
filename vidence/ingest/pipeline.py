"""`ingest`: media files into the library. Captions first, then speech and screen side by side."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from threading import Event

import msgspec

from vidence.errors import Stage, VidenceError, reporting_io
from vidence.evidence.edit import Edit
from vidence.evidence.manifest import CapabilityName, SourceFile, State
from vidence.indexers.captions.embedded import embedded_captions
from vidence.ingest import stages, transcripts
from vidence.ingest.batch import Done, finish, sources_in
from vidence.ingest.captions import add_caption_file, add_captions
from vidence.ingest.identity import Identity, identify_media
from vidence.ingest.workshop import IngestReply, Workshop, local_media
from vidence.models.runtime import forget_models
from vidence.models.whisper import whisper_name
from vidence.progress import Progress, Reporter
from vidence.sources.files import Neighbours, describe, is_captions

_NAMES: dict[Stage, list[CapabilityName]] = {"speech": ["speech"], "screen": ["frames", "screen_text"]}
_PENDING = "Ingest is running or was interrupted. Running it again finishes the work."


class Options(msgspec.Struct, frozen=True):
    model: str
    language: str | None
    speech: bool
    force_speech: bool
    screen: bool
    embed: bool
    tags: list[str]


class _Stopped(Exception):
    """Ends one stage's thread because the other stage, or the user, stopped the work."""


def ingest(workshop: Workshop, sources: Sequence[str], options: Options, report: Reporter) -> IngestReply:
    reply, done, neighbours = IngestReply(), [], Neighbours()
    options = msgspec.structs.replace(options, model=whisper_name(options.model))
    for path in sources_in(sources, "media", reply):
        try:
            with reporting_io("source"):
                if is_captions(path):
                    homes = transcripts.homes_of(workshop, [path])[path]
                    as_captions = transcripts.Options(None, options.language, options.embed, options.tags)
                    done.append(transcripts.import_transcript(workshop, path, neighbours, homes, as_captions))
                else:
                    done.append(_FileIngest(workshop, path, options, report).run(neighbours, reply))
        except VidenceError as error:
            reply.fail(path, error)
        workshop.catalog.catch_up()
    forget_models()  # before the embedder loads, so that they never share memory
    return finish(workshop, done, options.embed, reply, report)


class _FileIngest:
    def __init__(self, workshop: Workshop, path: Path, options: Options, report: Reporter) -> None:
        self._workshop, self._path, self._options, self._report = workshop, path, options, report
        self._media = local_media(path)
        self._stop = Event()

    def run(self, neighbours: Neighbours, reply: IngestReply) -> Done:
        workshop, options = self._workshop, self._options
        identity = identify_media(workshop, self._path, neighbours)
        video, file, sidecars = identity.video, identity.file, neighbours.captions_of(self._path)
        assert file is not None
        with workshop.store.working_on(video.id) as scratch:
            with workshop.store.edit(video.id, create=video) as edit:
                self._add_captions(edit, identity, file, sidecars)
                wanted = self._plan(edit, identity, file)
            attached = [path for path in sidecars if edit.track(f"file {path}")]
            for path, homes in transcripts.homes_of(workshop, attached).items():
                transcripts.leave_former_homes(workshop, path, homes)
            workshop.catalog.catch_up()
            duration = video.duration_seconds
            work = stages.Work(
                workshop, video.id, self._media, file, duration, scratch, partial(self._reached, duration)
            )
            runs: dict[Stage, Callable[[], None]] = {
                "speech": partial(stages.hear, work, options.model, options.language, options.force_speech),
                "screen": partial(stages.scan, work),
            }
            with ThreadPoolExecutor(2, "stage") as threads:
                running = [threads.submit(self._run_stage, video.id, stage, runs[stage]) for stage in wanted]
                try:
                    errors = [error for stage in running if (error := stage.result())]
                finally:
                    self._stop.set()
        for error in errors:
            reply.fail(self._path, error)
        return Done(video.id, self._path, edit.committed or bool(wanted), identity.warnings)

    def _add_captions(self, edit: Edit, identity: Identity, file: SourceFile, sidecars: list[Path]) -> None:
        identity.record(edit)
        edit.add_tags(self._options.tags)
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
        if not any(
            file.sha256 in track.finished for track in edit.manifest.tracks if track.provenance.kind == "caption"
        ):
            for found in embedded_captions(self._media):
                add_captions(edit, f"stream {found.stream}", found.reading, found.forced).finished = [file.sha256]
        if not (edit.has_evidence("captions") or failed):
            edit.set_state("captions", "absent", "There are no text subtitles in the file or beside it.")

    def _plan(self, edit: Edit, identity: Identity, file: SourceFile) -> list[Stage]:
        """The stages that have work to do. The states of the others say why they have none."""
        options, media, manifest = self._options, identity.media, edit.manifest
        assert media is not None
        language = options.language or manifest.video.language
        captioned = manifest.capabilities["captions"].state == "available" and any(
            None in (language, track.provenance.language) or track.provenance.language == language
            for track in manifest.tracks
            if track.provenance.kind == "caption" and not track.demoted
        )
        wanted: list[Stage] = []
        if not media.has_sound:
            _explain(edit, "speech", "absent", "The file has no sound.")
        elif captioned and not options.force_speech:
            _explain(edit, "speech", "not_requested", "The captions were used. Recognition can be forced.")
        elif options.speech and not stages.heard_already(manifest.tracks, file, options.model, options.language):
            wanted.append("speech")
        elif options.force_speech and any(track.count for track in manifest.tracks if track.provenance.kind == "asr"):
            stages.overrule(edit)
        if not media.has_picture:
            _explain(edit, "screen", "absent", "The file has no picture.")
        elif options.screen and not stages.scanned_already(edit, file):
            wanted.append("screen")
        for stage in wanted:
            _explain(edit, stage, "pending", _PENDING)
        return wanted

    def _run_stage(self, video: str, stage: Stage, run: Callable[[], None]) -> VidenceError | None:
        """A stage that fails says so in the video's states, and the other goes on."""
        try:
            with reporting_io(stage):
                run()
        except _Stopped:
            return None
        except VidenceError as error:
            with self._workshop.store.edit(video) as edit:
                _explain(edit, stage, "error", error.message)
            return error
        except BaseException:
            self._stop.set()
            raise
        self._workshop.catalog.catch_up()
        self._report(Progress(self._path.name, stage, 1.0))
        return None

    def _reached(self, duration: float | None, stage: str, seconds: float) -> None:
        if self._stop.is_set():
            raise _Stopped
        self._report(Progress(self._path.name, stage, min(0.99, seconds / duration) if duration else 0.0))


def _explain(edit: Edit, stage: Stage, state: State, reason: str) -> None:
    """Evidence that is there already keeps its state."""
    for name in _NAMES[stage]:
        if not edit.has_evidence(name):
            edit.set_state(name, state, reason)
