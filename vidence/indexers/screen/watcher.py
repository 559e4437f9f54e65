"""Following each line of text for as long as it is on screen, and reading only what is new."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass

import cv2
import numpy as np

from vidence.evidence.layout import shared_area
from vidence.evidence.records import Box
from vidence.indexers.screen.changes import CHANGED, Changes, differing, edges
from vidence.indexers.screen.finder import LineFinder
from vidence.indexers.screen.ocr import Text, cut_out
from vidence.indexers.screen.sampling import CELL, Sample
from vidence.media.pictures import Image, to_image

_GONE_SHARE = 0.3
_FADED_SHARE = 0.05
_LEAST_SECONDS_BETWEEN_READS = 0.5
_MOVING_TEXT_READ_SECONDS = 1.0
_FOOTAGE_READ_SECONDS = 5.0
_HISTORY_SAMPLES = 32
_MARGIN_CELLS = 2


@dataclass(eq=False)
class Sighting:
    """One line in one place. Reads are numbered, so that a line that moved can be joined up again."""

    box: Box
    elongation: float
    text: Future[Text]
    start_seconds: float
    first_read: int
    end_seconds: float = 0.0
    last_read: int = 0
    cut_off: bool = False
    """The top or bottom of the picture runs through its letters."""


@dataclass(eq=False)
class _Line:
    sighting: Sighting
    area: tuple[slice, slice]
    pixels: Image
    strokes: Image

    @property
    def cells(self) -> tuple[slice, slice]:
        rows, columns = (slice(side.start // CELL, -(-side.stop // CELL)) for side in self.area)
        return rows, columns

    def changed_share(self, small: Image) -> float:
        changed = differing(small[self.area], self.pixels, CHANGED) & self.strokes
        return cv2.countNonZero(changed) / max(1, cv2.countNonZero(self.strokes))

    def is_shown(self, small: Image) -> bool:
        """White letters are unchanged on a white slide, but have no edges left."""
        outlined = cv2.countNonZero(edges(small[self.area]) & self.strokes)
        at_first = cv2.countNonZero(edges(self.pixels) & self.strokes)
        return self.changed_share(small) <= _GONE_SHARE and outlined >= 0.5 * at_first

    def is_identical(self, small: Image) -> bool:
        ink = edges(self.pixels) | edges(small[self.area])
        return cv2.countNonZero(differing(small[self.area], self.pixels, CHANGED) & ink) < 3


class Watcher:
    def __init__(self, first: Sample, aspect: float, finder: LineFinder, read: Callable[[Image], Future[Text]]) -> None:
        self.changes = Changes(first.small)
        self._sightings: list[Sighting] = []
        self._aspect, self._finder, self._read = aspect, finder, read
        self._lines: list[_Line] = []
        self._history: deque[tuple[float, Image]] = deque(maxlen=_HISTORY_SAMPLES)
        self._vacated = np.zeros_like(self.changes.unread)
        self._vacated_since = self._last_read = self._last_whole_read = -_FOOTAGE_READ_SECONDS
        self._patience_seconds = _LEAST_SECONDS_BETWEEN_READS
        self._reads = 0

    @property
    def on_screen(self) -> set[Future[Text]]:
        return {line.sighting.text for line in self._lines}

    def see(self, sample: Sample) -> None:
        self.changes.see(sample.small)
        self._history.append((sample.frame_seconds, sample.small))
        for line in [line for line in self._lines if self.changes.changed[line.cells].any()]:
            if not line.is_shown(sample.small):
                self._end(line, sample.frame_seconds)
                if not self._vacated.any():
                    self._vacated_since = sample.seconds
                self._vacated[line.cells] = True
        if rows := self._rows_to_read(sample.seconds):
            self._read_rows(sample, rows)

    def fits(self, sample: Sample) -> bool:
        return bool(sample.small.shape == self._history[-1][1].shape)

    def finish(self, seconds: float) -> list[Sighting]:
        for line in list(self._lines):
            self._end(line, seconds)
        return self._sightings

    def _rows_to_read(self, seconds: float) -> slice | None:
        changes = self.changes
        on_a_slide = changes.is_calm and (self._vacated.any() or (changes.unread & ~changes.footage).any())
        urgent = changes.plainly_unread or on_a_slide
        if seconds - self._last_read < (_LEAST_SECONDS_BETWEEN_READS if urgent else self._patience_seconds):
            return None
        # Text that scrolls, or is filmed by hand, never holds still. It is read at intervals instead.
        scrolling = self._vacated.any() and seconds - self._vacated_since >= _MOVING_TEXT_READ_SECONDS
        footage = seconds - self._last_whole_read >= _FOOTAGE_READ_SECONDS and (
            (changes.changed & changes.footage).mean() > 0.05
        )
        just_vacated = self._vacated.any() and self._vacated_since == seconds
        in_transition = just_vacated or (changes.is_calm and (changes.moved & ~changes.footage).mean() > 0.03)
        if scrolling or footage:
            wanted = changes.unread | changes.changed | self._vacated
            self._last_whole_read = seconds
        elif changes.unread.any() and not in_transition:
            wanted = changes.unread | self._vacated | (changes.changed & ~changes.footage)
        else:
            return None
        used = np.flatnonzero(wanted.any(axis=1))
        first, last = int(used[0]), int(used[-1]) + 1
        for rows in (line.cells[0] for line in self._lines):
            if rows.start < last and rows.stop > first:
                first, last = min(first, rows.start), max(last, rows.stop)
        return slice(max(0, first - _MARGIN_CELLS), min(len(wanted), last + _MARGIN_CELLS))

    def _read_rows(self, sample: Sample, rows: slice) -> None:
        self._reads += 1
        self._last_read = sample.seconds
        image = to_image(sample.frame, self._aspect)
        cell_rows, found_new = len(self._vacated), False
        found = self._finder.find(image, rows.start / cell_rows, rows.stop / cell_rows)
        for line in [
            line for line in self._lines if rows.start <= line.cells[0].start < line.cells[0].stop <= rows.stop
        ]:
            found_again = any(shared_area(line.sighting.box, box) > 0.5 for _, box in found)
            if not found_again and line.changed_share(sample.small) > _FADED_SHARE:
                self._end(line, sample.frame_seconds)
        for region, box in found:
            area = _area(box, sample.small)
            overlapped = [line for line in self._lines if shared_area(line.sighting.box, box) > 0.5]
            overlapped = [line for line in overlapped if line.sighting.first_read < self._reads]
            if overlapped and not any(map(self.changes.new_ink, [area, *(line.area for line in overlapped)])):
                continue
            found_new |= region.width > 3 * region.height
            pixels = sample.small[area].copy()
            sighting = Sighting(box, region.width / region.height, self._read(cut_out(image, region)), 0.0, self._reads)
            sighting.cut_off = _is_cut_off(image, box)
            line = _Line(sighting, area, pixels, _strokes(pixels))
            # Footage moves behind a line. Anywhere else, the least change makes it another line.
            on_footage = not self.changes.is_calm and self.changes.footage[line.cells].any()
            line.sighting.start_seconds = self._arrival(
                line.is_shown if on_footage and not overlapped else line.is_identical
            )
            for old in overlapped:
                self._end(old, line.sighting.start_seconds)
            self._lines.append(line)
            self._sightings.append(line.sighting)
        # Footage raises false alarms. After each, wait longer before heeding another faint one.
        doubled = min(2 * self._patience_seconds, _FOOTAGE_READ_SECONDS)
        futile = not found_new and self.changes.footage.any()
        self._patience_seconds = doubled if futile else _LEAST_SECONDS_BETWEEN_READS
        self.changes.mark_read(rows)
        self._vacated[rows] = False

    def _arrival(self, present: Callable[[Image], bool]) -> float:
        arrived = self._history[-1][0]
        for seconds, small in reversed(self._history):
            if not present(small):
                break
            arrived = seconds
        return arrived

    def _end(self, line: _Line, seconds: float) -> None:
        self._lines.remove(line)
        line.sighting.end_seconds, line.sighting.last_read = max(seconds, line.sighting.start_seconds), self._reads


def _area(box: Box, small: Image) -> tuple[slice, slice]:
    height, width = small.shape
    top, left = min(int(box[1] * height), height - 1), min(int(box[0] * width), width - 1)
    return slice(top, max(top + 1, round(box[3] * height))), slice(left, max(left + 1, round(box[2] * width)))


def _is_cut_off(image: Image, box: Box) -> bool:
    columns = slice(int(box[0] * image.shape[1]), int(box[2] * image.shape[1]) + 1)
    borders = [image[row, columns] for row, touches in ((0, box[1] == 0), (-1, box[3] == 1)) if touches]
    return any(np.ptp(border, axis=0).max() > 3 * CHANGED for border in borders)


def _strokes(pixels: Image) -> Image:
    """The letters themselves, leaving out the background, which may be moving footage."""
    level, bright = cv2.threshold(pixels, 0, 255, cv2.THRESH_BINARY | cv2.THRESH_OTSU)
    border = np.concatenate([pixels[0], pixels[-1]])
    ink = np.asarray(bright if np.median(border) <= level else cv2.bitwise_not(bright), np.uint8)
    sharp_ink = ink & edges(pixels)
    return sharp_ink if sharp_ink.any() else ink
