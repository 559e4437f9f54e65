"""The order in which a person would read the lines of one screen."""

from vidence.evidence.ranges import merged
from vidence.evidence.records import Box, Record

_UNSURE_SECONDS, _FRAME_SECONDS = 0.5, 0.1
_NOWHERE: Box = (0.0, 0.0, 0.0, 0.0)


def in_reading_order(lines: list[Record]) -> list[Record]:
    """Rows from the top, each from the left. Where a clear gutter runs through, one column after the other."""
    rows: list[list[Record]] = []
    for line in sorted(lines, key=_middle):
        if rows and _middle(line) < _box(rows[-1][0])[3]:
            rows[-1].append(line)
        else:
            rows.append([line])
    ordered: list[Record] = []
    block: list[list[Record]] = []
    for row in rows:
        row.sort(key=lambda line: _box(line)[0])
        if block and not len(_columns([*block, row])) == len(_columns(block)) > 1:
            ordered += _read(block)
            block = []
        block.append(row)
    return ordered + _read(block)


def _read(block: list[list[Record]]) -> list[Record]:
    """Two columns of prose are read one after the other. Short cells, or more columns, make a table."""
    lines = [line for row in block for line in row]
    columns = _columns(block)
    if len(columns) == 2 and all(right - left > 0.15 for left, right in columns):
        return sorted(lines, key=lambda line: _box(line)[0] >= columns[1][0])
    return lines


def _columns(block: list[list[Record]]) -> list[tuple[float, float]]:
    return merged((_box(line)[0], _box(line)[2]) for row in block for line in row)


def _box(line: Record) -> Box:
    return line.box or _NOWHERE


def _middle(line: Record) -> float:
    return (_box(line)[1] + _box(line)[3]) / 2


def shared_area(one: Box, other: Box) -> float:
    """As a share of the smaller box."""
    across = min(one[2], other[2]) - max(one[0], other[0])
    down = min(one[3], other[3]) - max(one[1], other[1])
    smaller = min((box[2] - box[0]) * (box[3] - box[1]) for box in (one, other))
    return across * down / smaller if across > 0 and down > 0 else 0.0


def surely_shown(line: Record, seconds: float) -> bool:
    """A scan looks a few times a second, so a line may have gone just before the time that it is dated to."""
    start, end = line.span
    return line.overlaps(seconds, seconds) and (end - seconds > _UNSURE_SECONDS or seconds - start < _FRAME_SECONDS)


def same_line(glimpse: Record, line: Record) -> bool:
    """Whether a line read from one frame is this longer-lasting one, however its letters were read."""
    middle = sum(glimpse.span) / 2
    return surely_shown(line, middle) and shared_area(_box(glimpse), _box(line)) > 0.5
