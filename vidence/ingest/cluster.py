"""Running the long stages on a Dask cluster's workers, and committing their tracks here."""

import tempfile
from typing import Any, NamedTuple

import msgspec

from vidence.addresses import redacted
from vidence.errors import VidenceError, invalid
from vidence.evidence.manifest import Capability, CapabilityName, Track
from vidence.evidence.records import video_key
from vidence.ingest.batch import Batch, Done
from vidence.ingest.hearing import overrule
from vidence.ingest.options import Options
from vidence.ingest.stages import CAPABILITIES, Plan
from vidence.ingest.workshop import Failure, Workshop
from vidence.progress import Progress, unreported
from vidence.settings import load_settings
from vidence.version import __version__

_CONNECT_SECONDS = 10


class Delivery(NamedTuple):
    tracks: list[Track]
    files: dict[str, bytes]
    """The tracks' records and frames, by their names in a video's folder."""
    capabilities: dict[CapabilityName, Capability]
    errors: list[Failure]
    warnings: list[str]


class Cluster:
    def __init__(self, address: str, options: Options) -> None:
        if not options.is_whole:
            raise invalid("A cluster ingests whole videos. Give no range, or run this here.")
        try:
            from distributed import Client
        except ImportError:
            raise VidenceError("unsupported", "request", "A cluster needs: pip install 'vidence[cluster]'.") from None
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            message = f"No Dask scheduler answers at {redacted(address)}. Check the address, and that it is running."
            raise VidenceError("network", "job", message, retry=True) from error
        self._tasks: dict[Any, tuple[Done, Options, Plan]] = {}

    def close(self) -> None:
        self._client.close()

    def submit(self, done: Done, source: str, options: Options, wanted: Plan) -> None:
        """Dask runs a task again if its worker dies."""
        theirs = msgspec.structs.replace(
            options, speech="speech" in wanted, screen="screen" in wanted, captions=False, comments=False, embed=False
        )
        task = self._client.submit(index_alone, source, done.video, theirs, __version__, pure=False)
        self._tasks[task] = done, options, wanted

    def collect(self, batch: Batch) -> None:
        from distributed import as_completed

        total = len(self._tasks)
        batch.report(Progress("cluster", "indexing", 0.0))
        for task in as_completed(list(self._tasks), loop=self._client.loop):
            done, options, wanted = self._tasks.pop(task)
            with batch.attempt(done.source):
                delivery = _result(task)
                _commit(batch.workshop, done.video, delivery, options, wanted)
                done.changed, done.warnings = True, done.warnings + delivery.warnings
                batch.end(done, [failure.error for failure in delivery.errors])
            task.release()
            batch.report(Progress("cluster", "indexing", 1 - len(self._tasks) / total))


def index_alone(source: str, video: str, options: Options, version: str) -> Delivery:
    """Runs on a worker, with that machine's own settings, in a library that lasts as long as the task."""
    from distributed import get_worker

    from vidence.ingest.pipeline import ingest

    if version != __version__:
        raise VidenceError("unsupported", "job", f"A worker has Vidence {__version__}, and needs {version}.")
    with tempfile.TemporaryDirectory(dir=get_worker().local_directory) as home:
        workshop = Workshop(msgspec.structs.replace(load_settings(), home=home))
        reply, folder = ingest(Batch(workshop, unreported), [source], options), workshop.store.folder(video_key(video))
        manifest = folder.manifest()
        if manifest is None:
            cause = reply.errors[0].message if reply.errors else "It is another video there."
            message = f"A worker could not read this source. A file must be at the same path on each. {cause}"
            raise VidenceError(reply.errors[0].code if reply.errors else "media_missing", "job", message)
        manifest.tracks = [track for track in manifest.tracks if track.provenance.kind in ("asr", "ocr", "frame")]
        files = {path.name: path.read_bytes() for path in folder.listed_files(manifest)}
        warnings = [warning for one in reply.videos for warning in one.warnings]
        return Delivery(manifest.tracks, files, manifest.capabilities, reply.errors, warnings)


def _result(task: Any) -> Delivery:
    try:
        delivery: Delivery = task.result()
    except VidenceError:
        raise
    except Exception as error:  # Dask's own, or any from the worker
        message = (
            f"The cluster could not finish this ({type(error).__name__}). See the workers' logs, and run it again."
        )
        raise VidenceError("crashed", "job", message, retry=True) from error
    return delivery


def _commit(workshop: Workshop, video: str, delivery: Delivery, options: Options, wanted: Plan) -> None:
    with workshop.store.edit(video) as edit:
        edit.adopt(delivery.tracks, delivery.files)
        for name in (name for stage in wanted for name in CAPABILITIES[stage]):
            theirs = delivery.capabilities[name]
            if theirs.state == "available" or edit.manifest.capabilities[name].state != "available":
                edit.set_state(name, theirs.state, theirs.reason)
        if options.force_speech and any(track.count for track in delivery.tracks if track.provenance.kind == "asr"):
            overrule(edit)
    workshop.catalog.catch_up()
