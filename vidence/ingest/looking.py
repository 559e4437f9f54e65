"""A closer look at some frames. What is decoded or read becomes evidence, and so is its own cache."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from vidence.errors import VidenceError
from vidence.evidence.citing import link_at
from vidence.evidence.layout import in_reading_order, same_line, shared_area, surely_shown
from vidence.evidence.ranges import Range, covers
from vidence.evidence.records import Box, Provenance, Reading, Record, video_key
from vidence.evidence.store import Store
from vidence.evidence.view import Evidence
from vidence.indexers.screen.frames import frame_record
from vidence.ingest.footage import Opener, local_media
from vidence.ingest.originals import intact_files, local_picture
from vidence.ingest.workshop import Workshop
from vidence.media.container import Media
from vidence.media.pictures import Image, Picture, fitted, from_bytes, pictures_at, to_jpeg
from vidence.media.sheets import TILES_ON_A_SHEET, contact_sheet, cropped, jpeg_within
from vidence.models.runtime import kept
from vidence.progress import Progress, Reporter, unreported
from vidence.reading.budget import fitting
from vidence.reading.frames import IMAGE_BYTES, FramesReply, FrameView, ScreenLine
from vidence.sources.quality import FOR_LOOKING, Quality, parse_quality, shortfall
from vidence.sources.spool import Budget, Purpose
from vidence.timecodes import citation, clock

if TYPE_CHECKING:
    from vidence.ingest.site_media import SitePicture
    from vidence.sources.remote import RemoteMedia

_STORED_SIDE = 3840
_NEAREST_STORED_SECONDS = 30.5
_TEXT_BYTES = 24_000
_ON_REQUEST = {"chosen": "on request"}

_Taken = tuple[Record, bytes, Range]


def stored_image(store: Store, key: str, sha256: str) -> Image:
    image = from_bytes(store.folder(key).checked(store.folder(key).image_path(sha256)))
    assert image is not None  # its hash is right, and it was a JPEG when stored
    return image


def stored_before(evidence: Evidence, time: float) -> Record | None:
    """Every distinct screen is stored, so the last frame before a time stands for it where the scan has been."""
    frames = [
        record
        for track, record in evidence.items("frame")
        if 0 <= time - record.span[0] <= _NEAREST_STORED_SECONDS and covers(track.covered, time)
    ]
    return frames[-1] if frames else None


def tile_label(seconds: float) -> str:
    return f"{clock(seconds)}.{round(seconds * 1000) % 1000 // 100}"


class Look:
    def __init__(
        self,
        workshop: Workshop,
        evidence: Evidence,
        quality: Quality | None = None,
        strict: bool = False,
        concurrency: int = 4,
    ) -> None:
        """`quality` is what to ask of a site. The user's own file is used as it is."""
        self._workshop, self.evidence, self._video = workshop, evidence, evidence.video
        self.quality, self._strict, self._concurrency = quality, strict, concurrency
        self.notes: list[str] = []
        self._budgets: list[Budget] = []

    @property
    def downloaded_bytes(self) -> int:
        return sum(budget.spent for budget in self._budgets)

    def reply(self, frames: dict[float, Record], crop: Box, sheet: bool, read_text: bool, side: int) -> FramesReply:
        if read_text:
            self._read(list(frames.values()))
        sources = {record.id: track.provenance for track, record in self.evidence.items("frame")}
        views, tiles = [], []
        for number, (time, frame) in enumerate(frames.items()):
            seconds, source = frame.span[0], sources[frame.id]
            text = self._lines(frame, crop, _TEXT_BYTES // len(frames)) if read_text else None
            image = number // TILES_ON_A_SHEET if sheet else number
            place = citation(seconds, seconds), image, link_at(self._video, seconds)
            views.append(
                FrameView(frame.id, source.origin, time, seconds, *place, text, source.settings.get("quality"))
            )
            tiles.append((tile_label(seconds), fitted(cropped(self.image(frame), crop), side)))
        images = [picture for _, picture in tiles]
        if sheet:
            images = [contact_sheet(tiles[n : n + TILES_ON_A_SHEET]) for n in range(0, len(tiles), TILES_ON_A_SHEET)]
        jpegs = [jpeg_within(image, 2000, IMAGE_BYTES // len(images)) for image in images]
        return FramesReply(self._video.id, self._video.title, views, list(dict.fromkeys(self.notes)), jpegs)

    def frames_at(self, times: list[float], report: Reporter = unreported) -> dict[float, Record]:
        fault = None
        if wanted := [time for time in times if not self._looked_at(time)]:
            try:
                self._decode(wanted, report)
            except VidenceError as error:
                if error.code in ("quality_unavailable", "cancelled", "damaged"):
                    raise
                fault = error
        found = {
            time: frame for time in times if (frame := self._looked_at(time) or stored_before(self.evidence, time))
        }
        if not found:
            raise fault or VidenceError(
                "not_found", "frames", "There is no picture at that time: the video is sound only, or cut short."
            )
        if fault:
            self.notes.append(f"{fault.message} Where need be, these are the last frames stored before each time.")
        if lacking := [clock(time) for time in times if time not in found]:
            self.notes.append(f"There is no picture at {', '.join(lacking)}.")
        ids = {frame.id for frame in found.values()}
        for track in (track for track, record in self.evidence.items("frame") if record.id in ids):
            if obtained := parse_quality(track.provenance.settings.get("quality")):
                self.notes += [n for n in shortfall(obtained, self.quality, self._strict) if n not in self.notes]
        return found

    def image(self, frame: Record) -> Image:
        return stored_image(self._workshop.store, video_key(self._video.id), frame.image or "")

    def openers(self, at_seconds: float, with_sound: bool) -> tuple[Opener, Opener | None]:
        """The picture and the sound, for cutting a clip."""
        if media := local_picture(self._workshop, self.evidence.manifest):
            files = map(local_media, intact_files(self._workshop, self.evidence.manifest))
            heard = next((file for file in files if file.probe().has_sound), None) if with_sound else None
            return (lambda _: media), (lambda _: heard) if heard else None
        from vidence.ingest.site_media import sound_of

        remote, picture = self._from_site("window", [at_seconds])
        return picture.opener, sound_of(remote, self._budgets[-1], at_seconds) if with_sound else None

    def _looked_at(self, time: float) -> Record | None:
        fitting_asks = (None, str(self.quality or FOR_LOOKING))
        frames = (
            record
            for track in reversed(self.evidence.tracks("frame"))
            if "chosen" in (settings := track.provenance.settings) and settings.get("asked") in fitting_asks
            for record in self.evidence.records[track.id]
        )
        return next((f for f in frames if f.span[0] <= time < f.span[1] or time == f.span[1] >= self._end), None)

    @property
    def _end(self) -> float:
        return self.evidence.duration_seconds - 0.002

    def _from_site(self, purpose: Purpose, times: list[float]) -> tuple["RemoteMedia", "SitePicture"]:
        if not (self._video.url or self._workshop.remotes.get(self._video.id, self._workshop.guard)):
            raise self._no_media()
        from vidence.ingest import site_media

        remote = site_media.remote_media(self._workshop, self._video)
        self._budgets.append(budget := site_media.budget_for(self._workshop, purpose, len(times)))
        site_media.require_same_length(
            self._video.duration_seconds, remote.offer.duration or remote.measured_duration(budget)
        )
        picture = site_media.picture_of(remote, budget, times[0], self.quality or FOR_LOOKING)
        if picture is None:
            raise VidenceError("not_found", "frames", "The site offers no picture of this video that can be read.")
        shortfall(picture.obtained, self.quality, self._strict)
        return remote, picture

    def _decode(self, times: list[float], report: Reporter) -> None:
        def taken(media: Media, times: list[float]) -> Iterator[_Taken]:
            for time, picture in pictures_at(media, times):
                report(Progress(self._video.title, "frames", times.index(time) / len(times)))
                picture = picture._replace(image=fitted(picture.image, _STORED_SIDE))
                jpeg = to_jpeg(picture.image, 90)
                yield frame_record(picture, jpeg), jpeg, (min(time, picture.start_seconds), picture.end_seconds)

        if media := local_picture(self._workshop, self.evidence.manifest):
            source = Provenance("frame", "file", "frame", settings=_ON_REQUEST)
            return self._keep("frames on request", source, list(taken(media, sorted(times))))
        remote, picture = self._from_site("frames", times)
        source = Provenance("frame", "uploader", "frame", settings=_ON_REQUEST | picture.settings)
        frames: list[_Taken] = []
        # The wait is for the network, so times that lie apart are fetched side by side.
        pool = ThreadPoolExecutor(self._concurrency, "frames")
        try:
            for found in pool.map(lambda run: list(taken(picture.opener((run[0], run[-1])), run)), _runs(times)):
                frames += found
        finally:
            pool.shutdown(cancel_futures=True)
            self._workshop.remotes.put(self._video.id, self._workshop.guard, remote)
            self._keep(f"frames on request {picture.asked} {picture.obtained}", source, frames)
        return None

    def _keep(self, slot: str, source: Provenance, frames: list[_Taken]) -> None:
        if frames:
            with self._workshop.store.edit(self._video.id) as edit:
                for record, jpeg, _ in frames:
                    edit.add_image(record.image or "", jpeg)
                edit.extend_track(slot, Reading(source, [frame[0] for frame in frames], [frame[2] for frame in frames]))
                if not edit.has_evidence("frames"):
                    edit.set_state("frames", "partial", "Only frames that were asked for are stored.")
            self._reload()

    def _read(self, frames: list[Record]) -> None:
        """Lines already in the evidence keep their records; only what is new is added."""
        from vidence.indexers.screen.ocr import Ocr
        from vidence.indexers.screen.scan import TEXT_ON_REQUEST, read_picture

        tracks = [track for track in self.evidence.tracks("ocr") if track.provenance.precision == "frame"]
        done = [span for track in tracks for span in track.covered]
        if not (unread := [frame for frame in frames if not covers(done, sum(frame.span) / 2)]):
            return
        new, ocr = [], kept(Ocr, self._workshop.settings.models)
        for frame in unread:
            text = read_picture(Picture(*frame.span, self.image(frame)), ocr, self._workshop.workers)
            known = self._shown_in(frame)
            new += [line for line in text.records if not any(same_line(line, other) for other in known)]
            if text.unreadable_lines:
                self.notes.append("Some lines could not be read, perhaps for their script. Look at the image.")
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
        return [
            line
            for track, line in self.evidence.items("ocr")
            if (surely_shown(line, middle) if track.provenance.precision == "sample" else line.overlaps(middle, middle))
        ]

    def _lines(self, frame: Record, crop: Box, most_bytes: int) -> list[ScreenLine]:
        inside = [line for line in self._shown_in(frame) if shared_area(line.box or crop, crop) > 0.3]
        lines = fitting(
            (ScreenLine(line.id, "local_model", line.text) for line in in_reading_order(inside)), most_bytes
        )
        if len(lines) < len(inside):
            self.notes.append("Some text was cut. Ask for fewer frames, or crop them.")
        return lines

    def _reload(self) -> None:
        self._workshop.catalog.catch_up()
        self.evidence = self._workshop.load(self._video.id)

    def _no_media(self) -> VidenceError:
        paths = [file.path for file in self.evidence.manifest.files if file.role == "media"]
        cause, advice = "Only this video's words were imported", "Ingest its media file to look at frames."
        if paths:
            cause = f"The video's file is gone or changed, or may not be read ({paths[0]})"
        elif self._video.id.startswith(("live:", "web:")):
            cause, advice = "This was live, or its address was signed and so is not stored", "Its stored frames remain."
        return VidenceError("media_missing", "frames", f"{cause}. {advice}")


def _runs(times: list[float]) -> list[list[float]]:
    """Times so close together that decoding on is cheaper than seeking."""
    runs: list[list[float]] = []
    for time in sorted(times):
        if runs and time - runs[-1][-1] <= 3:
            runs[-1].append(time)
        else:
            runs.append([time])
    return runs
