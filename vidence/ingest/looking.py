"""A closer look at some frames. What is decoded or read becomes evidence, and so is its own cache."""

from contextlib import suppress
from pathlib import Path

from vidence.errors import VidenceError
from vidence.evidence.citing import link_at
from vidence.evidence.layout import in_reading_order, same_line, shared_area
from vidence.evidence.ranges import covers
from vidence.evidence.records import Box, Provenance, Reading, Record, video_key
from vidence.evidence.view import Evidence
from vidence.indexers.screen.frames import frame_record
from vidence.ingest.workshop import Workshop, local_media
from vidence.media.container import Media
from vidence.media.pictures import Image, Picture, fitted, from_bytes, pictures_at, to_jpeg
from vidence.media.sheets import TILES_ON_A_SHEET, contact_sheet, cropped, jpeg_within
from vidence.models.runtime import kept
from vidence.reading.budget import fitting
from vidence.reading.frames import IMAGE_BYTES, FramesReply, FrameView, ScreenLine
from vidence.sources.files import describe
from vidence.timecodes import citation, clock

_STORED_SIDE = 3840
_NEAREST_STORED_SECONDS = 10.5
_TEXT_BYTES = 24_000
_LOOKED = Provenance("frame", "file", "frame", settings={"chosen": "on request"})


class Look:
    def __init__(self, workshop: Workshop, evidence: Evidence) -> None:
        self._workshop, self._evidence, self._video = workshop, evidence, evidence.video
        self._folder = workshop.store.folder(video_key(evidence.video.id))
        self._notes: list[str] = []

    def reply(self, times: list[float], crop: Box, sheet: bool, read_text: bool, side: int) -> FramesReply:
        frames = self.frames_at(times)
        if read_text:
            self._read(list(frames.values()))
        views, tiles = [], []
        for number, (time, frame) in enumerate(frames.items()):
            seconds = frame.span[0]
            text = self._lines(frame, crop, _TEXT_BYTES // len(frames)) if read_text else None
            image = number // TILES_ON_A_SHEET if sheet else number
            link = link_at(self._video, seconds)
            views.append(FrameView(frame.id, "file", time, seconds, citation(seconds, seconds), image, link, text))
            picture = fitted(cropped(self.image(frame), crop), side)
            tiles.append((f"{clock(seconds)}.{round(seconds * 1000) % 1000 // 100}", picture))
        images = [picture for _, picture in tiles]
        if sheet:
            images = [contact_sheet(tiles[n : n + TILES_ON_A_SHEET]) for n in range(0, len(tiles), TILES_ON_A_SHEET)]
        jpegs = [jpeg_within(image, 2000, IMAGE_BYTES // len(images)) for image in images]
        return FramesReply(self._video.id, self._video.title, views, list(dict.fromkeys(self._notes)), jpegs)

    def frames_at(self, times: list[float]) -> dict[float, Record]:
        if wanted := [time for time in times if not self._looked_at(time)]:
            if media := self._media():
                self._decode(media, wanted)
            else:
                self._notes.append("The video's file is gone, so these are the last frames stored before each time.")
        found = {time: frame for time in times if (frame := self._looked_at(time) or self._stored_before(time))}
        if not found:
            raise self._no_picture()
        if lacking := [clock(time) for time in times if time not in found]:
            self._notes.append(f"There is no picture at {', '.join(lacking)}.")
        return found

    def image(self, frame: Record) -> Image:
        image = from_bytes(self._folder.checked(self._folder.image_path(frame.image or "")))
        assert image is not None  # its hash is right, and it was a JPEG when stored
        return image

    def _looked_at(self, time: float) -> Record | None:
        frames = (item.record for item in reversed(self._evidence.items("frame")) if item.track.provenance == _LOOKED)
        return next((f for f in frames if f.span[0] <= time < f.span[1] or time == f.span[1] >= self._end), None)

    def _stored_before(self, time: float) -> Record | None:
        """Every distinct screen is stored, so the last frame before a time stands for it where the scan has been."""
        frames = [
            record
            for track, record in self._evidence.items("frame")
            if 0 <= time - record.span[0] <= _NEAREST_STORED_SECONDS and covers(track.covered, time)
        ]
        return frames[-1] if frames else None

    @property
    def _end(self) -> float:
        return self._evidence.duration_seconds - 0.002

    def _media(self) -> Media | None:
        """The user's file, if it is still what was ingested."""
        found = []
        for file in self._evidence.manifest.files:
            with suppress(OSError):
                if file.role == "media" and describe(Path(file.path), "media", [file]).sha256 == file.sha256:
                    found.append(local_media(Path(file.path)))
        return next((media for media in found if len(found) == 1 or media.probe().has_picture), None)

    def _decode(self, media: Media, times: list[float]) -> None:
        jpegs, records, covered = [], [], []
        for time, picture in pictures_at(media, times):
            picture = picture._replace(image=fitted(picture.image, _STORED_SIDE))
            jpegs.append(to_jpeg(picture.image, 90))
            records.append(frame_record(picture, jpegs[-1]))
            covered.append((min(time, picture.start_seconds), picture.end_seconds))
        if records:
            with self._workshop.store.edit(self._video.id) as edit:
                for record, jpeg in zip(records, jpegs, strict=True):
                    edit.add_image(record.image or "", jpeg)
                edit.extend_track("frames on request", Reading(_LOOKED, records, covered))
                if not edit.has_evidence("frames"):
                    edit.set_state("frames", "partial", "Only frames that were asked for are stored.")
            self._reload()

    def _read(self, frames: list[Record]) -> None:
        """Lines already in the evidence keep their records; only what is new is added."""
        from vidence.indexers.screen.ocr import Ocr
        from vidence.indexers.screen.scan import TEXT_ON_REQUEST, read_picture

        tracks = [track for track in self._evidence.tracks("ocr") if track.provenance.precision == "frame"]
        done = [span for track in tracks for span in track.covered]
        if not (unread := [frame for frame in frames if not covers(done, sum(frame.span) / 2)]):
            return
        new, ocr = [], kept(Ocr, self._workshop.settings.models)
        for frame in unread:
            text = read_picture(Picture(*frame.span, self.image(frame)), ocr, self._workshop.workers)
            known = self._shown_in(frame)
            new += [line for line in text.records if not any(same_line(line, other) for other in known)]
            if text.unreadable_lines:
                self._notes.append("Some lines could not be read, perhaps for their script. Look at the image.")
        with self._workshop.store.edit(self._video.id) as edit:
            embedded = edit.manifest.capabilities["embeddings"].state == "available"
            edit.extend_track("screen text on request", Reading(TEXT_ON_REQUEST, new, [frame.span for frame in unread]))
            if edit.manifest.capabilities["screen_text"].state == "not_requested":
                edit.set_state("screen_text", "partial", "Only frames that were asked for have been read.")
        if embedded:
            self._workshop.embed(self._video.id)
        self._reload()

    def _shown_in(self, frame: Record) -> list[Record]:
        middle = sum(frame.span) / 2
        return [line for _, line in self._evidence.items("ocr") if line.overlaps(middle, middle)]

    def _lines(self, frame: Record, crop: Box, most_bytes: int) -> list[ScreenLine]:
        inside = [line for line in self._shown_in(frame) if shared_area(line.box or crop, crop) > 0.3]
        lines = fitting(
            (ScreenLine(line.id, "local_model", line.text) for line in in_reading_order(inside)), most_bytes
        )
        if len(lines) < len(inside):
            self._notes.append("Some text was cut. Ask for fewer frames, or crop them.")
        return lines

    def _reload(self) -> None:
        self._workshop.catalog.catch_up()
        self._evidence = self._workshop.load(self._video.id)

    def _no_picture(self) -> VidenceError:
        paths = [file.path for file in self._evidence.manifest.files if file.role == "media"]
        if self._media():
            return VidenceError(
                "not_found", "frames", f"{paths[0]} has no picture at that time: it is sound only, or cut short."
            )
        cause = f"{paths[0]} has been moved or changed" if paths else "Only this video's words were imported"
        return VidenceError("media_missing", "frames", f"{cause}. Ingest its media file to look at frames.")
