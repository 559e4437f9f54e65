"""Which video a file is, and what is known about it before any of it is read."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from vidence.errors import VidenceError
from vidence.evidence.edit import Edit
from vidence.evidence.manifest import SourceFile, Video
from vidence.evidence.records import Origin, Provenance, Reading, Record
from vidence.indexers.captions.cues import tidy
from vidence.ingest.footage import local_media
from vidence.ingest.workshop import Workshop
from vidence.sources.files import Neighbours, describe
from vidence.sources.info import Info, read_info
from vidence.timecodes import clock

if TYPE_CHECKING:
    from vidence.media.container import MediaInfo

_LONGEST_NAME = 300


@dataclass
class Identity:
    video: Video
    info: Info | None = None
    file: SourceFile | None = None
    media: "MediaInfo | None" = None
    warnings: list[str] = field(default_factory=list)

    @property
    def description(self) -> str:
        tags = self.media.tags if self.media else {}
        return (self.info.description if self.info else tags.get("description") or tags.get("comment")) or ""

    @property
    def chapters(self) -> list[Record]:
        listed = self.info and self.info.chapters
        stated = [(c.start_time, c.end_time or c.start_time, c.title or "") for c in listed or ()]
        return [
            Record(start, end, one_line(title))
            for start, end, title in stated or (self.media.chapters if self.media else ())
            if 0 <= start <= end < 1e7
        ]

    def record(self, edit: Edit) -> None:
        """Store the title, description and chapters. A platform's word is taken over the file's own tags."""
        manifest, info = edit.manifest, self.info
        if self.file:
            edit.add_file(self.file)
        if not (info or self.media):
            return
        # A second copy under another name changes nothing, but a measured duration replaces a stated one.
        if info or manifest.capabilities["metadata"].state != "available":
            duration = self.video.duration_seconds if self.media else manifest.video.duration_seconds
            manifest.video = msgspec.structs.replace(
                self.video, duration_seconds=duration or self.video.duration_seconds
            )
            origin: Origin = "uploader" if info else "file"
            text = f"{self.video.title}\n{tidy(self.description)}".strip()
            edit.replace_track(
                "metadata", Reading(Provenance("metadata", origin, "none"), [Record(None, None, text)], [])
            )
            edit.set_state("metadata", "available")
        if info and info.playlist_title:
            edit.add_tags([one_line(info.playlist_title)])
        if chapters := self.chapters:
            source = Provenance("chapter", "uploader" if info and info.chapters else "file", "cue")
            edit.replace_track("chapters", Reading(source, chapters, []))


def identify_media(workshop: Workshop, path: Path, neighbours: Neighbours) -> Identity:
    if not path.stat().st_size:
        raise VidenceError(
            "bad_media", "source", f"{path.name} is empty. Check that it was copied or downloaded whole."
        )
    media = local_media(path).probe()
    known = workshop.catalog.read(lambda index: index.files_at(str(path)))
    file = describe(path, "media", (file for _, file in known))
    duration = media.duration_seconds and round(media.duration_seconds, 3)
    own = Video(f"file:{file.sha256[:16]}", one_line(media.tags.get("title", "")) or one_line(path.stem), duration)
    identity = identify_by_info(own, neighbours.info_of(path))
    identity.file, identity.media = file, media
    if (info := identity.info) and (info.is_live or not info.has_duration(duration)):
        identity.video, identity.info = own, None
        if info.is_live:  # each capture of a stream has a clock of its own
            identity.video = msgspec.structs.replace(
                own, title=one_line(info.title or own.title), uploader=info.uploader
            )
        else:
            identity.warnings.append(
                f"The .info.json beside {path.name} was not used: it is for a video of {clock(info.duration or 0)}, "
                f"and this file lasts {clock(duration or 0)}."
            )
    elif info:
        identity.video = msgspec.structs.replace(identity.video, duration_seconds=duration)
    elif earlier := [video for video, was in known if was.sha256 == file.sha256]:
        identity.video = msgspec.structs.replace(own, id=earlier[-1])  # its .info.json has since been removed
    return identity


def identify_by_info(otherwise: Video, info_path: Path | None) -> Identity:
    try:
        info = read_info(info_path) if info_path else None
    except VidenceError as error:
        return Identity(otherwise, warnings=[error.message])
    return identify_offer(info, otherwise.title) if info else Identity(otherwise)


def identify_offer(info: Info, title: str = "Untitled") -> Identity:
    video = info.video(title)
    return Identity(
        msgspec.structs.replace(video, title=one_line(video.title), uploader=one_line(video.uploader or "") or None),
        info,
    )


def one_line(text: str) -> str:
    return " ".join(tidy(text).split())[:_LONGEST_NAME]
