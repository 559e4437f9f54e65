"""Cutting ranges of a video into one MP4. It is encoded afresh, so it holds nothing from outside them."""

import heapq
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any, BinaryIO, NamedTuple

import av
import numpy as np
from numpy.typing import NDArray

from vidence.media.container import Media, Span, StreamPass, sound_stream
from vidence.media.pictures import Image, fitted, pictures_at, resized
from vidence.media.sound import resampled

Opener = Callable[[Span], Media]

_JUMP_SECONDS = 0.1


class Style(NamedTuple):
    longest_side: int
    fps: Fraction
    crf: int
    sample_rate: int
    channels: int


def write_clip(
    target: BinaryIO,
    ranges: list[Span],
    picture: Opener | None,
    sound: Opener | None,
    style: Style,
    finish: Callable[[Image, float], Image],
) -> None:
    """`finish` is given each picture with its time in the source, and may draw on it."""
    # Whole frames, so that sound and picture stay in step from one range to the next.
    ranges = [(start, start + max(1, round((end - start) * style.fps)) / style.fps) for start, end in ranges]
    with av.open(target, "w", "mp4") as output:
        packets = []
        if picture:
            video = output.add_stream("libx264", style.fps, {"preset": "veryfast", "crf": str(style.crf)})
            packets.append(_picture_packets(video, picture, ranges, style, finish))
        if sound:
            audio = output.add_stream("aac", style.sample_rate, layout=_layout(style), bit_rate=64_000 * style.channels)
            packets.append(_sound_packets(audio, sound, ranges, style))
        for packet in heapq.merge(*packets, key=lambda packet: packet.dts * packet.time_base):
            output.mux(packet)


def _picture_packets(
    video: Any, picture: Opener, ranges: list[Span], style: Style, finish: Callable[[Image, float], Image]
) -> Iterator[Any]:
    written, encoder = 0, video.codec_context
    for start, end in ranges:
        count, media = round((end - start) * style.fps), picture((start, end))
        for time, shown in pictures_at(media, [start + float(n / style.fps) for n in range(count)]):
            image = fitted(shown.image, style.longest_side)
            if not encoder.is_open:
                encoder.height, encoder.width = (max(2, length // 2 * 2) for length in image.shape[:2])
            frame = av.VideoFrame.from_ndarray(finish(resized(image, encoder.width, encoder.height), time), "bgr24")
            frame.pts, frame.time_base = written + round((time - start) * style.fps), 1 / style.fps
            yield from video.encode(frame)
        if not encoder.is_open:
            raise media.unreadable("it has no picture in that range")
        written += count
    yield from video.encode()


def _sound_packets(audio: Any, sound: Opener, ranges: list[Span], style: Style) -> Iterator[Any]:
    written = 0
    for span in ranges:
        for samples in filter(len, _samples(sound(span), span, style)):
            frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1).copy(), "flt", _layout(style))
            frame.sample_rate, frame.pts = style.sample_rate, written
            written += len(samples)
            yield from audio.encode(frame)
    yield from audio.encode()


def _samples(media: Media, span: Span, style: Style) -> Iterator[NDArray[np.float32]]:
    """Exactly the span, with silence wherever the source has none."""
    rate, given = style.sample_rate, 0
    total = round((span[1] - span[0]) * rate)

    def silence(until: int) -> Iterator[NDArray[np.float32]]:
        return (np.zeros((min(rate, until - n), style.channels), np.float32) for n in range(given, until, rate))

    with media.open() as container:
        stream = sound_stream(container)
        for seconds, flat in resampled(StreamPass(container, stream, span), rate, _layout(style)) if stream else ():
            samples, due = flat.reshape(-1, style.channels), min(total, round((seconds - span[0]) * rate))
            if due - given > (_JUMP_SECONDS * rate if given else 0):
                yield from silence(due)
                given = due
            samples = samples[0 if given else -due :][: total - given]
            given += len(samples)
            yield samples
    yield from silence(total)


def _layout(style: Style) -> str:
    return "mono" if style.channels == 1 else "stereo"
