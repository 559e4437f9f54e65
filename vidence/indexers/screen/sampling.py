"""A few cheap looks at the picture every second."""

import math
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import av
import cv2
import numpy as np

from vidence.media.container import StreamPass
from vidence.media.pictures import Image, upright

SAMPLE_SECONDS = 0.25
CELL = 8
"""Changes are counted in squares of this many small pixels."""

_SMALL_SIDE = 900
_LOOK_AHEAD_PACKETS = 16
_BRIEF_SECONDS = 0.07
_PLAIN_LUMA = {"yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p", "nv12"}


class Sample(NamedTuple):
    seconds: float
    """When this look was taken. A frame that stays on screen is looked at again and again."""
    frame_seconds: float
    frame: av.VideoFrame
    small: Image
    """Grey, upright, and a whole number of cells each way."""


def samples(stream: StreamPass) -> Iterator[Sample]:
    """Every quarter of a second, however few frames the video has."""
    due, end = stream.span
    last = None
    held: tuple[float, av.VideoFrame] | None = None

    def looks_until(limit: float, repeats: int) -> Iterator[Sample]:
        nonlocal due, last
        assert held is not None
        for _ in range(repeats):
            if limit <= due + 1e-4 or max(due, held[0]) >= end:
                break
            small = last.small if last and last.frame is held[1] else _small(held[1])
            last = Sample(max(due, held[0]), *held, small)
            due = (math.floor(last.seconds / SAMPLE_SECONDS + 1e-3) + 1) * SAMPLE_SECONDS
            yield last

    for seconds, frame in _frames(stream):
        if held:
            yield from looks_until(seconds, 4 * 3600)  # bounded, since a bad timestamp may claim years
        held = seconds, frame
    if held:
        yield from looks_until(math.inf, 6)  # long enough for a change in the last frame to settle


def _frames(stream: StreamPass) -> Iterator[tuple[float, av.VideoFrame]]:
    """Frames that nothing refers to are skipped, which halves the work, unless they stay up for long."""
    ahead: deque[av.Packet[Any]] = deque()
    packets = stream.packets()
    recent: deque[int] = deque(maxlen=2 * _LOOK_AHEAD_PACKETS)
    while True:
        while len(ahead) < _LOOK_AHEAD_PACKETS and (following := next(packets, None)) is not None:
            ahead.append(following)
            recent.append(following.pts or 0)
        if not ahead:
            return
        packet = ahead.popleft()
        pts, reach = packet.pts, _BRIEF_SECONDS / float(packet.time_base or 1)
        brief = pts is not None and any(pts < other <= pts + reach for other in recent)
        assert packet.stream is not None
        packet.stream.codec_context.skip_frame = "NONREF" if brief else "DEFAULT"
        yield from stream.decode(packet)


def _small(frame: av.VideoFrame) -> Image:
    if frame.format.name in _PLAIN_LUMA:
        plane = frame.planes[0]
        luma = np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size)[: frame.height, : frame.width]
    else:
        luma = np.asarray(frame.to_ndarray(format="gray"), np.uint8)
    while max(luma.shape) > _SMALL_SIDE and min(luma.shape) >= 2 * CELL:
        height, width = luma.shape[0] // 2, luma.shape[1] // 2  # OpenCV is very fast at exact halves
        luma = np.asarray(cv2.resize(luma[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA))
    whole_cells = [max(1, round(side / CELL)) * CELL for side in reversed(luma.shape)]
    return upright(frame, np.asarray(cv2.resize(luma, whole_cells), np.uint8))
