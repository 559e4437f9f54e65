"""Cutting ranges of a video into one small MP4."""

from collections.abc import Callable
from fractions import Fraction
from typing import BinaryIO

import av
import numpy as np

from vidence.media.container import Media, Span, StreamPass, sound_stream
from vidence.media.pictures import fitted, pictures_at, resized
from vidence.media.sheets import labelled
from vidence.media.sound import SAMPLE_RATE, sound_chunks

Opener = Callable[[Span], Media]


def write_clip(
    target: BinaryIO,
    ranges: list[Span],
    picture: Opener,
    sound: Opener | None,
    shape: tuple[int, int],
    label: Callable[[float], str],
) -> None:
    """`shape` is the longest side and the frames a second. Each frame carries the label of its time in the source.

    It is encoded afresh, so it holds nothing from outside the ranges, and no tag of the source.
    """
    side, fps = shape
    with av.open(target, "w", "mp4") as output:
        video = output.add_stream("libx264", fps, {"preset": "veryfast", "crf": "26"})
        audio = output.add_stream("aac", SAMPLE_RATE, layout="mono", bit_rate=48_000) if sound else None
        written = 0
        for start, end in ranges:
            count = max(1, round((end - start) * fps))
            for time, shown in pictures_at(picture((start, end)), [start + n / fps for n in range(count)]):
                image = fitted(shown.image, side)
                if not video.codec_context.is_open:
                    video.height, video.width = (max(2, length // 2 * 2) for length in image.shape[:2])
                image = labelled(resized(image, video.width, video.height), label(time))
                frame = av.VideoFrame.from_ndarray(image, "bgr24")
                frame.pts, frame.time_base = written + round((time - start) * fps), Fraction(1, fps)
                output.mux(video.encode(frame))
            if not video.codec_context.is_open:
                raise picture((start, end)).unreadable("it has no picture in that range")
            if audio and sound:
                samples = _samples(sound((start, end)), (start, end), count * SAMPLE_RATE // fps)
                piece = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
                piece.sample_rate, piece.pts = SAMPLE_RATE, written * SAMPLE_RATE // fps
                output.mux(audio.encode(piece))
            written += count
        output.mux(video.encode())
        if audio:
            output.mux(audio.encode())


def _samples(media: Media, span: Span, count: int) -> np.ndarray:
    """Exactly so many, with silence wherever the source has none."""
    samples = np.zeros(count, np.float32)
    with media.open() as container:
        stream = sound_stream(container)
        for chunk in sound_chunks(StreamPass(container, stream, span)) if stream else ():
            place = samples[max(0, round((chunk.start_seconds - span[0]) * SAMPLE_RATE)) :][: len(chunk.samples)]
            place[:] = chunk.samples[: len(place)]
    return samples
