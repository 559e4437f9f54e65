"""Which long stages a video needs, and running them side by side."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import Literal

from vidence.errors import VidenceError, reporting_io
from vidence.evidence.edit import Edit
from vidence.evidence.manifest import CapabilityName, State, state_after
from vidence.evidence.ranges import Range
from vidence.ingest import hearing, scanning
from vidence.ingest.batch import Batch, Done
from vidence.ingest.footage import Footage, Holds
from vidence.ingest.options import Options
from vidence.ingest.work import Work
from vidence.progress import Progress
from vidence.timecodes import clock

LongStage = Literal["speech", "screen"]
Plan = dict[LongStage, list[Range]]

CAPABILITIES: dict[LongStage, list[CapabilityName]] = {"speech": ["speech"], "screen": ["frames", "screen_text"]}
_RUNS: dict[LongStage, Callable[[Work, list[Range]], None]] = {"speech": hearing.hear, "screen": scanning.scan}
_PENDING = "Ingest is running or was interrupted. Running it again finishes the work."


class _Stopped(Exception):
    """Ends one stage's thread because the other stage, or the user, stopped the work."""


def plan(edit: Edit, holds: Holds, options: Options) -> Plan:
    """The spans that each stage has left to do. The states of the other stages say why they have none."""
    manifest = edit.manifest
    duration = manifest.video.duration_seconds
    if duration and options.start_seconds >= duration:
        message = f"The range starts at {clock(options.start_seconds)}, and the video lasts {clock(duration)}."
        raise VidenceError("invalid_argument", "request", message)
    language = options.language or manifest.video.language
    captioned = manifest.capabilities["captions"].state == "available" and any(
        None in (language, track.provenance.language) or track.provenance.language == language
        for track in manifest.tracks
        if track.provenance.kind == "caption" and not track.demoted and track.provenance.origin != "machine_translation"
    )
    wanted: Plan = {}
    if not holds.sound:
        explain(edit, "speech", "absent", "The video has no sound.")
    elif captioned and not options.force_speech:
        explain(edit, "speech", "not_requested", "The captions were used. Recognition can be forced.")
    elif options.speech and (spans := hearing.unheard(manifest, holds.sha256, options)):
        wanted["speech"] = spans
    elif options.force_speech and any(track.count for track in manifest.tracks if track.provenance.kind == "asr"):
        hearing.overrule(edit)
    if not holds.picture:
        explain(edit, "screen", "absent", "The video has no picture.")
    elif options.screen and (spans := scanning.unseen(edit, holds.sha256, options)):
        wanted["screen"] = spans
    for stage in wanted:
        explain(edit, stage, "pending", _PENDING)
    return wanted


def explain(edit: Edit, stage: LongStage, state: State, reason: str) -> None:
    """Evidence that is there already keeps its state."""
    for name in CAPABILITIES[stage]:
        if not edit.has_evidence(name):
            edit.set_state(name, state, reason)


def run_stages(batch: Batch, done: Done, footage: Footage, options: Options, name: str) -> list[VidenceError]:
    """Returns the errors of the stages that failed. One that fails says so in the states, and the other goes on."""
    workshop, report, video, stop = batch.workshop, batch.report, done.video, Event()

    def reached(stage: str, seconds: float) -> None:
        if stop.is_set():
            raise _Stopped
        first, last = options.start_seconds, min(options.window[1], duration or 0.0)
        report(Progress(name, stage, min(0.99, max(0.0, seconds - first) / (last - first)) if last > first else 0.0))

    def run(stage: LongStage) -> VidenceError | None:
        try:
            with reporting_io(stage):
                _RUNS[stage](work, wanted[stage])
        except _Stopped:
            return None
        except VidenceError as error:
            with workshop.store.edit(video) as edit:
                explain(edit, stage, state_after(error), error.message)
            return error
        except BaseException:
            stop.set()
            raise
        workshop.catalog.catch_up()
        report(Progress(name, stage, 1.0))
        return None

    with workshop.turn(name, report), workshop.store.working_on(video) as scratch:
        with workshop.store.edit(video) as edit:  # planned again: another process may have done it meanwhile
            wanted = plan(edit, footage.holds, options)
        done.changed |= bool(wanted)
        opened = {"speech": footage.sound, "screen": footage.picture}
        duration = edit.manifest.video.duration_seconds
        work = Work(workshop, video, duration, footage, options, scratch, reached)
        with ThreadPoolExecutor(2, "stage") as threads:
            running = [threads.submit(run, stage) for stage in wanted if opened[stage]]
            try:
                return [error for stage in running if (error := stage.result())]
            finally:
                stop.set()
