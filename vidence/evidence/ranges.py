"""Sets of time ranges."""

from collections.abc import Iterable

Range = tuple[float, float]
"""Start and end, in seconds."""


def merged(ranges: Iterable[Range]) -> list[Range]:
    result: list[Range] = []
    for start, end in sorted(ranges):
        if result and start <= result[-1][1]:
            result[-1] = (result[-1][0], max(result[-1][1], end))
        else:
            result.append((start, end))
    return result


def gaps(ranges: Iterable[Range], within: Range) -> list[Range]:
    """The parts of `within` that no range covers."""
    position, limit = within
    result = []
    for start, end in [*merged(ranges), (limit, limit)]:
        if min(start, limit) > position:
            result.append((position, min(start, limit)))
        position = max(position, end)
    return result


def longest(ranges: Iterable[Range]) -> Range | None:
    return max(ranges, key=lambda stretch: stretch[1] - stretch[0], default=None)


def covers(ranges: Iterable[Range], seconds: float) -> bool:
    return any(start <= seconds <= end for start, end in ranges)
