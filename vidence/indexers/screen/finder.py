"""Finding the lines in part of a frame, at no finer a scale than their size needs."""

import cv2

from vidence.evidence.records import Box
from vidence.indexers.screen.changes import edges
from vidence.indexers.screen.ocr import Ocr, Region
from vidence.media.pictures import Image, grey

_COARSE_SIDE = 640
_FINE_SIDE = 1100
_SMALLEST_LINE_PIXELS = 12
_MARGIN = 16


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
        """The detector's time goes with area, so blank margins are cut off."""
        left, top, width, height = cv2.boundingRect(edges(grey(image[first:last])))
        if not width:
            return []
        top, bottom = max(first, first + top - _MARGIN), min(last, first + top + height + _MARGIN)
        left, right = max(0, left - _MARGIN), left + width + _MARGIN
        regions = self._ocr.find(image[top:bottom, left:right], scale)
        return [r._replace(centre_x=r.centre_x + left, centre_y=r.centre_y + top) for r in regions]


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
