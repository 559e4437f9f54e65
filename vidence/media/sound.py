"""Sound as 16 kHz mono, a minute at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import av
import numpy as np
from numpy.typing import NDArray

from vidence.media.container import StreamPass

SAMPLE_RATE = 16_000
_CHUNK_SAMPLES = 60 * SAMPLE_RATE
_JUMP_SECONDS = 0.2


class Sound(NamedTuple):
    start_seconds: float
    samples: NDArray[np.float32]


def sound_chunks(stream: StreamPass) -> Iterator[Sound]:
    """Where the timestamps jump ahead, a new chunk starts, so that later times stay right."""
    pieces: list[NDArray[np.float32]] = []
    start, count = stream.span[0], 0
    for seconds, samples in resampled(stream, SAMPLE_RATE, "mono"):
        if not stream.span[0] <= seconds < stream.span[1]:
            continue
        position = start + count / SAMPLE_RATE
        jumped = seconds > position + _JUMP_SECONDS
        if jumped or count >= _CHUNK_SAMPLES:
            if pieces:
                yield Sound(start, np.concatenate(pieces))
            pieces, start, count = [], seconds if jumped else position, 0
        pieces.append(samples)
        count += len(samples)
    if pieces:
        yield Sound(start, np.concatenate(pieces))


def resampled(stream: StreamPass, rate: int, layout: str) -> Iterator[Sound]:
    """A decoded frame at a time, with its channels interleaved."""
    resampler, shape = None, None
    for packet in stream.packets():
        for seconds, frame in stream.decode(packet):
            # Broadcasts change layout and rate in mid-stream, and a resampler takes only one.
            if resampler is None or shape != (frame.format.name, frame.layout.name, frame.sample_rate):
                shape = (frame.format.name, frame.layout.name, frame.sample_rate)
                resampler = av.AudioResampler("flt", layout, rate)
            frame.pts = None
            for out in resampler.resample(frame):
                count = out.samples * (1 if layout == "mono" else 2)
                yield Sound(seconds, np.frombuffer(memoryview(out.planes[0]), np.float32, count))
