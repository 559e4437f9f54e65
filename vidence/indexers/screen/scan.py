"""One pass over the picture: decoding, watching and reading overlap, each in threads of its own."""

from collections.abc import Callable
from typing import NamedTuple

import cv2

from vidence.evidence.ranges import Range
from vidence.evidence.records import Provenance, Record
from vidence.indexers.ahead import ahead
from vidence.indexers.screen.finder import LineFinder
from vidence.indexers.screen.frames import frame_record
from vidence.indexers.screen.keeper import FrameKeeper
from vidence.indexers.screen.lines import ScreenText, screen_text
from vidence.indexers.screen.ocr import MODEL, Ocr, cut_out
from vidence.indexers.screen.reader import LineReader
from vidence.indexers.screen.sampling import Sample, samples
from vidence.indexers.screen.watcher import Sighting, Watcher
from vidence.media.container import Media, StreamPass, picture_stream
from vidence.media.pictures import Picture, fitted, pixel_aspect, to_image, to_jpeg

TEXT_ON_REQUEST = Provenance("ocr", "local_model", "frame", model=MODEL)

_KEPT_SIDE = 1280
_SAMPLES_AHEAD = 24

ImageSink = Callable[[str, bytes], None]
"""Takes each kept frame's hash and JPEG, so that they need not wait in memory."""


class Scan(NamedTuple):
    frames: list[Record]
    text: ScreenText
    covered: list[Range]
    interruption: BaseException | None
    """What `reached` raised. The scan ended there, and the caller can keep it before passing that on."""


def scan_screen(
    media: Media,
    span: Range,
    frame_gap_seconds: float,
    ocr: Ocr,
    workers: int,
    keep_image: ImageSink,
    reached: Callable[[float], None],
) -> Scan:
    cv2.setNumThreads(1)  # its pictures here are too small to gain, and its threads would spin
    with media.open() as container, LineReader(ocr, workers) as reader:
        stream = picture_stream(container)
        assert stream is not None
        stream.codec_context.thread_type, stream.codec_context.thread_count = "AUTO", max(1, workers // 2)
        decoding, aspect = StreamPass(container, stream, span), pixel_aspect(stream)
        frames, sightings, interruption, until = [], [], None, span[1]
        watcher, keeper = None, FrameKeeper(frame_gap_seconds)
        with ahead(samples(decoding), _SAMPLES_AHEAD) as looks:
            finder = LineFinder(ocr)
            for sample in looks:
                if watcher and not watcher.fits(sample):  # the picture changed size in mid-stream
                    sightings += watcher.finish(sample.frame_seconds)
                    watcher, keeper = None, FrameKeeper(frame_gap_seconds)
                watcher = watcher or Watcher(sample, aspect, finder, reader.read)
                watcher.see(sample)
                if keeper.wants(sample, watcher.changes, watcher.on_screen):
                    frames.append(_kept(sample, aspect, keep_image))
                try:
                    reached(sample.seconds)
                except BaseException as error:
                    interruption, until = error, sample.seconds
                    break
        covered = [(start, min(end, until)) for start, end in decoding.covered if start < until]
        if watcher and covered:
            sightings += watcher.finish(covered[-1][1])
        for sighting in sightings:  # the frame on screen at the span's start may have been up for long
            sighting.start_seconds = min(max(sighting.start_seconds, span[0]), sighting.end_seconds)
    return Scan(frames, screen_text(sightings), covered, interruption)


def text_provenance(used_tesseract: bool, settings: dict[str, str]) -> Provenance:
    model = f"{MODEL}, Tesseract" if used_tesseract else MODEL
    return Provenance("ocr", "local_model", "sample", model=model, settings=settings)


def read_picture(picture: Picture, ocr: Ocr, workers: int) -> ScreenText:
    """All the text of a single frame."""
    with LineReader(ocr, workers) as reader:
        found = LineFinder(ocr).find(picture.image, closely=True)
        sightings = [
            Sighting(box, region.width / region.height, reader.read(cut_out(picture.image, region)), 0.0, 0, 1.0)
            for region, box in found
        ]
    text = screen_text(sightings)
    timed = [Record(picture.start_seconds, picture.end_seconds, line.text, box=line.box) for line in text.records]
    return text._replace(records=timed)


def _kept(sample: Sample, aspect: float, keep_image: ImageSink) -> Record:
    image = fitted(to_image(sample.frame, aspect), _KEPT_SIDE)
    jpeg = to_jpeg(image, 80)
    record = frame_record(Picture(sample.frame_seconds, sample.frame_seconds, image), jpeg)
    keep_image(record.image or "", jpeg)
    return record
