"""Putting captions and danmaku into a video's evidence."""

from pathlib import Path

import msgspec

from vidence.evidence.edit import Edit
from vidence.evidence.manifest import SourceFile, Track
from vidence.evidence.ranges import gaps, longest
from vidence.evidence.records import Reading
from vidence.indexers.captions.reader import MAX_BYTES, read_captions
from vidence.sources.files import caption_name
from vidence.sources.info import Info
from vidence.timecodes import citation

_LONG_GAP_SECONDS = 120.0


def add_caption_file(edit: Edit, file: SourceFile, info: Info | None, language: str | None = None) -> None:
    """Replaces the earlier import of the same path, and does nothing if the file is as it was."""
    path, slot = Path(file.path), f"file {file.path}"
    old = edit.track(slot)
    if not (old and old.finished == [file.sha256] and language in (None, old.provenance.language)):
        name = caption_name(path)
        with path.open("rb") as content:
            reading = read_captions(content.read(MAX_BYTES + 1), path.name, language or name.language_tag)
        source = reading.provenance
        origin = (
            info.caption_origin(name.language_tag) if info and source.kind == "caption" else None
        ) or source.origin
        source = msgspec.structs.replace(source, origin=origin, settings={"file": path.name})
        for moved in [f for f in edit.manifest.files if f.sha256 == file.sha256 and not Path(f.path).exists()]:
            edit.manifest.files.remove(moved)
            edit.retire_track(f"file {moved.path}")
        add_captions(edit, slot, msgspec.structs.replace(reading, provenance=source), name.forced).finished = [
            file.sha256
        ]
    edit.add_file(file)


def add_captions(edit: Edit, slot: str, reading: Reading, forced: bool) -> Track:
    track = edit.replace_track(slot, reading)
    if reading.provenance.kind == "comment":
        edit.set_state("comments", "available")
        return track
    duration = edit.manifest.video.duration_seconds
    track.demoted = forced or bool(duration and reading.records[-1].span[0] > 1.1 * duration + 10)
    state_captions(edit)
    return track


def state_captions(edit: Edit) -> None:
    tracks = [track for track in edit.manifest.tracks if track.provenance.kind == "caption"]
    sound = [track for track in tracks if not track.demoted and track.provenance.origin != "machine_translation"]
    duration = edit.manifest.video.duration_seconds or 0.0
    gap = longest(gaps((span for track in sound for span in track.covered), (0.0, duration)))
    if not sound:
        reason = (
            "The captions do not fit the video's length, are translated, hold only forced lines, or were overruled."
        )
        edit.set_state("captions", "partial", reason)
    elif gap and gap[1] - gap[0] > max(_LONG_GAP_SECONDS, duration / 2):
        edit.set_state("captions", "partial", f"The captions leave out {citation(*gap)}.")
    else:
        edit.set_state("captions", "available")
