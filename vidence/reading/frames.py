"""Which frames a request means, and the reply that shows them."""

import math

import msgspec

from vidence.errors import invalid
from vidence.evidence.records import Box, Origin
from vidence.timecodes import Time, clock, parse_time, parse_window

MOST_SEPARATE_IMAGES = 12
MOST_FRAMES = 64
IMAGE_BYTES = 700_000
"""For all of a reply's images. As base64 that is under 1 MB."""


class ScreenLine(msgspec.Struct):
    id: str
    origin: Origin
    text: str


class FrameView(msgspec.Struct, omit_defaults=True):
    id: str
    origin: Origin
    requested_seconds: float
    seconds: float
    """The decoded timestamp of the frame shown."""
    citation: str
    image: int
    """Which of the reply's images shows it, counting from 0."""
    link: str | None = None
    text: list[ScreenLine] | None = None
    quality: str | None = None
    """What the site gave, such as 1080p30."""


class FramesReply(msgspec.Struct, omit_defaults=True):
    video: str
    title: str
    frames: list[FrameView]
    notes: list[str] = []
    images: list[bytes] = []
    """JPEG."""


def requested_times(
    duration: float,
    times: list[Time] | None,
    window: tuple[Time | None, Time | None],
    burst: tuple[Time | None, float],
    count: int | None,
    sheet: bool,
) -> list[float]:
    centre, step_seconds = burst
    if sum([bool(times), window != (None, None), centre is not None]) > 1:
        raise invalid("Ask for frames in one way: at times, across a range, or in a burst.")
    if times:
        wanted = [parse_time(time) for time in times]
    elif centre is not None:
        count, middle = count or 5, parse_time(centre)
        around = (middle + (n - (count - 1) / 2) * step_seconds for n in range(count))
        wanted = [time for time in around if 0 <= time <= duration] or [middle]
    else:
        count, (start, end) = count or (12 if sheet else 4), parse_window(*window)
        end = max(start, min(end, duration))
        wanted = [start + (n + 0.5) * (end - start) / count for n in range(count)]
    if max(wanted) > math.floor(duration) + 1:
        raise invalid(f"{clock(max(wanted))} is past the end of this video, which lasts {clock(duration)}.")
    if len(wanted) > (MOST_FRAMES if sheet else MOST_SEPARATE_IMAGES):
        raise invalid(f"One reply holds {MOST_SEPARATE_IMAGES} frames, or {MOST_FRAMES} as contact sheets.")
    return list(dict.fromkeys(round(min(time, duration), 3) for time in wanted))


def crop_box(crop: list[float] | None) -> Box:
    box = crop or [0.0, 0.0, 1.0, 1.0]
    if len(box) != 4 or not (0 <= box[0] < box[2] <= 1 and 0 <= box[1] < box[3] <= 1):
        raise invalid("A crop is left, top, right, bottom as fractions of the picture, such as 0.5, 0, 1, 0.5.")
    return box[0], box[1], box[2], box[3]
