"""Telling new writing from mere motion, without running any model.

Writing is sharp edges that arrive and then hold still. Footage has sharp edges too, but they keep moving.
"""

from collections import deque

import cv2
import numpy as np
from numpy.typing import NDArray

from vidence.indexers.screen.sampling import CELL
from vidence.media.pictures import Image

Cells = NDArray[np.bool_]

CHANGED = 32
"""Grey levels. Compression noise stays below this."""
_MOVED = 14
_EDGE = 36
_LEAST_INK = 3
_BOLD_EDGE = 90
_FAINT_ROW, _PLAIN_ROW = 2.5, 6.0
_REST_SAMPLES = 4
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Changes:
    def __init__(self, first: Image) -> None:
        self._recent = deque([first] * 4, maxlen=4)
        self._as_read = first.copy()
        self._edges_as_read = edges(first)
        shape = first.shape[0] // CELL, first.shape[1] // CELL
        self._usual_ink = np.zeros(shape, np.float32)
        self._rested = np.full(shape, _REST_SAMPLES)
        self._restlessness = np.zeros(shape, np.float32)
        self.moved: Cells = np.zeros(shape, bool)
        """Since the last sample."""
        self.changed: Cells = np.zeros(shape, bool)
        """Since the cell was last read."""
        self.unread: Cells = np.ones(shape, bool)
        """Cells that may hold new writing."""
        self.footage: Cells = np.zeros(shape, bool)
        """Cells that keep moving, unlike those of a slide or a desktop."""
        self.plainly_unread = False
        """Whether some of those hold what can hardly be anything but writing."""

    @property
    def is_calm(self) -> bool:
        """Slides or a desktop, with at most a small camera picture."""
        return bool(self.footage.mean() < 0.2)

    def see(self, small: Image) -> None:
        moved = differing(small, self._recent[-1], _MOVED)
        changed = differing(small, self._as_read, CHANGED)
        self._recent.append(small)
        # Most of a lecture's picture is still, so work only on the rectangle where anything differs.
        left, top, width, height = cv2.boundingRect(cv2.bitwise_or(moved, changed))
        cells = np.s_[top // CELL : -(-(top + height) // CELL), left // CELL : -(-(left + width) // CELL)]
        area = np.s_[cells[0].start * CELL : cells[0].stop * CELL, cells[1].start * CELL : cells[1].stop * CELL]
        self.moved[:] = self.changed[:] = False
        self._rested += 1
        self._usual_ink *= 0.9
        self._restlessness *= 0.9
        self.footage = _spread(self._restlessness, 2) > 0.22
        if not width:
            return
        self.moved[cells] = _count(moved[area]) >= _LEAST_INK
        self.changed[cells] = _count(changed[area]) >= _LEAST_INK
        self._rested[_spread(self.moved.view(np.uint8), 1) > 0] = 0
        self._restlessness[self.moved] += 0.1

        now = small[area]
        contrast = cv2.morphologyEx(now, cv2.MORPH_GRADIENT, _NEIGHBOURS)
        sharp = above(contrast, _EDGE)
        arrived = differing(now, self._recent[0][area], 2 * CHANGED) & changed[area] & ~moved[area]
        settled = _count((sharp | self._edges_as_read[area]) & changed[area]) >= _LEAST_INK
        on_still = (_count(sharp & arrived) >= _LEAST_INK) | (settled & (self._rested[cells] >= _REST_SAMPLES))
        # One cell of footage often looks like writing by chance; a row of them, in high contrast, does not.
        in_a_row = cv2.blur(np.minimum(_count(above(contrast, _BOLD_EDGE) & arrived), 12), (7, 1), borderType=0)
        above_usual = in_a_row - 3 * _spread(self._usual_ink, 1)[cells]
        self._usual_ink[cells] += 0.1 * in_a_row * self.footage[cells]
        self.unread[cells] |= np.where(self.footage[cells], above_usual >= _FAINT_ROW, on_still)
        self.plainly_unread |= bool(above_usual.max() >= _PLAIN_ROW)

    def new_ink(self, area: tuple[slice, slice]) -> bool:
        """Whether edges in this area have come or gone since it was last read."""
        now = self._recent[-1][area]
        ink = (edges(now) | self._edges_as_read[area]) & differing(now, self._as_read[area], CHANGED)
        return cv2.countNonZero(ink) >= _LEAST_INK

    def mark_read(self, rows: slice) -> None:
        """`rows` counts cells."""
        pixels = slice(rows.start * CELL, rows.stop * CELL)
        self._as_read[pixels] = self._recent[-1][pixels]
        self._edges_as_read[pixels] = edges(self._recent[-1])[pixels]
        self.unread[rows] = self.changed[rows] = self.plainly_unread = False


def differing(one: Image, other: Image, by: int) -> Image:
    return above(cv2.absdiff(one, other), by)


def above(image: cv2.typing.MatLike, level: int) -> Image:
    return np.asarray(cv2.threshold(image, level, 255, cv2.THRESH_BINARY)[1], np.uint8)


def edges(image: Image) -> Image:
    return above(cv2.morphologyEx(image, cv2.MORPH_GRADIENT, _NEIGHBOURS), _EDGE)


def _count(mask: Image) -> NDArray[np.float32]:
    """Set pixels in each cell."""
    share = cv2.resize(mask, (mask.shape[1] // CELL, mask.shape[0] // CELL), interpolation=cv2.INTER_AREA)
    return np.asarray(np.rint(share * np.float32(CELL * CELL / 255)), np.float32)


def _spread(grid: NDArray[np.uint8] | NDArray[np.float32], cells: int) -> NDArray[np.float32]:
    return np.asarray(cv2.dilate(grid, _NEIGHBOURS, iterations=cells), np.float32)
