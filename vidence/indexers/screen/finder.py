"""Finding the lines in part of a frame, at no finer a scale than their size needs."""

import numpy as np
from numpy.typing import NDArray

from vidence.evidence.records import Box
from vidence.indexers.screen.changes import differing
from vidence.indexers.screen.ocr import Ocr, Region
from vidence.media.pictures import Image, grey

_COARSE_SIDE = 640
_FINE_SIDE = 1100
_SMALLEST_LINE_PIXELS = 12
_MARGIN = 16
_FAINTEST_STROKE = 30
_ROW_GAP, _COLUMN_GAP = 32, 128
"""Pixels. Wide enough that lines which were apart are still found apart."""


class LineFinder:
    def __init__(self, ocr: Ocr) -> None:
        self._ocr = ocr

    def find(
        self, image: Image, top: float = 0.0, bottom: float = 1.0, closely: bool = False
    ) -> list[tuple[Region, Box]]:
        """Lines between two heights, given as fractions. A line that either one cuts through is left out."""
        height, width = image.shape[:2]
        first, last = int(top * height), round(bottom * height)
        coarse, fine = (min(1.0, side / max(height, width)) for side in (_COARSE_SIDE, _FINE_SIDE))
        coarse = fine if closely else coarse
        regions = self._within(image, first, last, coarse)
        small = [r for r in regions if r.height * coarse < _SMALLEST_LINE_PIXELS and r.width > 3 * r.height]
        if small and fine > coarse:
            regions = self._within(image, first, last, fine)
        found = []
        for region in _joined(regions):
            left, upper, right, lower = region.bounds
            slack = 0.1 * region.height
            if (first == 0 or upper + slack > first) and (last == height or lower - slack < last):
                shares = (left / width, upper / height, right / width, lower / height)
                x0, y0, x1, y1 = (round(min(1.0, max(0.0, share)), 3) for share in shares)
                found.append((region, (x0, y0, x1, y1)))
        return found

    def _within(self, image: Image, first: int, last: int, scale: float) -> list[Region]:
        """The detector's time goes with area, so margins are cut off and blank stretches are closed up."""
        if min(last - first, image.shape[1]) < 3:
            return []
        pixels = grey(image[first:last])
        rows = _worth_seeing(differing(pixels[2:], pixels[:-2], _FAINTEST_STROKE).max(axis=1), _ROW_GAP)
        columns = differing(pixels[:, 2:], pixels[:, :-2], _FAINTEST_STROKE).max(axis=0)
        columns = _worth_seeing(columns, _COLUMN_GAP)
        if not (len(rows) and len(columns)):
            return []
        regions = self._ocr.find(image[first + rows].take(columns, axis=1), scale)
        return [_spread_out(region, first + rows, columns) for region in regions]


def _worth_seeing(changes: Image, gap: int) -> NDArray[np.intp]:
    """The rows or columns to keep, given those that differ from the next but one. No blank is left wider than `gap`."""
    busy = np.flatnonzero(changes) + 1
    if not len(busy):
        return busy
    places = np.arange(max(0, busy[0] - _MARGIN), min(len(changes) + 2, busy[-1] + _MARGIN + 1))
    return places[np.searchsorted(busy, places + gap // 2, "right") > np.searchsorted(busy, places - gap // 2)]


def _spread_out(region: Region, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Region:
    """Back to the whole picture. A line is stretched only by a blank that was closed up in its middle."""

    def restored(centre: float, size: float, kept: NDArray[np.intp]) -> tuple[float, float]:
        reach = 0.0 if region.degrees else max(0.0, size - 0.7 * min(region.width, region.height)) / 2
        inner = np.clip([int(centre - reach), int(centre + reach)], 0, len(kept) - 1)
        before, after = (kept[inner] - inner).tolist()
        return centre + (before + after) / 2, size + after - before

    x, width = restored(region.centre_x, region.width, columns)
    y, height = restored(region.centre_y, region.height, rows)
    return Region(x, y, width, height, region.degrees)


def _joined(regions: list[Region]) -> list[Region]:
    """The detector breaks a line at wide spaces. Neighbours of one size on one row are put together again."""
    lines: list[Region] = []
    for region in sorted(regions, key=lambda region: region.bounds[0]):
        for index, line in enumerate(lines):
            size = min(line.height, region.height)
            level = line.degrees == region.degrees == 0 and abs(line.centre_y - region.centre_y) < 0.25 * size
            near = region.bounds[0] - line.bounds[2] < 0.4 * size
            if level and near and max(line.height, region.height) < 1.5 * size:
                sides = list(zip(line.bounds, region.bounds, strict=True))
                left, top, right, bottom = min(sides[0]), min(sides[1]), max(sides[2]), max(sides[3])
                lines[index] = Region((left + right) / 2, (top + bottom) / 2, right - left, bottom - top, 0)
                break
        else:
            lines.append(region)
    return lines
