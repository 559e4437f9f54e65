"""Times as people write them."""

import math
import re

from vidence.errors import invalid

Time = float | str
"""Seconds as a number, or text such as "83.5", "1:23" or "1:02:03.5"."""

_CLOCK = re.compile(r"\d{1,7}(:[0-5]?\d){0,2}(\.\d+)?")


def parse_time(time: Time) -> float:
    if isinstance(time, str):
        text = time.strip().replace("：", ":")
        if _CLOCK.fullmatch(text):
            return sum(float(part) * 60.0**place for place, part in enumerate(reversed(text.split(":"))))
    elif math.isfinite(time) and time >= 0:
        return float(time)
    raise invalid(f'{time!r} is not a time. Give seconds (83.5) or a clock time ("1:23", "1:02:03").')


def parse_window(start: Time | None, end: Time | None) -> tuple[float, float]:
    """A missing start is zero, and a missing end is infinity."""
    first = 0.0 if start is None else parse_time(start)
    last = math.inf if end is None else parse_time(end)
    if last < first:
        raise invalid(f"The range ends ({end}) before it starts ({start}).")
    return first, last


def clock(seconds: float) -> str:
    minutes, second = divmod(int(seconds), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute:02}:{second:02}"


def citation(start_seconds: float, end_seconds: float) -> str:
    """Rounded outwards, so that the cited stretch holds all of the evidence."""
    return f"[{clock(start_seconds)}-{clock(math.ceil(end_seconds))}]"
