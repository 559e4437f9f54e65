"""Finding and reading lines of text with RapidOCR's models.

They are run directly: RapidOCR's own pipeline takes half a second to import, reads every line of every
picture, and hides the letter positions that show a script it cannot read.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from vidence.media.pictures import Image, grey, resized
from vidence.models.ocr import DETECTOR, RECOGNISER, ocr_model
from vidence.models.runtime import open_session

MODEL = "RapidOCR PP-OCRv6 small"

_LINE_HEIGHT = 48
_STRIDE = 8
_WIDEST_LINE = 4000
_MOST_LINES = 400
_SQUEEZE = 0.75
_SURE = 0.95


class Region(NamedTuple):
    """A line's place in a picture, in pixels."""

    centre_x: float
    centre_y: float
    width: float
    height: float
    degrees: float

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        cos, sin = (abs(f(math.radians(self.degrees))) for f in (math.cos, math.sin))
        across, down = (self.width * cos + self.height * sin) / 2, (self.width * sin + self.height * cos) / 2
        return self.centre_x - across, self.centre_y - down, self.centre_x + across, self.centre_y + down


class Text(NamedTuple):
    text: str
    confidence: float
    unread_share: float = 0.0
    """How much of the line's ink gave no character. The model passes over scripts that it lacks."""
    by_tesseract: bool = False


class Ocr:
    def __init__(self, model_cache: str) -> None:
        self._detector = open_session(ocr_model(DETECTOR, model_cache))
        self._recogniser = open_session(ocr_model(RECOGNISER, model_cache))
        self._alphabet = ["", *self._recogniser.get_modelmeta().custom_metadata_map["character"].splitlines(), " "]

    def find(self, image: Image, scale: float) -> list[Region]:
        scaled = resized(image, round(image.shape[1] * scale), round(image.shape[0] * scale))
        height, width = scaled.shape[:2]
        padded = cv2.copyMakeBorder(scaled, 0, -height % 32, 0, -width % 32, cv2.BORDER_REPLICATE)
        likelihood = self._detector.run(None, {"x": _normalised(np.asarray(padded, np.uint8))})[0][
            0, 0, :height, :width
        ]
        cores = (likelihood > 0.3).astype(np.uint8)
        regions = []
        for outline in cv2.findContours(cores, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            left, top, across, down = cv2.boundingRect(outline)
            area = np.s_[top : top + down, left : left + across]
            if min(across, down) >= 2 and across * down >= 10 and cv2.mean(likelihood[area], cores[area])[0] > 0.6:
                regions.append(_grown(cv2.minAreaRect(outline), (left, top, across, down), scale))
        return sorted(regions, key=lambda region: -region.width)[:_MOST_LINES]

    def read(self, line: Image) -> Text:
        """Time goes with width, and most type reads as well squeezed. Doubtful lines get a second look."""
        text = self._read(line, _SQUEEZE)
        return text if text.confidence > _SURE else max(text, self._read(line, 1.0), key=lambda t: t.confidence)

    def _read(self, line: Image, squeeze: float) -> Text:
        steps = round(line.shape[1] / line.shape[0] * _LINE_HEIGHT * squeeze / _STRIDE)
        scaled = resized(line, min(_WIDEST_LINE, max(4, steps) * _STRIDE), _LINE_HEIGHT)
        likelihoods = self._recogniser.run(None, {"x": _normalised(scaled)})[0][0]
        best = likelihoods.argmax(axis=1)
        emitted = np.flatnonzero((best != 0) & (np.diff(best, prepend=0) != 0))
        letters = emitted[best[emitted] != len(self._alphabet) - 1]
        if not len(letters):
            return Text("", 0.0, 1.0)
        text = " ".join("".join(self._alphabet[index] for index in best[emitted]).split())
        return Text(text, float(likelihoods[letters, best[letters]].mean()), _unread_share(scaled, letters, squeeze))


def cut_out(image: Image, region: Region) -> Image:
    """The line, level. A column of Chinese characters is laid on its side, as the model expects."""
    turn = cv2.getRotationMatrix2D((region.centre_x, region.centre_y), region.degrees, 1)
    size = max(1, round(region.width)), max(1, round(region.height))
    turn[:, 2] = np.rint(turn[:, 2] + (size[0] / 2 - region.centre_x, size[1] / 2 - region.centre_y))
    line = np.asarray(cv2.warpAffine(image, turn, size, borderMode=cv2.BORDER_REPLICATE), np.uint8)
    return np.ascontiguousarray(np.rot90(line)) if size[1] > 2 * size[0] else line


def _grown(rotated: cv2.typing.RotatedRect, level: tuple[int, int, int, int], scale: float) -> Region:
    """The detector marks only a line's core, which it was trained to shrink by area over perimeter."""
    (x, y), (width, height), degrees = rotated
    quarter_turns = round(degrees / 90)
    degrees -= 90 * quarter_turns
    width, height = (height + 1, width + 1) if quarter_turns % 2 else (width + 1, height + 1)
    if width * height > 0.8 * level[2] * level[3] or width < 2 * height:
        x, y, width, height, degrees = level[0] + level[2] / 2 - 0.5, level[1] + level[3] / 2 - 0.5, *level[2:], 0
    margin = 1 + 1.6 * width * height / (width + height)
    return Region((x + 0.5) / scale, (y + 0.5) / scale, (width + margin) / scale, (height + margin) / scale, degrees)


def _unread_share(line: Image, letters: NDArray[np.intp], squeeze: float) -> float:
    middle = grey(line)[_LINE_HEIGHT // 3 : -_LINE_HEIGHT // 3].reshape(-1, line.shape[1] // _STRIDE, _STRIDE)
    contrast = np.ptp(middle, axis=(0, 2))
    inked = np.flatnonzero(contrast >= 0.6 * np.percentile(contrast, 90))
    distance = np.abs(inked[:, None] - letters).min(axis=1)
    return float((distance > 3 * squeeze).mean())


def _normalised(image: Image) -> NDArray[np.float32]:
    return np.asarray(cv2.dnn.blobFromImage(image, 1 / 127.5, mean=(127.5, 127.5, 127.5)), np.float32)
