"""Pictures the right way up, with their true timestamps."""

import math
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from vidence.media.container import TIME_SLACK_SECONDS, Media, StreamPass, picture_stream

Image = NDArray[np.uint8]
"""Rows of blue-green-red pixels, or of grey ones."""

_DECODE_ON_SECONDS = 3.0
_IMAGE_FORMATS = ["JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF"]
_converters = threading.local()


class Picture(NamedTuple):
    """A frame, and the time for which a player shows it."""

    start_seconds: float
    end_seconds: float
    image: Image


def upright(frame: av.VideoFrame, image: Image) -> Image:
    """Phones store the sensor's picture, and note how it was held."""
    turns = round(frame.rotation / 90) % 4
    return np.ascontiguousarray(np.rot90(image, turns)) if turns else image


def to_image(frame: av.VideoFrame, pixel_aspect: float = 1.0) -> Image:
    if not hasattr(_converters, "own"):
        _converters.own = VideoReformatter()  # setting one up costs more than using it
    pixels = _converters.own.reformat(
        frame, round(frame.width * pixel_aspect), frame.height, "bgr24", threads=1
    ).to_ndarray()
    return upright(frame, np.asarray(pixels, np.uint8))


def pixel_aspect(stream: av.VideoStream) -> float:
    return min(4.0, max(0.25, float(stream.sample_aspect_ratio or 1)))


def resized(image: Image, width: int, height: int) -> Image:
    shrinking = width < 0.7 * image.shape[1]
    method = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, (max(1, width), max(1, height)), interpolation=method), np.uint8)


def fitted(image: Image, longest_side: int) -> Image:
    """Shrunk if need be, never enlarged."""
    height, width = image.shape[:2]
    scale = longest_side / max(height, width)
    return resized(image, round(width * scale), round(height * scale)) if scale < 1 else image


def grey(image: Image) -> Image:
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), np.uint8)


def to_jpeg(image: Image, quality: int = 85) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def stated_pixels(file: Path | BinaryIO) -> float:
    """By its header alone, since a small file can unpack to gigabytes. Zero if it is no image."""
    import PIL.Image

    try:
        with warnings.catch_warnings(action="ignore"), PIL.Image.open(file, formats=_IMAGE_FORMATS) as image:
            return image.width * image.height
    except PIL.Image.DecompressionBombError:
        return math.inf
    except (OSError, ValueError):
        return 0


def from_bytes(content: bytes) -> Image | None:
    image = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR) if content else None
    return None if image is None else np.asarray(image, np.uint8)


def pictures_at(media: Media, times: list[float]) -> Iterator[tuple[float, Picture]]:
    """The frame on screen at each time, in time order. Times past where a file is cut off yield nothing."""
    with media.open() as container:
        stream = picture_stream(container)
        if stream is None:
            return
        stream.codec_context.thread_type = "AUTO"
        frames: Iterator[tuple[float, float, av.VideoFrame]] = iter(())
        shown = None
        for time in sorted(times):
            if shown is None or time > shown[1] + _DECODE_ON_SECONDS:
                frames = _with_ends(StreamPass(container, stream, (time, math.inf)))
                shown = next(frames, None)
            while shown and shown[1] <= time + TIME_SLACK_SECONDS and (following := next(frames, None)):
                shown = following
            if shown and time <= shown[1] + TIME_SLACK_SECONDS:
                yield time, Picture(shown[0], shown[1], to_image(shown[2], pixel_aspect(stream)))


_Shown = tuple[float, float, av.VideoFrame]


def _with_ends(stream: StreamPass) -> Iterator[_Shown]:
    last = None
    for packet in stream.packets():
        for seconds, frame in stream.decode(packet):
            if last:
                yield last[0], seconds, last[1]
            last = seconds, frame
    if last:
        yield last[0], max((end for _, end in stream.covered), default=last[0]), last[1]
